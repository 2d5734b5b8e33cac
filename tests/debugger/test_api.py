"""The Python API, as far as it needs no compiler."""

import ascend_precision as ap
import numpy as np
import pytest
import torch
from ascend_precision.debugger.commands.compare import CompareRequest
from support.projects import FAULTS


def test_the_public_names():
    functions, types = (
        {"debug", "compare", "review", "verify", "stress", "inspect"},
        {
            "Diagnosis",
            "Comparison",
            "Review",
            "Finding",
            "Place",
            "Analysis",
            "Verification",
            "Case",
            "StressResult",
            "Inspection",
            "Value",
        },
    )
    assert {name for name in dir(ap) if getattr(ap, name)} == functions | types


def test_compare_takes_tensors_arrays_and_files(tmp_path):
    expected = torch.arange(12.0).reshape(3, 4).bfloat16()
    wrong = expected.clone()
    wrong[1, 2] = torch.nan
    np.save(tmp_path / "expected.npy", expected.float().numpy())
    assert ap.compare(expected.T, expected.float().numpy().T)
    found = ap.compare(wrong, tmp_path / "expected.npy")
    assert (bool(found), found.analysis.mismatches, found.analysis.first_error) == (False, 1, (1, 2))
    assert ap.compare(expected + 1, expected, atol=1)
    assert not ap.compare(expected[:1], expected)
    missing = ap.compare(tmp_path / "none.npy", expected)
    assert (bool(missing), missing.status) == (False, "not-checked")


def test_review_gives_findings_and_bad_input_is_not_checked(project):
    op, faulty_text = FAULTS["gm-offset-error"]
    assert faulty_text in project.line(vars(ap.review(op, project=project.root).findings[0]))
    assert op in ap.debug("leaky_gat", project=project.root).reason


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ap.debug(backend="gpu"), "backend must be"),
        (lambda: ap.debug(search_seconds=-1), "search_seconds must be"),
        (lambda: ap.debug(project=3), "project must be"),
        (lambda: ap.review(["op"]), "op must be"),
        (lambda: ap.compare([1.0], np.ones(1)), "not list"),
        (lambda: ap.compare(np.ones(1), np.ones(1), rtol="1"), "rtol must be"),
        (lambda: ap.compare("x" * 5000, np.ones(1)), "too long|not a file"),
    ],
)
def test_a_bad_argument_of_the_api_is_not_checked(call, cause):
    result = call()
    assert (result.status, bool(result)) == ("not-checked", False)
    assert any(words in result.reason for words in cause.split("|"))


def test_an_unexpected_error_in_the_api_is_not_checked(monkeypatch, tmp_path):
    def broken(request, context):
        context.report.status = "pass"
        raise KeyError("ours")

    monkeypatch.setattr(CompareRequest, "perform", broken)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = ap.compare(np.ones(1), np.ones(1))
    assert (result.status, "itself failed (KeyError" in result.reason) == ("not-checked", True)
