"""Finds out, by running a test again, what it meant by a comparison that failed without failing it.

The source cannot say: `allclose` may stand under a `not`, in a helper, before a looser check or in a `try`. So the test
is asked. If it fails once the comparison is made to succeed, it wanted a difference. If it has another check that
notices a wrong output, that one is its tolerance. Otherwise the failure was printed, swallowed or forgotten.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...core.messages import say
from ...core.silent_failures import CallStack, Ruling, SilentFailure, function_of
from ...core.trial import TestResult, TestRun

RunTests = Callable[[Sequence[TestRun]], list[list[TestResult]]]
Rulings = Mapping[tuple[str, CallStack], Ruling]  # by the test's function, and the place of the comparison


def with_new_rulings(known: Rulings, results: Sequence[TestResult], run: TestRun, run_tests: RunTests) -> Rulings:
    """Returns the known rulings, and one for each silent failure of this run that has none yet."""
    rulings = dict(known)
    for result in _passed_first(results):
        for failure in result.silent_failures:
            key = function_of(result.test), failure.site
            if key not in rulings:
                rulings[key] = rule_on(failure, result, run, run_tests)
    return rulings


def apply_rulings(rulings: Rulings, results: list[TestResult], run: TestRun, run_tests: RunTests) -> list[TestResult]:
    """Returns the results, with a new one for each test whose verdict a ruling changes.

    Those tests are run again by a worker that has the rulings. It then judges them itself, and saves the right case.
    """
    affected = dict.fromkeys(result.test for result in _passed_first(results) if _is_affected(result, rulings))
    if not affected:
        return results
    (second_run,) = run_tests([replace(run, only=tuple(affected))])
    again = {result.test: result for result in second_run}
    for result in results:
        fails_again = result.test in again and again[result.test].is_failure
        if "ignored" in _rulings_of(result, rulings) and not fails_again:
            reason = say("one of its comparisons fails, but not when the test is run alone")
            again[result.test] = replace(result, status="failed", message=reason, error_text="")
    return [again.get(result.test, result) if result.test in affected else result for result in results]


def rule_on(failure: SilentFailure, result: TestResult, run: TestRun, run_tests: RunTests) -> Ruling:
    """Decides what a test meant by one silent failure. `result` is the test's, in the `run` that showed it."""
    alone = TestRun(only=(result.test,), conditions=run.conditions, seed=run.seed, is_inquiry=True)
    # Shifted values keep their range and their sum, so a mere check of plausibility does not notice them.
    corrupted = replace(alone, corrupt="shifted", corrupted=failure.outputs)
    inquiries = [replace(alone, agreeing=failure.site), corrupted]
    if failure.is_firm:
        inquiries.append(replace(corrupted, agreeing=failure.site))
    answers = [_result_of(result.test, results) for results in run_tests(inquiries)]
    when_agreeing, when_corrupted = answers[:2]

    if _wants_a_difference(result, when_agreeing):
        return "wanted"
    if result.status != "passed":
        ends_the_same = when_agreeing is not None and when_agreeing.status == result.status
        return "tolerated" if ends_the_same and not failure.is_firm else "ignored"
    if not _notices(when_corrupted):
        return "ignored"
    # Only a check that the failure itself led to can stand in for a firm one. This check is made in any case.
    if failure.is_firm and _notices(answers[2]):
        return "ignored"
    return "tolerated"


def _passed_first(results: Sequence[TestResult]) -> list[TestResult]:
    """Puts first the tests that ran to their end, which show most of what they do with a comparison."""
    return sorted(results, key=lambda result: result.status != "passed")


def _rulings_of(result: TestResult, rulings: Rulings) -> set[Ruling]:
    return {rulings[function_of(result.test), failure.site] for failure in result.silent_failures}


def _is_affected(result: TestResult, rulings: Rulings) -> bool:
    """Tells whether a ruling fails this test, or shows that its saved case may be of the wrong comparison."""
    own = _rulings_of(result, rulings)
    return "ignored" in own or ("wanted" in own and result.is_failure)


def _result_of(test: str, results: Sequence[TestResult]) -> TestResult | None:
    return next((result for result in results if result.test == test), None)


def _wants_a_difference(result: TestResult, when_agreeing: TestResult | None) -> bool:
    """Tells whether the test fails for no other reason than that the comparison was made to succeed."""
    if when_agreeing is None or when_agreeing.status != "failed" or when_agreeing.has_error:
        return False
    # Let past this comparison, the test may also fail for one that it never came to before.
    return when_agreeing.failed_sites <= result.failed_sites


def _notices(result: TestResult | None) -> bool:
    return result is not None and result.status in ("failed", "broken")
