"""`--all`, on this machine and on a local Ray cluster."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.projects import COMMAND

EVENT = "".join(f"AscendC::{half}Flag<AscendC::HardEvent::MTE2_V>(EVENT_ID0);" for half in ("Set", "Wait"))
HAN = re.compile(r"[\u4e00-\u9fff]")
SAVED = Path(".ascend-precision/all-operators")


@pytest.fixture
def three(laid_out):
    """One that cannot be checked, one that fails, and one of the same name that passes."""
    project = laid_out("")
    for name in ("bundles", "direct", "registered"):
        shutil.rmtree(project.root / name)
    mended = shutil.copytree(project.root / "program", project.root / "x <&>" / "program")
    project.edit(mended / "ramp.asc", "AscendC::Adds", f"{EVENT}AscendC::Adds")
    return project


def statuses(report):
    return {entry["operator"]: entry["status"] for entry in report["operators"]}


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def wait_for(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise TimeoutError


@pytest.mark.slow
def test_an_interrupted_run_resumes_and_writes_every_format(three):
    process = subprocess.Popen([COMMAND, "verify", "--all"], cwd=three.root, stderr=subprocess.PIPE, text=True)
    assert "[1/3]" in process.stderr.readline()
    assert "[2/3]" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130

    done = three.run("verify", "--all", "--jobs", "2")
    assert done.returncode == 1
    assert "Resuming: 2 of 3" in done.stderr
    assert "[2/3]" not in done.stderr
    assert "3 operators: 1 not checked, 1 fail, 1 pass" in done.stdout
    lines = [json.loads(line) for line in (three.root / SAVED / "verify.jsonl").read_text().splitlines()]
    assert [(line["format"], line["report"]["status"]) for line in lines] == [
        (1, "not-checked"),
        (1, "fail"),
        (1, "pass"),
    ]
    (suite,) = ElementTree.parse(three.root / SAVED / "verify.xml").getroot()
    assert [(case.get("name"), [part.tag for part in case]) for case in suite] == [
        ("row_bias", ["error"]),
        ("program", ["failure"]),
        ("x <&>.program", []),
    ]
    assert not list((three.root / SAVED).glob("*unfinished*"))


def test_in_a_chinese_locale_the_lines_are_chinese_and_the_stored_results_english(three):
    shutil.rmtree(three.root / "x <&>")
    done = three.run("verify", "--all", "--jobs", "2", LANGUAGE="zh_CN")
    stored = (three.root / SAVED / "verify.jsonl").read_text()
    reports = [json.loads(line)["report"] for line in stored.splitlines()]
    assert [report["status"] for report in reports] == ["not-checked", "fail"]
    assert not HAN.search(str(reports))
    assert "headline" not in stored
    for operator in ("row_bias: ", "program: "):
        assert HAN.search(done.stdout.partition(operator)[2].partition("\n")[0])


def test_the_others_outlive_an_operator_whose_process_is_killed(three):
    shutil.rmtree(three.root / "program")
    process = subprocess.Popen([COMMAND, "verify", "--all", "--json"], cwd=three.root, stdout=subprocess.PIPE)
    os.kill(wait_for(lambda: children_of(process))[0], signal.SIGKILL)
    report = json.loads(process.communicate()[0])
    assert (process.returncode, statuses(report)) == (2, {"row_bias": "not-checked", "program": "pass"})
    assert "without a report" in report["operators"][0]["reason"]


@pytest.mark.slow
def test_a_ray_cluster_returns_the_reports_and_the_patches(three):
    shutil.rmtree(three.root / "x <&>")
    report = three.report("debug", "--all", "--ray", "local", "--jobs", "1")
    assert (report["exit"], statuses(report)) == (1, {"row_bias": "not-checked", "program": "fail"})
    assert "MTE2_V" in (three.root / report["operators"][1]["files"]["patch"]).read_text()
