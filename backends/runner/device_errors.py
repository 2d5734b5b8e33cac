"""What the device's error codes mean."""

import re

_TIMEOUT = (
    "did not finish in time. Look for a WaitFlag that nothing sets, an AllocTensor with no free buffer, "
    "or cores that wait for each other"
)
_EXCEPTION = "raised an exception. Typically a UB address is not on a 32-byte boundary, or an address is out of range"
_TRAP = "hit a trap, as from a failed assertion or Trap()"
_ELSEWHERE = "which runs built-in operators and no AscendC kernel. Look at the torch calls around the operator"
FAULTS = {
    507014: f"an AI Core {_TIMEOUT}",
    507034: f"a vector core {_TIMEOUT}",
    507015: f"an AI Core {_EXCEPTION}",
    507035: f"a vector core {_EXCEPTION}",
    507016: f"an AI Core {_TRAP}",
    507036: f"a vector core {_TRAP}",
}
_OTHERS = {
    507017: f"a time-out on the AI CPU, {_ELSEWHERE}",
    507018: f"an exception on the AI CPU, {_ELSEWHERE}",
    161001: "an argument of an aclnn call is null",
    161002: "an aclnn call refuses an argument: its type, shape or format is not supported",
    361001: "the runtime failed inside an aclnn call",
    561000: "an aclnn call failed internally",
    561103: "an aclnn call met a null pointer internally",
    561001: "the operator's shape inference failed",
    561002: "the operator's tiling function failed",
    561003: "no kernel was found. Check that the operator's package is installed for this chip",
    561107: "ASCEND_OPP_PATH is not set. Source the toolkit's set_env.sh",
    561108: "the operator's JSON description could not be loaded. Install its package again",
}


def code_in(text: str) -> int | None:
    known = [code for code in map(int, re.findall(r"(?<![\d.])\d{6}(?!\d)", text)) if code in FAULTS or code in _OTHERS]
    return known[0] if known else None


def meaning(code: int) -> str:
    return f"Error {code}: {(FAULTS | _OTHERS)[code]}."


def explained(text: str) -> str:
    return text if (code := code_in(text)) is None or meaning(code) in text else f"{text} {meaning(code)}"
