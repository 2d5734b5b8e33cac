"""NaN, infinities, zeros, subnormals, extremes and the edges of the domain; and integers that wrap around."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....core import dtypes
from ....core.finding import Severity
from ....core.kinds.kind import Kind
from ....core.kinds.stress import (
    DEGENERATE_INPUT,
    DOMAIN_EDGE,
    EXTREME_VALUE,
    INFINITY,
    INTEGER_WRAPAROUND,
    LARGE_VALUE,
    NAN,
    OTHER_SIGN,
    SIGNED_ZERO,
    SMALL_VALUE,
    SUBNORMAL,
    ZERO,
)
from ....core.messages import Message, say
from ....core.sample import ExampleCall, Sample
from ..narrowing import narrow_beside
from ..retyping import in_type
from ..run import StressRun

# Just within each type's range.
_LARGEST = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4e38, "float64": 1.7e308}
# The exponential of the first overflows float16, that of the second float32, and the square of the third float16.
_LARGE = (12.0, 100.0, 1e4)
_SMALL = 1e-3
_INTEGERS = ("int8", "uint8", "int16", "int32", "int64")
_VARIED = "torch.empty({shape}).uniform_(0.5, 2)"


@dataclass(frozen=True)
class _Attempt:
    """A call with special values in one operand, and what to report if it fails."""

    kind: Kind
    condition: Message  # a clause, such as "x holds NaN"
    sample: Sample
    severity: Severity = "error"


def check(run: StressRun) -> Message:
    """Puts special values into one operand at a time, in each float type and integer type that the operator takes."""
    bases = run.bases_to_vary(needs_reference=True)
    for base in run.with_half_types(bases):
        _try_operands(run, base)
    if bases[0].dtype in _LARGEST:
        for dtype in _INTEGERS:
            base = in_type(run.example_of(bases[0]), bases[0], dtype)
            answer = run.ask(base)
            if answer.passes and "int" in answer.dtype:
                _try_operands(run, base)
    return say("zeros, edges, large and tiny values, infinities, NaN, and the ends of integer types")


def _try_operands(run: StressRun, base: Sample) -> None:
    for at in base.data:
        attempts = _reals(run.example_of(base), base, at) if base.dtype in _LARGEST else _integers(base, at)
        for attempt in attempts:
            _try(run, attempt, base)


def _reals(example: ExampleCall, base: Sample, at: int) -> Iterator[_Attempt]:
    name, own = base.operands[at].name, example.ranges[at]
    if own.is_constant:
        condition = say("{name} is not all {value:g}, as in the test", name=name, value=own.low)
        severity = "warning" if own.low == 1 else "error"  # ones may be a mask
        yield _Attempt(DEGENERATE_INPUT, condition, base.changed(at, values=_VARIED), severity)
        if len(base.data) > 1:
            return
    elif own.low >= 0 or own.high <= 0:
        both_signs = base.changed(at, values=f"({own.drawn} * torch.randn({{shape}}).sign())")
        yield _Attempt(OTHER_SIGN, say("{name} has values of both signs", name=name), both_signs)
    yield _Attempt(ZERO, say("{name} has a row of zeros", name=name), base.changed(at, zero_row=True))
    yield from _planted_reals(example, base, at)
    # Among others, a few tiny values do not show an eps in the wrong place.
    tiny = base.changed(at, values=f"({own.drawn} * {_SMALL})")
    yield _Attempt(SMALL_VALUE, say("all of {name} is {scale:g} times its size", name=name, scale=_SMALL), tiny)


def _planted_reals(example: ExampleCall, base: Sample, at: int) -> Iterator[_Attempt]:
    name, largest = base.operands[at].name, _LARGEST[base.dtype]
    epsilon, smallest_normal = dtypes.spacing(base.dtype)

    def holding(value: float) -> Message:
        return say("{name} holds {value:g}", name=name, value=value)

    def planted(*values: float) -> Sample:
        return base.changed(at, planted=values)

    yield _Attempt(ZERO, holding(0), planted(0.0))
    # A scalar argument is often a threshold.
    edges = [*example.edges, *(value for _, value in example.scalars if value), 1.0, -1.0]
    for edge in dict.fromkeys(edges):
        yield _Attempt(DOMAIN_EDGE, say("{name} holds exactly {value:g}", name=name, value=edge), planted(edge))
    for size in _LARGE:
        for value in (size, -size):
            yield _Attempt(LARGE_VALUE, holding(value), planted(value))
    yield _Attempt(SMALL_VALUE, say("{name} holds ±{value:g}", name=name, value=_SMALL), planted(_SMALL, -_SMALL))
    for value in (math.inf, -math.inf):
        yield _Attempt(INFINITY, holding(value), planted(value))
    yield _Attempt(NAN, say("{name} holds NaN", name=name), planted(math.nan))
    for value in (largest, -largest):
        yield _Attempt(EXTREME_VALUE, holding(value), planted(value), "warning")
    yield _Attempt(SIGNED_ZERO, say("{name} holds -0.0", name=name), planted(-0.0), "warning")
    subnormals = planted(smallest_normal / 2, -8 * epsilon * smallest_normal)
    yield _Attempt(SUBNORMAL, say("{name} holds subnormal numbers", name=name), subnormals, "warning")


def _integers(base: Sample, at: int) -> Iterator[_Attempt]:
    if base.dtype not in _INTEGERS:
        return
    limits = np.iinfo(base.dtype)
    # A third of the range overflows only in a product.
    for value in (int(limits.max), int(limits.min), int(limits.max) // 3):
        condition = say("{name} holds {value}", name=base.operands[at].name, value=value)
        yield _Attempt(INTEGER_WRAPAROUND, condition, base.changed(at, planted=(value,)))


def _try(run: StressRun, attempt: _Attempt, base: Sample) -> None:
    """Reports each kind once. An error takes the place of an earlier warning."""
    earlier = run.found(attempt.kind)
    if any(failure.severity in ("error", attempt.severity) for failure in earlier):
        return
    answer, dtype, condition = run.ask(attempt.sample), base.dtype, attempt.condition
    severity = "warning" if answer.is_mild else attempt.severity
    if answer.fails and (severity == "error" or not earlier):
        for failure in earlier:
            run.stress.failures.remove(failure)
        smallest = narrow_beside(run, attempt.sample, base)
        message = say(
            "In {dtype}, it fails where {condition}: {detail}.",
            dtype=dtype,
            condition=condition,
            detail=smallest.answer.detail,
        )
        run.report(attempt.kind, message, smallest.sample, severity=severity, original=attempt.sample)
    elif attempt.kind is SIGNED_ZERO and answer.other_zeros:
        message = say(
            "In {dtype}, where {condition}, a zero of the result has the other sign.", dtype=dtype, condition=condition
        )
        run.report(SIGNED_ZERO, message, attempt.sample, severity="warning")
    elif attempt.kind is SUBNORMAL and answer.flushed:
        message = say(
            "In {dtype}, where {condition}, it gives 0 in place of a subnormal result.",
            dtype=dtype,
            condition=condition,
        )
        run.report(SUBNORMAL, message, attempt.sample, severity="warning")
