"""Runs the user's tests and decides what they show. A pass must be earned: some test has to check the output."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from ...backends.runner.backend import WorkerBackend
from ...core.case import Case, short_name
from ...core.errors import NotChecked, ReasonKind
from ...core.kinds.ordering import ENDLESS
from ...core.kinds.run import STALLED, UNSUPPORTED
from ...core.messages import Message, listed, say, say_count
from ...core.operator import Operator
from ...core.progress import Progress
from ...core.silent_failures import function_of
from ...core.trial import Backend, TestResult, TestRun
from ...projects.discovery import is_preferred
from ..report.cases import case_result, elements_in, first_printed
from ..report.model import Report


@dataclass
class Verdict:
    """The results of a run of the tests, and those of them that count as failures."""

    results: list[TestResult]
    failing: list[TestResult]

    @property
    def case(self) -> Case | None:
        """The failing case to study, if any was saved.

        A test that itself failed goes first, then a case that the user has put forward, then one that a replay can
        judge, and then the smallest.
        """
        ranked = [
            ((result.status != "failed", not is_preferred(result.test), not case.self_contained, case.size), case)
            for result in self.failing
            if (case := result.case)
        ]
        if not ranked:
            return None
        _, best = min(ranked, key=lambda entry: entry[0])
        return best

    @property
    def failure(self) -> TestResult:
        """The test of `case` or, if no case was saved, the first that fails. Some test must fail."""
        case = self.case
        return next(result for result in self.failing if result.case is case)


def run_tests(backend: Backend, own_files: tuple[str, ...], report: Report, progress: Progress) -> Verdict:
    """Fills in the report's status, and what was and was not run. Raises NotChecked where there is no verdict.

    `own_files` are the test files that serve no other operator.
    """
    backend.build(backend.sources)
    with progress.activity(say("Running the tests {where}", where=backend.where)):
        (results,) = backend.test(backend.sources, [TestRun()])
        while backend.supply(results):
            results = _with_stuck_tests_repeated(backend, results)
    report.sources = backend.sources
    _describe_run(backend, _at_own_size(results), report)
    failing = [result for result in results if result.is_failure]
    verdict = Verdict(results, failing + _blind_to_nan(backend, results, report))
    failed = {result.test for result in verdict.failing}
    report.results = results
    report.cases = [case_result(result, result.test in failed) for result in _at_own_size(results)]
    report.printed = first_printed([verdict.failure, *verdict.failing] if verdict.failing else results)
    ran = [result for result in results if result.launch_count or result in verdict.failing]
    if verdict.failing:
        report.status, report.failing_case = "fail", verdict.case
        report.summary = _failure_summary(backend, verdict.failing, len(ran))
        if results[-1].abrupt_end or any(hazard.kind in (ENDLESS, STALLED) for hazard in results[-1].hazards):
            last = short_name(results[-1].test)
            report.notes.append(say("The run ended in {test}. Any later tests were not run.", test=last))
        _name_vendor_operators(report)
        return verdict

    passed = [result for result in _at_own_size(ran) if result.status == "passed"]
    _require_all_own_tests_ran(backend, _at_own_size(results), own_files, passed)
    if not passed:
        raise NotChecked(_why_nothing_passed(backend, results, report), ReasonKind.NO_TEST)
    _require_own_kernel(backend.operator, passed)
    with progress.activity(say("Checking that the tests notice a wrong output")):
        _require_a_check(backend, passed, report)
    _note_uncompared_outputs(ran, report)
    report.status = "pass"
    report.summary = say_count(
        "passes {where} ({count} test, {thoroughness})",
        "passes {where} ({count} tests, {thoroughness})",
        len(passed),
        where=backend.where,
        thoroughness=backend.thoroughness,
    )
    _name_vendor_operators(report)
    return verdict


def _at_own_size(results: list[TestResult]) -> list[TestResult]:
    """Returns the results with no verdict for a test that has passed only at a smaller size. A patch must keep that."""
    return [
        replace(result, status="unsupported", message=result.shortfall, reason_kind=ReasonKind.TOO_LARGE)
        if result.shortfall
        else result
        for result in results
    ]


def _with_stuck_tests_repeated(backend: Backend, results: list[TestResult]) -> list[TestResult]:
    """Repeats the tests that lacked an operator. Where a module was lacking, whole files are yet to be collected."""
    stuck = tuple(result.test for result in results if result.needed_operators)
    if any(result.absent_module for result in results) or not all("::" in test for test in stuck):
        return backend.test(backend.sources, [TestRun()])[0]
    (repeated,) = backend.test(backend.sources, [TestRun(stuck)])
    by_test = {result.test: result for result in repeated}
    return [by_test.get(result.test, result) for result in results]


def guard_left_out_tests(backend: WorkerBackend, verdict: Verdict, report: Report, progress: Progress) -> None:
    """Adds the passing tests that --test leaves out to those that a patch must keep.

    --test chooses what is debugged, but one small case allows many wrong patches.
    """
    with progress.activity(say("Running the tests that --test leaves out")):
        results = backend.add_left_out_tests()
    verdict.results += [result for result in results if result.is_clean_pass]
    if failing := sum(result.is_failure for result in results):
        report.notes.append(
            say_count(
                "Outside --test, {count} test failed too. No patch was tried on those.",
                "Outside --test, {count} tests failed too. No patch was tried on those.",
                failing,
            )
        )


def input_elements(result: TestResult) -> int:
    """Returns how many elements a test gave the operator, over all its calls."""
    return sum(map(elements_in, result.inputs))


def _describe_run(backend: Backend, results: list[TestResult], report: Report) -> None:
    launches = [launch for result in results for launch in result.launches]
    report.tests = dict(Counter(result.status for result in results))
    report.skipped = [(result.test, result.message) for result in results if result.status not in ("passed", "failed")]
    report.approximated = sorted({use.api for launch in launches for use in launch.instructions if use.approximated})
    report.not_emulated = sorted({name for result in results for name in result.vendor_operators})
    report.findings = [
        finding
        for finding in backend.explain(backend.sources, launches)
        if finding.severity != "note" and finding.kind is not UNSUPPORTED
    ]
    report.notes += dict.fromkeys(remark for result in results for remark in result.remarks)


def _name_vendor_operators(report: Report) -> None:
    if report.not_emulated:
        report.summary = say(
            "{verdict}; not emulated, and computed with torch: {names}",
            verdict=report.summary,
            names=listed(report.not_emulated),
        )


def _require_own_kernel(operator: Operator, passed: list[TestResult]) -> None:
    """Raises NotChecked if all the launches were of other OpDefs, which the same binding calls."""
    kernels = {launch.kernel for result in passed for launch in result.launches}
    if operator.has_op_def and kernels and kernels.isdisjoint(operator.definitions[:1]):
        message = say(
            "No test ran the kernel of {operator}. Its binding launched only {others}.",
            operator=operator.name,
            others=listed(sorted(kernels)),
        )
        raise NotChecked(message, ReasonKind.NO_TEST)


def _blind_to_nan(backend: Backend, results: list[TestResult], report: Report) -> list[TestResult]:
    """Returns the tests that pass on an output with NaN only because `error > limit` is false for NaN.

    A test may also mask those elements on purpose, so it is asked: it is run again on an output of NaN alone.
    """
    doubtful = [result for result in results if result.overlooked_nan and not result.is_failure]
    if not doubtful:
        return []
    (reruns,) = backend.test(backend.sources, [TestRun(tuple(result.test for result in doubtful), corrupt="nan")])
    blind = {result.test for result in reruns if result.status == "passed"}
    if blind:
        report.notes.append(
            say("{test} passes although the output holds NaN: its comparison accepts NaN.", test=min(blind))
        )
    return [result for result in doubtful if result.test in blind]


def _failure_summary(backend: Backend, failing: list[TestResult], ran: int) -> Message:
    if all(result.status == "passed" for result in failing):
        return say(
            "passes its tests {where}, but with an error in {count} of them", where=backend.where, count=len(failing)
        )
    return say_count(
        "fails {failing} of {count} test {where}",
        "fails {failing} of {count} tests {where}",
        ran,
        failing=len(failing),
        where=backend.where,
    )


def _require_all_own_tests_ran(
    backend: Backend, results: list[TestResult], own_files: tuple[str, ...], passed: list[TestResult]
) -> None:
    """Raises NotChecked if a test of this operator gave no verdict.

    A file that is shared with other operators may hold tests that cannot run for reasons of their own. Those are
    passed over, unless no test at all reached the kernel.
    """
    stuck = [result for result in results if result.status in ("broken", "unsupported")]
    if any(result.launch_count for result in results):
        stuck = [result for result in stuck if result.is_of_operator or result.test.startswith(own_files)]
    if not stuck:
        return
    lines = [_why_stuck(backend, stuck[0])]
    if passed:
        lines.append(
            say_count(
                "{count} test gave no verdict, and {passed} passed. --test chooses which are run.",
                "{count} tests gave no verdict, and {passed} passed. --test chooses which are run.",
                len(stuck),
                passed=len(passed),
            )
        )
    usual = ReasonKind.TEST_ERROR if stuck[0].status == "broken" else ReasonKind.EMULATOR_GAP
    raise NotChecked(listed(lines, "\n"), stuck[0].reason_kind or usual)


def _why_stuck(backend: Backend, result: TestResult) -> Message:
    if result.status == "broken":
        return say("{test} gives no verdict, for a reason of its own: {why}", test=result.test, why=result.message)
    if result.reason_kind is ReasonKind.TOO_LARGE:
        return say("{test} is not checked at its own size: {why}", test=result.test, why=result.message)
    if backend.is_emulated:
        return say(
            "{test} needs something that the emulator cannot give it: {why}", test=result.test, why=result.message
        )
    return say("{test} cannot be run: {why}", test=result.test, why=result.message)


def _why_nothing_passed(backend: Backend, results: list[TestResult], report: Report) -> Message:
    if not results:
        return say(
            "No test was collected. Check the name given to --test, and that the test's name starts with `test`."
        )
    if report.skipped:
        test, reason = report.skipped[0]
        why = say("{test} was skipped: {reason}", test=test, reason=reason)
    elif report.not_emulated:
        why = say("only the vendor's own operators ran: {names}", names=listed(report.not_emulated))
    elif any(result.unlaunched for result in results):
        why = say("none reaches a launch; the result came from the host or a CPU fallback")
    else:
        why = say("none reaches a launch")
    return say("No test ran the kernel of {operator} to the end ({why}).", operator=backend.operator.name, why=why)


def _require_a_check(backend: Backend, passed: list[TestResult], report: Report) -> None:
    """Raises NotChecked unless some test notices a wrong output.

    Where that is not known already, the smallest case of each test function is run again with the output overwritten.
    """
    if any(result.checks_output for result in passed):
        return
    by_function: dict[str, list[TestResult]] = defaultdict(list)
    for result in passed:
        by_function[function_of(result.test)].append(result)
    # An empty input has no output to overwrite, so it is taken last.
    chosen = tuple(min(cases, key=lambda case: input_elements(case) or math.inf).test for cases in by_function.values())
    (reruns,) = backend.test(backend.sources, [TestRun(chosen, corrupt="garbage")])
    noticed = {result.test for result in reruns if result.status in ("failed", "broken")}
    if noticed.isdisjoint(chosen):
        raise NotChecked(_why_no_check(backend.operator, chosen[0], reruns), ReasonKind.NO_TEST)
    report.notes += [say("{test} does not check the output.", test=test) for test in chosen if test not in noticed]


def _why_no_check(operator: Operator, test: str, reruns: list[TestResult]) -> Message:
    for rerun in reruns:
        if rerun.status != "passed":
            return say("It is not known whether {test} checks the output: {why}", test=rerun.test, why=rerun.message)
    if operator.examples:
        return say(
            "The example of {name} runs on the emulator with no error, and does not check the output. "
            "Give --reference FILE.py:FUNCTION, which then gets the inputs and the attributes of the example's calls.",
            name=operator.name,
        )
    return say(
        "No test checks the output: {test} still passes when the operator's output is overwritten with garbage. "
        "Assert on a comparison with a reference, and do not catch the failure.",
        test=test,
    )


def _note_uncompared_outputs(results: list[TestResult], report: Report) -> None:
    comparing = [result for result in results if result.compared]
    if not comparing:
        return
    for output in comparing[0].uncompared:
        if all(output in result.uncompared for result in comparing):
            report.notes.append(
                say("Not checked: {output}, which no test was seen to compare with a reference.", output=output)
            )
