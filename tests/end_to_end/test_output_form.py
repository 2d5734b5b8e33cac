"""Tests that refuse an output for its shape or type, and other failures that no replay can see."""

import unittest

import numpy as np
import pytest
import torch
from ascend_precision.backends.worker.testing.output_mismatch import mismatch_in
from ascend_precision.core.case import TensorInfo
from ascend_precision.instrument.ascendc.outputs import is_sized_by_data, makers_of
from ascend_precision.instrument.cpp.program import Program
from ascend_precision.projects.project import Project
from ascend_precision.projects.sources import read_sources

OP = "leaky_gate"


def bare_assertion(got, wanted):
    assert got.shape == wanted.shape
    assert got.dtype == wanted.dtype
    assert torch.allclose(got, wanted)


COMPARISONS = {
    "assert_close": torch.testing.assert_close,
    "assert": bare_assertion,
    "reference-first": lambda got, wanted: torch.testing.assert_close(wanted, got),
    "tuple": lambda got, wanted: unittest.TestCase().assertEqual(got.shape, tuple(wanted.shape)),
    "numpy": lambda got, wanted: np.testing.assert_allclose(got.numpy(), wanted.numpy()),
    "subtraction": lambda got, wanted: got - wanted,
}


def mismatch(style, wanted, *outputs):
    """The last of the outputs is the one that is compared."""
    with pytest.raises((AssertionError, RuntimeError)) as raised:
        COMPARISONS[style](outputs[-1], wanted)
    return mismatch_in(str(raised.value), [TensorInfo(tuple(t.shape), str(t.dtype)[len("torch.") :]) for t in outputs])


@pytest.mark.parametrize("style", COMPARISONS)
def test_a_refused_shape_is_read_from_the_error(style):
    found = mismatch(style, torch.ones(4, 6), torch.ones(24))
    assert (found.what, found.shape) == ("shape", None if style == "subtraction" else (4, 6))


@pytest.mark.parametrize("style", ["assert_close", "assert"])
def test_a_refused_type_is_told_from_wrong_values(style):
    assert mismatch(style, torch.ones(4), torch.ones(4).half()).what == "type"
    assert mismatch(style, torch.ones(4).half(), torch.zeros(4).half()) is None


def test_the_output_that_has_the_expected_shape_is_not_the_one_refused():
    assert mismatch("assert_close", torch.ones(4), torch.ones(4), torch.ones(4, 1)).position == 1


def test_a_size_that_the_kernel_decides_is_not_blamed_on_the_allocation(project):
    def program():
        (operator,) = (found for found in Project(project.root, "Ascend910B").operators if found.name == OP)
        return Program(operator, read_sources(operator))

    assert [call.node.code for call in makers_of(program(), 0)] == ["at::empty_like(values)"]
    assert not is_sized_by_data(program(), 0)
    project.edit(project.host(OP), "output;\n}\n\n}", "output.narrow(0, 0, gates.item<int>());\n}\n}")
    assert is_sized_by_data(program(), 0)


@pytest.mark.slow
def test_a_flat_output_is_blamed_where_it_is_made(project):
    project.mended().edit(project.host(OP), "at::empty_like(values)", "at::empty({values.numel()}, values.options())")
    report = project.report("debug", OP)
    cause = report["findings"][0]
    assert (cause["kind"], "at::empty(" in project.line(cause)) == ("output-shape", True)
    assert "+    at::Tensor output = at::empty(x.sizes(), values.options());" in report["patch"]
    assert report["verification"] == "existing-tests-only"


def test_other_inputs_say_nothing_of_a_failure_that_only_the_test_sees(project):
    test = project.mended().test_file(OP)
    test.write_text(test.read_text() + "    assert result.cpu().tolist()[0] > 100\n")
    report = project.report("isolate", OP, "--exp", "input", "--test", "777")
    (experiment,) = report["experiments"]
    assert (experiment["outcome"], "only the test" in experiment["conclusion"]) == ("not-applicable", True)


@pytest.mark.slow
def test_no_edit_is_a_lead_while_every_element_is_right(project):
    test = project.mended().test_file(OP)
    test.write_text(test.read_text() + "    assert result.cpu().tolist() == []\n")
    report = project.report("debug", OP, "--search-seconds", 10)
    assert ([finding["kind"] for finding in report["findings"]], report["rounds"]) == (["test-failure"], 1)
