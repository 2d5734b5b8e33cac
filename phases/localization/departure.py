"""Finds where a kernel leaves its reference's path: the last value that the two share, and the first that they do not.

A right kernel need not take the reference's steps. So a value with no counterpart is in order if a later one, which was
computed from it, has one.
"""

from collections.abc import Iterator

from ...core.derivation import KernelStep, ReferenceStep
from ...core.evidence import Departure
from ...core.finding import Finding, Location, Related
from ...core.kinds.arithmetic import MISSING_STEP, WRONG_STEP
from ...core.kinds.tiling import GM_OFFSET
from ...core.messages import NOTHING, Message, say, sentences, verbatim
from ...instrument.ascendc import api
from ...instrument.rewrite.watches import results_of
from .tracing import Trace

# Functions of one value, each with what a kernel's text has where it computes them.
_SPELLINGS = {
    "sqrt": ("sqrt", "pow"),
    "exp": ("exp", "sigmoid", "softmax", "silu", "swish"),
    "log": ("log", "ln"),
    "abs": ("abs",),
    "tanh": ("tanh", "exp"),
    "erf": ("erf", "gelu", "tanh"),
}
_MOST_NAMED = 3  # operands in one sentence


def find_departure(trace: Trace) -> Departure | None:
    """Returns the step that departs, or None if the values do not show one."""
    steps = trace.derivation.kernel
    on_path = _leading_to(steps, {number for number, step in enumerate(steps) if _is_shared(step)})
    strays = [step for number, step in enumerate(steps) if number not in on_path and step.role != "constant"]
    if strays:
        blamed, describe = strays[0], _Wording(trace).stray
    elif steps and _stops_short(trace, steps[-1]):
        blamed, describe = steps[-1], _Wording(trace).unfinished
    else:
        return None
    place = trace.location_of(blamed)
    if place is None:
        return None
    shown_right = _leading_to(steps, {number for number, step in enumerate(steps) if _is_shared(step, certainly=True)})
    right = _locations(trace, [steps[number] for number in shown_right]) - _locations(trace, [blamed, *strays])
    later = [location for step in strays[1:] if (location := trace.location_of(step)) not in (None, place)]
    return Departure(describe(blamed, place), tuple(dict.fromkeys(later)), frozenset(right))


def _is_shared(step: KernelStep, certainly: bool = False) -> bool:
    return step.role != "constant" and step.counterpart is not None and (step.counterpart.is_certain or not certainly)


def _leading_to(steps: list[KernelStep], targets: set[int]) -> set[int]:
    found, waiting = set(targets), list(targets)
    while waiting:
        new = set(steps[waiting.pop()].operands) - found
        found |= new
        waiting += new
    return found


def _stops_short(trace: Trace, stored: KernelStep) -> bool:
    """Tells whether what is stored is an earlier value of the reference's."""
    counterpart = stored.counterpart
    is_last = counterpart is not None and counterpart.step == len(trace.derivation.reference) - 1
    return _is_shared(stored, certainly=True) and not is_last


def _locations(trace: Trace, steps: list[KernelStep]) -> set[Location]:
    return {location for step in steps if (location := trace.location_of(step))}


class _Wording:
    """Words the finding for the step that departs."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._kernel, self._reference = trace.derivation.kernel, trace.derivation.reference
        self._element = trace.derivation.element
        self._code = "".join(file.root.code for file in trace.program.kernel_files).lower()

    def stray(self, step: KernelStep, place: Location) -> Finding:
        """For a step whose result the reference never holds."""
        if step.role == "load":
            message = say(
                "For element {element} of the output this reads values, such as {value:.6g}, that the reference "
                "does not use for it.",
                element=self._element,
                value=step.example,
            )
            return Finding(GM_OFFSET, "error", place, message)
        operands = [self._kernel[number] for number in step.operands]
        shared = [operand for operand in operands if _is_shared(operand, certainly=True)]
        following = self._following(shared)
        missing = next(filter(self._is_missing, following), None)
        opening = say(
            "{name} is {value:.6g} here for element {element}, the first value that the reference does not have.",
            name=self._name(step),
            value=step.example,
            element=self._element,
        )
        message = sentences(opening, self._instead(following, missing), self._left_out(step, shared))
        telling = [operand for operand in reversed(operands) if operand.role != "constant" or operand.example]
        evidence = tuple(map(self._describe, telling[:_MOST_NAMED]))
        related = [
            Related(location, say("the last value that matches"))
            for location in sorted(_locations(self._trace, shared) - {place})
        ]
        return Finding(MISSING_STEP if missing else WRONG_STEP, "error", place, message, evidence, tuple(related))

    def unfinished(self, step: KernelStep, place: Location) -> Finding:
        """For the last step, if it has a value that the reference goes on from."""
        following = self._following([step])
        missing = next(filter(self._is_missing, following), None)
        message = sentences(self._describe(step), say("That is stored."), self._instead(following, missing))
        return Finding(MISSING_STEP if missing else WRONG_STEP, "error", place, message)

    def _following(self, shared: list[KernelStep]) -> list[ReferenceStep]:
        """Returns the reference's steps that take these values, and whose own the kernel does not have."""
        held = {step.counterpart.step for step in self._kernel if _is_shared(step, certainly=True) and step.counterpart}
        reached = {step.counterpart.step for step in shared if step.counterpart}
        found = []
        for number, step in enumerate(self._reference):
            if step.count and number not in held and not reached.isdisjoint(step.operands):
                if self._only_moves(step):
                    reached.add(number)
                else:
                    found.append(step)
        return found

    def _only_moves(self, step: ReferenceStep) -> bool:
        source = self._reference[step.operands[0]]
        return (step.count, step.example) == (source.count, source.example) and not step.is_pointwise

    def _is_missing(self, step: ReferenceStep) -> bool:
        return step.name in _SPELLINGS and not any(word in self._code for word in _SPELLINGS[step.name])

    def _instead(self, following: list[ReferenceStep], missing: ReferenceStep | None) -> Message:
        if missing:
            return say("The kernel lacks the reference's {step}.", step=_title(missing))
        if not following:
            return NOTHING
        step = following[0]
        if step.count > 1:
            return say("The reference goes on with {step}.", step=_title(step))
        return say("The reference goes on with {step}, which gives {value:.6g}.", step=_title(step), value=step.example)

    def _left_out(self, step: KernelStep, shared: list[KernelStep]) -> Message:
        """Says so if a sum or an extreme takes only some of the reference's values."""
        if step.role not in ("sum", "extreme") or len(shared) != 1 or shared[0].counterpart is None:
            return NOTHING
        counterpart = shared[0].counterpart
        source = self._reference[counterpart.step]
        if counterpart.is_in_parts or step.takes >= source.count:
            return NOTHING
        return say(
            "It takes {covered} of the {count} values of {source} that the reference does.",
            covered=step.takes,
            count=source.count,
            source=_title(source),
        )

    def _describe(self, step: KernelStep) -> Message:
        values = {"name": self._name(step), "value": step.example}
        counterpart = step.counterpart
        if counterpart is None or not _is_shared(step, certainly=True):
            return say("{name} is {value:.6g}.", **values)
        source = _title(self._reference[counterpart.step])
        if counterpart.is_in_parts:
            return say("{name} is {value:.6g}, and its values add up to the reference's {step}.", step=source, **values)
        return say("{name} is {value:.6g}, as is the reference's {step}.", step=source, **values)

    def _name(self, step: KernelStep) -> Message:
        if step.api == "argument":
            return say("An argument")
        name = next(self._names(step), None)
        return verbatim(f"`{name}`") if name else say("The result")

    def _names(self, step: KernelStep) -> Iterator[str]:
        """Yields what the source calls the step's value."""
        program, statement = self._trace.program, self._trace.statement_of(step)
        if step.site and (call := program.call_at(step.site.location, step.api)) and call.arguments:
            if step.api not in api.SCALAR:
                yield call.arguments[0].code
            else:
                yield call.arguments[-1].code if step.api == "SetValue" else call.node.code
        if statement:
            yield from results_of(program, statement)


def _title(step: ReferenceStep) -> Message:
    if step.is_input:
        return say("input {name}", name=step.name) if step.name else say("constant")
    if step.part_of in ("", step.name):
        return verbatim(step.name)
    return say("{step} in {operation}", step=step.name, operation=step.part_of)
