"""`stress` on torch functions, with a backend of our own whose faults are known."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.core.progress import Progress
from support.projects import Project

ROWS = "float32[4,16]"


@pytest.fixture(scope="session")
def toy():
    with open_runtime(Progress()) as runtime:
        libraries = os.pathsep.join(
            str(part.result()) for part in (runtime.engine, runtime.host_runtime, runtime.device)
        )
    return {"TOY_LIBRARIES": libraries, "PYTHONPATH": str(Path(__file__).with_name("modules"))}


@pytest.fixture
def stress(toy, tmp_path):
    def run(function, checks, *inputs, more=(), **environment):
        words = [f"--check={name}" for name in checks.split()] + [f"--input={given}" for given in inputs]
        words += ["--device", "toy", "--import", "toy_device", "--budget", "600", *more]
        return Project(tmp_path, lambda root: None).report("stress", function, *words, **toy | environment)

    return run


def found(report, severity="error"):
    assert report["stress"], report["reason"]
    return {f["kind"]: f for f in report["stress"]["failures"] if f["severity"] == severity}


def shape_of(failure):
    return failure["inputs"][0]["shape"]


def assert_reproduced(tmp_path, toy, *failures):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=line", *(failure["reproducer"] for failure in failures)]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | toy, capture_output=True, text=True)
    assert f"{len(failures)} failed in" in done.stdout
    assert done.stdout.count("AssertionError") >= len(failures), done.stdout


@pytest.mark.slow
def test_shapes_values_and_types(stress, toy, tmp_path):
    report = stress("torch.add", "shapes values dtypes", "float32[2,16]", "float32[2,16]")
    errors = found(report)
    assert report["exit"] == 1
    assert set(errors) >= {
        *("empty-input", "single-element", "exact-multiple", "non-contiguous", "storage-offset", "broadcast"),
        *("nan", "infinity", "integer-wraparound", "type-promotion", "float64-narrowed"),
    }
    assert "wrong-result" not in errors
    assert (shape_of(errors["exact-multiple"]), shape_of(errors["single-element"])) == ([1, 1024], [1, 1])
    cells = {tuple(cell["dtypes"]): cell for cell in report["stress"]["dtypes"]}
    results = [cells[types]["result"] for types in (("float32",), ("float16", "float32"), ("bool",), ("float64",))]
    assert results == ["right", "wrong-type", "refused", "wrong"]
    assert "161002: an aclnn call refuses an argument" in cells["bool",]["detail"]
    assert_reproduced(tmp_path, toy, *(errors[kind] for kind in ("nan", "non-contiguous", "type-promotion")))


@pytest.mark.slow
def test_division_and_a_device_that_narrows(stress):
    report = stress("torch.div", "values dtypes", ROWS, f"{ROWS}:1..2", TOY_FAULTS="narrowing")
    assert "int64, and PyTorch's is float32" in found(report)["integer-result"]["message"]
    assert "1e+300 does not survive a round trip" in found(report)["float64-narrowed"]["message"]
    assert {"subnormal", "signed-zero"} <= set(found(report, "warning"))


@pytest.mark.slow
def test_a_sum_in_half_precision_and_its_type_under_autocast(stress):
    errors = found(stress("torch.sum", "dtypes", "float32[32]:0.5..1"))
    assert "accumulates in float16" in errors["accumulation"]["message"]
    assert "the result is float16, and PyTorch's is float32" in errors["autocast-type"]["message"]


@pytest.mark.slow
def test_a_backward_pass_and_grad_scaler(stress, toy, tmp_path):
    errors = found(stress("torch.sigmoid", "values dtypes conventions", ROWS, TOY_FAULTS="scaler"))
    assert "takes the saved output for the input" in errors["backward-argument"]["message"]
    assert "GradScaler does not notice it" in errors["missed-overflow"]["message"]
    assert "holds 100" in errors["large-value"]["message"]
    assert_reproduced(tmp_path, toy | {"TOY_FAULTS": "scaler"}, errors["backward-argument"], errors["missed-overflow"])


def test_swapped_operands_that_equal_inputs_hide(stress):
    errors = found(stress("torch.sub", "values conventions", f"{ROWS}:1..1", f"{ROWS}:1..1"))
    assert errors["swapped-operands"]["message"].startswith("input and other are swapped")


@pytest.mark.slow
def test_swapped_parameters_and_a_hang_past_the_depth_of_a_queue(stress):
    more = ("--attr", "threshold=0.0", "--attr", "value=0.0", "--timeout", "3", "--runs", "2")
    errors = found(stress("torch.threshold", "conventions stability", ROWS, more=more))
    assert errors["swapped-parameters"]["message"].startswith("threshold and value are swapped")
    assert errors["hang"]["message"] == "It hangs from a size of 17 along axis 0; 16 passes."


@pytest.mark.slow
def test_an_ignored_parameter_and_a_race(stress):
    report = stress("torch.nn.functional.elu", "conventions stability", ROWS, more=("--runs", "6"))
    assert set(found(report)) == {"ignored-parameter", "race"}
    rows = {tuple(row["shape"]): row["passes"] for row in report["stress"]["stability"]}
    assert (rows[4, 16], rows[16, 16]) == (6, 4)


def test_a_bound_left_at_zero_and_a_limit(stress):
    more = ("--attr", "min=-1.0", "--runs", "2")
    errors = found(stress("torch.clamp_min", "values conventions stability", f"{ROWS}:-3..-0.1", more=more))
    assert "also clipped above 0" in errors["parameter-at-zero"]["message"]
    assert errors["size-limit"]["message"].endswith("from a size of 101 along axis 0; 100 passes.")


@pytest.mark.slow
def test_a_correct_operator_passes_on_the_samples_of_opinfo(stress):
    report = stress("torch.nn.functional.softplus", "shapes values dtypes conventions tests")
    assert (report["exit"], found(report)) == (0, {})
    assert {check["state"] for check in report["stress"]["checks"]} == {"clear"}
    assert {"rounding", "no-reference"} <= {cell["result"] for cell in report["stress"]["dtypes"]}


@pytest.mark.parametrize(
    ("function", "more", "said"),
    [
        ("torch.relu", (), "leaves aten::relu to the CPU"),
        ("torch.coz", (), "torch has no coz"),
        ("torch.cos", ("--device", "tpu9"), "--import"),
        ("torch.cos", ("--soc", "910B3"), "--soc is for an operator of a project"),
    ],
)
def test_what_cannot_be_checked_is_not_passed(toy, tmp_path, function, more, said):
    words = ("--device=toy", "--import=toy_device", f"--input={ROWS}", "--check=conventions", *more)
    report = Project(tmp_path, lambda root: None).report("stress", function, *words, **toy)
    assert report["exit"] == 2
    assert said in report["reason"]
