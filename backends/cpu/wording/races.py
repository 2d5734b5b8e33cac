"""Races between pipes and between cores, and cores that wait for ever."""

from dataclasses import replace
from typing import Any

from ....core.finding import Finding, Related
from ....core.messages import Message, Template, listed, say, say_count, sentences, verbatim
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
    memory = say("the same GM") if facts["space"] == "GM" else context.buffer(facts["buffer"])
    earlier_place = context.place(hazard.other)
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
    finding = context.finding(sentences(race, missing), *evidence, related=[Related(earlier_place, earlier_role)])
    return replace(finding, confirmed=True)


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
        overlap(**facts | {"core": hazard.core, "tensor": context.tensor}),
        say("Running the cores in another order changes {changed} output elements.", changed=hazard.changed_elements),
        related=[] if other_place == place else [Related(other_place, other_role)],
    )
    return replace(finding, location=place)


def shared_line(context: HazardContext) -> Finding:
    """Words a line of one core's scalar cache that another core uses too."""
    hazard, facts = context.hazard, context.hazard.facts
    writes, other_writes = bool(facts["writes"]), bool(facts["other_writes"])
    if facts["other_scalar"]:
        other = say("core {core}", core=facts["other_core"])
    else:
        other = say("a copy on core {core}", core=facts["other_core"])
    sharing = _SHARED_LINES[writes, other_writes](
        core=hazard.core, begin=facts["begin"], tensor=context.tensor, other=other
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


def core_hang(context: HazardContext) -> Finding:
    """Words cores that wait for each other, or for one that has ended or cannot start."""
    facts = context.hazard.facts
    first, *others = facts["waits"]
    evidence = []
    if facts["ended"] > 0:
        evidence.append(say("{ended} of the other cores have ended.", ended=facts["ended"]))
    if facts["unstarted"] > 0:
        evidence.append(
            say(
                "{unstarted} of the blocks cannot start, since the chip runs {cores} at once.",
                unstarted=facts["unstarted"],
                cores=facts["cores"],
            )
        )
    related = [Related(context.place(wait["site"]), _other_wait(wait)) for wait in others]
    # No one core is the first to hang, so the usual last piece of evidence is left out.
    return replace(context.finding(_endless_wait(first), related=related), evidence=tuple(evidence))


def _endless_wait(wait: dict[str, Any]) -> Message:
    if "byte" in wait:
        return say_count(
            "Core {cores} waits in {api} for byte {byte} of a tensor to change, and no core is left to end the wait: "
            "the device would hang.",
            "Cores {cores} wait in {api} for byte {byte} of a tensor to change, and no core is left to end the wait: "
            "the device would hang.",
            len(wait["cores"]),
            cores=_list_cores(wait["cores"]),
            api=wait["api"],
            byte=wait["byte"],
        )
    return say_count(
        "Core {cores} waits in {api}, and no core is left to end the wait: the device would hang.",
        "Cores {cores} wait in {api}, and no core is left to end the wait: the device would hang.",
        len(wait["cores"]),
        cores=_list_cores(wait["cores"]),
        api=wait["api"],
    )


def _other_wait(wait: dict[str, Any]) -> Message:
    if "byte" in wait:
        return say_count(
            "core {cores} waits in {api} for byte {byte} of a tensor to change",
            "cores {cores} wait in {api} for byte {byte} of a tensor to change",
            len(wait["cores"]),
            cores=_list_cores(wait["cores"]),
            api=wait["api"],
            byte=wait["byte"],
        )
    return say_count(
        "core {cores} waits in {api}",
        "cores {cores} wait in {api}",
        len(wait["cores"]),
        cores=_list_cores(wait["cores"]),
        api=wait["api"],
    )


def _list_cores(cores: list[int]) -> Message:
    """Lists the numbers of cores, as a range if there are three or more in a row."""
    first, last = min(cores), max(cores)
    if len(cores) > 2 and sorted(cores) == list(range(first, last + 1)):
        return say("{first} to {last}", first=first, last=last)
    return listed(sorted(cores))
