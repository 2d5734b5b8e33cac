"""Chooses what to print, and where."""

from dataclasses import dataclass
from typing import Literal

from ..ascendc import api
from ..cpp.flow import storage_of
from ..cpp.program import Program
from ..cpp.syntax import CASTS, Call, Node
from .counters import Counters

_PURE_CALLS = (*CASTS, "Get", "GetWithOffset", "ReinterpretCast", "GetValue", "GetSize", "GetBlockIdx", "half", "T")
_HARMLESS = (*_PURE_CALLS, "AllocTensor", "DeQue", "EnQue", "FreeTensor", "SetFlag", "WaitFlag", "PipeBarrier")
_HOLDS_STATEMENTS = ("compound_statement", "case_statement", "preproc_if", "preproc_ifdef", "preproc_else")


@dataclass(frozen=True)
class Scalar:
    name: str
    code: str
    is_real: bool = False


@dataclass(frozen=True, eq=False)
class Probe:
    role: Literal["load", "operand", "step", "store"]
    call: Call
    is_after: bool
    tensor: str | None = None  # its source text
    scalars: tuple[Scalar, ...] = ()
    is_synchronised: bool = False  # by a DeQue
    # For a step, the probe that shows each source as the step found it.
    operands: tuple["Probe | None", ...] = ()

    @property
    def desc(self) -> int:
        return {"load": 0, "store": 2}.get(self.role, 1)

    @property
    def statement(self) -> Node:
        return self.call.node.statement


def plan_probes(program: Program) -> list[Probe]:
    """In source order within each kind. Only where the probe can tell one tile from the next."""
    counters = Counters(program)

    def fits(call: Call) -> bool:
        return _has_room(call.node.statement) and counters.can_count(call.node)

    copies = [copy for copy in api.copies(program) if _is_dumpable(program, copy.local)]
    loads = [probe for copy in copies if copy.direction == "in" for probe in _loads(program, copy) if fits(probe.call)]
    probes = list({(probe.call, probe.tensor): probe for probe in loads}.values())
    for vector in api.vector_calls(program):
        if fits(vector.call) and _is_dumpable(program, vector.tensors[0]):
            probes += _step(program, vector, probes)
    probes += [
        Probe("store", c.call, False, _text(c.local), _copy_scalars(program, c), _is_dequeued(program, c.local))
        for c in copies
        if c.direction == "out" and fits(c.call)
    ]
    return probes + [probe for call in program.kernel_calls if (probe := _scalar_store(program, call)) and fits(call)]


def needs_braces(statement: Node) -> bool:
    return statement.parent is not None and statement.parent.kind not in _HOLDS_STATEMENTS


def _has_room(statement: Node) -> bool:
    if needs_braces(statement):
        return statement.kind == "expression_statement"
    return statement.kind in ("expression_statement", "declaration")


def _text(node: Node) -> str:
    return " ".join(node.text.split())


def _is_pure(node: Node) -> bool:
    """A probe evaluates it a second time, on one line."""
    has_effects = node.find("update_expression", "assignment_expression", "ERROR") or "//" in node.text
    return not has_effects and all(call.name in _PURE_CALLS for call in node.calls())


def _is_dumpable(program: Program, tensor: Node) -> bool:
    return _is_pure(tensor) and "int4" not in (api.element_type(program, tensor) or "")


def _is_dequeued(program: Program, tensor: Node) -> bool:
    variable = program.base_of(tensor)
    values = variable.values if variable else []
    return bool(values) and all(value.kind == "call_expression" and Call(value).name == "DeQue" for value in values)


def _copy_scalars(program: Program, copy: api.Copy) -> tuple[Scalar, ...]:
    size = copy.call.arguments[2]
    scalars = [Scalar("offset", _text(copy.offset))] if copy.offset and _is_pure(copy.offset) else []
    if copy.by_count and _is_pure(size):
        scalars.append(Scalar("count", _text(size)))
    elif (held := program.resolve(size)) and held.type.name in ("DataCopyParams", "DataCopyExtParams"):
        scalars.append(Scalar("blockLen", f"{_text(size)}.blockLen"))
    return tuple(scalars)


def _loads(program: Program, copy: api.Copy) -> list[Probe]:
    queues, dequeues = storage_of(program, copy.local), []
    for call in program.kernel_calls:
        if call.name == "DeQue" and call.receiver and call.node.parent and storage_of(program, call.receiver) & queues:
            declared, assigned = call.node.parent.get("declarator"), call.node.parent.get("left")
            name = declared.name if declared else _text(assigned) if assigned and _is_pure(assigned) else None
            dequeues += [Probe("load", call, True, name, is_synchronised=True)] if name else []
    scalars = _copy_scalars(program, copy)
    if not dequeues:
        return [Probe("load", copy.call, True, _text(copy.local), scalars)]
    return [Probe("load", copy.call, False, None, scalars)] * bool(scalars) + dequeues


def _step(program: Program, vector: api.VectorCall, earlier: list[Probe]) -> list[Probe]:
    call, target = vector.call, vector.tensors[0]
    scalars = [Scalar("count", _text(vector.count))] if vector.count and _is_pure(vector.count) else []
    # Duplicate may take bf16, which a cast does not convert on the device.
    if call.name in api.TAKES_SCALAR and call.name != "Duplicate" and len(call.arguments) > 2:
        scalars += [Scalar("scalar", _text(call.arguments[2]), is_real=True)] * _is_pure(call.arguments[2])
    if call.name in (*api.REDUCTIONS, *api.PARTIAL_REDUCTIONS) and api.index_of(target):
        # A reduction's result need not lie on a 32-byte boundary, as a dump must.
        return [Probe("step", call, True, None, (*scalars, Scalar("value", f"{_text(target)}.GetValue(0)", True)))]
    new, operands = [], []
    for source in vector.sources if vector.count and call.name not in api.REDUCTIONS else ():
        shown = next((p for p in new if p.tensor == _text(source)), None) or _still_holding(program, source, earlier)
        if shown is None and _is_dumpable(program, source):
            new.append(shown := Probe("operand", call, False, _text(source)))
        operands.append(shown)
    return [*new, Probe("step", call, True, _text(target), tuple(scalars), operands=tuple(operands))]


def _still_holding(program: Program, source: Node, probes: list[Probe]) -> Probe | None:
    """An earlier probe of that tensor in the same block, with nothing in between that may change it."""
    statement, base = source.statement, program.base_of(source)
    siblings = statement.parent.children if statement.parent and not needs_braces(statement) else []
    for other in reversed([sibling for sibling in siblings if sibling.start < statement.start]):
        own = [probe for probe in probes if probe.statement is other and probe.tensor == _text(source)]
        if after := [probe for probe in own if probe.is_after]:
            return after[0]
        for call in other.calls():
            writes_another = call.name in (*api.VECTOR, *api.COPIES) and program.base_of(call.arguments[0]) is not base
            if call.name not in _HARMLESS and not writes_another:
                return None
        if other.find("assignment_expression", "update_expression"):
            return None
        if own:
            return own[0]
    return None


def _scalar_store(program: Program, call: Call) -> Probe | None:
    if call.name != "SetValue" or not call.receiver or program.category_of(call.receiver) != "global":
        return None
    if len(call.arguments) != 2 or not all(map(_is_pure, call.arguments)):
        return None
    index, value = map(_text, call.arguments)
    element = api.element_type(program, call.receiver) or ""
    is_real, is_whole = element in ("half", "float"), element.startswith(("int", "uint"))
    scalars = [Scalar("offset", index), *[Scalar("value", value, is_real)] * (is_real or is_whole)]
    return Probe("store", call, False, None, tuple(scalars))
