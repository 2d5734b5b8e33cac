"""Where garbage, NaN or an infinity in an output began."""

import math
from dataclasses import replace

from ....core.finding import Finding, Related
from ....core.messages import Message, Template, listed, say, say_count, sentences
from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Node
from .context import HazardContext

_LEFT_IN_SCRATCH = Template(
    "{api} leaves its intermediate values in {buffer} from byte {begin}, and they reach {reached}."
)
_UNWRITTEN_BYTE = Template(
    "{api} reads byte {begin} of {memory}, which nothing has written, and the garbage reaches {reached}."
)
_BYTE_OUTSIDE = Template("{api} reads byte {begin} of {memory}, which has {size}, and the garbage reaches {reached}.")


def uninitialised(context: HazardContext) -> Finding:
    """Words the read that first brought garbage towards an output."""
    facts = context.hazard.facts
    buffer = context.memory(facts.get("buffer"), facts["space"])
    values = facts | {"buffer": buffer, "reached": elements_reached(context)}
    if facts.get("scratch"):
        message = _LEFT_IN_SCRATCH(**values)
    elif facts["space"] != "GM":
        message = _UNWRITTEN_BYTE(**values | {"memory": buffer})
    elif 0 <= facts["begin"] < facts["size"]:
        message = _UNWRITTEN_BYTE(**values | {"memory": context.tensor})
    else:
        message = _BYTE_OUTSIDE(**values | {"memory": context.tensor})
    related = context.related(facts.get("buffer"), say("the buffer is set up here"))
    return context.finding(message, related=[*related, *_short_fills(context)])


def _short_fills(context: HazardContext) -> list[Related]:
    """Returns the calls of Duplicate that fill the buffer. They were too short, unless its very first byte is bad."""
    facts = context.hazard.facts
    if "buffer" not in facts or facts["begin"] <= 0 or facts.get("scratch"):
        return []
    fills = []
    for use in context.launch.instructions:
        if use.api == "Duplicate" and use.buffers[0] is facts["buffer"]:
            fills += context.related(use.site, say("this fills the buffer, and stops short of that byte"))
    return [replace(fill, is_short_fill=True) for fill in fills]


def never_written(context: HazardContext) -> Finding:
    """Words output elements that no store reaches, on the nearest store or on one that never runs."""
    facts = context.hazard.facts
    gap = say(
        "Nothing writes {elements}, from number {first} on.", elements=elements_reached(context), first=facts["first"]
    )
    if facts["has_store"]:
        return context.finding(sentences(gap, say("This is the nearest store.")))
    message = sentences(gap, say("The kernel stores nothing into that tensor."))
    store = _store_that_never_runs(context)
    if store is None:
        return context.finding(message)
    return replace(context.finding(sentences(message, say("This store never runs."))), location=store.location)


def _store_that_never_runs(context: HazardContext) -> Node | None:
    lines_run = [use.site.location for use in context.launch.instructions if use.site.location]
    for access in api.gm_accesses(context.program):
        if access.direction == "out" and not any(map(access.call.node.spans, lines_run)):
            return access.call.node
    return None


def non_finite(context: HazardContext) -> Finding:
    """Words the step that first made a NaN or an infinity from finite operands."""
    facts = context.hazard.facts
    if facts["api"] == "SetValue":
        wording = Template(
            "{api} stores {result}, which the scalar code before it computed, and that reaches {reached}."
        )
    elif facts["operands"]:
        wording = Template("{api} makes {result} in {dtype} from {operands}, and that reaches {reached}.")
    else:
        wording = Template("{api} makes {result} in {dtype}, and that reaches {reached}.")
    message = wording(
        api=facts["api"],
        result=_name_non_finite(facts["result"]),
        dtype=facts["dtype"],
        operands=listed((f"{operand:.6g}" for operand in facts["operands"]), " and "),
        reached=elements_reached(context),
    )
    return context.finding(message)


def _name_non_finite(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    return "Inf" if value > 0 else "-Inf"


def elements_reached(context: HazardContext) -> Message:
    """Counts the elements to which a hazard was followed."""
    count = context.hazard.facts["elements"]
    if context.hazard.is_error:
        return say_count("{count} wrong element", "{count} wrong elements", count)
    return say_count("{count} output element", "{count} output elements", count)
