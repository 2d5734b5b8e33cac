"""Puts many candidate edits into one build. A number chosen at run time activates one of them."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ..core.finding import Location
from ..core.operator import Sources
from .edits import Edit, apply
from .syntax import Node

# Each alternative gets lines of its own in a made-up file, so that a compile error names it.
_LINES_EACH = 20
_BLAMED = re.compile(r"\b(alternative|original):(\d+):")
_ERROR = re.compile(r"^([^:\n]+):(\d+):\d+: error", re.MULTILINE)


@dataclass(frozen=True)
class Alternative:
    target: Node  # an expression; two targets are disjoint, or one is a call and the other its argument
    text: str


def with_choices(sources: Sources, alternatives: Mapping[int, Alternative]) -> Sources:
    by_target: dict[Node, list[int]] = defaultdict(list)
    for number, alternative in alternatives.items():
        by_target[alternative.target].append(number)
    edits = []
    for target, numbers in by_target.items():
        file, own_line = target.file, f'\n#line {numbers[0] * _LINES_EACH} "original"\n'
        name = "".join(f"\\{byte:03o}" for byte in os.fsencode(file.path))
        cast = f"(__typeof__({target.text}))"
        branches = "".join(
            f'\n#line {number * _LINES_EACH} "alternative"\nascend_emu::choice == {number} ? '
            f"{cast}({alternatives[number].text}) :"
            for number in numbers
        )
        edits.append(Edit(file.path, target.start, target.start, f"({branches}{own_line}("))
        edits.append(Edit(file.path, target.end, target.end, f'))\n#line {file.line_of(target.end)} "{name}"\n'))
    return apply(sources, edits)


def without_rejected(alternatives: Mapping[int, Alternative], compiler_output: str) -> dict[int, Alternative]:
    """Drops what the compiler complained about.

    An error in the original expression, or in the statement around it, means that its place takes no choice.
    """
    blamed = [(kind, int(line) // _LINES_EACH) for kind, line in _BLAMED.findall(compiler_output)]
    numbers = {number for _, number in blamed}
    targets = {alternatives[number].target for kind, number in blamed if kind == "original" and number in alternatives}
    lines = [Location(os.path.normpath(path), int(line)) for path, line in _ERROR.findall(compiler_output)]
    targets |= {a.target for a in alternatives.values() if any(map(a.target.spans, lines))}
    return {n: a for n, a in alternatives.items() if n not in numbers and a.target not in targets}
