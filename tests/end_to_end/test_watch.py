"""`--watch`, and the forms of a verdict that are for CI."""

import json
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from support.projects import COMMAND

OP = "leaky_gate"


def test_every_save_gives_a_new_verdict(project):
    words = ["timeout", "600", COMMAND, "verify", OP, "--watch"]
    with subprocess.Popen(
        words, cwd=project.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as watch:

        def next_verdict():
            lines = []
            while not (line := watch.stdout.readline()).startswith("Watching"):
                assert line
                lines.append(line)
            return "".join(lines)

        assert "\nFAIL  leaky_gate" in next_verdict()
        project.edit(project.kernel(OP), "gateGm[tile]", "gateGm[tile")
        assert "\nNOT CHECKED" in next_verdict()
        project.edit(project.kernel(OP), "gateGm[tile,", "gateGm[tile * TILE_LENGTH],")
        passing = next_verdict()
        watch.send_signal(signal.SIGINT)
        rest = watch.stdout.read()
    assert "leaky_gate.cpp has changed" in passing and "\nPASS  leaky_gate" in passing
    assert "ascend-precision stress leaky_gate" in passing
    assert (watch.returncode, "has changed" in rest) == (130, False)  # its own report is no change


@pytest.mark.slow
def test_sarif_and_junit_carry_the_verdict(project):
    done = project.run("debug", OP, "--format", "sarif")
    result = json.loads(done.stdout)["runs"][0]["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert (done.returncode, result["ruleId"], result["level"]) == (1, "gm-offset", "error")
    assert "gateGm[tile]" in project.line(
        {"file": place["artifactLocation"]["uri"], "line": place["region"]["startLine"]}
    )

    done = project.run("verify", OP, "--format", "junit")
    (suite,) = ElementTree.fromstring(done.stdout.encode())
    assert (done.returncode, suite.get("tests"), suite.get("failures")) == (1, "5", "3")


@pytest.mark.slow
def test_the_saved_table_never_outlives_its_pass(project):
    saved = project.root / f".ascend-precision/{OP}/verify.md"
    assert project.mended().run("verify", OP, "--format", "markdown").stdout == saved.read_text()
    assert "**pass**" in saved.read_text()
    project.edit(project.kernel(OP), "TILE_LENGTH], params, pad);\n        xQueue", "nonsense")
    assert project.run("verify", OP).returncode == 2
    assert "**not checked**" in saved.read_text()
