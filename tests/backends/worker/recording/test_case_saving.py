"""A saved case has what a replay needs, and says so when it has not."""

import pytest
import torch
from ascend_precision.backends.worker.cases.calls import SavedCall
from ascend_precision.backends.worker.cases.saved_case import SavedCase
from ascend_precision.backends.worker.recording.case_saving import save_case
from ascend_precision.backends.worker.recording.reference_recipes import has_unsteady_reference
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.tolerance import Tolerance
from support.toy_backend import context_in, record

X = torch.linspace(1, 2, 12).reshape(3, 4)
OTHER_CALL = SavedCall.of(("toy", "scale"), (torch.ones(2, 2), 2.5), {})


def scaled():
    return torch.ops.toy.scale(X, 2.5)


def recorded(body):
    return record(body, kernel=torch.add)  # which is wrong


@pytest.fixture
def save(tmp_path):
    def save(body, **fields):
        case = save_case("test_it", False, recorded(body), context_in(tmp_path, **fields), tmp_path / "case")
        return case, SavedCase.read(case.saved)

    return save


def test_a_case_has_the_call_the_tolerance_and_the_reference(save):
    case, saved = save(lambda: torch.allclose(scaled(), X * 2.5, rtol=1e-3, atol=1e-4))
    assert (case.arguments, case.numbers) == ((TensorInfo((3, 4), "float32"), 2.5), (2.5,))
    assert (case.tolerance, case.output) == (Tolerance(1e-3, 1e-4), 0)
    assert (case.self_contained, case.no_reference) == (True, None)
    assert saved.expected_for(OTHER_CALL).tolist() == [[2.5, 2.5], [2.5, 2.5]]


def test_what_the_test_computes_from_the_output_is_replayed_too(save):
    case, saved = save(lambda: torch.allclose(scaled().sum(-1), (X * 2.5).sum(-1)))
    assert case.output is None
    assert saved.actual_in([torch.ones(2, 3)]).tolist() == [3, 3]


def test_a_case_with_no_comparison_cannot_judge_a_replay(save):
    case, _ = save(scaled)
    assert (case.self_contained, case.tolerance, case.no_reference is None) == (False, None, False)


def through_numpy():
    torch.allclose(scaled(), torch.from_numpy(X.numpy() * 2.5))


@pytest.mark.parametrize(("formula", "is_taken"), [("x * factor", True), ("x - factor", False)])
def test_the_debug_scripts_reference_stands_in_only_if_it_agrees_with_the_test(save, tmp_path, formula, is_taken):
    (tmp_path / "script.py").write_text(f"def reference(x, factor): return {formula}")
    case, _ = save(through_numpy, script=str(tmp_path / "script.py"))
    assert (case.self_contained, case.no_reference is None) == (True, is_taken)


def test_a_reference_with_dropout_convicts_nobody():
    assert has_unsteady_reference(recorded(lambda: scaled().allclose(torch.dropout(X, 0.5, True))).comparison)
    assert not has_unsteady_reference(recorded(lambda: scaled().allclose(X * 2.5)).comparison)
