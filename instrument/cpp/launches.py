"""Finds kernel launches in host code, in each of the ways to spell one."""

from collections.abc import Iterator
from dataclasses import dataclass

from .syntax import Call, Node

_SETS_BLOCKS = ("SetBlockDim", "SetSimdNumBlocks")
_LAUNCH_PREFIX = "aclrtlaunch_"


@dataclass(frozen=True)
class KernelLaunch:
    """A call that starts a kernel or, in a tiling function, sets its number of blocks."""

    kernel: str  # empty where the operator framework launches it
    call: Call
    blocks: Node
    arguments: list[Node]

    @property
    def has_chevrons(self) -> bool:
        return self.call.function.text.endswith(">>>")


def launches_in(root: Node) -> Iterator[KernelLaunch]:
    for call in root.calls():
        if launch := as_launch(call):
            yield launch


def as_launch(call: Call) -> KernelLaunch | None:
    """Returns the launch that this call is, if it is one."""
    arguments = call.arguments
    if call.name in _SETS_BLOCKS and call.receiver and arguments:
        return KernelLaunch("", call, arguments[0], [])
    inner = Call(call.function) if call.function.kind == "call_expression" else None
    if inner and call.function.text.endswith(">>>"):
        return KernelLaunch(inner.name, call, inner.arguments[0], arguments) if inner.arguments else None
    if len(arguments) < 2:
        return None
    if call.name == "EXEC_KERNEL_CMD":
        return KernelLaunch(arguments[0].text, call, arguments[1], arguments[2:])
    # In the last two, the stream follows the number of blocks.
    if call.name.startswith(_LAUNCH_PREFIX):
        return KernelLaunch(call.name.removeprefix(_LAUNCH_PREFIX), call, arguments[0], arguments[2:])
    if inner and inner.name == "ACLRT_LAUNCH_KERNEL" and inner.arguments:
        return KernelLaunch(inner.arguments[0].text, call, arguments[0], arguments[2:])
    return None
