"""Edits of the scratch copy's host code, by which a run says what it launches and takes another number of cores.

Lines keep their numbers. With neither variable set, the code does what it did.
"""

from ...core.operator import Sources
from ...instrument.cpp.launches import KernelLaunch
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Call
from ...instrument.rewrite.edits import Edit, apply, needs_braces, replace, with_preamble

CORES_VARIABLE = "ASCEND_PRECISION_CORES"
BLOCKS_VARIABLE = "ASCEND_PRECISION_BLOCKS"
LAUNCH_MARK = "ascend-precision launches blocks: "
_CORE_QUERIES = ("GetCoreNum", "GetCoreNumAiv", "GetCoreNumAic")
_PREAMBLE = f"""#ifndef ASCEND_PRECISION_HOOKS
#define ASCEND_PRECISION_HOOKS
#include <cstdio>
#include <cstdlib>
namespace ascend_precision {{
template <typename T> T unless_set(const char* name, T value) {{
    const char* text = std::getenv(name);
    return text && *text ? static_cast<T>(std::atoi(text)) : value;
}}
template <typename T> T cores(T count) {{ return unless_set("{CORES_VARIABLE}", count); }}
template <typename Status, typename T> Status cores(Status status, T* count) {{
    *count = cores(*count);
    return status;
}}
template <typename T> T blocks(T count) {{
    count = unless_set("{BLOCKS_VARIABLE}", count);
    std::printf("\\n{LAUNCH_MARK}%lld\\n", static_cast<long long>(count));
    return count;
}}
}}
#endif
"""


def with_hooks(program: Program) -> Sources:
    """Returns the sources with a hook round each launch's blocks and each query of the number of cores.

    The program must have been read with its shared headers.
    """
    edits: list[Edit] = []
    for number, launch in enumerate(program.launches):
        edits += _hook_launch(launch, variable=f"precisionBlocks{number}")
    for file in program.host_files:
        for call in file.root.calls():
            # A query inside a launch's blocks is replaced with them.
            if not any(launch.blocks.contains(call.node) for launch in program.launches):
                edits += _hook_core_query(call)
    edited = {edit.path for edit in edits}
    sources = apply(program.sources, edits)
    return {path: with_preamble(data, _PREAMBLE) if path in edited else data for path, data in sources.items()}


def _hook_launch(launch: KernelLaunch, variable: str) -> list[Edit]:
    """Moves the number of blocks into a variable before the launch, since a launch macro captures it by name."""
    statement, blocks = launch.call.node.statement, launch.blocks
    path, start, end = statement.file.path, statement.start, statement.end
    declaration = f"auto {variable} = ascend_precision::blocks({' '.join(blocks.text.split())}); "
    use = replace(blocks, variable + "\n" * blocks.text.count("\n"))
    if needs_braces(statement):
        return [Edit(path, start, start, "{ " + declaration), use, Edit(path, end, end, " }")]
    return [Edit(path, start, start, declaration), use]


def _hook_core_query(call: Call) -> list[Edit]:
    """Wraps a call that asks for the number of cores. Any other call gets no edit."""
    node, arguments = call.node, call.arguments
    if call.name == "aclGetDeviceCapability" and len(arguments) == 3 and "CORE_NUM" in arguments[1].text:
        closing = f", {arguments[2].text})"  # it answers through this pointer
    elif call.name in _CORE_QUERIES:
        closing = ")"
    else:
        return []
    path = node.file.path
    return [Edit(path, node.start, node.start, "ascend_precision::cores("), Edit(path, node.end, node.end, closing)]
