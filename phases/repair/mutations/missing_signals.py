"""One half of a flag, a queue call, an atomic mode or a meeting of the cores is missing. Every place is tried."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.flow import in_loop
from ....instrument.cpp.syntax import Call, Node
from ..small_edit import SmallEdit, inserting
from .context import Context

_OTHER_HALF = {"SetFlag": "WaitFlag", "WaitFlag": "SetFlag"}
_FLAG_HAZARDS = ("wait-hang", "flag-hang", "flag-set-twice", "flag-left-set")


def edits(context: Context) -> Iterator[SmallEdit]:
    program, situation, space = context.program, context.situation, api.namespace_of(context.program)
    events = {f"{hazard.facts['from']}_{hazard.facts['to']}" for hazard in situation.hazards(*_FLAG_HAZARDS)}
    flags = [
        call for call in program.kernel_calls if api.event_of(call) in events and api.called_by(call.node.statement)
    ]
    meets = any(hazard.is_error and hazard.site is not hazard.other for hazard in situation.hazards("core-race"))
    for block in context.blocks:
        for before, after in zip([None, *block], [*block, None], strict=True) if block else ():
            at = after or block[-1]
            for flag in (flag for flag in flags if context.scope(at).can_use(flag.node)):
                text = flag.node.text.replace(flag.name, _OTHER_HALF[flag.name]) + ";"
                yield inserting(
                    at, after is None, [text], 1.5 + _misplacement(context, flag, before, after), "missing-sync"
                )
            if meets and not in_loop(program, at):
                yield inserting(at, after is None, [f"{space}SyncAll();"], 2.3 + 0.1 * (before is None), "missing-sync")
    yield from _atomic_stores(context)


def _misplacement(context: Context, flag: Call, before: Node | None, after: Node | None) -> float:
    """A flag is set right after the work that it covers, and awaited right before the work that it holds back."""
    source, _, target = (api.event_of(flag) or "").partition("_")
    is_set = flag.name == "WaitFlag"
    pipe, near = (source, before) if is_set else (target, after)
    if (
        near is not None
        and api.event_of(flag) in map(api.event_of, near.calls()[:1])
        and api.called_by(near) != flag.name
    ):
        return 0.05
    if is_set and after is not None and api.event_of(flag) in map(api.event_of, after.calls()[:1]):
        return 0.06 if api.called_by(after) == "SetFlag" else 0.2
    copies = {
        copy.call.node.statement: "MTE2" if copy.direction == "in" else "MTE3" for copy in context.situation.copies
    }
    return 0.0 if near and copies.get(near, "V" if near in context.vectors else "") == pipe else 0.3


def _atomic_stores(context: Context) -> Iterator[SmallEdit]:
    program, space = context.program, api.namespace_of(context.program)
    names = {call.name for call in program.kernel_calls}
    if not ("SetAtomicNone" in names or context.situation.hazards("core-race", "atomic-left-on")):
        return
    for copy in (c for c in context.situation.copies if c.direction == "out" and c.call.node.statement.in_block):
        store, start = copy.call.node.statement, f"{space}SetAtomicAdd<{api.element_type(program, copy.gm)}>();"
        # Where the mode is turned off, it was meant to be turned on.
        for block in context.blocks:
            ends = [at for at, statement in enumerate(block) if api.called_by(statement) == "SetAtomicNone"]
            for at in range(ends[0]) if ends else ():
                yield inserting(block[at], False, [start], 1.6 + 0.05 * (ends[0] - at), "atomic-mode")
        opening = inserting(store, False, [start], 2.0, "atomic-mode")
        closing = inserting(store, True, [f"{space}SetAtomicNone();"], 2.0, "atomic-mode")
        both = (*opening.edits, *closing.edits), (*opening.alternatives, *closing.alternatives)
        yield from (opening, closing)
        yield SmallEdit(store, *both, opening.mistake, "Make this store an atomic addition.", 2.3, "atomic-mode")
