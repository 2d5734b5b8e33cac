"""An edit that passes is held against the run that it replaces."""

import pytest
from ascend_precision.core import trial as trials
from ascend_precision.core.kinds.cube import REFUSED_SETTING
from ascend_precision.core.kinds.memory import GM_READ_OVERRUN, UB_OVERRUN
from ascend_precision.core.kinds.ordering import CORE_RACE, USE_AFTER_FREE
from ascend_precision.phases.repair.side_effects import count_side_effects, evasion, retiles
from support.scripted_backend import failing, hazard_of, launch_of, passing

READ, RACE = hazard_of(GM_READ_OVERRUN), hazard_of(CORE_RACE)
OVERRUN = hazard_of(UB_OVERRUN, changed_elements=1, write=True)


def split(cores, stored_bytes, *hazards):
    return launch_of(*hazards, blocks=cores, stored_bytes=stored_bytes)


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [
        pytest.param(split(20, 2000), split(20, 2000), 0, id="the same run"),
        pytest.param(split(20, 2000, READ), split(20, 2000, READ), 0, id="a warning that it always had"),
        pytest.param(split(20, 2000), split(20, 2000, READ), 1, id="a new warning"),
        pytest.param(split(20, 2000, RACE), split(20, 2000, RACE), 1, id="cores still overlap"),
        pytest.param(split(20, 2000), split(40, 4000), 0, id="more cores fill a gap"),
        pytest.param(split(20, 2000), split(12, 2000), 1, id="somewhat fewer cores"),
        pytest.param(split(20, 2000), split(40, 2000), None, id="another tiling"),
        pytest.param(split(20, 2000), split(1, 2000), None, id="one core"),
        pytest.param(split(20, 2000), split(20, 4000, RACE), None, id="each does its neighbour's work"),
        pytest.param(split(20, 2000, OVERRUN), split(20, 2000, OVERRUN), None, id="the overrun stays"),
    ],
)
def test_side_effects_are_counted(before, after, count):
    assert count_side_effects(passing(launches=[after]), failing(launches=[before])) == count


def results(launch, status="passed"):
    return [trials.TestResult("test", status, blocks=launch.blocks, launches=[launch])]


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (split(4, 2000), "gives up most of the cores"),
        (split(49, 2000), "more blocks than there are cores"),
        (split(20, 4000, RACE), "each other's work"),
        (split(20, 2000, hazard_of(USE_AFTER_FREE)), "was freed"),
        (split(20, 2000, hazard_of(REFUSED_SETTING)), "refused, and so ignored"),
    ],
)
def test_the_whole_test_shows_an_evasion(after, words):
    assert words in str(evasion(results(after), results(split(20, 2000)), 48))


def test_a_quarter_of_the_cores_is_no_evasion():
    assert evasion(results(split(5, 2000)), results(split(20, 2000)), 48) is None


@pytest.mark.parametrize(
    ("status", "blocks", "expected"),
    [("passed", 20, False), ("passed", 21, True), ("failed", 21, False), ("failed", 41, True)],
)
def test_only_a_failing_test_may_get_somewhat_other_blocks(status, blocks, expected):
    assert retiles(results(split(blocks, 2000)), results(split(20, 2000), status)) == expected
