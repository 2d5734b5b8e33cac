"""Refuses the operators that a real device cannot be trusted to test."""

from ...core.errors import NotChecked
from ...core.messages import Message, say, sentences
from ...core.operator import Operator
from ...projects.discovery import Selection

_EMULATE = say("Leave out --backend npu to run it on the emulator.")


def require_support(operator: Operator, selection: Selection, is_capturing: bool) -> None:
    """Raises NotChecked, before anything is built, if `capture` or --backend npu cannot test the operator."""
    obstacle = _find_obstacle(operator, selection, command="`capture`" if is_capturing else "--backend npu")
    if obstacle is not None:
        remedy = say("Run `debug` on it, which needs no device.") if is_capturing else _EMULATE
        raise NotChecked(sentences(obstacle, remedy))
    if operator.has_op_def and not is_capturing:
        cause = say(
            "{name} is a registered operator, so a device would run the kernel of its installed package and not these "
            "sources.",
            name=operator.name,
        )
        raise NotChecked(sentences(cause, _EMULATE, say("To study a failure of the installed one, use `capture`.")))


def _find_obstacle(operator: Operator, selection: Selection, command: str) -> Message | None:
    """Says why the operator's calls cannot be recorded on a device."""
    name = operator.name
    if operator.is_program:
        return say("{command} follows calls from Python, and {name} is called from C++.", command=command, name=name)
    if any(file.text for file in selection.files):
        return say("{command} runs a test file of yours, and {name} has none.", command=command, name=name)
    # The calls of a real pybind11 module pass torch by, so they could be neither recorded nor replayed.
    if not any(b"TORCH_LIBRARY" in (operator.project / unit.path).read_bytes() for unit in operator.units):
        return say(
            "{command} sees only calls through torch.ops, and {name} is not registered with TORCH_LIBRARY.",
            command=command,
            name=name,
        )
    return None
