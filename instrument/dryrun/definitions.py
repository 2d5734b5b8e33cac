"""The functions, classes, constants, aliases and macros that one side's sources define."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..cpp.byte_view import bytes_of
from ..cpp.symbols import CLASSES, class_qualifying
from ..cpp.syntax import MisreadSource, Node, SourceFile, parse

_CONTAINERS = (
    *("translation_unit", "namespace_definition", "declaration_list", "linkage_specification", "template_declaration"),
    *("field_declaration_list", "preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", *CLASSES),
)


@dataclass(eq=False)
class Routine:
    """A function or a method that can be run."""

    node: Node
    owner: str  # the class, for a method
    parameters: list[Node]

    @property
    def name(self) -> str:
        return self.node["declarator"].name

    @cached_property
    def _required(self) -> int:
        return sum("default_value" not in parameter.fields for parameter in self.parameters)

    def takes(self, count: int) -> bool:
        """Tells whether it can be called with so many arguments."""
        return self._required <= count <= len(self.parameters)


def template_parameters(definition: Node) -> list[Node]:
    holder = definition.parent
    return holder["parameters"].children if holder and holder.kind == "template_declaration" else []


def name_of_template_parameter(parameter: Node) -> str:
    named = parameter.get("declarator") or parameter.get("name") or next(iter(parameter.children), None)
    return named.name if named else ""


def name_of_parameter(parameter: Node) -> str:
    return parameter["declarator"].name if "declarator" in parameter.fields else ""


class Definitions:
    """Everything by its plain name. Namespaces are ignored, and a definition that is misread is left out."""

    def __init__(self, files: Iterable[SourceFile]) -> None:
        self.routines: dict[str, list[Routine]] = defaultdict(list)
        self.classes: dict[str, Node] = {}
        self.aliases: dict[str, Node] = {}
        self.constants: dict[str, list[tuple[Node | None, Node | int]]] = defaultdict(list)  # type and value
        self.macros: dict[str, Node] = {}
        for file in files:
            self._read(file.root, "")

    def _read(self, node: Node, owner: str) -> None:
        kind = node.kind
        if kind in CLASSES and "body" in node.fields and "name" in node.fields:
            owner = node.name
            self.classes.setdefault(owner, node)
        if kind in _CONTAINERS:
            for child in node.children:
                with contextlib.suppress(MisreadSource):
                    self._read(child, owner)
        elif kind == "function_definition" and "body" in node.fields:
            self._read_function(node, owner)
        elif kind == "alias_declaration":
            self.aliases.setdefault(node.name, node["type"])
        elif kind == "type_definition":
            self._read_typedef(node, owner)
        elif kind == "enum_specifier" and "body" in node.fields:
            self._read_enumerators(node["body"])
        elif kind in ("declaration", "field_declaration") and "type" in node.fields:
            self._read(node["type"], owner)
            if kind == "declaration" or any(child.text == "static" for child in node.children):
                self._read_constants(node)
        elif kind in ("preproc_def", "preproc_function_def") and "value" in node.fields:
            self.macros.setdefault(node.name, node)

    def _read_function(self, node: Node, owner: str) -> None:
        signatures = node["declarator"].find("function_declarator")
        if not signatures:
            return
        signature = signatures[0]
        qualifier = class_qualifying(signature["declarator"])
        parameters = [parameter for parameter in signature["parameters"].children if parameter.text != "void"]
        self.routines[signature.name].append(Routine(node, owner if qualifier is None else qualifier, parameters))

    def _read_typedef(self, node: Node, owner: str) -> None:
        meaning, name = node["type"], node["declarator"].name
        self._read(meaning, owner)
        if meaning.kind in CLASSES and "body" in meaning.fields:
            self.classes.setdefault(name, meaning)
        else:
            self.aliases.setdefault(name, meaning)

    def _read_enumerators(self, body: Node) -> None:
        """Reads those with a value, and the others only where they simply count up from 0."""
        entries = [entry for entry in body.children if entry.kind == "enumerator"]
        given = [entry.get("value") for entry in entries]
        counts_from_zero = not any(given[1:]) and all(first is None or first.text == "0" for first in given[:1])
        for number, (entry, value) in enumerate(zip(entries, given, strict=True)):
            if value or counts_from_zero:
                self.constants[entry.name].append((None, value or number))

    def _read_constants(self, declaration: Node) -> None:
        for declarator in declaration.fields.get("declarator", []):
            if value := declarator.get("value") or declaration.get("default_value"):
                self.constants[declarator.name].append((declaration["type"], value))


def macro_body(macro: Node) -> Node | None:
    """Returns a macro's text as a block, parsed where it stands so that its nodes have the macro's own lines."""
    text = macro["value"].text.replace("\\\r\n", " \n").replace("\\\n", " \n")
    if "#" in text:
        return None
    wrapped = "\n" * (macro["value"].location.line - 1) + f"void macro() {{ {text}\n; }}"
    root = parse(macro.file.path, bytes_of(wrapped)).root
    if root.find("ERROR") or not root.children:
        return None
    return root.children[0].get("body")
