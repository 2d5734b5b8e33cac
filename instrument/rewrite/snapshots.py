"""Puts snapshots at one line of kernel or host code, through which the emulator sees the values there.

They are the calls of emulator/kernel/ascend_emu/snapshot.h. Every line keeps its place.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.finding import Location
from ...core.operator import Sources
from ..ascendc import cube
from ..cpp.program import Program
from ..cpp.syntax import Node
from .edits import Edit, apply, needs_braces

_PLAIN = ("expression_statement", "declaration")
_JUMPS = ("return_statement", "break_statement", "continue_statement", "goto_statement")
_BRANCHES = ("if_statement", "switch_statement")
_WITH_A_BODY = ("function_definition", "for_statement", "for_range_loop", "while_statement", "do_statement")
_NOT_SHOWN = ("queue", "buffer")
_VENDORS_STRUCTURES = cube.STRUCTURES | {
    "DataCopyParams": cube.BURST_FIELDS,
    "DataCopyExtParams": cube.BURST_FIELDS,
    # Of its 50 fields, those that decide the split.
    "TCubeTiling": (
        *("usedCoreNum", "M", "N", "Ka", "Kb", "singleCoreM", "singleCoreN", "singleCoreK"),
        *("baseM", "baseN", "baseK", "iterateOrder", "isBias"),
    ),
}
_DEEPEST_FIELD = 3
_REGISTERED_TILING = re.compile(rb"\bREGISTER_TILING_(?:DATA_CLASS\s*\(\s*\w+\s*,|DEFAULT\s*\()\s*(?:\w+::)*(\w+)")

_NAME = r"[A-Za-z_]\w*"
_INDEX = r"(?:[\w .*/%]|\+(?!\+)|-(?!-)|(?<=-)>)*"
# Only calls that change nothing, so that looking leaves the run as it is.
_GETTER = r"(?:get_\w+|Get(?!TensorC)\w*|ReinterpretCast|size|sizes|strides?|numel|dim)(?:<\w+>)?"
_EXPRESSION = re.compile(rf"{_NAME}(?:(?:\.|->){_GETTER}\({_INDEX}\)|(?:\.|->|::){_NAME}|\[{_INDEX}\])*")


@dataclass(frozen=True)
class Spot:
    """The place between two statements at which a line's values are read."""

    holder: Node  # the block that it lies in
    offset: int
    statement: Node | None = None  # that of the line, or its head
    unbraced: Node | None = None  # the body of a branch or a loop, which needs braces to hold more

    @property
    def marker(self) -> Node:
        """An empty node there, by which names are looked up."""
        return Node(self.holder.file, "identifier", self.offset, self.offset, self.holder)


def is_showable(expression: str) -> bool:
    """Tells whether this is a name, with any fields, subscripts and getters after it."""
    return _EXPRESSION.fullmatch(expression) is not None


def spot_at(program: Program, line: Location) -> Spot | None:
    """Returns the spot for a line, or None if it lies in no function.

    That is after a statement; before a jump or a branch; and within the body, for the head of a loop or a function.
    """
    files = [file for file in (*program.kernel_files, *program.host_files) if file.path == line.file]
    bodies = [node for file in files for node in file.root.find("function_definition") if node.spans(line)]
    nodes = [node for body in bodies for node in body.walk() if node.spans(line)]
    statements = [node for node in nodes if node.kind in (*_PLAIN, *_JUMPS) and _is_whole_statement(node)]
    blocks = [node for node in nodes if node.kind == "compound_statement"]
    # A statement that holds a lambda gives way to the lines within that.
    inner_blocks = [block for block in blocks if block.lines[0] < line < block.lines[-1]]
    statements = [one for one in statements if not any(map(one.contains, inner_blocks))]
    statements = [
        one for one in statements if not any(other is not one and one.contains(other) for other in statements)
    ]
    if plain := [statement for statement in statements if statement.kind in _PLAIN]:
        return _beside(plain[-1], is_after=True)
    for node in nodes:
        if node.kind in _BRANCHES and node["condition"].spans(line):
            return _beside(node, is_after=False, head=node["condition"])
    if statements:
        return _beside(statements[-1], is_after=False)
    for node in reversed(nodes):
        if node.kind in _WITH_A_BODY and (body := node.get("body")) and line <= body.location:
            head = next((node[part] for part in ("condition", "declarator") if part in node.fields), None)
            if body.kind == "compound_statement":
                return Spot(body, body.start + 1, head)
            return _beside(body, is_after=False, head=head)
    if not blocks:
        return None
    earlier = [
        child for child in blocks[-1].children if child.lines[-1] <= line and not child.kind.startswith("preproc")
    ]
    if earlier and earlier[-1].kind in _JUMPS:
        return _beside(earlier[-1], is_after=False)
    return Spot(blocks[-1], earlier[-1].end if earlier else blocks[-1].start + 1)


def _is_whole_statement(node: Node) -> bool:
    """Tells a statement from the declaration in the head of a loop or a branch."""
    holder = node.parent
    return holder is not None and holder.get("initializer") is not node and not node.enclosing("condition_clause")


def _beside(statement: Node, is_after: bool, head: Node | None = None) -> Spot:
    holder = statement.parent or statement
    is_a_body = (needs_braces(statement) and holder.kind != "case_statement") or holder.kind == "for_range_loop"
    offset = statement.end if is_after else statement.start
    return Spot(holder, offset, head or statement, statement if is_a_body else None)


def names_in_scope(program: Program, spot: Spot) -> list[str]:
    """Returns the variables that have values to show there: the locals, latest first, then members and constants."""
    variables = [one for one in program.in_scope(spot.marker) if program.category(one) not in _NOT_SHOWN]
    variables.sort(key=lambda one: (one.scope is None, not one.owner, -one.declarator.start if one.scope else 0))
    return [variable.name for variable in variables]


def names_on_the_line(program: Program, spot: Spot) -> list[str]:
    """Returns the variables and fields that the line's statement declares or uses, in its order."""
    if spot.statement is None:
        return []
    in_scope = set(names_in_scope(program, spot))
    found = []
    for node in spot.statement.find("identifier", "field_expression"):
        holder = node.parent
        is_called = holder is not None and holder.get("function") is node
        has_a_field = holder is not None and holder.kind == "field_expression" and not _is_called(holder)
        is_known = node.kind == "field_expression" or node.text in in_scope
        if is_known and not is_called and not has_a_field and not node.calls() and is_showable(node.compact):
            found.append(node.compact)
    return list(dict.fromkeys(found))


def _is_called(node: Node) -> bool:
    return node.parent is not None and node.parent.get("function") is node


def with_fields(program: Program, spot: Spot, name: str) -> list[str]:
    """Returns the fields of a structure, such as the tiling or a copy's parameters, or else the name itself."""
    root, *path = re.split(r"\.|->", name)
    variable = program.visible(root, spot.marker)
    structure = program.type_of(variable).name if variable else _tiling_structure(program, root)
    for part in path:
        variable = next((field for field in program.members_of(structure) if field.name == part), None)
        structure = program.type_of(variable).name if variable else ""
    access = "->" if variable and program.category(variable) == "pointer" else "."
    return [f"{name}{access}{field}" for field in _fields_of(program, structure, _DEEPEST_FIELD)] or [name]


def _tiling_structure(program: Program, name: str) -> str:
    """Returns the type of a variable that GET_TILING_DATA declares, or nothing."""
    for call in program.kernel_calls:
        words = [argument.text for argument in call.arguments]
        if call.name == "GET_TILING_DATA_WITH_STRUCT" and words[1:2] == [name]:
            return words[0].rpartition("::")[2]
        if call.name == "GET_TILING_DATA" and words[:1] == [name]:
            registered = _REGISTERED_TILING.findall(b"\n".join(program.sources.values()))
            return registered[-1].decode() if registered else ""  # those within it are registered first
    return ""


def _fields_of(program: Program, structure: str, depth: int) -> list[str]:
    if structure in _VENDORS_STRUCTURES:
        return list(_VENDORS_STRUCTURES[structure])
    holds_elements = any((one.owner, one.name) == (structure, "data") for one in program.functions.values())
    if not structure or not depth or holds_elements:
        return []
    fields = []
    for field in program.members_of(structure):
        is_pointer = program.category(field) == "pointer"
        inner = [] if is_pointer else _fields_of(program, program.type_of(field).name, depth - 1)
        fields += [f"{field.name}.{name}" for name in inner] or [field.name]
    return fields


def _call_for(number: int, expression: str) -> str:
    holder, _, field = expression.rpartition(".")
    if not holder or not field.isidentifier():
        return f"ascend_emu::snapshot({number}, {expression}); "
    readers = (
        f"[&](auto& of_) -> decltype(of_.{read}, void()) {{ ascend_emu::snapshot({number}, of_.{read}); }}"
        for read in (field, f"get_{field}()")
    )
    return f"ascend_emu::snapshot_field({holder}, {', '.join(readers)}); "


def with_snapshots(sources: Sources, spot: Spot, expressions: Sequence[str]) -> Sources:
    """Returns sources whose runs report these expressions, each by its place in the list."""
    calls = "".join(_call_for(number, text) for number, text in enumerate(expressions))
    visit = "!__builtin_is_constant_evaluated() && ascend_emu::begin_visit()"
    path = spot.holder.file.path
    edits = [Edit(path, spot.offset, spot.offset, f" {{ if ({visit}) {{ {calls}ascend_emu::end_visit(); }} }} ")]
    if body := spot.unbraced:
        edits = [Edit(path, body.start, body.start, "{ "), *edits, Edit(path, body.end, body.end, " }")]
    return apply(sources, edits)
