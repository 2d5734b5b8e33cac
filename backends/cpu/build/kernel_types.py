"""Which cores a kernel is built for. Only vector cores are emulated, so a cube core's share of the work is refused."""

import re

from ....core.errors import NotChecked
from ....core.text import decode
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node, SourceFile

_WITH_CUBE = re.compile(r"\bKERNEL_TYPE_MIX_AIC_1_[12]\b")
_WITHOUT_CUBE = re.compile(r"\bKERNEL_TYPE_(?:AIV_ONLY|MIX_AIV_1_0)\b|\b__vector__\b")
_CUBE = re.compile(r"ASCEND_IS_(?:AIC|NOT_AIV)\b|g_coreType==(?:\w+::)?AIC|g_coreType!=(?:\w+::)?AIV|__DAV_\w*CUBE__")
_VECTOR = re.compile(r"ASCEND_IS_(?:AIV|NOT_AIC)\b|g_coreType==(?:\w+::)?AIV|g_coreType!=(?:\w+::)?AIC|__DAV_\w*VEC__")
_BRANCHES = ("if_statement", "preproc_if", "preproc_ifdef", "preproc_elif")
# What a cube core may call without adding to the result.
_IDLE = frozenset({"SyncAll", "PipeBarrier", "pipe_barrier", "printf", "PRINTF", "KERNEL_TASK_TYPE_DEFAULT"})


def may_use_cube_cores(code: bytes) -> bool:
    """Spares most kernels the parsing that `refuse_cube_work` needs."""
    return re.search(rb"ASCEND_IS_|g_coreType|__DAV_|KERNEL_TYPE_MIX_AIC", code) is not None


def refuse_cube_work(program: Program) -> None:
    """Where no type is declared, the compiler gives a kernel cube cores if they have anything to do."""
    text = "".join(file.text for file in program.kernel_files)
    is_mixed = bool(_WITH_CUBE.search(text))
    if not is_mixed and _WITHOUT_CUBE.search(text):
        return
    branches = [branch for file in program.kernel_files for branch in _cube_branches(file)]
    for call in (call for branch in branches for node in branch for call in node.calls()):
        if call.name not in _IDLE:
            raise _not_checked(call.node, "This runs only on the kernel's cube cores")
    for call in program.kernel_calls if is_mixed and not branches else ():
        if call.name == "SetValue" and call.receiver and program.category_of(call.receiver) == "global":
            raise _not_checked(call.node, "No ASCEND_IS_AIV keeps this store to GM from the kernel's cube cores")


def _cube_branches(file: SourceFile) -> list[list[Node]]:
    """For each branch on the kind of core, what the cube cores run of it."""
    found = []
    for node in file.root.find(*_BRANCHES):
        condition, body = node.get("condition") or node.get("name"), node.get("consequence")
        if condition is None:
            continue
        # The parser was shown another condition than the macros, so this reads the file's own bytes.
        head = "".join(decode(file.data[node.start : body.start if body else condition.end]).split())
        is_cube, is_vector = bool(_CUBE.search(head)), bool(_VECTOR.search(head))
        if is_cube == is_vector:
            continue
        otherwise = node.fields.get("alternative", [])
        if is_cube != bool(re.match(r"#ifndef|#(?:el)?if!", head)):
            found.append([child for child in node.children if child is not condition and child not in otherwise])
        else:
            found.append(otherwise)
    return found


def _not_checked(node: Node, cause: str) -> NotChecked:
    return NotChecked(
        f"{node.location}: {cause}, and the emulator has only the vector cores. `review` still reads this kernel.\n"
        f"    {node.code}"
    )
