"""Finds out, by running a test again, what it meant by a comparison that failed without failing it.

The source cannot say: `allclose` may stand under a `not`, in a helper, before a looser check or in a `try`. So the test
is asked. If it fails once the comparison is made to succeed, it wanted a difference. If it has another check that
notices a wrong output, that one is its tolerance. Otherwise the failure was printed, swallowed or forgotten.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...core.silent_failures import Ruling, SilentFailure
from ...core.trial import TestResult, TestRun

Runner = Callable[[Sequence[TestRun]], list[list[TestResult]]]


def rule_on(doubt: SilentFailure, result: TestResult, run: TestRun, runner: Runner) -> Ruling:
    """`result` is of the `run` in which the doubt arose."""
    alone = TestRun((result.test,), run.conditions, run.seed, is_inquiry=True)
    # Shifted values keep their range and their sum, so a mere check of plausibility does not notice them.
    spoilt = replace(alone, corrupt="shifted", corrupted=doubt.outputs)
    runs = [replace(alone, agreeing=doubt.site), spoilt]
    if doubt.is_firm:
        runs.append(replace(spoilt, agreeing=doubt.site))
    agreed, wrong, *wrong_but_agreed = (
        next((again for again in results if again.test == result.test), None) for results in runner(runs)
    )
    # Let past this comparison, the test may also fail for one that it never came to before.
    if agreed and agreed.status == "failed" and agreed.failed_sites <= result.failed_sites and not agreed.has_error:
        return "wanted"
    if result.status != "passed":
        is_beside_the_point = not doubt.is_firm and agreed is not None and agreed.status == result.status
        return "tolerated" if is_beside_the_point else "ignored"
    if not _notices(wrong):
        return "ignored"
    # Only a check that the failure itself led to can stand in for a firm one.
    return "ignored" if any(map(_notices, wrong_but_agreed)) else "tolerated"


def _notices(result: TestResult | None) -> bool:
    return result is not None and result.status in ("failed", "broken")
