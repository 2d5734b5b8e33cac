"""Chooses what to print, and where."""

from dataclasses import dataclass
from typing import Literal

from ..ascendc import api, cube
from ..cpp.flow import storage_of
from ..cpp.program import Program
from ..cpp.syntax import CASTS, Call, Node
from . import DESC_LOAD, DESC_STEP, DESC_STORE
from .counters import Counters

# A probe may make these a second time.
_PURE_CALLS = (*CASTS, "Get", "GetWithOffset", "ReinterpretCast", "GetValue", "GetSize", "GetBlockIdx", "half", "T")
# These change no tensor's elements.
_HARMLESS = (*_PURE_CALLS, "AllocTensor", "DeQue", "EnQue", "FreeTensor", "SetFlag", "WaitFlag", "PipeBarrier")
# The fields that are printed beside a dump of L1 or L0C, since they decide its layout.
_PRINTED_FIELDS = {
    "Nd2NzParams": ("nValue", "dValue", "srcDValue", "dstNzC0Stride"),
    "MmadParams": ("m", "n", "k", "cmatrixInitVal"),
    "FixpipeParamsV220": ("mSize", "nSize", "srcStride", "dstStride", "reluEn"),
}
_HOLDS_STATEMENTS = ("compound_statement", "case_statement", "preproc_if", "preproc_ifdef", "preproc_else")


@dataclass(frozen=True)
class PrintedScalar:
    """An expression that a probe prints as `name=value`."""

    name: str
    code: str
    is_real: bool = False


@dataclass(frozen=True, eq=False)
class Probe:
    """A printf, and perhaps a dump, just before or just after a call."""

    role: Literal["load", "operand", "step", "store"]
    call: Call
    is_after: bool
    tensor: str | None = None  # its source text
    scalars: tuple[PrintedScalar, ...] = ()
    is_synchronised: bool = False  # by a DeQue
    # For a step, the probe that shows each source as the step found it.
    operands: tuple["Probe | None", ...] = ()

    @property
    def desc(self) -> int:
        if self.role == "load":
            return DESC_LOAD
        if self.role == "store":
            return DESC_STORE
        return DESC_STEP

    @property
    def statement(self) -> Node:
        return self.call.node.statement


def plan_probes(program: Program) -> list[Probe]:
    """Lists the probes of the loads, the steps, the copies out and the scalar stores, each in source order.

    A call gets one only if there is room beside it, and the probe can tell one tile from the next there.
    """
    counters = Counters(program)

    def fits(call: Call) -> bool:
        return _has_room(call.node.statement) and counters.can_count(call.node)

    copies = [copy for copy in api.copies(program) if _is_dumpable(program, copy.local)]
    loads = [probe for copy in copies if copy.direction == "in" for probe in _load_probes(program, copy)]
    # Several copies into one queue share the probe of its DeQue.
    probes = list({(probe.call, probe.tensor): probe for probe in loads if fits(probe.call)}.values())
    for vector in api.vector_calls(program):
        if fits(vector.call) and _is_dumpable(program, vector.tensors[0]):
            probes += _step_probes(program, vector, probes)
    probes += [probe for probe in _cube_probes(program) if fits(probe.call)]
    for copy in copies:
        if copy.direction == "out" and fits(copy.call):
            probes.append(_store_probe(program, copy))
    for call in program.kernel_calls:
        probe = _scalar_store_probe(program, call)
        if probe and fits(call):
            probes.append(probe)
    return probes


def needs_braces(statement: Node) -> bool:
    """Tells whether the statement is a body on its own, so that a probe can only join it within new braces."""
    return statement.parent is not None and statement.parent.kind not in _HOLDS_STATEMENTS


def _has_room(statement: Node) -> bool:
    if needs_braces(statement):
        return statement.kind == "expression_statement"
    return statement.kind in ("expression_statement", "declaration")


def _one_line(node: Node) -> str:
    return " ".join(node.text.split())


def _is_pure(node: Node) -> bool:
    """Tells whether a probe can evaluate the expression a second time, on one line."""
    if node.find("update_expression", "assignment_expression", "ERROR") or "//" in node.text:
        return False
    return all(call.name in _PURE_CALLS for call in node.calls())


def _is_dumpable(program: Program, tensor: Node) -> bool:
    return _is_pure(tensor) and "int4" not in (api.element_type(program, tensor) or "")


def _is_dequeued(program: Program, tensor: Node) -> bool:
    """Tells whether the tensor only ever comes from a DeQue, which has waited for whatever filled it."""
    variable = program.base_of(tensor)
    if variable is None or not variable.values:
        return False
    return all(value.kind == "call_expression" and Call(value).name == "DeQue" for value in variable.values)


def _copy_scalars(program: Program, copy: api.Copy) -> tuple[PrintedScalar, ...]:
    """Returns the copy's offset and length, as far as they can be printed."""
    scalars = []
    if copy.offset and _is_pure(copy.offset):
        scalars.append(PrintedScalar("offset", _one_line(copy.offset)))
    size = copy.call.arguments[2]
    parameters = program.resolve(size)
    if copy.by_count and _is_pure(size):
        scalars.append(PrintedScalar("count", _one_line(size)))
    elif parameters and parameters.type.name in ("DataCopyParams", "DataCopyExtParams"):
        scalars.append(PrintedScalar("blockLen", f"{_one_line(size)}.blockLen"))
    return *scalars, *_printed_fields(program, size)


def _printed_fields(program: Program, parameters: Node) -> list[PrintedScalar]:
    names = _PRINTED_FIELDS.get(cube.structure_of(program, parameters), ()) if program.resolve(parameters) else ()
    scalars = [PrintedScalar(name, f"{_one_line(parameters)}.{name}") for name in names]
    if "reluEn" in names:
        tests = (f"{_one_line(parameters)}.quantPre != QuantMode_t::{mode}" for mode in cube.ROUNDING_MODES)
        scalars.append(PrintedScalar("scales", " && ".join(tests)))
    return scalars


def _cube_probes(program: Program) -> list[Probe]:
    """Dumps L0C after each Mmad and before each Fixpipe, and a Matmul's result in UB. No device dumps L0A or L0B."""
    probes = []
    for call in (*cube.calls_in(program), *cube.methods_in(program, *cube.OBJECT_RESULTS)):
        is_store = call.name in cube.STORES
        if call.name in cube.LOADS or len(call.arguments) <= is_store:
            continue
        tensor = call.arguments[is_store]
        if program.category_of(tensor) == "local" and _is_dumpable(program, tensor):
            scalars = tuple(_printed_fields(program, call.arguments[-1]))
            role = "store" if is_store else "step"
            probes.append(Probe(role, call, is_after=not is_store, tensor=_one_line(tensor), scalars=scalars))
    return probes


def _load_probes(program: Program, copy: api.Copy) -> list[Probe]:
    """Dumps what a copy has loaded: where its queue hands it on or, if it has none, right after the copy."""
    queues = storage_of(program, copy.local)
    dequeues = []
    for call in program.kernel_calls:
        is_of_queue = call.name == "DeQue" and call.receiver and storage_of(program, call.receiver) & queues
        if is_of_queue and (tensor := _result_name(call)):
            dequeues.append(Probe("load", call, is_after=True, tensor=tensor, is_synchronised=True))
    scalars = _copy_scalars(program, copy)
    if not dequeues:
        return [Probe("load", copy.call, is_after=True, tensor=_one_line(copy.local), scalars=scalars)]
    if not scalars:
        return dequeues
    return [Probe("load", copy.call, is_after=False, scalars=scalars), *dequeues]


def _result_name(call: Call) -> str | None:
    """Returns what the call's result initialises or is assigned to."""
    holder = call.node.parent
    if holder is None:
        return None
    if declared := holder.get("declarator"):
        return declared.name
    assigned = holder.get("left")
    return _one_line(assigned) if assigned and _is_pure(assigned) else None


def _store_probe(program: Program, copy: api.Copy) -> Probe:
    return Probe(
        "store",
        copy.call,
        is_after=False,
        tensor=_one_line(copy.local),
        scalars=_copy_scalars(program, copy),
        is_synchronised=_is_dequeued(program, copy.local),
    )


def _step_probes(program: Program, vector: api.VectorCall, earlier: list[Probe]) -> list[Probe]:
    """Dumps a vector call's result and, before the call, each source that no earlier probe still shows."""
    call, target = vector.call, vector.tensors[0]
    scalars = _step_scalars(vector)
    if call.name in (*api.REDUCTIONS, *api.PARTIAL_REDUCTIONS) and api.index_of(target):
        # A reduction's result need not lie on a 32-byte boundary, as a dump must.
        value = PrintedScalar("value", f"{_one_line(target)}.GetValue(0)", is_real=True)
        return [Probe("step", call, is_after=True, scalars=(*scalars, value))]

    added: dict[str, Probe] = {}
    operands: list[Probe | None] = []
    if vector.count and call.name not in api.REDUCTIONS:  # no other form is recomputed
        for source in vector.sources:
            text = _one_line(source)
            operand = added.get(text) or _probe_still_showing(program, source, earlier)
            if operand is None and _is_dumpable(program, source):
                operand = added[text] = Probe("operand", call, is_after=False, tensor=text)
            operands.append(operand)
    step = Probe("step", call, is_after=True, tensor=_one_line(target), scalars=scalars, operands=tuple(operands))
    return [*added.values(), step]


def _step_scalars(vector: api.VectorCall) -> tuple[PrintedScalar, ...]:
    """Returns the call's count and its scalar operand, as far as they can be printed."""
    call, scalars = vector.call, []
    if vector.count and _is_pure(vector.count):
        scalars.append(PrintedScalar("count", _one_line(vector.count)))
    # Duplicate may take bf16, which a cast does not convert on the device.
    has_scalar = call.name in api.TAKES_SCALAR and call.name != "Duplicate" and len(call.arguments) > 2
    if has_scalar and _is_pure(call.arguments[2]):
        scalars.append(PrintedScalar("scalar", _one_line(call.arguments[2]), is_real=True))
    return tuple(scalars)


def _probe_still_showing(program: Program, source: Node, probes: list[Probe]) -> Probe | None:
    """Finds an earlier probe of that tensor in the same block, with nothing in between that may change it."""
    statement = source.statement
    if statement.parent is None or needs_braces(statement):
        return None
    of_tensor = [probe for probe in probes if probe.tensor == _one_line(source)]
    for earlier in reversed([sibling for sibling in statement.parent.children if sibling.start < statement.start]):
        beside = [probe for probe in of_tensor if probe.statement is earlier]
        for probe in beside:
            if probe.is_after:
                return probe
        if _may_change(program, earlier, source):
            return None
        if beside:
            return beside[0]
    return None


def _may_change(program: Program, statement: Node, tensor: Node) -> bool:
    """Tells whether the statement may change the tensor's elements, or what its expression refers to."""
    for call in statement.calls():
        writes_first_argument = call.name in api.VECTOR or call.name in api.COPIES
        writes_another = writes_first_argument and program.base_of(call.arguments[0]) is not program.base_of(tensor)
        if call.name not in _HARMLESS and not writes_another:
            return True
    return bool(statement.find("assignment_expression", "update_expression"))


def _scalar_store_probe(program: Program, call: Call) -> Probe | None:
    """Prints the index and the value, if the call is a SetValue into GM."""
    if call.name != "SetValue" or not call.receiver or program.category_of(call.receiver) != "global":
        return None
    if len(call.arguments) != 2 or not all(map(_is_pure, call.arguments)):
        return None
    index, value = map(_one_line, call.arguments)
    element = api.element_type(program, call.receiver) or ""
    scalars = [PrintedScalar("offset", index)]
    if element in ("half", "float"):
        scalars.append(PrintedScalar("value", value, is_real=True))
    elif element.startswith(("int", "uint")):
        scalars.append(PrintedScalar("value", value))
    return Probe("store", call, is_after=False, scalars=tuple(scalars))
