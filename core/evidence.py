"""What the phases learn about a failing case. The round loop hands these from one phase to the next."""

import math
from dataclasses import dataclass, field
from typing import Literal

from .case import Case, InputChange, Shape
from .finding import Finding, Location
from .lineage import Provenance, RoundingShare
from .messages import NOTHING, Message, say
from .operator import Sources
from .pipes import Event
from .shrinking import Result, Shrunk, shrink
from .signature import Mark
from .statistics import FirstError, Statistics
from .suspicion import LineScore
from .trace import Execution, Hazard
from .trial import Backend, Outcome, Trial

# A case of this many elements is small already, so it says nothing that still smaller ones pass.
_SMALL = 32
_SECONDS_PER_ELEMENT, _SECONDS_PER_INSTRUCTION = 4e-8, 5e-7
# The model does not see scalar loops. They show in the baseline, which with its trace takes as long as several trials.
# Only a long one counts, so that the load of the machine decides nothing for other kernels.
_LONG_BASELINE_SECONDS, _TRIALS_PER_BASELINE = 0.5, 5


@dataclass
class Experiment:
    """A run that differs from the failing one in one thing, and what follows from it."""

    name: str
    outcome: Literal["passes", "still-fails", "not-applicable"]
    conclusion: Message
    change: Message = NOTHING  # the one thing that differs from the baseline
    baseline: Message = NOTHING
    ruled_out: Message = NOTHING
    skipped: bool = False  # it could have been run, and the signature gave no reason to


@dataclass(frozen=True)
class NeededEvent:
    """An event that fixes the failing case when it is set and awaited beside a statement."""

    event: Event
    location: Location
    is_after: bool


@dataclass
class ProbeResult:
    """What a probe saw of one tensor, held against what the reference has there."""

    location: Location
    desc: int
    core: int
    tile: int
    tensor: str
    matches: bool | None  # None: there was nothing to hold it against
    note: Message
    step: str = ""  # the call that it follows
    values: list[float] = field(default_factory=list)  # the first few, from the first that is wrong
    expected: list[float] = field(default_factory=list)
    scalars: dict[str, float] = field(default_factory=dict)  # what its printf showed


@dataclass(frozen=True)
class Departure:
    """Where the kernel's values part from the reference's."""

    finding: Finding
    later: tuple[Location, ...]  # the further steps whose values the reference does not have
    right: frozenset[Location]  # the lines that lead only to values which it has
    further: tuple[Finding, ...] = ()  # other lines that could have made it depart, the likeliest first
    is_finite: bool = True  # the value that departs


@dataclass(frozen=True)
class Timelines:
    """What one block did in program order and, if it has a race, under the schedule that changes an output."""

    in_order: list[Execution]
    race: Hazard | None
    turned: list[Execution]


@dataclass(frozen=True)
class LineValue:
    """What one line contributed to the first wrong element."""

    location: Location
    message: Message
    matches: bool | None  # whether the reference has that value; None if it need not


@dataclass
class Evidence:
    """All that is known about one failing case. Each phase reads it, and adds its own part."""

    case: Case
    baseline: Outcome
    statistics: Statistics | None = None
    other_outputs: list[Statistics] = field(default_factory=list)
    in_program_order: Outcome | None = None  # if the baseline has a race, and the case is wrong without that too
    uncompared: list[str] = field(default_factory=list)  # outputs that the test never looks at
    contrasts: list[Experiment] = field(default_factory=list)
    signature: set[Mark] = field(default_factory=set)
    shares: list[RoundingShare] = field(default_factory=list)  # if rounding explains the wrong elements
    findings: list[Finding] = field(default_factory=list)  # from the run
    suspects: list[Finding] = field(default_factory=list)  # from the review
    experiments: list[Experiment] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    needed_events: list[NeededEvent] = field(default_factory=list)
    unaligned: list[Location] = field(default_factory=list)  # steps whose results the reference never holds
    departure: Departure | None = None
    only_in_failure: list[Finding] = field(default_factory=list)  # lines that a passing shape nearby does not run
    idle_lines: set[Location] = field(default_factory=set)  # of the kernel, that never ran
    line_scores: list[LineScore] = field(default_factory=list)  # all of the above, weighed; the most suspect first
    line_values: list[LineValue] = field(default_factory=list)
    shrunk: Shrunk | None = None
    by_shape: dict[Shape, Outcome] = field(default_factory=dict)
    full_size: "Evidence | None" = None  # that of the test's own case, if this one is a smaller stand-in for it

    def shrink(self, backend: Backend, sources: Sources) -> tuple[Shrunk, Message]:
        """Looks for the smallest shape that fails alike. Also returns why no other could be run, if none could."""

        def run(shapes: list[Shape]) -> list[Result]:
            outcomes = backend.replay(sources, self.case, [Trial(inputs=InputChange(shape=shape)) for shape in shapes])
            self.by_shape.update(zip(shapes, outcomes, strict=True))
            return [self._held_to_baseline(outcome) for outcome in outcomes]

        if self.shrunk is None:
            writes = self.baseline.writes()
            self.shrunk = shrink(self.case.main_shape, writes.tile_elements if writes else 0, run)
        smallest = math.prod(self.shrunk.smallest)
        smaller = [result for shape, result in self.shrunk.results.items() if math.prod(shape) < smallest]
        if smallest > _SMALL and "passes" in smaller:
            self.signature.add(Mark.SMALL_PASSES)
        reasons = [outcome.reason for outcome in self.by_shape.values() if outcome.status == "invalid"]
        if len(reasons) < len(self.by_shape):
            return self.shrunk, NOTHING
        if reasons:
            return self.shrunk, reasons[0]
        return self.shrunk, say("the inputs have no size")

    def _held_to_baseline(self, outcome: Outcome) -> Result:
        if outcome.passed:
            return "passes"
        if outcome.fails_like(self.baseline):
            return "fails"
        return "other"

    @property
    def trial_seconds(self) -> float:
        """About the processor time of one plain trial of the case. For all but slow code, it comes from a model."""
        instructions = sum(use.executions for launch in self.baseline.launches for use in launch.instructions)
        modelled = _SECONDS_PER_ELEMENT * self.case.size + _SECONDS_PER_INSTRUCTION * instructions
        if self.baseline.seconds < _LONG_BASELINE_SECONDS:
            return modelled
        return max(modelled, self.baseline.seconds / _TRIALS_PER_BASELINE)

    @property
    def stopped(self) -> bool:
        """Tells whether the kernel crashed, hung or faulted before it finished."""
        return any(hazard.fatal for hazard in self.baseline.hazards)

    @property
    def provenance(self) -> Provenance | None:
        """Returns the provenance of the element that was asked for, or else of the first wrong one."""
        lineage = self.baseline.element_lineage or self.baseline.lineage
        return lineage.provenance if lineage else None

    @property
    def first_error(self) -> FirstError | None:
        return self.statistics.first_error if self.statistics else None
