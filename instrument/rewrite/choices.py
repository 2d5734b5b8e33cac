"""Puts many candidate edits into one build. A number chosen at run time activates one of them."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...core.finding import Location
from ...core.operator import Sources
from ..cpp.syntax import Call, Node, SourceFile
from .edits import Edit, apply

# Each candidate gets lines of its own in a made-up file, so that a compile error names it.
_LINES_EACH = 20
_BLAMED = re.compile(r"\b(alternative|original):(\d+):")
_ERROR = re.compile(r"^([^:\n]+):(\d+):\d+: error", re.MULTILINE)
_UNDECLARED = re.compile(r"\balternative:(\d+):\d+: error: '(\w+)' was not declared")
_CHOICE = "ascend_emu::choice"


@dataclass(frozen=True)
class Alternative:
    """Another `value` for an expression, or statements to run `before`, `after` or `instead` of one in a block.

    Two expressions are disjoint, or one is a call and the other its argument.
    """

    target: Node
    text: str
    place: Literal["value", "before", "after", "instead"] = "value"
    # Declarations of constants, each with one declarator, that must be computed at run time for this to work.
    loosened: tuple[Node, ...] = ()


Choices = Mapping[int, Sequence[Alternative]]


def is_macro_argument(node: Node) -> bool:
    call = node.parent and node.parent.parent
    return call is not None and call.kind == "call_expression" and Call(call).name.isupper()


def with_choices(sources: Sources, choices: Choices) -> Sources:
    groups: dict[tuple[Node, str], dict[int, str]] = defaultdict(dict)
    for number, alternatives in choices.items():
        for alternative in alternatives:
            groups[alternative.target, alternative.place][number] = alternative.text
    loosened = {node: None for group in choices.values() for alternative in group for node in alternative.loosened}
    edits = [edit for declaration in loosened for edit in _as_function(declaration)]
    # Where several begin at one byte, the outermost comes first.
    order = ("after", "before", "instead", "value")
    for (target, place), texts in sorted(groups.items(), key=lambda e: (order.index(e[0][1]), -e[0][0].end)):
        edits += _values(target, texts) if place == "value" else _statements(target, place, texts)
    return apply(sources, edits)


def _own_lines(number: int, name: str = "alternative") -> str:
    return f'\n#line {number * _LINES_EACH} "{name}"\n'


def _resume(file: SourceFile, offset: int) -> str:
    name = "".join(f"\\{byte:03o}" for byte in os.fsencode(file.path))
    return f'\n#line {file.line_of(offset)} "{name}"\n'


def _values(target: Node, texts: dict[int, str]) -> list[Edit]:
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


def _statements(target: Node, place: str, texts: dict[int, str]) -> list[Edit]:
    offset, joint = target.end if place == "after" else target.start, "else" if place == "instead" else ""
    branches = "".join(f"{_own_lines(n)}if ({_CHOICE} == {n}) {{ {text} }} {joint}" for n, text in texts.items())
    return [Edit(target.file.path, offset, offset, branches + _resume(target.file, offset))]


def _as_function(declaration: Node) -> list[Edit]:
    """Its users are left as they are, and a macro turns their mentions of it into calls."""
    declarator, file = declaration["declarator"], declaration.file
    value, name, kind = declarator.get("value") or declaration["default_value"], declarator.name, declaration["type"]
    if declaration.enclosing("function_definition"):
        return [Edit(file.path, declaration.start, kind.start, "const ")]
    ending = f"; }}\n#define {name} {name}_chosen(){_resume(file, declaration.end)}"
    return [
        Edit(file.path, declaration.start, value.start, f"static inline {kind.text} {name}_chosen() {{ return "),
        Edit(file.path, value.end, declaration.end, ending),
    ]


def _head(alternative: Alternative) -> tuple[Node | None, str]:
    return alternative.target.parent, ",".join(alternative.text.split(",")[:2])


def without_rejected(choices: Choices, compiler_output: str) -> Choices:
    """Drops what the compiler complained about.

    An error in the original expression, or in the statement around it, means that its place takes no choice.
    """
    blamed = [(kind, int(line) // _LINES_EACH) for kind, line in _BLAMED.findall(compiler_output)]
    numbers = {number for _, number in blamed}
    targets = {a.target for kind, number in blamed if kind == "original" for a in choices.get(number, ())}
    lines = [Location(os.path.normpath(path), int(line)) for path, line in _ERROR.findall(compiler_output)]
    every = {alternative.target for group in choices.values() for alternative in group}
    targets |= {target for target in every if any(map(target.spans, lines))}
    # g++ reports an unknown name only once in each function.
    for line, name in _UNDECLARED.findall(compiler_output):
        homes = {a.target.enclosing("function_definition") for a in choices.get(int(line) // _LINES_EACH, ())}
        mention = re.compile(rf"\b{name}\b")
        numbers |= {
            number
            for number, group in choices.items()
            for a in group
            if mention.search(a.text)
            and not mention.search(a.target.text)
            and a.target.enclosing("function_definition") in homes
        }
    # A refused type is reported once too, and the same call on the same tensors in that block shares it.
    refused = {_head(a) for number in numbers for a in choices.get(number, ()) if a.place in ("before", "after")}
    numbers |= {
        n for n, group in choices.items() if "static assertion" in compiler_output and _head(group[0]) in refused
    }
    kept = {
        n: group for n, group in choices.items() if n not in numbers and not any(a.target in targets for a in group)
    }
    if len(kept) < len(choices):
        return kept
    return {number: group for number, group in choices.items() if not any(a.loosened for a in group)}
