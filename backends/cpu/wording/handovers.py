"""Data that passes between a cube core and a vector core with no flag to order it."""

from dataclasses import replace

from ....core.finding import Finding, Related
from ....core.messages import Template, say, sentences, verbatim
from .context import HazardContext

_WRITE_AND_READ = Template(
    "{writer} writes {bytes} bytes from byte {begin} of {tensor} that {other} reads at line {line:line}, and no "
    "cross-core flag orders the two."
)
_TWO_WRITES = Template(
    "{writer} writes {bytes} bytes from byte {begin} of {tensor} that {other} also writes at line {line:line}, and no "
    "cross-core flag orders the two."
)


def handover_race(context: HazardContext) -> Finding:
    """Words a race between the two kinds of core. Another legal order has changed the output."""
    hazard, facts = context.hazard, context.hazard.facts
    other_place = context.place(hazard.other)
    wording = _TWO_WRITES if facts["other_writes"] else _WRITE_AND_READ
    race = wording(
        writer=context.core_in_group(hazard.core, opens_sentence=True),
        other=context.core_in_group(facts["other_core"]),
        bytes=facts["bytes"],
        begin=facts["begin"],
        tensor=context.tensor if facts["space"] == "GM" else verbatim(facts["space"]),
        line=other_place,
    )
    role = say("the other core writes here") if facts["other_writes"] else say("the other core reads here")
    effect = say(
        "Letting one of the two fall behind, as the flags allow, changes {changed} output elements.",
        changed=hazard.changed_elements,
    )
    finding = context.finding(race, effect, related=[Related(other_place, role)])
    if "unawaited_pipe" in facts and facts.get("set_site"):
        cause = say(
            "This flag does not wait for the {pipe} pipe, on which the earlier access runs. Set it on PIPE_{pipe}.",
            pipe=facts["unawaited_pipe"],
        )
        related = (Related(context.place(hazard.site), say("the store")), *finding.related)
        return replace(
            finding,
            location=context.place(facts["set_site"]),
            message=sentences(cause, race),
            related=related,
            confirmed=True,
        )
    if facts.get("is_reuse"):
        cause = say("The slot is written again before its reader has released it.")
        return replace(finding, message=sentences(race, cause))
    return finding
