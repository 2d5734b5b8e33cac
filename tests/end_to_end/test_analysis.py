"""`analyze`: contrasts, several outputs, tolerances, and the script that it writes."""

import sys

import pytest

OP = "leaky_gate"
SCRIPT = f"csrc/ops/{OP}/test/debug_{OP}_precision.py"
THROUGH_NUMPY = """
import numpy as np, torch
def test_numpy():
    x, gate = torch.randn(60, 1000), torch.rand(60, 1000)
    expected = np.where(x.numpy() < 0, 0.1 * x.numpy(), x.numpy()) * gate.numpy()
    np.testing.assert_allclose(torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.1).cpu().numpy(), expected, 1e-5, 1e-6)
"""


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def test_contrasts_and_the_place_of_the_first_error(project):
    report = project.report("analyze", "row_center")
    error, spread = report["analysis"]["first_error"], report["analysis"]["spread"]
    # 100 rows on 48 cores: the last four are left out, and the first size to show that is 49.
    assert (error["coord"], error["written"], error["placed_by"]) == ([96, 0], False, "trace")
    assert (spread["rows"]["ranges"], report["analysis"]["values"]["kind"]) == ([[96, 99]], "never-written")
    contrasts = by_name(report["contrasts"])
    assert "[49, 1]; [48, 1] passes" in contrasts["shape"]["conclusion"]
    assert (contrasts["input"]["outcome"], contrasts["dtype"]["outcome"]) == ("still-fails", "not-applicable")


@pytest.mark.slow
def test_a_tolerance_can_be_tightened_and_rounding_is_called_rounding(project):
    assert project.mended().report("analyze", OP, "--standard")["exit"] == 0
    project.edit(project.test_file(OP), "leaky_relu(x, 0.1) * gate", "leaky_relu(x * gate, 0.1)")
    assert project.report("analyze", OP)["exit"] == 0
    report = project.report("analyze", OP, "--rtol", "1e-9")
    assert (report["exit"], report["analysis"]["rounding_only"]) == (1, True)
    bounds = report["analysis"]["passing_tolerances"][0]
    assert project.report("analyze", OP, "--rtol", 2 * bounds["rtol"], "--atol", bounds["atol"])["exit"] == 0


@pytest.mark.slow
def test_every_output_is_measured_though_the_test_stops_at_the_first(project):
    project.edit(project.host(OP), "at::Tensor leaky_gate(", "std::tuple<at::Tensor, at::Tensor> leaky_gate(")
    project.edit(project.host(OP), "    return output;\n}", "    spare.mul_(2);\n    return {output, x.neg()};\n}")
    project.edit(project.host(OP), "        return output;", "        return {output, output};")
    project.edit(project.host(OP), "double slope)", "double slope, at::Tensor& spare)")
    register = project.root / "csrc/register.cpp"
    project.edit(register, "at::Tensor leaky_gate(", "std::tuple<at::Tensor, at::Tensor> leaky_gate(")
    project.edit(register, "double slope)", "double slope, at::Tensor& spare)")
    project.edit(register, "float slope) -> Tensor", "float slope, Tensor(a!) spare) -> (Tensor, Tensor)")
    project.test_file(OP).write_text("""
import torch
def test_three():
    x, gate, spare = torch.randn(96, 1024), torch.rand(96, 1024), torch.rand(50)
    kept = spare.npu()
    y, negated = torch.ops.npu.leaky_gate(x.npu(), gate.npu(), 0.1, kept)
    torch.testing.assert_close(y.cpu(), torch.nn.functional.leaky_relu(x, 0.1) * gate)
    assert torch.allclose(negated.cpu(), -x)
    torch.testing.assert_close(kept.cpu(), spare * 4)
""")
    outputs = {figures["output"]: figures for figures in project.report("analyze", OP)["outputs"]}
    assert list(outputs) == ["output 0", "output 1", "spare (in place)"]
    assert (outputs["output 0"]["first_error"]["index"], outputs["output 1"]["mismatches"]) == (1024, 0)
    assert outputs["spare (in place)"]["values"]["amount"] == pytest.approx(0.5)


@pytest.mark.slow
def test_the_script_runs_is_honoured_and_is_not_overwritten(project):
    before = project.snapshot()
    assert project.report("analyze", OP, "--write-script")["files"]["script"] == SCRIPT
    script = project.root / SCRIPT
    assert project.snapshot().keys() - before.keys() == {script}
    alone = project.run("run", "--op", OP, "--", sys.executable, SCRIPT)
    assert (alone.returncode, "Mismatched elements" in alone.stderr) == (1, True)

    script.write_text(edited := script.read_text().replace("(96, 1024)", "(200, 999)"))
    refused = project.report("analyze", OP, "--write-script")
    assert (refused["exit"], "--force" in refused["reason"], script.read_text()) == (2, True, edited)
    report = project.report("debug", OP, "--apply")
    assert (report["status"], report["failing_case"]["inputs"][0]["shape"]) == ("fixed", [200, 999])
    assert project.run("run", "--op", OP, "--", sys.executable, SCRIPT).returncode == 0


@pytest.mark.slow
def test_the_script_stores_what_cannot_be_written_and_then_takes_the_users_reference(project):
    project.test_file(OP).write_text(THROUGH_NUMPY)
    assert by_name(project.report("analyze", OP, "--write-script")["contrasts"])["shape"]["outcome"] == "not-applicable"
    stored = project.report("verify", OP, "--test", SCRIPT)
    assert (stored["exit"], stored["tests"]) == (1, {"failed": 1})
    formula = "torch.from_numpy(torch.where(x < 0, slope * x, x).numpy() * gate.numpy())"
    project.edit(project.root / SCRIPT, "return None\n", f"return {formula}\n")
    report = project.report("analyze", OP, "--test", "test_numpy")
    assert by_name(report["contrasts"])["shape"]["outcome"] == "passes"
