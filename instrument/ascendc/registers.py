"""What the calls of Ascend 950's register API mean in a user's source."""

import re

from ...core.trace import Site
from ..cpp.program import Program
from ..cpp.syntax import Call, Node

MASK_MAKERS = ("UpdateMask", "CreateMask")
# These have a form that keeps inactive lanes.
MERGING = ("Add", "Max", "Min")
# The older names serve loads and stores alike.
LOADS = ("LoadAlign", "DataCopy")
STORES = ("StoreAlign", "DataCopy")
UNALIGNED_STORES = ("StoreUnAlign", "DataCopyUnAlign")
_OTHER_TRANSFERS = ("Load", "Store", "LoadUnAlign", "Gather", "GatherB", "Scatter", "DataCopyGather", "DataCopyScatter")

_REGISTER_TYPE = re.compile(r"\bRegTensor\s*<\s*([\w:]+)")


def call_at(program: Program, site: Site | None) -> Call | None:
    """Returns the call on registers that was made at a site."""
    names = (*MASK_MAKERS, *MERGING, *LOADS, *STORES, *UNALIGNED_STORES, *_OTHER_TRANSFERS)
    return program.call_at(site.location if site else None, *names)


def namespace_of(call: Call) -> str:
    """Returns how code beside this call names the register API. A call may do without, and a type may not."""
    return call.qualifier if call.qualifier.endswith(("Reg::", "MicroAPI::")) else "AscendC::Reg::"


def element_type(program: Program, operand: Node) -> str | None:
    """Returns the type of the elements of a register that is named here, or None if it is no register."""
    variable = program.resolve(operand)
    found = _REGISTER_TYPE.search(variable.type.text) if variable else None
    return found[1] if found else None
