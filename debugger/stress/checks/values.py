"""NaN, infinities, zeros, subnormals, extremes and the edges of the domain; and integers that wrap around."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ....core import dtypes
from ....core.finding import Severity
from ....core.sample import ExampleCall, Sample
from ..narrowing import narrow_beside
from ..session import StressRun
from .dtypes import in_type

_LARGEST = {"float16": 65504.0, "bfloat16": 3.38e38, "float32": 3.4e38, "float64": 1.7e308}
_INTEGERS = ("int8", "uint8", "int16", "int32", "int64")


@dataclass(frozen=True)
class _Try:
    kind: str
    what: str  # "where x ..."
    sample: Sample
    severity: Severity = "error"


def check(session: StressRun) -> str:
    bases = session.to_vary(needs_reference=True)
    for base in session.with_half_types(bases):
        tries = _reals if base.dtype in _LARGEST else _integers
        for at in base.data:
            _run(session, base, base.operands[at].name, tries(session.examples[base.example], base, at))
    for dtype in (dtype for dtype in _INTEGERS if bases[0].dtype in _LARGEST):
        base = in_type(session, bases[0], dtype)
        if (answer := session.ask(base)).passes and "int" in answer.dtype:
            for at in base.data:
                _run(session, base, base.operands[at].name, _integers(session.examples[base.example], base, at))
    return "zeros, edges, large and tiny values, infinities, NaN, and the ends of integer types"


def _reals(example: ExampleCall, base: Sample, at: int) -> Iterator[_Try]:
    spread, largest = example.ranges[at], _LARGEST[base.dtype]
    unit, smallest = dtypes.spacing(base.dtype)

    def planted(kind: str, what: str, *values: float, severity: Severity = "error") -> _Try:
        return _Try(kind, f"holds {what}", base.changed(at, planted=values), severity)

    if spread.low == spread.high:
        # Ones may be a mask.
        varied = base.changed(at, values="torch.empty({shape}).uniform_(0.5, 2)")
        yield _Try(
            "degenerate-input",
            f"is not all {spread.low:g}, as in the test",
            varied,
            "warning" if spread.low == 1 else "error",
        )
        if len(base.data) > 1:
            return
    elif spread.low >= 0 or spread.high <= 0:
        yield _Try(
            "other-sign",
            "has values of both signs",
            base.changed(at, values=f"({spread.drawn} * torch.randn({{shape}}).sign())"),
        )
    yield _Try("zero", "has a row of zeros", base.changed(at, zero_row=True))
    yield planted("zero", "0", 0.0)
    edges = [*example.edges, *(value for _, value in example.scalars if value), 1.0, -1.0]
    yield from (planted("domain-edge", f"exactly {edge:g}", edge) for edge in dict.fromkeys(edges))
    for size in (12.0, 100.0, 1e4):
        yield from (planted("large-value", f"{value:g}", value) for value in (size, -size))
    yield planted("small-value", "±0.001", 1e-3, -1e-3)
    yield from (planted("infinity", str(value), value) for value in (math.inf, -math.inf))
    yield planted("nan", "NaN", math.nan)
    yield from (planted("extreme-value", f"{value:g}", value, severity="warning") for value in (largest, -largest))
    yield planted("signed-zero", "-0.0", -0.0, severity="warning")
    yield planted("subnormal", "subnormal numbers", smallest / 2, -8 * unit * smallest, severity="warning")


def _integers(example: ExampleCall, base: Sample, at: int) -> Iterator[_Try]:
    if base.dtype not in _INTEGERS:
        return
    limits = np.iinfo(base.dtype)
    for value in (int(limits.max), int(limits.min), int(limits.max) // 3):
        yield _Try("integer-wraparound", f"holds {value}", base.changed(at, planted=(value,)))


def _run(session: StressRun, base: Sample, name: str, tries: Iterator[_Try]) -> None:
    for one in tries:
        earlier = [failure for failure in session.stress.failures if failure.kind == one.kind]
        if any(failure.severity in ("error", one.severity) for failure in earlier):
            continue
        answer = session.ask(one.sample)
        severity = "warning" if answer.is_mild else one.severity
        if answer.fails and (severity == "error" or not earlier):
            session.stress.failures[:] = [failure for failure in session.stress.failures if failure not in earlier]
            message = f"In {base.dtype}, it fails where {name} {one.what}: {answer.detail}."
            narrow_beside(session, session.report(one.kind, message, one.sample, severity), base)
        elif one.kind == "signed-zero" and answer.other_zeros:
            message = f"In {base.dtype}, where {name} {one.what}, a zero of the result has the other sign."
            session.report(one.kind, message, one.sample, "warning")
        elif one.kind == "subnormal" and answer.flushed:
            message = f"In {base.dtype}, where {name} {one.what}, it gives 0 in place of a subnormal result."
            session.report(one.kind, message, one.sample, "warning")
