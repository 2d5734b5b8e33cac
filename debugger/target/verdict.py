"""Runs the user's tests and decides what they show. A pass must be earned: some test has to check the output."""

import math
from collections import Counter
from dataclasses import dataclass

from ...backends.runner.backend import WorkerBackend
from ...core.case import Case
from ...core.errors import NotChecked
from ...core.progress import Progress
from ...core.silent_failures import function_of
from ...core.trial import Backend, TestResult, TestRun
from ...core.wording import counted
from ...projects.discovery import is_preferred
from ..report.model import Report


@dataclass
class Verdict:
    results: list[TestResult]
    failing: list[TestResult]

    @property
    def case(self) -> Case | None:
        """The smallest case that a replay can judge, from a test that itself failed if there is one.

        A case that the user has put forward goes before the others.
        """
        saved = [result for result in self.failing if result.case]
        best = min(
            saved,
            key=lambda r: (
                r.status != "failed",
                not is_preferred(r.test),
                r.case and not r.case.self_contained,
                r.case and r.case.size,
            ),
            default=None,
        )
        return best and best.case


def run_tests(backend: Backend, own_files: tuple[str, ...], report: Report, progress: Progress) -> Verdict:
    """Fills in the report's status and what was and was not run. Raises NotChecked where there is no verdict."""
    backend.build(backend.sources)
    with progress.activity(f"Running the tests {backend.where}"):
        (results,) = backend.test(backend.sources, [TestRun()])
    verdict = Verdict(results, [result for result in results if result.is_failure])
    _describe_run(backend, results, report)
    verdict.failing += _blind_to_nan(backend, results, report)
    ran = [result for result in results if result.launch_count or result in verdict.failing]
    if verdict.failing:
        report.status, report.failing_case = "fail", verdict.case
        report.summary = f"fails {len(verdict.failing)} of {counted(len(ran), 'test')} {backend.where}"
        if all(result.status == "passed" for result in verdict.failing):
            report.summary = f"passes its tests {backend.where}, but with an error in {len(verdict.failing)} of them"
        return verdict

    # A file shared with other operators may hold tests that cannot run for reasons of their own.
    stuck = [result for result in results if result.status in ("broken", "unsupported")]
    if ours := [r for r in stuck if not ran or r.is_of_operator or r.test.startswith(own_files)]:
        raise NotChecked(_why_left_out(backend, ours, sum(result.status == "passed" for result in ran)))
    if not results:
        raise NotChecked(
            "No test was collected. Check the name given to --test, and that the test's name starts with `test`."
        )
    if not any(result.status == "passed" for result in ran):
        why = "none reaches a launch"
        why += "; the result came from the host or a CPU fallback" * any(result.unlaunched for result in results)
        why = f"{report.skipped[0][0]} was skipped: {report.skipped[0][1]}" if report.skipped else why
        raise NotChecked(f"No test ran the kernel of {backend.operator.name} to the end ({why}).")
    with progress.activity("Checking that the tests notice a wrong output"):
        _require_a_check(backend, [result for result in ran if result.status == "passed"], report)
    _note_uncompared_outputs(ran, report)
    report.status = "pass"
    passed = sum(result.status == "passed" for result in ran)
    report.summary = f"passes {backend.where} ({counted(passed, 'test')}, {backend.thoroughness})"
    return verdict


def _why_left_out(backend: Backend, stuck: list[TestResult], passed: int) -> str:
    first = stuck[0]
    if first.status == "broken":
        reason = f"{first.test} gives no verdict, for a reason of its own: {first.message}"
    elif backend.is_emulated:
        reason = f"{first.test} needs something that the emulator cannot give it: {first.message}"
    else:
        reason = f"{first.test} cannot be run: {first.message}"
    if passed:
        reason += f"\n{counted(len(stuck), 'test')} gave no verdict, and {passed} passed. --test chooses which are run."
    return reason


def guard_left_out_tests(backend: WorkerBackend, verdict: Verdict, report: Report, progress: Progress) -> None:
    """--test chooses what is debugged, but a patch must not break the rest. One small case allows many wrong ones."""
    with progress.activity("Running the tests that --test leaves out"):
        results = backend.add_left_out_tests()
    verdict.results += [result for result in results if result.is_clean_pass]
    if failing := sum(result.is_failure for result in results):
        report.notes.append(f"Outside --test, {counted(failing, 'test')} failed too. No patch was tried on those.")


def _describe_run(backend: Backend, results: list[TestResult], report: Report) -> None:
    launches = [launch for result in results for launch in result.launches]
    report.tests = dict(Counter(result.status for result in results))
    report.skipped = [(result.test, result.message) for result in results if result.status not in ("passed", "failed")]
    report.approximated = sorted({use.api for launch in launches for use in launch.instructions if use.approximated})
    found = backend.explain(backend.sources, launches)
    report.findings = [finding for finding in found if finding.severity != "note" and finding.kind != "unsupported"]
    report.notes += dict.fromkeys(remark for result in results for remark in result.remarks)
    if any(launch.mixed for launch in launches):
        report.notes.append("The kernel is declared for cube and vector cores. Only its vector cores were run.")


def _blind_to_nan(backend: Backend, results: list[TestResult], report: Report) -> list[TestResult]:
    """`error > limit` is false for NaN. A test may also mask those elements on purpose, so ask it."""
    doubtful = [result for result in results if result.overlooked_nan and not result.is_failure]
    if not doubtful:
        return []
    (reruns,) = backend.test(backend.sources, [TestRun(tuple(result.test for result in doubtful), corrupt="nan")])
    blind = {result.test for result in reruns if result.status == "passed"}
    if blind:
        report.notes.append(f"{min(blind)} passes although the output holds NaN: its comparison accepts NaN.")
    return [result for result in doubtful if result.test in blind]


def _require_a_check(backend: Backend, passed: list[TestResult], report: Report) -> None:
    """Reruns one case of each test function with the output overwritten."""
    if any(result.checks_output for result in passed):
        return
    by_function: dict[str, list[TestResult]] = {}
    for result in passed:
        by_function.setdefault(function_of(result.test), []).append(result)
    chosen = tuple(min(group, key=_size).test for group in by_function.values())
    (reruns,) = backend.test(backend.sources, [TestRun(chosen, corrupt="garbage")])
    noticed = {result.test for result in reruns if result.status in ("failed", "broken")}
    if not noticed.intersection(chosen):
        for result in (result for result in reruns if result.status != "passed"):
            raise NotChecked(f"It is not known whether {result.test} checks the output: {result.message}")
        raise NotChecked(
            f"No test checks the output: {chosen[0]} still passes when the operator's output is overwritten with "
            "garbage. Assert on a comparison with a reference, and do not catch the failure."
        )
    report.notes += [f"{test} does not check the output." for test in chosen if test not in noticed]


def _note_uncompared_outputs(results: list[TestResult], report: Report) -> None:
    comparing = [result for result in results if result.compared]
    for name in comparing[0].uncompared if comparing else ():
        if all(name in result.uncompared for result in comparing):
            report.notes.append(f"Not checked: {name}, which no test was seen to compare with a reference.")


def _size(result: TestResult) -> float:
    return sum(math.prod(tensor.shape) for inputs in result.inputs for tensor in inputs) or math.inf
