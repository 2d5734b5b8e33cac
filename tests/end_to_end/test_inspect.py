"""`inspect`, on inputs from which every value follows by hand."""

import json
import re
import shutil

import ascend_precision
import numpy as np
import pytest
import torch
from support.projects import ROOT, Project

OP = "row_center"
ROWS, WIDTH = 96, 16
TEST = f"""
import torch, torch_npu, example_ops

def test_rows():
    x = (torch.arange({ROWS * WIDTH}.0) ** 0.5).reshape({ROWS}, {WIDTH})
    torch.testing.assert_close(torch.ops.npu.row_center(x.npu()).cpu(), x - x.mean(1, keepdim=True))
"""
X = (torch.arange(float(ROWS * WIDTH)) ** 0.5).reshape(ROWS, WIDTH).numpy()


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Each of 48 cores has two rows, and the mean of its second is too large by 1."""
    project = Project(tmp_path_factory.mktemp("rows") / "project")
    project.test_file(OP).write_text(TEST)
    kernel = project.kernel(OP)
    project.edit(kernel, "Center(inverseColumns);", "Center(inverseColumns, row);")
    project.edit(kernel, "Center(float inverseColumns) {", "Center(float inverseColumns, int extra) {")
    project.edit(kernel, "* inverseColumns;", '* inverseColumns + extra;\n        printf("mean %d\\n", extra);')
    project.edit(
        kernel, "        yQueue.EnQue(y);", "        if (width < 0) {\n Abs(y, y, width);\n}\n yQueue.EnQue(y);"
    )
    project.edit(project.host(OP), "    EXEC_KERNEL_CMD", '    printf("from the host\\n");\n    EXEC_KERNEL_CMD')
    return project


def line_of(path, text):
    (number,) = (number for number, line in enumerate(path.read_text().split("\n"), 1) if text in line)
    return f"{path.parent.name}/{path.name}:{number}"


def by_name(report):
    return {value["name"]: value for value in report["values"]}


def test_a_scalar_and_its_tensors_on_any_core_and_visit(rows):
    before, at = rows.snapshot(), line_of(rows.kernel(OP), "float mean")
    shown = ("--show", "mean", "--show", "sum", "--show", "x")
    report = rows.report(
        "inspect", OP, "--at", at, *shown, "--core", 5, "--visit", 1, "--save", rows.root.parent / "out"
    )
    mean, total, x = by_name(report).values()
    assert (report["exit"], report["status"], rows.snapshot()) == (0, "fail", before)
    assert (mean["core"], mean["visit"], mean["visits"], mean["dtype"]) == (5, 1, 2, "float32")
    assert mean["values"] == pytest.approx([X[11].mean() + 1])
    assert (mean["reference"]["values"], mean["reference"]["differs"]) == (pytest.approx([X[11].mean()]), [[0, 0]])
    assert (total["values"][0], total["poisoned"]) == (pytest.approx(X[11].sum()), [[1, 7]])
    assert (x["reference"]["start"], x["reference"]["differs"]) == ([11, 0], [])
    np.testing.assert_array_equal(np.load(rows.root.parent / "out/x.npy")[:WIDTH], X[11])
    assert report["next_steps"][0]["command"][-4:] == ["--core", "0", "--visit", "1"]


def test_host_code_through_the_python_api(rows):
    at = line_of(rows.host(OP), "EXEC_KERNEL_CMD")
    found = ascend_precision.inspect(OP, project=rows.root, at=at, show=["x", "x.sizes()", "inverseColumns"])
    x, sizes, inverse = found.values
    assert (x.core, x.shape, sizes.values, inverse.values) == (None, [ROWS, WIDTH], [ROWS, WIDTH], [1 / WIDTH])
    np.testing.assert_array_equal(np.float32(x.values), X.ravel())


@pytest.mark.parametrize(
    ("text", "more", "said"),
    [
        ("float mean", ["--show", "variance"], "In scope: mean, sum, y, x, extra"),
        ("float mean", ["--show", "xQueue.DeQue<float>()"], "give a name"),
        ("TPipe pipe", [], "lies in no function"),
        ("Abs(y", [], "never ran"),
        pytest.param("float mean", ["--show", "oneRow"], "`oneRow` means nothing", marks=pytest.mark.slow),
        pytest.param("float mean", ["--core", 48], "These did: 0-47", marks=pytest.mark.slow),
        pytest.param("float mean", ["--visit", 2], "the last is 1", marks=pytest.mark.slow),
    ],
)
def test_what_cannot_be_shown_is_explained(rows, text, more, said):
    report = rows.report("inspect", OP, "--at", line_of(rows.kernel(OP), text), *more)
    assert (report["exit"], report["values"]) == (2, [])
    assert said in report["reason"]


@pytest.mark.parametrize(
    ("at", "said"), [("row_center.cpp:9", "Give more"), ("a.cpp:1", "no source"), ("9", "FILE:LINE")]
)
def test_a_place_that_names_no_one_line(rows, at, said):
    assert said in rows.report("inspect", OP, "--at", at)["reason"]


def test_the_operators_own_output_and_every_case_are_in_the_reports(rows):
    done = rows.run("verify", OP)
    assert "from the host\n  [AIV Block 0/48] mean 0\n" in done.stdout
    assert "[AIV Block 0/48] mean 1" in (rows.root / f".ascend-precision/{OP}/verify.md").read_text()
    (case,) = ascend_precision.verify(OP, project=rows.root).cases
    (output,) = case.outputs
    relative = 1 / (np.abs(X - X.mean(1, keepdims=True))[1::2] + 1e-7)
    assert (case.outcome, output["mismatches"], output["mean_abs_err"]) == (
        "failed",
        X.size / 2,
        pytest.approx(0.5, 1e-3),
    )
    assert output["mean_rel_err"] == pytest.approx(relative.mean() / 2, rel=0.02)


@pytest.mark.slow
def test_debug_shows_the_output_and_the_values_by_line(rows):
    done = rows.run("debug", OP)
    saved = rows.root / ".ascend-precision" / OP
    for text in (done.stdout, (saved / "report.md").read_text(), (saved / "report.html").read_text()):
        assert "[AIV Block 0/48] mean 0" in text
    assert "mean 1" in json.loads((saved / "report.json").read_text())["printed"]["text"]
    assert '<p class="departs"><code>mean</code> is ' in (saved / "report.html").read_text()


@pytest.mark.slow
def test_values_before_a_crash_of_the_host(project):
    project.test_file(OP).write_text(TEST)
    project.edit(
        project.host(OP), "    EXEC_KERNEL_CMD", "    int known = 7;\n    __builtin_trap();\n    EXEC_KERNEL_CMD"
    )
    report = project.report("inspect", OP, "--at", line_of(project.host(OP), "int known"))
    assert by_name(report)["known"]["values"] == [7]


@pytest.mark.slow
def test_the_cubes_matrices_are_unpacked(project):
    op = "stepped_matmul"
    at = line_of(project.kernel(op), "Mmad(sum")
    values = by_name(project.report("inspect", op, "--at", at))
    total, left, right = (
        np.reshape(values[name]["values"], values[name]["shape"]) for name in ("sum", "left", "right")
    )
    assert [values[name]["place"] for name in ("sum", "left", "right")] == ["L0C", "L0A", "L0B"]
    np.testing.assert_allclose(total, left @ right, atol=1e-3)
    assert (values["left"]["reference"]["step"], values["left"]["reference"]["differs"]) == ("x", [])


@pytest.mark.slow
def test_a_registered_tiling_is_shown_whole_on_both_sides(tmp_path):
    source = ROOT / "tests/end_to_end/layouts/projects/registered"
    project = Project(tmp_path / "registered", lambda root: shutil.copytree(source, root))
    host, kernel = (project.root / f"ScaleShift/{side}/scale_shift.cpp" for side in ("op_host", "op_kernel"))
    (name,) = re.findall(r"GET_TILING_DATA\((\w+)", kernel.read_text())
    for at, shown in ((line_of(host, "SaveToBuffer"), "tiling"), (line_of(kernel, "GET_TILING_DATA("), name)):
        values = by_name(project.report("inspect", "--at", at, "--show", shown, "--test", "[333"))
        assert values[f"{shown}.split.total"]["values"] == [8 * 333]
