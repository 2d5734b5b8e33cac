"""The wrong call, object or event, or arguments in the wrong order."""

from collections.abc import Iterator
from dataclasses import replace as changed
from itertools import combinations

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace, rewritten
from ..small_edit import SmallEdit, rewriting, shown
from ..writing import padded_copy
from .context import Context
from .expressions import mutator
from .scope import are_exchangeable

_UNARY = ("Exp", "Ln", "Sqrt", "Abs", "Relu", "Tanh", "Sigmoid")
_INTERCHANGEABLE = (
    api.BINARY,
    (*api.WITH_SCALAR, "Axpy"),
    api.REDUCTIONS,
    api.PARTIAL_REDUCTIONS,
    ("min", "max"),
    ("SetAtomicAdd", "SetAtomicMax", "SetAtomicMin"),
    ("SetFlag", "WaitFlag"),
)
_EVENTS = ("MTE2_V", "V_MTE2", "V_MTE3", "MTE3_V", "MTE3_MTE2", "MTE2_MTE3")
_SETTING_UP = ("InitBuffer", "SetGlobalBuffer")
_OPPOSITES = {"LT": "GE", "GE": "LT", "GT": "LE", "LE": "GT", "EQ": "NE", "NE": "EQ"}


def edits(context: Context) -> Iterator[SmallEdit]:
    program = context.program
    for call in (call for function in program.functions.values() for call in function.node.calls()):
        yield from _other_calls(context, call)
        yield from _other_events(call)
        yield from _other_receivers(context, call)
    for function in program.functions.values():
        for values in function.node.find("argument_list", "initializer_list"):
            yield from _swaps(context, values)
    yield from _opposite_selections(context)
    yield from _exact_stores(context)


def _target(context: Context, call: Call) -> Node | None:
    return context.holder_of(call.node) or (call.node if api.called_by(call.node.statement) == call.name else None)


def _other_calls(context: Context, call: Call) -> Iterator[SmallEdit]:
    program, target = context.program, _target(context, call)
    if target is None or call.receiver or (program.callees(call.name, call.node) and not call.qualifier):
        return
    names = [name for group in _INTERCHANGEABLE if call.name in group for name in group]
    for name in _UNARY if call.name in api.UNARY else names:
        if name != call.name:
            edit = replace(call.function, call.function.text.replace(call.name, name))
            kind = "missing-sync" if name.endswith("Flag") else "logic" if name in api.VECTOR else None
            yield rewriting(call.node, [(target, [edit])], 2.1, kind)


def _other_receivers(context: Context, call: Call) -> Iterator[SmallEdit]:
    """Of a call that stands alone. Those within an expression are parts of it."""
    program, subject = (
        context.program,
        call.arguments[0] if call.name == "InitBuffer" and call.arguments else call.receiver,
    )
    variable = subject and program.resolve(subject)
    if not (subject and variable) or api.called_by(call.node.statement) != call.name or context.holder_of(call.node):
        return
    # Nothing is set up twice.
    setting_up = [c for c in program.kernel_calls if c.name == call.name and call.name in _SETTING_UP]
    taken = {subject.text, *(node.text for c in setting_up for node in (c.receiver, *c.arguments[:1]) if node)}
    for name in (name for name in context.scope(call.node).alike(variable, unset=True) if name not in taken):
        yield rewriting(call.node, [(call.node, [replace(subject, name)])], 2.0 - bool(setting_up))


def _other_events(call: Call) -> Iterator[SmallEdit]:
    if (event := api.event_of(call)) and api.called_by(call.node.statement) == call.name:
        spelled = call.template_arguments[0]
        for other in (other for other in _EVENTS if other != event):
            edit = replace(spelled, spelled.text.replace(event, other))
            yield rewriting(call.node, [(call.node, [edit])], 2.0, "missing-sync")


def _swaps(context: Context, values: Node) -> Iterator[SmallEdit]:
    program, priors = context.program, context.priors
    is_launch = any(launch.call.node is values.parent for launch in program.launches)
    for (at, one), (other_at, other) in combinations(enumerate(values.children), 2):
        holders = [context.holder_of(one), context.holder_of(other)]
        if holders[0] is None or holders[1] is None or not _can_be_swapped(program, one, other):
            continue
        swap = [replace(one, other.text), replace(other, one.text)]
        parts = [(holders[0], swap)] if holders[0] is holders[1] else [(holders[0], swap[:1]), (holders[1], swap[1:])]
        slip = 1.9 + 0.5 * (other_at > at + 1) + priors.of_naming(one, other.text) + priors.of_naming(other, one.text)
        names = f"{shown(one.text)} and {shown(other.text)}"
        edit = rewriting(one, parts, slip, "launch-arguments" if is_launch else None)
        yield changed(edit, mistake=f"{names} are the wrong way round", change=f"Swap {names}.")


def _can_be_swapped(program: Program, one: Node, other: Node) -> bool:
    category, variables = program.category_of(one), (program.resolve(one), program.resolve(other))
    if category != program.category_of(other) or one.compact == other.compact:
        return False
    if category in ("local", "global"):
        return api.element_type(program, one) == api.element_type(program, other)
    if category == "other":
        return (
            variables[0] is not None
            and variables[1] is not None
            and are_exchangeable(program, variables[0], variables[1])
        )
    return category in ("integer", "real", "pointer")


def _opposite_selections(context: Context) -> Iterator[SmallEdit]:
    """The opposite comparison with the choices swapped is the same but for NaN, which compares false."""
    calls = [vector.call for vector in context.vectors.values()]
    for compare, select in combinations(calls, 2):
        modes = [argument for argument in compare.arguments if argument.name in _OPPOSITES]
        if not modes or select.name != "Select" or len(select.arguments) < 4:
            continue
        (mode, *_), (first, second) = modes, select.arguments[2:4]
        if context.program.category_of(first) == context.program.category_of(second):
            opposite = replace(mode, mode.text.removesuffix(mode.name) + _OPPOSITES[mode.name])
            swap = [replace(first, second.text), replace(second, first.text)]
            yield rewriting(compare.node, [(compare.node, [opposite]), (select.node, swap)], 2.8, "logic")


def _exact_stores(context: Context) -> Iterator[SmallEdit]:
    """A DataCopy that was given a rounded or a full length can store an exact one only as a DataCopyPad."""
    for copy in context.situation.copies_with("gm-write-overrun", "gm-write-in-padding", "core-race"):
        if not copy.by_count or copy.direction != "out" or copy.length is None:
            continue
        for mutation in (m for m in mutator(context, copy.length).mutations() if m.cost < 3 or "?" in m.text):
            length = rewritten(copy.length, [replace(mutation.node, mutation.text)])
            ((type_name, values),) = padded_copy(context.program, copy, length)
            padded = replace(copy.call.function, f"{copy.call.qualifier}DataCopyPad")
            parts = [(copy.call.node, [padded, replace(copy.length, type_name + values)])]
            yield rewriting(copy.call.node, parts, mutation.cost + 0.1, "tail-alignment")
