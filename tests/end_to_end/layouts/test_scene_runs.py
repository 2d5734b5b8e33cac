"""A scene test of simpler, whose kernel is right at its own size and hangs at a larger one."""

import shutil
from pathlib import Path

import pytest
from support.projects import Project


@pytest.fixture
def scene(tmp_path):
    return Project(tmp_path / "scene", lambda root: shutil.copytree(Path(__file__).with_name("scene"), root))


def test_it_passes_with_a_note_and_fails_with_other_parameters(scene):
    report = scene.report("verify", "chain")
    assert report["exit"] == 0 and any("dependencies between tasks" in note for note in report["notes"])
    report = scene.report("verify", "chain", "--attr", "length=200")
    assert (report["exit"], report["findings"][0]["kind"]) == (1, "hang")
    assert "wait_flag" in scene.line(report["findings"][0])


def test_stress_finds_where_the_hang_starts_and_the_constant_input(scene):
    found = {failure["kind"]: failure["message"] for failure in scene.report("stress", "chain")["stress"]["failures"]}
    assert "length=129" in found["hang"] and "3 blocks of block=64" in found["hang"]
    assert "x is all 1" in found["degenerate-test"]
