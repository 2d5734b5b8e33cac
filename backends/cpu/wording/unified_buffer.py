"""Accesses that leave their buffer or UB, and buffers that do not fit."""

from dataclasses import replace

from ....core.finding import Finding, Related
from ....instrument.cpp.flow import definitions
from .subject import Subject


def overrun(subject: Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    neighbour = facts["neighbour"]
    into = f"runs into {subject.buffer(neighbour)}" if neighbour else "runs into UB that no buffer owns"
    return subject.finding(
        "ub-bounds",
        f"{facts['api']} {'writes' if facts['write'] else 'reads'} bytes {facts['begin']} to "
        f"{facts['begin'] + facts['bytes']} of {subject.buffer(hazard.other)}, which has {facts['size']}, and {into}.",
        *[f"Those bytes reach {hazard.changed_elements} of the wrong elements."] * hazard.is_error,
        related=subject.related(hazard.other, "the buffer's size is set here"),
    )


def over_capacity(subject: Subject) -> Finding:
    return subject.finding(
        "ub-budget", f"{_excess(subject)}. An input that fills them will fault the device.", *_layout(subject)
    )


def fault(subject: Subject) -> Finding:
    facts, buffers = subject.hazard.facts, subject.launch.buffers
    reach = f"{facts['api']} reaches byte {facts['begin'] + facts['bytes']} of a UB of {facts['size']}"
    if facts["allocated"] <= facts["size"]:
        return subject.finding(
            "ub-bounds", f"{reach}: the device faults. Check this call's tensors, offsets and count."
        )
    finding = subject.finding(
        "ub-budget",
        f"{_excess(subject)}: the device faults.",
        *_layout(subject),
        related=[Related(subject.place(subject.hazard.site), reach)],
    )
    # The mistake lies where the size of the largest buffer was worked out.
    largest = max(buffers, key=lambda buffer: buffer.slots * buffer.bytes)
    call = subject.program.call_at(largest.site.location, "InitBuffer")
    lengths = [node for node, _ in subject.program.uses(call.arguments[-1])] if call else []
    origins = [origin for node in lengths[-1:] for origin in definitions(subject.program, node)]
    return replace(finding, location=origins[0].location if origins else subject.place(largest.site))


def _excess(subject: Subject) -> str:
    return "The buffers need {allocated} bytes of UB and there are {size}".format(**subject.hazard.facts)


def _layout(subject: Subject) -> list[str]:
    return [
        f"{subject.buffer(buffer.site)}: {buffer.slots} x {buffer.bytes} bytes, "
        f"from {buffer.address} to {buffer.address + buffer.slots * buffer.bytes}."
        for buffer in subject.launch.buffers
    ]
