"""What a review rule is. A module under rules/ defines one as `RULE`, and is found by being there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...instrument.program import Program
from ...instrument.syntax import Node


@dataclass(frozen=True)
class Rule:
    kind: str  # of its findings
    likelihood: int  # out of 10: how often a match is a real fault
    signatures: frozenset[str]  # marks of the error that make a match likelier
    check: Callable[[Program], Iterator[tuple[Node, str]]]
