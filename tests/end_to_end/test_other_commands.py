"""isolate, instrument, review, run and compare on their own, and the wheel."""

import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from support.projects import FAULTS, ROOT

OP = "leaky_gate"


@pytest.mark.slow
def test_isolate_finds_its_operator_from_the_folder_or_the_last_run(project):
    here = project.report("isolate", "--exp", "blockdim", cwd=project.kernel("row_center").parent)
    assert (here["exit"], here["operator"], here["experiments"][0]["outcome"]) == (0, "row_center", "passes")
    project.run("debug", OP)
    assert (project.root / ".ascend-precision" / ".gitignore").read_text() == "*\n"
    assert json.loads((project.root / ".ascend-precision" / OP / "report.json").read_text())["schema"] == 1
    last = project.report("isolate", "--exp", "blockdim")
    assert (last["operator"], last["experiments"][0]["outcome"]) == (OP, "still-fails")


@pytest.mark.slow
def test_one_core_is_tried_by_editing_a_fixed_count(project):
    project.edit(project.host("row_center"), "std::min(rows, VectorCores())", "48")
    project.edit(project.test_file("row_center"), "(1, 64), (16, 301), ", "")
    (experiment,) = project.report("isolate", "row_center", "--exp", "blockdim")["experiments"]
    assert experiment["outcome"] == "passes"
    assert "the 48 at op_host/row_center.cpp" in experiment["conclusion"]


def test_experiments_do_not_break_a_correct_operator(project):
    """The test also subtracts by hand, and its reference is too coarse for the vendor's standard."""
    project.mended().edit(
        project.test_file(OP),
        "    torch.testing.assert_close(result.cpu(), F.leaky_relu(x, 0.1) * gate)",
        "    expected = (F.leaky_relu(x, 0.1) * gate).bfloat16().float()\n"
        "    assert torch.allclose(result.cpu(), expected, rtol=1e-2), (result.cpu() - expected).abs().max()\n"
        "    print((result.cpu() - expected).abs().max())",
    )
    report = project.report("isolate", OP)
    assert (report["exit"], [experiment["outcome"] for experiment in report["experiments"]]) == (0, ["passes"] * 4)


@pytest.mark.slow
def test_the_soc_sets_the_number_of_cores(project):
    """240 rows divide evenly among 48 cores and among 40; 96 only among 48."""
    project.edit(project.test_file("row_center"), "(100, 256), (240, 128), (7, 77, 512)", "(96, 256), (240, 128)")
    assert project.report("verify", "row_center")["exit"] == 0
    assert project.report("verify", "row_center", "--soc", "Ascend910B4")["tests"] == {"passed": 3, "failed": 1}


@pytest.mark.slow
def test_probes_print_only_with_the_macro_and_come_out_whole(project):
    original = project.mended().snapshot()
    assert project.run("instrument", OP).returncode == 0
    probed = project.snapshot()
    assert project.run("instrument", OP).returncode == 0
    assert project.snapshot() == probed != original

    command = [
        "run",
        "--op",
        OP,
        "--",
        sys.executable,
        "-B",
        "-m",
        "pytest",
        "-s",
        "-p",
        "no:cacheprovider",
        "-k",
        "777",
        project.test_file(OP),
    ]
    silent = project.run(*command)
    assert (silent.returncode, "DumpTensor" in silent.stdout) == (0, False)
    cmake = project.root / "csrc" / "CMakeLists.txt"
    cmake.write_text(cmake.read_text() + "ascendc_compile_definitions(example_kernels PRIVATE -DDEBUG_PRECISION)\n")
    printing = project.run(*command)
    assert printing.returncode == 0
    assert [line[17] for line in printing.stdout.splitlines() if line.startswith("DumpTensor")] == list("00112")

    assert project.run("instrument", OP, "--remove").returncode == 0
    assert project.kernel(OP).read_bytes() == original[project.kernel(OP)]


def test_review_needs_no_compiler(project):
    report = project.report("review", OP, CXX="no-such-g++")
    assert FAULTS["gm-offset-error"][1] in project.line(report["findings"][0])
    assert (report["exit"], report["findings"][0]["severity"]) == (0, "warning")


def test_review_as_sarif_and_explained(project):
    (run,) = json.loads(project.run("review", OP, "--format", "sarif").stdout)["runs"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    line = project.line({"file": place["artifactLocation"]["uri"], "line": place["region"]["startLine"]})
    assert FAULTS["gm-offset-error"][1] in line
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert "Not flagged:" in project.run("review", "--explain", run["results"][0]["ruleId"]).stdout
    assert "Did you mean zero-tail" in project.run("review", "--explain", "zero-tale").stderr


@pytest.mark.slow
def test_run_passes_the_status_on_and_works_outside_a_project(project, tmp_path):
    program = "import torch; raise SystemExit(int(torch.ones(7, device='npu').sum()))"
    assert project.run("run", "--", sys.executable, "-c", program, cwd=tmp_path).returncode == 7
    assert project.run("run", "--", "no-such-command").returncode == 2


@pytest.mark.slow
def test_under_run_a_missing_event_really_gives_wrong_output(project):
    command = ["--op", "squared_diff", "--", sys.executable, project.test_file("squared_diff")]
    racing = project.run("run", *command)
    assert (racing.returncode, "wrong for 200003 elements" in racing.stderr) == (1, True)
    assert project.run("run", "--seed", "0", *command).returncode == 0


@pytest.mark.slow
def test_host_code_may_use_all_of_torch(project):
    """Our light <torch/extension.h> has no autograd, so this takes the slow road to the real one."""
    project.mended().edit(project.host(OP), '#include "launch.h"', '#include "launch.h"\n#include <torch/all.h>')
    project.edit(project.host(OP), "    int64_t share", "    torch::autograd::variable_list unused;\n    int64_t share")
    assert project.report("verify", OP)["exit"] == 0


@pytest.mark.slow
def test_compare(project, tmp_path):
    expected = np.linspace(1, 2, 64, dtype=np.float32).reshape(4, 16)
    np.save(tmp_path / "expected.npy", expected)

    def compared(actual, *options):
        torch.save(torch.as_tensor(actual), tmp_path / "actual.pt")
        return project.report("compare", tmp_path / "actual.pt", tmp_path / "expected.npy", *options)

    assert compared(expected * np.float32(1 + 1e-6))["exit"] == 0
    wrong = expected.copy()
    wrong[2, 3] += 0.5
    analysis = compared(wrong)["analysis"]
    assert (analysis["mismatches"], analysis["first_error"]["coord"]) == (1, [2, 3])
    assert analysis["max_abs_err"] == pytest.approx(0.5)
    assert compared(expected * np.nan)["analysis"]["first_error"]["actual"] == "NaN"
    assert compared(expected[0])["exit"] == 1
    (tmp_path / "cut.npy").write_bytes((tmp_path / "expected.npy").read_bytes()[:-9])
    assert project.report("compare", tmp_path / "cut.npy", tmp_path / "expected.npy")["exit"] == 2


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    folders = ("backends", "core", "debugger", "emulator", "examples", "instrument", "phases", "projects")
    source = tmp_path / "source"
    for folder in folders:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {f"ascend_precision/{path.relative_to(source)}" for path in source.rglob("*") if path.is_file()}
    wanted.remove("ascend_precision/debugger/package/__init__.py")
    wanted.add("ascend_precision/__init__.py")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source],
        check=True,
        capture_output=True,
    )
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name for name in names if ".dist-info/" not in name} == wanted
