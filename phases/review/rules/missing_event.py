"""A buffer that passes between a copy and the vector unit, with no such event anywhere in the kernel.

The compiler never orders the MTE2, V and MTE3 pipes among themselves. Data needs an event on its way
forward, and a buffer that a loop reuses needs one on the way back. Queues bring both.
"""

from collections.abc import Iterator

from ....instrument import api
from ....instrument.flow import LOOPS, storage_of
from ....instrument.program import Program
from ....instrument.syntax import Node
from ..rule import Rule

_QUEUE_EVENTS = {"VECIN": {"MTE2_V", "V_MTE2"}, "VECOUT": {"V_MTE3", "MTE3_V"}}


def _events_present(program: Program) -> set[str]:
    events = {event for call in program.kernel_calls if (event := api.event_of(call))}
    for call in program.kernel_calls:
        queue = program.base_of(call.receiver) if call.name == "EnQue" and call.receiver else None
        events.update(*(both for position, both in _QUEUE_EVENTS.items() if queue and position in queue.type.text))
    # An event from A to B and one from B to C also lead from A to C.
    pairs = [event.split("_") for event in events]
    return events | {f"{a[0]}_{b[-1]}" for a in pairs for b in pairs if a[-1] == b[0]}


def _in_loop(program: Program, node: Node, depth: int = 0) -> bool:
    function = program.function_of(node)
    callers = program.callers(function) if function and depth < 4 else []
    return node.enclosing(*LOOPS) is not None or any(_in_loop(program, call.node, depth + 1) for call in callers)


def _check(program: Program) -> Iterator[tuple[Node, str]]:
    # Events inside macros, full barriers and intrinsics are out of this rule's sight.
    text = "".join(file.text for file in program.kernel_files)
    hidden = [node for file in program.kernel_files for node in file.root.find("preproc_arg") if "Flag" in node.text]
    if hidden or "PIPE_ALL" in text or "set_flag" in text:
        return
    present, vectors = _events_present(program), api.vector_calls(program)
    for copy in api.copies(program):
        homes = storage_of(program, copy.local)
        users = [v.call.node for v in vectors if any(storage_of(program, tensor) & homes for tensor in v.tensors)]
        if not users:
            continue
        name, pipe = "`, `".join(sorted(home.name for home in homes)), "MTE2" if copy.direction == "in" else "MTE3"
        needs = [(f"{pipe}_V", users[0]), (f"V_{pipe}", copy.call.node)]
        forward, back = needs if copy.direction == "in" else needs[::-1]
        if forward[0] not in present:
            yield forward[1], f"This reads `{name}`, but no {forward[0]} event waits for the data to be there."
        elif back[0] not in present and _in_loop(program, copy.call.node):
            yield (
                back[1],
                f"This overwrites `{name}` on the next tile, but no {back[0]} event waits for its last reader.",
            )


RULE = Rule("missing-sync", 7, frozenset({"runs-differ"}), _check)
