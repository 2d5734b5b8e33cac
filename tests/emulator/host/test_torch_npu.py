"""The stand-in torch_npu, against what its source does in release 26.0."""

import importlib
import unittest

import numpy as np
import pytest
import torch
from ascend_precision.core.chips import find_chip
from torch.overrides import TorchFunctionMode

pytestmark = pytest.mark.usefixtures("lab")


@pytest.fixture
def case():
    return importlib.import_module("torch_npu.testing.testcase").TestCase()


@pytest.mark.parametrize(
    "derive",
    [
        torch.empty_like,
        torch.zeros_like,
        torch.clone,
        torch.Tensor.half,
        torch.Tensor.cpu,
        torch.abs,
        torch.relu,
        torch.exp,
        lambda x: x * 2,
        lambda x: x + x,
        lambda x: torch.where(x > 0, x, x),
    ],
)
def test_a_tensor_that_is_made_on_the_device_is_contiguous(derive):
    x = torch.randn(3, 5).t()
    assert x.npu().stride() == x.stride()
    made = derive(x.npu())
    assert made.is_contiguous()
    if derive is not torch.empty_like:
        assert torch.equal(made.cpu(), derive(x))


def test_views_and_writes_in_place_keep_their_strides():
    x = torch.ones(3, 5).npu().t()
    assert x.mul_(2).stride() == x.to(torch.float32).stride() == (1, 5)


@pytest.mark.skipif(not hasattr(torch, "accelerator"), reason="torch has it from 2.6")
def test_the_generic_calls_for_an_accelerator_work():
    start, end = (torch.Event("npu", enable_timing=True) for _ in range(2))
    start.record()
    with torch.Stream("npu"):
        end.record()
    end.synchronize()
    torch.accelerator.current_stream().synchronize()
    torch.accelerator.synchronize()
    torch.accelerator.empty_cache()
    torch.accelerator.reset_peak_memory_stats()
    assert (torch.accelerator.current_accelerator().type, torch.accelerator.device_count()) == ("npu", 1)
    assert start.elapsed_time(end) >= 0


def changed(values, count, by):
    other = values.clone()
    other[:count] += by
    return other


ONES = torch.ones(20_000)


@pytest.mark.parametrize(
    ("x", "y", "options", "passes"),
    [
        (ONES.bfloat16(), ONES.bfloat16() + 2**-7, {"prec16": 2e-2}, True),
        (ONES.bfloat16(), ONES.bfloat16() + 2**-7, {"prec": 2e-2}, False),
        (ONES.bfloat16(), changed(ONES, 1, 1).bfloat16(), {"prec16": 2e-2}, False),
        (ONES.half(), ONES.half() + 2**-10, {}, True),
        (ONES.half(), ONES.half() + 2**-9, {}, False),
        (ONES, changed(ONES, 2, 1), {}, True),
        (ONES, changed(ONES, 3, 1), {}, False),
        (ONES, changed(ONES, 1, np.nan), {}, False),
        (1000 * ONES, 1000.05 * ONES, {}, True),
        (ONES.numpy(), changed(ONES, 3, 1).numpy(), {}, False),
        (ONES, ONES.double(), {}, False),
        (ONES, ONES.double(), {"auto_trans_dtype": True}, True),
        (ONES, ONES[None], {}, False),
        ([ONES, ONES], [ONES, 2 * ONES], {}, False),
        (ONES[:2].int(), [1, 1], {}, True),
        (ONES > 0, changed(ONES, 1, -1) > 0, {}, False),
    ],
)
def test_assert_rtol_equal(case, x, y, options, passes):
    if passes:
        case.assertRtolEqual(x, y, **options)
    else:
        with pytest.raises(AssertionError):
            case.assertRtolEqual(x, y, **options)


@pytest.mark.parametrize(
    ("x", "y", "options", "passes"),
    [
        (ONES, ONES + 5e-6, {}, True),
        (ONES, changed(ONES, 1, 1e-4), {}, False),
        (ONES, changed(ONES, 1, 1e-4), {"prec": 1e-3}, True),
        (ONES, ONES[None], {}, False),
        (torch.tensor([2**24]), torch.tensor([2**24 + 1]), {}, False),
        ({"a": (ONES, 1.0)}, {"a": [ONES.double(), 1 + 1e-6]}, {}, True),
        (ONES.numpy(), changed(ONES, 1, 1).numpy(), {}, False),
        (ONES.shape, (20_000,), {}, True),
        (torch.float32, torch.float16, {}, False),
    ],
)
def test_assert_equal_takes_tensors(case, x, y, options, passes):
    if passes:
        case.assertEqual(x, y, **options)
    else:
        with pytest.raises(AssertionError):
            case.assertEqual(x, y, **options)


def test_a_watcher_sees_one_comparison_with_the_tests_own_tolerance_and_verdict(case):
    seen = []

    class Watcher(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if function.__name__ in ("allclose", "equal", "sub", "__eq__"):
                seen.append((kwargs["rtol"], result))
            return result

    with Watcher():
        case.assertRtolEqual(ONES.half(), ONES.half(), prec16=0.25)
        case.assertRtolEqual(ONES, changed(ONES, 2, 1))
    assert seen == [(0.25, True), (1e-4, True)]


def test_the_helpers_make_inputs_and_repeat_or_skip_tests():
    utilities = importlib.import_module("torch_npu.testing.common_utils")
    decorators = importlib.import_module("torch_npu.testing.decorator")
    on_cpu, on_device = utilities.create_common_tensor([np.float16, 2, (4, 3)], 1, 2)
    assert (on_device.device.type, on_cpu.dtype) == ("npu", torch.float16)
    assert torch.equal(on_device.cpu(), on_cpu.clamp(1, 2))

    @decorators.instantiate_tests
    class Tests:
        @decorators.Dtypes(torch.float16)
        @decorators.Formats(0, 2)
        def test(self, device, dtype, npu_format):
            return device, dtype, npu_format

    assert Tests().test_float16_2() == ("npu", torch.float16, 2)
    assert utilities.SupportedDevices(["Ascend910B"])(lambda: "ran")() == "ran"
    with pytest.raises(unittest.SkipTest):
        utilities.SupportedDevices(["Ascend310P"])(lambda: "ran")()


@pytest.mark.parametrize("name", ["910B4-1", "910_9381", "910_9372", "910_9392"])
def test_every_chip_of_the_two_series_has_a_name(name):
    assert find_chip(f"ascend{name.lower()}").name == f"Ascend{name}"


def test_a_failed_comparison_that_a_watcher_overrules_lets_the_test_go_on(case):
    class Overruling(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            return True if function.__name__ == "allclose" else function(*args, **kwargs or {})

    with Overruling():
        case.assertRtolEqual(ONES, 2 * ONES)
        case.assertEqual(ONES, 2 * ONES)


def test_random_integers_are_drawn_as_reals_and_converted():
    drawn = torch.empty(4000, dtype=torch.int32, device="npu").normal_(100, 10).cpu().float()
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((99.5, 10), abs=0.7)


def test_a_sort_keeps_equal_keys_in_their_order():
    keys = torch.randint(1000, (100_000,)).float()
    assert torch.equal(keys.npu().sort().indices.cpu(), keys.sort(stable=True).indices)


def test_a_generator_of_the_device_repeats_its_numbers():
    first, second = (torch.randn(8, generator=torch.Generator("npu").manual_seed(1), device="npu") for _ in range(2))
    assert torch.equal(first.cpu(), second.cpu())


def test_the_vendors_functions_agree_with_torchs_own():
    torch_npu, functional = importlib.import_module("torch_npu"), torch.nn.functional
    x, other, gamma = torch.randn(4, 16), torch.randn(4, 16), torch.randn(16)
    torch.testing.assert_close(torch_npu.npu_rms_norm(x, gamma, 1e-3)[0], functional.rms_norm(x, [16], gamma, 1e-3))
    normed, _, added = torch_npu.npu_add_rms_norm(x, other, gamma)
    torch.testing.assert_close((normed, added), (functional.rms_norm(x + other, [16], gamma, 1e-6), x + other))
    torch.testing.assert_close(torch_npu.npu_swiglu(x), functional.silu(x[:, :8]) * x[:, 8:])
    quantised, scale = torch_npu.npu_dynamic_quant(x)
    assert ((quantised * scale[:, None] - x).abs() <= 0.501 * scale[:, None]).all()


def test_tokens_go_into_a_paged_cache_and_come_back_by_its_table():
    torch_npu = importlib.import_module("torch_npu")
    tokens, caches, gathered = torch.randn(2, 3, 1, 4), torch.zeros(2, 4, 2, 1, 4), torch.zeros(2, 3, 1, 4)
    torch_npu.npu_scatter_pa_kv_cache(*tokens, *caches, torch.tensor([6, 7, 2]), cache_mode="Norm")
    assert torch.equal(caches[:, 1, 0], tokens[:, 2])
    torch_npu.npu_gather_pa_kv_cache(*caches, torch.tensor([[3, 1]]), torch.tensor([3]), *gathered)
    assert torch.equal(gathered, tokens)


def test_a_graph_does_its_work_only_when_replayed_and_on_the_values_of_that_time():
    x, total, graph = torch.ones(4).npu(), torch.zeros(4).npu(), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        y = x * 2
        total += y
    x.fill_(5)
    graph.replay()
    assert (y.tolist(), total.tolist()) == ([10] * 4, [10] * 4)


def test_a_tensor_in_fractals_comes_back_as_it_was():
    torch_npu, matrix = importlib.import_module("torch_npu"), torch.randn(2, 20, 40).half()
    cast = torch_npu.npu_format_cast(matrix.npu(), 29)
    assert (torch_npu.get_npu_format(cast), torch_npu.get_npu_format(matrix.npu())) == (29, 2)
    assert torch.equal(cast.cpu(), matrix)
    assert torch_npu.get_npu_format(torch_npu.npu_format_cast(cast, 2)) == 2
