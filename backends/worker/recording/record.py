"""What is known of a test so far: its calls of the operator, and its comparisons."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import torch

from ....core.silent_failures import OutputId
from ....core.tolerance import Tolerance
from ....core.trace import Launch
from ..cases.calls import SavedCall
from ..cases.op_graph import OpGraph, Origin, TensorNode, reaches
from ..cases.tensors import as_array
from .account import Account, Entry
from .error_measures import Measures

_RECENT_CALLS = 4


@dataclass(eq=False)
class RecordedCall:
    saved: SavedCall
    origins: list[Origin]  # of the tensor arguments
    outputs: dict[int, torch.Tensor] = field(default_factory=dict)  # by position, as in SavedCall.invoke
    output_nodes: dict[int, TensorNode] = field(default_factory=dict)
    returned: int = 0
    aliases: set[int] = field(default_factory=set)  # arguments that are also returned
    # If it has several outputs: by position, what each was compared with.
    expected: dict[int, tuple[torch.Tensor, Tolerance | None]] = field(default_factory=dict)
    expected_origins: dict[int, Origin] = field(default_factory=dict)

    def outputs_like(self, values: torch.Tensor, origin: Origin) -> list[int]:
        """Two outputs may hold the same, such as garbage. The one that the values came from goes first."""
        alike = [position for position, output in self.outputs.items() if same_values(output, values)]
        return sorted(alike, key=lambda position: not reaches(origin, {id(self.output_nodes.get(position)): None}))


@dataclass
class RecordedComparison:
    calls: list[RecordedCall]  # the recent ones, latest first
    actual: torch.Tensor
    expected: torch.Tensor
    origins: tuple[Origin, Origin]
    escapes: list[Origin]
    tolerance: Tolerance | None
    failed: bool  # for a bare subtraction, by the vendor's standard
    entry: Entry

    @property
    def interest(self) -> tuple[bool, bool, bool]:
        """What the test found wrong beats what only we did, and a stated tolerance a bare subtraction."""
        return self.entry.has_failed, self.failed, self.tolerance is not None

    def replaces(self, best: "RecordedComparison") -> bool:
        """Of failures the first counts, unless the test went on from it to a verdict on as much of the same output."""
        if self.interest != best.interest:
            return self.interest > best.interest
        if not any(self.interest[:2]):
            return True
        is_same_output = self.entry.subject == best.entry.subject
        return self.entry.is_whole and is_same_output and self.entry.site != best.entry.site


@dataclass
class Recording:
    tape: OpGraph = field(default_factory=OpGraph)
    account: Account = field(default_factory=Account)
    measures: Measures = field(default_factory=Measures)
    call_count: int = 0
    calls: deque[RecordedCall] = field(default_factory=lambda: deque(maxlen=_RECENT_CALLS))
    harmful_call: RecordedCall | None = None
    comparison: RecordedComparison | None = None
    stated: RecordedComparison | None = None  # the last that came with a tolerance
    pending: RecordedComparison | None = None  # the last of all, if the test may yet hold it to a bound
    output_names: dict[OutputId, str] = field(default_factory=dict)  # of the calls that have several
    inputs: dict[Any, None] = field(default_factory=dict)  # an ordered set
    unlaunched: dict[Any, None] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)
    launch_count: int = 0
    blocks: int = 0
    loops: bool = False
    seen: set[object] = field(default_factory=set)
    missed_tolerance: Tolerance | None = None  # one from the command line, that a comparison did not meet
    overlooked_nan: bool = False
    is_redundant: bool = False
    gap: str = ""  # something of ours was missing
    other_operators: list[tuple[str, BaseException]] = field(default_factory=list)  # not built, with what they raised

    @property
    def uncompared(self) -> list[str]:
        """The outputs that no comparison was seen to read, in any call, where another was compared."""
        read = {output for entry in self.account.entries for output in entry.subject[0]}
        compared = {name for output, name in self.output_names.items() if output in read}
        return [name for name in dict.fromkeys(self.output_names.values()) if compared and name not in compared]

    def settle(self) -> None:
        """Lets the last comparison become the one that is debugged, now that the test has had its say on it."""
        found, self.pending = self.pending, None
        if found and (self.comparison is None or found.replaces(self.comparison)):
            self.comparison = found

    @property
    def compares_an_output(self) -> bool:
        """Element for element, and within a stated tolerance."""
        stated = self.stated
        return stated is not None and any(call.outputs_like(stated.actual, stated.origins[0]) for call in stated.calls)

    @property
    def fault(self) -> str:
        return next((hazard.kind for launch in self.launches for hazard in launch.hazards if hazard.fatal), "")

    def add_launches(self, launches: list[Launch]) -> None:
        self.launch_count += len(launches)
        for launch in launches:
            self.blocks, self.loops = max(self.blocks, launch.blocks), self.loops or launch.loops
            shown = {hazard.identity for hazard in launch.hazards} | {use.site.key for use in launch.instructions}
            if not shown <= self.seen:
                self.seen |= shown
                self.launches.append(launch)


def same_values(first: torch.Tensor, second: torch.Tensor) -> bool:
    if first.numel() != second.numel():
        return False
    a, b = as_array(first).ravel(), as_array(second).ravel()
    return not any(Tolerance().mismatches(a[:size], b[:size]).any() for size in (64, len(a)))
