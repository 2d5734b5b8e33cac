"""Decides whether the outputs of one call of `stress` are wrong. Nothing that rounding could explain counts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from ....core import dtypes
from ....core.messages import say
from ....core.sample import Answer
from ....core.tolerance import Tolerance
from ..cases.tensors import as_array, dtype_name
from .distributions import as_reals, typical
from .references import References

_FLOAT64_RTOL = 1e-9  # the vendor's standard holds float64 only to what float32 can do
_ATOL_SHARE = 0.1  # of rtol times the typical result
_NOISE_FACTOR = 4  # an operator may stray this many times as far as the other forms of the reference do
_GARBAGE_SHARE = 0.01  # an error above this share of a result's size is no matter of precision
_LARGEST_CAST = 2**31  # a real from here on has no defined value as an integer
_MOST_FOR_STATED = 1 << 18  # elements; the test's own tolerance is not worth studying on more
_ALMOST_ONE = 0.999  # so that a tolerance of just one ULP does not count as less


class _Errors(NamedTuple):
    """Masks over the flat elements of an output."""

    wrong: torch.Tensor
    serious: torch.Tensor  # those of the wrong ones for which only one result is right


class Judge:
    """Compares a device's outputs with the references of the same call."""

    def __init__(
        self, references: References, stated: Sequence[Tolerance | None], scale: float, is_planted: bool
    ) -> None:
        """Takes what is known of the call.

        `stated` has the test's tolerances by output, the last for all that follow. `scale` is the usual size of the
        results. `is_planted` says that special values, such as NaN, were put among the inputs.
        """
        self._references = references
        self._stated = stated
        self._scale = scale
        self._is_planted = is_planted

    def answer(self, outputs: Sequence[torch.Tensor], checks_types: bool) -> Answer:
        """Returns the answer for the worst of the outputs."""
        expected = self._references.wide or self._references.native or []
        if len(outputs) < len(expected):
            detail = say("it returns {got} tensors, and the reference {wanted}", got=len(outputs), wanted=len(expected))
            return Answer("wrong", detail, is_garbage=True)
        answers = [
            self._judge_output(number, outputs[number], wanted, is_one_of_several=len(expected) > 1)
            for number, wanted in enumerate(expected)
        ]
        if checks_types:
            for answer, native in zip(answers, self._references.native or [], strict=False):
                _check_type(answer, dtype_name(native))
        return max(answers, key=lambda answer: (answer.fails, not answer.is_mild, answer.ulps))

    def _judge_output(
        self, number: int, actual: torch.Tensor, expected: torch.Tensor, is_one_of_several: bool
    ) -> Answer:
        answer = Answer("right", output=number, dtype=dtype_name(actual))
        if actual.numel() != expected.numel() or actual.is_complex() != expected.is_complex():
            answer.verdict = "wrong"
            answer.is_garbage = True
            answer.detail = say(
                "the result is {got}, and the reference's {wanted}", got=list(actual.shape), wanted=list(expected.shape)
            )
            return answer
        if _is_real(actual):
            scale = max(typical(expected), self._scale)
            answer.tolerance = self._tolerance(number, actual, scale)
            errors = self._errors_of_reals(number, actual, as_reals(expected), answer.tolerance)
            self._measure(answer, actual, as_reals(expected), scale)
        else:
            errors = self._errors_of_integers(number, actual, expected, is_one_of_several)
        if errors.wrong.any():
            self._describe(answer, actual, expected, errors)
        return answer

    def _describe(self, answer: Answer, actual: torch.Tensor, expected: torch.Tensor, errors: _Errors) -> None:
        """Makes the answer say that the output is wrong, and how."""
        answer.verdict = "wrong"
        answer.is_mild = not errors.serious.any()
        first = int((errors.wrong if answer.is_mild else errors.serious).nonzero()[0])
        got, want = as_reals(actual), as_reals(expected)
        distances = (got - want).abs()[errors.wrong]
        if _is_real(actual):
            is_near = distances <= _GARBAGE_SHARE * (want.abs()[errors.wrong] + self._scale)
            value, right_value = f"{got[first].item():.6g}", f"{want[first].item():.6g}"
        else:
            is_near = distances <= 1
            value, right_value = actual.flatten()[first].item(), expected.flatten()[first].item()
        answer.is_garbage = not is_near.all()
        answer.detail = say(
            "{wrong} of {total} elements are wrong; element {index} is {value}, and should be {right_value}",
            wrong=int(errors.wrong.sum()),
            total=len(errors.wrong),
            index=first,
            value=value,
            right_value=right_value,
        )

    def _stated_for(self, number: int) -> Tolerance | None:
        return self._stated[min(number, len(self._stated) - 1)]

    def _narrow_results(self, number: int, like: torch.Tensor) -> Iterator[torch.Tensor]:
        """Yields the reference for this output in its own types, and then in float32."""
        for results in (self._references.native, self._references.single):
            if results and number < len(results) and results[number].numel() == like.numel():
                yield results[number]

    def _errors_of_integers(
        self, number: int, actual: torch.Tensor, expected: torch.Tensor, is_one_of_several: bool
    ) -> _Errors:
        """Finds the elements that no form of the reference gives, and that rounding the inputs cannot change."""
        wrong = ~_equal(actual, expected)
        if wrong.any():
            for other in self._narrow_results(number, actual):
                wrong &= ~_equal(actual, other)
        if wrong.any():
            for results in self._references.jittered(breaks_ties=actual.dtype == torch.int64):
                jittered = results[number]
                if jittered.dtype == expected.dtype and jittered.shape == expected.shape:
                    wrong &= _equal(jittered, expected)
        # A cast of NaN or of a huge value is undefined, and so is the order of several NaN.
        reals = [tensor for tensor in self._references.tensors if tensor.is_floating_point()]
        casts_are_defined = all(tensor.double().abs().lt(_LARGEST_CAST).all() for tensor in reals)
        may_order_nan = is_one_of_several and self._is_planted
        is_defined = (casts_are_defined or actual.dtype == torch.bool) and not may_order_nan
        return _Errors(wrong, serious=wrong & is_defined)

    def _tolerance(self, number: int, actual: torch.Tensor, scale: float) -> Tolerance:
        """Returns the standard of the coarsest type in the call, or the test's own tolerance where that is looser."""
        input_types = [dtype_name(tensor) for tensor in self._references.tensors if tensor.is_floating_point()]
        rtol = max(_rtol(dtype) for dtype in (_real_type(actual), *input_types))
        stated = self._stated_for(number) or Tolerance()
        return Tolerance(rtol=max(rtol, stated.rtol), atol=max(_ATOL_SHARE * rtol * scale, stated.atol))

    def _errors_of_reals(self, number: int, actual: torch.Tensor, want: torch.Tensor, tolerance: Tolerance) -> _Errors:
        """Finds the elements that are far from every form of the reference."""
        got, own_type = as_reals(actual), actual.dtype.to_real()

        def misses(reference: torch.Tensor, slack: torch.Tensor | float = 0.0) -> torch.Tensor:
            is_near = (got - reference).abs() <= tolerance.atol + tolerance.rtol * reference.abs() + slack
            return ~((is_near & reference.isfinite()) | _equal(got, reference.to(own_type)))

        inputs = self._references.tensors
        wrong = misses(want)
        if wrong.any():
            narrow = [as_reals(result) for result in self._narrow_results(number, actual)]
            jittered = [as_reals(results[number]) for results in self._references.jittered(breaks_ties=False)]
            wrong &= misses(want, _NOISE_FACTOR * _largest_distance(want, [*narrow, *jittered]))
            # The reference's NaN marks the end of its domain, unless an input brought it.
            has_planted_nan = self._is_planted and any(tensor.isnan().any() for tensor in inputs)
            for reference in (want, *narrow):
                wrong &= misses(reference)
                if not has_planted_nan:
                    wrong &= ~reference.isnan()

        # Where the reference is not finite, it is serious only that a NaN or an infinity was lost.
        must_propagate = want.isnan() & (not got.isnan().any())
        if self._is_planted and any(tensor.isinf().any() for tensor in inputs):
            must_propagate |= want.isinf()
        is_lost = must_propagate & got.isfinite()
        return _Errors(wrong, serious=wrong & (want.to(own_type).isfinite() | is_lost))

    def _measure(self, answer: Answer, actual: torch.Tensor, want: torch.Tensor, scale: float) -> None:
        """Adds the figures that the checks report even of a right output."""
        got = as_reals(actual)
        if not len(got):
            return
        unit, smallest_normal = dtypes.spacing(_real_type(actual))

        def ulps_of_results(least: float) -> torch.Tensor:
            return unit * want.abs().clamp(min=least).log2().floor().exp2()

        def narrow_result() -> torch.Tensor:
            return as_reals(next(self._narrow_results(answer.output, actual), want))

        # Near zero, an ULP is that of a quarter of the typical result, or cancellation would swamp the figure.
        errors = (got - want).abs() / ulps_of_results(max(scale / 4, smallest_normal))
        answer.ulps = errors.nan_to_num(0, 0, 0).max().item()
        stated = self._stated_for(answer.output)
        if self._is_planted:
            narrow = narrow_result()
            is_subnormal = (narrow.to(actual.dtype.to_real()) != 0) & (narrow.abs() < smallest_normal)
            answer.other_zeros = int(((got == 0) & (narrow == 0) & (got.signbit() != narrow.signbit())).sum())
            answer.flushed = int(((got == 0) & is_subnormal).sum())
        elif stated is not None and len(got) <= _MOST_FOR_STATED:
            answer.misses_stated = bool(stated.mismatches(as_array(got), as_array(narrow_result())).any())
            allowed = stated.atol + stated.rtol * want.abs()
            answer.below_ulp = (allowed < _ALMOST_ONE * ulps_of_results(smallest_normal)).double().mean().item()


def _check_type(answer: Answer, expected_dtype: str) -> None:
    answer.expected_dtype = expected_dtype
    if answer.dtype != expected_dtype:
        answer.verdict = "wrong-type"
        answer.is_mild = False
        answer.detail = say("the result is {got}, and PyTorch's is {wanted}", got=answer.dtype, wanted=expected_dtype)


def _is_real(tensor: torch.Tensor) -> bool:
    """Tells whether the tensor is made of reals, as a complex one is too."""
    return tensor.is_floating_point() or tensor.is_complex()


def _real_type(tensor: torch.Tensor) -> str:
    return str(tensor.dtype.to_real()).removeprefix("torch.")


def _rtol(dtype: str) -> float:
    return _FLOAT64_RTOL if dtype == "float64" else Tolerance.standard(dtype).rtol


def _equal(actual: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """Marks the flat elements that are equal, or both NaN."""
    if not (_is_real(actual) or _is_real(expected)):
        return actual.flatten().long() == expected.flatten().long()
    first, second = as_reals(actual), as_reals(expected)
    return (first == second) | (first.isnan() & second.isnan())


def _largest_distance(want: torch.Tensor, others: Sequence[torch.Tensor]) -> torch.Tensor:
    """Returns, for each element, the largest finite distance from `want` to one of the others."""
    largest = torch.zeros_like(want)
    for other in others:
        if other.shape == want.shape:
            largest = largest.maximum((other - want).abs().nan_to_num(0, 0, 0))
    return largest
