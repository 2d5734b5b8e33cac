"""The one order of mutations, and the evidence's part in it."""

from collections.abc import Sequence
from typing import Protocol

from ....core.finding import Location
from ....core.suspicion import UNRELATED, LineScore
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from .rules import MutationRule

SortKey = tuple[int, int, int]


class Ranked(Protocol):
    """A mutation, or as much of one as its place in the order depends on."""

    @property
    def rule(self) -> MutationRule: ...

    @property
    def rarity(self) -> int: ...

    @property
    def distance(self) -> int: ...


def sort_key(mutation: Ranked, *, if_it_passes: bool = False) -> SortKey:
    """Returns a mutation's place in the order. The lower the key, the likelier that it is what the author meant.

    Everything is counted in points on one scale, where ten points are one tier of the table of rules. Think of them
    as the logarithm of the odds against a mutation: independent reasons add up, and only differences matter.

    The first part of the key is the sum of two such reasons. `rarity` says how seldom this mistake is made: the rule's
    tier, moved by what the source around it says (`priors`). `distance` says how far its line is from the evidence.
    Either can outweigh the other, so a rare mistake on the line that went wrong comes before a common one on a line
    that nothing points at. Ties go to the rule that stands first in the table, and then to the more suspect line.
    Sorts are stable and mutations are listed in the order of the source, so no outcome is left to chance.

    That order decides what is built first. But the evidence only tells which mutations are likely to pass, and among
    those that do pass it has been used up. Worse, it misleads there: it points at the line where a fault shows, and
    a mutation of that line can often make up for a mistake further back. So `if_it_passes` leaves `distance` only
    the ties. Trials within a build run in that order too, since they are cheap, and the first to pass is then the best.
    """
    points = mutation.rarity if if_it_passes else mutation.rarity + mutation.distance
    return points, mutation.rule.row, mutation.distance


class Suspicion:
    """Reads the evidence's line scores for the parts of a program. With no scores, every line is as good as another."""

    def __init__(self, program: Program, scores: Sequence[LineScore]) -> None:
        self._program = program
        self._by_line = {score.location: score.distance for score in scores}
        self._by_node: dict[Node, int | None] = {}

    def distance(self, node: Node) -> int | None:
        """Returns the distance of its most suspect line, or None for host code that the launch does not depend on."""
        if node not in self._by_node:
            self._by_node[node] = self._look_up(node)
        return self._by_node[node]

    def _look_up(self, node: Node) -> int | None:
        first = node.file.line_of(node.start)
        # A loop or a branch is not suspect for what it holds.
        last = first if node.find("compound_statement") else node.file.line_of(node.end)
        lines = (Location(node.file.path, line) for line in range(first, last + 1))
        if distances := [self._by_line[line] for line in lines if line in self._by_line]:
            return min(distances)
        if self._by_line and self._program.is_host(node):
            return None
        return UNRELATED
