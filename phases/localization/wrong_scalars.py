"""Follows a step that departs back to the scalars that decide it: a factor, an offset, or the length of a loop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.derivation import Derivation, KernelStep, ReferenceStep
from ...core.finding import Finding, Location, Related
from ...core.messages import Message, say
from ...instrument.cpp.flow import LOOPS, definitions
from ...instrument.cpp.syntax import Node
from .origins import is_computed, origins_of
from .step_wording import StepWording, subject_for, title_of
from .tracing import Trace

# A factor or an offset is one and the same if it varies this many times less than the values do.
_STEADIER = 16
_ROUNDING = 2.0**-7  # of the coarsest type, with which a step is recognised as a product or a sum
_MOST_SCALARS = 2


@dataclass(frozen=True)
class _Gap:
    """What takes a step's values to those of a step of the reference, for every element alike."""

    target: ReferenceStep
    factor: float = 1
    offset: float = 0


def with_scalars_behind(trace: Trace, number: int, finding: Finding) -> list[Finding]:
    """Returns the step's finding with those for the lines that compute its scalars, the likeliest first."""
    derivation = trace.derivation
    step = derivation.kernel[number]
    if StepWording(trace).left_out(step):
        return _with_loops(trace, step, finding)
    scalars = [derivation.kernel[operand] for operand in step.operands if not derivation.kernel[operand].has_data]
    if gap := _gap_to_the_reference(derivation, step):
        finding = replace(finding, evidence=(_describe(gap), *finding.evidence))
        for scalar in scalars:
            if (needed := _needed_value(derivation, step, scalar, gap)) is not None:
                return _with_wrong_scalar(trace, scalar, needed, finding)
        for scalar in (derivation.kernel[one] for one in step.operands if _is_of_a_row(derivation, one)):
            if (needed := _value_of_the_reference(derivation, scalar, gap)) is not None:
                return _with_wrong_scalar(trace, scalar, needed, finding)
    reals = [scalar for scalar in reversed(scalars) if scalar.role == "constant" and scalar.example]
    return [finding, *list(_sources_of(trace, reals, finding))[:_MOST_SCALARS]]


def _is_of_a_row(derivation: Derivation, number: int) -> bool:
    """Tells whether it is a statement's one value for all the elements, such as a mean, that the reference lacks."""
    step = derivation.kernel[number]
    return step.has_data and step.is_common_scalar and not derivation.is_shared(number, certainly=True)


def _gap_to_the_reference(derivation: Derivation, step: KernelStep) -> _Gap | None:
    values = np.array(step.examples)
    if step.count > 1 or len(set(step.examples)) < 3 or not (np.isfinite(values).all() and values.all()):
        return None
    for target in (derivation.reference[number] for number in derivation.steps_to_come()):
        wanted = np.array(target.examples)
        if target.count > 1 or len(wanted) != len(values) or not np.isfinite(wanted).all():
            continue
        factors, offsets = wanted / values, wanted - values
        spread = _STEADIER * np.ptp(factors)
        if spread < min(abs(factors.mean() - 1), abs(factors.mean()) * np.ptp(values) / np.abs(values).max() / 4):
            return _Gap(target, factor=float(factors.mean()))
        if _STEADIER * np.ptp(offsets) < min(abs(offsets.mean()), np.ptp(values) / 4):
            return _Gap(target, offset=float(offsets.mean()))
    return None


def _describe(gap: _Gap) -> Message:
    step = title_of(gap.target)
    if gap.offset:
        return say(
            "For each element followed, adding {offset:.4g} would give the reference's {step}.",
            offset=gap.offset,
            step=step,
        )
    return say(
        "For each element followed, a factor of {factor:.4g} would give the reference's {step}.",
        factor=gap.factor,
        step=step,
    )


def _needed_value(derivation: Derivation, step: KernelStep, scalar: KernelStep, gap: _Gap) -> float | None:
    """Returns the value of the scalar that closes the gap, if the step is its product or sum with one other value."""
    data = [derivation.kernel[number] for number in step.operands if derivation.kernel[number].has_data]
    if len(data) != 1 or data[0].count > 1 or not scalar.example:
        return None
    other, value = data[0].example, scalar.example
    if gap.offset:
        forms = ((other + value, value + gap.offset), (other - value, value - gap.offset))
    else:
        forms = ((other * value, value * gap.factor), (other / value, value / gap.factor))
    return next((needed for result, needed in forms if math.isclose(result, step.example, rel_tol=_ROUNDING)), None)


def _value_of_the_reference(derivation: Derivation, scalar: KernelStep, gap: _Gap) -> float | None:
    """Returns a value that the reference has for the row, if it is just the gap away from the scalar."""
    value = scalar.example
    forms = (value + gap.offset, value - gap.offset) if gap.offset else (value * gap.factor, value / gap.factor)
    of_the_row = [step.examples[0] for step in derivation.reference if step.count == 1 and step.examples]
    return next((one for form in forms for one in of_the_row if _STEADIER * abs(one - form) < abs(value - form)), None)


def _with_wrong_scalar(trace: Trace, scalar: KernelStep, needed: float, finding: Finding) -> list[Finding]:
    """Blames the line that computes the scalar, unless it is the step that should use it in another way."""
    value = scalar.example
    message = say(
        "{name} is {value:.6g}, and would have to be {needed:.4g} for line {line:line} to give the reference's value.",
        name=subject_for(trace, scalar),
        value=value,
        needed=needed,
        line=finding.location,
    )
    shows = Related(finding.location, say("the first value that the reference does not have"))
    sources = [
        Finding(finding.kind, "warning", place, message, (finding.message, *finding.evidence), (shows,))
        for place in places_that_compute(trace, scalar)
        if place != finding.location
    ]
    other_uses = (1, -value, 1 / value, 1 - value, value * value, abs(value) ** 0.5)
    if not sources or any(math.isclose(needed, other, rel_tol=_ROUNDING) for other in other_uses):
        return [replace(finding, evidence=(message, *finding.evidence)), *sources[:_MOST_SCALARS]]
    return [replace(sources[0], severity="error"), replace(finding, severity="warning"), *sources[1:_MOST_SCALARS]]


def _sources_of(trace: Trace, scalars: list[KernelStep], finding: Finding) -> Iterator[Finding]:
    for scalar in scalars:
        message = say(
            "{name} is {value:.6g}, and goes into line {line:line}, where the values part from the reference's.",
            name=subject_for(trace, scalar),
            value=scalar.example,
            line=finding.location,
        )
        for place in places_that_compute(trace, scalar)[:1]:
            if place != finding.location:
                yield Finding(finding.kind, "warning", place, message)


def places_that_compute(trace: Trace, scalar: KernelStep) -> list[Location]:
    """Returns the lines that give a scalar its value, past those that only hand it on or convert it."""
    steps, seen = trace.derivation.kernel, [scalar]
    while len(scalar.operands) == 1 and not _computes(trace, scalar):
        scalar = steps[scalar.operands[0]]
        if any(scalar is other for other in seen):
            break
        seen.append(scalar)
    if arrival := trace.arrival_of(scalar):
        idle = trace.idle_lines()
        sources = (node.stripped() for node in definitions(trace.program, arrival))
        decisive = (node for node in sources if is_computed(node) or node.kind == "number_literal")
        return list(dict.fromkeys(node.location for node in decisive if node.location not in idle))
    place = trace.location_of(scalar)
    return [place] if place else []


def _computes(trace: Trace, step: KernelStep) -> bool:
    statement = trace.statement_of(step)
    if statement is None:
        return True
    return is_computed(statement) or any(node.operator != "=" for node in statement.find("assignment_expression"))


def _with_loops(trace: Trace, step: KernelStep, finding: Finding) -> list[Finding]:
    """Adds the lines that decide how many values a sum takes. If that is one loop, it goes first."""
    statement = trace.statement_of(step)
    if step.site or statement is None:
        return [finding, *origins_of(trace.program, finding, trace.idle_lines())]
    message = say("This loop decides which values line {line:line} takes.", line=finding.location)
    loops = [
        Finding(finding.kind, "warning", loop["condition"].location, message, (finding.message, *finding.evidence))
        for loop in _loops_of_a_running_value(trace, statement)
        if loop["condition"].location != finding.location
    ]
    if len(loops) == 1:
        return [replace(loops[0], severity="error"), replace(finding, severity="warning")]
    return [finding, *loops]


def _loops_of_a_running_value(trace: Trace, statement: Node) -> list[Node]:
    """Returns the loops around a statement, innermost first, that the variable which it assigns outlives."""
    holder = statement.parent if statement.kind == "condition_clause" and statement.parent else statement
    variables = [trace.program.base_of(node["left"]) for node in holder.find("assignment_expression")]
    loops = (loop for loop in statement.ancestors() if loop.kind in LOOPS and "condition" in loop.fields)
    return [loop for loop in loops if any(one and not loop.contains(one.declarator) for one in variables)]
