"""The JSON holds plain values only, under the keys that docs/commands.md gives."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from ascend_precision.core.finding import Related
from ascend_precision.core.kinds.memory import UB_OVERRUN
from ascend_precision.core.kinds.tiling import GM_OFFSET
from ascend_precision.core.lineage import InputRange, Provenance, Step
from ascend_precision.core.messages import say
from ascend_precision.core.signature import Mark
from ascend_precision.core.trace import Site
from ascend_precision.debugger.report.batch import Batch, OperatorResult
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.report.public import Diagnosis, from_json
from ascend_precision.debugger.report.to_json import batch_json, json_value, report_json
from support.projects import ROOT
from support.reports import at, finding_of, patched_report
from support.scripted_backend import KERNEL


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (say("Core {core} hangs.", core=3), "Core 3 hangs."),
        (GM_OFFSET, "gm-offset"),
        (UB_OVERRUN, "ub-overrun"),
        (Mark.TAIL_ONLY, "tail-only"),
        (at(7), {"file": KERNEL, "line": 7}),
        ({say("kernel"): (1, True, None)}, {"kernel": [1, True, None]}),
        (np.float32(0.5), 0.5),
        (np.float64(0.5), 0.5),
        (np.int64(3), 3),
        (np.bool_(True), True),
        (float("nan"), "NaN"),
        (np.float32("inf"), "Infinity"),
        (float("-inf"), "-Infinity"),
    ],
)
def test_a_value_becomes_plain(value, expected):
    converted = json_value(value)
    assert (converted, type(converted)) == (expected, type(expected))


@pytest.mark.parametrize("value", [Path("x"), b"x", {1}, object()])
def test_a_type_with_no_form_is_an_error(value):
    with pytest.raises(TypeError):
        json_value([value])


def test_an_empty_report_has_every_documented_key_and_no_other():
    section = (ROOT / "docs/commands.md").read_text().split("## JSON")[1].split("## Files")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    assert set(report_json(Report(None))) == set(re.findall(r"`(\w+)`", first_cells))


def test_a_finding_has_its_place_beside_its_other_keys():
    related = (Related(at(9), say("it shows here"), is_short_fill=True),)
    finding = finding_of(GM_OFFSET, 2, text="Wrong.", evidence=(say("Seen."),), related=related, rule="a-rule")
    assert report_json(Report("op", findings=[finding]))["findings"] == [
        {
            "file": KERNEL,
            "line": 2,
            "kind": "gm-offset",
            "severity": "error",
            "message": "Wrong.",
            "evidence": ["Seen."],
            "related": [{"file": KERNEL, "line": 9, "message": "it shows here"}],
            "rule": "a-rule",
            "confirmed": False,
        }
    ]


def test_the_instructions_of_one_call_are_one_step():
    call, unplaced = Site(1, (), (at(4),)), Site(2, ())
    steps = [Step(call, "Sigmoid", 0, 1), Step(call, "Sigmoid", 0, 2), Step(unplaced, "DataCopy", 0, 2)]
    provenance = Provenance(5, steps, [InputRange("x", 5, 1)], from_host=False, complete=True)
    assert report_json(Report("op", provenance=provenance))["provenance"] == {
        "element": 5,
        "steps": [
            {"file": KERNEL, "line": 4, "api": "Sigmoid", "core": 0, "on_cube": False, "tile": 2},
            {"file": None, "line": None, "api": "DataCopy", "core": 0, "on_cube": False, "tile": 2},
        ],
        "inputs": [{"argument": "x", "first": 5, "count": 1}],
        "from_host": False,
        "complete": True,
    }


def test_the_api_reads_its_result_from_the_json():
    data = json.loads(json.dumps(report_json(patched_report()), allow_nan=False))
    assert [(check["name"], check["passed"]) for check in data["checks"]] == [
        ("full test", True),
        ("other values", None),
    ]
    result = from_json(Diagnosis, data)
    assert (bool(result), result.findings[0].kind, result.findings[0].line) == (False, "gm-offset", 2)
    assert "+    Copy(x[tile * length]);" in result.patch


@pytest.mark.parametrize(
    ("statuses", "worst", "summary"),
    [
        (["pass"], "pass", "1 operator: 1 pass"),
        (["fixed", "pass", "pass"], "fixed", "3 operators: 2 pass, 1 fixed"),
        (["fixed", "not-checked"], "not-checked", "2 operators: 1 fixed, 1 not checked"),
        (["not-checked", "fail"], "fail", "2 operators: 1 not checked, 1 fail"),
    ],
)
def test_a_batch_has_the_worst_status(statuses, worst, summary):
    data = batch_json(Batch([OperatorResult("op", "op", "key", 1.0, {"status": status}) for status in statuses], {}))
    assert (data["status"], data["summary"]) == (worst, summary)
