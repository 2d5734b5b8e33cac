"""Several rounding steps in a row on half tensors.

Half has eleven significant bits and overflows at 65504, and every step rounds again. Cast to float,
compute, and cast back once. A single Add or Mul rounds once either way, and is not flagged unless its
result is then widened or summed.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ....core.kinds.arithmetic import (
    ACCUMULATION,
    CANCELLATION,
    NO_UPCAST,
    NON_FINITE,
    ROUNDING,
)
from ....core.messages import listed, say
from ....core.pipes import Pipe
from ....core.signature import Mark
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import CALLS
from ....instrument.cpp.syntax import Node
from ....instrument.dryrun.record import DryStep
from ....instrument.dryrun.values import Term
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_MOST_CALLS_LISTED = 8


def _check(subject: ReviewSubject) -> Iterator[Match]:
    return _in_dry_runs(subject) if subject.is_followed else _in_source(subject)


def _in_dry_runs(subject: ReviewSubject) -> Iterator[Match]:
    """Follows each value to where it is stored, read by the scalar unit or widened."""
    chains: dict[Term, list[DryStep]] = {}  # the rounding steps in half behind each value
    flagged: set[Node] = set()
    for step in (step for run in subject.dry_runs() for step in run.steps):
        chain = chains[step.term] = _chain_of(step, chains)
        is_widened = step.name == "Cast" and step.element == "float"
        is_costly = len(chain) > 1 or any(CALLS[link.name].sums for link in chain) or (is_widened and bool(chain))
        has_ended = step.pipe is not Pipe.V or is_widened
        if is_costly and has_ended and flagged.isdisjoint(link.node for link in chain):
            flagged.update(link.node for link in chain)
            yield _match([(link.name, link.node) for link in chain])


def _chain_of(step: DryStep, chains: Mapping[Term, list[DryStep]]) -> list[DryStep]:
    if step.element != "half" and step.name != "Cast":
        return []
    parts = [part for part in (step.term, *step.term.operands) if isinstance(part, Term)]
    chain = [link for part in parts for link in chains.get(part, [])]
    if step.element == "half" and step.name in api.ROUNDING:
        chain.append(step)
    return list(dict.fromkeys(chain))


def _in_source(subject: ReviewSubject) -> Iterator[Match]:
    """Looks for calls in one block that feed each other. That is coarser, so one of them must lose much."""
    program = subject.program
    by_block: dict[Node | None, list[api.VectorCall]] = defaultdict(list)
    for vector in subject.vectors:
        if vector.call.name in api.ROUNDING and api.element_type(program, vector.tensors[0]) == "half":
            by_block[vector.call.node.enclosing("compound_statement")].append(vector)
    for vectors in by_block.values():
        written = {program.base_of(vector.tensors[0]) for vector in vectors[:-1]}
        read = {program.base_of(tensor) for vector in vectors[1:] for tensor in vector.sources}
        if written & read and any(_loses_much(vector.call.name) for vector in vectors):
            yield _match([(vector.call.name, vector.call.node) for vector in vectors])


def _loses_much(name: str) -> bool:
    return name == "Exp" or CALLS[name].sums


def _match(calls: list[tuple[str, Node]]) -> Match:
    blamed = next((node for name, node in calls if _loses_much(name)), calls[0][1])
    names = listed(name for name, _ in calls[:_MOST_CALLS_LISTED])
    return Match(blamed, say("Computed in half, with a rounding after every step: {calls}.", calls=names))


RULE = Rule(
    layer="basics",
    item=say("Half precision is raised to float32 and cast back"),
    kind=NO_UPCAST,
    likelihood=6,
    signatures=(Mark.HALF_ONLY, Mark.SLIGHTLY_OFF, Mark.NON_FINITE),
    shows_as=(Mark.HALF_ONLY, ROUNDING, ACCUMULATION, CANCELLATION, Mark.NON_FINITE, NON_FINITE),
    example=RuleExample(
        "compute",
        "Muls(z, x, (half)alpha, n);\nAdd(z, z, y, n);",
        "Add(z, x, y, n);",
    ),
    check=_check,
)
