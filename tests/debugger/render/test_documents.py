"""The reports that are files: Markdown, HTML, SARIF, JUnit, and a case as Python."""

import ast
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ascend_precision.core.case import CaseCode, TensorInfo
from ascend_precision.core.evidence import Experiment, ProbeResult
from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.kinds.tiling import GM_OFFSET
from ascend_precision.core.messages import say, verbatim
from ascend_precision.core.operator import Operator
from ascend_precision.core.statistics import ComparedOutput, ErrorFigures
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.debugger.render.case_file import render_case
from ascend_precision.debugger.render.documents import html_report, markdown_report, verification_report
from ascend_precision.debugger.render.junit import batch_junit, report_junit
from ascend_precision.debugger.render.sarif import sarif_log
from ascend_precision.debugger.report.batch import OperatorResult
from ascend_precision.debugger.report.cases import CaseResult, Printed
from ascend_precision.debugger.report.model import PhaseRun, Report
from ascend_precision.debugger.report.to_json import report_json
from ascend_precision.debugger.server.compact import compact
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from support.reports import HOSTILE, at, finding_of, patched_report


def from_markdown(report):
    return MarkdownIt("gfm-like", {"linkify": False}).render(markdown_report(report))


@pytest.fixture(params=[html_report, from_markdown])
def page_of(request):
    return lambda report: BeautifulSoup(request.param(report), "html.parser")


def headings(page):
    return [heading.contents[0].strip() for heading in page.find_all("h2")]


def test_a_page_has_the_cause_with_its_code_and_the_patch(page_of):
    page = page_of(patched_report())
    assert headings(page)[:2] == ["Root cause", "Patch"]
    assert "Fails 1 of 2 tests on the emulator." in page.text
    assert "Nothing here has run on an NPU." in page.text
    assert "tile" in [code.text for code in page.find_all("code")]
    assert "+    Copy(x[tile * length]);" in page.text


def test_an_unconfirmed_line_is_not_called_the_root_cause(page_of):
    page = page_of(patched_report(findings=[finding_of(GM_OFFSET, 2)]))
    assert headings(page)[0] == "Likeliest cause, not confirmed"


def test_what_is_not_checked_shows_its_reason_and_no_finding(page_of):
    page = page_of(patched_report(status="not-checked", reason=verbatim(HOSTILE), patched=None))
    assert (headings(page), HOSTILE in page.text, page.find("script")) == ([], True, None)


def test_the_users_text_stays_text_in_every_part(page_of):
    hostile = verbatim(HOSTILE)
    report = patched_report(
        comment=HOSTILE,
        message=HOSTILE,
        notes=[hostile],
        phases=[PhaseRun(1, "probes", ran=False, summary=hostile)],
        experiments=[Experiment("sync", "passes", hostile, baseline=hostile, ruled_out=hostile)],
        probes=[ProbeResult(at(2), 0, 0, 0, "<b>", False, hostile, values=[1.0], expected=[2.0])],
    )
    page = page_of(report)
    assert page.find(["script", "a", "b", "img"]) is None
    # The message, the evidence, the source, both sides of the patch, the note, two cells and the probe.
    assert page.text.count(HOSTILE) >= 9


def test_sarif_escapes_what_it_would_read_as_a_placeholder_or_a_link():
    finding = Finding(GM_OFFSET, "warning", Location("a b/k.cpp", 7), verbatim("Use {n} in x[i](j)."), rule="zero-tail")
    (run,) = sarif_log([report_json(Report("op", "pass", findings=[finding], notes=[say("A note.")]))])["runs"]
    (result,) = run["results"]
    assert (result["ruleId"], result["level"]) == ("zero-tail", "warning")
    assert result["message"] == {"text": r"Use {{n}} in x\[i\](j)."}
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == ("a%20b/k.cpp", {"startLine": 7})
    assert run["invocations"][0]["toolExecutionNotifications"][0]["message"] == {"text": "A note."}
    assert all(rule["shortDescription"]["text"] in rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])


def test_in_junit_what_is_not_checked_is_an_error_and_not_a_skip():
    reports = (
        Report("a", "pass"),
        patched_report(message="Wrong <\x00>."),
        Report("c", reason=say("No test.\nAdd one.")),
    )
    results = [OperatorResult(report.operator, "ops", "key", 1.5, report_json(report)) for report in reports]
    (suite,) = ElementTree.fromstring(batch_junit("verify", results))
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [[(child.tag, child.get("message")) for child in case] for case in suite] == [
        [],
        [("failure", f"{at(2)}: Wrong <?>.")],
        [("error", "No test.")],
    ]


CASES = [
    CaseResult("t.py::test_a[8]", "passed", None, (), []),
    CaseResult("t.py::test_a[9]", "failed", verbatim("Not close.\nAt 8."), (), []),
    CaseResult("t.py::test_b", "broken", verbatim("No such file."), (), []),
    CaseResult("t.py::test_c", "skipped", verbatim("Slow."), (), []),
]


@pytest.mark.parametrize(
    ("status", "tags"),
    [("fail", ["failure", None, "failure", "error", "skipped"]), ("fixed", [None])],
)
def test_junit_has_the_verdict_and_each_test(status, tags):
    (suite,) = ElementTree.fromstring(report_junit("debug", report_json(patched_report(status=status, cases=CASES))))
    assert [next((child.tag for child in case), None) for case in suite] == tags
    assert suite.get("failures") == str(tags.count("failure"))


def test_sarif_never_shows_a_failure_or_a_lack_of_verdict_as_clean():
    def run_of(**fields):
        return sarif_log([report_json(patched_report(cases=CASES, **fields))])["runs"][0]

    (placed,) = run_of()["results"]
    assert placed["ruleId"] in {rule["id"] for rule in run_of()["tool"]["driver"]["rules"]}
    (unplaced,) = run_of(findings=[])["results"]
    assert (unplaced["level"], unplaced["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]) == (
        "error",
        "t.py",
    )
    assert run_of(status="not-checked", reason=say("No test."))["invocations"][0]["executionSuccessful"] is False
    assert run_of(status="fixed")["results"] == []


@pytest.mark.parametrize(
    ("outcome", "mismatches", "shown"),
    [("passed", 1, "1/4 (accepted by the test)"), ("passed", 0, "0/4"), ("failed", 1, "1/4")],
)
def test_differences_under_a_passing_test_are_explained(outcome, mismatches, shown):
    output = ComparedOutput(None, (), "float16", 4, mismatches, ErrorFigures(0.5, 0.25, 2.0, 0.125, 0))
    report = patched_report(cases=[CaseResult("t.py::test_a", outcome, None, (), [output])])
    assert f"| {shown} |" in verification_report(report).replace("\\", "")


@pytest.mark.parametrize(("length", "shortened"), [(200, []), (201, ["cases"])])
def test_an_agent_is_told_that_a_reason_was_cut(length, shortened):
    case = CaseResult("t.py::test_a", "failed", verbatim("x" * length), (), [])
    short = compact(report_json(Report("op", "fail", cases=[case])))
    assert (short["cases"][0]["reason"], short["shortened"]) == ("x" * 200, shortened)


def test_the_table_of_cases_keeps_the_users_text_as_text():
    output = ComparedOutput(
        None, (TensorInfo((4,), "float16"),), "float16", 4, 1, ErrorFigures(0.5, 0.25, 2.0, 0.125, 0)
    )
    case = CaseResult(f"t.py::{HOSTILE}|x", "failed", verbatim(HOSTILE), output.inputs, [output])
    report = patched_report(cases=[case], printed=Printed("t.py", HOSTILE, True))
    page = BeautifulSoup(MarkdownIt("gfm-like", {"linkify": False}).render(verification_report(report)), "html.parser")
    cells = [cell.text for cell in page.find_all("td")]
    assert cells == [f"{HOSTILE}|x", "float16[4]", "failed", "1.25e-01", "2.00e+00", "5.00e-01", "1/4"]
    assert (page.find("script"), "Nothing here has run on an NPU." in page.text) == (None, True)
    assert BeautifulSoup(html_report(report), "html.parser").find("script") is None


CODE = CaseCode(
    call="torch.ops.npu.op(x)",
    names=["x"],
    inputs=["x = torch.ones(4)"],
    reference=["return x"],
    expected=None,
    actual=["actual = returned[0]"],
    tolerance=Tolerance(0.0, 0.0),
    data={},
)


def test_no_text_can_leave_a_case_files_docstring():
    about = 'test_x["""\nimport os #\\"\x00\r\ud800\u2028 注释\\'
    module = ast.parse(render_case("torch.abs", CODE, verbatim(about)))
    assert ast.get_docstring(module, clean=False) == about + "\n"


def test_a_case_file_loads_the_operator_as_its_test_does(tmp_path):
    (tmp_path / "helpers.py").write_text("")
    (tmp_path / "test_op.py").write_text(
        "import os\nimport helpers\nimport my_ops\nSIZES = [1]\nHERE = os.path.dirname(__file__)\n"
        "def load():\n    torch.ops.load_library(HERE + '/op.so')\nload()\ndef test_op():\n    load()\n"
    )
    operator = Operator("op", tmp_path, ".", (), ("op",), (), (), ())
    lines = render_case(operator, CODE, say("A case."), Path("test_op.py"), Path("out")).splitlines()
    assert {"import my_ops  # noqa: F401", "HERE = os.path.dirname(TEST_FILE)", "def load():", "load()"} <= set(lines)
    assert not any("helpers" in line or "SIZES" in line for line in lines)
    assert any(line.startswith("TEST_FILE = ") and "'../test_op.py'" in line for line in lines)
