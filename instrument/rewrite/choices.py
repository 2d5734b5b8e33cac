"""Puts many mutations into one build. A number that is chosen at run time switches one of them on."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...core.finding import Location
from ...core.operator import Sources
from ..cpp.syntax import Call, Node, SourceFile
from .edits import Edit, apply, needs_braces

# Each choice gets lines of its own in a made-up file, so that a compile error names it. So does the expression that it
# stands beside, in another.
_LINES_EACH = 20
_BLAMED = re.compile(r"\b(alternative|original):(\d+):")
_ERROR = re.compile(r"^([^:\n]+):(\d+):\d+: error", re.MULTILINE)
_UNDECLARED = re.compile(r"\balternative:(\d+):\d+: error: '(\w+)' was not declared")
_CHOICE = "ascend_emu::choice"
MOST_SWITCHES = 30  # each is a bit of the choice, which is an int32_t
# Where several begin at one byte, the outermost comes first.
_OUTERMOST_FIRST = ("after", "before", "instead", "value")


@dataclass(frozen=True)
class Choice:
    """Another `value` for an expression, or statements to run `before`, `after` or `instead` of one in a block.

    Two expressions are disjoint, or one is a call and the other its argument.
    """

    target: Node
    text: str
    place: Literal["value", "before", "after", "instead"] = "value"
    # Declarations of constants, each with one declarator, that must be computed at run time for this to work.
    loosened: tuple[Node, ...] = ()


# By the number that switches them on together. 0 leaves the program as it is.
Choices = Mapping[int, Sequence[Choice]]


def is_macro_argument(node: Node) -> bool:
    call = node.parent.parent if node.parent else None
    return call is not None and call.kind == "call_expression" and Call(call).name.isupper()


def with_choices(sources: Sources, choices: Choices) -> Sources:
    """Returns sources that hold every choice. Their own lines keep their numbers."""
    texts: dict[tuple[Node, str], dict[int, str]] = defaultdict(dict)
    loosened: dict[Node, None] = {}
    for number, group in choices.items():
        for choice in group:
            texts[choice.target, choice.place][number] = choice.text
            loosened.update(dict.fromkeys(choice.loosened))
    edits = [edit for declaration in loosened for edit in _computed_at_run_time(declaration)]
    for target, place in sorted(texts, key=lambda key: (_OUTERMOST_FIRST.index(key[1]), -key[0].end)):
        if place == "value":
            edits += _choosing_a_value(target, texts[target, place])
        else:
            edits.append(_choosing_statements(target, place, texts[target, place]))
    return apply(sources, edits)


def with_switches(sources: Sources, insertions: Sequence[tuple[list[str], Node, bool]]) -> Sources:
    """Returns sources in which any subset of the insertions can be switched on, by the choice that `switching` gives.

    An insertion is some lines, a statement, and whether they go after it. No line is added, so all keep their numbers.
    """
    sides: dict[Node, list[str]] = defaultdict(lambda: ["", ""])
    for bit, (lines, statement, is_after) in enumerate(insertions):
        sides[statement][is_after] += f" if ({_CHOICE} >> {bit} & 1) {{ {' '.join(lines)} }} "
    closings, openings = [], []
    for statement in sorted(sides, key=lambda statement: statement.end - statement.start):
        before, after = sides[statement]
        if needs_braces(statement):
            before, after = "{" + before, after + "}"
        closings.append(Edit(statement.file.path, statement.end, statement.end, after))
        openings.insert(0, Edit(statement.file.path, statement.start, statement.start, before))
    return apply(sources, closings + openings)


def switching(positions: Iterable[int]) -> int:
    """Returns the choice that switches on the insertions at these positions. It is never 0, which means no search."""
    return sum(1 << bit for bit in (*positions, MOST_SWITCHES))


def _own_lines(number: int, name: str = "alternative") -> str:
    return f'\n#line {number * _LINES_EACH} "{name}"\n'


def _resume(file: SourceFile, offset: int) -> str:
    name = "".join(f"\\{byte:03o}" for byte in os.fsencode(file.path))
    return f'\n#line {file.line_of(offset)} "{name}"\n'


def _choosing_a_value(target: Node, texts: dict[int, str]) -> list[Edit]:
    file, cast = target.file, f"(__typeof__({target.text}))"
    branches = "".join(f"{_own_lines(n)}{_CHOICE} == {n} ? {cast}({text}) :" for n, text in texts.items())
    opening = f"({branches}{_own_lines(next(iter(texts)), 'original')}("
    if not is_macro_argument(target):
        closing = f")){_resume(file, target.end)}"
        return [Edit(file.path, target.start, target.start, opening), Edit(file.path, target.end, target.end, closing)]
    # A launch macro captures its arguments by name.
    start, name = target.statement.start, f"chosen{target.start}"
    declaration = f"auto {name} = {opening}{target.text}));{_resume(file, start)}"
    return [Edit(file.path, start, start, declaration), Edit(file.path, target.start, target.end, name)]


def _choosing_statements(target: Node, place: str, texts: dict[int, str]) -> Edit:
    offset = target.end if place == "after" else target.start
    joint = "else" if place == "instead" else ""
    branches = "".join(f"{_own_lines(n)}if ({_CHOICE} == {n}) {{ {text} }} {joint}" for n, text in texts.items())
    return Edit(target.file.path, offset, offset, branches + _resume(target.file, offset))


def _computed_at_run_time(declaration: Node) -> list[Edit]:
    """Returns the edits that let a constant's value be chosen at run time.

    A local constant only loses its `constexpr`. Any other becomes a function, which a macro of its name calls.
    """
    declarator, file, type_name = declaration["declarator"], declaration.file, declaration["type"]
    if declaration.enclosing("function_definition"):
        return [Edit(file.path, declaration.start, type_name.start, "const ")]
    name, value = declarator.name, declarator.get("value") or declaration["default_value"]
    opening = f"static inline {type_name.text} {name}_chosen() {{ return "
    ending = f"; }}\n#define {name} {name}_chosen(){_resume(file, declaration.end)}"
    return [
        Edit(file.path, declaration.start, value.start, opening),
        Edit(file.path, value.end, declaration.end, ending),
    ]


def without_rejected(choices: Choices, compiler_output: str) -> Choices:
    """Returns the choices that the compiler has not complained about, and probably will not.

    If it names none of them, the likeliest cause is a constant that had to stay one, so those choices go.
    """
    rejected = {int(line) // _LINES_EACH for _, line in _BLAMED.findall(compiler_output)}
    rejected |= _with_unknown_names(choices, compiler_output)
    if "static assertion" in compiler_output:
        rejected |= _with_the_same_types(choices, rejected)
    fixed = _taking_no_choice(choices, compiler_output)
    kept = {
        number: group
        for number, group in choices.items()
        if number not in rejected and not any(choice.target in fixed for choice in group)
    }
    if len(kept) < len(choices):
        return kept
    return {number: group for number, group in choices.items() if not any(choice.loosened for choice in group)}


def _taking_no_choice(choices: Choices, compiler_output: str) -> set[Node]:
    """Returns the targets with an error in their original expression, or in the statement around it."""
    found = set()
    for file, line in _BLAMED.findall(compiler_output):
        if file == "original":
            found.update(choice.target for choice in choices.get(int(line) // _LINES_EACH, ()))
    lines = [Location(os.path.normpath(path), int(line)) for path, line in _ERROR.findall(compiler_output)]
    targets = {choice.target for group in choices.values() for choice in group}
    return found | {target for target in targets if any(map(target.spans, lines))}


def _with_unknown_names(choices: Choices, compiler_output: str) -> set[int]:
    """Returns the choices that bring in a name that is unknown in their function. g++ reports it there only once."""
    found = set()
    for line, name in _UNDECLARED.findall(compiler_output):
        functions = {_function_of(choice) for choice in choices.get(int(line) // _LINES_EACH, ())}
        mention = re.compile(rf"\b{name}\b")
        for number, group in choices.items():
            for choice in group:
                brings_it_in = mention.search(choice.text) and not mention.search(choice.target.text)
                if brings_it_in and _function_of(choice) in functions:
                    found.add(number)
    return found


def _with_the_same_types(choices: Choices, rejected: set[int]) -> set[int]:
    """Returns the choices that add a rejected call on the same tensors in its block. g++ refuses a type only once."""
    added = [choice for number in rejected for choice in choices.get(number, ()) if choice.place in ("before", "after")]
    refused = {_block_and_call(choice) for choice in added}
    return {number for number, group in choices.items() if _block_and_call(group[0]) in refused}


def _function_of(choice: Choice) -> Node | None:
    return choice.target.enclosing("function_definition")


def _block_and_call(choice: Choice) -> tuple[Node | None, str]:
    """Returns the block that it is in, and its text up to the second argument."""
    return choice.target.parent, ",".join(choice.text.split(",")[:2])
