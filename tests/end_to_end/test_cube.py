"""Kernels for the Cube through the five phases and `stress`, and verdicts that hang on what is not published."""

import pytest
from support.projects import CUBE_FAULTS, ROOT, sampled

KINDS = {"k-loop-tail-lost": "cube-accumulate", "ring-slot-overwritten": "cross-core-sync"}
WHOLE_STEPS, ALL_STEPS = "step < depth / STEP", "step * STEP < depth"
RELEASE = "            CrossCoreSetFlag<2, PIPE_MTE2>(SLOT_IS_FREE);\n"


@pytest.fixture
def mended(project):
    project.edit(project.kernel("stepped_matmul"), WHOLE_STEPS, ALL_STEPS)
    return project


@pytest.mark.parametrize("case", sampled(CUBE_FAULTS, "k-loop-tail-lost"))
def test_a_worked_case_is_repaired(project, tmp_path, case):
    report = project.report("demo", case, cwd=tmp_path)
    (op, faulty_text), cause = CUBE_FAULTS[case], report["findings"][0]
    assert (report["status"], report["verification"], report["worked_cases"]) == ("fixed", "verified", [case])
    assert (cause["kind"], cause["confirmed"]) == (KINDS[case], True)
    assert faulty_text in project.line(cause)
    assert f"{op}.cpp:{cause['line']}" in (ROOT / "examples" / "cases" / f"{case}.md").read_text()
    assert [phase["ran"] for phase in report["phases"]] == [True] * 5
    assert any("in L1" in probe["note"] for probe in report["probes"])
    assert any("in L0C" in probe["note"] for probe in report["probes"])
    assert report["analysis"]["blocks"]["columns"] == 64


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("0, depth, BLOCK", "0, STEP, BLOCK", "takes the rows of `x` to be 128 elements apart, and they are 256"),
        ("wGm[column * depth + done]", "wGm[column * depth]", "reads k = 0 to 127 of `w` again"),
    ],
)
def test_a_misread_factor_is_put_in_words(mended, right, wrong, words):
    mended.edit(mended.kernel("stepped_matmul"), right, wrong)
    cause = mended.report("debug", "stepped_matmul")["findings"][0]
    assert cause["kind"] == "operand-layout"
    assert wrong in mended.line(cause)
    assert any(sentence in " ".join(cause["evidence"]) for sentence in (words, words.replace("`x`", "`w`")))


@pytest.mark.slow
def test_a_hang_says_at_which_size_it_starts(project):
    """With no slot ever released, each of 24 groups gets through two bands of 32 rows, and no more."""
    kernel = project.kernel("matmul_relu")
    project.edit(kernel, f"FULL);\n{RELEASE}", "FULL);\n")
    project.edit(
        kernel, "SLOTS; ++each) {\n            CrossCoreWaitFlag", "0; ++each) {\n            CrossCoreWaitFlag"
    )
    findings = project.report("debug", "matmul_relu", "--search-seconds", "1")["findings"]
    evidence = " ".join(sentence for finding in findings for sentence in finding["evidence"])
    assert "The hang starts at the shape [1537, 64]; [1536, 64] passes." in evidence


@pytest.mark.slow
def test_a_failure_within_the_orders_of_summation_gets_no_verdict(mended):
    test = mended.test_file("stepped_matmul")
    mended.edit(
        test, "x.float() @ w.float().T, rtol=1e-3, atol=1e-3", "(x.double() @ w.double().T).float(), rtol=0, atol=0"
    )
    report = mended.report("verify", "stepped_matmul")
    assert (report["exit"], report["status"]) == (2, "not-checked")
    assert "order of adding up" in report["reason"]

    mended.edit(mended.kernel("stepped_matmul"), "product.k = length;", "product.k = length - 1;")
    assert mended.report("verify", "stepped_matmul")["status"] == "fail"


@pytest.mark.slow
def test_stress_finds_the_lost_tail_that_the_tests_miss(project):
    project.edit(project.test_file("stepped_matmul"), ", (96, 80, 328)", "")
    assert project.report("verify", "stepped_matmul")["status"] == "pass"
    assert project.report("stress", "stepped_matmul", "--check", "shapes")["status"] == "fail"
    project.edit(project.kernel("stepped_matmul"), WHOLE_STEPS, ALL_STEPS)
    assert project.report("stress", "stepped_matmul", "--check", "shapes")["status"] == "pass"
