"""What the phases learn about a failing case. The round loop hands these from one phase to the next."""

from dataclasses import dataclass, field
from typing import Literal

from .case import Case
from .finding import Finding, Location
from .lineage import Provenance, RoundingShare
from .trial import Outcome

# The marks that make up an error signature.
SIGNATURES = {
    "all-zero": "the output is all zero",
    "never-written": "wrong elements were never written",
    "non-finite": "the kernel wrote NaN or Inf",
    "slightly-off": "the values are only slightly off",
    "half-only": "it passes when computed in float32",
    "tile-periodic": "the errors recur, starting on tile boundaries",
    "constant-passes": "constant input passes",
    "tail-only": "only tails are wrong",
    "copy-rounds-down": "a DataCopy drops part of a block",
    "runs-differ": "runs differ",
    "cores-overlap": "cores write the same elements",
    "one-core-passes": "it passes on one core",
    "strided-input": "an input is not contiguous",
}


@dataclass
class FirstError:
    index: int
    coord: tuple[int, ...]
    actual: float
    expected: float
    # The store that wrote the element or, if none did, the nearest before it. None without a trace.
    core: int | None = None
    tile: int | None = None
    gm_offset: int | None = None  # where that store starts, in elements
    bytes: int | None = None
    written: bool | None = None
    store: Location | None = None


@dataclass
class Statistics:
    elements: int
    mismatches: int
    max_abs_err: float
    mean_abs_err: float
    max_rel_err: float
    mean_rel_err: float
    cosine: float
    max_ulp: float | None
    nan: int
    inf: int
    period: int | None
    tolerance: str
    first_error: FirstError | None


@dataclass
class Experiment:
    name: str
    outcome: Literal["passes", "still-fails", "not-applicable"]
    conclusion: str


@dataclass
class ProbeResult:
    location: Location
    desc: int
    core: int
    tile: int
    tensor: str
    matches: bool | None  # None: there was nothing to hold it against
    note: str


@dataclass
class Evidence:
    case: Case
    baseline: Outcome
    statistics: Statistics | None = None
    signature: set[str] = field(default_factory=set)
    shares: list[RoundingShare] = field(default_factory=list)  # if rounding explains the wrong elements
    findings: list[Finding] = field(default_factory=list)  # from the run
    suspects: list[Finding] = field(default_factory=list)  # from the review
    experiments: list[Experiment] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)

    @property
    def stopped(self) -> bool:
        """Whether the kernel crashed, hung or faulted before it finished."""
        return any(hazard.fatal for hazard in self.baseline.hazards)

    @property
    def provenance(self) -> Provenance | None:
        """Of the element that was asked for, or else of the first wrong one."""
        lineage = self.baseline.element_lineage or self.baseline.lineage
        return lineage and lineage.provenance

    @property
    def first_error(self) -> FirstError | None:
        return self.statistics and self.statistics.first_error
