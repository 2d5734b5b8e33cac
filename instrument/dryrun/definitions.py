"""The functions, classes, constants, aliases and macros that one side's sources define."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..cpp.syntax import Node, SourceFile, parse

_CLASSES = ("class_specifier", "struct_specifier")
_CONTAINERS = (
    *("translation_unit", "namespace_definition", "declaration_list", "linkage_specification", "template_declaration"),
    *("field_declaration_list", "preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", *_CLASSES),
)


@dataclass(eq=False)
class Routine:
    node: Node
    owner: str

    @cached_property
    def parameters(self) -> list[Node]:
        signature = self.node["declarator"].find("function_declarator")[0]
        return [node for node in signature["parameters"].children if node.text != "void"]

    @cached_property
    def required(self) -> int:
        return sum("default_value" not in parameter.fields for parameter in self.parameters)


def template_parameters(node: Node) -> list[Node]:
    holder = node.parent
    return holder["parameters"].children if holder and holder.kind == "template_declaration" else []


def name_of_parameter(parameter: Node) -> str:
    named = parameter.get("declarator") or parameter.get("name") or next(iter(parameter.children), None)
    return named.name if named else ""


class Definitions:
    """Namespaces are ignored. A constant with two different definitions is left unknown."""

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
        if kind in _CLASSES and "body" in node.fields and "name" in node.fields:
            owner = node.name
            self.classes.setdefault(owner, node)
        if kind in _CONTAINERS:
            for child in node.children:
                self._read(child, owner)
        elif kind == "function_definition" and "body" in node.fields:
            for signature in node["declarator"].find("function_declarator")[:1]:
                scopes = [
                    n["scope"].name for n in signature["declarator"].find("qualified_identifier") if n.get("scope")
                ]
                self.routines[signature.name].append(Routine(node, scopes[-1] if scopes else owner))
        elif kind == "alias_declaration":
            self.aliases.setdefault(node.name, node["type"])
        elif kind == "type_definition":
            self._read(node["type"], owner)
            if node["type"].kind in _CLASSES and "body" in node["type"].fields:
                self.classes.setdefault(node["declarator"].name, node["type"])
            else:
                self.aliases.setdefault(node["declarator"].name, node["type"])
        elif kind == "enum_specifier" and "body" in node.fields:
            entries = [entry for entry in node["body"].children if entry.kind == "enumerator"]
            counted = not any("value" in entry.fields for entry in entries[1:])
            for number, entry in enumerate(entries):
                starts_at_zero = entries[0].get("value") is None or entries[0]["value"].text == "0"
                if (value := entry.get("value") or (number if counted and starts_at_zero else None)) is not None:
                    self.constants[entry.name].append((None, value))
        elif kind in ("declaration", "field_declaration") and "type" in node.fields:
            self._read(node["type"], owner)
            is_shared = kind == "declaration" or any(child.text == "static" for child in node.children)
            for declarator in node.fields.get("declarator", []) if is_shared else ():
                if value := declarator.get("value") or node.get("default_value"):
                    self.constants[declarator.name].append((node["type"], value))
        elif kind in ("preproc_def", "preproc_function_def") and "value" in node.fields:
            self.macros.setdefault(node.name, node)


def macro_body(macro: Node) -> Node | None:
    """Parsed where it stands, so that its nodes have the macro's own lines."""
    text = macro["value"].text.replace("\\\r\n", " \n").replace("\\\n", " \n")
    if "#" in text:
        return None
    wrapped = "\n" * (macro["value"].location.line - 1) + f"void macro() {{ {text}\n; }}"
    root = parse(macro.file.path, wrapped.encode("latin-1")).root
    return None if root.find("ERROR") or not root.children else root.children[0].get("body")
