"""What users stored with a release opens in this one."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest

REPRODUCER = ".ascend-precision/blend/test_blend_reproducer.py"
SCRIPT = "csrc/ops/blend/test/debug_blend_precision.py"
FAULTY_KERNEL = "4acf8be38f417dadaeb852709e131d9bf34d2040f92bba0273088bd167f074cc"


def missing_keys(stored, current, path=""):
    """Lists the keys of a stored report that a current one lacks, at any depth where both have something."""
    if isinstance(stored, list) and isinstance(current, list) and stored and current:
        return missing_keys(stored[0], current[0], f"{path}[]")
    if not isinstance(stored, dict):
        return []
    if not isinstance(current, dict):
        return [path]
    missing = [f"{path}.{key}" for key in stored if key not in current]
    for key in stored.keys() & current.keys():
        missing += missing_keys(stored[key], current[key], f"{path}.{key}")
    return missing


def test_a_key_that_is_gone_would_be_noticed():
    stored, current = {"a": [{"b": 1}], "c": {"d": 2}}, {"a": [{"e": 1}], "c": None}
    assert sorted(missing_keys(stored, current)) == [".a[].b", ".c"]


def test_undo_takes_back_the_stored_patch_of_the_last_operator(patched):
    shutil.copytree(patched.root / "csrc/ops/blend", patched.root / "csrc/ops/another")
    report = patched.report("undo")
    assert (report["exit"], report["operator"]) == (0, "blend")
    assert hashlib.sha256(patched.kernel("blend").read_bytes()).hexdigest() == FAULTY_KERNEL


def test_the_stored_patch_applies(faulty, v1):
    patch = (v1 / "project/.ascend-precision/blend/fix.patch").read_bytes()
    subprocess.run(["patch", "-p1"], input=patch, cwd=faulty.root, check=True, capture_output=True)
    assert faulty.kernel("blend").read_bytes() == (v1 / "project/csrc/ops/blend/op_kernel/blend.cpp").read_bytes()


@pytest.mark.slow
def test_the_reproducer_and_the_script_pass_on_the_patched_kernel(patched):
    done = patched.run("run", "--", sys.executable, "-m", "pytest", "-q", REPRODUCER, SCRIPT)
    assert done.returncode == 0
    assert "2 passed" in done.stdout


@pytest.mark.parametrize("test", [REPRODUCER, SCRIPT])
def test_the_reproducer_and_the_script_fail_on_the_faulty_kernel(faulty, test):
    report = faulty.report("verify", "blend", "--test", test)
    assert (report["exit"], report["tests"]) == (1, {"failed": 1})


def test_the_captured_case_fails_only_on_the_device_once_patched(patched, v1):
    report = patched.report("debug", "--case", v1 / "blend-case.zip")
    assert (report["exit"], report["findings"][0]["kind"]) == (1, "device-only")


def test_the_captured_case_is_debugged_and_the_report_keeps_its_keys(faulty, v1):
    report = faulty.report("debug", "--case", v1 / "blend-case.zip", "--all-phases")
    assert (report["exit"], report["agreement"]["agree"]) == (1, True)
    assert (report["findings"][0]["line"], report["verification"]) == (29, "verified")

    stored = json.loads((v1 / "project/.ascend-precision/blend/report.json").read_bytes())
    saved = json.loads((faulty.root / ".ascend-precision/blend/report.json").read_bytes())
    assert saved["schema"] == stored["schema"]
    assert missing_keys(stored, saved) == []


def test_an_unfinished_run_of_all_operators_is_taken_up(faulty):
    folder = faulty.root / ".ascend-precision/all-operators"
    stored = json.loads((folder / "verify.jsonl").read_bytes())
    shutil.copy(folder / "verify.jsonl", folder / "verify.unfinished.jsonl")
    report = faulty.report("verify", "--all")
    assert report["exit"] == 1
    assert {"schema", "status", "summary", "files", "operators"} <= report.keys()
    assert missing_keys(stored, json.loads((folder / "verify.jsonl").read_bytes())) == []
