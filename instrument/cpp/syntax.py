"""A C++ file as a tree of byte spans. Its `text` is the byte view of the file, and its `code` is for people."""

import bisect
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import tree_sitter
import tree_sitter_cpp

from ...core.finding import Location
from ...core.operator import Spans
from ...core.text import decode
from .byte_view import byte_view
from .dialect import as_plain_cpp, blanked

_LANGUAGE = tree_sitter.Language(tree_sitter_cpp.language())
_NAME_KINDS = frozenset({"identifier", "field_identifier", "type_identifier", "namespace_identifier"})
CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast"})


class MisreadSource(Exception):
    """A node lacks a part that all well-formed code of its kind has.

    The source then does not compile, or has a form that the grammar does not know.
    """

    def __init__(self, node: "Node") -> None:
        super().__init__(f"{node.location}: incomplete {node.kind}")
        self.node = node


class Node:
    """A piece of syntax, with the kinds and the names of fields that tree-sitter's C++ grammar gives it."""

    __slots__ = ("children", "end", "fields", "file", "kind", "operator", "parent", "start")

    def __init__(self, file: "SourceFile", kind: str, start: int, end: int, parent: "Node | None") -> None:
        self.file, self.kind, self.start, self.end, self.parent = file, kind, start, end, parent
        self.children: list[Node] = []  # named nodes only, without comments
        self.fields: dict[str, list[Node]] = {}
        self.operator = ""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.code!r}>"

    def __getitem__(self, field: str) -> "Node":
        if field not in self.fields:
            raise MisreadSource(self)
        return self.fields[field][0]

    def get(self, field: str) -> "Node | None":
        """Returns the child in a field that may be absent."""
        return self.fields[field][0] if field in self.fields else None

    @property
    def text(self) -> str:
        """Its bytes, one to a character, for edits and comparisons."""
        return self.file.text[self.start : self.end]

    @property
    def code(self) -> str:
        """The text on one line, for messages."""
        return " ".join(decode(self.file.data[self.start : self.end]).split())

    @property
    def compact(self) -> str:
        """The text without white space, for comparing expressions."""
        return "".join(self.text.split())

    @property
    def location(self) -> Location:
        return Location(self.file.path, self.file.line_of(self.start))

    @property
    def name(self) -> str:
        """The last plain name in a qualified name, member access, template or declarator."""
        node: Node | None = self
        while node is not None and node.kind not in _NAME_KINDS:
            inner = node.get("field") or node.get("name") or node.get("declarator")
            if inner is None and node.kind in ("dependent_name", "reference_declarator") and node.children:
                inner = node.children[-1]
            node = inner
        return node.text if node else ""

    @property
    def index(self) -> "Node":
        """What stands between the brackets of a subscript."""
        inside = self.children[-1]
        return inside.children[0] if inside.kind == "subscript_argument_list" and inside.children else inside

    def walk(self) -> Iterator["Node"]:
        """Yields this node and all below it, in the order of the source."""
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def find(self, *kinds: str) -> list["Node"]:
        return [node for node in self.walk() if node.kind in kinds]

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def enclosing(self, *kinds: str) -> "Node | None":
        return next((node for node in self.ancestors() if node.kind in kinds), None)

    def contains(self, other: "Node") -> bool:
        return self.file is other.file and self.start <= other.start and other.end <= self.end

    @property
    def lines(self) -> list[Location]:
        """Every line that it has a part of."""
        first, last = self.file.line_of(self.start), self.file.line_of(self.end)
        return [Location(self.file.path, line) for line in range(first, last + 1)]

    def spans(self, location: Location) -> bool:
        """Tells whether that line is one of this node's."""
        first, last = self.file.line_of(self.start), self.file.line_of(self.end)
        return location.file == self.file.path and first <= location.line <= last

    @property
    def statement(self) -> "Node":
        """The innermost statement or declaration that holds this node."""
        node: Node | None = self
        while node is not None and not node.kind.endswith(("statement", "declaration")):
            node = node.parent
        return node or self

    @property
    def in_block(self) -> bool:
        """Whether another statement can be put beside this one without adding braces."""
        return self.parent is not None and self.parent.kind == "compound_statement"

    def calls(self) -> list["Call"]:
        return [Call(node) for node in self.find("call_expression")]

    def stripped(self) -> "Node":
        """Returns the expression without its outer parentheses and casts."""
        if self.kind == "parenthesized_expression" and self.children:
            return self.children[0].stripped()
        if self.kind == "cast_expression":
            return self["value"].stripped()
        if self.kind == "call_expression" and (call := Call(self)).name in CASTS and call.arguments:
            return call.arguments[0].stripped()
        return self


@dataclass(frozen=True)
class Call:
    """The parts of a call expression."""

    node: Node

    @property
    def function(self) -> Node:
        return self.node["function"]

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def receiver(self) -> Node | None:
        """The object whose method is called."""
        return self.function.get("argument") if self.function.kind == "field_expression" else None

    @property
    def arguments(self) -> list[Node]:
        return self.node["arguments"].children

    @property
    def template_arguments(self) -> list[Node]:
        lists = [node for node in self.function.find("template_argument_list") if node.end == self.function.end]
        return lists[0].children if lists else []

    @property
    def qualifier(self) -> str:
        """`AscendC::` or nothing, as this call writes it."""
        return self.function["scope"].text + "::" if "scope" in self.function.fields else ""


class SourceFile:
    """One parsed file."""

    def __init__(self, path: str, data: bytes, spans: Spans | None = None) -> None:
        """Parses the file.

        With `spans`, only those bytes are read: one side of a file that holds both host and kernel code.
        """
        self.path, self.data, self.text = path, data, byte_view(data)
        plain = as_plain_cpp(data)
        if spans is not None:
            whole, plain = plain, bytearray(blanked(plain))
            for start, end in spans:
                plain[start:end] = whole[start:end]
        self.root = self._convert(tree_sitter.Parser(_LANGUAGE).parse(bytes(plain)))
        for declarator in self.root.find("function_declarator"):
            _read_as_construction(declarator)
        for call in self.root.calls():
            _read_as_cast(call)

    def _convert(self, tree: tree_sitter.Tree) -> Node:
        root = Node(self, "translation_unit", 0, len(self.data), None)
        pending = [(tree.root_node, root)]
        while pending:
            raw, node = pending.pop()
            for index, child in enumerate(raw.children):
                field = raw.field_name_for_child(index)
                if field == "operator":
                    node.operator = child.type
                elif child.is_named and child.type != "comment":
                    made = Node(self, child.type, child.start_byte, child.end_byte, node)
                    node.children.append(made)
                    if field:
                        node.fields.setdefault(field, []).append(made)
                    pending.append((child, made))
        return root

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(b"\n", self.data))]

    @cached_property
    def includes(self) -> list[str]:
        return [node["path"].text[1:-1] for node in self.root.find("preproc_include") if "path" in node.fields]

    @cached_property
    def sizes(self) -> list[Node]:
        return self.root.find("sizeof_expression")

    @cached_property
    def templates(self) -> list[Node]:
        return [node for node in self.root.find("template_declaration") if "parameters" in node.fields]

    @cached_property
    def newline(self) -> str:
        return "\r\n" if b"\r\n" in self.data else "\n"

    def line_of(self, offset: int) -> int:
        return bisect.bisect_right(self._line_starts, offset)

    def line_start(self, offset: int) -> int:
        return self._line_starts[self.line_of(offset) - 1]

    def line_end(self, offset: int) -> int:
        """Returns the offset of the line's terminator."""
        end = self.text.find("\n", offset)
        if end < 0:
            return len(self.text)
        return end - 1 if self.text[end - 1 : end] == "\r" else end

    def indent_at(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _read_as_construction(declarator: Node) -> None:
    """Makes `Kernel op(a, b);` inside a function construct an object. The grammar takes it for a prototype."""
    if declarator.parent is None or declarator.parent.kind != "declaration" or not declarator.parent.in_block:
        return
    arguments = declarator["parameters"]
    declarator.kind, arguments.kind = "init_declarator", "argument_list"
    declarator.fields["value"] = [arguments]
    for argument in arguments.children:
        argument.kind, argument.children, argument.fields = "identifier", [], {}


def _read_as_cast(call: Call) -> None:
    """Makes `(half)(x)` a cast. The grammar, which does not know the type, takes it for a call."""
    inner = call.function.children
    if (
        call.function.kind == "parenthesized_expression"
        and len(inner) == len(call.arguments) == 1
        and not inner[0].children
    ):
        node, value = call.node, call.node["arguments"]
        node.kind, value.kind, inner[0].kind = "cast_expression", "parenthesized_expression", "type_identifier"
        node.fields = {"type": inner, "value": [value]}


_parsed = lru_cache(maxsize=512)(SourceFile)
_parsing = threading.Lock()  # or two threads could each get a tree of their own


def parse(path: str, data: bytes, spans: Spans | None = None) -> SourceFile:
    """Returns the parsed file. Versions of an operator share the trees of the files that they have in common."""
    with _parsing:
        return _parsed(path, data, spans)
