"""Which smaller shape may stand in for a heavy case. The kernels here are functions of numpy arrays."""

import math

import numpy as np
import pytest
from ascend_precision.core.evidence import Evidence
from ascend_precision.core.finding import Location
from ascend_precision.core.kinds.memory import GM_FAULT
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trial import Trial
from ascend_precision.phases.isolation.small_case import small_case, smaller_shapes
from support.scripted_backend import HOST, KERNEL, ScriptedBackend, case_of, failing, hazard_of, program_of

TOLERANCE = Tolerance(1e-4, 1e-4)
VALUES = np.random.default_rng(0).uniform(1, 2, 1 << 21)


def mean(x):
    return x.mean(-1)


def stand_in(kernel, reference, shape, constants="", seconds=0.0, **case):
    """Returns the shape of the stand-in, if there is one. A kernel may return a hazard in place of its output."""
    whole = VALUES[: math.prod(shape)].reshape(shape)

    def script(run):
        x = whole[tuple(map(slice, run.shape))]
        actual, expected = kernel(x), reference(x)
        if not isinstance(actual, np.ndarray):
            return failing(actual)
        wrong = int(TOLERANCE.mismatches(actual, expected).sum())
        return not wrong or failing(mismatches=wrong, actual=actual, expected=expected, seconds=seconds)

    files = {KERNEL: f"{constants}\nvoid op() {{}}", HOST: ""}
    backend = ScriptedBackend(files, script, cases=[case_of(shape=shape, tolerance=TOLERANCE, **case)])
    (baseline,) = backend.replay(backend.sources, backend.cases[0], [Trial()])
    small = small_case(backend, program_of(files), Evidence(backend.cases[0], baseline))
    return small and small.main_shape


def fault(line):
    return hazard_of(GM_FAULT, Location(KERNEL, line), fatal=True)


def test_a_heavy_case_keeps_its_rows_and_loses_most_of_them():
    rows, columns = stand_in(lambda x: 2 * mean(x), mean, (2048, 1000))
    assert columns == 1000 and 2 <= rows <= 64


def test_a_light_case_stays_unless_its_kernel_is_slow():
    assert stand_in(lambda x: 2 * mean(x), mean, (64, 1000)) is None
    assert stand_in(lambda x: 2 * mean(x), mean, (64, 1000), seconds=1.0) == (2, 488)


@pytest.mark.parametrize("case", [{"no_reference": "none"}, {"self_contained": False}])
def test_a_case_that_a_replay_cannot_judge_in_other_shapes_stays(case):
    assert stand_in(lambda x: 2 * mean(x), mean, (2048, 1000), **case) is None


def test_a_ragged_end_is_kept():
    def drops_the_tail(x):
        return np.where(np.arange(len(x)) < len(x) // 8 * 8, x, 0)

    (size,) = stand_in(drops_the_tail, lambda x: x, (2000003,))
    assert size % 256 == 2000003 % 256 and size < 100000


def test_a_fault_that_needs_the_size_has_no_stand_in():
    assert stand_in(lambda x: x + (x.size > 1 << 20), lambda x: x, (2048, 1000)) is None


@pytest.mark.parametrize(
    "written",
    [
        "constexpr int N = 1048576;",
        "constexpr int SIDE = 1024; constexpr int N = SIDE * SIDE;",
        "#define SIDE 1024\nconstexpr int N = SIDE * SIDE;",
        "constexpr int N = 1 << 20;",
        "constexpr float SCALE = 9.5367e-7f;",
    ],
)
def test_an_axis_whose_size_is_written_in_is_not_cut(written):
    def kernel(x):  # it is wrong at any size, and for one more reason at any other
        return -x.sum(-1) / (1 << 20)

    assert stand_in(kernel, mean, (1, 1 << 20), written) is None


def test_a_written_size_that_only_happens_to_be_the_number_of_rows_is_cut():
    rows, columns = stand_in(lambda x: -x.sum(-1) / 1000, mean, (2048, 1000), "int TILE = 2048, N = 1000;")
    assert columns == 1000 and 2 <= rows <= 64


def test_an_inner_axis_whose_size_is_written_in_is_cut_only_if_the_values_stay_the_same():
    def by_channel(x, width):
        return x * (1 + np.arange(x.size).reshape(x.shape) // width % 2)

    def reference(x):
        return by_channel(x, x.shape[1])

    shape, written = (2, 1 << 20), "int WIDTH = 1048576;"
    assert stand_in(lambda x: -by_channel(x, 1 << 20), reference, shape, written) is None
    assert stand_in(lambda x: -reference(x), reference, shape, written) == (2, 24832)


def test_a_shape_that_is_wrong_for_another_reason_is_refused_though_no_size_is_written():
    def slightly_wrong(x):
        return 1.001 * x.sum(-1) / (1 << 20)

    def wrong_at_the_end(x):
        return x * (np.arange(len(x)) < len(x) - 3) if len(x) == 1 << 20 else 0 * x

    assert stand_in(slightly_wrong, mean, (1, 1 << 20)) is None
    assert stand_in(wrong_at_the_end, lambda x: x, (1 << 20,)) is None


def test_a_kernel_that_faults_only_at_other_shapes_or_elsewhere_or_for_a_written_size_has_no_stand_in():
    shape = (2048, 1000)
    assert stand_in(lambda x: 2 * x if x.shape == shape else fault(1), lambda x: x, shape) is None
    assert stand_in(lambda x: fault(1 if x.shape == shape else 2), lambda x: x, shape) is None
    assert stand_in(lambda x: fault(1), lambda x: x, shape, "int TOTAL = 2048 * 1000;") is None
    assert stand_in(lambda x: fault(1), lambda x: x, shape) == (32, 1000)


def test_the_shapes_include_one_that_keeps_the_channels_and_one_that_stays_square():
    assert (2, 64, 64, 8) in smaller_shapes((16, 64, 64, 64), 64)
    assert (512, 512) in smaller_shapes((4096, 4096), 64)
