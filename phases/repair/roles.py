"""Tells what an expression goes on to decide, and so what a mistake in it is called."""

from collections.abc import Container
from functools import cached_property

from ...core.evidence import Evidence
from ...core.kinds.arithmetic import LOGIC
from ...core.kinds.cube import (
    CUBE_ACCUMULATE,
    CUBE_CONTRACT,
    FRACTAL_LAYOUT,
    MATMUL_CONTRACT,
    MATMUL_TAIL,
    OPERAND_LAYOUT,
)
from ...core.kinds.kind import Kind
from ...core.kinds.memory import UB_BOUNDS
from ...core.kinds.tiling import COPY_LENGTH, CORE_SPLIT, GM_OFFSET, TILE_LENGTH, TILING, VECTOR_COUNT
from ...core.signature import Mark
from ...instrument.ascendc import api, cube
from ...instrument.ascendc.outputs import makers_of
from ...instrument.cpp.flow import BLOCK_INDEX, backward_slice, conditions_over, conditions_over_callers
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node

# A number of bytes is followed back through this many variables and structures. Further back it is one of elements.
_BYTES_STEPS = 3
# What a mistake is called in a field of the Cube's structures, where that is not one of layout.
_KIND_OF_FIELD = {
    **dict.fromkeys(("cmatrixInitVal", "cmatrixSource"), CUBE_ACCUMULATE),
    **dict.fromkeys(("quantPre", "deqScalar", "reluEn", "unitFlag"), CUBE_CONTRACT),
    **dict.fromkeys(("srcDValue", "dstStride"), GM_OFFSET),
}


class Roles:
    """The slices of one program that lead to its offsets, lengths, counts and sizes."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def decides_offset(self, node: Node) -> bool:
        """Tells whether it goes into a place in GM."""
        return _touches(node, self._offsets)

    def decides_length(self, node: Node) -> bool:
        """Tells whether it goes into how much is copied: the copies' lengths, and how often they run."""
        return _touches(node, self._lengths)

    def is_in_bytes(self, node: Node) -> bool:
        """Tells whether it is used as a number of bytes as it stands, with no size multiplied in on the way."""
        return _touches(node, self._bytes)

    def kind_of_mistake(self, node: Node, evidence: Evidence) -> Kind:
        """Returns what a mistake in the expression is called."""
        program, mismatch = self._program, evidence.case.output_mismatch
        if mismatch and any(maker.node.contains(node) for maker in makers_of(program, mismatch.position)):
            return mismatch.kind
        if _touches(node, self._launch_size):
            return CORE_SPLIT
        departing = evidence.departure.finding if evidence.departure else None
        if departing and departing.kind in (CUBE_ACCUMULATE, OPERAND_LAYOUT) and node.spans(departing.location):
            return departing.kind
        if kind := self._kind_on_cube(node):
            return kind
        is_offset, is_length = self.decides_offset(node), self.decides_length(node)
        if (is_offset or is_length) and not self._assigns_a_real(node):
            cores_matter = evidence.signature & {Mark.ONE_CORE_PASSES, Mark.CORES_OVERLAP}
            if cores_matter and (program.is_host(node) or self._depends_on_the_core(node)):
                return CORE_SPLIT
            if is_offset and is_length:
                return TILE_LENGTH
            return GM_OFFSET if is_offset else COPY_LENGTH
        if api.called_by(node.statement) == "InitBuffer":
            return UB_BOUNDS
        if _touches(node, self._counts) and not self._assigns_a_real(node):
            return VECTOR_COUNT
        if _touches(node, self._layouts):
            return FRACTAL_LAYOUT
        return TILING if program.is_host(node) else LOGIC

    def _assigns_a_real(self, node: Node) -> bool:
        """Tells whether it is a whole assignment to a real number, of which a length can only be some part."""
        whole = node.children[0] if node.kind == "expression_statement" and node.children else node
        return whole.kind == "assignment_expression" and self._program.category_of(whole["left"]) == "real"

    def _kind_on_cube(self, node: Node) -> Kind | None:
        """Returns the kind for a value that goes straight into a field of the Cube's, or to a Matmul or its tiler."""
        for values, kind in self._cube_values:
            if _touches(node, values):
                return kind
        return None

    @cached_property
    def _cube_values(self) -> list[tuple[Container[Node], Kind]]:
        program, found = self._program, []
        for call in (*cube.calls_in(program), *(copy.call for copy in self._copies)):
            parameters = cube.parameters_of(program, call)
            for name in cube.STRUCTURES.get(parameters.structure, ()) if parameters else ():
                kind, values = (
                    _KIND_OF_FIELD.get(name, FRACTAL_LAYOUT),
                    parameters.values_of(name) if parameters else [],
                )
                found.append((backward_slice(program, values, limit=int(kind is CUBE_ACCUMULATE)), kind))
        found.append(({call.node for call in cube.methods_in(program, *cube.OBJECT_EXTENTS)}, MATMUL_TAIL))
        found.append(({call.node for call in cube.tiler_calls(program)}, MATMUL_CONTRACT))
        return found

    @cached_property
    def _layouts(self) -> dict[Node, int]:
        return backward_slice(self._program, [call.node for call in cube.calls_in(self._program)])

    def _depends_on_the_core(self, node: Node) -> bool:
        origins = backward_slice(self._program, [node], control=True)
        return any(call.name in BLOCK_INDEX for origin in origins for call in origin.calls())

    @cached_property
    def _copies(self) -> list[api.Copy]:
        return api.copies(self._program)

    @cached_property
    def _offsets(self) -> dict[Node, int]:
        program = self._program
        accesses = [access.gm for access in api.gm_accesses(program)]
        for call in program.kernel_calls:
            is_scalar_access = call.name in ("GetValue", "SetValue")
            if is_scalar_access and call.receiver and program.category_of(call.receiver) == "global":
                accesses += [call.receiver, *call.arguments[:1]]  # what SetValue stores decides no place
        return backward_slice(program, accesses)

    @cached_property
    def _lengths(self) -> dict[Node, int]:
        lengths = [copy.length for copy in self._copies if copy.length]
        calls = [copy.call.node for copy in self._copies]
        conditions = [condition for call in calls for condition in conditions_over(call)]
        return backward_slice(self._program, lengths + conditions + conditions_over_callers(self._program, calls))

    @cached_property
    def _counts(self) -> dict[Node, int]:
        counts = [vector.count for vector in api.vector_calls(self._program) if vector.count]
        return backward_slice(self._program, counts)

    @cached_property
    def _launch_size(self) -> dict[Node, int]:
        return backward_slice(self._program, [launch.blocks for launch in self._program.launches])

    @cached_property
    def _bytes(self) -> set[Node]:
        uses = []
        for call in self._program.kernel_calls:
            if call.name == "InitBuffer" and call.arguments:
                uses.append(call.arguments[-1])
            elif call.name == "DataCopyPad" and len(call.arguments) > 2:
                uses.append(call.arguments[2])
        found = set(uses)
        for _ in range(_BYTES_STEPS):
            uses = [source for use in uses for source in self._unscaled_sources(use) if source not in found]
            found.update(uses)
        return found

    def _unscaled_sources(self, use: Node) -> list[Node]:
        if use.kind in ("initializer_list", "argument_list") and use.children:
            return use.children
        if "sizeof" in use.text:
            return []
        return list(backward_slice(self._program, [use], limit=1))


def _touches(node: Node, expressions: Container[Node]) -> bool:
    """Tells whether the node is one of the expressions, lies within one, or holds one."""
    return any(other in expressions for other in (*node.ancestors(), *node.walk()))
