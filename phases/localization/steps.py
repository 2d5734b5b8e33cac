"""The expected value of each probed step: an input, the step recomputed from its dumped operands, or the reference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core import dtypes
from ...core.evidence import ProbeResult
from ...core.text import decode
from ...core.tolerance import STANDARD, Tolerance
from ...core.trial import Outcome
from ...instrument.ascendc import api
from ...instrument.probes.dumps import Dump
from ...instrument.probes.plan import Probe

# A dump has six decimals.
_PRINTED = 1e-6
_SHOWN = 4
_FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    **dict(zip(api.BINARY, (np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum), strict=True)),
    **dict(zip(api.WITH_SCALAR, (np.add, np.multiply, np.maximum, np.minimum), strict=True)),
    "Exp": np.exp,
    "Ln": np.log,
    "Sqrt": np.sqrt,
    "Abs": np.abs,
    "Tanh": np.tanh,
    "Cast": np.positive,
    "Reciprocal": np.reciprocal,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x, slope: np.where(x > 0, x, x * slope),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Silu": lambda x: x / (1 + np.exp(-x)),
    "Axpy": lambda x, y, factor: x * factor + y,
    "MulAddDst": lambda a, b, y: a * b + y,
    "FusedMulAdd": lambda a, b, y: a * y + b,
}


class _Verdict(NamedTuple):
    matches: bool | None
    note: str
    expected: np.ndarray | None = None
    first: int = 0  # the first wrong lane


class _Seen(NamedTuple):
    values: np.ndarray
    start: int
    exact: np.ndarray  # what it would be had no step rounded
    alone: dict[Probe, np.ndarray]  # and had only that one


@dataclass
class Sighting:
    probe: Probe
    core: int
    label: dict[str, str]
    dump: Dump | None = None

    def number(self, name: str) -> float | None:
        try:
            return float(self.label[name])
        except (KeyError, ValueError):
            return None


@dataclass
class Reference:
    """`index` is the output element that lines up with element `start` of a probed tensor."""

    baseline: Outcome
    index: int
    start: int
    intermediates: list[tuple[str, np.ndarray]]

    @cached_property
    def lanes(self) -> int | None:
        """Past the end of a short tile, a dump shows leftovers."""
        writes = self.baseline.writes()
        writer = writes.writer[self.index :][:64] if writes else np.empty(0)
        return int((writer == writer[0]).sum()) if len(writer) and writer[0] >= 0 else None


class StepChecker:
    """Takes the probes' output in order."""

    def __init__(self, reference: Reference | None) -> None:
        self.reference = reference
        self.by_probe: dict[Probe, ProbeResult] = {}
        self.aligned: set[Probe] = set()  # those that hold one of the reference's intermediate values
        self._seen: dict[Probe, _Seen] = {}
        self.worst_rounding: Probe | None = None  # if rounding to half explains the first departure

    @property
    def results(self) -> list[ProbeResult]:
        return [result for probe, result in self.by_probe.items() if probe.role != "operand"]

    def check(self, sighting: Sighting) -> None:
        probe, dump = sighting.probe, sighting.dump
        scalars = {s.name: value for s in probe.scalars if (value := sighting.number(s.name)) is not None}
        values, shown = np.empty(0), ", ".join(f"{name} {value:.10g}" for name, value in scalars.items())
        verdict = _Verdict(None, (dump.problem if dump else "was not dumped") if probe.tensor else f"has {shown}")
        if dump and not dump.problem:
            start = int(sighting.number("start") or 0)
            limits = [int(n) - start for n in (sighting.number("size"), scalars.get("count")) if n is not None]
            values = dump.values[: max(min([*limits, (self.reference and self.reference.lanes) or 64]), 0)]
            self._seen[probe] = _Seen(values, start, values.astype(np.float64), {})
            verdict = self._judge(probe, values, start, dtypes.canonical(dump.dtype) or "", scalars)
        part = slice(verdict.first, verdict.first + _SHOWN)
        self.by_probe[probe] = ProbeResult(
            probe.call.node.location,
            probe.desc,
            sighting.core,
            int(sighting.number("tile") or 0),
            decode((probe.tensor or "").encode("latin-1")),
            verdict.matches,
            verdict.note,
            probe.call.name,
            [float(value) for value in values[part]],
            [] if verdict.expected is None else [float(value) for value in verdict.expected[part]],
            scalars,
        )

    def _judge(self, probe: Probe, values: np.ndarray, start: int, dtype: str, scalars: dict[str, float]) -> _Verdict:
        reference = self.reference if self.reference and self.reference.start == start else None
        if not len(values):
            return _Verdict(None, "has no element there")
        if probe.role == "step":
            verdict = self._recomputed(probe, values, start, dtype, scalars)
            name = reference and _intermediate(values, dtype, reference)
            if not name or verdict.matches is False:
                return verdict
            self.aligned.add(probe)
            return verdict._replace(matches=True, note=f"matches the reference's {name}")
        if probe.role == "operand" or reference is None:
            return _Verdict(None, "has nothing to be held against")
        return _against_inputs(values, reference) if probe.desc == 0 else _against_output(values, dtype, reference)

    def _recomputed(
        self, probe: Probe, values: np.ndarray, start: int, dtype: str, given: dict[str, float]
    ) -> _Verdict:
        function, operands = _FUNCTIONS.get(probe.call.name), [p and self._seen.get(p) for p in probe.operands]
        scalars = [given.get("scalar")] if probe.call.name in api.TAKES_SCALAR else []
        held = [seen for seen in operands if seen and seen.start == start and len(seen.values) >= len(values)]
        is_whole = probe.call.name == "Cast" and any(seen.values.dtype.kind != "f" for seen in held)
        if (
            not function
            or not held
            or len(held) < len(operands)
            or None in scalars
            or dtype not in STANDARD
            or is_whole
        ):
            return _Verdict(None, "is not recomputed")
        if any(np.isnan(seen.exact).all() for seen in held):
            return _Verdict(None, "has an operand that is all NaN")

        def result(rounding: Probe | None = None, nudged: int | None = None) -> np.ndarray:
            inputs = [
                (seen.alone.get(rounding, seen.exact) if rounding else seen.exact)[: len(values)] for seen in held
            ]
            return function(*(x + _PRINTED * (at == nudged) for at, x in enumerate([*inputs, *map(np.array, scalars)])))

        with np.errstate(all="ignore"):
            exact = result()
            # How far the six printed decimals of the inputs can move the result.
            slack = 4 * np.nan_to_num(sum(np.abs(result(nudged=at) - exact) for at in range(len(held) + len(scalars))))
            verdict = _compared(values, exact, dtype, "the exact result of the steps so far", slack)
            # A float32 result is exact enough, and carrying the error of six decimals on would only blur later steps.
            if dtype == "float16" and probe.call.name != "Cast":
                alone = {earlier: result(earlier) for seen in held for earlier in seen.alone}
                alone[probe] = exact.astype(np.float16).astype(np.float64)
                self._seen[probe] = _Seen(values, start, exact, alone)
                self._blame_rounding(self._seen[probe], verdict)
        return verdict

    def _blame_rounding(self, seen: _Seen, verdict: _Verdict) -> None:
        if verdict.matches or any(result.matches is False for result in self.by_probe.values()):
            return
        errors = {probe: abs(values - seen.exact)[verdict.first] for probe, values in seen.alone.items()}
        worst = max(errors, key=lambda probe: np.nan_to_num(errors[probe], nan=np.inf))
        if not errors[worst] < abs(seen.values - seen.exact)[verdict.first] / 3:
            self.worst_rounding = worst


def _against_inputs(values: np.ndarray, reference: Reference) -> _Verdict:
    expected, index, inputs = reference.baseline.expected, reference.index, reference.baseline.inputs.values()
    if expected is None:
        return _Verdict(None, "has nothing to be held against")
    alike = [tensor for tensor in inputs if tensor.size == expected.size]
    if any(_same(values, tensor[index:]) for tensor in alike):
        return _Verdict(True, f"holds the input from element {index}", values)
    if len(values) > _SHOWN and any(_same(values[:_SHOWN], tensor[index:]) for tensor in alike):
        return _Verdict(None, f"starts with the input from element {index}, and goes on with padding or another row")
    for tensor in inputs:
        starts = np.flatnonzero(np.abs(tensor.astype(np.float64) - values[0]) <= _PRINTED)[:4096]
        for start in (start for start in starts if _same(values[:_SHOWN], tensor[start:])):
            if tensor.size != expected.size:
                return _Verdict(None, f"holds an input of another shape from element {start}")
            note = f"holds the input from element {start}, but this tile's output starts at {index}"
            return _Verdict(False, note, tensor[index : index + len(values)])
    if not alike:
        return _Verdict(None, "has no input of the output's shape to be held against")
    return _Verdict(False, "holds values that are in no input")


def _against_output(values: np.ndarray, dtype: str, reference: Reference) -> _Verdict:
    baseline = reference.baseline
    if baseline.expected is None or dtype != baseline.dtype:
        return _Verdict(None, "has nothing to be held against")
    expected = baseline.expected.ravel()[reference.index :][: len(values)]
    return _compared(values[: len(expected)], expected, dtype, "the reference")


def _intermediate(values: np.ndarray, dtype: str, reference: Reference) -> str | None:
    """Equal values, as after a clamp or with a constant input, could match anything by chance."""
    candidates = [(name, held[: len(values)]) for name, held in reference.intermediates if len(held) >= len(values)]
    matching = (name for name, held in candidates if _compared(values, held, dtype, "").matches)
    return next(matching, None) if len(np.unique(values)) > 1 else None


def _same(values: np.ndarray, tensor: np.ndarray) -> bool:
    part = tensor[: len(values)]
    return len(part) > 0 and not Tolerance(0, _PRINTED).mismatches(values[: len(part)], part.astype(np.float64)).any()


def _compared(
    values: np.ndarray, expected: np.ndarray, dtype: str, against: str, slack: np.ndarray | float = 0.0
) -> _Verdict:
    wrong = Tolerance(2 * STANDARD.get(dtype, 0), 4 * _PRINTED).mismatches(values, expected)
    with np.errstate(invalid="ignore"):
        wrong &= ~(np.abs(values - expected.astype(np.float64)) <= slack)
    if not wrong.any():
        return _Verdict(True, f"matches {against}", expected)
    first = int(wrong.argmax())
    return _Verdict(False, f"has {values[first]:.6g} where {against} is {expected[first]:.6g}", expected, first)
