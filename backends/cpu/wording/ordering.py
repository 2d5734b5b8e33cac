"""Races between pipes and between cores, and cores that wait for ever."""

from dataclasses import replace

from ....core.finding import Finding, Related
from .subject import Subject


def pipe_race(subject: Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    where = "the same GM" if facts["global"] else subject.buffer(facts["buffer"])
    earlier = f"{subject.api(hazard.other).replace('A raw', 'a raw')} at line {subject.place(hazard.other).line}"
    does, did = ("writes" if facts[key] else "reads" for key in ("later_writes", "earlier_writes"))
    missing = (
        f"PipeBarrier<PIPE_{facts['to']}>"
        if facts["from"] == facts["to"]
        else f"The event {facts['from']}_{facts['to']}"
    )
    evidence = [
        f"Delaying the earlier instruction, as the kernel's own events allow, "
        f"changes {hazard.changed_elements} output elements."
    ]
    if "S" in (facts["from"], facts["to"]) or facts["from"] == facts["to"] == "V":
        evidence.append(
            "The compiler adds such events for GetValue and SetValue, and not for raw pointers."
            if subject.launch.auto_sync
            else "The compiler would add it, but its automatic synchronisation is off."
        )
    finding = subject.finding(
        "missing-sync",
        f"{subject.api(hazard.site)} {does} {where} without waiting for {earlier}, which {did} it. "
        f"{missing} is missing between them.",
        *evidence,
        related=[Related(subject.place(hazard.other), f"{did} {where} on the {facts['from']} pipe")],
    )
    return replace(finding, confirmed=True)


def core_race(subject: Subject) -> Finding:
    """The overlap is certain, but not confirmed as the cause: that is wherever the ranges were computed."""
    hazard, facts = subject.hazard, subject.hazard.facts
    verb = "writes" if facts["other_writes"] else "reads"
    return subject.finding(
        "core-overlap",
        f"Core {hazard.core} writes {facts['bytes']} bytes from byte {facts['begin']} of {subject.tensor} "
        f"that core {facts['other_core']} also {verb}.",
        f"Running the cores in another order changes {hazard.changed_elements} output elements.",
        related=subject.related(hazard.other, f"the other core {verb} here"),
    )


def shared_line(subject: Subject) -> Finding:
    hazard, facts = subject.hazard, subject.hazard.facts
    does, other_does = ("writes" if facts[key] else "reads" for key in ("writes", "other_writes"))
    other = f"core {facts['other_core']}" if facts["other_scalar"] else f"a copy on core {facts['other_core']}"
    if facts["writes"] and facts["other_writes"]:
        remedy = "The line goes back whole, over the other's values. Give each whole lines, or use DataCopyPad."
    else:
        remedy = "The reader may see old values. Call DataCacheCleanAndInvalid after the write and before the read."
    return subject.finding(
        "cache-line",
        f"Core {hazard.core} {does} the 64-byte line at byte {facts['begin']} of {subject.tensor} through its "
        f"scalar cache, and {other} {other_does} that line too. {remedy}",
        f"With each core's cache modelled, {hazard.changed_elements} output elements change."
        if not facts.get("stops")
        else "With each core's cache modelled, the kernel does not finish.",
        related=subject.related(hazard.other, f"{other} {other_does} here"),
    )


def core_hang(subject: Subject) -> Finding:
    facts = subject.hazard.facts
    first, *others = facts["waits"]
    evidence = [f"{facts['ended']} of the other cores have ended."] * (facts["ended"] > 0)
    evidence += [f"{facts['unstarted']} of the blocks cannot start, since the chip runs {facts['cores']} at once."] * (
        facts["unstarted"] > 0
    )
    related = [Related(subject.place(wait["site"]), _who_waits(wait)) for wait in others]
    message = f"{_who_waits(first)[0].upper()}{_who_waits(first)[1:]}, and no core is left to end the wait"
    finding = subject.finding("hang", f"{message}: the device would hang.", related=related)
    return replace(finding, evidence=tuple(evidence))


def _who_waits(wait: dict) -> str:
    cores = sorted(wait["cores"])
    if len(cores) > 2 and cores == list(range(cores[0], cores[-1] + 1)):
        who = f"cores {cores[0]} to {cores[-1]} wait"
    else:
        who = f"core {cores[0]} waits" if len(cores) == 1 else f"cores {', '.join(map(str, cores))} wait"
    return f"{who} in {wait['api']}" + (f" for byte {wait['byte']} of a tensor to change" if "byte" in wait else "")
