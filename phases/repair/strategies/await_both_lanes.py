"""A cube core that pops a tile which both lanes have pushed waits for both."""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.ordering import LANE_NOT_AWAITED
from ....core.messages import say
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_SPLIT_AXIS = 2  # its place among the template arguments of the tile library's TPUSH and TPOP


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the TPOP with the split axis of the TPUSH. That axis also says whose flags are awaited."""
    for hazard in situation.hazards(LANE_NOT_AWAITED):
        pop = situation.program.call_at(hazard.site.location, "TPOP")
        push = situation.program.call_at(hazard.other.location if hazard.other else None, "TPUSH")
        if not pop or not push or min(len(pop.template_arguments), len(push.template_arguments)) <= _SPLIT_AXIS:
            continue
        axis = push.template_arguments[_SPLIT_AXIS]
        yield Candidate(
            LANE_NOT_AWAITED.finding,
            pop.node.location,
            LANE_NOT_AWAITED.word(hazard.facts),
            say("Pop with `{axis}`, as the lanes push.", axis=axis.code),
            (replace(pop.template_arguments[_SPLIT_AXIS], axis.text),),
            related=(Related(push.node.location, LANE_NOT_AWAITED.other_site),),
        )
