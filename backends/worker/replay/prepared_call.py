"""The call that a trial makes, and the judging of what it gives."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch

from ....core.messages import say
from ....core.tolerance import RELATIVE_FLOOR, Tolerance
from ....core.trace import Launch
from ....core.trial import Compared, Outcome, Trial
from ..cases.calls import SavedCall
from ..cases.saved_case import SavedCase
from ..cases.tensors import as_array, dtype_name
from ..errors import first_line, reason_for
from .changed_inputs import changed_case
from .proof_inputs import varied
from .rounding import Expectation

_LARGE = 1 << 18  # elements; above this, comparing them all takes a search longer than running its candidates
_SAMPLED = 4096  # elements, which give a candidate's error to a few percent
_WITNESSES = 256  # about so many wrong elements are kept for that


@dataclass
class PreparedCall:
    """A call on a trial's inputs, with what it should give. Trials that have the same inputs share one."""

    case: SavedCase  # with the numbers that follow those inputs
    call: SavedCall
    expected: np.ndarray | None = None
    expectation: Expectation | None = None  # for trials that are held to rounding
    # Elements that earlier candidates got wrong. Most candidates get them wrong too, which is quick to see.
    witnesses: np.ndarray | None = None

    @staticmethod
    def of(case: SavedCase, trial: Trial) -> "PreparedCall":
        """Makes the trial's inputs, and computes the reference for them. Raises if either cannot be done."""
        is_compared = trial.held_to != "nothing"
        call = case.call
        if trial.inputs.variation:
            case, call = varied(case, trial.inputs.variation, is_compared)
        elif trial.inputs:
            case, call = changed_case(case, trial.inputs)
        if not is_compared:
            return PreparedCall(case, call)
        expected = case.expected_for(call) if trial.inputs else case.expected
        if expected is None:
            return PreparedCall(case, call)
        return PreparedCall(case, call, as_array(expected), Expectation(case, call, expected))

    def judge(self, trial: Trial, tensors: list[torch.Tensor], launches: list[Launch]) -> Outcome:
        """Holds the tensors that the call gave to what the trial asks for."""
        outcome = self._compare(trial, tensors)
        if trial.held_to == "rounding" and self.expectation and outcome.mismatches is not None:
            outcome.departure = self.expectation.departure(tensors, launches)
            outcome.status = "pass" if outcome.departure <= trial.slack else "fail"
        return outcome

    def _compare(self, trial: Trial, tensors: list[torch.Tensor]) -> Outcome:
        """Holds the tensors to the test's own tolerance."""
        case, tolerance = self.case, self.case.judge
        if case.actual is None or tolerance is None or self.expected is None:
            outputs = [(dtype_name(tensors[position]), as_array(tensors[position])) for position in case.outputs]
            samples = [(dtype, _sample(values.ravel()).copy()) for dtype, values in outputs]
            return Outcome("pass", digest=_digest([values for _, values in outputs]), samples=samples)
        # On other inputs, it may be the test's own code that does not fit.
        if_incomparable = "invalid" if trial.inputs else "fail"
        try:
            compared = case.actual_in(tensors)
        except Exception as error:
            return Outcome(if_incomparable, reason_for(error), error_text=first_line(error))
        if compared.numel() != self.expected.size:
            reason = say(
                "the output has {got} elements and the reference {wanted}",
                got=compared.numel(),
                wanted=self.expected.size,
            )
            return Outcome(if_incomparable, reason)

        actual = as_array(compared).reshape(self.expected.shape)
        got, want = actual.ravel(), self.expected.ravel()
        if self._fails_at_witnesses(trial, tolerance, got, want):
            return Outcome("fail", error=_sampled_error(got, want))
        wrong = np.flatnonzero(tolerance.mismatches(got, want))
        if len(wrong):
            self.witnesses = wrong[:: max(1, len(wrong) // _WITNESSES)]
        outcome = Outcome("fail" if len(wrong) else "pass", mismatches=len(wrong), digest=_digest([got]))
        outcome.non_finite = len(wrong) - int(np.isfinite(got[wrong]).sum())
        if trial.conditions.keep_float32 or trial.detail:
            outcome.error = _mean_relative_error(got, want)
        elif trial.conditions.choice and len(wrong):
            outcome.error = _sampled_error(got, want)
        if trial.detail:
            outcome.actual, outcome.expected = actual, self.expected
            self._describe_outputs(trial, tensors, outcome)
        return outcome

    def _fails_at_witnesses(self, trial: Trial, tolerance: Tolerance, got: np.ndarray, want: np.ndarray) -> bool:
        """Tells whether a search's candidate can be dropped on a few elements. A bound on the mean needs them all."""
        is_search = trial.conditions.choice != 0 and not trial.detail and trial.held_to == "test"
        if not is_search or self.witnesses is None or tolerance.mean_rtol is not None or len(got) <= _LARGE:
            return False
        return bool(tolerance.mismatches(got[self.witnesses], want[self.witnesses]).any())

    def _describe_outputs(self, trial: Trial, tensors: list[torch.Tensor], outcome: Outcome) -> None:
        """Adds the name and the types of the compared output and, on the test's own inputs, the other outputs."""
        case = self.case
        assert case.expected is not None
        outcome.dtype = dtype_name(tensors[case.main_position])
        outcome.expected_dtype = dtype_name(case.expected)
        if case.position is None:
            return
        outcome.name, outcome.position = case.name(case.position), case.position
        if trial.inputs:
            return
        for position in case.outputs:
            if position == case.position or position in case.aliases:
                continue
            if position in case.others:
                outcome.others.append(_other_output(case, position, tensors[position]))
            else:
                outcome.uncompared.append(case.name(position))


def _other_output(case: SavedCase, position: int, output: torch.Tensor) -> Compared:
    expected, tolerance = case.others[position]
    return Compared(
        name=case.name(position),
        actual=as_array(output),
        expected=as_array(expected).reshape(output.shape),
        dtype=dtype_name(output),
        expected_dtype=dtype_name(expected),
        tolerance=tolerance or Tolerance.standard(dtype_name(output)),
    )


def _sampled_error(got: np.ndarray, want: np.ndarray) -> float:
    """Estimates `Outcome.error` for a search's candidate."""
    return _mean_relative_error(_sample(got), _sample(want))


def _sample(values: np.ndarray) -> np.ndarray:
    """Returns evenly spaced elements. The step is odd, so that it keeps to no column."""
    return values[:: len(values) // _SAMPLED | 1]


def _mean_relative_error(got: np.ndarray, want: np.ndarray) -> float:
    """Returns `Outcome.error`, to which no element adds more than 1."""
    if not len(want):
        return 0.0
    with np.errstate(invalid="ignore"):
        relative = np.abs(got.astype(np.float64) - want) / (np.abs(want.astype(np.float64)) + RELATIVE_FLOOR)
    return float(np.minimum(np.nan_to_num(relative, nan=1.0), 1).mean())


def _digest(arrays: list[np.ndarray]) -> int:
    return zlib.crc32(b"".join(array.tobytes() for array in arrays))
