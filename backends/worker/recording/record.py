"""What is known of a test so far: its calls of the operator, and its comparisons."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import torch

from ....core.case import TensorInfo
from ....core.kinds.kind import HazardKind
from ....core.silent_failures import OutputId
from ....core.statistics import ComparedOutput
from ....core.tolerance import Tolerance
from ....core.trace import Launch
from ..cases.calls import SavedCall
from ..cases.op_graph import OpGraph, Origin, TensorNode, depends_on
from ..cases.tensors import as_array
from .account import Account, AccountEntry
from .error_measures import ErrorMeasures

_RECENT_CALLS = 4  # a test compares an output soon after its call, and each kept call holds all of its tensors
_QUICK_LOOK = 64  # elements that are compared first, since most tensors differ from the start


@dataclass(eq=False)
class RecordedCall:
    """One call of the operator. Positions are those of `SavedCall.invoke`."""

    saved: SavedCall
    origins: list[Origin]  # of the tensor arguments
    outputs: dict[int, torch.Tensor] = field(default_factory=dict)  # by position
    output_nodes: dict[int, TensorNode] = field(default_factory=dict)
    returned: int = 0  # how many tensors
    aliases: set[int] = field(default_factory=set)  # arguments that are also returned
    # If it has several outputs: by position, what each was compared with.
    expected: dict[int, tuple[torch.Tensor, Tolerance | None]] = field(default_factory=dict)
    expected_origins: dict[int, Origin] = field(default_factory=dict)

    def outputs_like(self, values: torch.Tensor, origin: Origin) -> list[int]:
        """Lists the positions of the outputs that have these values.

        Two may hold the same, such as garbage. The one that the values came from goes first.
        """
        alike = [position for position, output in self.outputs.items() if same_values(output, values)]
        return sorted(alike, key=lambda position: not depends_on(origin, {id(self.output_nodes.get(position))}))


class Relevance(NamedTuple):
    """How much a comparison deserves to be the one that is debugged. The earlier fields weigh more."""

    failed_in_test: bool
    failed_by_tolerance: bool  # the test's or, for a bare subtraction, the vendor's
    has_tolerance: bool


@dataclass
class RecordedComparison:
    """A comparison, element for element, of something that the operator gave with what the test expected."""

    calls: list[RecordedCall]  # the recent ones, latest first
    actual: torch.Tensor
    expected: torch.Tensor
    actual_origin: Origin
    expected_origin: Origin
    escapes: list[Origin]  # as `OpGraph.escapes` was then
    tolerance: Tolerance | None
    failed: bool  # for a bare subtraction, by the vendor's standard
    entry: AccountEntry

    @property
    def relevance(self) -> Relevance:
        return Relevance(self.entry.has_failed, self.failed, self.tolerance is not None)

    def replaces(self, best: "RecordedComparison") -> bool:
        """Tells whether this comparison is the better one to debug than an earlier one.

        Of passes the last counts. Of failures the first does, unless the test went on from it to a verdict on the
        same values.
        """
        if self.relevance != best.relevance:
            return self.relevance > best.relevance
        if not (self.entry.has_failed or self.failed):
            return True
        return self.entry.has_verdict and self.entry.values == best.entry.values and self.entry.site != best.entry.site


@dataclass
class Recording:
    """The record of one test."""

    graph: OpGraph = field(default_factory=OpGraph)
    account: Account = field(default_factory=Account)
    measures: ErrorMeasures = field(default_factory=ErrorMeasures)

    call_count: int = 0
    calls: deque[RecordedCall] = field(default_factory=lambda: deque(maxlen=_RECENT_CALLS))  # latest first
    harmful_call: RecordedCall | None = None  # the first with a hazard that is an error
    output_names: dict[OutputId, str] = field(default_factory=dict)  # of the calls that have several
    # Ordered sets: the inputs of every call, and of those that gave a result with no kernel.
    inputs: dict[tuple[TensorInfo, ...], None] = field(default_factory=dict)
    unlaunched: dict[tuple[TensorInfo, ...], None] = field(default_factory=dict)

    comparison: RecordedComparison | None = None  # the one to debug
    last_with_tolerance: RecordedComparison | None = None
    pending: RecordedComparison | None = None  # the last of all, which the test may yet hold to a bound
    missed_tolerance: Tolerance | None = None  # one from the command line, that a comparison did not meet
    overlooked_nan: bool = False  # a NaN output was subtracted from a finite reference

    # By the inputs and the output's name, its worst comparison.
    outputs: dict[tuple[tuple[TensorInfo, ...], str | None], ComparedOutput] = field(default_factory=dict)
    # Of the first call that went wrong or else the last: the bytes of standard output that the host code wrote, and
    # what the kernels printed.
    host_output: range = range(0)
    kernel_output: str = ""

    launches: list[Launch] = field(default_factory=list)  # those that showed something new
    launch_count: int = 0
    blocks: int = 0  # the most that a launch had
    loops: bool = False
    is_redundant: bool = False  # as in `TestResult`
    _shown: set[object] = field(default_factory=set)  # the hazards and instructions in `launches`

    gap: str = ""  # the text of an error which says that something of ours was missing
    other_operators: list[tuple[str, BaseException]] = field(default_factory=list)  # not built, with what they raised
    companions: set[str] = field(default_factory=set)  # the other operators that have launched a kernel

    @property
    def has_failed_comparison(self) -> bool:
        """Whether the test was seen to find an output of the operator wrong, or a call of it has not ended."""
        return any(entry.has_failed for entry in self.account.entries) or not all(call.outputs for call in self.calls)

    @property
    def uncompared(self) -> list[str]:
        """The outputs that no comparison was seen to read, in any call, where another was compared."""
        read = {output for entry in self.account.entries for output in entry.values.outputs}
        compared = {name for output, name in self.output_names.items() if output in read}
        if not compared:
            return []
        return [name for name in dict.fromkeys(self.output_names.values()) if name not in compared]

    @property
    def compares_an_output(self) -> bool:
        """Whether the last comparison with a stated tolerance was of an output, element for element."""
        last = self.last_with_tolerance
        return last is not None and any(call.outputs_like(last.actual, last.actual_origin) for call in last.calls)

    @property
    def fault(self) -> HazardKind | None:
        """The kind of the first hazard that stopped a kernel."""
        return next((hazard.kind for launch in self.launches for hazard in launch.hazards if hazard.fatal), None)

    def settle(self) -> None:
        """Lets the last comparison become the one that is debugged, now that the test has had its say on it."""
        pending, self.pending = self.pending, None
        if pending and (self.comparison is None or pending.replaces(self.comparison)):
            self.comparison = pending

    @property
    def _has_uncertain_tiling(self) -> bool:
        return any(launch.has_uncertain_tiling for launch in self.launches)

    def add_output(self, compared: ComparedOutput) -> None:
        """Keeps the figures of a comparison, unless the same output has done worse for such inputs."""
        key = compared.inputs, compared.output
        self.outputs[key] = max(
            compared, self.outputs.get(key, compared), key=lambda one: (one.mismatches, one.errors.max_rel_err)
        )

    def add_launches(self, launches: list[Launch]) -> None:
        """Counts the launches, and keeps those with a hazard or an instruction that none has had before."""
        self.launch_count += len(launches)
        for launch in launches:
            self.blocks = max(self.blocks, launch.blocks)
            self.loops = self.loops or launch.loops
            shown = {hazard.identity for hazard in launch.hazards} | {use.site.key for use in launch.instructions}
            if not shown <= self._shown or (launch.has_uncertain_tiling and not self._has_uncertain_tiling):
                self._shown |= shown
                self.launches.append(launch)


def same_values(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Tells whether two tensors have the same elements in the same order, whatever their shapes and types."""
    if first.numel() != second.numel():
        return False
    a, b = as_array(first).ravel(), as_array(second).ravel()
    exact = Tolerance()
    return not exact.mismatches(a[:_QUICK_LOOK], b[:_QUICK_LOOK]).any() and not exact.mismatches(a, b).any()
