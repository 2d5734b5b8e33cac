"""The commands, options and Python API that release 0.1.0 documents are all still there."""

import dataclasses
import inspect
import json
import re
import subprocess
from pathlib import Path

import ascend_precision
import numpy as np
import pytest
from support.projects import COMMAND

OPTIONS = json.loads((Path(__file__).parent / "v1/options.json").read_bytes())
REQUIRED = inspect.Parameter.empty
# By function: its positional parameters, and then those that are given by name, each with its default.
FUNCTIONS = {
    "debug": (
        {"op": None},
        {
            "project": None,
            "apply": False,
            "test": None,
            "reference": None,
            "soc": None,  # still 910B, unless only Ascend 950 fits
            "backend": "cpu",
            "search_seconds": None,
        },
    ),
    "review": ({"op": None}, {"project": None, "soc": None}),
    "compare": ({"actual": REQUIRED, "expected": REQUIRED}, {"rtol": None, "atol": None}),
}
VERDICT = "status reason summary json"
ATTRIBUTES = {
    "Diagnosis": f"{VERDICT} findings analysis patch verification applied files",
    "Review": f"{VERDICT} findings",
    "Comparison": f"{VERDICT} analysis",
    "Finding": "file line message kind severity confirmed evidence related",
    "Place": "file line message",
    "Analysis": "elements mismatches max_abs_err mean_abs_err max_rel_err mean_rel_err first_error",
}


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_keeps_its_options(command):
    usage = subprocess.run([COMMAND, command, "--help"], capture_output=True, text=True, check=True).stdout
    assert set(OPTIONS[command]) <= set(re.findall(r"--?[\w-]+", usage))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_keeps_its_parameters_and_defaults(name):
    positional, named = FUNCTIONS[name]
    parameters = inspect.signature(getattr(ascend_precision, name)).parameters
    assert list(parameters)[: len(positional)] == list(positional)
    assert {name: parameters[name].default for name in positional | named} == positional | named


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_a_result_keeps_its_attributes(name):
    fields = {field.name for field in dataclasses.fields(getattr(ascend_precision, name))}
    assert set(ATTRIBUTES[name].split()) <= fields


def test_results_hold_plain_values_and_are_true_only_for_a_pass(project):
    wrong = ascend_precision.compare(np.array([1.0, 5.0]), np.array([1.0, 2.0]))
    assert not wrong
    assert (wrong.status, wrong.analysis.first_error, wrong.analysis.max_abs_err) == ("fail", (1,), 3.0)

    reviewed = ascend_precision.review("leaky_gate", project=project.root)
    finding = reviewed.findings[0]
    assert reviewed
    assert {type(text) for text in (reviewed.summary, finding.kind, finding.message, *finding.evidence)} == {str}
    assert json.loads(json.dumps(reviewed.json))["findings"][0]["kind"] == finding.kind

    unchecked = ascend_precision.review("no_such_operator", project=project.root)
    assert (unchecked.status, type(unchecked.reason)) == ("not-checked", str)
