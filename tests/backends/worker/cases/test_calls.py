"""A saved call gives back its arguments as they were, also by way of a capture."""

import math

import pytest
import torch
from ascend_precision.backends.runner.capture import read_capture
from ascend_precision.backends.worker.cases.calls import SavedCall, changed_arguments, output_name, output_positions
from ascend_precision.backends.worker.cases.captures import from_capture, to_capture
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.errors import NotChecked

ADD_IN_PLACE = ("aten", "add_", "Tensor")  # add_(Tensor(a!) self, Tensor other, *, Scalar alpha=1)


def through_a_capture(call, path, expected=None):
    to_capture(call, 0, expected, expected, None).write(path)
    return from_capture(read_capture(path))


@pytest.mark.parametrize("is_captured", [False, True])
def test_strides_offsets_and_shared_storage_survive(is_captured, tmp_path):
    whole = torch.arange(12.0).reshape(3, 4)
    call = SavedCall.of(ADD_IN_PLACE, (whole.t(), whole[1:, ::2]), {"alpha": math.inf})
    whole.zero_()
    if is_captured:
        call, _ = through_a_capture(call, tmp_path / "case.zip")
    (transposed, sliced), kwargs = call.restore()
    assert (transposed.stride(), sliced.tolist(), kwargs) == ((1, 4), [[4, 6], [8, 10]], {"alpha": math.inf})
    transposed[0, 1] = -1
    assert (sliced[0, 0], call.cpu_tensors()[1][0, 0]) == (-1, 4)


def test_a_capture_keeps_expected_values_of_a_type_that_numpy_lacks(tmp_path):
    expected = torch.tensor([[1.5, -2.0]], dtype=torch.bfloat16)
    _, read = through_a_capture(SavedCall.of(ADD_IN_PLACE, (), {}), tmp_path / "case.zip", expected)
    assert read.dtype == torch.bfloat16 and torch.equal(read, expected)


def test_a_captured_tensor_may_not_reach_past_its_data(tmp_path):
    capture = to_capture(SavedCall.of(ADD_IN_PLACE, (torch.ones(4),), {}), None, None, None, None)
    capture.args[0]["offset"] = 1
    capture.write(tmp_path / "case.zip")
    with pytest.raises(NotChecked, match="larger than its data"):
        read_capture(tmp_path / "case.zip")


def test_the_schema_names_the_arguments_and_tells_which_are_outputs():
    call = SavedCall.of(ADD_IN_PLACE, (torch.ones(2), torch.ones(2, dtype=torch.int32)), {})
    assert call.outline == (TensorInfo((2,), "float32"), TensorInfo((2,), "int32"), 1)
    assert [tensor.tolist() for tensor in call.invoke()] == [[2, 2], [2, 2], [1, 1]]
    assert output_positions(call.invoke(), 1, set(), call.mutable) == [0, 1]
    assert [output_name(call, 1, position) for position in (0, 1)] == ["output", "self (in place)"]
    assert SavedCall.of(("aten", "cat"), ([torch.ones(1), torch.ones(1)],), {}).names == ["tensors[0]", "tensors[1]"]


def test_a_write_that_the_schema_does_not_declare_is_seen():
    kept, written = torch.ones(2), torch.ones(2)
    call = SavedCall.of(ADD_IN_PLACE, (kept, written), {})
    written[1] = 0
    assert changed_arguments(call, [kept, written]) == {written.data_ptr()}
