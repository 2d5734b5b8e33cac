"""What the error codes of a real device mean."""

import re

from ...core.messages import NOTHING, Message, Template, say, sentences, verbatim

_TIMEOUT = Template(
    "{core} did not finish in time. Look for a WaitFlag that nothing sets, an AllocTensor with no free buffer, "
    "or cores that wait for each other"
)
_EXCEPTION = Template(
    "{core} raised an exception. Typically a UB address is not on a 32-byte boundary, or an address is out of range"
)
_TRAP = Template("{core} hit a trap, as from a failed assertion or Trap()")
_AI_CORE = say("an AI Core")
_VECTOR_CORE = say("a vector core")

# The codes by which a device says that a kernel has stopped.
FAULTS = {
    507014: _TIMEOUT(core=_AI_CORE),
    507034: _TIMEOUT(core=_VECTOR_CORE),
    507015: _EXCEPTION(core=_AI_CORE),
    507035: _EXCEPTION(core=_VECTOR_CORE),
    507016: _TRAP(core=_AI_CORE),
    507036: _TRAP(core=_VECTOR_CORE),
}
_MEANINGS = FAULTS | {
    507017: say(
        "a time-out on the AI CPU, which runs built-in operators and no AscendC kernel. "
        "Look at the torch calls around the operator"
    ),
    507018: say(
        "an exception on the AI CPU, which runs built-in operators and no AscendC kernel. "
        "Look at the torch calls around the operator"
    ),
    161001: say("an argument of an aclnn call is null"),
    161002: say("an aclnn call refuses an argument: its type, shape or format is not supported"),
    361001: say("the runtime failed inside an aclnn call"),
    561000: say("an aclnn call failed internally"),
    561103: say("an aclnn call met a null pointer internally"),
    561001: say("the operator's shape inference failed"),
    561002: say("the operator's tiling function failed"),
    561003: say("no kernel was found. Check that the operator's package is installed for this chip"),
    561107: say("ASCEND_OPP_PATH is not set. Source the toolkit's set_env.sh"),
    561108: say("the operator's JSON description could not be loaded. Install its package again"),
}
# Six digits that are neither part of a longer number nor the fraction of a decimal.
_CODE = re.compile(r"(?<![\d.])\d{6}(?!\d)")


def code_in(text: str) -> int | None:
    """Returns the first known error code in the text of an error."""
    codes = map(int, _CODE.findall(text))
    return next((code for code in codes if code in _MEANINGS), None)


def meaning(code: int) -> Message:
    """Explains a known error code."""
    return say("Error {code}: {meaning}.", code=code, meaning=_MEANINGS[code])


def meaning_in(text: str) -> Message:
    """Explains the code in the text of an error. Says nothing if that has no known code."""
    code = code_in(text)
    return NOTHING if code is None else meaning(code)


def explained(text: str) -> Message:
    """Quotes the text of an error, and then explains its code."""
    return sentences(verbatim(text), meaning_in(text))
