"""torch's indices have 64 bits. For a kernel that reads 32, the host converts them."""

from collections.abc import Iterator

from ....core.case import TensorInfo
from ....core.kinds.host import LAUNCH_ARGUMENTS
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a conversion for each int64 argument that the host makes contiguous."""
    program, arguments = situation.program, situation.evidence.case.arguments
    if not _reads_only_int32(program):
        return
    for function in program.functions.values():
        if not program.is_host(function.node) or len(function.parameters) != len(arguments):
            continue
        wide = [
            parameter
            for parameter, argument in zip(function.parameters, arguments, strict=True)
            if isinstance(argument, TensorInfo) and argument.dtype == "int64"
        ]
        for call in function.node.calls():
            tensor = call.receiver
            if call.name == "contiguous" and tensor and program.resolve(tensor) in wide:
                yield Candidate(
                    LAUNCH_ARGUMENTS,
                    call.node.location,
                    say("`{name}` holds 64-bit integers, and the kernel reads them as 32-bit ones.", name=tensor.code),
                    say("Convert it to int32."),
                    (replace(tensor, f"{tensor.text}.to(at::kInt)"),),
                )


def _reads_only_int32(program: Program) -> bool:
    """Tells whether the kernel has a tensor, or another template, of int32_t, and none of int64_t."""
    lists = [node.compact for file in program.kernel_files for node in file.root.find("template_argument_list")]
    return "<int32_t>" in lists and "<int64_t>" not in lists
