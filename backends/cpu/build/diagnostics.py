"""Turns a page of compiler output into the user's line, and tells their mistake from a gap of ours."""

import difflib
import os
import re
from functools import cache
from pathlib import Path

from ....core.operator import Sources
from ....core.text import decode

_PLACE = re.compile(r"^(?:In file included from |\s+from )?(?P<file>[^:\n]+):(?P<line>\d+)[:,]", re.MULTILINE)
_ERROR = re.compile(r"^.*?(?:fatal )?error: (?P<text>.*)$", re.MULTILINE)
_UNKNOWN_NAME = re.compile(
    r"has no member named '(\w+)'|no arguments to '(\w+)'|'(?:\w+::)*(\w+)' (?:is not a member|was not declared|"
    r"has not been declared|does not name|in namespace)"
)
_NO_OVERLOAD = re.compile(r"no matching function for call to '(?:[\w<>, ]+::)*(\w+)")
_VENDOR_HEADER = re.compile(
    r"(acl|aclnn\w*|torch_npu|tiling|lib|register|graph|exe_graph|platform|basic_api|adv_api|impl|catlass|pto)/|kernel_"
    r"|(op_common|opdev|aclnnop|aclnn_kernels)/"
)
_OF_THE_C_LIBRARY = ("sqrtf", "expf", "logf", "powf", "fabsf", "tanhf", "erff", "FLT_MAX", "INFINITY")
_GAP = "This is a gap in the emulator, not a mistake in your code; docs/api.md lists what is covered."


@cache
def vendor_names() -> frozenset[str]:
    lines = Path(__file__).with_name("vendor_names.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def explain_build_error(output: str, sources: Sources) -> str:
    error = _ERROR.search(output)
    if error is None:
        return f"The compiler stopped without an error message, perhaps for lack of memory: {output.strip()[-300:]}"
    text = (
        error["text"].replace("ascend_emu::Float16<false>", "half").replace("ascend_emu::Float16<true>", "bfloat16_t")
    )
    text = text.removeprefix("static assertion failed: ")
    place = _users_place(output, error, sources)
    if place is None and ".generated/entries.cpp" in error[0]:
        return f"The host launches a kernel that the kernel's file does not define as a plain function: {text}"
    message = _classify(text)
    if place is None:
        return message
    path, line = place
    code = "".join(decode(sources[path]).split("\n")[line - 1 : line]).strip()
    return f"{path}:{line}: {message}\n    {code}"


def _users_place(output: str, error: re.Match[str], sources: Sources) -> tuple[str, int] | None:
    """The error's own line if it is the user's; otherwise the nearest of theirs in its instantiation or macro."""
    following = _ERROR.search(output, error.end())
    for part in (error[0], output[: error.start()], output[error.end() : following.start() if following else None]):
        places = [(os.path.normpath(match["file"]), int(match["line"]), match[0]) for match in _PLACE.finditer(part)]
        own = [place for place in places if place[0] in sources]
        if own:
            return min(own, key=lambda place: "from " in place[2])[:2]
    return None


def _classify(text: str) -> str:
    if text.startswith("not emulated: "):
        return f"The emulator does not have {text.removeprefix('not emulated: ')}. {_GAP}"
    if text.startswith(("Atlas A2 ", "the device has")):
        return f"{text[0].upper()}{text[1:]}, so the device compiler would refuse this too."
    header, _, rest = text.partition(": ")
    if rest.startswith("No such file"):
        if _VENDOR_HEADER.match(header):
            return f"The emulator does not have the header {header}. {_GAP}"
        remedy = (
            "Install Python's development headers."
            if header == "Python.h"
            else "Add its folder to the CMake file, or give a folder that holds it to --project."
        )
        return f"The header {header} was not found in the project. {remedy}"
    if unknown := _UNKNOWN_NAME.search(text):
        name = next(group for group in unknown.groups() if group)
        if name in _OF_THE_C_LIBRARY:
            return f"Kernels have no C library, so the device compiler would refuse {name} too."
        if (
            name in vendor_names()
            or name.startswith(("acl", "ACL_"))
            or re.search(r"\b(c10_npu|at_npu|platform_ascendc|gert|ge|ops|Ops|pybind11|py)\b", text)
        ):
            return f"The emulator does not have {name}. {_GAP}"
        near = difflib.get_close_matches(name, vendor_names(), 1, 0.85)
        if near and "did you mean" not in text:
            text += f"; did you mean '{near[0]}'?"
    if (overload := _NO_OVERLOAD.search(text)) and overload[1] in vendor_names():
        return (
            f"No form of {overload[1]} in the emulator takes these arguments. Check their types; "
            "if the device compiler accepts the call, this form is a gap in the emulator."
        )
    return f"compile error: {text[:300]}"
