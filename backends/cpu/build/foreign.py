"""Kernels for another chip than that of the run. Their build fails, and this says why in their own terms."""

from collections.abc import Iterator

from ....core.chips import A950, find_chip
from ....core.errors import NotChecked, ReasonKind
from ....core.finding import Finding
from ....core.kinds.run import UNSUPPORTED
from ....core.messages import Message, Template, say, sentences
from ....core.text import decode
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from .diagnostics import quote_line

_STILL_REVIEWED = say("`review` still reads this kernel.")
_FOR_ASCEND_950 = Template("{name} is for Ascend 950, and this run is for an Atlas A2. Give --soc 950.")
_FOR_OLDER_CHIPS = Template("{name} is for chips older than Atlas A2, which are not emulated.")

_NAMES_OF_950 = """
    MaskReg MicroAPI RegTensor Simt __VEC_SCOPE__ __simd_vf__ __simt_vf__ asc_vf_call fp8_e4m3fn_t fp8_e5m2_t
    hifloat8_t threadIdx
"""
_CALLS_OF_950 = """
    AbsSub AllocMutexID Ands AntiQuantize AtomicAdd AtomicCas AtomicExch AtomicMax AtomicMin BitwiseAnd BitwiseNot
    BitwiseOr BitwiseXor Clamp DeInterleave Dequantize ExpSub Fma Hypot Interleave IsFinite IsInf IsNan LogicalAnd
    LogicalAnds LogicalNot LogicalOr LogicalOrs LogicalXor Mull MulsCast Ors PhiloxRandom Prelu Quantize ReleaseMutexID
    ResetLoopModePara Rint SetLoopModePara SinCos Truncate Where
"""
_CALLS_OF_OLDER_CHIPS = "MrgSort4 ProposalConcat ProposalExtract RpSort16 VectorPadding"

# These give a kernel away wherever they stand.
_NAMES = dict.fromkeys(_NAMES_OF_950.split(), _FOR_ASCEND_950)
# A kernel may well have a function of its own by one of these names.
_CALLS = dict.fromkeys(_CALLS_OF_950.split(), _FOR_ASCEND_950)
_CALLS |= dict.fromkeys(_CALLS_OF_OLDER_CHIPS.split(), _FOR_OLDER_CHIPS)


def refuse_foreign_kernels(program: Program) -> None:
    """Raises NotChecked for the first use of something that only other hardware has."""
    for node, name, explanation in _foreign_uses(program):
        if node.enclosing("preproc_if", "preproc_elif"):
            continue  # code for several chips may stand side by side
        if explanation is _FOR_ASCEND_950 and find_chip(program.operator.soc).architecture is A950:
            continue
        file = node.file
        code = decode(file.data[file.line_start(node.start) : file.line_end(node.start)]).strip()
        raise refusal_at(node, explanation(name=name), code)


def refusal_at(node: Node, cause: Message, code: str) -> NotChecked:
    """Returns the error for a line that needs other hardware."""
    message = quote_line(node.location, sentences(cause, _STILL_REVIEWED), code)
    return NotChecked(message, ReasonKind.EMULATOR_GAP, [Finding(UNSUPPORTED, "error", node.location, cause)])


def _foreign_uses(program: Program) -> Iterator[tuple[Node, str, Template]]:
    for file in program.kernel_files:
        for token in (node for node in file.root.walk() if not node.children):
            if token.text in _NAMES and not (token.parent and token.parent.kind == "namespace_definition"):
                yield token, token.text, _NAMES[token.text]
    for call in program.kernel_calls:
        if call.name not in _CALLS or call.receiver:
            continue
        is_users_own = bool(call.qualifier or program.callees(call.name, call.node))
        if call.qualifier == "AscendC::" or not is_users_own:
            yield call.node, call.name, _CALLS[call.name]
