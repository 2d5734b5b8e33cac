"""A failing call is made as small as it can be while it still fails for the same cause."""

import math

from ascend_precision.core.sample import Answer
from ascend_precision.debugger.stress.narrowing import Boundary, narrow, narrow_beside
from support.scripted_stress import example, new_run

CALL = example(shape=(40, 5000))


def test_the_smallest_call_comes_with_its_own_answer_and_a_neighbour():
    found = narrow(new_run(lambda sample: sample.shape[0] > 2 and sample.shape[1] > 100, CALL), CALL.sample)
    assert [operand.shape for operand in found.sample.operands] == [(3, 101), (3, 101)]
    assert (str(found.answer.detail), found.neighbour) == ("303 elements are wrong", (3, 100))


def test_a_failure_of_another_cause_is_not_followed():
    found = narrow(new_run(lambda sample: sample.shape[1] >= 64 or Answer("fault"), CALL), CALL.sample)
    assert (found.sample.shape, found.answer.verdict, found.neighbour) == ((1, 64), "wrong", None)


def test_sizes_at_which_the_control_fails_too_are_left_out():
    run = new_run(lambda sample: sample.operands[0].planted or sample.shape[1] % 32, CALL)
    assert narrow_beside(run, CALL.sample.changed(0, planted=(0.0,)), CALL.sample).sample.shape == (1, 32)


def test_a_crash_is_bisected_in_few_calls():
    run = new_run(lambda sample: sample.shape[1] > 1234 and Answer("fault"), CALL)
    found = narrow(run, CALL.sample)
    assert (found.sample.shape, found.neighbour) == ((1, 1235), (1, 1234))
    assert run.calls <= 1 + math.ceil(math.log2(40)) + math.ceil(math.log2(5000))


def test_a_bisection_keeps_to_its_unit():
    boundary = Boundary(passing=32, failing=2048)
    boundary.bisect(32, lambda size: size > 1000)
    assert boundary == Boundary(passing=992, failing=1024)
