"""Refuses the operators that a real device cannot be trusted to test."""

from ...core.errors import NotChecked
from ...core.operator import Operator
from ...projects.discovery import Selection

_EMULATE = "Leave out --backend npu to run it on the emulator."


def require_support(operator: Operator, selection: Selection, is_capturing: bool) -> None:
    command = "`capture`" if is_capturing else "--backend npu"
    remedy = "Run `debug` on it, which needs no device." if is_capturing else _EMULATE
    if operator.is_program:
        raise NotChecked(f"{command} follows calls from Python, and {operator.name} is a standalone program. {remedy}")
    if any(file.text for file in selection.files):
        raise NotChecked(f"{command} runs a test file of yours, and {operator.name} has none. {remedy}")
    # The calls of a real pybind11 module pass torch by, so they could be neither recorded nor replayed.
    if not any(b"TORCH_LIBRARY" in (operator.project / unit.path).read_bytes() for unit in operator.units):
        raise NotChecked(
            f"{command} sees only calls through torch.ops, and {operator.name} is not registered with TORCH_LIBRARY. "
            + remedy
        )
    if operator.has_op_def and not is_capturing:
        raise NotChecked(
            f"{operator.name} is a registered operator, so a device would run the kernel of its installed package and "
            f"not these sources. {_EMULATE} To study a failure of the installed one, use `capture`."
        )
