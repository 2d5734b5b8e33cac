"""The `shapes` check: each fault beside a valid look-alike."""

import math

import pytest
from ascend_precision.core.messages import verbatim
from ascend_precision.core.sample import Answer
from support.scripted_stress import example, found, only_failure, project, stressed, wrong

ONE_INPUT = example(names=("x",))


def size(sample):
    return math.prod(sample.shape)


@pytest.mark.parametrize(
    ("is_special", "kind", "smallest"),
    [
        (lambda sample: size(sample) == 0, "empty-input", (0, 64)),
        (lambda sample: size(sample) == 1, "single-element", (1, 1)),
        (lambda sample: size(sample) and sample.shape[-1] % 8, "ragged-size", (1, 1)),
        (lambda sample: sample.shape[-1] == 1024, "exact-multiple", (1, 1024)),
        (lambda sample: sample.shape[0] > 255, "size", (256, 8)),
    ],
)
def test_a_size_is_named_if_it_is_wrong_and_not_if_it_is_refused(is_special, kind, smallest):
    def only_float32(answer):
        return lambda sample: Answer("refused") if sample.dtype != "float32" else is_special(sample) and answer(sample)

    failure = stressed("shapes", only_float32(wrong), ONE_INPUT).stress.failures[0]
    assert (failure.kind.name, failure.severity, failure.sample.shape) == (kind, "error", smallest)
    assert f": {math.prod(smallest)} elements are wrong." in str(failure.finding.message)
    assert found(stressed("shapes", only_float32(lambda sample: Answer("refused")), ONE_INPUT)) == {}


def test_a_narrow_miss_is_not_blamed_on_its_size():
    run = stressed("shapes", lambda sample: sample.shape[-1] == 1024 and wrong(sample, is_garbage=False))
    assert found(run) == {"imprecise": "error"}


@pytest.mark.parametrize(
    ("layout", "kind"),
    [("transposed", "non-contiguous"), ("expanded", "non-contiguous"), ("offset", "storage-offset")],
)
def test_a_layout_of_the_second_input(layout, kind):
    failure = only_failure(stressed("shapes", lambda sample: sample.operands[1].layout == layout))
    assert (failure.kind.name, failure.sample.shape) == (kind, (1, 1))
    assert str(failure.finding.message).startswith("It fails where y ")


def test_a_missing_broadcast_is_an_error_only_for_a_torch_function():
    def differ(sample):
        return sample.operands[0].shape != sample.operands[1].shape

    assert found(stressed("shapes", differ)) == {"broadcast": "error"}
    assert found(stressed("shapes", differ, tests=project())) == {"broadcast": "warning"}


@pytest.mark.parametrize(("cores", "severity", "soc"), [(40, "error", "910B3"), (7, "warning", None)])
def test_only_the_cores_of_a_whole_chip_make_an_error(cores, severity, soc):
    failure = only_failure(stressed("shapes", lambda sample: sample.conditions.cores == cores, tests=project()))
    assert (failure.kind.name, failure.severity, failure.soc) == ("core-count", severity, soc)


def test_a_real_device_keeps_its_cores():
    run = stressed("shapes", lambda sample: sample.conditions.cores, tests=project(is_emulated=False))
    assert found(run) == {}


def test_a_fixed_call_keeps_its_shape():
    run = stressed("shapes", lambda sample: False, example(fixed=verbatim("it has indices")), tests=project())
    assert {sample.shape for sample in run.client.asked} == {(4, 64)}
    assert str(run.stress.checks[0].detail) == "only strides and core counts, since it has indices"


def test_no_call_has_more_elements_than_the_documented_limit():
    run = stressed("shapes", lambda sample: False, example(shape=(2, 3, 5000)))
    assert 2**20 < max(size(sample) for sample in run.client.asked) <= 2**22
