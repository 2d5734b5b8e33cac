"""Accesses that leave their buffer or their local memory, and buffers that do not fit."""

from dataclasses import replace

from ....core.finding import Finding, Location, Related
from ....core.kinds.memory import UB_BUDGET
from ....core.messages import Message, Template, say
from ....core.trace import Buffer
from ....instrument.cpp.flow import definitions
from .context import HazardContext

_WRITE_OVERRUN = Template("{api} writes bytes {begin} to {end} of {buffer}, which has {size}, and runs into {next}.")
_READ_OVERRUN = Template("{api} reads bytes {begin} to {end} of {buffer}, which has {size}, and runs into {next}.")


def overrun(context: HazardContext) -> Finding:
    """Words an access that leaves its buffer, and stays inside UB."""
    hazard, facts = context.hazard, context.hazard.facts
    wording = _WRITE_OVERRUN if facts["write"] else _READ_OVERRUN
    message = wording(
        api=facts["api"],
        begin=facts["begin"],
        end=facts["begin"] + facts["bytes"],
        buffer=context.buffer(hazard.other),
        size=facts["size"],
        next=context.buffer(facts["neighbour"])
        if facts["neighbour"]
        else say("{space} that no buffer owns", space=facts["space"]),
    )
    evidence = []
    if hazard.is_error:
        evidence.append(say("Those bytes reach {changed} of the wrong elements.", changed=hazard.changed_elements))
    related = context.related(hazard.other, say("the buffer's size is set here"))
    return context.finding(message, *evidence, related=related)


def over_capacity(context: HazardContext) -> Finding:
    """Words buffers that do not fit in UB, in a launch that never touches the excess."""
    facts = context.hazard.facts
    message = say(
        "The buffers need {allocated} bytes of {space} and there are {size}. "
        "An input that fills them will fault the device.",
        allocated=facts["allocated"],
        size=facts["size"],
        space=facts["space"],
    )
    return context.finding(message, *_buffer_table(context))


def fault(context: HazardContext) -> Finding:
    """Words an access beyond the end of UB. If the buffers do not fit, the fault is theirs and not the access's."""
    facts = context.hazard.facts
    api, end, size = facts["api"], facts["begin"] + facts["bytes"], facts["size"]
    if facts["allocated"] <= size:
        return context.finding(
            say(
                "{api} reaches byte {end} of {space}, which has {size}: the device faults. "
                "Check this call's tensors, offsets and count.",
                api=api,
                end=end,
                size=size,
                space=facts["space"],
            )
        )
    message = say(
        "The buffers need {allocated} bytes of {space} and there are {size}: the device faults.",
        allocated=facts["allocated"],
        size=size,
        space=facts["space"],
    )
    access = Related(
        context.place(context.hazard.site),
        say("{api} reaches byte {end} of {space}, which has {size}", api=api, end=end, size=size, space=facts["space"]),
    )
    finding = context.finding(message, *_buffer_table(context), related=[access])
    return replace(finding, kind=UB_BUDGET, location=_where_largest_buffer_is_sized(context))


def _where_largest_buffer_is_sized(context: HazardContext) -> Location:
    """Returns the line that works out the last variable in the largest buffer's size, or else its InitBuffer."""
    program = context.program
    largest = max(_buffers(context), key=lambda buffer: buffer.slots * buffer.bytes)
    call = program.call_at(largest.site.location, "InitBuffer")
    variables = [node for node, _ in program.uses(call.arguments[-1])] if call else []
    origins = list(definitions(program, variables[-1])) if variables else []
    return origins[0].location if origins else context.place(largest.site)


def _buffers(context: HazardContext) -> list[Buffer]:
    return [buffer for buffer in context.launch.buffers if buffer.space == context.hazard.facts["space"]]


def _buffer_table(context: HazardContext) -> list[Message]:
    return [
        say(
            "{name}: {slots} x {bytes} bytes, from {begin} to {end}.",
            name=context.buffer(buffer.site),
            slots=buffer.slots,
            bytes=buffer.bytes,
            begin=buffer.address,
            end=buffer.address + buffer.slots * buffer.bytes,
        )
        for buffer in _buffers(context)
    ]
