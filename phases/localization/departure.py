"""Finds where a kernel leaves its reference's path, and which lines are likeliest to have made it do so."""

import math
from dataclasses import replace

from ...core.derivation import Derivation
from ...core.evidence import Departure
from ...core.finding import Finding, Location
from ...core.kinds.arithmetic import WRONG_STEP
from ...core.messages import say
from ...instrument.cpp.flow import storage_of
from .misread_inputs import misread_findings, taken_by_mistake, with_other_order
from .overwriting import with_overwriting
from .own_functions import sound_function_around
from .step_wording import FUNCTIONS, StepWording
from .tracing import Trace
from .wrong_products import product_findings
from .wrong_scalars import with_scalars_behind

# A function that takes this many steps to compute is the kernel's own approximation of it.
_STEPS_OF_AN_APPROXIMATION = 3
_MOST_FROM_THE_STRETCH = 2  # further findings


def find_departure(trace: Trace) -> Departure | None:
    """Returns the step that departs, or None if the values do not show one."""
    derivation = trace.derivation
    if not derivation.reference:
        return None
    if derivation.product_mistake and (findings := product_findings(trace, derivation.product_mistake)):
        return Departure(findings[0], later=(), right=frozenset(), further=tuple(findings[1:]))
    steps, strays = derivation.kernel, derivation.strays()
    stretch = _stretch_with_the_fault(derivation, strays)
    blamed = _likeliest(derivation, stretch) if stretch else len(steps) - 1
    place = trace.location_of(steps[blamed])
    if place is None or not (stretch or _stops_short(derivation)):
        return None
    if not stretch:
        findings = [StepWording(trace).unfinished(place), *_comparisons_behind(trace, blamed, place)]
    elif function := sound_function_around(trace, blamed):
        stretch = [number for number in stretch if number not in function.steps]
        findings = [StepWording(trace).wrong_argument(function)]
        findings += _also_in_doubt(trace, stretch, function.call)
    else:
        findings = _findings_for(trace, blamed, place, stretch)

    by_line: dict[Location, Finding] = {}
    for finding in _with_unread_inputs(trace, findings):
        by_line.setdefault(finding.location, finding)
    first, *further = by_line.values()
    computing = [number for number in derivation.leading_to_shared(certainly=True) if steps[number].has_data]
    cleared = [number for number in strays if number not in stretch]
    right = _locations(trace, computing + cleared) - _locations(trace, stretch) - set(by_line)
    later = [location for number in stretch if (location := trace.location_of(steps[number])) not in (None, place)]
    is_finite = math.isfinite(steps[blamed].example)
    return Departure(first, tuple(dict.fromkeys(later)), frozenset(right), tuple(further), is_finite)


def _findings_for(trace: Trace, blamed: int, place: Location, stretch: list[int]) -> list[Finding]:
    """Returns the lines that could have made this step stray, the likeliest first."""
    steps = trace.derivation.kernel
    if steps[blamed].role == "load":
        return misread_findings(trace, blamed, place)
    # One copy may bring both what the kernel uses rightly, and what it takes by mistake.
    for misreading in filter(None, (step.misreading for step in steps)):
        if blamed in misreading.takers:
            return [taken_by_mistake(misreading, steps[blamed], place)]
    stray = StepWording(trace).stray(blamed, place)
    findings = (
        with_overwriting(trace, blamed, stray)
        or with_other_order(trace, blamed, stray)
        or with_scalars_behind(trace, blamed, stray)
    )
    # With no rescue the stretch goes on to the store, and its later steps only follow.
    others = stretch if trace.derivation.rescue else stretch[: stretch.index(blamed)]
    return [*findings, *_comparisons_behind(trace, blamed, place), *_also_in_doubt(trace, others, place)]


def _with_unread_inputs(trace: Trace, findings: list[Finding]) -> list[Finding]:
    """Says which inputs the kernel leaves out. If the reference's next step takes one, the gap is the fault."""
    derivation, wording = trace.derivation, StepWording(trace)
    if not derivation.unread:
        return findings
    first = replace(findings[0], evidence=(*findings[0].evidence, wording.unread()))
    gap = wording.gap_for_unread()
    if gap is None or gap.location == first.location:
        return [first, *findings[1:]]
    return [gap, replace(first, severity="warning"), *findings[1:]]


def _stretch_with_the_fault(derivation: Derivation, strays: list[int]) -> list[int]:
    """Leaves out the strays that a value put right in mid-run has cleared: all but those that lead to it."""
    if derivation.rescue is None:
        return strays
    leading = [derivation.rescue.step]
    for number in leading:  # which grows meanwhile
        leading += [one for one in derivation.kernel[number].operands if one in strays and one not in leading]
    return sorted(leading)


def _likeliest(derivation: Derivation, stretch: list[int]) -> int:
    """Returns the first step, unless right elements or a rescue show that the kernel is only on a path of its own."""
    steps, rescue = derivation.kernel, derivation.rescue
    if loads := [number for number in stretch if steps[number].misreading]:
        return loads[0]
    if derivation.right_element is not None:
        for number in stretch:
            contrast = steps[number].contrast
            if contrast is None or contrast.has_counterpart or contrast.takes != steps[number].takes:
                return number
    if rescue is None or derivation.reference[rescue.reference_step].name not in FUNCTIONS:
        return stretch[0]
    is_approximation = len(stretch) >= _STEPS_OF_AN_APPROXIMATION and set(stretch) <= {*rescue.tried, rescue.step}
    return rescue.step if is_approximation else stretch[0]


def _also_in_doubt(trace: Trace, numbers: list[int], place: Location) -> list[Finding]:
    """Returns a finding for the first and the last of these steps, of whose values nothing can be told."""
    places = [one for number in numbers if (one := trace.location_of(trace.derivation.kernel[number]))]
    ends = dict.fromkeys(one for one in (*places[:1], *places[-1:], *places) if one != place)
    message = say(
        "This step is on the same stretch as line {line:line}, between the last right value and a wrong one.",
        line=place,
    )
    return [Finding(WRONG_STEP, "warning", one, message) for one in list(ends)[:_MOST_FROM_THE_STRETCH]]


def _comparisons_behind(trace: Trace, number: int, place: Location) -> list[Finding]:
    """Returns a finding for the last Compare into the mask, if the step is a Select."""
    program = trace.program
    select = program.call_at(place, "Select") if trace.derivation.kernel[number].api == "Select" else None
    if select is None or len(select.arguments) < 2:
        return []
    mask = storage_of(program, select.arguments[1])
    comparisons = [
        call.node.location
        for call in program.kernel_calls
        if call.name.startswith("Compare") and call.arguments and mask & storage_of(program, call.arguments[0])
    ]
    message = say("This makes the mask for the Select at line {line:line}.", line=place)
    return [Finding(WRONG_STEP, "warning", one, message) for one in comparisons if one < place][-1:]


def _stops_short(derivation: Derivation) -> bool:
    """Tells whether what is stored is an earlier value of the reference's."""
    counterpart = derivation.kernel[-1].counterpart
    if counterpart is None or not derivation.is_compared_as_stored:
        return False
    stored, expected = derivation.reference[counterpart.step], derivation.reference[-1]
    return derivation.is_shared(-1, certainly=True) and stored is not expected


def _locations(trace: Trace, numbers: list[int]) -> set[Location]:
    return {location for number in numbers if (location := trace.location_of(trace.derivation.kernel[number]))}
