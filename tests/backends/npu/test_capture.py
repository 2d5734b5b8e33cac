"""A case captured on a card, and replayed on the emulator."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.projects import FAULTS, Project

OP, FAULTY_TEXT = FAULTS["gm-offset-error"]
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def captured(tmp_path_factory, card):
    project = Project(tmp_path_factory.mktemp("with-a-card") / "project")
    subprocess.run([sys.executable, HERE / "build.py", OP], cwd=project.root, check=True)
    installed = shutil.move(project.root / "python" / "example_ops", project.root.with_name("site"))
    # A real build links the kernels into the one library.
    with open(installed / "example_ops" / "__init__.py", "a") as package:
        package.write('torch.ops.load_library(str(Path(__file__).parent / "lib" / "libexample_kernels.so"))\n')
    report = project.report("capture", OP, **card | {"PYTHONPATH": f"{card['PYTHONPATH']}:{installed}"})
    assert (report["exit"], report["analysis"]["first_error"]["index"]) == (1, 1024)
    return project.root / report["files"]["case"]


@pytest.mark.slow
def test_it_travels_without_its_test_and_gives_the_line(project, captured):
    with zipfile.ZipFile(captured) as archive:
        assert json.loads(archive.read("case.json"))["format"] == 1
        sizes = {entry.file_size for entry in archive.infolist() if entry.filename != "case.json"}
    assert sizes == {96 * 1024 * 4}
    project.test_file(OP).unlink()
    report = project.report("debug", "--case", captured)
    assert (report["exit"], report["operator"], report["agreement"]["agree"]) == (1, OP, True)
    assert FAULTY_TEXT in project.line(report["findings"][0])
    assert report["verification"] == "existing-tests-only"


def test_if_only_the_device_fails_that_is_no_pass(project, captured):
    report = project.mended().report("debug", OP, "--case", captured)
    assert (report["exit"], report["agreement"]["agree"], report["findings"][0]["kind"]) == (1, False, "device-only")
    assert report["analysis"]["first_error"]["index"] == 1024


@pytest.mark.slow
def test_a_file_that_cannot_be_used_says_why(project, captured, tmp_path):
    (tmp_path / "cut.zip").write_bytes(captured.read_bytes()[:5000])
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.writestr("case.json", '{"format": 2}')
    for name, said in (("cut.zip", "cut short"), ("newer.zip", "Upgrade"), ("none.zip", "Cannot read")):
        assert said in project.report("debug", "--case", tmp_path / name)["reason"]
    assert f"a case of {OP}" in project.report("debug", "softplus", "--case", captured)["reason"]
