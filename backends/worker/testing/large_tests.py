"""Notes in a test's result what the command needs to go on with one that was too large, or that was resized."""

from ....core.errors import ReasonKind
from ....core.trial import PartialCheck, TestResult, TestRun
from ..cases.tensors import leaves
from ..large_calls.state import LargeCall
from ..large_calls.stored_elements import check_stored, stored_elements
from ..recording.record import Recording
from ..recording.reference_recipes import compared_call, has_unsteady_reference
from ..size_limit import TooLarge

# A user's test may allow a share of outliers, which is not known from its comparison. None allows this many.
_MOST_OUTLIERS = 0.1


def describe_size(result: TestResult, run: TestRun, recording: Recording, error: BaseException | None) -> None:
    """Fills in the shapes that the test made, the numbers that it gave the operator, and what its stores show."""
    if run.resizings:
        result.numbers = tuple(
            number for call in recording.calls for number in leaves(call.saved.arguments, (int, float))
        )
    if result.reason_kind is not ReasonKind.TOO_LARGE:
        return
    result.made_shapes = tuple(LargeCall.current.resizer.made)
    if isinstance(error, TooLarge):
        result.partial_check = error.partial_check
    elif isinstance(error, AssertionError):
        result.partial_check = _check_by_own_comparison(recording)


def _check_by_own_comparison(recording: Recording) -> PartialCheck | None:
    """Repeats, on the stored elements alone, the comparison at which a test has failed an unfinished output."""
    launch, comparison = LargeCall.current.unfinished, recording.comparison
    if launch is None or comparison is None or comparison.tolerance is None or not LargeCall.current.is_untouched:
        return None
    call, position = compared_call(comparison)
    if call is None or call is not recording.calls[0] or not isinstance(position, int):
        return None
    if not comparison.entry.has_failed or comparison.actual.numel() != comparison.expected.numel():
        return None
    states = stored_elements(call.outputs[position], launch)
    found = check_stored(comparison.actual, comparison.expected, states, comparison.tolerance, launch)
    if found.wrong and (found.wrong < _MOST_OUTLIERS * found.judged or has_unsteady_reference(comparison)):
        return None
    return found
