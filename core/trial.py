"""Asking a backend to run something, and its answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol, TypeVar

import numpy as np

from .case import Case, CaseCode, InputChange, Shape, TensorInfo
from .chips import Chip
from .derivation import Derivation
from .errors import ReasonKind
from .finding import Finding
from .inspection import Inspect, Inspection
from .kinds.kind import HazardKind
from .kinds.memory import UB_OVER_CAPACITY
from .kinds.ordering import UNTRIED
from .lineage import Lineage
from .messages import NOTHING, Message
from .operator import Operator, Sources
from .resizing import Resizing
from .silent_failures import CallStack, OutputId, SilentFailure
from .statistics import ComparedOutput
from .tolerance import Tolerance
from .trace import Hazard, Launch, Placement, Writes

_Result = TypeVar("_Result")
MOST_PRINTED = 1 << 16  # characters that are kept of what an operator prints in one test
# These are in the order of the engine's options.
ThreadOrder = Literal["rising", "falling", "lockstep"]
Summation = Literal["by-fractal", "exactly", "in-long-runs"]
TilerChoice = Literal["own", "other-split", "other-blocks"]


@dataclass(frozen=True)
class Schedule:
    """A way to run that the kernel's own synchronisation allows. The default is program order."""

    hold: Literal["nothing", "site", "pipe", "random", "stores"] = "nothing"  # the last, within vector functions
    key: int = 0  # the site, the pipe or the seed
    reverse_cores: bool = False
    overtake: bool = False  # later instructions of its own pipe may pass a held one
    stall: bool = False  # before each held instruction, its core lets the others run as far as they can
    cache: bool = False  # scalar accesses to GM go through each core's cache
    other_poison: bool = False  # fresh memory holds finite garbage in place of NaN
    other_quotient: bool = False  # an integer division by zero gives all ones in place of 0
    exact_sums: bool = False  # atomic additions are rounded only once, so that their order does not matter
    threads: ThreadOrder = "rising"  # in lockstep, each thread lets the others run before it stores


@dataclass(frozen=True)
class Conditions:
    """What an experiment changes about how kernels run. By default, nothing."""

    # None: program order, then every schedule that could make a difference; a differing output is kept.
    schedule: Schedule | None = None
    # The vector cores that the platform reports. An operator with cube cores gets the whole groups that hold as many.
    cores: int | None = None
    forced_blocks: int | None = None
    summation: Summation = "by-fractal"  # the order in which Mmad adds up
    tiling: TilerChoice = "own"  # which legal one the Matmul tiler gives, where it may differ from the vendor's
    # Keep half-precision results in float32, at every site but `narrow_site`.
    keep_float32: bool = False
    narrow_site: int | None = None
    perturbed: int | None = None  # the site whose results are changed
    choice: int = 0  # which candidate edit is active, in a build that holds many
    seconds: float | None = None  # a tighter limit for one core, past which it is taken to hang
    call_seconds: float | None = None  # for the whole call, host code included, in place of a multiple of that
    # How much is run of a launch that would take long: all of it, its start, or up to the end of a core. A glimpse is
    # the start of any launch, in memory that is not filled beforehand and so costs nothing until it is used.
    extent: Literal["whole", "start", "a-core", "glimpse"] = "whole"
    timeline_block: int | None = None  # the one whose `Launch.timeline` is kept


@dataclass(frozen=True)
class Derive:
    """Asks how some elements of the compared output were computed."""

    elements: tuple[int, ...]
    core: int | None  # the only one that has a part in them, if that is known
    right: tuple[int, ...] = ()  # elements to compare them with
    is_aligned: bool = True  # with the reference


@dataclass(frozen=True)
class Trial:
    """One replay of a saved case: its conditions and inputs, and what to report of it."""

    conditions: Conditions = Conditions()
    inputs: InputChange = field(default_factory=InputChange)
    detail: bool = False  # return the tensors and the full trace
    follow: bool = False  # trace the wrong elements back to their origins
    element: int | None = None  # trace this one as well, wrong or not
    derive: Derive | None = None  # in place of a verdict, as is the next
    inspect: Inspect | None = None
    window: range | None = None  # return the reference's intermediate values at these elements of the output
    # What the outputs are held to: the test's tolerance, the error that rounding explains, or only to being written.
    held_to: Literal["test", "rounding", "nothing"] = "test"
    slack: float = 0.0  # for `rounding`: a `departure` that passes all the same


@dataclass(frozen=True)
class Compared:
    """Two arrays of one shape. They may be held in wider types than those named."""

    name: str | None
    actual: np.ndarray
    expected: np.ndarray
    dtype: str
    expected_dtype: str
    tolerance: Tolerance


@dataclass
class Outcome:
    """The result of a trial.

    An `invalid` one neither passes nor fails: the host refused the inputs, or no reference could be computed for them.
    """

    status: Literal["pass", "fail", "invalid"]
    reason: Message = NOTHING
    error_text: str = field(default="", kw_only=True)  # the words of the error that `reason` quotes, if it quotes one
    mismatches: int | None = None
    non_finite: int = 0  # of the wrong elements; those that nothing wrote are among them
    is_hazardous: bool = False  # it has an error of its own, even if its launches were left out
    error: float = 0.0  # the mean relative error, with non-finite elements counting 1
    digest: int = 0  # equal for equal outputs
    # Where nothing is compared: some elements of each output, with the name of its type.
    samples: list[tuple[str, np.ndarray]] = field(default_factory=list, kw_only=True)
    launches: list[Launch] = field(default_factory=list)
    seconds: float = 0.0  # of processor time, with the making of its inputs and its reference
    departure: float = 0.0  # held to `rounding`: the largest relative error, if rounding does not explain it
    is_guessed: bool = False  # numbers in the call or the reference were taken for sizes, and changed with them
    is_refusal: bool = False  # it is `invalid` because the host refused the inputs
    # With `detail`:
    parameters: list[str] = field(default_factory=list)  # the names of `Case.arguments`
    written: list[int] = field(default_factory=list)  # inputs that may be only room for an output
    unread: list[int] = field(default_factory=list)  # other inputs that the recorded reference does not read
    actual: np.ndarray | None = None
    expected: np.ndarray | None = None
    dtype: str = ""
    expected_dtype: str = ""
    name: str | None = None
    # Of `actual`, if it is an output element for element: its number among the call's tensors, and its place in GM.
    position: int | None = None
    placement: Placement | None = None
    others: list[Compared] = field(default_factory=list)  # the other outputs that the test compares
    uncompared: list[str] = field(default_factory=list)
    inputs: dict[str, np.ndarray] = field(default_factory=dict)  # flat, by name
    tensors_at: dict[int, tuple[str, str]] = field(default_factory=dict)  # by allocation: a name and its type
    intermediates: list[tuple[str, np.ndarray]] = field(default_factory=list)  # with `window`, by operation
    predicted: Writes | None = None  # from the source, where there is no trace
    lineage: Lineage | None = None  # with `follow`
    element_lineage: Lineage | None = None  # with `element`
    derivation: Derivation | None = None  # with `derive`
    inspection: Inspection | None = None  # with `inspect`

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
    def stored_bytes(self) -> int:
        return sum(launch.stored_bytes for launch in self.launches)

    @property
    def buffer_bytes(self) -> int:
        return sum(buffer.slots * buffer.bytes for launch in self.launches for buffer in launch.buffers)

    @property
    def ub_excess(self) -> Hazard | None:
        """Returns the hazard if the buffers do not fit in UB, whether or not the kernel got as far as a fault."""
        return next((hazard for hazard in self.hazards if hazard.kind is UB_OVER_CAPACITY), None)

    def writes(self) -> Writes | None:
        return Writes.of(self.launches, self.placement) or self.predicted

    def compared(self, tolerance: Tolerance | None) -> Compared | None:
        if self.actual is None or self.expected is None or tolerance is None:
            return None
        return Compared(self.name, self.actual, self.expected, self.dtype, self.expected_dtype, tolerance)

    @property
    def fatal_kinds(self) -> set[HazardKind]:
        return {hazard.kind for hazard in self.hazards if hazard.fatal}

    def fails_like(self, original: "Outcome") -> bool:
        """Tells whether it stops for the same reason or not at all, with no new hazard that could spoil values."""
        if self.status != "fail" or self.fatal_kinds != original.fatal_kinds:
            return False
        if bool(self.reason) != bool(original.reason):
            return False
        harmful = {hazard.kind for hazard in self.hazards if hazard.is_error or hazard.kind.can_spoil}
        causes = {kind for kind in harmful if not kind.is_symptom}
        return causes <= {hazard.kind for hazard in original.hazards}


@dataclass(frozen=True)
class TestRun:
    """One run of the user's tests, with what is changed around them."""

    only: tuple[str, ...] = ()  # test ids; all if empty
    conditions: Conditions = Conditions()
    seed: int = 0  # added to every seed, the test's own included
    corrupt: Literal["garbage", "nan", "shifted"] | None = None  # overwrite the operator's outputs
    corrupted: tuple[OutputId, ...] = ()  # only these of them
    corrupts_one: bool = False  # only one element of each
    keep_case: bool = False  # save a case even if it passes
    saves_calls: bool = False  # each as a case before it is made, since it may end the process
    lenient: bool = False  # let the test go on past a failed comparison
    agreeing: CallStack | None = None  # the comparisons there come out as for an output that equals the reference
    is_inquiry: bool = False  # it asks what the test itself does, so no judgement of ours is added
    left_out: bool = False  # run the tests that --test leaves out, and not those that it names
    resizings: tuple[tuple[str, Resizing], ...] = ()  # by test
    parameters: tuple[tuple[str, int], ...] = ()  # other values for those of a scene's cases

    @property
    def is_as_written(self) -> bool:
        """Whether it runs all the tests with nothing changed, even if it cuts long launches short."""
        return self == TestRun(conditions=Conditions(extent=self.conditions.extent))

    @property
    def is_for_the_verdict(self) -> bool:
        """Whether it runs some tests with nothing changed, so that what they measure and print may be reported."""
        return replace(self, only=()).is_as_written


@dataclass(frozen=True)
class PartialCheck:
    """What was compared of an output that a call has only begun, or of which only some rows have a reference."""

    judged: int  # elements
    wrong: int
    wrong_for_good: int  # those of them that no later store can mend, as their cores have ended
    sites: frozenset[int]  # the keys of the calls that stored them
    first_wrong: Message = NOTHING


@dataclass(frozen=True)
class SceneFacts:
    """What one case of a scene is made of."""

    parameters: dict[str, int] = field(default_factory=dict)  # those that are whole numbers above 0
    constant_inputs: dict[str, float] = field(default_factory=dict)  # tensors of reals that hold one value throughout


@dataclass
class TestResult:
    """How one test ended.

    A `broken` test failed before it called the operator. An `unsupported` one needs something that we lack.
    """

    test: str
    status: Literal["passed", "failed", "skipped", "broken", "unsupported"]
    message: Message = NOTHING
    # How the test's process ended, if the test itself never did.
    abrupt_end: Literal["crash", "division", "timeout"] | None = field(default=None, kw_only=True)
    # The test's own words for what it raised, which host code may have written.
    error_text: str = field(default="", kw_only=True)
    launch_count: int = 0
    blocks: int = 0  # the most that a launch had
    loops: bool = False  # as `Launch.loops`, of any launch
    launches: list[Launch] = field(default_factory=list)  # those that showed something new
    inputs: list[tuple[TensorInfo, ...]] = field(default_factory=list)
    unlaunched: list[tuple[TensorInfo, ...]] = field(default_factory=list)  # those that gave a result with no kernel
    case: Case | None = None
    remarks: list[Message] = field(default_factory=list)
    is_redundant: bool = False  # its cores store the same elements, and much more than the outputs hold
    compared: bool = False  # it was seen to compare an output with a tensor
    checks_output: bool = False  # it is known to fail on a wrong output, without being tried on one
    overlooked_nan: bool = False  # it passed although it subtracted a NaN output from a finite reference
    is_of_operator: bool = True  # it called the operator, or its source may
    uncompared: list[str] = field(default_factory=list)  # outputs that it was not seen to compare
    vendor_operators: frozenset[str] = frozenset()  # the vendor's own, which torch has computed in their place
    # What kept it from a verdict: the kind of cause, an operator that is not built, or a module that is not installed.
    reason_kind: ReasonKind | None = None
    needed_operators: tuple[str, ...] = ()
    absent_module: str = ""
    failed_sites: frozenset[CallStack] = frozenset()  # of its comparisons
    silent_failures: list[SilentFailure] = field(default_factory=list)  # failed comparisons that await a ruling
    # Of a test that is too large to finish: the shapes of the tensors that it makes, and what was seen of its output.
    made_shapes: tuple[Shape, ...] = ()
    partial_check: PartialCheck | None = None
    shortfall: Message | None = None  # of one that has passed only at a smaller size: why, and what was run
    numbers: tuple[float, ...] = ()  # of one that was resized: those among the arguments of its calls
    scene: SceneFacts = SceneFacts()
    outputs: list[ComparedOutput] = field(default_factory=list)  # in a run for the verdict, as is the next
    printed: str = ""  # by the operator, in the call that failed or else in the last

    @property
    def hazards(self) -> list[Hazard]:
        return [hazard for launch in self.launches for hazard in launch.hazards]

    @property
    def needed_seconds(self) -> float | None:
        """How long a launch would have taken, if one was left unfinished for that, or its trial of a race was."""
        times = [launch.needed_seconds for launch in self.launches]
        times += [hazard.facts["needed_seconds"] for hazard in self.hazards if hazard.kind is UNTRIED]
        return next(filter(None, times), None)

    @property
    def has_error(self) -> bool:
        return any(hazard.is_error for hazard in self.hazards)

    @property
    def is_failure(self) -> bool:
        return self.status == "failed" or self.has_error

    @property
    def is_clean_pass(self) -> bool:
        return self.status == "passed" and not self.is_failure and not self.overlooked_nan


class Backend(Protocol):
    """Builds and runs any version of one operator's sources. A build error raises `BuildError`."""

    operator: Operator
    sources: Sources  # as the user has them
    chip: Chip
    cores: int
    is_emulated: bool  # it traces launches, follows `Conditions`, and builds in seconds
    where: Message  # "on the emulator"
    thoroughness: Message  # "under every schedule"
    device: dict[str, str]  # its `name`, and the version of `torch_npu`

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        """Returns the results of the tests for each run."""
        ...

    def supply(self, results: Sequence[TestResult]) -> bool:
        """Makes up for what these tests lacked, as far as it can. Returns whether they are worth running again."""
        ...

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]:
        """Repeats the case's call of the operator once for each trial."""
        ...

    def case_code(self, case: Case, change: InputChange, folder: Path) -> CaseCode | None:
        """Writes the case as Python for a file in that folder. Returns None if the test compared nothing."""
        ...

    def resized(self, sources: Sources, case: Case, shape: Shape) -> Case | None:
        """Saves the case as `InputChange(shape=shape)` changes it. Returns None if it cannot have that shape."""
        ...

    def build(self, sources: Sources) -> None:
        """Builds the sources without running anything."""
        ...

    def start(self, work: Callable[[], _Result]) -> Callable[[], _Result]:
        """Lets a spare core, if there is one, begin work that may build but runs nothing. Returns how to await it."""
        ...

    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]:
        """Turns the hazards of these launches into findings, one for each cause."""
        ...
