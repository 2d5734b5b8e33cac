"""Our own text for the headers that the vendor's build generates, or that declare the vendor's own operators."""

import re
from collections.abc import Iterable

from ....core.operator import Sources, Unit
from .scanning import Scan
from .staging import files_of

# For each kernel that is launched by its name.
_LAUNCH_HEADER = """#pragma once
#include "ascend_emu_host/acl.h"
#include "ascend_emu/value.h"
template <typename... Arguments>
uint32_t aclrtlaunch_{0}(uint32_t blocks, aclrtStream, const Arguments&... arguments) {{
    return ascend_emu::launch_with("{0}", blocks, arguments...);
}}
"""
_ACLNN_HEADER = re.compile(r"(?:aclnnop/(?:level2/)?)?aclnn_\w+\.h")
# The first step of a call by its own name, or both steps through a macro that is given the second's.
_ACLNN_CALL = re.compile(rb"\baclnn([A-Z]\w*?)(?:GetWorkspaceSize\b|\s*,)", re.ASCII)
_ACLNN_DECLARATION = re.compile(rb"\baclnnStatus\s+aclnn(\w+)GetWorkspaceSize\b", re.ASCII)


def aclnn_calls_in(files: Iterable[bytes]) -> set[str]:
    """Returns the operators that this code calls through aclnn, by their names without that prefix."""
    return {name.decode() for code in files for name in _ACLNN_CALL.findall(code)}


def generated_headers(unit: Unit, scan: Scan, sources: Sources) -> dict[str, str]:
    """Returns each such header that the unit includes, by its name."""
    headers = {f"aclrtlaunch_{name}.h": _LAUNCH_HEADER.format(name) for name in scan.launched_kernels}
    if aclnn_headers := [name for name in scan.outside if _ACLNN_HEADER.fullmatch(name) and name != "aclnn_util.h"]:
        code = [file.code for file in files_of(unit, scan, sources).values()]
        declared = {name.decode() for text in code for name in _ACLNN_DECLARATION.findall(text)}
        declarations = "".join(
            f"ASCEND_EMU_DECLARE_OPERATOR({name})\n" for name in sorted(aclnn_calls_in(code) - declared)
        )
        headers["ascend_emu_operators.h"] = f'#pragma once\n#include "ascend_emu_host/aclnn.h"\n{declarations}'
        headers |= dict.fromkeys(aclnn_headers, '#include "ascend_emu_operators.h"\n')
    return headers
