"""Edits of the scratch copy's host code, by which a run says what it launches and takes another number of cores.

Lines keep their numbers. With neither variable set, the code does what it did.
"""

from ...core.operator import Sources
from ...instrument.cpp.program import Program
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
    """The program must have been read with its shared headers."""
    edits: list[Edit] = []
    for number, launch in enumerate(program.launches):
        # A launch macro captures its arguments by name.
        statement, name = launch.call.node.statement, f"precisionBlocks{number}"
        path, braces = statement.file.path, needs_braces(statement)
        value = " ".join(launch.blocks.text.split())
        declaration = f"{'{ ' * braces}auto {name} = ascend_precision::blocks({value}); "
        edits += [Edit(path, statement.start, statement.start, declaration)]
        edits += [replace(launch.blocks, name + "\n" * launch.blocks.text.count("\n"))]
        edits += [Edit(path, statement.end, statement.end, " }")] * braces
    for call in (call for file in program.host_files for call in file.root.calls()):
        node, arguments = call.node, call.arguments
        asks = call.name == "aclGetDeviceCapability" and len(arguments) == 3 and "CORE_NUM" in arguments[1].text
        if (asks or call.name in _CORE_QUERIES) and not any(x.blocks.contains(node) for x in program.launches):
            edits += [Edit(node.file.path, node.start, node.start, "ascend_precision::cores(")]
            edits += [Edit(node.file.path, node.end, node.end, f", {arguments[2].text})" if asks else ")")]
    edited = {edit.path for edit in edits}
    sources = apply(program.sources, edits)
    return {path: with_preamble(data, _PREAMBLE) if path in edited else data for path, data in sources.items()}
