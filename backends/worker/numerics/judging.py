"""Decides whether the device's outputs are wrong. Nothing that rounding could explain counts."""

from collections.abc import Iterator, Sequence

import torch

from ....core import dtypes
from ....core.sample import Answer
from ....core.tolerance import Tolerance
from ..cases.tensors import as_array, dtype_name
from .distributions import as_reals, typical
from .references import References

_FLOAT64_RTOL = 1e-9  # the vendor's standard holds float64 only to what float32 can do
_ATOL_SHARE = 0.1  # of rtol times the typical result
_NOISE = 4


def _equal(actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    if not any(side.is_floating_point() or side.is_complex() for side in (actual, expected)):
        return actual.flatten().long() == expected.flatten().long()
    first, second = as_reals(actual), as_reals(expected)
    return (first == second) | (first.isnan() & second.isnan())


def _rtol(dtype: str) -> float:
    return _FLOAT64_RTOL if dtype == "float64" else Tolerance.standard(dtype).rtol


class Judge:
    def __init__(
        self, references: References, stated: Sequence[Tolerance | None], scale: float, is_planted: bool
    ) -> None:
        """`stated` has the test's tolerances by output, the last for all that follow. `scale` is the results' size."""
        self._references, self._stated, self._scale, self._is_planted = references, stated, scale, is_planted

    def answer(self, outputs: Sequence[torch.Tensor], checks_types: bool) -> Answer:
        expected = self._references.wide or self._references.native or []
        if len(outputs) < len(expected):
            return Answer(
                "wrong", f"it returns {len(outputs)} tensors, and the reference {len(expected)}", is_garbage=True
            )
        answers = [self._output(at, outputs[at], one, len(expected) > 1) for at, one in enumerate(expected)]
        native = (self._references.native or []) if checks_types else []
        for answer, model in zip(answers, native, strict=False):
            answer.expected_dtype = dtype_name(model)
            if answer.dtype != answer.expected_dtype:
                answer.verdict, answer.is_mild = "wrong-type", False
                answer.detail = f"the result is {answer.dtype}, and PyTorch's is {answer.expected_dtype}"
        return max(answers, key=lambda answer: (answer.fails, not answer.is_mild, answer.ulps))

    def _stated_for(self, answer: Answer) -> Tolerance | None:
        return self._stated[min(answer.output, len(self._stated) - 1)]

    def _others(self, at: int, like: torch.Tensor) -> Iterator[torch.Tensor]:
        for results in (self._references.native, self._references.single):
            if results and at < len(results) and results[at].numel() == like.numel():
                yield results[at]

    def _output(self, at: int, actual: torch.Tensor, expected: torch.Tensor, has_company: bool) -> Answer:
        answer = Answer("right", output=at, dtype=dtype_name(actual))
        if actual.numel() != expected.numel() or actual.is_complex() != expected.is_complex():
            answer.verdict, answer.is_garbage = "wrong", True
            answer.detail = f"the result is {[*actual.shape]}, and the reference's {[*expected.shape]}"
            return answer
        is_real = actual.is_floating_point() or actual.is_complex()
        wrong, serious = (
            self._reals(answer, actual, expected) if is_real else self._whole(at, actual, expected, has_company)
        )
        if wrong.any():
            first = int((serious if serious.any() else wrong).nonzero()[0])
            got, want = ((as_reals(side) if is_real else side.flatten())[first].item() for side in (actual, expected))
            answer.verdict, answer.is_mild = "wrong", not serious.any()
            errors, sizes = (as_reals(actual) - as_reals(expected)).abs()[wrong], as_reals(expected).abs()[wrong]
            answer.is_garbage = not (errors <= (0.01 * (sizes + self._scale) if is_real else 1)).all()
            answer.detail = f"{int(wrong.sum())} of {len(wrong)} elements are wrong; element {first} is "
            answer.detail += f"{got:.6g}, and should be {want:.6g}" if is_real else f"{got}, and should be {want}"
        return answer

    def _whole(
        self, at: int, actual: torch.Tensor, expected: torch.Tensor, has_company: bool
    ) -> tuple[torch.Tensor, torch.Tensor]:
        wrong, tensors = ~_equal(actual, expected), self._references.tensors
        for other in self._others(at, actual) if wrong.any() else ():
            wrong &= ~_equal(actual, other)
        for results in self._references.jittered(actual.dtype == torch.int64) if wrong.any() else ():
            if results[at].dtype == expected.dtype and results[at].shape == expected.shape:
                wrong &= _equal(results[at], expected)
        # A cast of NaN or of a huge value is undefined, and so is the order of several NaN.
        is_defined = all(tensor.double().abs().lt(2**31).all() for tensor in tensors if tensor.is_floating_point())
        return wrong, wrong & (is_defined or actual.dtype == torch.bool) & (not has_company or not self._is_planted)

    def _reals(self, answer: Answer, actual: torch.Tensor, expected: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        tensors, own = self._references.tensors, str(actual.dtype.to_real()).removeprefix("torch.")
        rtol = max(map(_rtol, (own, *(dtype_name(tensor) for tensor in tensors if tensor.is_floating_point()))))
        scale, stated = max(typical(expected), self._scale), self._stated_for(answer) or Tolerance()
        held = answer.tolerance = Tolerance(max(rtol, stated.rtol), max(_ATOL_SHARE * rtol * scale, stated.atol))
        got, want = as_reals(actual), as_reals(expected)

        def misses(other: torch.Tensor, slack: torch.Tensor | float = 0.0) -> torch.Tensor:
            is_near = (got - other).abs() <= held.atol + held.rtol * other.abs() + slack
            return ~((is_near & other.isfinite()) | _equal(got, other.to(actual.dtype.to_real())))

        wrong = misses(want)
        # The reference's NaN marks the end of its domain, unless an input brought it.
        has_nan = self._is_planted and any(tensor.isnan().any() for tensor in tensors)
        if wrong.any():
            others = [as_reals(other) for other in self._others(answer.output, actual)]
            noisy = [as_reals(r[answer.output]) for r in self._references.jittered(False)]
            gaps = [
                (other - want).abs().nan_to_num(0, 0, 0) for other in (*others, *noisy) if other.shape == want.shape
            ]
            wrong &= misses(want, _NOISE * torch.stack([torch.zeros_like(want), *gaps]).amax(0))
            for other in (want, *others):
                wrong &= misses(other) & (has_nan or ~other.isnan())
        self._measure(answer, actual, want, scale, own)
        has_infinity = self._is_planted and any(tensor.isinf().any() for tensor in tensors)
        lost = want.isnan() & (not got.isnan().any()) | want.isinf() & has_infinity
        return wrong, wrong & (want.to(actual.dtype.to_real()).isfinite() | lost & got.isfinite())

    def _measure(self, answer: Answer, actual: torch.Tensor, want: torch.Tensor, scale: float, dtype: str) -> None:
        """Near zero, an ULP is that of a quarter of the typical result, or cancellation would swamp the figure."""
        got, (unit, smallest) = as_reals(actual), dtypes.spacing(dtype)
        if not len(got):
            return
        errors = (got - want).abs() / (unit * want.abs().clamp(min=max(scale / 4, smallest)).log2().floor().exp2())
        answer.ulps = errors.nan_to_num(0, 0, 0).max().item()
        if self._is_planted:
            model = as_reals(next(self._others(answer.output, actual), want))
            answer.other_zeros = int(((got == 0) & (model == 0) & (got.signbit() != model.signbit())).sum())
            answer.flushed = int(
                ((got == 0) & (model.to(actual.dtype.to_real()) != 0) & (model.abs() < smallest)).sum()
            )
        elif (stated := self._stated_for(answer)) is not None and len(got) <= 1 << 18:
            model = as_reals(next(self._others(answer.output, actual), want))
            answer.misses_stated = bool(stated.mismatches(as_array(got), as_array(model)).any())
            ulp = unit * want.abs().clamp(min=smallest).log2().floor().exp2()
            answer.below_ulp = (stated.atol + stated.rtol * want.abs() < 0.999 * ulp).double().mean().item()
