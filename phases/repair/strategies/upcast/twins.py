"""Gives a half-precision tensor a float twin in a new buffer, with the casts from and to it.

In a template that serves other types too, the buffer and the casts are for half only. For float, the twin is the
tensor itself.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from .....instrument.ascendc import api
from .....instrument.cpp.flow import LOOPS
from .....instrument.cpp.program import Program
from .....instrument.cpp.symbols import Variable
from .....instrument.cpp.syntax import CASTS, Call, Node
from .....instrument.rewrite.edits import Edit, insert_after, insert_before, replace
from .retyping import size_in_float
from .selection import TooIntricate, UpcastSelection, mentions_of


@dataclass
class _Insertion:
    """Lines to go beside a statement."""

    names: dict[str, list[str]] = field(default_factory=dict)  # by type: variables that have no value yet
    declarations: list[str] = field(default_factory=list)
    for_half: list[str] = field(default_factory=list)
    for_float: list[str] = field(default_factory=list)
    type_parameter: str | None = None  # which decides between those two, where the code serves other types too

    def declare(self, type_name: str, name: str) -> None:
        self.names.setdefault(type_name, []).append(name)

    def lines(self) -> list[str]:
        declarations = [f"{type_name} {', '.join(names)};" for type_name, names in self.names.items()]
        declarations += self.declarations
        if self.type_parameter is None or not self.for_half:
            return declarations + self.for_half
        lines = [*declarations, f"if constexpr (sizeof({self.type_parameter}) == sizeof(half)) {{"]
        lines += [f"    {line}" for line in self.for_half]
        if self.for_float:
            lines += ["} else {", *(f"    {line}" for line in self.for_float)]
        return [*lines, "}"]


@dataclass(frozen=True)
class _Use:
    """One operand of a selected call."""

    vector: api.VectorCall
    position: int  # among its tensors, of which the destination is the first

    @property
    def tensor(self) -> Node:
        return self.vector.tensors[self.position]


@dataclass(frozen=True)
class _Lifetime:
    """Where a twin stands in for its tensor: from before the statement `first` until after `last`."""

    variable: Variable
    uses: list[_Use]
    first: Node
    last: Node
    # One row of a tile, always spelled the same, gets a twin of its own and not the whole tile.
    is_slice: bool
    needs_old_values: bool  # its first use reads it, or may be skipped

    @property
    def narrow(self) -> str:
        """Returns the code for what the twin stands in for."""
        return self.uses[0].tensor.text if self.is_slice else self.variable.name

    def contains(self, node: Node) -> bool:
        return node.file is self.first.file and self.first.start <= node.start < self.last.end


class Twins:
    """Collects the edits for the twins of one kernel, so that the lines of several stand together."""

    def __init__(self, selection: UpcastSelection) -> None:
        self._selection = selection
        self._program = selection.program
        self._namespace = api.namespace_of(self._program)
        self._names: list[str] = []
        self._renamings: list[Edit] = []
        self._before: dict[Node, _Insertion] = defaultdict(_Insertion)
        self._after: dict[Node, _Insertion] = defaultdict(_Insertion)
        self._vacant: dict[str, tuple[_Lifetime, str]] = {}  # by buffer: the twin that only reads it, and its size
        self._barrier: list[str] = []
        if any("PIPE_V" in file.text for file in self._program.kernel_files):  # the kernel orders its own steps
            self._barrier.append(f"{self._namespace}PipeBarrier<PIPE_V>();")

    def edits(self) -> list[Edit]:
        edits = list(self._renamings)
        for statement, insertion in self._after.items():
            edits += insert_after(statement, insertion.lines())
        for statement, insertion in self._before.items():
            edits += insert_before(statement, insertion.lines())
        return edits

    def add(self, variable: Variable, element: str) -> None:
        """Adds the twin of one tensor, whose element type the source spells as `element`."""
        if self._program.category(variable) != "local":
            raise TooIntricate
        life = _lifetime(self._selection, variable)
        twin = self._program.fresh_name(f"{variable.name.rstrip('_')}Fp32", life.first, self._names)
        self._names.append(twin)
        self._rename(life, twin)
        is_generic = element != "half" and not api.under_type_test(life.first)
        type_parameter = element if is_generic else None
        self._declare(life, twin, type_parameter)

        if life.needs_old_values:
            count = self._count(life, [use.vector for use in life.uses])
            self._before[life.first].for_half += [self._cast(twin, life.narrow, "CAST_NONE", count), *self._barrier]
        writes = [use.vector for use in life.uses if use.position == 0]
        if writes and self._is_needed_later(life):
            count = "1" if writes[-1].call.name in api.REDUCTIONS else self._count(life, writes)
            after = self._after[life.last]
            after.type_parameter = type_parameter
            after.for_half += [*self._barrier, self._cast(life.narrow, twin, "CAST_RINT", count)]

    def _rename(self, life: _Lifetime, twin: str) -> None:
        """Makes the selected calls, and the scalar accesses between them, use the twin."""
        if life.is_slice:
            self._renamings += [replace(use.tensor, twin) for use in life.uses]
        for mention in mentions_of(self._program, life.variable):
            is_operand = any(use.tensor.contains(mention) for use in life.uses)
            caller = _enclosing_call_name(mention)
            if not is_operand and (caller == "FreeTensor" or not life.contains(mention)):
                continue
            if not is_operand and (life.is_slice or caller not in api.SCALAR):
                raise TooIntricate  # something else, such as a copy, needs the half values while the twin has them
            if not life.is_slice:
                self._renamings.append(replace(mention, twin))

    def _is_needed_later(self, life: _Lifetime) -> bool:
        """Tells whether anything may read the tensor after the twin's last use."""
        variable, scope = life.variable, life.variable.scope
        if life.is_slice or variable.is_parameter or scope is None:
            return True
        loops = [holder for holder in life.first.ancestors() if holder.kind in LOOPS]
        if any(scope.contains(loop) and loop is not scope for loop in loops):
            return True  # the next turn of the loop may
        later = [mention for mention in mentions_of(self._program, variable) if mention.start >= life.last.end]
        return any(_enclosing_call_name(mention) != "FreeTensor" for mention in later)

    def _declare(self, life: _Lifetime, twin: str, type_parameter: str | None) -> None:
        view = f"{self._buffer_for(life, twin)}.Get<float>()"
        before, tensor = self._before[life.first], f"{self._namespace}LocalTensor<float>"
        if type_parameter is None:
            before.declarations.append(f"{tensor} {twin} = {view};")
            return
        before.type_parameter = type_parameter
        before.declare(tensor, twin)
        before.for_half.append(f"{twin} = {view};")
        before.for_float.append(f"{twin} = {life.narrow};")

    def _buffer_for(self, life: _Lifetime, twin: str) -> str:
        """Returns the buffer of an operand whose place a result can take, or else a new one."""
        model = self._model_buffer(life)
        size = model.arguments[-1].compact if model else ""
        for name, (operand, operand_size) in self._vacant.items():
            if size == operand_size and _takes_the_place_of(life, operand):
                del self._vacant[name]
                return name
        name = self._add_buffer(life, twin, model)
        if all(use.position for use in life.uses) and not self._is_read_by_scalars(life):
            self._vacant[name] = life, size
        return name

    def _is_read_by_scalars(self, life: _Lifetime) -> bool:
        mentions = mentions_of(self._program, life.variable)
        return any(_enclosing_call_name(mention) in api.SCALAR for mention in mentions)

    def _add_buffer(self, life: _Lifetime, twin: str, model: Call | None) -> str:
        """Declares and initialises the twin's buffer beside one of as many elements, and returns its name."""
        program, space = self._program, self._namespace
        storage = program.base_of(model.arguments[0]) if model else None
        if model is None or storage is None or program.visible(storage.name, life.first) is not storage:
            raise TooIntricate
        name, size = f"{twin}Buf", model.arguments[-1]
        # With the kernel's other scratch, if it has any there.
        scratch = [
            other.declaration
            for other in program.variables
            if program.category(other) == "buffer" and other.declaration.parent is storage.declaration.parent
        ]
        neighbour = max(scratch, key=lambda node: node.start) if scratch and storage.owner else storage.declaration
        self._after[neighbour].declare(f"{space}TBuf<{space}TPosition::VECCALC>", name)

        # After the last InitBuffer of the block, so that the existing buffers keep their places.
        inits = [call.node.statement for call in program.kernel_calls if call.name == "InitBuffer"]
        last_init = [statement for statement in inits if statement.parent is model.node.statement.parent][-1]
        insertion = self._after[last_init]
        insertion.type_parameter = insertion.type_parameter or _type_parameter_in(size)
        holder = model.arguments[0].text.removesuffix(storage.name)  # as in `this->`
        insertion.for_half.append(f"{model.function.text}({holder}{name}, {size_in_float(size)});")
        return name

    def _model_buffer(self, life: _Lifetime) -> Call | None:
        """Returns the InitBuffer of a buffer with as many elements as the twin needs.

        That is the tensor's own or, for a slice, that of a whole tensor which the same calls work on.
        """
        own: list[Call | None] = []
        partners: list[Call | None] = []
        for use in life.uses:
            buffers = self._selection.buffers.get(use.vector.call, [])
            own += buffers[use.position : use.position + 1]
            if use.vector.call.name not in api.REDUCTIONS:
                pairs = zip(use.vector.tensors, buffers, strict=False)
                partners += [buffer for tensor, buffer in pairs if not api.index_of(tensor)]
        preferred = partners + own if life.is_slice else own + partners
        return next((buffer for buffer in preferred if buffer), None)

    def _count(self, life: _Lifetime, vectors: list[api.VectorCall]) -> str:
        """Returns how many elements to cast: the one count of these calls if that covers them, or else all."""
        program = self._program
        counts = [vector.count for vector in vectors if vector.count]
        used = [variable for count in counts for _, variable in program.uses(count)]
        is_visible = all(program.visible(variable.name, life.first) is variable for variable in used)
        starts_at_zero = life.is_slice or not any(api.index_of(use.tensor) for use in life.uses)
        if is_visible and starts_at_zero and len({count.compact for count in counts}) == 1:
            return counts[0].text
        return f"{life.variable.name}.GetSize()"

    def _cast(self, target: str, source: str, mode: str, count: str) -> str:
        return f"{self._namespace}Cast({target}, {source}, {self._namespace}RoundMode::{mode}, {count});"


def _lifetime(selection: UpcastSelection, variable: Variable) -> _Lifetime:
    program = selection.program
    uses = [
        _Use(vector, position)
        for vector in selection.calls
        for position, tensor in enumerate(vector.tensors)
        if program.base_of(tensor) is variable
    ]
    opening = uses[0].vector
    first, last = _statements_holding([use.vector.call.node for use in uses])
    is_unconditional = opening.call.node.statement is first
    is_slice = len({use.tensor.compact for use in uses}) == 1 and api.index_of(uses[0].tensor) is not None
    if not (is_slice and is_unconditional):
        first = _earliest_place(program, selection.calls, variable, first)
    is_read_first = any(program.base_of(source) is variable for source in opening.sources)
    return _Lifetime(variable, uses, first, last, is_slice, needs_old_values=is_read_first or not is_unconditional)


def _takes_the_place_of(result: _Lifetime, operand: _Lifetime) -> bool:
    """Tells whether the result is first written, element for element, by the last step that reads the operand."""
    step = result.uses[0].vector
    if result.needs_old_values or step is not operand.uses[-1].vector or step.call.node.statement is not operand.last:
        return False
    is_elementwise = step.call.name in (*api.BINARY, *api.UNARY, *api.WITH_SCALAR)
    return is_elementwise and not any(api.index_of(use.tensor) for use in (*result.uses, *operand.uses))


def _statements_holding(nodes: list[Node]) -> tuple[Node, Node]:
    """Returns the first and last statement that hold these nodes, in the innermost block that holds them all."""
    for block in nodes[0].ancestors():
        if block.kind == "compound_statement" and all(map(block.contains, nodes)):
            holders = [statement for statement in block.children if any(map(statement.contains, nodes))]
            return holders[0], holders[-1]
    raise TooIntricate


def _earliest_place(program: Program, calls: list[api.VectorCall], variable: Variable, first: Node) -> Node:
    """Returns the block's first selected call if the tensor is ready by then, so that the casts stand together."""
    siblings = first.parent.children if first.parent else [first]
    opening = next(sibling for sibling in siblings if any(sibling.contains(vector.call.node) for vector in calls))
    mentions = (variable.declarator, *mentions_of(program, variable))
    for statement in siblings:
        if not opening.start <= statement.start < first.start:
            continue
        only_computes = all(call.name in (*api.VECTOR, "PipeBarrier", *CASTS) for call in statement.calls())
        if not only_computes or any(map(statement.contains, mentions)):
            return first
    return opening


def _enclosing_call_name(node: Node) -> str:
    call = node.enclosing("call_expression")
    return Call(call).name if call else ""


def _type_parameter_in(size: Node) -> str | None:
    """Returns the `T` of a size such as `n * sizeof(T)`, unless it is a type of the language or the library."""
    for name in re.findall(r"sizeof\((\w+)\)", size.compact):
        if name not in ("half", "float"):
            return None if name.endswith("_t") else name
    return None
