"""The `stability` check tells a race from a limit, and both from a hang."""

import itertools

from ascend_precision.core.messages import verbatim
from ascend_precision.core.sample import Answer
from support.scripted_stress import example, found, only_failure, project, stressed


def message(run):
    return str(only_failure(run).finding.message)


def test_a_failure_now_and_then_is_a_race():
    calls = itertools.count()
    run = stressed("stability", lambda sample: sample.shape[0] > 4 and next(calls) % 4 == 0)
    assert found(run) == {"race": "error"}
    assert message(run).endswith("at [16, 64] it passes 3 of 4 runs.")


def test_the_emulator_takes_another_schedule_for_each_run():
    def script(sample):
        schedule = sample.conditions.schedule
        return schedule is not None and (schedule.hold, schedule.key) == ("pipe", 3)  # MTE3

    assert found(stressed("stability", script, tests=project())) == {"race": "error"}


def test_a_failure_of_every_run_is_a_limit():
    run = stressed("stability", lambda sample: sample.shape[-1] > 1000)
    assert message(run) == "It fails in every run, as at a limit, from a size of 1001 along axis 1; 1000 passes."


def test_an_operator_for_aligned_rows_gets_an_aligned_limit():
    run = stressed("stability", lambda sample: sample.shape[-1] > 1000 or sample.shape[-1] % 32)
    assert message(run).endswith("from a size of 1024 along axis 1; 992 passes.")


def test_a_size_that_larger_ones_outgrow_is_no_limit():
    assert found(stressed("stability", lambda sample: sample.shape[0] == 16)) == {"size": "error"}


def test_a_hang_ends_the_ladder():
    run = stressed("stability", lambda sample: sample.shape[0] > 20 and Answer("hang"))
    assert message(run) == "It hangs from a size of 21 along axis 0; 20 passes."
    assert [(result.shape, result.runs) for result in run.stress.stability if result.hangs] == [((64, 64), 1)]


def test_a_size_that_the_host_refuses_is_no_failure():
    run = stressed("stability", lambda sample: sample.shape[0] > 20 and Answer("refused"))
    assert found(run) == {}
    assert all(result.passes == 4 for result in run.stress.stability)


def test_a_fixed_call_that_cannot_be_repeated_is_no_failure():
    def script(sample):
        return sample.conditions.schedule and Answer("invalid")

    assert found(stressed("stability", script, example(fixed=verbatim("it has indices")), tests=project())) == {}
