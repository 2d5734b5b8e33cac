"""Contrasts the smallest shape that fails with its neighbour that passes: what runs, and what the host hands over."""

from dataclasses import replace

from ...core.case import InputChange
from ...core.derivation import Derivation
from ...core.evidence import Evidence
from ...core.finding import Finding
from ...core.kinds.arithmetic import LOGIC
from ...core.messages import NOTHING, Message, listed, say, sentences
from ...core.trial import Backend, Derive, Trial
from ...instrument.cpp.flow import definitions
from .tracing import Trace

_MOST_NAMED = 4  # scalars
# If the failing shape runs more statements of its own than this, it takes another path altogether.
_FEW_STATEMENTS = 8


def contrast_with_neighbour(backend: Backend, traced: Trace, evidence: Evidence) -> None:
    """Adds what differs to the shape experiment's conclusion, and enters the lines that only the failure runs."""
    shrunk = evidence.shrunk
    if shrunk is None or shrunk.neighbour is None or not traced.watched.statements:
        return
    shapes = (shrunk.smallest, shrunk.neighbour)
    trials = [Trial(inputs=InputChange(shape=shape), derive=Derive((), core=0)) for shape in shapes]
    failing, passing = (outcome.derivation for outcome in backend.replay(traced.watched.sources, evidence.case, trials))
    if failing is None or passing is None:
        return
    numbers = (failing.statements_run & traced.derivation.statements_run) - passing.statements_run
    places = [traced.watched.statements[number].location for number in sorted(numbers)]
    differences = [_other_scalars(traced, failing, passing)]
    if 0 < len(places) <= _FEW_STATEMENTS and passing.statements_run:
        message = say(
            "{failing} fails and runs this; {passing} passes and does not.",
            failing=list(shrunk.smallest),
            passing=list(shrunk.neighbour),
        )
        evidence.only_in_failure = [Finding(LOGIC, "warning", place, message) for place in dict.fromkeys(places)]
        lines = listed(place.short for place in dict.fromkeys(places))
        differences.append(say("Only the one that fails runs {lines}.", lines=lines))
    evidence.experiments = [
        replace(one, conclusion=sentences(one.conclusion, *differences))
        if one.name == "shape" and not one.skipped
        else one
        for one in evidence.experiments
    ]


def _other_scalars(traced: Trace, failing: Derivation, passing: Derivation) -> Message:
    """Lists the scalars from the host, such as fields of the tiling, that arrive with another value."""
    found: dict[str, Message] = {}
    for key, value in failing.arrivals.items():
        variable, other = traced.operand(*key), passing.arrivals.get(key, value)
        if other != value and any(map(traced.program.is_host, definitions(traced.program, variable))):
            change = say("`{name}` is {value:.7g} and not {other:.7g}", name=variable.name, value=value, other=other)
            found.setdefault(variable.name, change)
    if not found:
        return NOTHING
    return say("In the one that fails, {changes}.", changes=listed(list(found.values())[:_MOST_NAMED]))
