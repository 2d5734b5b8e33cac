"""Says which of the tests pass and which fail, and what the failing ones have in common that the others lack."""

import math
from collections.abc import Iterator, Sequence

from ...core.case import TensorInfo
from ...core.evidence import Experiment
from ...core.messages import Message, listed, say, sentences
from ...core.trial import TestResult

NAME = "tests"
_MOST_LISTED = 4
# In elements: blocks and repeats of the usual types, and the usual tiles.
_MULTIPLES = (8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096)


def contrast_tests(results: Sequence[TestResult], failing: Sequence[TestResult]) -> Experiment | None:
    """Returns nothing unless tests that call the operator on tensors both pass and fail."""
    called = [result for result in results if result.inputs and all(result.inputs)]
    bad = [result for result in called if result in failing]
    good = [result for result in called if result.is_clean_pass and result not in failing]
    if not bad or not good:
        return None
    listing = say("These fail: {bad}. These pass: {good}.", bad=_names(bad), good=_names(good))
    differences = list(_differences(bad, good))
    if not differences:
        return Experiment(NAME, "passes", sentences(listing, say("No type or size tells them apart.")))
    return Experiment(
        NAME, "passes", sentences(listing, say("Only those that fail have {what}.", what=listed(differences[:2], "; ")))
    )


def _main_input(result: TestResult) -> TensorInfo:
    """Returns the largest tensor of the call that the test failed at, or else of its last."""
    return max(result.case.inputs if result.case else result.inputs[-1], key=_size, default=result.inputs[-1][0])


def _size(tensor: TensorInfo) -> int:
    return math.prod(tensor.shape)


def _names(results: list[TestResult]) -> Message:
    names = list(dict.fromkeys(str(_main_input(result)) for result in results))
    if len(names) <= _MOST_LISTED:
        return listed(names)
    return say("{names} and {count} more", names=listed(names[:_MOST_LISTED]), count=len(names) - _MOST_LISTED)


def _differences(bad: list[TestResult], good: list[TestResult]) -> Iterator[Message]:
    """Yields what every failing test has and no passing call, the most telling first."""
    wrong = [_main_input(result) for result in bad]
    right = [max(inputs, key=_size) for result in good for inputs in result.inputs]
    types = {tensor.dtype for tensor in wrong}
    if types.isdisjoint(tensor.dtype for tensor in right):
        yield say("the type {types}", types=listed(sorted(types), " or "))
    if not any(tensor.contiguous for tensor in wrong) and all(tensor.contiguous for tensor in right):
        yield say("an input that is not contiguous")
    if all(result.blocks > 1 for result in bad) and all(result.blocks == 1 for result in good):
        yield say("more than one core")
    if all(result.loops for result in bad) and not any(result.loops for result in good):
        yield say("more than one tile for a core")
    rows = [[(tensor.shape or (1,))[-1] for tensor in tensors] for tensors in (wrong, right)]
    sizes = [[_size(tensor) for tensor in tensors] for tensors in (wrong, right)]
    if multiple := _dividing_only_the_right(*rows):
        yield say("a last axis that is no multiple of {multiple}", multiple=multiple)
    elif multiple := _dividing_only_the_right(*sizes):
        yield say("a number of elements that is no multiple of {multiple}", multiple=multiple)
    if min(sizes[0]) > max(sizes[1]):
        yield say("more than {count} elements", count=max(sizes[1]))
    elif min(rows[0]) > max(rows[1]):
        yield say("a last axis of more than {count}", count=max(rows[1]))
    elif max(sizes[0]) < min(sizes[1]):
        yield say("fewer than {count} elements", count=min(sizes[1]))


def _dividing_only_the_right(wrong: list[int], right: list[int]) -> int | None:
    for multiple in _MULTIPLES:
        if all(size % multiple for size in wrong) and not any(size % multiple for size in right):
            return multiple
    return None
