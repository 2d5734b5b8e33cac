"""How much work a round's search may do.

`--search-seconds` is spent by a model, and never by the clock: each build, trial and run of the tests has a price,
in the seconds that it takes on an idle machine with two cores. So the same sources get the same search, and the same
patch, on a busy machine as on a quiet one. The prices err on the low side, so that a quiet machine loses nothing.

The model does not see scalar loops. Trials that take many times their price pay for their processor time instead.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ....core.case import Case
from ....core.kinds.ordering import ENDLESS
from ....core.trial import Outcome, TestResult


@dataclass(frozen=True)
class BuildPrice:
    """The seconds that compiling one side of an operator takes."""

    refused: float  # the compiler stops after parsing
    accepted: float


KERNEL_BUILD = BuildPrice(refused=0.5, accepted=1.0)
HOST_BUILD = BuildPrice(refused=1.5, accepted=3.5)  # it includes torch's headers
PER_MUTATION_BUILT = 0.001
DEVICE_BUILD = 20.0  # the project's own, for one mutation
PROPOSING = 1.0
PREDICTION = 0.1  # the dry run works through one call
PROOF = 3.0  # without its build
JOB = 0.1  # starting the processes for a list of trials

_PER_TRIAL = 0.002
_PER_ELEMENT = 1e-8  # of the inputs, for which outputs are computed and compared
_PER_INSTRUCTION = 5e-7
_PER_CRASH = 0.05  # the trials after it need a new process
_PER_TEST_RUN = 0.3  # starting pytest
_PER_TEST = 0.02
TRIALS_AT_ONCE = 2
# Should the prices be far too low for some kernel, its trials stop at this many times the budget in processor time.
_MOST_PROCESSOR_TIME = 5
_SHARE_FOR_PAIRS = 0.25  # on top, so that no single mutation is given up for them
_FIRST_BUILD_OF_PAIRS = 3.0


class Budget:
    """What is left of `--search-seconds`. Work that has begun is finished, so it can be overdrawn."""

    def __init__(self, seconds: float, on_spending: Callable[[], None] = lambda: None) -> None:
        self._on_spending = on_spending
        self._ran_out = self._has_pairs = False
        self._spent = 0.0
        self._seconds = self._left = seconds
        self._processor_time_left = _MOST_PROCESSOR_TIME * seconds

    @property
    def is_spent(self) -> bool:
        return self._left <= 0 or self._processor_time_left <= 0

    @property
    def has_run_out(self) -> bool:
        """Tells whether any part of the search was cut short."""
        return self._ran_out or self.is_spent

    @property
    def left(self) -> float:
        return max(self._left, 0.0)

    @property
    def share_spent(self) -> float:
        """Returns the part that has been done of the most work that this round may do."""
        to_come = self.left if self._has_pairs else self.left + self._for_pairs
        return self._spent / (self._spent + to_come) if to_come else 1.0

    @property
    def _for_pairs(self) -> float:
        return _SHARE_FOR_PAIRS * self._seconds + _FIRST_BUILD_OF_PAIRS

    def for_pairs(self) -> None:
        """Grants the pairs of mutations their share, whatever the single ones have left."""
        self._ran_out, self._has_pairs = self.is_spent, True
        share = self._for_pairs
        self._left = max(self._left, share)
        self._processor_time_left = max(self._processor_time_left, _MOST_PROCESSOR_TIME * share)

    def spend(self, seconds: float) -> None:
        self._left -= seconds
        self._spent += seconds
        self._on_spending()

    def note_processor_time(self, outcomes: Iterable[Outcome]) -> None:
        self._processor_time_left -= sum(outcome.seconds for outcome in outcomes)


def price_of_trial(case: Case, baseline: Outcome, results: Sequence[TestResult]) -> float:
    """Returns the price of one mutation's run of a case. Most mutations leave it failing as the baseline does."""
    price = _PER_TRIAL + _PER_ELEMENT * case.size
    if hang := next((hazard for hazard in baseline.hazards if hazard.kind is ENDLESS), None):
        # How many instructions it got through depends on the machine. The time that it was given does not.
        return price + hang.facts["milliseconds"] / 1000 / TRIALS_AT_ONCE
    if any(result.abrupt_end and result.test == case.test for result in results):
        price += _PER_CRASH
    instructions = sum(use.executions for launch in baseline.launches for use in launch.instructions)
    return price + _PER_INSTRUCTION * instructions


def price_of_tests(results: Sequence[TestResult]) -> float:
    """Returns the price of running again the tests that gave these results."""
    elements = sum(math.prod(tensor.shape) for result in results for call in result.inputs for tensor in call)
    return _PER_TEST_RUN + _PER_TEST * len(results) + _PER_ELEMENT * elements
