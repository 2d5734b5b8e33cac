"""Finds the line at fault where a kernel reads other elements of its inputs than the reference uses."""

from dataclasses import replace

from ...core.derivation import Box, KernelStep, Misreading
from ...core.finding import Finding, Location, Related
from ...core.kinds.arithmetic import WRONG_STEP
from ...core.kinds.tiling import GM_OFFSET
from ...core.messages import Message, say
from ...instrument.ascendc import api
from ...instrument.cpp.flow import backward_slice, definitions
from ...instrument.cpp.syntax import Call, Node
from .origins import is_computed
from .step_wording import StepWording, subject_for
from .tracing import Trace
from .wrong_scalars import places_that_compute

_MOST_OFFSETS = 2  # lines that compute one


def misread_findings(trace: Trace, number: int, place: Location) -> list[Finding]:
    """Returns the findings for a load that departs, the likeliest first."""
    step = trace.derivation.kernel[number]
    if step.misreading is None:
        return _for_other_values(trace, step, place)
    reader = _reader_at_fault(trace, step, step.misreading)
    misreading = reader.misreading or step.misreading
    read = Finding(GM_OFFSET, "error", trace.location_of(reader) or place, _describe(misreading, reader))
    copy = []
    if read.location != place:
        read = replace(read, related=(Related(place, say("it brings them in")),))
        copy = [Finding(GM_OFFSET, "warning", place, _describe(step.misreading, step))]
    if misreading.wrong_index is not None:
        holder = trace.derivation.kernel[misreading.wrong_index]
        values = {"name": subject_for(trace, holder), "tensor": misreading.tensor}
        if misreading.axis is None:
            message = say("{name} has the part of the offset into `{tensor}` that is wrong.", **values)
        else:
            message = say("{name} gives the wrong place on axis {axis} of `{tensor}`.", axis=misreading.axis, **values)
        return [*_moved(read, places_that_compute(trace, holder), message), *copy]
    return [*_with_offset(trace, reader, read), *copy]


def taken_by_mistake(misreading: Misreading, taker: KernelStep, place: Location) -> Finding:
    """Returns the finding for a step that takes other elements out of UB than the reference uses."""
    return Finding(WRONG_STEP, "error", place, _describe(misreading, taker))


def with_other_order(trace: Trace, number: int, finding: Finding) -> list[Finding]:
    """Returns the findings for a sum of products that has all the right factors, one kind out of order; or nothing."""
    derivation = trace.derivation
    step, statement = derivation.kernel[number], trace.statement_of(derivation.kernel[number])
    operands = (derivation.kernel[one] for one in step.operands if derivation.is_shared(one, certainly=True))
    factors = [one for one in operands if one.role == "load" and one.count > step.count]
    shuffled = [one for one in factors if not one.is_in_order]
    if len(factors) != 2 or len(shuffled) != 1 or statement is None or StepWording(trace).left_out(step):
        return []
    if not any(node.operator == "*" for node in statement.find("binary_expression")):
        return []
    message = say(
        "The sum has the reference's factors, but these are read out of order, and may meet the wrong partners."
    )
    place = trace.location_of(shuffled[0]) or finding.location
    read = Finding(GM_OFFSET, "error", place, message, (finding.message,))
    return [*_with_offset(trace, shuffled[0], read), replace(finding, severity="warning")]


def _reader_at_fault(trace: Trace, load: KernelStep, misreading: Misreading) -> KernelStep:
    """Returns the step that takes the wrong elements out of UB, if the copy has brought the right ones too."""
    if load.api in api.SCALAR or not misreading.takers:
        return load
    taker = trace.derivation.kernel[misreading.takers[0]]
    is_at_fault = misreading.is_at_hand if taker.role == "load" else misreading.is_surplus
    return taker if is_at_fault else load


def _describe(misreading: Misreading, reader: KernelStep) -> Message:
    values = {
        "element": misreading.element,
        "read": _subscripted(misreading.tensor, misreading.read),
        "wanted": _subscripted(misreading.tensor, misreading.wanted),
    }
    if reader.role != "load":
        return say(
            "For element {element} of the output this takes values beyond `{wanted}`, which the reference uses.",
            **values,
        )
    if misreading.read == misreading.wanted:
        return say(
            "For element {element} of the output this reads others within `{read}` than the reference uses.", **values
        )
    return say(
        "For element {element} of the output this reads from `{read}`, and the reference from `{wanted}`.", **values
    )


def _subscripted(tensor: str, box: Box) -> str:
    return f"{tensor}[{', '.join(str(low) if low == high else f'{low}:{high + 1}' for low, high in box)}]"


def _for_other_values(trace: Trace, step: KernelStep, place: Location) -> list[Finding]:
    """Returns the findings for a load from a tensor that cannot be told in the reference, such as one the host made."""
    values = {"element": trace.derivation.element, "value": step.example}
    if not step.is_unknown:
        message = say(
            "For element {element} of the output this reads values, such as {value:.6g}, that the reference does not "
            "use for it.",
            **values,
        )
        return _with_offset(trace, step, Finding(GM_OFFSET, "error", place, message))
    message = say(
        "For element {element} of the output this reads values, such as {value:.6g}, that the reference has nowhere.",
        **values,
    )
    read = Finding(WRONG_STEP, "error", place, message)
    access = trace.call_of(step)
    tensors = [node for node in _tensors_of(access) if trace.program.category_of(node) == "global"] if access else []
    roots = [value for node in tensors if (variable := trace.program.base_of(node)) for value in variable.values]
    behind = backward_slice(trace.program, roots)
    made = [node.location for node in behind if trace.program.is_host(node) and _makes_a_tensor(trace, node)]
    return _moved(read, made[:1], say("The kernel reads the tensor that is made here."))


def _makes_a_tensor(trace: Trace, node: Node) -> bool:
    declared = node.statement.get("type")
    return node.kind == "call_expression" and declared is not None and declared.name == "Tensor"


def _with_offset(trace: Trace, reader: KernelStep, read: Finding) -> list[Finding]:
    """Puts the line that computes the offset first, if the access itself only names it."""
    access = trace.call_of(reader)
    if access is None:
        return [read]
    if access.name in api.SCALAR:
        offsets = access.arguments[:1]
    else:
        offsets = [index for node in access.arguments[1:] if (index := api.index_of(node))]
    if len(offsets) != 1 or is_computed(offsets[0]):
        return [read]
    idle = trace.idle_lines()
    sources = [node for node in definitions(trace.program, offsets[0]) if is_computed(node)]
    places = [node.statement.location for node in sources if node.location not in idle]
    return _moved(read, places, say("This computes the offset `{offset}`.", offset=offsets[0].code))


def _moved(read: Finding, places: list[Location], role: Message) -> list[Finding]:
    """Returns findings for the lines behind an access, which are likelier to be at fault, and then the access's own."""
    behind = [place for place in dict.fromkeys(places) if place != read.location][:_MOST_OFFSETS]
    if not behind:
        return [read]
    message = say("{role} Line {line:line}: {what}", role=role, line=read.location, what=read.message)
    first, *others = (Finding(read.kind, "warning", place, message) for place in behind)
    first = replace(first, severity="error", related=(Related(read.location, say("it reads them")), *read.related))
    return [first, *others, replace(read, severity="warning")]


def _tensors_of(access: Call) -> list[Node]:
    return [access.receiver] if access.receiver else access.arguments[:2]
