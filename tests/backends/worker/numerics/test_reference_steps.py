"""A reference's basic steps, and the values of each that go into one element."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from ascend_precision.backends.worker.numerics.contributions import Contributions
from ascend_precision.backends.worker.numerics.counterparts import ReferenceValues, closeness_for
from ascend_precision.backends.worker.numerics.reference_steps import steps_of

X = torch.randn(3, 4, 8, generator=torch.Generator().manual_seed(0))
ROW = X[0, 1]


@pytest.mark.parametrize(
    ("formula", "element", "inputs"),
    [
        (lambda x: F.layer_norm(x, [8]), 9, ROW),
        (lambda x: x.softmax(-1), 9, ROW),
        (lambda x: x.norm(dim=2), 1, ROW),
        (lambda x: x.argmax(1), 1, X[0, :, 1]),
        (lambda x: x.transpose(0, 2).relu() * 0, 1, X[1, 0, :1]),
        (lambda x: F.avg_pool1d(x, 2), 5, ROW[2:4]),
        (lambda x: F.max_pool1d(x, 2, 3, 1, 2), 4, ROW[[2, 4]]),
        (lambda x: x @ torch.zeros(8, 2), 2, ROW),
        (lambda x: x.cumsum(2), 10, ROW[:3]),
    ],
)
def test_an_element_is_traced_to_its_own_inputs(formula, element, inputs):
    steps = steps_of(lambda: formula(X.clone()), {"x": X})
    torch.testing.assert_close(steps[-1].values, formula(X))
    (number,) = (number for number, step in enumerate(steps) if step.name == "x")
    assert Contributions(steps, element).values[number].tolist() == inputs.tolist()


def test_a_fused_operation_shows_its_steps():
    steps = steps_of(lambda: F.layer_norm(X, [8]), {"x": X})
    (root,) = (step for step in steps if step.name == "sqrt")
    assert root.part_of == "layer_norm"
    torch.testing.assert_close(root.values, (X.var(-1, correction=0, keepdim=True) + 1e-5).sqrt())


def test_values_are_matched_whole_or_as_parts_of_a_sum_and_not_by_chance():
    reference = ReferenceValues([{0: np.array([1.0, 2.0, 4.0]), 1: np.array([7.0])}], closeness_for({"float32"}))
    assert reference.counterpart_of([np.array([4.00001, 1.0])], may_be_parts=False).step == 0
    assert reference.counterpart_of([np.array([3.0, 4.0])], may_be_parts=True).is_in_parts
    assert reference.counterpart_of([np.array([3.0, 4.0])], may_be_parts=False) is None
    dense = ReferenceValues([{0: np.linspace(0, 2, 10_000)}], closeness_for({"float16"}))
    assert not dense.counterpart_of([np.array([0.77])], may_be_parts=False).is_certain
    # At 2^-15, one in 16 of the numbers near 1 is as close to one of these.
    row = np.linspace(0, 2, 2001)
    assert not ReferenceValues([{0: row}], closeness_for({"float32"})).counterpart_of([row[[1000]]], False).is_certain


def test_a_fused_reference_is_followed_without_the_compiler_which_can_still_be_had():
    code = """
import sys, torch
from ascend_precision.backends.worker.numerics.reference_steps import steps_of
from ascend_precision.backends.worker.numerics.without_dynamo import without_dynamo
print(len(steps_of(lambda: torch.nn.functional.gelu(torch.ones(4)), {})) > 3, "torch._dynamo" in sys.modules)
print(without_dynamo(lambda: torch._dynamo.is_compiling()), "torch._dynamo" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "True False\nFalse True\n"
