"""A report on the terminal."""

import numpy as np
import pytest
from ascend_precision.core.kinds.arithmetic import FORMULA
from ascend_precision.core.messages import say, verbatim
from ascend_precision.debugger.commands.compare import CompareRequest
from ascend_precision.debugger.render.listings import print_cases
from ascend_precision.debugger.render.terminal import print_report
from ascend_precision.debugger.report.model import NextStep, PhaseRun, Report
from ascend_precision.debugger.session import Session
from support.projects import FAULTS
from support.reports import HOSTILE, finding_of, patched_report
from support.scripted_backend import KERNEL


@pytest.fixture
def printed(capsys):
    def show(report, verbose=False):
        print_report(report, verbose)
        return capsys.readouterr().out

    return show


def in_this_order(parts, text):
    places = [text.index(part) for part in parts]
    return places[0] == 0 and places == sorted(places)


def debugged(**fields):
    steps = [NextStep(("ascend-precision", "debug", "my op"), say("Apply it"))]
    return patched_report(phases=[PhaseRun(1, "repair", True, say("9 tried"))], next_steps=steps, **fields)


def test_one_screen_has_the_verdict_the_line_the_patch_two_lessons_and_the_next_step(printed):
    text = printed(debugged(lessons=[verbatim(f"Lesson {number}.") for number in range(5)]))
    parts = [
        "FAIL  op: fails 1 of 2 tests on the emulator\n",
        "Cause, confirmed by changing it and running again  (gm-offset)\n",
        f"{KERNEL}:2: error: ",
        "  >   2 |     Copy(x[tile]);",
        "  +   2 | Copy(x[tile * length]);",
        "Verification  existing-tests-only: the tests pass; not checked: other values",
        "Lesson 1.",
        "\nApply it: ascend-precision debug 'my op'\n",
    ]
    assert in_this_order(parts, text)
    assert "Lesson 2." not in text and "Phases" not in text


def test_an_unconfirmed_line_with_no_patch_says_both(printed):
    text = printed(debugged(findings=[finding_of(FORMULA, 2)], patched=None, changes=[], verification="none"))
    assert "Likeliest cause, not confirmed" in text and "No patch  9 tried" in text


def test_verbose_adds_the_phases_the_diff_and_every_check(printed):
    parts = ["FAIL", "Cause", "Phases", "\n+    Copy(x[tile * length]);", "  other values  not checked: no reference\n"]
    assert in_this_order(parts, printed(debugged(), verbose=True))


def test_a_place_is_given_from_the_current_folder(printed, tmp_path, monkeypatch):
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path / "build")
    assert f"\n../{KERNEL}:2: error" in printed(debugged(project=tmp_path))


def test_what_is_not_checked_gives_only_its_reason_on_standard_error(capsys):
    print_report(patched_report(status="not-checked", reason=verbatim("It does not compile.\n  a  =  b;")))
    assert capsys.readouterr() == ("", "NOT CHECKED  op: It does not compile.\n  a  =  b;\n")


def test_a_command_that_ran_no_test_does_not_say_pass(printed):
    report = Report("op")
    report.mark_done(say("there were no probes"))
    assert printed(report) == "DONE  op: there were no probes\n"


def test_the_users_text_is_neither_markup_nor_a_control_sequence(printed):
    text = printed(patched_report(comment=f"{HOSTILE}\x1b[2J", message="[bold]x[/bold] \x1b[2J"))
    assert f"{HOSTILE}?[2J" in text
    assert "[bold]x[/bold]" in text
    assert "\x1b" not in text


def test_prose_is_wrapped_and_a_path_is_not(printed):
    path = "/".join(["folder"] * 20)
    lines = printed(Report("op", "pass", notes=[verbatim("word " * 50 + path)])).splitlines()
    assert [line.strip() for line in lines if len(line) > 80] == [path]


def test_a_long_list_is_cut_short_with_its_count(printed):
    report = patched_report()
    report.findings += [finding_of(FORMULA, line, "warning") for line in range(10, 20)]
    text = printed(report)
    assert (text.count("warning: Something is wrong."), "and 4 more" in text) == (6, True)


def test_a_comparison_says_how_many_and_which_elements_are_wrong(printed, tmp_path):
    expected = np.arange(1, 33, dtype=np.float32).reshape(4, 8)
    actual = expected.copy()
    actual[2], actual[2, 7] = 99, np.nan
    np.save(tmp_path / "actual.npy", actual)
    np.save(tmp_path / "expected.npy", expected)
    request = CompareRequest(tmp_path / "actual.npy", tmp_path / "expected.npy")
    text = " ".join(printed(Session(keep_warm=False).run(request)).split())
    for words in (
        "FAIL 8 of 32 elements are wrong",
        "8 of 32, 1 NaN, by",
        "[2, 0] (element 16) is 99, expected 17",
        "elements 16-23; rows 2 of 4; every column",
        "Error map",
    ):
        assert words in text


def test_every_worked_case_is_listed(capsys):
    print_cases()
    text = capsys.readouterr().out
    assert [name for name in FAULTS if name not in text] == []
