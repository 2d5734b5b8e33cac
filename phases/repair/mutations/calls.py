"""Mutations of a call: another function, object or event, or its arguments in another order."""

import dataclasses
from collections.abc import Iterator
from functools import partial
from itertools import combinations, pairwise

from ....core.kinds.arithmetic import LOGIC
from ....core.kinds.host import LAUNCH_ARGUMENTS
from ....core.kinds.kind import Kind
from ....core.kinds.memory import GM_WRITE_IN_PADDING, GM_WRITE_OVERRUN
from ....core.kinds.ordering import CORE_RACE, CROSS_CORE_SYNC, MISSING_SYNC
from ....core.kinds.tiling import TAIL_ALIGNMENT
from ....core.messages import say
from ....core.pipes import CUBE_STAGES, VECTOR_STAGES, Event, Pipe
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace, rewritten
from ..writing import padded_copy
from .context import MutationContext
from .expressions import rewrites_of
from .mutation import Mutation, ValueEdit, Wording, rewriting
from .rules import MutationRule, Tier
from .scope import are_exchangeable

COMMON_UNARY = ("Exp", "Sqrt", "Abs", "Ln", "Relu", "Tanh", "Sigmoid")
_INTERCHANGEABLE = (
    api.BINARY,
    (*api.WITH_SCALAR, "Axpy"),
    api.REDUCTIONS,
    api.PARTIAL_REDUCTIONS,
    ("min", "max"),
    ("SetAtomicAdd", "SetAtomicMax", "SetAtomicMin"),
    ("SetFlag", "WaitFlag"),
)
# From each stage of a tile to the next, and from the last to the next tile's first.
_ONWARD = [Event(*pair) for pair in zip(VECTOR_STAGES, VECTOR_STAGES[1:] + VECTOR_STAGES[:1], strict=True)]
_EVENTS = [str(event) for onward in _ONWARD for event in (onward, onward.reverse)]
_ON_THE_CUBE = [Event(*pair) for pair in pairwise(CUBE_STAGES)]
_CUBE_EVENTS = [str(event) for onward in _ON_THE_CUBE for event in (onward, onward.reverse)]
_SIGNALLING_PIPES = [f"PIPE_{pipe}" for pipe in (Pipe.FIX, Pipe.MTE3, Pipe.MTE2, Pipe.V)]
_SETTING_UP = ("InitBuffer", "SetGlobalBuffer")
_OPPOSITES = {"LT": "GE", "GE": "LT", "GT": "LE", "LE": "GT", "EQ": "NE", "NE": "EQ"}

# Penalties.
_NOT_NEIGHBOURS = 10
_ALSO_ANOTHER_CALL = 3  # so that a length alone comes first, if that will do


def mutations(context: MutationContext) -> Iterator[Mutation]:
    functions = [function.node for function in context.program.functions.values()]
    for call in (call for function in functions for call in function.calls()):
        yield from _other_functions(context, call)
        yield from _other_events(call)
        yield from _other_pipes(call)
        yield from _other_objects(context, call)
    for function in functions:
        for values in function.find("argument_list", "initializer_list"):
            yield from _swaps(context, values)
    yield from _opposite_selections(context)
    yield from _exact_stores(context)


def _is_a_statement(call: Call) -> bool:
    return api.called_by(call.node.statement) == call.name


def _other_functions(context: MutationContext, call: Call) -> Iterator[Mutation]:
    target = context.holder_of(call.node)
    if target is None and _is_a_statement(call):
        target = call.node
    is_the_users_own = context.program.callees(call.name, call.node) and not call.qualifier
    if target is None or call.receiver or is_the_users_own:
        return
    if call.name in api.UNARY:
        names = COMMON_UNARY
    else:
        names = [name for group in _INTERCHANGEABLE if call.name in group for name in group]
    for name in names:
        if name != call.name:
            edit = replace(call.function, call.function.text.replace(call.name, name))
            yield rewriting(MutationRule.WRONG_CALL, call.node, [ValueEdit(target, [edit])], kind=_kind_of_call(name))


def _kind_of_call(name: str) -> Kind | None:
    if name in ("SetFlag", "WaitFlag"):
        return MISSING_SYNC
    return LOGIC if name in api.VECTOR else None


def _other_objects(context: MutationContext, call: Call) -> Iterator[Mutation]:
    """Yields the call on each other queue, buffer or tensor of the same type.

    Only a call that stands alone gets these. An object within an expression is one of its parts.
    """
    program = context.program
    subject = call.arguments[0] if call.name == "InitBuffer" and call.arguments else call.receiver
    if subject is None or not _is_a_statement(call) or context.holder_of(call.node):
        return
    if (variable := program.resolve(subject)) is None:
        return
    rule, taken = MutationRule.WRONG_OBJECT, {subject.text}
    if call.name in _SETTING_UP:
        # Nothing is set up twice, so the other object must be one that nothing sets up.
        for other in (other for other in program.kernel_calls if other.name == call.name):
            rule = MutationRule.WRONG_OBJECT_SET_UP
            taken.update(node.text for node in (other.receiver, *other.arguments[:1]) if node)
    for name in context.scope(call.node).alike(variable, unset=True):
        if name not in taken:
            yield rewriting(rule, call.node, [ValueEdit(call.node, [replace(subject, name)])])


def _other_events(call: Call) -> Iterator[Mutation]:
    event = api.event_of(call)
    if not event or not _is_a_statement(call):
        return
    spelled = call.template_arguments[0]
    for other in _CUBE_EVENTS if event in _CUBE_EVENTS else _EVENTS:
        if other != event:
            edit = replace(spelled, spelled.text.replace(event, other))
            yield rewriting(MutationRule.WRONG_EVENT, call.node, [ValueEdit(call.node, [edit])], kind=MISSING_SYNC)


def _other_pipes(call: Call) -> Iterator[Mutation]:
    if call.name != "CrossCoreSetFlag" or len(call.template_arguments) != 2 or not _is_a_statement(call):
        return
    spelled = call.template_arguments[1]
    for other in _SIGNALLING_PIPES:
        if other != spelled.name:
            edit = replace(spelled, other)
            yield rewriting(MutationRule.WRONG_PIPE, call.node, [ValueEdit(call.node, [edit])], kind=CROSS_CORE_SYNC)


def _swaps(context: MutationContext, values: Node) -> Iterator[Mutation]:
    program, priors = context.program, context.priors
    is_launch = any(launch.call.node is values.parent for launch in program.launches)
    for (at, one), (other_at, other) in combinations(enumerate(values.children), 2):
        holder, other_holder = context.holder_of(one), context.holder_of(other)
        if holder is None or other_holder is None or not _can_be_swapped(program, one, other):
            continue
        first, second = replace(one, other.text), replace(other, one.text)
        if holder is other_holder:
            edits = [ValueEdit(holder, [first, second])]
        else:
            edits = [ValueEdit(holder, [first]), ValueEdit(other_holder, [second])]
        penalty = priors.of_naming(one, other.text) + priors.of_naming(other, one.text)
        if other_at > at + 1:
            penalty += _NOT_NEIGHBOURS
        kind = LAUNCH_ARGUMENTS if is_launch else None
        swap = rewriting(MutationRule.SWAPPED_ARGUMENTS, one, edits, penalty=penalty, kind=kind)
        yield dataclasses.replace(swap, describe=partial(_describe_swap, one, other))


def _describe_swap(one: Node, other: Node) -> Wording:
    return Wording(
        say("`{one}` and `{other}` are the wrong way round", one=one.code, other=other.code),
        say("Swap `{one}` and `{other}`.", one=one.code, other=other.code),
    )


def _can_be_swapped(program: Program, one: Node, other: Node) -> bool:
    category = program.category_of(one)
    if category != program.category_of(other) or one.compact == other.compact:
        return False
    if category in ("local", "global"):
        return api.element_type(program, one) == api.element_type(program, other)
    if category == "other":
        first, second = program.resolve(one), program.resolve(other)
        return first is not None and second is not None and are_exchangeable(program, first, second)
    return category in ("integer", "real", "pointer")


def _opposite_selections(context: MutationContext) -> Iterator[Mutation]:
    """Yields each Compare and its Select, turned round.

    The opposite comparison with the choices swapped is the same but for NaN, which compares false.
    """
    calls = [vector.call for vector in context.vectors.values()]
    for compare, select in combinations(calls, 2):
        if select.name != "Select" or len(select.arguments) < 4:
            continue
        mode = next((argument for argument in compare.arguments if argument.name in _OPPOSITES), None)
        first, second = select.arguments[2:4]
        if mode and context.program.category_of(first) == context.program.category_of(second):
            opposite = replace(mode, mode.text.removesuffix(mode.name) + _OPPOSITES[mode.name])
            swap = [replace(first, second.text), replace(second, first.text)]
            edits = [ValueEdit(compare.node, [opposite]), ValueEdit(select.node, swap)]
            yield rewriting(MutationRule.OPPOSITE_SELECTION, compare.node, edits, kind=LOGIC)


def _exact_stores(context: MutationContext) -> Iterator[Mutation]:
    """Yields each overrunning store as a DataCopyPad of another length.

    A DataCopy that was given a rounded or a full length can store an exact one only as a DataCopyPad.
    """
    for copy in context.situation.copies_with(GM_WRITE_OVERRUN, GM_WRITE_IN_PADDING, CORE_RACE):
        if not copy.by_count or copy.direction != "out" or copy.length is None:
            continue
        call = copy.call
        padded = replace(call.function, f"{call.qualifier}DataCopyPad")
        for node, text, rewrite in sorted(rewrites_of(context, copy.length), key=lambda found: found[2].rule.row):
            rarity = rewrite.rule.tier + rewrite.penalty
            is_a_clamp = "?" in text
            if rarity >= Tier.UNCOMMON and not is_a_clamp:
                continue
            length = rewritten(copy.length, [replace(node, text)])
            ((type_name, values),) = padded_copy(context.program, copy, length)
            edits = [ValueEdit(call.node, [padded, replace(copy.length, type_name + values)])]
            penalty = rarity + _ALSO_ANOTHER_CALL
            yield rewriting(MutationRule.INEXACT_STORE, call.node, edits, penalty=penalty, kind=TAIL_ALIGNMENT)
