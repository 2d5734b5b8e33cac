"""Every type and pair of types against PyTorch's semantics; accumulation; autocast and GradScaler."""

import math
from dataclasses import replace
from itertools import permutations, product

from ....core.dtypes import FLOATS, HALF_PRECISION
from ....core.finding import Severity
from ....core.kinds.arithmetic import ACCUMULATION
from ....core.kinds.kind import Kind
from ....core.kinds.stress import (
    AUTOCAST_TYPE,
    FLOAT64_NARROWED,
    HALF_ARITHMETIC,
    INT64_NARROWED,
    INTEGER_RESULT,
    MISSED_OVERFLOW,
    RESULT_TYPE,
    TYPE_PROMOTION,
    WRONG_FOR_TYPE,
)
from ....core.messages import Message, listed, say, verbatim
from ....core.sample import Answer, Sample
from ....core.shrinking import with_size
from ....core.trial import Conditions
from ...report.stress import TypeResult, TypeVerdict
from ..narrowing import narrow_beside
from ..retyping import in_type
from ..run import StressRun

_TYPES = ("float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool")
_FLOATS_OF_A2 = ("float32", "float16", "bfloat16")
_CORRECTLY_ROUNDED = 0.5001  # ULP, with room for the rounding of the measurement
_IMPRECISE = 2.0  # ULP, which a few steps in float32 and one rounding never reach
# One ULP of float32 is 2^29 of float64. A result that is wrong by more than 10^4 of those is not merely narrowed.
_NARROWED_ULPS = 2**29 * 1e4
_HUGE_FLOAT64, _HUGE_INT64 = 1e300, 2**40 + 1  # neither survives in 32 bits
# Positive terms, so that a sum grows until they no longer change it: in float16, from about 2048 on.
_POSITIVE = "torch.empty({shape}).uniform_(0.5, 1)"
_LONG_AXES = (4096, 30000)
_SHORT_AXIS = 16
_LARGEST_SUM = 2**20  # elements
_KEPT_IN_FLOAT32 = Conditions(keep_float32=True)


def check(run: StressRun) -> Message:
    """Tries each type, each pair of types and, for a torch function, mixed precision."""
    bases = run.bases_to_vary(needs_reference=True, allows_fixed=True)
    base, is_function = bases[0], run.tests is None
    if not base.data:
        return say("no input holds data")
    if is_function:
        _round_trip(run, base, "float64", _HUGE_FLOAT64, FLOAT64_NARROWED)
        _round_trip(run, base, "int64", _HUGE_INT64, INT64_NARROWED)

    tried = [say("{types} types", types=len(_TYPES))]
    _single_types(run, bases)
    if len(base.data) > 1:
        for first, second in permutations(_TYPES, 2):
            sample = in_type(run.example_of(base), base, first, others=second)
            _try_types(run, sample, (first, second), "error" if is_function else "warning")
        if len({base.operands[at].dtype for at in base.data}) > 1:  # as with a bias in float32
            _try_types(run, in_type(run.example_of(base), base, base.dtype), (base.dtype, base.dtype), "warning")
        tried.append(say("their pairs"))
    if is_function:
        if base.dtype in FLOATS:
            _autocast(run, base)
            _grad_scaler(run, base)
        tried.append(verbatim("autocast, GradScaler"))
    return listed(tried)


def _single_types(run: StressRun, bases: list[Sample]) -> None:
    tested = {base.dtype: base for base in reversed(bases)}
    for dtype in _TYPES:
        sample = tested.get(dtype) or in_type(run.example_of(bases[0]), bases[0], dtype)
        # Kernels often pick their type by its size, and another's garbage is then only a check that the host lacks.
        is_claimed = run.tests is None or dtype in _FLOATS_OF_A2 or dtype in tested
        answer = _try_types(run, sample, (dtype,), "error" if is_claimed else "warning")
        if answer.passes and sample.dtype == "float64":
            _range_of_float64(run, sample)
        elif answer.passes and sample.dtype in HALF_PRECISION:
            _half_arithmetic(run, sample, answer)
            _accumulation(run, sample, wider=bases[0].dtype)


def _try_types(run: StressRun, sample: Sample, types: tuple[str, ...], if_garbage: Severity) -> Answer:
    """Enters a call in the table of types. `if_garbage` is the severity if the types are simply not handled."""
    answer = run.ask(sample)
    ulps = round(answer.ulps, 1) if answer.passes else None
    run.stress.dtypes.append(TypeResult(types, _verdict(answer), ulps, answer.detail))
    if not answer.fails:
        return answer
    kind, message = _diagnosis(types, answer)
    if answer.is_mild:
        severity = "warning"
    elif kind is WRONG_FOR_TYPE:
        severity = if_garbage
    else:
        severity = "error"
    if not any(earlier.severity in ("error", severity) for earlier in run.found(kind)):
        run.report(kind, message, sample, severity=severity)
    return answer


def _verdict(answer: Answer) -> TypeVerdict:
    if answer.passes:
        return "right" if answer.ulps <= _CORRECTLY_ROUNDED else "rounding"
    if answer.verdict == "invalid":
        return "no-reference"
    if answer.verdict in ("wrong-type", "refused"):
        return answer.verdict
    return "wrong"


def _diagnosis(types: tuple[str, ...], answer: Answer) -> tuple[Kind, Message]:
    given = verbatim(types[0]) if len(types) == 1 else say("{first} with {second}", first=types[0], second=types[1])
    if answer.verdict == "wrong-type" and not answer.is_garbage:
        message = say("For {types}, {detail}.", types=given, detail=answer.detail)
        if answer.expected_dtype in FLOATS and answer.dtype not in FLOATS:
            return INTEGER_RESULT, message
        if len(types) > 1:
            return TYPE_PROMOTION, message
        return RESULT_TYPE, message
    is_near = answer.verdict == "wrong" and not answer.is_garbage
    if is_near and answer.dtype == "float64" and 0 < answer.ulps < _NARROWED_ULPS:
        return FLOAT64_NARROWED, say(
            "For {types}, the result has only the precision of float32: {detail}.", types=given, detail=answer.detail
        )
    return WRONG_FOR_TYPE, say("It neither computes nor refuses {types}: {detail}.", types=given, detail=answer.detail)


def _round_trip(run: StressRun, base: Sample, dtype: str, value: float, kind: Kind) -> None:
    sample = in_type(run.example_of(base), base, dtype)
    copy = replace(sample.changed(sample.data[0], planted=(value,)), mode="copy")
    if run.ask(copy).fails:
        message = say(
            "The device narrows {dtype} silently: {value:g} does not survive a round trip.", dtype=dtype, value=value
        )
        run.report(kind, message, copy)


def _range_of_float64(run: StressRun, sample: Sample) -> None:
    if run.found(FLOAT64_NARROWED):
        return
    huge = sample.changed(sample.data[0], planted=(_HUGE_FLOAT64,))
    answer = run.ask(huge)
    if answer.fails and not answer.is_mild:
        run.report(FLOAT64_NARROWED, say("1e300 does not survive in float64: {detail}.", detail=answer.detail), huge)


def _half_arithmetic(run: StressRun, sample: Sample, answer: Answer) -> None:
    if not run.is_emulated or run.found(HALF_ARITHMETIC) or answer.ulps <= _IMPRECISE:
        return
    in_float32 = run.ask(replace(sample, conditions=_KEPT_IN_FLOAT32))
    if in_float32.passes and in_float32.ulps <= 1:
        message = say(
            "It computes in {dtype} and errs by {ulps:.1f} ULP, where float32 gives {fewer:.1f}.",
            dtype=sample.dtype,
            ulps=answer.ulps,
            fewer=in_float32.ulps,
        )
        run.report(HALF_ARITHMETIC, message, sample, severity="warning")


def _accumulation(run: StressRun, base: Sample, wider: str) -> None:
    """Makes one axis at a time long. A sum is blamed if a shorter one passes, and so does the same in float32."""
    if run.example_of(base).fixed or run.found(ACCUMULATION):
        return
    for at in base.data:
        base = base.changed(at, values=_POSITIVE)
    short = tuple(min(size, _SHORT_AXIS) for size in base.shape)
    for axis, length in product(range(len(short)), _LONG_AXES):
        sample = base.resized(with_size(short, axis, length))
        if math.prod(sample.shape) > _LARGEST_SUM or run.ask(sample).verdict != "wrong":
            continue
        in_float32 = replace(sample, conditions=_KEPT_IN_FLOAT32) if run.is_emulated else sample.in_dtype(wider)
        is_shorter_right = run.ask(base.resized(short)).passes or run.ask(base).passes
        if is_shorter_right and run.ask(in_float32).passes:
            smallest = narrow_beside(run, sample, in_float32)
            message = say(
                "It accumulates in {dtype}: along an axis of {length}, {detail}.",
                dtype=base.dtype,
                length=length,
                detail=smallest.answer.detail,
            )
            failure = run.report(ACCUMULATION, message, smallest.sample, original=sample)
            failure.add_evidence(say("The same call passes in float32."))
            return


def _autocast(run: StressRun, base: Sample) -> None:
    for dtype in ("float32", "float16"):
        sample = replace(base.in_dtype(dtype), mode="autocast")
        answer = run.ask(sample)
        if answer.fails and not run.found(AUTOCAST_TYPE):
            message = say("Under autocast, for {dtype}, {detail}.", dtype=dtype, detail=answer.detail)
            run.report(AUTOCAST_TYPE, message, sample)


def _grad_scaler(run: StressRun, base: Sample) -> None:
    """Gives the first and the last element of the output a gradient that is not finite."""
    for element, value in product((0, -1), (math.inf, math.nan)):
        sample = replace(base.in_dtype("float32"), mode="scaler", poison=(element, value))
        answer = run.ask(sample)
        if answer.fails:
            message = say(
                "A gradient of {value} does not make GradScaler skip the step: {detail}.",
                value=value,
                detail=answer.detail,
            )
            run.report(MISSED_OVERFLOW, message, sample)
            return
