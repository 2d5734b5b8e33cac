"""The rounds of `debug` on a scripted backend, and what becomes of their patch."""

import math
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from ascend_precision.core import trial
from ascend_precision.core.kinds.arithmetic import TYPE_MISMATCH
from ascend_precision.core.kinds.memory import UB_BOUNDS, UB_FAULT
from ascend_precision.core.kinds.ordering import DOUBLE_FREE, MISSING_SYNC, QUEUE_PROTOCOL
from ascend_precision.core.kinds.run import CRASH
from ascend_precision.core.kinds.tiling import GM_OFFSET, NARROW_FIELD
from ascend_precision.core.messages import say
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.commands.debug import rounds
from ascend_precision.debugger.commands.debug.command import settle_patch
from ascend_precision.debugger.report.model import Report
from ascend_precision.debugger.target.options import Target
from ascend_precision.debugger.target.verdict import Verdict, run_tests
from ascend_precision.phases.repair.proof.checks import Criterion
from ascend_precision.phases.repair.repair import Attempt
from support.listening import Listener
from support.reports import at, finding_of, repair_of
from support.scripted_backend import HOST, KERNEL, TEST, NoSurroundings, ScriptedBackend, case_of, failing, hazard_of

FILES = {
    KERNEL: """extern "C" __global__ __aicore__ void op(GM_ADDR x, GM_ADDR y, uint32_t length, uint32_t tiles) {
    for (uint32_t tile = 0; tile < tiles; tile++) {
        DataCopy(local, xGm[tile + length], length);
        Abs(local, local, length);
        DataCopy(yGm[tile * length], local, length);
    }
}
""",
    HOST: "at::Tensor op(const at::Tensor& x) {\n    EXEC_KERNEL_CMD(op, 8, x, y, length, tiles);\n}\n",
}
PASSES = [trial.TestResult(TEST, "passed")]
FAILS = [trial.TestResult(TEST, "failed", case=case_of())]


@pytest.fixture(autouse=True)
def on_disk(tmp_path, monkeypatch):
    """The scripted operator's project is the folder `project` of the current one."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        path = tmp_path / "project" / name
        path.parent.mkdir(parents=True)
        path.write_text(text)


def debug(backend, verdict=None, all_phases=False, progress=None):
    report = Report("op", sources=backend.sources)
    verdict = verdict or run_tests(backend, (), report, Progress())
    debugging = rounds.Rounds(
        backend=backend,
        report=report,
        progress=progress or Progress(),
        surroundings=NoSurroundings(),
        all_phases=all_phases,
        search_seconds=60,
    )
    debugging.announce(verdict)
    debugging.run(verdict)
    return report


@pytest.fixture
def with_repairs(monkeypatch):
    """Debugs an operator that always fails, where phase 5 finds these repairs, one in each round."""

    def run(*repairs, backend=None):
        attempts = iter([Attempt(repair, 1, False, []) for repair in repairs])
        monkeypatch.setattr(rounds, "Repairer", lambda *_: SimpleNamespace(attempt=lambda: next(attempts)))
        return debug(backend or ScriptedBackend(FILES, lambda run: False))

    return run


def patched(new_lines):
    """Returns the sources with as many new lines at the top of the kernel."""
    return {KERNEL: ("// new\n" * new_lines + FILES[KERNEL]).encode(), HOST: FILES[HOST].encode()}


def confirmed_lines(report):
    return [finding.location.line for finding in report.findings if finding.confirmed]


def ran(report):
    return [phase.name for phase in report.phases if phase.ran]


def test_a_wrong_offset_is_found_by_the_real_search():
    report = debug(ScriptedBackend(FILES, lambda run: run.has("xGm[tile * length]")))
    assert ran(report) == ["analysis", "review", "isolation", "probes", "repair"]
    assert (report.rounds, report.findings[0].location) == (1, at(3))
    assert b"xGm[tile * length]" in report.patched[KERNEL]


@pytest.mark.parametrize(("all_phases", "expected"), [(False, ["analysis"]), (True, ["analysis", "review"])])
def test_an_operator_that_passes_gets_no_round(all_phases, expected):
    report = debug(ScriptedBackend(FILES, lambda run: True), all_phases=all_phases)
    assert (report.status, report.rounds, report.patched) == ("pass", 0, None)
    assert (ran(report), len(report.phases)) == (expected, 5)
    assert all(finding.severity == "note" for finding in report.findings)


def test_a_failure_with_no_case_skips_every_phase():
    crashed = [trial.TestResult(TEST, "failed", abrupt_end="crash")]
    report = debug(ScriptedBackend(FILES, lambda run: False), Verdict(crashed, crashed))
    assert (ran(report), [finding.kind for finding in report.findings]) == ([], [CRASH])


def test_a_confirmed_cause_spares_the_experiments_and_the_probes(with_repairs):
    cause = finding_of(QUEUE_PROTOCOL, 4, confirmed=True)
    backend = ScriptedBackend(FILES, lambda run: failing(hazard_of(DOUBLE_FREE)), findings=[cause])
    report = with_repairs(None, backend=backend)
    assert ran(report) == ["analysis", "review", "repair"]
    assert (confirmed_lines(report), report.lessons) == ([4], list(QUEUE_PROTOCOL.lessons))


def test_two_faults_take_two_rounds_and_are_named_by_the_users_lines(with_repairs):
    report = with_repairs(repair_of(3, patched(2), FAILS), repair_of(7, patched(3), PASSES))
    assert (report.rounds, report.verification, report.patched) == (2, "verified", patched(3))
    assert confirmed_lines(report) == [3, 5]
    assert ([str(change) for change in report.changes], report.lessons) == (
        ["Edit 3.", "Edit 7."],
        [*GM_OFFSET.lessons],
    )


def test_the_rounds_end_after_three(with_repairs):
    report = with_repairs(*(repair_of(5, patched(count), FAILS) for count in (1, 2, 3, 4)))
    assert (report.rounds, report.verification, report.patched) == (3, "partial", patched(3))
    note = "Stopped after 3 rounds with 1 test still failing. If the patch is right, apply it and debug again."
    assert note in map(str, report.notes)


def test_an_edit_that_only_helps_is_taken_back_if_nothing_follows(with_repairs):
    report = with_repairs(repair_of(3, patched(1), FAILS, is_partial_fix=True), None)
    assert (report.patched, report.verification, confirmed_lines(report)) == (None, "none", [])
    assert at(3) in [finding.location for finding in report.findings]


def test_a_repair_that_leaves_the_case_as_wrong_confirms_nothing_and_comes_second(with_repairs):
    useless = replace(repair_of(4, patched(0), FAILS, is_partial_fix=True), is_as_wrong=True)
    report = with_repairs(useless, None)
    assert (report.patched, confirmed_lines(report), report.findings[1].location) == (None, [], at(4))


def test_nor_does_it_where_a_later_round_mends_only_some_tests(with_repairs):
    useless = replace(repair_of(4, patched(0), FAILS, is_partial_fix=True), is_as_wrong=True)
    assert confirmed_lines(with_repairs(useless, repair_of(5, patched(0), FAILS), None)) == [5]


def test_a_round_whose_edit_is_taken_back_is_no_cause(with_repairs):
    last = replace(repair_of(5, patched(0), PASSES), needless_rounds=frozenset({0}))
    report = with_repairs(repair_of(3, patched(0), FAILS), last)
    assert (confirmed_lines(report), [str(change) for change in report.changes]) == ([5], ["Edit 5."])


@pytest.mark.parametrize(("by_trial", "confirmed"), [(False, [3]), (True, [])])
def test_a_guess_that_mends_only_some_tests_confirms_nothing(with_repairs, by_trial, confirmed):
    report = with_repairs(repair_of(3, patched(1), FAILS, by_trial=by_trial), None)
    assert (report.verification, confirmed_lines(report)) == ("partial", confirmed)


@pytest.mark.parametrize(("by_trial", "confirmed"), [(False, [3]), (True, [])])
def test_a_guess_that_the_proof_refuses_only_hints_at_its_line(with_repairs, by_trial, confirmed):
    report = with_repairs(repair_of(3, patched(1), PASSES, objection="[65] fails", by_trial=by_trial))
    assert (report.verification, confirmed_lines(report), report.findings[0].location) == ("partial", confirmed, at(3))


@pytest.mark.parametrize(
    ("verification", "by_trial", "apply", "is_written"),
    [
        ("verified", True, True, True),
        ("verified", False, False, False),
        ("existing-tests-only", False, True, True),
        ("existing-tests-only", True, True, False),
        ("partial", False, True, False),
    ],
)
def test_only_a_proved_patch_is_written(tmp_path, verification, by_trial, apply, is_written):
    backend = ScriptedBackend(FILES, lambda run: False)
    report = Report(
        "op", "fail", sources=backend.sources, patched=patched(1), verification=verification, is_by_trial=by_trial
    )
    settle_patch(report, Target(), backend, apply)
    assert ((tmp_path / "project" / KERNEL).read_text() != FILES[KERNEL]) == is_written
    assert (report.status, report.applied) == ("fixed" if is_written else "fail", is_written)
    assert any("was not applied" in str(note) for note in report.notes) == (apply and not is_written)


def test_a_written_patch_is_no_pass_while_a_test_gives_no_verdict():
    backend = ScriptedBackend(FILES, lambda run: False)
    report = Report("op", "fail", sources=backend.sources, patched=patched(1), verification="existing-tests-only")
    report.checks = [Criterion.FULL_TEST.not_checked(say("one is too large"))]
    settle_patch(report, Target(), backend, apply=True)
    assert (report.status, report.applied) == ("not-checked", True)
    assert "one is too large" in str(report.reason)


def test_the_lines_that_a_later_round_names_in_its_sentences_are_the_users_too(with_repairs):
    race = replace(finding_of(MISSING_SYNC, 6), message=say("It overtakes line {line:line}.", line=at(5)))
    backend = ScriptedBackend(FILES, lambda run: failing(hazard_of(DOUBLE_FREE)), findings=[race])
    report = with_repairs(repair_of(3, patched(2), FAILS), None, backend=backend)
    assert (4, "It overtakes line 3.") in [(one.location.line, str(one.message)) for one in report.findings]


@pytest.mark.parametrize(("verification", "first"), [("verified", (3, True)), ("existing-tests-only", (4, False))])
def test_a_mistake_named_outright_goes_before_a_guess_that_only_the_tests_have_judged(
    with_repairs, verification, first
):
    backend = ScriptedBackend(
        FILES, lambda run: failing(hazard_of(DOUBLE_FREE)), findings=[finding_of(TYPE_MISMATCH, 4)]
    )
    guess = repair_of(3, patched(0), PASSES, by_trial=True)
    if verification != "verified":
        guess.proof.checks.append(Criterion.OTHER_VALUES.not_checked(say("no reference")))
    finding = with_repairs(guess, backend=backend).findings[0]
    assert (finding.location.line, finding.confirmed) == first


@pytest.mark.parametrize(("overrun_at", "first"), [(4, (3, True)), (5, (4, False))])
def test_a_length_that_overruns_even_once_narrowed_is_not_the_mistake(with_repairs, overrun_at, first):
    findings = [finding_of(NARROW_FIELD, 4), finding_of(UB_BOUNDS, overrun_at)]
    backend = ScriptedBackend(FILES, lambda run: failing(hazard_of(DOUBLE_FREE)), findings=findings)
    guess = repair_of(3, patched(0), PASSES, by_trial=True)
    guess.proof.checks.append(Criterion.OTHER_VALUES.not_checked(say("no reference")))
    finding = with_repairs(guess, backend=backend).findings[0]
    assert (finding.location.line, finding.confirmed) == first


def test_several_guesses_that_only_the_tests_have_judged_confirm_nothing(with_repairs):
    first, last = repair_of(3, patched(1), FAILS, by_trial=True), repair_of(6, patched(2), PASSES, by_trial=True)
    assert confirmed_lines(with_repairs(first, last)) == [3, 5]
    last.proof.checks.append(Criterion.NEARBY_SHAPES.not_checked(say("no reference")))
    assert confirmed_lines(with_repairs(first, last)) == []


def test_the_verdict_and_a_finding_are_told_once_and_before_the_search():
    overrun = finding_of(UB_BOUNDS, 3)
    script = failing(hazard_of(UB_FAULT, at(3), fatal=True))
    listener = Listener()
    debug(ScriptedBackend(FILES, lambda run: script, findings=[overrun]), progress=listener)
    verdict, finding, first_phase, *rest = listener.heard
    assert verdict == "op fails 1 of 1 test on a script. Looking for the cause."
    assert finding == f"Provisional: {overrun.location}: error (ub-bounds): {overrun.message}"
    assert first_phase.startswith("Phase 1")
    assert not [line for line in rest if line.startswith("Provisional")]


def test_a_failure_with_no_finding_yet_is_not_said_to_have_none_and_the_search_counts_its_candidates():
    listener = Listener()
    debug(ScriptedBackend(FILES, lambda run: False), progress=listener)
    assert not [line for line in listener.heard if "not found" in line]
    shares = [share for _, share in listener.advances]
    assert shares == sorted(shares) and 0 < shares[-1] <= 1
    assert re.fullmatch(r"[1-9]\d+ candidates tried", listener.advances[-1][0])


def test_nothing_is_told_early_of_tests_that_pass():
    listener = Listener()
    debug(ScriptedBackend(FILES, lambda run: True), progress=listener)
    assert listener.heard == []


HEAVY, MENDED = (4096, 1000), "xGm[tile * length]"


def heavy_backend(passes):
    def script(run):
        size = math.prod(run.shape)
        return passes(run) or failing(mismatches=size, expected=np.ones(size), actual=np.zeros(size))

    return ScriptedBackend(FILES, script, cases=[case_of(shape=HEAVY)])


def test_a_heavy_case_is_searched_at_a_small_shape_and_proved_at_its_own():
    backend = heavy_backend(lambda run: run.has(MENDED))
    report = debug(backend)
    assert (report.verification, confirmed_lines(report), report.failing_case.main_shape) == ("verified", [3], HEAVY)
    searched = {run.shape for run in backend.runs if run.trial.conditions.choice and not run.test_run}
    assert searched == {(32, 1000)}
    assert {run.case.main_shape for run in backend.runs if run.trial.held_to != "test"} == {HEAVY}
    assert "[32, 1000] fails in the same way" in str(report.notes[0])


def test_an_edit_that_mends_only_the_small_case_is_no_patch():
    report = debug(heavy_backend(lambda run: run.has(MENDED) and run.shape != HEAVY))
    assert (report.patch, confirmed_lines(report)) == (None, [])
