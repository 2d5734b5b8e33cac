"""Weighs the source's expressions by how well a mistake in each would explain the evidence."""

from collections.abc import Iterable
from functools import cached_property

from ...core.trace import SYMPTOMS
from ...instrument.ascendc import api
from ...instrument.ascendc.outputs import makers_of
from ...instrument.cpp.flow import BLOCK_INDEX, backward_slice, conditions_over
from ...instrument.cpp.syntax import Node
from .candidate import Situation

# Costs add to those of the edits; a lower total is tried first.
_PER_STEP = 0.05
_UNSUSPECTED = 1.0
_UNRELATED = 2.0
_REVIEWED_BONUS = 0.5
_BYTES_STEPS = 3


class Suspects:
    def __init__(self, situation: Situation) -> None:
        self._situation, self.program = situation, situation.program
        self._costs: dict[Node, float] = {}
        self._known: dict[Node, float | None] = {}
        evidence, copies = situation.evidence, situation.copies
        self._reviewed = [finding.location for finding in evidence.suspects]
        self._weigh([call.node for call in self.program.kernel_calls], _UNSUSPECTED)

        stores = [copy.call.node for copy in copies if copy.direction == "out"]
        loads = [copy.call.node for copy in copies if copy.direction == "in"]
        if evidence.signature & {"never-written", "cores-overlap", "tail-only", "all-zero"}:
            self._weigh(stores + [launch.blocks for launch in self.program.launches], 0.2)
        if evidence.signature & {"constant-passes", "tile-periodic", "one-core-passes"}:
            self._weigh(loads, 0.3)
        if "never-written" not in evidence.signature:
            self._weigh([vector.call.node for vector in api.vector_calls(self.program)], 0.6)
            self._weigh([call.node for call in self.program.kernel_calls if call.name == "SetValue"], 0.6)

        if not evidence.baseline.launches:
            divisions = [node for file in self.program.host_files for node in file.root.find("binary_expression")]
            divisors = [node["right"] for node in divisions if node.operator in ("/", "%")]
            self._weigh(divisors + [launch.blocks for launch in self.program.launches], 0.0)

        mismatch = evidence.case.output_mismatch
        self._makers = [call.node for call in makers_of(self.program, mismatch.position)] if mismatch else []
        self._weigh(self._makers, -_UNSUSPECTED)

        # Wrong values on their way out say nothing about the store itself.
        departure = [probe.location for probe in evidence.probes if probe.matches is False and probe.desc != 2][:1]
        self._weigh([c.node for c in self.program.kernel_calls if any(map(c.node.spans, evidence.unaligned))], 0.1)
        hazards = [h for h in evidence.baseline.hazards if (h.is_error or not h.is_race) and h.kind not in SYMPTOMS]
        lines = departure + [hazard.site.location for hazard in hazards if hazard.site.location]
        self._weigh([call.node for call in self.program.kernel_calls if any(map(call.node.spans, lines))], 0.0)

    def _weigh(self, roots: Iterable[Node], cost: float) -> None:
        roots = list(roots)
        for node, distance in backward_slice(self.program, roots + self._loops_over(roots), control=True).items():
            self._costs[node] = min(self._costs.get(node, _UNRELATED), cost + _PER_STEP * distance)

    def _loops_over(self, nodes: list[Node]) -> list[Node]:
        """The conditions under which the functions that hold these nodes are called."""
        found, seen, pending = [], set(), list(nodes)
        while pending:
            function = self.program.function_of(pending.pop())
            if function and function not in seen:
                seen.add(function)
                calls = [call.node for call in self.program.callers(function)]
                found += [condition for call in calls for condition in conditions_over(call)]
                pending += calls
        return found

    def cost(self, node: Node) -> float | None:
        """None for host code that nothing in the kernel depends on."""
        if node not in self._known:
            self._known[node] = self._cost(node)
        return self._known[node]

    def _cost(self, node: Node) -> float | None:
        costs = [self._costs[part] for part in (node, *node.ancestors(), *node.children[:1]) if part in self._costs]
        if not costs and self.program.is_host(node) and not self._is_in(node, self._launched):
            return None
        return min(costs, default=_UNRELATED) - _REVIEWED_BONUS * any(map(node.spans, self._reviewed))

    def kind(self, node: Node) -> str:
        """What a mistake here is called, by what the expression goes on to decide."""
        if (mismatch := self._situation.evidence.case.output_mismatch) and any(
            maker.contains(node) for maker in self._makers
        ):
            return f"output-{mismatch.what}"
        offset, length = self._is_in(node, self._offsets), self._is_in(node, self._lengths)
        origins = backward_slice(self.program, [node], control=True)
        per_core = any(call.name in BLOCK_INDEX for origin in origins for call in origin.calls())
        shared_out = self._situation.evidence.signature & {"one-core-passes", "cores-overlap"}
        if self._is_in(node, self._launch_size) or (
            (offset or length) and shared_out and (per_core or self.program.is_host(node))
        ):
            return "core-split"
        if offset or length:
            return "tile-length" if offset and length else "gm-offset" if offset else "copy-length"
        if api.called_by(node.statement) == "InitBuffer":
            return "ub-bounds"
        if self._is_in(node, self._counts):
            return "vector-count"
        return "tiling" if self.program.is_host(node) else "logic"

    @staticmethod
    def _is_in(node: Node, expressions: dict[Node, int]) -> bool:
        return any(holder in expressions for holder in (node, *node.ancestors())) or any(
            part in expressions for part in node.walk()
        )

    @cached_property
    def _offsets(self) -> dict[Node, int]:
        accesses = [
            c.node
            for c in self.program.kernel_calls
            if c.name in ("GetValue", "SetValue") and c.receiver and self.program.category_of(c.receiver) == "global"
        ]
        return backward_slice(self.program, [*(copy.gm for copy in self._situation.copies), *accesses])

    @cached_property
    def _lengths(self) -> dict[Node, int]:
        """What decides how much is copied: the copies' lengths, and how often they run."""
        copies = self._situation.copies
        calls = [copy.call.node for copy in copies]
        loops = [condition for call in calls for condition in conditions_over(call)] + self._loops_over(calls)
        return backward_slice(self.program, [copy.length for copy in copies if copy.length] + loops)

    @cached_property
    def _counts(self) -> dict[Node, int]:
        return backward_slice(self.program, [v.count for v in api.vector_calls(self.program) if v.count])

    @cached_property
    def _launch_size(self) -> dict[Node, int]:
        return backward_slice(self.program, [launch.blocks for launch in self.program.launches])

    @cached_property
    def _launched(self) -> dict[Node, int]:
        values = [value for launch in self.program.launches for value in (launch.blocks, *launch.arguments)]
        return backward_slice(self.program, values, control=True)

    @property
    def host_matters(self) -> bool:
        """Tiling decides which elements are written, and seldom what is written to them."""
        evidence = self._situation.evidence
        return (
            evidence.statistics is None
            or evidence.stopped
            or bool(evidence.signature & {"never-written", "one-core-passes"})
        )

    def may_be_the_hosts(self, node: Node) -> bool:
        """A kernel edit that closes a gap by doing more may be making up for blocks that the host left out."""
        return "never-written" in self._situation.evidence.signature and "length" in self.roles(node)

    def roles(self, node: Node) -> set[str]:
        """What the expression goes on to decide."""
        slices = {"offset": self._offsets, "length": self._lengths, "bytes": self._bytes}
        return {role for role, expressions in slices.items() if self._is_in(node, expressions)}

    @cached_property
    def _bytes(self) -> dict[Node, int]:
        """What is used as a number of bytes as it stands, with no size multiplied in on the way."""
        program = self.program
        uses = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
        uses += [
            call.arguments[2] for call in program.kernel_calls if call.name == "DataCopyPad" and call.arguments[2:]
        ]
        found = dict.fromkeys(uses, 0)
        for use in uses:  # which grows meanwhile
            parts = use.children if use.kind in ("initializer_list", "argument_list") else []
            near = parts or (list(backward_slice(program, [use], limit=1)) if "sizeof" not in use.text else [])
            uses += [node for node in near if node not in found and found[use] < _BYTES_STEPS]
            found |= {node: found[use] + 1 for node in near if node not in found and found[use] < _BYTES_STEPS}
        return found

    def is_reviewed(self, node: Node) -> bool:
        return any(map(node.statement.spans, self._reviewed[:1])) and "body" not in node.statement.fields
