"""What a review rule is. A module under rules/ defines one as `RULE`; its name and docstring are the rule's."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from ...core.chips import DEFAULT_CHIP
from ...core.finding import Related
from ...core.kinds.kind import Kind
from ...core.messages import Message
from ...core.signature import Mark
from ...instrument.cpp.syntax import Node
from .runs.traced import TracedRun
from .runs.view import RunView
from .subject import ReviewSubject

Layer = Literal["basics", "copies", "tiling", "api", "boundaries", "leftovers"]
LAYERS: tuple[Layer, ...] = get_args(Layer)


class Match(NamedTuple):
    """A place that a rule suspects. Of several on one line, or with one topic, only the first is reported."""

    node: Node
    message: Message
    related: tuple[Related, ...] = ()
    topic: Hashable = None


class RuleExample(NamedTuple):
    """Two versions of one part of an operator that computes `z = alpha * x + y`."""

    part: str
    mistake: str
    look_alike: str
    soc: str = DEFAULT_CHIP


SourceCheck = Callable[[ReviewSubject], Iterator[Match]]
RunCheck = Callable[[ReviewSubject, RunView], Iterator[Match]]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A mistake that can be looked for. Either check raises `Unchecked` if it lacks its evidence."""

    layer: Layer
    item: Message  # on the checklist: what holds if there is no match
    kind: Kind  # of its findings
    likelihood: int  # out of 10: how often a match is a real fault
    example: RuleExample
    check: SourceCheck  # reads the source, and dry runs of it
    # Reads the failing run, if there is one and `check` has no match.
    check_trace: Callable[[ReviewSubject, TracedRun], Iterator[Match]] | None = None
    severity: Literal["warning", "note"] = "warning"
    signatures: tuple[Mark, ...] = ()  # marks of the error that make a match likelier
    shows_as: tuple[Mark | Kind, ...] = ()  # marks and kinds of finding, one of which a run with this fault must have
    yields_to: tuple[str, ...] = ()  # rules that name the cause of what this one sees, and so rank above it


def in_dry_runs(check: RunCheck) -> SourceCheck:
    """Applies a check to every dry run, as far as each was followed."""
    return lambda subject: (match for run in subject.dry_runs() for match in check(subject, run))


def in_whole_dry_runs(check: RunCheck) -> SourceCheck:
    """Applies a check to the dry runs that followed every core to its end."""
    return lambda subject: (match for run in subject.whole_dry_runs() for match in check(subject, run))
