"""Chooses the calls of an operator's tests that `stress` varies."""

import math

from ...core.case import Case
from ...core.errors import NotChecked
from ...core.messages import say
from ...core.trial import Backend, TestResult, TestRun

_MOST_EXAMPLES = 4  # every check runs on each, so more would only be cut short
_ROOMY = 64  # elements


def save_example_cases(backend: Backend, results: list[TestResult]) -> list[Case]:
    """Runs the best suited test for each choice of types again, and returns its call."""
    runs = [TestRun((test,), keep_case=True) for test in choose_tests(results)]
    cases = [result.case for rerun in backend.test(backend.sources, runs) for result in rerun if result.case]
    if not cases:
        raise NotChecked(say("No test's call of the operator could be saved, so there is nothing to vary."))
    return cases


def choose_tests(results: list[TestResult]) -> list[str]:
    """Returns a test for each choice of types. One in float32 comes first, since it hides the least in rounding."""
    passed = [result for result in results if result.status == "passed" and result.launch_count and all(result.inputs)]
    best: dict[tuple[str, ...], str] = {}
    for result in sorted(passed, key=_suitability):
        best[tuple(tensor.dtype for tensor in result.inputs[-1])] = result.test
    in_order = sorted(best, key=lambda types: (types[0] != "float32", types))
    return list(dict.fromkeys(best[types] for types in in_order[:_MOST_EXAMPLES]))


def _suitability(result: TestResult) -> tuple[int, ...]:
    """Ranks highest the smallest call that has a reference, is not tiny, is contiguous, and has rows and columns."""
    main = max(result.inputs[-1], key=lambda tensor: math.prod(tensor.shape))
    elements = math.prod(main.shape)
    has_no_unit_axis = min(main.shape, default=1) > 1
    return result.compared, elements >= _ROOMY, main.contiguous, min(len(main.shape), 2), has_no_unit_axis, -elements
