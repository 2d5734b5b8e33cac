"""The expected value of each probed step: an input, the step recomputed from its dumped operands, or the reference."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...core import dtypes
from ...core.evidence import ProbeResult
from ...core.messages import listed, say
from ...core.tolerance import STANDARD
from ...core.trial import Outcome
from ...instrument.ascendc import api
from ...instrument.cpp.byte_view import readable
from ...instrument.probes.dumps import Dump
from ...instrument.probes.plan import Probe
from .comparing import (
    MOST_LANES,
    NOTHING_TO_COMPARE,
    SHOWN_VALUES,
    DumpVerdict,
    ReferenceWindow,
    against_inputs,
    against_output,
    against_output_rows,
    compare,
    matching_intermediate,
    source_of_matrix,
)
from .recomputing import FORMULAS, DumpedTensor, Recomputation


@dataclass
class ProbeHit:
    """What one probe printed."""

    probe: Probe
    core: int
    label: dict[str, str]  # the fields of its printf
    dump: Dump | None = None

    def number(self, name: str) -> float | None:
        """Returns a field of the label, or None if it is missing or damaged."""
        try:
            return float(self.label[name])
        except (KeyError, ValueError):
            return None

    @property
    def scalars(self) -> dict[str, float]:
        values = {scalar.name: self.number(scalar.name) for scalar in self.probe.scalars}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def dtype(self) -> str:
        """Returns our name for the dump's type, or nothing if we have none."""
        if self.dump is None:
            return ""
        return dtypes.canonical(self.dump.dtype) or ""


def first_departure(results: Iterable[ProbeResult]) -> ProbeResult | None:
    """Returns the first probe that was seen to hold wrong values."""
    return next((result for result in results if result.matches is False), None)


class StepChecker:
    """Judges the probes' output, which it takes in the order of execution."""

    def __init__(self, reference: ReferenceWindow | None, baseline: Outcome | None = None) -> None:
        self.reference, self._baseline = reference, baseline
        self.by_probe: dict[Probe, ProbeResult] = {}
        self.aligned: set[Probe] = set()  # those that hold one of the reference's intermediate values
        self.worst_rounding: Probe | None = None  # if rounding to half explains the first departure
        self._dumped: dict[Probe, DumpedTensor] = {}

    @property
    def results(self) -> list[ProbeResult]:
        """Returns the results that are reported. An operand is dumped only to recompute its step."""
        return [result for probe, result in self.by_probe.items() if probe.role != "operand"]

    def check(self, hit: ProbeHit) -> None:
        """Adds the result of the next probe."""
        probe, values = hit.probe, np.empty(0)
        if hit.dump and not hit.dump.problem:
            dumped = self._dumped[probe] = self._valid_part(hit, hit.dump)
            values, verdict = dumped.values, self._judge(hit, dumped)
        else:
            verdict = _without_values(hit)
        expected = np.empty(0) if verdict.expected is None else verdict.expected
        shown = slice(verdict.first_wrong, verdict.first_wrong + SHOWN_VALUES)
        self.by_probe[probe] = ProbeResult(
            location=probe.call.node.location,
            desc=probe.desc,
            core=hit.core,
            tile=int(hit.number("tile") or 0),
            tensor=readable(probe.tensor or ""),
            matches=verdict.matches,
            note=verdict.note,
            step=probe.call.name,
            values=[float(value) for value in values[shown]],
            expected=[float(value) for value in expected[shown]],
            scalars=hit.scalars,
        )

    def _valid_part(self, hit: ProbeHit, dump: Dump) -> DumpedTensor:
        """Cuts a dump off where the tensor, the call's count or the tile ends."""
        start = int(hit.number("start") or 0)
        lanes = self.reference.lanes if self.reference else MOST_LANES
        for end in (hit.number("size"), hit.scalars.get("count")):
            if end is not None:
                lanes = min(lanes, int(end) - start)
        values = dump.values[: max(lanes, 0)]
        return DumpedTensor(values, start, hit.dtype, exact=values.astype(np.float64))

    def _judge(self, hit: ProbeHit, dumped: DumpedTensor) -> DumpVerdict:
        if len(dumped.values) == 0:
            return DumpVerdict(None, say("has no element there"))
        # A tensor that is too short for the aim is dumped from its start, of which the reference says nothing.
        reference = self.reference if self.reference and self.reference.start == dumped.start else None
        if hit.dump and hit.dump.position == "L1":
            return source_of_matrix(dumped.values, self._baseline) if self._baseline else NOTHING_TO_COMPARE
        if hit.dump and hit.dump.position == "L0C":
            return _judge_sums(hit, dumped, reference)
        if reference and reference.pitch:
            reference = None
        if hit.probe.role == "step":
            return self._judge_step(hit, dumped, reference)
        if hit.probe.role == "operand" or reference is None:
            return NOTHING_TO_COMPARE
        if hit.probe.role == "load":
            return against_inputs(dumped.values, reference)
        return against_output(dumped.values, hit.dtype, reference)

    def _judge_step(self, hit: ProbeHit, dumped: DumpedTensor, reference: ReferenceWindow | None) -> DumpVerdict:
        verdict = self._against_operands(hit, dumped)
        if reference is None or verdict.matches is False:
            return verdict
        operation = matching_intermediate(dumped.values, hit.dtype, reference)
        if not operation:
            return verdict
        self.aligned.add(hit.probe)
        return replace(verdict, matches=True, note=say("matches the reference's {operation}", operation=operation))

    def _against_operands(self, hit: ProbeHit, dumped: DumpedTensor) -> DumpVerdict:
        probe, step = hit.probe, self._recomputation(hit, dumped)
        if step is None:
            return DumpVerdict(None, say("is not recomputed"))
        if any(np.isnan(operand.exact).all() for operand in step.operands):
            return DumpVerdict(None, say("has an operand that is all NaN"))
        with np.errstate(all="ignore"):
            source = say("the exact result of the steps so far")
            verdict = compare(dumped.values, step.result(), hit.dtype, source, slack=step.printing_slack())
            # A float32 result is exact enough, and carrying the error of six decimals on would only blur later steps.
            if hit.dtype == "float16" and probe.call.name != "Cast":
                rounded = self._dumped[probe] = step.with_rounding(probe, dumped)
                is_first_departure = not verdict.matches and not first_departure(self.by_probe.values())
                if is_first_departure:
                    self.worst_rounding = rounded.worst_rounding(verdict.first_wrong)
        return verdict

    def _recomputation(self, hit: ProbeHit, dumped: DumpedTensor) -> Recomputation | None:
        """Returns None unless the call has a formula in real numbers, and all its inputs were printed."""
        name = hit.probe.call.name
        if name not in FORMULAS or hit.dtype not in STANDARD or not hit.probe.operands:
            return None
        operands = []
        for probe in hit.probe.operands:
            operand = self._dumped.get(probe) if probe else None
            if operand is None or operand.start != dumped.start or len(operand.values) < len(dumped.values):
                return None
            # A Cast from float to float rounds to a whole number.
            if name == "Cast" and (operand.values.dtype.kind != "f" or operand.dtype == hit.dtype):
                return None
            operands.append(operand)
        scalars = []
        if name in api.TAKES_SCALAR:
            if "scalar" not in hit.scalars:
                return None
            scalars.append(hit.scalars["scalar"])
        return Recomputation(FORMULAS[name], operands, scalars, lanes=len(dumped.values))


def _judge_sums(hit: ProbeHit, dumped: DumpedTensor, reference: ReferenceWindow | None) -> DumpVerdict:
    """Holds L0C against the output only where Fixpipe is known to do no more than round it."""
    if hit.probe.role != "store":
        return DumpVerdict(None, say("is the sum so far, in L0C"))
    only_rounds = hit.scalars.get("scales") == 0 and not hit.scalars.get("reluEn")
    if reference is None or not reference.pitch or not only_rounds:
        return NOTHING_TO_COMPARE
    return against_output_rows(dumped.values, reference)


def _without_values(hit: ProbeHit) -> DumpVerdict:
    """Describes a probe that has only scalars, or whose dump is missing or damaged."""
    if not hit.probe.tensor:
        scalars = listed(f"{name} {value:.10g}" for name, value in hit.scalars.items())
        return DumpVerdict(None, say("has {scalars}", scalars=scalars))
    if hit.dump:
        return DumpVerdict(None, hit.dump.problem)
    return DumpVerdict(None, say("was not dumped"))
