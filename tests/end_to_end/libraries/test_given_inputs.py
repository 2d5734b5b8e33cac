"""With no test of its own, an operator of any layout is checked on what the command line gives."""

import numpy as np
import pytest
from support.library import KERNEL, RIGHT, WRONG, library, operator_files
from support.projects import Project
from support.trees import copy_sample

pytestmark = pytest.mark.slow


def test_a_torch_extension_is_debugged_from_inputs_and_its_script_is_written(project):
    project.test_file("squared_diff").unlink()
    (project.root / "reference.py").write_text("def squared(a, b): return (a - b) ** 2")
    given = ("squared_diff", "--reference", "reference.py:squared", *("--input", "float32[70000]") * 2)
    assert project.report("analyze", *given, "--write-script")["status"] == "fail"
    report = project.report("verify", "squared_diff")
    assert report["status"] == "fail", report["reason"]
    assert "debug_squared_diff_precision.py" in report["failing_case"]["test"]


def test_a_direct_launch_takes_inputs_and_attributes_by_their_names(tmp_path):
    project = Project(tmp_path / "direct", lambda root: copy_sample("direct", tmp_path))
    (project.root / "reference.py").write_text("def halves(x, parts): return x[:, :8] - x[:, 8:], x[:, :8] + x[:, 8:]")
    report = project.report(
        "verify", "--reference", "reference.py:halves", "--input", "x=float32[1,16]", "--attr", "parts=2"
    )
    assert report["status"] == "fail", report["reason"]
    assert report["failing_case"]["inputs"][0]["shape"] == [1, 16]


def test_an_output_can_be_given_its_starting_value(tmp_path):
    reference = {"reference.py": "def added(x, y): return y + 2 * x"}
    project = library(tmp_path, operator_files(formula=f"to.GetValue(i) + {RIGHT}") | reference)
    given = ("--reference", "reference.py:added", "--input", "float32[8]", "--input", "y=float32[8]")
    report = project.report("verify", *given)
    assert report["status"] == "pass", report["reason"]


def test_a_model_with_no_model_new_is_held_against_the_op_def(tmp_path):
    model = """import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x
def get_inputs():
    return [torch.randn(4, 6)]
"""
    project = library(tmp_path, operator_files() | {"math/scale/model.py": model})
    report = project.report("verify", "scale")
    assert report["status"] == "pass", report["reason"]
    project.edit(project.root / KERNEL, RIGHT, WRONG)
    assert project.report("verify", "scale")["status"] == "fail"


def test_a_program_in_src_is_given_its_arguments_inputs_and_golden_file(tmp_path):
    project = Project(tmp_path / "program", lambda root: copy_sample("program", tmp_path))
    source = (project.root / "ramp.asc").read_text()
    event = "AscendC::{}Flag<AscendC::HardEvent::MTE2_V>(EVENT_ID0);"
    source = source.replace("    AscendC::Adds(", event.format("Set") + event.format("Wait") + "AscendC::Adds(")
    source = source.replace("int main() {", "int main(int, char** words) {").replace("1.5f", "float(atof(words[1]))")
    files = {"ramp/src/ramp.asc": source.replace("BLOCKS", "1"), "reference.py": "def stepped(x): return x + 7"}
    project = library(tmp_path, files)
    x = np.arange(128, dtype=np.float32)
    x.tofile(project.root / "x.bin")
    (x + 7).tofile(project.root / "golden.bin")
    by_function = ("--input", "input/x.bin=float32[128]", "--reference", "reference.py:stepped")
    report = project.report("verify", "ramp", "--args", "7", *by_function)
    assert report["status"] == "pass", report["reason"]
    by_files = ("--input", "input/x.bin=x.bin", "--golden", "float32:golden.bin")
    report = project.report("verify", "ramp", "--args", "8", *by_files)
    assert report["status"] == "fail", report["reason"]
