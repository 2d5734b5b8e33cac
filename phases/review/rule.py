"""What a review rule is. A module under rules/ defines one as `RULE`; its name and docstring are the rule's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...core.finding import Related
from ...instrument.cpp.syntax import Node

if TYPE_CHECKING:
    from .subject import ReviewSubject

LAYERS = ("basics", "copies", "tiling", "api", "boundaries", "leftovers")


class Unchecked(Exception):
    """The rule could not be applied, for the reason given. Matches before it still count."""


class Match(NamedTuple):
    node: Node
    message: str
    related: tuple[Related, ...] = ()


class Example(NamedTuple):
    """Two versions of one part of an operator that computes `z = alpha * x + y`."""

    part: str
    mistake: str
    look_alike: str


@dataclass(frozen=True, kw_only=True)
class Rule:
    layer: str
    item: str  # on the checklist: what holds if there is no match
    kind: str  # of its findings
    likelihood: int  # out of 10: how often a match is a real fault
    check: Callable[["ReviewSubject"], Iterator[Match]]
    example: Example
    severity: Literal["warning", "note"] = "warning"
    signatures: tuple[str, ...] = ()  # marks of the error that make a match likelier
    shows_as: tuple[str, ...] = ()  # marks and kinds of finding, one of which a run with this fault must have
    yields_to: tuple[str, ...] = ()  # rules that name the cause of what this one sees, and so rank above it
