"""A C++ file as a tree of byte spans. Texts are decoded as Latin-1, so that any encoding survives an edit."""

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import tree_sitter
import tree_sitter_cpp

from ...core.finding import Location
from ...core.text import decode

_LANGUAGE = tree_sitter.Language(tree_sitter_cpp.language())
# What the C++ grammar does not know. Blanking keeps every offset.
_FOREIGN = re.compile(
    rb"\b__mix__\([\d, ]*\)|\b__(?:aicore|global|gm|ubuf|cbuf|ca|cb|cc|vector|cube|mix|forceinline)__\b"
    rb"|\[aicore\]|[\x80-\xff]|(?<=[.>])template(?= \w+\()"
)
# And what it knows once a few bytes differ: a launch becomes a call of a call, and the tiling macros a struct.
_RESPELLED = {
    re.compile(rb"<<<((?:(?!<<<)[^;])*?)>>>"): lambda match: b"(  " + match[1] + b"  )",
    re.compile(rb"\b(BEGIN_TILING_DATA_DEF\s*\()(\s*\w+\s*)\)(;?)"): lambda match: (
        b"struct" + blanked(match[1][6:]) + match[2] + b"{" + blanked(match[3])
    ),
    re.compile(rb"\b(TILING_DATA_FIELD_DEF\w*\s*\()([\w: ]+)(,(?:[^,;]+,)?)(\s*\w+\s*)\)(;?)"): lambda match: (
        blanked(match[1]) + match[2] + blanked(match[3]) + match[4] + b";" + blanked(match[5])
    ),
    re.compile(rb"\bEND_TILING_DATA_DEF\b;?"): lambda match: b"};".ljust(len(match[0])),
    re.compile(rb"\bif ASCEND_IS_(?:NOT_)?AI[VC]\b"): lambda match: b"if (true)".ljust(len(match[0])),
}
_NAME_KINDS = frozenset({"identifier", "field_identifier", "type_identifier", "namespace_identifier"})
_ALL_BUT_LINE_ENDS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
Spans = tuple[tuple[int, int], ...]
CASTS = frozenset({"static_cast", "reinterpret_cast", "const_cast"})


class Node:
    __slots__ = ("children", "end", "fields", "file", "kind", "operator", "parent", "start")

    def __init__(self, file: "SourceFile", kind: str, start: int, end: int, parent: "Node | None") -> None:
        self.file, self.kind, self.start, self.end, self.parent = file, kind, start, end, parent
        self.children: list[Node] = []  # named nodes only, without comments
        self.fields: dict[str, list[Node]] = {}
        self.operator = ""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.code!r}>"

    def __getitem__(self, field: str) -> "Node":
        return self.fields[field][0]

    def get(self, field: str) -> "Node | None":
        return self.fields[field][0] if field in self.fields else None

    @property
    def text(self) -> str:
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
            wraps = node.kind in ("dependent_name", "reference_declarator") and node.children
            node = inner or (node.children[-1] if wraps else None)
        return node.text if node else ""

    def walk(self) -> Iterator["Node"]:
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

    def spans(self, location: Location) -> bool:
        lines = self.file.line_of(self.start), self.file.line_of(self.end)
        return location.file == self.file.path and lines[0] <= location.line <= lines[1]

    @property
    def statement(self) -> "Node":
        """The innermost statement or declaration that holds this node."""
        chain = (self, *self.ancestors())
        return next((node for node in chain if node.kind.endswith(("statement", "declaration"))), self)

    @property
    def in_block(self) -> bool:
        """Whether another statement can be put beside this one without adding braces."""
        return self.parent is not None and self.parent.kind == "compound_statement"

    def calls(self) -> list["Call"]:
        return [Call(node) for node in self.find("call_expression")]

    def stripped(self) -> "Node":
        """The expression without its outer parentheses and casts."""
        if self.kind == "parenthesized_expression" and self.children:
            return self.children[0].stripped()
        if self.kind == "cast_expression":
            return self["value"].stripped()
        if self.kind == "call_expression" and (call := Call(self)).name in CASTS and call.arguments:
            return call.arguments[0].stripped()
        return self


@dataclass(frozen=True)
class Call:
    node: Node

    @property
    def function(self) -> Node:
        return self.node["function"]

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def receiver(self) -> Node | None:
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
    def __init__(self, path: str, data: bytes, spans: Spans | None = None) -> None:
        """With `spans`, only those bytes are read: one side of a file that holds both host and kernel code."""
        self.path, self.data, self.text = path, data, data.decode("latin-1")
        plain = _FOREIGN.sub(lambda match: blanked(match[0]), _without_gbk(data))
        for pattern, respell in _RESPELLED.items():
            plain = pattern.sub(respell, plain)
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
        """The offset of the line's terminator."""
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end - (self.text[end - 1 : end] == "\r")

    def indent_at(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]


def blanked(data: bytes) -> bytes:
    return data.translate(_ALL_BUT_LINE_ENDS)


def _without_gbk(data: bytes) -> bytes:
    """The second byte of a GBK character can be a backslash, which would carry a comment on to the next line."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return re.sub(rb"[\x81-\xfe][\x40-\xfe]", b"  ", data)
    return data


def _read_as_construction(declarator: Node) -> None:
    """Inside a function, `Kernel op(a, b);` constructs an object; the grammar takes it for a prototype."""
    if declarator.parent is None or declarator.parent.kind != "declaration" or not declarator.parent.in_block:
        return
    arguments = declarator["parameters"]
    declarator.kind, arguments.kind = "init_declarator", "argument_list"
    declarator.fields["value"] = [arguments]
    for argument in arguments.children:
        argument.kind, argument.children, argument.fields = "identifier", [], {}


def _read_as_cast(call: Call) -> None:
    """`(half)(x)` is a cast; the grammar, which does not know the type, takes it for a call."""
    inner = call.function.children
    if (
        call.function.kind == "parenthesized_expression"
        and len(inner) == len(call.arguments) == 1
        and not inner[0].children
    ):
        node, value = call.node, call.node["arguments"]
        node.kind, value.kind, inner[0].kind = "cast_expression", "parenthesized_expression", "type_identifier"
        node.fields = {"type": inner, "value": [value]}


@lru_cache(maxsize=512)
def parse(path: str, data: bytes, spans: Spans | None = None) -> SourceFile:
    return SourceFile(path, data, spans)
