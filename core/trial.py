"""Asking a backend to run something, and its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from .case import Case, InputChange, TensorInfo
from .finding import Finding
from .lineage import Lineage
from .operator import Operator, Sources
from .trace import Hazard, Launch, Placement, Writes


@dataclass(frozen=True)
class Schedule:
    """A way to run that the kernel's own synchronisation allows. The default is program order."""

    hold: Literal["nothing", "site", "pipe", "random"] = "nothing"
    key: int = 0  # the site, the pipe or the seed
    reverse_cores: bool = False
    overtake: bool = False  # later instructions of its own pipe may pass a held one
    cache: bool = False  # scalar accesses to GM go through each core's cache
    other_dirt: bool = False  # fresh memory holds finite garbage in place of NaN


@dataclass(frozen=True)
class Conditions:
    # None: program order, then every schedule that could make a difference; a differing output is kept.
    schedule: Schedule | None = None
    cores: int | None = None  # what the platform reports to the host
    forced_blocks: int | None = None
    # Keep half-precision results in float32, at every site but `narrow_site`.
    widen: bool = False
    narrow_site: int | None = None
    choice: int = 0  # which candidate edit is active, in a build that holds many
    seconds: float | None = None  # a tighter limit for one core


@dataclass(frozen=True)
class Trial:
    conditions: Conditions = Conditions()
    inputs: InputChange = field(default_factory=InputChange)
    detail: bool = False  # return the tensors and the full trace
    follow: bool = False  # trace the wrong elements back to their origins
    element: int | None = None  # trace this one as well, wrong or not


@dataclass
class Outcome:
    """`invalid` is neither: the host refused the inputs, or no reference could be computed for them."""

    status: Literal["pass", "fail", "invalid"]
    reason: str = ""
    mismatches: int | None = None
    error: float = 0.0  # the mean relative error, with non-finite elements counting 1
    digest: int = 0  # equal for equal outputs
    launches: list[Launch] = field(default_factory=list)
    # With `detail`:
    actual: np.ndarray | None = None
    expected: np.ndarray | None = None
    dtype: str = ""
    placement: Placement | None = None  # of `actual`, if it is an output element for element
    inputs: list[np.ndarray] = field(default_factory=list)
    lineage: Lineage | None = None  # with `follow`
    element_lineage: Lineage | None = None  # with `element`

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    @property
    def hazards(self) -> list[Hazard]:
        return [hazard for launch in self.launches for hazard in launch.hazards]

    @property
    def blocks(self) -> int:
        return max((launch.blocks for launch in self.launches), default=0)

    @property
    def ub_excess(self) -> Hazard | None:
        """Present if the buffers do not fit in UB, whether or not the kernel got as far as a fault."""
        return next((hazard for hazard in self.hazards if hazard.kind == "ub-over-capacity"), None)

    def writes(self) -> Writes | None:
        return Writes.of(self.launches, self.placement)


@dataclass(frozen=True)
class TestRun:
    only: tuple[str, ...] = ()  # test ids; all if empty
    conditions: Conditions = Conditions()
    seed: int = 0  # added to every seed, the test's own included
    corrupt: Literal["garbage", "nan"] | None = None  # overwrite the operator's outputs
    keep_case: bool = False  # save a case even if it passes


@dataclass
class TestResult:
    """`broken`: it failed before calling the operator. `unsupported`: it needs something that we lack."""

    test: str
    status: Literal["passed", "failed", "skipped", "broken", "unsupported"]
    message: str = ""
    launch_count: int = 0
    launches: list[Launch] = field(default_factory=list)  # those that showed something new
    inputs: list[tuple[TensorInfo, ...]] = field(default_factory=list)
    case: Case | None = None
    overlooked_nan: bool = False  # it passed although it subtracted a NaN output from a finite reference

    @property
    def hazards(self) -> list[Hazard]:
        return [hazard for launch in self.launches for hazard in launch.hazards]

    @property
    def is_failure(self) -> bool:
        return self.status == "failed" or any(hazard.is_error for hazard in self.hazards)


class Bench(Protocol):
    """Builds and runs any version of one operator's sources. A build error raises `BuildError`."""

    operator: Operator
    sources: Sources  # as the user has them

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]: ...

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]: ...

    def build(self, sources: Sources) -> None: ...

    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]: ...
