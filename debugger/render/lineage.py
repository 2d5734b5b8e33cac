"""Where an element came from, and which lines made its rounding error, as rows of a table."""

from collections import defaultdict

from ...core.cores import core_label
from ...core.lineage import InputRange, Provenance, RoundingShare
from ...core.messages import NOTHING, Message, listed, say
from ...phases.analysis.rounding_shares import describe_share
from ..report.model import steps_by_call

Rows = list[tuple[Message, Message]]

_MOST_STEPS = 12
_MOST_RANGES = 4
_MOST_SHARES = 5
_SMALLEST_SHARE = 0.005  # anything less would be printed as 0%


def provenance_rows(provenance: Provenance) -> Rows:
    """Returns the inputs of an element, and then the last calls that made it."""
    steps = []
    for step in steps_by_call(provenance):
        if place := step.site.location:
            call = say("{api}, core {core}, tile {tile}", api=step.api, core=core_label(step.core), tile=step.tile)
            steps.append((say("line {line}", line=place.line), call))
    if not steps:
        return [(NOTHING, say("No instruction wrote it."))]
    rows = [(say("inputs"), describe_inputs(provenance))]
    if len(steps) > _MOST_STEPS:
        rows.append((NOTHING, say("{count} earlier steps; --json lists them all", count=len(steps) - _MOST_STEPS)))
    return rows + steps[-_MOST_STEPS:]


def describe_inputs(provenance: Provenance) -> Message:
    """Lists the elements of the arguments that an element depends on, as slices."""
    by_argument: dict[str, list[InputRange]] = defaultdict(list)
    for entry in provenance.inputs:
        by_argument[entry.argument].append(entry)
    parts = [_slices(argument, ranges) for argument, ranges in by_argument.items()]
    if provenance.from_host:
        parts.append(say("a tensor that the host code made"))
    return listed(parts) if parts else say("none of the arguments")


def _slices(argument: str, ranges: list[InputRange]) -> Message:
    shown = listed(_slice(entry) for entry in ranges[:_MOST_RANGES])
    if len(ranges) <= _MOST_RANGES:
        return say("{argument}[{ranges}]", argument=argument, ranges=shown)
    more = len(ranges) - _MOST_RANGES
    return say("{argument}[{ranges}, and {more} more]", argument=argument, ranges=shown, more=more)


def _slice(entry: InputRange) -> str:
    if entry.count > 1:
        return f"{entry.first}:{entry.first + entry.count}"
    return str(entry.first)


def share_rows(shares: list[RoundingShare]) -> Rows:
    """Returns a row for each of the lines with the largest shares in the rounding error."""
    rows = []
    for share in shares[:_MOST_SHARES]:
        if share.site.location and share.share >= _SMALLEST_SHARE:
            rows.append((say("line {line}", line=share.site.location.line), describe_share(share)))
    return rows
