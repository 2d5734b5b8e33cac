"""Words the finding for a step of the kernel whose value the reference does not have."""

from ...core.derivation import KernelStep, ReferenceStep, step_title
from ...core.evidence import LineValue
from ...core.finding import Finding, Location, Related
from ...core.kinds.arithmetic import MISSING_STEP, WRONG_STEP
from ...core.messages import NOTHING, Message, listed, say, sentences, verbatim
from .own_functions import SoundFunction
from .tracing import Trace

# Functions of one value, each with what a kernel's text has where it computes them.
FUNCTIONS = {
    "sqrt": ("sqrt", "pow"),
    "exp": ("exp", "sigmoid", "softmax", "silu", "swish"),
    "log": ("log", "ln"),
    "log1p": ("log", "ln"),
    "abs": ("abs",),
    "tanh": ("tanh", "exp"),
    "erf": ("erf", "gelu", "tanh"),
    "sin": ("sin",),
    "cos": ("cos",),
}
_MOST_NAMED = 3  # operands of one step


def title_of(step: ReferenceStep) -> Message:
    return step_title(step.name, step.part_of, step.is_input)


def subject_for(trace: Trace, step: KernelStep) -> Message:
    """Returns the words with which a sentence about a step's value begins."""
    if name := trace.name_of(step):
        return verbatim(f"`{name}`")
    if step.role == "load":
        return say("A value that is read")
    return say("An argument") if step.is_argument else say("The result")


class StepWording:
    """Sentences about the steps of one trace."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._derivation = trace, trace.derivation
        self._kernel, self._reference = trace.derivation.kernel, trace.derivation.reference
        self._code = "".join(file.root.code for file in trace.program.kernel_files).lower()

    def stray(self, number: int, place: Location) -> Finding:
        """Returns the finding for a step whose result the reference never holds."""
        step, rescue = self._kernel[number], self._derivation.rescue
        shared = [operand for operand in step.operands if self._derivation.is_shared(operand, certainly=True)]
        following = self._following(shared)
        missing = next(filter(self._is_missing, following), None)
        values = {"name": subject_for(self._trace, step), "value": step.example, "element": self._derivation.element}
        if rescue and rescue.step == number:
            wanted = self._reference[rescue.reference_step]
            opening = say(
                "{name} is {value:.6g} here for element {element}, where the reference's {step} is {wanted:.6g}.",
                step=title_of(wanted),
                wanted=wanted.examples[0],
                **values,
            )
            following = []
        elif set(step.operands).isdisjoint(self._derivation.strays()):
            opening = say(
                "{name} is {value:.6g} here for element {element}, the first value that the reference does not have.",
                **values,
            )
        else:
            opening = say(
                "{name} is {value:.6g} here for element {element}, which the reference does not have.", **values
            )
        message = sentences(opening, self._instead(following, missing), self.left_out(step))
        evidence = (*self._operands(step), self._contrast(step), self._rescue(number))
        places = {self._trace.location_of(self._kernel[operand]) for operand in shared} - {place}
        related = [Related(one, say("the last value that matches")) for one in sorted(filter(None, places))]
        kind = MISSING_STEP if missing else WRONG_STEP
        return Finding(kind, "error", place, message, tuple(filter(None, evidence)), tuple(related))

    def unfinished(self, place: Location) -> Finding:
        """Returns the finding for the last step, if it has a value that the reference goes on from."""
        last = len(self._kernel) - 1
        following = self._following([last])
        missing = next(filter(self._is_missing, following), None)
        message = sentences(self.describe(last), say("That is stored."), self._instead(following, missing))
        return Finding(MISSING_STEP if missing else WRONG_STEP, "error", place, message)

    def wrong_argument(self, function: SoundFunction) -> Finding:
        """Returns the finding for the call of a function that is sound, and whose result the reference lacks."""
        opening = say(
            "`{function}` computes {known} of what it is given, and the reference does not have that value for "
            "element {element}.",
            function=function.name,
            known=function.computes,
            element=self._derivation.element,
        )
        message = sentences(opening, self._instead(self._following([function.argument]), None))
        return Finding(WRONG_STEP, "error", function.call, message, (self.describe(function.argument),))

    def gap_for_unread(self) -> Finding | None:
        """Returns a finding for the last value that matches, if the reference goes on from it with an unread input."""
        for number in reversed(range(len(self._kernel))):
            place = self._trace.location_of(self._kernel[number])
            if place is None or self._kernel[number].role == "load" or not self._derivation.is_shared(number, True):
                continue
            for step in self._following([number]):
                inputs = [self._maker_of(operand) for operand in step.operands]
                if any(one.is_input and one.name in self._derivation.unread for one in inputs):
                    message = sentences(self.describe(number), self._instead([step], None), self.unread())
                    return Finding(MISSING_STEP, "error", place, message)
        return None

    def by_line(self) -> list[LineValue]:
        """Returns the value of each step that has a line, for the first wrong element."""
        strays = self._derivation.strays() if self._reference else []
        values = []
        for number, step in enumerate(self._kernel):
            if (place := self._trace.location_of(step)) and (step.has_data or self._trace.name_of(step)):
                is_shared = self._derivation.is_shared(number, certainly=True)
                matches = is_shared if is_shared or number in strays else None
                values.append(LineValue(place, self.describe(number), matches))
        return values

    def unread(self) -> Message:
        names = listed(f"`{name}`" for name in self._derivation.unread)
        return say("Nothing of {names} goes into that element, and in the reference something does.", names=names)

    def left_out(self, step: KernelStep) -> Message:
        """Says so if a sum or an extreme takes only some of the reference's values."""
        data = [number for number in step.operands if self._kernel[number].has_data]
        if step.role not in ("sum", "extreme", "step") or not data:
            return NOTHING
        if step.role == "step" and not all(self._derivation.is_shared(number) for number in data):
            return NOTHING  # it goes wrong by an operand, and takes of the others what it should
        for number in data:
            operand, counterpart = self._kernel[number], self._kernel[number].counterpart
            if counterpart is None or counterpart.is_in_parts or not counterpart.is_certain:
                return NOTHING
            source = self._maker_of(counterpart.step)
            alike = sum(self._kernel[other].count for other in data if self._kernel[other].counterpart == counterpart)
            covered = min(step.takes, alike)
            if operand.count > step.count and covered < source.count:
                return say(
                    "It takes {covered} of the {count} values of {source} that the reference does.",
                    covered=covered,
                    count=source.count,
                    source=title_of(source),
                )
        return NOTHING

    def _following(self, shared: list[int]) -> list[ReferenceStep]:
        """Returns the reference's steps that take these values, and whose own the kernel does not have."""
        reached = {counterpart.step for number in shared if (counterpart := self._kernel[number].counterpart)}
        found = []
        for number in self._derivation.steps_to_come():
            step = self._reference[number]
            if not reached.isdisjoint(step.operands):
                if self._only_moves(step):
                    reached.add(number)
                else:
                    found.append(step)
        return found

    def _maker_of(self, number: int) -> ReferenceStep:
        """Returns the reference's step that computes these values, before any that only moves them."""
        step = self._reference[number]
        return self._maker_of(step.operands[0]) if step.operands and self._only_moves(step) else step

    def _only_moves(self, step: ReferenceStep) -> bool:
        source = self._reference[step.operands[0]]
        return (step.count, step.examples) == (source.count, source.examples) and not step.is_pointwise

    def _is_missing(self, step: ReferenceStep) -> bool:
        return step.name in FUNCTIONS and not any(word in self._code for word in FUNCTIONS[step.name])

    def _instead(self, following: list[ReferenceStep], missing: ReferenceStep | None) -> Message:
        if missing:
            return say("The kernel lacks the reference's {step}.", step=title_of(missing))
        if not following:
            return NOTHING
        step = following[0]
        if step.count > 1:
            return say("The reference goes on with {step}.", step=title_of(step))
        return say(
            "The reference goes on with {step}, which gives {value:.6g}.", step=title_of(step), value=step.examples[0]
        )

    def _operands(self, step: KernelStep) -> list[Message]:
        """Describes the last operands, but for zeros and for the integers that a call takes as counts and places."""
        is_addressing = step.site is not None or any(self._kernel[one].role == "load" for one in step.operands)
        telling = [
            number
            for number in reversed(step.operands)
            if (operand := self._kernel[number]).has_data
            or (operand.example and self._trace.name_of(operand) and not (is_addressing and operand.role == "index"))
        ]
        return [self.describe(number) for number in telling[:_MOST_NAMED]]

    def describe(self, number: int) -> Message:
        """Gives a step's value, with its counterpart or its value for a right element."""
        step = self._kernel[number]
        values = {"name": subject_for(self._trace, step), "value": step.example}
        if not step.has_data and step.contrast and step.contrast.example != step.example:
            return say(
                "{name} is {value:.6g}, and {other:.6g} for element {right}, which is right.",
                other=step.contrast.example,
                right=self._derivation.right_element,
                **values,
            )
        if step.counterpart is None or not self._derivation.is_shared(number, certainly=True):
            return say("{name} is {value:.6g}.", **values)
        source = title_of(self._maker_of(step.counterpart.step))
        if step.counterpart.is_in_parts:
            return say("{name} is {value:.6g}, and its values add up to the reference's {step}.", step=source, **values)
        return say("{name} is {value:.6g}, as is the reference's {step}.", step=source, **values)

    def _contrast(self, step: KernelStep) -> Message:
        right = self._derivation.right_element
        if right is None:
            return NOTHING
        if step.contrast is None:
            return say("Element {right}, which is right, does not pass through this step.", right=right)
        if step.contrast.takes != step.takes:
            return say(
                "It takes {count} values here, and {other} for element {right}, which is right.",
                count=step.takes,
                other=step.contrast.takes,
                right=right,
            )
        if step.contrast.has_counterpart:
            return say("For element {right}, which is right, this step has the reference's value.", right=right)
        return NOTHING

    def _rescue(self, blamed: int) -> Message:
        rescue = self._derivation.rescue
        if rescue is None:
            return NOTHING
        if rescue.step == blamed:
            return say(
                "With that value put right in mid-run the element comes out right, so the later steps are sound."
            )
        place = self._trace.location_of(self._kernel[rescue.step])
        if place is None:
            return NOTHING
        return say(
            "With the reference's {step} put in at line {line:line} the element comes out right, so the steps after "
            "that line are sound.",
            step=title_of(self._reference[rescue.reference_step]),
            line=place,
        )
