"""Which cores a kernel is built for. Only vector cores are emulated, so a cube core's share of the work is refused."""

import re

from ....core.messages import say
from ....core.text import decode
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node, SourceFile
from .foreign import refusal_at

_MENTIONS_CORES = re.compile(rb"ASCEND_IS_|g_coreType|__DAV_|KERNEL_TYPE_MIX_AIC")
_DECLARED_WITH_CUBE = re.compile(r"\bKERNEL_TYPE_MIX_AIC_1_[12]\b")
_DECLARED_WITHOUT_CUBE = re.compile(r"\bKERNEL_TYPE_(?:AIV_ONLY|MIX_AIV_1_0)\b|\b__vector__\b")
# These three are matched against the head of a branch, without its spaces.
_ON_CUBE = re.compile(
    r"ASCEND_IS_(?:AIC|NOT_AIV)\b|g_coreType==(?:\w+::)?AIC|g_coreType!=(?:\w+::)?AIV|__DAV_\w*CUBE__"
)
_ON_VECTOR = re.compile(
    r"ASCEND_IS_(?:AIV|NOT_AIC)\b|g_coreType==(?:\w+::)?AIV|g_coreType!=(?:\w+::)?AIC|__DAV_\w*VEC__"
)
_NEGATED = re.compile(r"#ifndef|#(?:el)?if!")
_BRANCHES = ("if_statement", "preproc_if", "preproc_ifdef", "preproc_elif")
# What a cube core may call without adding to the result.
_IDLE_CALLS = frozenset({"SyncAll", "PipeBarrier", "pipe_barrier", "printf", "PRINTF", "KERNEL_TASK_TYPE_DEFAULT"})


def may_use_cube_cores(code: bytes) -> bool:
    """Tells whether `refuse_cube_work` could find anything. This spares most kernels the parsing that it needs."""
    return _MENTIONS_CORES.search(code) is not None


def refuse_cube_work(program: Program) -> None:
    """Raises NotChecked if the kernel's cube cores would add to its result.

    Where no type is declared, the compiler gives a kernel cube cores if they have anything to do.
    """
    text = "".join(file.text for file in program.kernel_files)
    is_declared_mixed = bool(_DECLARED_WITH_CUBE.search(text))
    if not is_declared_mixed and _DECLARED_WITHOUT_CUBE.search(text):
        return
    branches = [branch for file in program.kernel_files for branch in _cube_branches(file)]
    calls_on_cube = (call for branch in branches for node in branch for call in node.calls())
    for call in calls_on_cube:
        if call.name not in _IDLE_CALLS:
            cause = say("This runs only on the kernel's cube cores, and the emulator has only the vector cores.")
            raise refusal_at(call.node, cause, call.node.code)
    if branches or not is_declared_mixed:
        return
    # Nothing tells the cores apart. A cube core passes over vector work, and does run the scalar code.
    for call in program.kernel_calls:
        if call.name == "SetValue" and call.receiver and program.category_of(call.receiver) == "global":
            cause = say(
                "No ASCEND_IS_AIV keeps this store to GM from the kernel's cube cores, and the emulator has only the "
                "vector cores."
            )
            raise refusal_at(call.node, cause, call.node.code)


def _cube_branches(file: SourceFile) -> list[list[Node]]:
    """Returns, for each branch on the kind of core, what the cube cores run of it."""
    found = []
    for node in file.root.find(*_BRANCHES):
        condition, body = node.get("condition") or node.get("name"), node.get("consequence")
        if condition is None:
            continue
        # The parser was shown another condition than the macros, so this reads the file's own bytes.
        head_end = body.start if body else condition.end
        head = "".join(decode(file.data[node.start : head_end]).split())
        asks_for_cube, asks_for_vector = bool(_ON_CUBE.search(head)), bool(_ON_VECTOR.search(head))
        if asks_for_cube == asks_for_vector:
            continue
        holds_on_cube = asks_for_vector if _NEGATED.match(head) else asks_for_cube
        otherwise = node.fields.get("alternative", [])
        if holds_on_cube:
            found.append([child for child in node.children if child is not condition and child not in otherwise])
        else:
            found.append(otherwise)
    return found
