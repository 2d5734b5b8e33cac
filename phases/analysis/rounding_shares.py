"""Reads the rounding shadow: whether rounding alone explains the wrong elements, and whose rounding."""

from dataclasses import replace

import numpy as np

from ...core.evidence import Evidence
from ...core.finding import Finding, Related
from ...core.lineage import RoundingShare

_MOST_OF = 0.9
_MAIN_SHARE = 0.5
_ESTIMATES = {"Reciprocal": "Div", "Rsqrt": "Sqrt and Div"}
_SUMS = ("Add", "Axpy", "MulAddDst", "ReduceSum", "WholeReduceSum", "BlockReduceSum", "Sum", "DataCopy", "DataCopyPad")


def explained_shares(evidence: Evidence) -> list[RoundingShare]:
    """Nothing unless exact arithmetic would put most of the wrong elements right."""
    run, tolerance = evidence.baseline, evidence.case.tolerance
    if run.lineage is None or run.actual is None or run.expected is None or not tolerance or run.placement is None:
        return []
    actual, expected = (
        values.ravel()[run.lineage.elements].astype(np.float64) for values in (run.actual, run.expected)
    )
    exact = actual - run.lineage.rounding_errors
    with np.errstate(invalid="ignore"):
        # The reference has rounding of its own, so coming much nearer counts too.
        mended = ~tolerance.mismatches(exact, expected) | (np.abs(exact - expected) < 0.1 * np.abs(actual - expected))
    return by_call(run.lineage.shares) if mended.mean() >= _MOST_OF else []


def by_call(shares: list[RoundingShare]) -> list[RoundingShare]:
    """Adds up the steps of each high-level call, which are all one line to the user. The largest comes first."""
    joined: dict[tuple[object, ...], RoundingShare] = {}
    for share in (share for share in shares if share.site.location):
        call = share.site.frames, share.api, share.dtype, share.cancels
        if known := joined.get(call):
            share = replace(known, share=min(known.share + share.share, 1.0))
        joined[call] = share
    return sorted(joined.values(), key=lambda share: -share.share)


def blame_shares(shares: list[RoundingShare]) -> Finding | None:
    made = [share for share in shares if not share.cancels]
    if not made:
        return None
    worst = made[0]
    kind, message = _diagnosis(worst)
    cancelling = next((share for share in shares if share.cancels and share.share >= _MAIN_SHARE), None)
    if cancelling and kind == "rounding":
        worst, kind = cancelling, "cancellation"
        message = (
            f"{worst.api} takes the difference of nearly equal values, which leaves mostly the rounding error of "
            "the steps before it. Rearrange the formula so that they are not subtracted."
        )
    assert worst.site.location is not None
    related = [
        Related(share.site.location, describe_share(share))
        for share in shares[:4]
        if share is not worst and share.site.location
    ]
    evidence = "In exact arithmetic the wrong elements would be right.", f"{describe_share(worst)}."
    return Finding(kind, "error", worst.site.location, message, evidence, tuple(related))


def describe_share(share: RoundingShare) -> str:
    if share.cancels:
        return f"{share.api} cancels, and {share.share:.0%} of the error passes through it"
    return f"{share.api} in {share.dtype} makes {share.share:.0%} of the error"


def _diagnosis(share: RoundingShare) -> tuple[str, str]:
    api, is_narrow = share.api, share.dtype in ("float16", "bfloat16")
    if api in _ESTIMATES:
        return "approximation", f"{api} is only an estimate, good to about three digits. Use {_ESTIMATES[api]}."
    if share.accumulates and (is_narrow or api in _SUMS):
        remedy = "Keep the running value in float32." if is_narrow else "Add in a tree, or in several partial sums."
        return "accumulation", f"{api} rounds a running value to {share.dtype} at every step. {remedy}"
    return "rounding", f"{api} rounds its result to {share.dtype}, by more than the tolerance can afford."
