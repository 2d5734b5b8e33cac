"""Recomputes a probed vector call from its dumped operands, and follows float16 rounding from step to step."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...instrument.probes.plan import Probe
from .comparing import PRINTED_STEP

# Each takes the call's sources in order, then the destination if the call accumulates, then the scalar.
FORMULAS: dict[str, Callable[..., np.ndarray]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Max": np.maximum,
    "Min": np.minimum,
    "Adds": np.add,
    "Muls": np.multiply,
    "Maxs": np.maximum,
    "Mins": np.minimum,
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
_SLACK_MARGIN = 4  # over the first-order effect of the inputs' last printed digit
_BLAMED_SHARE = 1 / 3  # of an error, which one step's rounding must make on its own to be blamed for it


@dataclass(frozen=True)
class DumpedTensor:
    """The values of a dump, and what they would be with less rounding to float16."""

    values: np.ndarray
    start: int  # the element of the tensor at which the dump starts
    dtype: str
    exact: np.ndarray  # had no step rounded
    rounded_only_at: dict[Probe, np.ndarray] = field(default_factory=dict)  # had only that step rounded

    def worst_rounding(self, lane: int) -> Probe | None:
        """Returns the step whose rounding alone makes much of this lane's error, if there is one."""
        errors = {step: abs(values - self.exact)[lane] for step, values in self.rounded_only_at.items()}
        worst = max(errors, key=lambda step: np.nan_to_num(errors[step], nan=np.inf))
        if errors[worst] < _BLAMED_SHARE * abs(self.values - self.exact)[lane]:
            return None
        return worst


@dataclass(frozen=True)
class Recomputation:
    """One vector call, done in float64 on the first `lanes` elements of its operands."""

    formula: Callable[..., np.ndarray]
    operands: list[DumpedTensor]
    scalars: list[float]
    lanes: int

    def result(self, rounded_at: Probe | None = None) -> np.ndarray:
        """Returns the result had no earlier step rounded, or only this one."""
        return self._apply(self._inputs(rounded_at))

    def printing_slack(self) -> np.ndarray:
        """Returns how far the six printed decimals of the inputs can move the result."""
        inputs, exact = self._inputs(None), self.result()
        total = np.zeros(self.lanes)
        with np.errstate(all="ignore"):
            for position in range(len(inputs)):
                nudged = list(inputs)
                nudged[position] = inputs[position] + PRINTED_STEP
                total += np.abs(self._apply(nudged) - exact)
            return _SLACK_MARGIN * np.nan_to_num(total)

    def with_rounding(self, step: Probe, dumped: DumpedTensor) -> DumpedTensor:
        """Returns the step's float16 dump, with what each rounding up to its own would do to it alone."""
        exact = self.result()
        alone = {earlier: self.result(earlier) for operand in self.operands for earlier in operand.rounded_only_at}
        with np.errstate(all="ignore"):
            alone[step] = exact.astype(np.float16).astype(np.float64)
        return DumpedTensor(dumped.values, dumped.start, dumped.dtype, exact, alone)

    def _inputs(self, rounded_at: Probe | None) -> list[np.ndarray]:
        inputs = []
        for operand in self.operands:
            values = operand.rounded_only_at.get(rounded_at, operand.exact) if rounded_at else operand.exact
            inputs.append(values[: self.lanes])
        return inputs + [np.array(scalar) for scalar in self.scalars]

    def _apply(self, inputs: list[np.ndarray]) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.formula(*inputs)
