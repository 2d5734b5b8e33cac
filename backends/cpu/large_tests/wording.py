"""Says what was run of a large test, and what that showed."""

from dataclasses import replace

from ....core.messages import NOTHING, Message, listed, say
from ....core.resizing import Resizing
from ....core.trial import TestResult
from .resized import Resized


def change_of(resizing: Resizing) -> Message:
    return say("{new} in place of {old}", new=list(resizing.new), old=list(resizing.old))


def failure_at_own_size(own: TestResult) -> TestResult:
    """Returns the failure that the start of the call has shown."""
    message = say("at its own size, {how}", how=_how_the_start_fails(own))
    return replace(own, status="failed", message=message, reason_kind=None)


def start_fails_too(own: TestResult) -> Message:
    return say("At its own size, {how}.", how=_how_the_start_fails(own))


def failure_when_resized(resized: Resized, own: TestResult, bearing: Message) -> TestResult:
    """Returns the failure at the smaller size, with a remark on how it bears on the real one."""
    remark = say(
        "{test} is large, and was run with {change}. {bearing}",
        test=own.test,
        change=change_of(resized.resizing),
        bearing=bearing,
    )
    return replace(resized.result, remarks=[*resized.result.remarks, remark])


def what_was_checked(own: TestResult, resized: Resized | None) -> Message:
    """Says why there is no verdict at the test's own size, and what was seen all the same."""
    return listed([own.message, _of_the_start(own), _of_the_smaller_size(resized)], ". ")


def _how_the_start_fails(own: TestResult) -> Message:
    check = own.partial_check
    if own.has_error or check is None:
        return say("the start of the call has an error")
    return say(
        "{wrong:,} of the first {judged:,} elements to be checked are wrong, such as {example}",
        wrong=check.wrong,
        judged=check.judged,
        example=check.first_wrong,
    )


def _of_the_start(own: TestResult) -> Message:
    check = own.partial_check
    if check is None or not check.judged:
        return NOTHING
    if check.wrong:
        return say("At its own size, {how}, but the kernel may yet store them again", how=_how_the_start_fails(own))
    return say("At its own size, the {judged:,} elements that were checked are right", judged=check.judged)


def _of_the_smaller_size(resized: Resized | None) -> Message:
    if resized is None:
        return NOTHING
    if not resized.fails:
        return say("It passes with {change}", change=change_of(resized.resizing))
    return say(
        "With {change} it goes wrong, which does not count: the operator may be written for its own size",
        change=change_of(resized.resizing),
    )
