"""Where garbage, NaN or an infinity in an output began."""

import math
from dataclasses import replace

from ....core.finding import SHORT_FILL, Finding
from ....core.wording import counted
from ....instrument.ascendc import api
from .subject import Subject


def _reach(subject: Subject) -> str:
    hazard = subject.hazard
    return counted(hazard.facts["elements"], "wrong element" if hazard.is_error else "output element")


def uninitialised(subject: Subject) -> Finding:
    facts = subject.hazard.facts
    api, buffer = facts["api"], subject.buffer(facts.get("buffer"))
    if facts.get("scratch"):
        what = f"{api} leaves its intermediate values in {buffer} from byte {facts['begin']}, and they reach"
    elif not facts["global"]:
        what = f"{api} reads byte {facts['begin']} of {buffer}, which nothing has written, and the garbage reaches"
    elif 0 <= facts["begin"] < facts["size"]:
        what = (
            f"{api} reads byte {facts['begin']} of {subject.tensor}, which nothing has written, and the garbage reaches"
        )
    else:
        what = (
            f"{api} reads byte {facts['begin']} of {subject.tensor}, which has {facts['size']}, and the garbage reaches"
        )
    related = subject.related(facts.get("buffer"), "the buffer is set up here")
    if "buffer" in facts and facts["begin"] > 0 and not facts.get("scratch"):
        fills = (
            use for use in subject.launch.instructions if use.api == "Duplicate" and use.buffers[0] is facts["buffer"]
        )
        related += [
            replace(entry, is_short_fill=True) for use in fills for entry in subject.related(use.site, SHORT_FILL)
        ]
    return subject.finding("uninitialised", f"{what} {_reach(subject)}.", related=related)


def never_written(subject: Subject) -> Finding:
    facts = subject.hazard.facts
    what = f"Nothing writes {_reach(subject)}, from number {facts['first']} on."
    if facts["has_store"]:
        return subject.finding("never-written", f"{what} This is the nearest store.")
    finding = subject.finding("never-written", f"{what} The kernel stores nothing into that tensor.")
    ran = [use.site.location for use in subject.launch.instructions if use.site.location]
    stores = (copy.call.node for copy in api.copies(subject.program) if copy.direction == "out")
    idle = next((store for store in stores if not any(map(store.spans, ran))), None)
    if idle is None:
        return finding
    return replace(finding, location=idle.location, message=f"{finding.message} This store never runs.")


def non_finite(subject: Subject) -> Finding:
    facts = subject.hazard.facts
    result = "NaN" if math.isnan(facts["result"]) else "Inf" if facts["result"] > 0 else "-Inf"
    operands = " and ".join(f"{operand:.6g}" for operand in facts["operands"])
    made = f"makes {result} in {facts['dtype']}" + f" from {operands}" * bool(operands)
    if facts["api"] == "SetValue":
        made = f"stores {result}, which the scalar code before it computed"
    return subject.finding("non-finite", f"{facts['api']} {made}, and that reaches {_reach(subject)}.")
