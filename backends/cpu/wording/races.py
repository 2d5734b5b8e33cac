"""Races between pipes, and between cores of one kind."""

from dataclasses import replace

from ....core.cores import core_label
from ....core.finding import Finding, Related
from ....core.messages import Message, Template, say, sentences, verbatim
from ....core.pipes import Event, Pipe
from .context import HazardContext

# By whether the later access writes, and whether the earlier one does.
_PIPE_RACES = {
    (True, True): Template(
        "{later} writes {memory} without waiting for {earlier} at line {line:line}, which writes it."
    ),
    (True, False): Template(
        "{later} writes {memory} without waiting for {earlier} at line {line:line}, which reads it."
    ),
    (False, True): Template(
        "{later} reads {memory} without waiting for {earlier} at line {line:line}, which writes it."
    ),
    (False, False): Template(
        "{later} reads {memory} without waiting for {earlier} at line {line:line}, which reads it."
    ),
}
# The engine names an access through a pointer as the start of a sentence.
_INSIDE_A_SENTENCE = {"A raw store": say("a raw store"), "A raw load": say("a raw load")}
# By whether the core with the cache writes, and whether the other does.
_SHARED_LINES = {
    (True, True): Template(
        "Core {core} writes the 64-byte line at byte {begin} of {tensor} through its scalar cache, and {other} writes "
        "that line too."
    ),
    (True, False): Template(
        "Core {core} writes the 64-byte line at byte {begin} of {tensor} through its scalar cache, and {other} reads "
        "that line too."
    ),
    (False, True): Template(
        "Core {core} reads the 64-byte line at byte {begin} of {tensor} through its scalar cache, and {other} writes "
        "that line too."
    ),
    (False, False): Template(
        "Core {core} reads the 64-byte line at byte {begin} of {tensor} through its scalar cache, and {other} reads "
        "that line too."
    ),
}


def pipe_race(context: HazardContext) -> Finding:
    """Words a race within one core. It is confirmed, since another legal schedule has changed the output."""
    hazard, facts, event = context.hazard, context.hazard.facts, context.hazard.event
    memory = say("the same GM") if facts["space"] == "GM" else context.memory(facts["buffer"], facts["space"])
    place = context.place_beside(hazard.site, hazard.other)
    earlier_place = context.place_beside(hazard.other, hazard.site)
    later_name, earlier_name = context.api_name(hazard.site), context.api_name(hazard.other)
    race = _PIPE_RACES[bool(facts["later_writes"]), bool(facts["earlier_writes"])](
        later=_name_access(later_name),
        earlier=_INSIDE_A_SENTENCE.get(earlier_name or "", _name_access(earlier_name)),
        memory=memory,
        line=earlier_place,
    )
    if event.source is event.target:
        missing = say("PipeBarrier<PIPE_{pipe}> is missing between them.", pipe=event.target)
    else:
        missing = say("The event {event} is missing between them.", event=event)
    if facts["earlier_writes"]:
        earlier_role = say("writes {memory} on the {pipe} pipe", memory=memory, pipe=event.source)
    else:
        earlier_role = say("reads {memory} on the {pipe} pipe", memory=memory, pipe=event.source)

    evidence = [
        say(
            "Delaying the earlier instruction, as the kernel's own events allow, changes {changed} output elements.",
            changed=hazard.changed_elements,
        )
    ]
    if _compiler_can_add(event):
        if context.launch.auto_sync:
            evidence.append(say("The compiler adds such events for GetValue and SetValue, and not for raw pointers."))
        else:
            evidence.append(say("The compiler would add it, but its automatic synchronisation is off."))
    finding = context.finding(sentences(race, missing), *evidence)
    related = [Related(earlier_place, earlier_role)]
    if place != finding.location:
        related.append(Related(finding.location, say("the later instruction itself")))
    return replace(finding, location=place, related=tuple(related), confirmed=True)


def _name_access(api: str | None) -> Message:
    return say("the access") if api is None else verbatim(api)


def _compiler_can_add(event: Event) -> bool:
    """Tells whether the device compiler's automatic synchronisation covers this pair of pipes."""
    return Pipe.S in event or event == Event(Pipe.V, Pipe.V)


def core_race(context: HazardContext) -> Finding:
    """Words an overlap of two cores. It is not confirmed as the cause: that is wherever the ranges were computed."""
    hazard, facts = context.hazard, context.hazard.facts
    if facts["other_writes"]:
        overlap = Template(
            "Core {core} writes {bytes} bytes from byte {begin} of {tensor} that core {other_core} also writes."
        )
        other_role = say("the other core writes here")
    else:
        overlap = Template(
            "Core {core} writes {bytes} bytes from byte {begin} of {tensor} that core {other_core} also reads."
        )
        other_role = say("the other core reads here")
    place, other_place = context.chosen_at(hazard.site), context.chosen_at(hazard.other)
    finding = context.finding(
        overlap(
            **facts
            | {"core": core_label(hazard.core), "other_core": core_label(facts["other_core"]), "tensor": context.tensor}
        ),
        say("Running the cores in another order changes {changed} output elements.", changed=hazard.changed_elements),
        related=[] if other_place == place else [Related(other_place, other_role)],
    )
    return replace(finding, location=place)


def shared_line(context: HazardContext) -> Finding:
    """Words a line of one core's scalar cache that another core uses too."""
    hazard, facts = context.hazard, context.hazard.facts
    writes, other_writes = bool(facts["writes"]), bool(facts["other_writes"])
    if facts["other_scalar"]:
        other = say("core {core}", core=core_label(facts["other_core"]))
    else:
        other = say("a copy on core {core}", core=core_label(facts["other_core"]))
    sharing = _SHARED_LINES[writes, other_writes](
        core=core_label(hazard.core), begin=facts["begin"], tensor=context.tensor, other=other
    )
    if writes and other_writes:
        remedy = say("The line goes back whole, over the other's values. Give each whole lines, or use DataCopyPad.")
    else:
        remedy = say(
            "The reader may see old values. Call DataCacheCleanAndInvalid after the write and before the read."
        )
    if facts.get("stops"):
        effect = say("With each core's cache modelled, the kernel does not finish.")
    else:
        effect = say(
            "With each core's cache modelled, {changed} output elements change.", changed=hazard.changed_elements
        )
    other_role = say("{other} writes here", other=other) if other_writes else say("{other} reads here", other=other)
    return context.finding(sentences(sharing, remedy), effect, related=context.related(hazard.other, other_role))
