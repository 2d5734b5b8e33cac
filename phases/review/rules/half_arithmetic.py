"""Several rounding steps in a row on half tensors.

Half has eleven significant bits and overflows at 65504, and every step rounds again. Cast to float,
compute, and cast back once. A single Add or Mul rounds once either way, and is not flagged unless its
result is then widened or summed.
"""

from collections import defaultdict
from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Node
from ....instrument.dryrun.record import Step
from ....instrument.dryrun.values import Term
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _in_dry_runs(subject: ReviewSubject) -> Iterator[Match]:
    rounded: dict[Term, list[Step]] = {}  # the steps in half behind each value
    flagged: set[Node] = set()
    for _, step in subject.steps():
        chain = [
            s for part in (step.term, *step.term.operands) if isinstance(part, Term) for s in rounded.get(part, [])
        ]
        is_rounding = step.element == "half" and step.name in api.ROUNDING
        chain = rounded[step.term] = (
            list(dict.fromkeys(chain + [step] * is_rounding)) if step.element == "half" or step.name == "Cast" else []
        )
        is_widened = step.name == "Cast" and step.element == "float"
        is_costly = len(chain) > 1 or any("Sum" in s.name for s in chain) or (is_widened and bool(chain))
        if is_costly and (step.pipe != "V" or is_widened) and flagged.isdisjoint(s.node for s in chain):
            flagged.update(s.node for s in chain)
            yield _match([(s.name, s.node) for s in chain])


def _in_source(subject: ReviewSubject) -> Iterator[Match]:
    by_block = defaultdict(list)
    for vector in subject.vectors:
        if vector.call.name in api.ROUNDING and api.element_type(subject.program, vector.tensors[0]) == "half":
            by_block[vector.call.node.enclosing("compound_statement")].append(vector)
    for vectors in by_block.values():
        written = {subject.program.base_of(vector.tensors[0]) for vector in vectors[:-1]}
        is_chain = any(
            subject.program.base_of(tensor) in written for vector in vectors[1:] for tensor in vector.sources
        )
        if is_chain and any(vector.call.name == "Exp" or "Sum" in vector.call.name for vector in vectors):
            yield _match([(vector.call.name, vector.call.node) for vector in vectors])


def _match(calls: list[tuple[str, Node]]) -> Match:
    costly = [node for name, node in calls if name == "Exp" or "Sum" in name]
    names = ", ".join(name for name, _ in calls[:8])
    return Match((costly or [calls[0][1]])[0], f"Computed in half, with a rounding after every step: {names}.")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    return _in_dry_runs(subject) if subject.is_followed else _in_source(subject)


RULE = Rule(
    layer="basics",
    item="Half precision is raised to float32 and cast back",
    kind="no-upcast",
    likelihood=6,
    signatures=("half-only", "slightly-off", "non-finite"),
    shows_as=("half-only", "rounding", "accumulation", "cancellation", "non-finite"),
    example=Example(
        "compute",
        "Muls(z, x, (half)alpha, n);\nAdd(z, z, y, n);",
        "Add(z, x, y, n);",
    ),
    check=_check,
)
