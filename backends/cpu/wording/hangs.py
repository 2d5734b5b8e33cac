"""Cores that wait, or go round, for ever."""

import re
from dataclasses import replace
from typing import Any

from ....core.cores import block_index, core_label, is_cube_beside_vectors
from ....core.finding import Finding, Related
from ....core.messages import Message, Template, listed, say, say_count
from ....instrument.cpp.flow import loops_around
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from .context import HazardContext

_OWED_BY_ENDED = Template("Wait number {number} of {waiter} is for {debtor}, which has ended without signalling.")
_OWED_BY_WAITING = Template("Wait number {number} of {waiter} is for {debtor}, which itself waits at line {line:line}.")
# Both lanes of a group are named. Of a whole launch, two cores show the pattern.
_MOST_DEBTORS = 2


def endless(context: HazardContext) -> Finding:
    """Words an endless loop. The core is stopped anywhere within it, which may be in an inner loop that does end."""
    program = context.program
    finding = context.finding(
        say("The kernel never leaves this loop. Check its condition, and that each round moves it on.")
    )
    around = loops_around(program, context.hazard.site.frames)
    doubtful = next((loop for loop in around if not _counts_up(program, loop)), None)
    return replace(finding, location=doubtful.location, related=()) if doubtful else finding


def _counts_up(program: Program, loop: Node) -> bool:
    """Tells whether a loop counts by ones up to a limit, with a wide counter that nothing else changes."""
    update, condition = loop.get("update"), loop.get("condition")
    step = re.fullmatch(r"\+\+(\w+)|(\w+)\+\+", update.compact) if update else None
    if step is None or condition is None or not re.match(rf"{step[1] or step[2]}<(?![=<])", condition.compact):
        return False
    counter = program.visible(step[1] or step[2], loop["body"])
    changes = loop["body"].find("assignment_expression", "update_expression")
    is_changed = any(program.resolve(change.children[0]) is counter for change in changes)
    return counter is not None and not is_changed and not re.search(r"8_t|16_t|char|short", counter.type.text)


def core_hang(context: HazardContext) -> Finding:
    """Words cores that wait for each other, or for one that has ended or cannot start."""
    facts = context.hazard.facts
    first, *others = _by_cause(facts["waits"])
    evidence = _debt(context, first)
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
    related += context.related(first.get("set_site"), say("the flag is set here"))
    # No one core is the first to hang, so the usual last piece of evidence is left out.
    finding = context.finding(_endless_wait(first), related=related)
    return replace(finding, location=context.place(first["site"]), evidence=tuple(evidence))


def _by_cause(waits: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Puts first a wait for a core that has ended. One for a core that waits too only passes the hang along."""
    waiting = {core for wait in waits for core in wait["cores"]}
    return sorted(waits, key=lambda wait: waiting.issuperset(wait.get("owed_by", ())))


def _debt(context: HazardContext, wait: dict[str, Any]) -> list[Message]:
    """Says which cores owe the first of the waiting ones its flag, and what has become of them."""
    if "owed_by" not in wait or not (context.launch.cubes or "flag" in wait):
        return []
    waiter = context.core_in_group(wait["cores"][0])
    if not wait["owed_by"]:
        return [say("No core of this launch can signal {waiter}.", waiter=waiter)]
    sites = {core: other["site"] for other in context.hazard.facts["waits"] for core in other["cores"]}
    debts = []
    for debtor in wait["owed_by"][:_MOST_DEBTORS]:
        values = {"waiter": waiter, "debtor": context.core_in_group(debtor), "number": wait["passed"] + 1}
        if debtor in sites:
            debts.append(_OWED_BY_WAITING(**values, line=context.place(sites[debtor])))
        else:
            debts.append(_OWED_BY_ENDED(**values))
    if len(wait["owed_by"]) == 1 and context.launch.lanes > 1 and is_cube_beside_vectors(wait["cores"][0]):
        debts.append(say("The other lane has done its part. A lane with no data still owes every signal."))
    return debts


def _endless_wait(wait: dict[str, Any]) -> Message:
    if "flag" in wait:
        return say_count(
            "Core {cores} waits for the cross-core flag {flag}, and no core is left to set it: the device would hang.",
            "Cores {cores} wait for the cross-core flag {flag}, and no core is left to set it: the device would hang.",
            len(wait["cores"]),
            cores=_list_cores(wait["cores"]),
            flag=wait["flag"],
        )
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
        return say("{first} to {last}", first=block_index(first), last=core_label(last))
    return listed(map(core_label, sorted(cores)))
