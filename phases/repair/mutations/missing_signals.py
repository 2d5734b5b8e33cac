"""Mutations that add half of a flag, an atomic mode or a meeting of the cores. Every place is tried."""

from collections.abc import Iterator
from functools import partial

from ....core.kinds.ordering import (
    ATOMIC_LEFT_ON,
    ATOMIC_MODE,
    CORE_HANG,
    CORE_RACE,
    CROSS_CORE_SYNC,
    FLAG_HANG,
    FLAG_LEFT_SET,
    FLAG_SET_TWICE,
    HANDOVER_RACE,
    MISSING_SYNC,
    WAIT_HANG,
)
from ....core.messages import say
from ....core.pipes import Event, Pipe
from ....instrument.ascendc import api, cube
from ....instrument.cpp.flow import in_loop
from ....instrument.cpp.syntax import Call, Node
from .context import MutationContext
from .mutation import Mutation, Wording, inserting
from .rules import MutationRule

_OTHER_HALF = {"SetFlag": "WaitFlag", "WaitFlag": "SetFlag"}
_GM_PIPES = (Pipe.MTE2, Pipe.MTE3, Pipe.FIX)

# Penalties. A flag is set right after the work that it covers, and awaited right before the work that it holds back.
_BESIDE_ITS_WORK = 0
_BESIDE_ITS_LIKE = 1  # after another SetFlag of the event, or before another WaitFlag
_BEFORE_ANOTHER_SET = 2
_BEFORE_ITS_WAIT = 6
_ELSEWHERE = 9
_RIGHT_AFTER_ITS_WAIT = 20  # this works, since the two run on different pipes, but nobody writes it
_AT_THE_START_OF_A_BLOCK = 3  # where the cores have nothing to wait for yet
_PER_STATEMENT_COVERED = 2  # an atomic mode is kept on no longer than needed


def mutations(context: MutationContext) -> Iterator[Mutation]:
    yield from _flags(context)
    yield from _cross_core_flags(context)
    yield from _meetings(context)
    yield from _atomic_modes(context)


def _flags(context: MutationContext) -> Iterator[Mutation]:
    hazards = context.situation.hazards(WAIT_HANG, FLAG_HANG, FLAG_SET_TWICE, FLAG_LEFT_SET)
    events = {str(hazard.event): hazard.event for hazard in hazards}
    flags = [
        (call, event)
        for call in context.program.kernel_calls
        if (event := events.get(api.event_of(call) or "")) and api.called_by(call.node.statement)
    ]
    for before, after, beside in context.gaps():
        for flag, event in flags:
            if not context.scope(beside).can_use(flag.node):
                continue
            line = flag.node.text.replace(flag.name, _OTHER_HALF[flag.name]) + ";"
            if flag.name == "WaitFlag":
                penalty = _misplacement_of_set(context, event, before, after)
            else:
                penalty = _misplacement_of_wait(context, event, after)
            yield inserting(
                MutationRule.MISSING_FLAG, beside, [line], is_after=not after, kind=MISSING_SYNC, penalty=penalty
            )


def _misplacement_of_set(context: MutationContext, event: Event, before: Node | None, after: Node | None) -> int:
    if earlier := _flag_in(before, event):
        return _BESIDE_ITS_LIKE if earlier.name == "SetFlag" else _RIGHT_AFTER_ITS_WAIT
    if later := _flag_in(after, event):
        return _BEFORE_ANOTHER_SET if later.name == "SetFlag" else _BEFORE_ITS_WAIT
    return _BESIDE_ITS_WORK if _pipe_of(context, before) is event.source else _ELSEWHERE


def _misplacement_of_wait(context: MutationContext, event: Event, after: Node | None) -> int:
    if (later := _flag_in(after, event)) and later.name == "WaitFlag":
        return _BESIDE_ITS_LIKE
    return _BESIDE_ITS_WORK if _pipe_of(context, after) is event.target else _ELSEWHERE


def _flag_in(statement: Node | None, event: Event) -> Call | None:
    """Returns the statement's first call, if that sets or awaits the event."""
    calls = statement.calls() if statement else []
    return calls[0] if calls and api.event_of(calls[0]) == str(event) else None


def _pipe_of(context: MutationContext, statement: Node | None) -> Pipe | None:
    for copy in context.situation.copies:
        if copy.call.node.statement is statement:
            return Pipe.MTE2 if copy.direction == "in" else Pipe.MTE3
    if statement and api.called_by(statement) in cube.CALLS:
        return cube.pipe_of(context.program, Call(statement.children[0]))
    return Pipe.V if statement in context.vectors else None


def _cross_core_flags(context: MutationContext) -> Iterator[Mutation]:
    """Yields a wait before each access to GM and a signal after it, and either before a return, for each flag."""
    hazards = context.situation.hazards(CORE_HANG, HANDOVER_RACE, CORE_RACE)
    flags = [call for call in context.program.kernel_calls if call.name in cube.CROSS_CORE_FLAGS and call.arguments]
    if not flags or not any(hazard.is_error for hazard in hazards):
        return
    space = api.namespace_of(context.program)
    sets = [call for call in flags if call.template_arguments and call.name == "CrossCoreSetFlag"]
    mode = sets[0].template_arguments[0].text if sets else "2"
    adding = partial(inserting, MutationRule.MISSING_CROSS_CORE_FLAG, kind=CROSS_CORE_SYNC)
    involved = [site.location for hazard in hazards for site in (hazard.site, hazard.other) if site and site.location]
    for before, after, beside in context.gaps():
        leaves = after is not None and after.kind in ("return_statement", "continue_statement")
        done, due = _pipe_of(context, before), _pipe_of(context, after)
        is_involved = any(one.spans(place) for one in (before, after) if one for place in involved)
        penalty = _BESIDE_ITS_WORK if is_involved or leaves else _ELSEWHERE
        usable = (call.arguments[0] for call in flags if context.scope(beside).can_use(call.arguments[0]))
        for flag in dict.fromkeys(node.text for node in usable):
            if leaves or due in _GM_PIPES:
                yield adding(beside, [f"{space}CrossCoreWaitFlag({flag});"], is_after=not after, penalty=penalty)
            if leaves or done in _GM_PIPES:
                line = f"{space}CrossCoreSetFlag<{mode}, PIPE_{done if done in _GM_PIPES else Pipe.MTE2}>({flag});"
                yield adding(beside, [line], is_after=not after, penalty=penalty)


def _meetings(context: MutationContext) -> Iterator[Mutation]:
    races = context.situation.hazards(CORE_RACE)
    if not any(race.is_error and race.site is not race.other for race in races):
        return
    line = f"{api.namespace_of(context.program)}SyncAll();"
    for before, after, beside in context.gaps():
        if not in_loop(context.program, beside):
            penalty = 0 if before else _AT_THE_START_OF_A_BLOCK
            yield inserting(
                MutationRule.MISSING_SYNC_ALL, beside, [line], is_after=not after, kind=MISSING_SYNC, penalty=penalty
            )


def _atomic_modes(context: MutationContext) -> Iterator[Mutation]:
    program, space = context.program, api.namespace_of(context.program)
    is_turned_off = any(call.name == "SetAtomicNone" for call in program.kernel_calls)
    if not is_turned_off and not context.situation.hazards(CORE_RACE, ATOMIC_LEFT_ON):
        return
    for copy in context.situation.copies:
        store = copy.call.node.statement
        if copy.direction != "out" or not store.in_block:
            continue
        start, end = f"{space}SetAtomicAdd<{api.element_type(program, copy.gm)}>();", f"{space}SetAtomicNone();"
        yield from _starts_before_an_end(context, start)
        opening = inserting(MutationRule.WRONG_ATOMIC_MODE, store, [start], is_after=False, kind=ATOMIC_MODE)
        closing = inserting(MutationRule.WRONG_ATOMIC_MODE, store, [end], is_after=True, kind=ATOMIC_MODE)
        yield opening
        yield closing
        yield Mutation(
            MutationRule.STORE_NOT_ATOMIC,
            store,
            edits=opening.edits + closing.edits,
            choices=opening.choices + closing.choices,
            describe=partial(_describe_atomic_store, opening),
            kind=ATOMIC_MODE,
        )


def _starts_before_an_end(context: MutationContext, start: str) -> Iterator[Mutation]:
    """Yields the start of an atomic mode before each SetAtomicNone.

    Where the mode is turned off, it was meant to be turned on.
    """
    for block in context.blocks:
        names = [api.called_by(statement) for statement in block]
        if "SetAtomicNone" not in names:
            continue
        end = names.index("SetAtomicNone")
        for at, statement in enumerate(block[:end]):
            penalty = _PER_STATEMENT_COVERED * (end - at)
            yield inserting(
                MutationRule.MISSING_ATOMIC_START, statement, [start], is_after=False, kind=ATOMIC_MODE, penalty=penalty
            )


def _describe_atomic_store(opening: Mutation) -> Wording:
    return Wording(opening.describe().mistake, say("Make this store an atomic addition."))
