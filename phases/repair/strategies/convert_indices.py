"""torch's indices have 64 bits. For a kernel that reads 32, the host converts them."""

from collections.abc import Iterator

from ....core.case import TensorInfo
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program, given = situation.program, situation.evidence.case.arguments
    kernel = "".join(node.compact for file in program.kernel_files for node in file.root.find("template_argument_list"))
    if "<int64_t>" in kernel or "<int32_t>" not in kernel:
        return
    for function in (
        f for f in program.functions.values() if program.is_host(f.node) and len(f.parameters) == len(given)
    ):
        long = [
            p
            for p, a in zip(function.parameters, given, strict=True)
            if isinstance(a, TensorInfo) and a.dtype == "int64"
        ]
        for call in function.node.calls():
            if call.name == "contiguous" and call.receiver and program.resolve(call.receiver) in long:
                message = f"`{call.receiver.code}` holds 64-bit integers, and the kernel reads them as 32-bit ones."
                edit = replace(call.receiver, f"{call.receiver.text}.to(at::kInt)")
                yield Candidate("launch-arguments", call.node.location, message, "Convert it to int32.", (edit,))
