"""The budget, the choice of examples, the verdict, and the report of a run."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from ascend_precision.core import trial
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.kinds import stress as stress_kinds
from ascend_precision.core.kinds.kind import Kind
from ascend_precision.core.sample import Answer
from ascend_precision.debugger.commands.stress import conclude
from ascend_precision.debugger.render.page import Page
from ascend_precision.debugger.render.stress import print_stress
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.report.to_json import report_json
from ascend_precision.debugger.stress import run as run_module
from ascend_precision.debugger.stress.checks import CHECKS
from ascend_precision.debugger.stress.examples import choose_tests
from ascend_precision.debugger.target.options import Target
from support.scripted_stress import example, found, right, stressed

MANUAL = Path(__file__).parents[3] / "docs/stress.md"


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when a script says so."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(run_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def taking_a_second(clock, script=lambda sample: False):
    def slow(sample):
        clock.now += 1
        return script(sample)

    return slow


def concluded(run):
    report = Report("op")
    conclude(run, report, Target("op", device="toy"))
    return report


def test_each_check_gets_its_share_of_the_budget(clock):
    run = stressed("values dtypes", taking_a_second(clock), budget=19)
    assert [(check.calls, check.is_complete) for check in run.stress.checks] == [(10, False), (10, False)]


def test_a_call_that_the_budget_ends_is_no_hang(clock):
    def script(sample):
        return sample.operands[0].zero_row and Answer("hang")

    assert found(stressed("values", script, budget=5)) == {}
    assert found(stressed("values", script, budget=50)) == {"zero": "error"}


def test_a_budget_that_ends_during_the_first_calls_still_gives_a_verdict(clock):
    report = concluded(stressed("values", taking_a_second(clock), budget=0.5))
    assert (report.status, str(report.summary)) == ("pass", "no failure in 1 call on toy")


def test_an_example_that_fails_is_an_error_and_leaves_nothing_to_vary():
    run = stressed("shapes values", lambda sample: True)
    assert found(run) == {"wrong-result": "error"}
    assert [check.state for check in run.stress.checks] == ["found", "not-checked"]
    assert concluded(run).status == "fail"


def test_warnings_leave_a_pass():
    report = concluded(stressed("values", lambda sample: right(sample, flushed=1)))
    assert (report.status, [finding.kind.name for finding in report.findings]) == ("pass", ["subnormal"])
    assert str(report.summary).endswith("calls on toy, and 1 warning")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (lambda sample: Answer("refused"), "No check could be made"),
        (lambda sample: right(sample, on_cpu="aten::relu"), "toy leaves aten::relu to the CPU"),
    ],
)
def test_a_run_that_compared_nothing_is_no_pass(script, reason):
    with pytest.raises(NotChecked, match=reason):
        concluded(stressed("values", script))


def test_a_tiny_example_is_given_room():
    assert stressed("conventions", lambda sample: False, example(shape=(2, 3))).bases[0].shape == (2, 32)


def test_one_test_is_chosen_for_each_choice_of_types():
    def result(name, shape, dtype="float16", status="passed"):
        return trial.TestResult(name, status, launch_count=1, compared=True, inputs=[(TensorInfo(shape, dtype),)])

    results = [
        result("tiny", (2, 2)),
        result("flat", (100,)),
        result("small", (4, 32)),
        result("large", (64, 1024)),
        result("skipped", (4, 16), status="skipped"),
        result("single", (8,), "float32"),
    ]
    assert choose_tests(results) == ["single", "small"]


@pytest.fixture
def eventful():
    def script(sample):
        return sample.dtype == "int8" or sample.shape[0] > 100

    return stressed("dtypes stability", script).stress


def test_the_json_has_the_documented_keys(eventful):
    report = json.loads(json.dumps(report_json(Report("op", "fail", stress=eventful))))["stress"]
    assert set(report) == {"seed", "budget", "device", "checks", "failures", "dtypes", "stability"}
    assert set(report["checks"][0]) == {"name", "state", "detail", "calls", "is_complete"}
    assert set(report["dtypes"][0]) == {"dtypes", "result", "ulps", "detail"}
    assert report["stability"][0] == {"shape": [1, 64], "passes": 4, "hangs": 0, "runs": 4}
    failure = report["failures"][0]
    assert set(failure) == {"check", "kind", "severity", "message", "reproducer", "scalars", "inputs"}
    assert failure["kind"] == "wrong-for-type"
    assert failure["inputs"][0] == {"name": "x", "shape": [4, 64], "dtype": "int8", "layout": "plain", "planted": []}


def test_the_terminal_shows_failures_types_and_sizes(eventful, capsys):
    print_stress(Page(), Report("op", "fail", stress=eventful))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "Error (stability: size-limit)" in lines
    assert "i8" + " WRONG" * 10 in lines
    assert "[256, 64] 0 of 4" in lines


def test_the_manual_lists_every_check_and_kind():
    quoted = set(re.findall(r"`([\w-]+)`", MANUAL.read_text()))
    own = {value.name for value in vars(stress_kinds).values() if isinstance(value, Kind)}
    assert own | set(CHECKS) <= quoted
