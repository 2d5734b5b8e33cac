"""Which schedules are tried for which races, and what counts as a changed output."""

import torch
from ascend_precision.backends.cpu.worker.explore import changed_elements, schedules_for
from ascend_precision.core.kinds.memory import UB_OVERRUN
from ascend_precision.core.kinds.ordering import CORE_RACE, PIPE_RACE, SHARED_LINE
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.trace import Hazard, Site
from ascend_precision.core.trial import Schedule


def hazard(kind, earlier_site=1, **facts):
    return Hazard(kind, Site(0, ()), Site(earlier_site, ()), core=0, tile=0, occurrences=1, facts=facts)


def pipe_race(earlier, later, earlier_site=1):
    return hazard(PIPE_RACE, earlier_site, **{"from": earlier, "to": later})


def test_each_race_gets_its_schedule_and_those_that_others_may_explain_come_last():
    hazards = [hazard(SHARED_LINE), pipe_race("V", "V", 7), hazard(UB_OVERRUN), pipe_race("MTE2", "V", 8)]
    assert list(schedules_for([*hazards, hazard(CORE_RACE)])) == [
        Schedule(hold="site", key=8),
        Schedule(reverse_cores=True),
        Schedule(hold="site", key=7, overtake=True),
        Schedule(cache=True),
    ]


def test_scalar_stores_are_held_together():
    races = [pipe_race("S", "V", 1), pipe_race("S", "MTE3", 2)]
    assert schedules_for(races) == {Schedule(hold="pipe", key=Pipe.S.number): races}


def test_very_many_sites_share_the_schedule_of_their_pipe_and_none_is_dropped():
    groups = schedules_for([pipe_race("MTE2", "V", site) for site in range(1, 101)])
    assert len(groups) < 50
    assert Schedule(hold="pipe", key=Pipe.MTE2.number) in groups
    assert sum(map(len, groups.values())) == 100


def test_the_last_bit_counts_as_a_change_and_the_same_nan_does_not():
    first = torch.tensor([1.0, 2.0, 3.0, float("nan")])
    second = torch.tensor([1.0, 2.0 + 2**-22, 4.0, float("nan")])
    assert changed_elements([second], {0: first})[0].tolist() == [1, 2]
    assert changed_elements([first.clone()], {0: first}) == {}
