"""Every type and pair of types against PyTorch's semantics; accumulation; autocast and GradScaler."""

import math
from dataclasses import replace
from itertools import permutations

from ....core.dtypes import FLOATS
from ....core.finding import Severity
from ....core.sample import Answer, Sample
from ....core.trial import Conditions
from ...report.stress import TypeResult
from ..narrowing import narrow_beside, with_size
from ..session import StressRun

TYPES = ("float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8", "bool")
_OF_A2 = ("float32", "float16", "bfloat16")
_CORRECTLY_ROUNDED = 0.5001
_IMPRECISE = 2.0  # ULP
_LONG_AXES = (4096, 30000)
_POSITIVE = "torch.empty({shape}).uniform_(0.5, 1)"
_BEYOND_32_BITS = {"float64": 1e300, "int64": 2**40 + 1}


def in_type(session: StressRun, base: Sample, dtype: str, others: str | None = None) -> Sample:
    """With `others`, only the first operand gets `dtype`. Whole numbers leave 0 out, which nothing divides by."""
    sample, spreads = base.in_dtype(dtype), session.examples[base.example].ranges
    for at in base.data:
        own = others if others and at != base.data[0] else dtype
        signs = " * torch.randn({shape}).sign()" * (spreads[at].low < 0 and own != "uint8")
        whole = "(torch.rand({shape}) < 0.7)" if own == "bool" else f"(torch.randint(1, 10, {{shape}}){signs})"
        is_kept = own in FLOATS or own == base.operands[at].dtype
        sample = sample.changed(at, dtype=own, values=base.operands[at].values if is_kept else whole)
    return sample


def check(session: StressRun) -> str:
    bases = session.to_vary(needs_reference=True, unless_fixed=False)
    if not bases[0].data:
        return "no input holds data"
    by_type = {base.dtype: base for base in reversed(bases)}
    for dtype, value in _BEYOND_32_BITS.items() if session.tested is None else ():
        _round_trip(session, in_type(session, bases[0], dtype), value)
    for dtype in TYPES:
        sample = by_type.get(dtype) or in_type(session, bases[0], dtype)
        # Kernels often pick their type by its size, and another's garbage is then only a check that the host lacks.
        is_claimed = session.tested is None or dtype in (*_OF_A2, *by_type)
        if _cell(session, sample, (dtype,), "error" if is_claimed else "warning").passes:
            _further(session, sample, bases[0])
    for first, second in permutations(TYPES, 2) if len(bases[0].data) > 1 else ():
        _cell(
            session,
            in_type(session, bases[0], first, second),
            (first, second),
            "warning" if session.tested else "error",
        )
    if session.tested is None and bases[0].dtype in FLOATS:
        _mixed_precision(session, bases[0])
    refused = sum(cell.result == "refused" for cell in session.stress.dtypes if len(cell.dtypes) == 1)
    return (
        f"{len(TYPES)} types"
        + f", {refused} of them refused" * bool(refused)
        + ", their pairs" * (len(bases[0].data) > 1)
        + ", autocast, GradScaler" * (not session.tested)
    )


def _cell(session: StressRun, sample: Sample, types: tuple[str, ...], severity: Severity) -> Answer:
    answer = session.ask(sample)
    results = {"wrong-type": "wrong-type", "refused": "refused", "invalid": "no-reference"}
    result = results.get(answer.verdict, "wrong")
    result = result if not answer.passes else "right" if answer.ulps <= _CORRECTLY_ROUNDED else "rounding"
    ulps = round(answer.ulps, 1) if answer.passes else None
    session.stress.dtypes.append(TypeResult(types, result, ulps, answer.detail))  # type: ignore[arg-type]
    if not answer.fails:
        return answer
    kind, message = _named(session, sample, types, answer)
    severity = "error" if kind != "wrong-for-type" and not answer.is_mild else "warning" if answer.is_mild else severity
    if not any(failure.kind == kind and failure.severity in ("error", severity) for failure in session.stress.failures):
        session.report(kind, message, sample, severity)
    return answer


def _named(session: StressRun, sample: Sample, types: tuple[str, ...], answer: Answer) -> tuple[str, str]:
    given = " with ".join(types)
    if answer.verdict == "wrong-type" and not answer.is_garbage:
        is_truncated = answer.expected_dtype in FLOATS and answer.dtype not in FLOATS
        kind = "integer-result" if is_truncated else "type-promotion" if len(types) > 1 else "result-type"
        return kind, f"For {given}, {answer.detail}."
    # 2^29 is the ratio of the two types' ULP.
    if (
        answer.verdict == "wrong"
        and answer.dtype == "float64"
        and 0 < answer.ulps < 2**29 * 1e4
        and not answer.is_garbage
    ):
        return "float64-narrowed", f"For {given}, the result has only the precision of float32: {answer.detail}."
    return "wrong-for-type", f"It neither computes nor refuses {given}: {answer.detail}."


def _round_trip(session: StressRun, sample: Sample, value: float) -> None:
    copy = replace(sample.changed(sample.data[0], planted=(value,)), mode="copy")
    if session.ask(copy).fails:
        message = f"The device narrows {sample.dtype} silently: {value:g} does not survive a round trip."
        session.report(f"{sample.dtype}-narrowed", message, copy)


def _further(session: StressRun, sample: Sample, wider: Sample) -> None:
    if sample.dtype == "float64" and not session.has("float64-narrowed"):
        huge = sample.changed(sample.data[0], planted=(_BEYOND_32_BITS["float64"],))
        if (answer := session.ask(huge)).fails and not answer.is_mild:
            session.report("float64-narrowed", f"1e300 does not survive in float64: {answer.detail}.", huge)
    if sample.dtype not in ("float16", "bfloat16"):
        return
    if session.is_emulated and not session.has("half-arithmetic") and (ulps := session.ask(sample).ulps) > _IMPRECISE:
        widened = session.ask(replace(sample, conditions=Conditions(keep_float32=True)))
        if widened.passes and widened.ulps <= 1:
            message = (
                f"It computes in {sample.dtype} and errs by {ulps:.1f} ULP, where float32 gives {widened.ulps:.1f}."
            )
            session.report("half-arithmetic", message, sample, "warning")
    if not session.examples[sample.example].fixed:
        _accumulation(session, sample, wider.dtype)


def _accumulation(session: StressRun, base: Sample, wider: str) -> None:
    """Positive terms, so that a sum grows until they no longer change it."""
    for at in base.data:
        base = base.changed(at, values=_POSITIVE)
    small = tuple(min(size, 16) for size in base.shape)
    for axis, length in ((axis, length) for axis in range(len(small)) for length in _LONG_AXES):
        sample = base.resized(with_size(small, axis, length))
        if session.has("accumulation") or math.prod(sample.shape) > 2**20 or session.ask(sample).verdict != "wrong":
            continue
        widened = (
            replace(sample, conditions=Conditions(keep_float32=True)) if session.is_emulated else sample.in_dtype(wider)
        )
        is_shorter_right = session.ask(base.resized(small)).passes or session.ask(base).passes
        if is_shorter_right and session.ask(widened).passes:
            message = f"It accumulates in {base.dtype}: along an axis of {length}, {session.ask(sample).detail}."
            failure = session.report("accumulation", message, sample)
            failure.evidence.append("The same call passes in float32.")
            narrow_beside(session, failure, widened)


def _mixed_precision(session: StressRun, base: Sample) -> None:
    for sample in (replace(base.in_dtype(dtype), mode="autocast") for dtype in ("float32", "float16")):
        if (answer := session.ask(sample)).fails and not session.has("autocast-type"):
            session.report("autocast-type", f"Under autocast, for {sample.dtype}, {answer.detail}.", sample)
    for poison in ((element, value) for element in (0, -1) for value in (math.inf, math.nan)):
        sample = replace(base.in_dtype("float32"), mode="scaler", poison=poison)
        if not session.has("missed-overflow") and (answer := session.ask(sample)).fails:
            message = f"A gradient of {poison[1]} does not make GradScaler skip the step: {answer.detail}."
            session.report("missed-overflow", message, sample)
