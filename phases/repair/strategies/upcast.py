"""Half-precision arithmetic moves to float32.

Scratch tensors that only the vector unit touches simply become float. Any other tensor gets a float twin
in a new buffer, cast up before its first use and, if it was written and is needed, back after its last.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....instrument.ascendc import api
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.program import Variable
from ....instrument.cpp.syntax import CASTS, Call, Node
from ....instrument.rewrite.edits import Edit, insert_after, insert_before, replace, rewritten
from ..candidate import Candidate, Situation
from ..writing import as_factor, integer_value


class _TooIntricate(Exception):
    pass


def propose(situation: Situation) -> Iterator[Candidate]:
    evidence = situation.evidence
    blamed = next((f for f in (*evidence.findings, *evidence.suspects) if f.kind == "no-upcast"), None)
    if blamed is None:
        return
    for retype_scratch in (True, False):
        try:
            edits = _Upcast(situation, retype_scratch).edits()
        except _TooIntricate:
            continue
        yield Candidate(
            "no-upcast",
            blamed.location,
            blamed.message,
            "Cast to float32, compute, and cast back once.",
            edits,
            blamed.related,
        )


@dataclass
class _Insertion:
    """Lines to go beside a statement. `guarded` ones run only for half; `otherwise` for a float instantiation."""

    declarations: list[str] = field(default_factory=list)
    guarded: list[str] = field(default_factory=list)
    otherwise: list[str] = field(default_factory=list)
    element: str | None = None  # the template parameter, where the code serves other types too


class _Upcast:
    def __init__(self, situation: Situation, retype_scratch: bool) -> None:
        self._program = program = situation.program
        self._space = api.namespace_of(program)
        self._vectors = api.vector_calls(program)
        # By call: the InitBuffer calls behind its operands, as the run saw them.
        self._homes: dict[Call, list[Call | None]] = {}
        hot = set()
        for use in (use for launch in situation.evidence.baseline.launches for use in launch.instructions):
            if use.pipe != "S" and (call := situation.call(use.site)):
                self._homes[call] = [program.call_at(site and site.location, "InitBuffer") for site in use.buffers]
                hot |= {call} if use.dtype == "float16" and use.api != "Cast" and use.api in api.VECTOR else set()
        # Calls on the same tensors in branches that this case did not take must change too.
        seen = self._narrow_operands([vector for vector in self._vectors if vector.call in hot])
        shared = {program.base_of(tensor) for tensor in seen if not _is_inline_view(tensor)} - {None}
        self._hot = [
            vector
            for vector in self._vectors
            if vector.call in hot
            or (vector.call.name != "Cast" and shared.intersection(map(program.base_of, vector.tensors)))
        ]
        if not self._hot or any(vector.count is None for vector in self._hot):
            raise _TooIntricate
        operands = self._narrow_operands(self._hot)
        self._inline_views = [tensor for tensor in operands if _is_inline_view(tensor)]
        self._narrow = {
            variable: element
            for tensor, element in operands.items()
            if tensor not in self._inline_views and (variable := program.base_of(tensor))
        }
        self._retyped = self._scratch() if retype_scratch else set()
        self._edits: list[Edit] = []
        self._before: dict[Node, _Insertion] = defaultdict(_Insertion)
        self._after: dict[Node, _Insertion] = defaultdict(_Insertion)
        self._names: list[str] = []
        self._barrier = [f"{self._space}PipeBarrier<PIPE_V>();"] * any(
            "PIPE_V" in file.text for file in program.kernel_files
        )

    def _narrow_operands(self, vectors: list[api.VectorCall]) -> dict[Node, str]:
        types = {tensor: api.element_type(self._program, tensor) for vector in vectors for tensor in vector.tensors}
        return {tensor: element for tensor, element in types.items() if element and element not in ("float", "uint8_t")}

    def edits(self) -> tuple[Edit, ...]:
        self._include_casts()
        for buffer in {*map(self._buffer_of, self._retyped), *map(self._program.base_of, self._inline_views)}:
            self._enlarge(buffer)
        self._edits += [replace(Call(view).template_arguments[-1], "float") for view in self._inline_views]
        for variable, element in self._narrow.items():
            if variable in self._retyped:
                self._edits += [replace(node, "float") for node in _type_arguments(variable.declaration, element)]
            elif self._program.category(variable) == "local":
                self._add_twin(variable, element)
            else:
                raise _TooIntricate
        for vector in self._hot:
            self._widen_call(vector)
        for statement, insertion in self._after.items():
            self._edits += insert_after(statement, _lines(insertion))
        for statement, insertion in self._before.items():
            self._edits += insert_before(statement, _lines(insertion))
        return tuple(dict.fromkeys(self._edits))

    def _mentions(self, variable: Variable) -> list[Node]:
        roots = [variable.scope] if variable.scope else [file.root for file in self._program.kernel_files]
        return [
            n
            for root in roots
            for n, used in self._program.uses(root)
            if used is variable and not variable.declarator.contains(n)
        ]

    def _buffer_of(self, variable: Variable) -> Variable | None:
        value = variable.initialiser
        is_get = value is not None and value.kind == "call_expression" and Call(value).name == "Get"
        return self._program.base_of(value) if value and is_get and len(variable.values) == 1 else None

    def _is_computed_on(self, mention: Node) -> bool:
        call = mention.enclosing("call_expression")
        in_hot = any(tensor.contains(mention) for vector in self._hot for tensor in vector.tensors)
        return in_hot or (call is not None and Call(call).name in (*api.SCALAR, "Cast"))

    def _scratch(self) -> set[Variable]:
        found = set()
        for buffer in {self._buffer_of(variable) for variable in self._narrow} - {None}:
            assert buffer is not None
            views = [variable for variable in self._narrow if self._buffer_of(variable) is buffer]
            # Its InitBuffer is the one other mention.
            only_these = len(self._mentions(buffer)) == len(views) + 1
            if only_these and all(self._is_computed_on(mention) for view in views for mention in self._mentions(view)):
                found.update(views)
        return found

    def _include_casts(self) -> None:
        """A cast between float and a tensor that is now float would bring the rounding back; it becomes a copy."""
        for vector in [vector for vector in self._vectors if vector.call.name == "Cast" and len(vector.tensors) == 2]:
            target, source = (self._program.base_of(tensor) for tensor in vector.tensors)
            types = [api.element_type(self._program, tensor) for tensor in vector.tensors]
            writers = [hot.call.node.start for hot in self._hot if self._program.base_of(hot.tensors[0]) is source]
            reads_result = source in self._retyped or any(start < vector.call.node.start for start in writers)
            if (target in self._narrow and types[1] == "float") or (
                source in self._narrow and types[0] == "float" and reads_result
            ):
                self._hot.append(vector)
        self._hot.sort(key=lambda vector: vector.call.node.start)

    def _widen_call(self, vector: api.VectorCall) -> None:
        call, elements = vector.call, set(self._narrow.values())
        if call.name == "Cast":
            self._edits += [replace(call.function, f"{call.qualifier}Adds"), replace(call.arguments[2], "0.0f")]
            return
        self._edits += [replace(node, "float") for node in call.template_arguments if node.text in elements]
        for scalar in [node for node in call.arguments if node not in vector.tensors][: call.name in api.TAKES_SCALAR]:
            value = scalar.stripped()
            if value.kind == "call_expression" and Call(value).name in elements and Call(value).arguments:
                value = Call(value).arguments[0]
            variable = self._program.resolve(value)
            is_float = (
                value.compact.endswith("f")
                if value.kind in ("number_literal", "unary_expression")
                else variable and variable.type.text == "float"
            )
            if not any(inner.name in api.SCALAR for inner in value.calls()):
                self._edits.append(replace(scalar, value.text if is_float else f"static_cast<float>({value.text})"))
            if variable and variable.scope and not variable.is_parameter and variable.type.text in elements:
                self._widen_scalar(variable, elements)

    def _widen_scalar(self, variable: Variable, elements: set[str]) -> None:
        names = variable.declaration.find("type_identifier", "identifier")
        self._edits += [replace(node, "float") for node in names if node.text in elements]

    def _init_of(self, storage: Variable | None) -> Call:
        calls = [
            c
            for c in self._program.kernel_calls
            if c.name == "InitBuffer" and self._program.base_of(c.arguments[0]) is storage
        ]
        if len(calls) != 1:
            raise _TooIntricate
        return calls[0]

    def _enlarge(self, buffer: Variable | None) -> None:
        size = self._init_of(buffer).arguments[-1]
        if "sizeof(float)" not in size.compact:
            self._edits.append(replace(size, _float_size(size)))

    def _add_twin(self, variable: Variable, element: str) -> None:
        program = self._program
        uses = [(v, i) for v in self._hot for i, tensor in enumerate(v.tensors) if program.base_of(tensor) is variable]
        first, last = _span([vector.call.node for vector, _ in uses])
        is_unconditional = uses[0][0].call.node.statement is first
        first = self._earliest_place(variable, first)
        self._names.append(twin := program.fresh_name(f"{variable.name.rstrip('_')}Fp32", first, self._names))
        hot_tensors = [vector.tensors[index] for vector, index in uses]
        # One row of a tile, always spelled the same, gets a twin of its own and not the whole tile.
        is_slice = len({tensor.compact for tensor in hot_tensors}) == 1 and api.index_of(hot_tensors[0]) is not None
        narrow = hot_tensors[0].text if is_slice else variable.name
        first = uses[0][0].call.node.statement if is_slice and is_unconditional else first
        self._edits += [replace(tensor, twin) for tensor in hot_tensors if is_slice]
        needed_later = is_slice or (
            variable.is_parameter
            or not variable.scope
            or any(
                h.kind in LOOPS and variable.scope.contains(h) and h is not variable.scope for h in first.ancestors()
            )
        )
        for mention in self._mentions(variable):
            holder = mention.enclosing("call_expression")
            name = Call(holder).name if holder else ""
            inside = mention.file is first.file and first.start <= mention.start < last.end
            is_operand = any(tensor.contains(mention) for tensor in hot_tensors)
            if is_operand or (inside and name in api.SCALAR and not is_slice):
                self._edits += [replace(mention, twin)] * (not is_slice)
            elif name != "FreeTensor" and inside:
                raise _TooIntricate
            elif name != "FreeTensor" and mention.start >= last.end:
                needed_later = True

        opening = uses[0][0]
        read_first = any(program.base_of(t) is variable for t in opening.sources) or not is_unconditional
        writes = [vector for vector, index in uses if index == 0]
        generic = element != "half" and not api.under_type_test(first)
        buffer = self._new_buffer(twin, self._model_buffer(uses, is_slice), first)
        before, tensor_type = self._before[first], f"{self._space}LocalTensor<float>"
        if generic:
            before.element = element
            before.declarations.append(f"{tensor_type} {twin};")
            before.guarded.append(f"{twin} = {buffer}.Get<float>();")
            before.otherwise.append(f"{twin} = {narrow};")
        else:
            before.declarations.append(f"{tensor_type} {twin} = {buffer}.Get<float>();")
        if read_first:
            count = self._count(variable, [vector for vector, _ in uses], [] if is_slice else hot_tensors, first)
            before.guarded += [self._cast(twin, narrow, "CAST_NONE", count), *self._barrier]
        if writes and needed_later:
            after = self._after[last]
            after.element = element if generic else None
            count = (
                "1"
                if writes[-1].call.name in api.REDUCTIONS
                else self._count(variable, writes, [] if is_slice else hot_tensors, first)
            )
            after.guarded += [*self._barrier, self._cast(narrow, twin, "CAST_RINT", count)]

    def _earliest_place(self, variable: Variable, first: Node) -> Node:
        """The block's first widened call if the variable is ready by then, so that the casts stand together."""
        siblings = first.parent.children if first.parent else [first]
        opening = next(s for s in siblings if any(s.contains(vector.call.node) for vector in self._hot))
        between = [s for s in siblings if opening.start <= s.start < first.start]
        only_computes = all(call.name in (*api.VECTOR, "PipeBarrier", *CASTS) for s in between for call in s.calls())
        is_touched = any(s.contains(node) for s in between for node in (variable.declarator, *self._mentions(variable)))
        return opening if only_computes and not is_touched else first

    def _model_buffer(self, uses: list[tuple[api.VectorCall, int]], is_slice: bool) -> Call | None:
        """The InitBuffer of a buffer with as many elements as the twin needs."""
        own = [home for vector, index in uses for home in self._homes.get(vector.call, [])[index : index + 1]]
        partners = [
            home
            for vector, _ in uses
            for tensor, home in zip(vector.tensors, self._homes.get(vector.call, []), strict=False)
            if vector.call.name not in api.REDUCTIONS and not api.index_of(tensor)
        ]
        return next(filter(None, partners + own if is_slice else own + partners), None)

    def _count(self, variable: Variable, vectors: list[api.VectorCall], tensors: list[Node], at: Node) -> str:
        counts = [vector.count for vector in vectors if vector.count]
        visible = all(
            self._program.visible(used.name, at) is used for count in counts for _, used in self._program.uses(count)
        )
        if visible and len({count.compact for count in counts}) == 1 and not any(map(api.index_of, tensors)):
            return counts[0].text
        return f"{variable.name}.GetSize()"

    def _cast(self, target: str, source: str, mode: str, count: str) -> str:
        return f"{self._space}Cast({target}, {source}, {self._space}RoundMode::{mode}, {count});"

    def _new_buffer(self, twin: str, model: Call | None, at: Node) -> str:
        """Declared and initialised beside the buffer that holds the half tensor."""
        storage = model and self._program.base_of(model.arguments[0])
        if model is None or storage is None or self._program.visible(storage.name, at) is not storage:
            raise _TooIntricate
        name, size = f"{twin}Buf", model.arguments[-1]
        self._after[storage.declaration].declarations.append(
            f"{self._space}TBuf<{self._space}TPosition::VECCALC> {name};"
        )
        element = next(
            (m[1] for m in re.finditer(r"sizeof\((\w+)\)", size.compact) if m[1] not in ("half", "float")), None
        )
        # After the last InitBuffer of the block, so that the existing buffers keep their places.
        block = model.node.statement.parent
        inits = [
            c.node.statement
            for c in self._program.kernel_calls
            if c.name == "InitBuffer" and c.node.statement.parent is block
        ]
        insertion = self._after[inits[-1]]
        insertion.element = insertion.element or (element if element and not element.endswith("_t") else None)
        holder = model.arguments[0].text.removesuffix(storage.name)
        insertion.guarded.append(f"{model.function.text}({holder}{name}, {_float_size(size)});")
        return name


def _is_inline_view(tensor: Node) -> bool:
    return tensor.kind == "call_expression" and Call(tensor).name == "Get"


def _type_arguments(declaration: Node, element: str | None) -> list[Node]:
    return [
        node for group in declaration.find("template_argument_list") for node in group.children if node.text == element
    ]


def _float_size(size: Node) -> str:
    sizes = size.find("sizeof_expression")
    if value := integer_value(size):
        return str(2 * value)
    return rewritten(size, [replace(sizes[0], "sizeof(float)")]) if len(sizes) == 1 else f"2 * {as_factor(size.text)}"


def _span(nodes: list[Node]) -> tuple[Node, Node]:
    """The first and last statement that hold these nodes, in the innermost block that holds them all."""
    for block in nodes[0].ancestors():
        if block.kind == "compound_statement" and all(map(block.contains, nodes)):
            holders = [statement for statement in block.children if any(map(statement.contains, nodes))]
            return holders[0], holders[-1]
    raise _TooIntricate


def _lines(insertion: _Insertion) -> list[str]:
    if insertion.element is None or not insertion.guarded:
        return insertion.declarations + insertion.guarded
    lines = [*insertion.declarations, f"if constexpr (sizeof({insertion.element}) == sizeof(half)) {{"]
    lines += [f"    {line}" for line in insertion.guarded]
    lines += ["} else {", *(f"    {line}" for line in insertion.otherwise)] if insertion.otherwise else []
    return [*lines, "}"]
