"""Reads the rounding shadow: whether rounding alone explains the wrong elements, and whose rounding."""

from dataclasses import replace

import numpy as np

from ...core.dtypes import HALF_PRECISION
from ...core.evidence import Evidence
from ...core.finding import Finding, Related
from ...core.kinds.arithmetic import ACCUMULATION, APPROXIMATION, CANCELLATION, ROUNDING
from ...core.kinds.kind import Kind
from ...core.lineage import RoundingShare
from ...core.messages import Message, say, sentences, verbatim

_MOST_OF = 0.9  # of the wrong elements must be put right; a few may be wrong by the reference's own rounding
_MUCH_NEARER = 0.1  # of its error may be left, for an element to count as put right all the same
_MAIN_SHARE = 0.5  # of the error must pass through a cancellation, for it to be blamed
_MOST_LISTED = 4
# What to use in place of each instruction that is only an estimate.
_ESTIMATES = {"Reciprocal": verbatim("Div"), "Rsqrt": say("Sqrt and Div")}
# The copies add when they are atomic.
_SUMS = ("Add", "Axpy", "MulAddDst", "ReduceSum", "WholeReduceSum", "BlockReduceSum", "Sum", "DataCopy", "DataCopyPad")


def explained_shares(evidence: Evidence) -> list[RoundingShare]:
    """Returns each call's share of the error, if exact arithmetic would put most wrong elements right."""
    run, tolerance = evidence.baseline, evidence.case.tolerance
    if run.lineage is None or run.actual is None or run.expected is None or not tolerance or run.placement is None:
        return []
    actual = run.actual.ravel()[run.lineage.elements].astype(np.float64)
    expected = run.expected.ravel()[run.lineage.elements].astype(np.float64)
    exact = actual - run.lineage.rounding_errors
    with np.errstate(invalid="ignore"):
        # The reference has rounding of its own, so coming much nearer counts too.
        is_much_nearer = np.abs(exact - expected) < _MUCH_NEARER * np.abs(actual - expected)
        is_put_right = ~tolerance.mismatches(exact, expected) | is_much_nearer
    return by_call(run.lineage.shares) if is_put_right.mean() >= _MOST_OF else []


def by_call(shares: list[RoundingShare]) -> list[RoundingShare]:
    """Adds up the steps of each high-level call, which are all one line to the user. The largest comes first."""
    joined: dict[tuple[object, ...], RoundingShare] = {}
    for share in shares:
        if share.site.location is None:
            continue
        call = share.site.frames, share.api, share.dtype, share.cancels
        if known := joined.get(call):
            share = replace(known, share=min(known.share + share.share, 1.0))
        joined[call] = share
    return sorted(joined.values(), key=lambda share: -share.share)


def blame_shares(shares: list[RoundingShare]) -> Finding | None:
    """Blames the call that makes most of the error, or a cancellation after it. `shares` is from `by_call`."""
    worst = next((share for share in shares if not share.cancels), None)
    if worst is None:
        return None
    kind, message = _diagnosis(worst)
    cancelling = next((share for share in shares if share.cancels and share.share >= _MAIN_SHARE), None)
    if cancelling and kind is ROUNDING:
        worst, kind = cancelling, CANCELLATION
        message = say(
            "{call} takes the difference of nearly equal values, which leaves mostly the rounding error of "
            "the steps before it. Rearrange the formula so that they are not subtracted.",
            call=worst.api,
        )
    assert worst.site.location is not None
    related = [
        Related(share.site.location, describe_share(share))
        for share in shares[:_MOST_LISTED]
        if share is not worst and share.site.location
    ]
    evidence = (
        say("In exact arithmetic the wrong elements would be right."),
        say("{share}.", share=describe_share(worst)),
    )
    return Finding(kind, "error", worst.site.location, message, evidence, tuple(related))


def describe_share(share: RoundingShare) -> Message:
    """Returns a clause on a call's part in the error."""
    if share.cancels:
        return say("{call} cancels, and {share:.0%} of the error passes through it", call=share.api, share=share.share)
    return say("{call} in {dtype} makes {share:.0%} of the error", call=share.api, dtype=share.dtype, share=share.share)


def _diagnosis(share: RoundingShare) -> tuple[Kind, Message]:
    call, dtype = share.api, share.dtype
    if call in _ESTIMATES:
        return APPROXIMATION, say(
            "{call} is only an estimate, good to about three digits. Use {exact}.", call=call, exact=_ESTIMATES[call]
        )
    if share.accumulates and (dtype in HALF_PRECISION or call in _SUMS):
        mistake = say("{call} rounds a running value to {dtype} at every step.", call=call, dtype=dtype)
        if dtype in HALF_PRECISION:
            return ACCUMULATION, sentences(mistake, say("Keep the running value in float32."))
        return ACCUMULATION, sentences(mistake, say("Add in a tree, or in several partial sums."))
    return ROUNDING, say(
        "{call} rounds its result to {dtype}, by more than the tolerance can afford.", call=call, dtype=dtype
    )
