"""Turns a page of compiler output into the user's line, and tells their mistake from a gap of ours."""

import difflib
import os
import re
from functools import cache
from pathlib import Path

from ....core.finding import Location
from ....core.messages import Message, say, sentences
from ....core.operator import Sources
from ....core.text import decode
from .staging import KERNEL_WRAPPER

_PLACE = re.compile(
    r"^(?P<including>In file included from |\s+from )?(?P<file>[^:\n]+):(?P<line>\d+)[:,]", re.MULTILINE
)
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
# The namespaces that our headers stand in for.
_EMULATED_NAMESPACE = re.compile(r"\b(c10_npu|at_npu|platform_ascendc|gert|ge|ops|Ops|pybind11|py)\b")
_OF_THE_C_LIBRARY = ("sqrtf", "expf", "logf", "powf", "fabsf", "tanhf", "erff", "FLT_MAX", "INFINITY")
_USERS_TYPE_NAMES = {"ascend_emu::Float16<false>": "half", "ascend_emu::Float16<true>": "bfloat16_t"}
# How the static assertions in our headers begin: for a gap of ours, and for something that the device lacks too.
_NOT_EMULATED = "not emulated: "
_NOT_ON_DEVICE = ("Atlas A2 ", "the device has")
# An error in a template can run to pages.
_LONGEST_QUOTE = 300
# About one wrong letter in seven. The API has many names that are alike, and a looser match would suggest any of them.
_LEAST_LIKENESS = 0.85
_GAP = say("This is a gap in the emulator, not a mistake in your code; docs/api.md lists what is covered.")


@cache
def vendor_names() -> frozenset[str]:
    """Returns the names that the vendor's API is known to have, whether they are emulated or not."""
    lines = Path(__file__).with_name("vendor_names.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def source_named(printed: str, sources: Sources) -> str | None:
    """Returns the source that the compiler's output calls by this path, or None if it is not the user's.

    That output has been decoded as text. A file's name in GBK then differs from what the file system gave us.
    """
    path = os.path.normpath(printed)
    if path in sources:
        return path
    if path.isascii():
        return None
    return next((name for name in sources if decode(os.fsencode(name)) == path), None)


def quote_line(place: Location, message: Message, code: str) -> Message:
    """Puts a message between its place and the code there, as a compiler does."""
    return say("{place}: {message}\n    {code}", place=place, message=message, code=code)


def explain_build_error(output: str, sources: Sources) -> Message:
    """Explains the first error in the compiler's output, on the user's own line where there is one."""
    error = _ERROR.search(output)
    if error is None:
        return say(
            "The compiler stopped without an error message, perhaps for lack of memory: {output}",
            output=output.strip()[-_LONGEST_QUOTE:],
        )
    text = error["text"].removeprefix("static assertion failed: ")
    for ours, users in _USERS_TYPE_NAMES.items():
        text = text.replace(ours, users)
    place = _users_place(output, error, sources)
    if place is not None:
        lines = decode(sources[place.file]).split("\n")
        code = lines[place.line - 1].strip() if 0 < place.line <= len(lines) else ""
        return quote_line(place, _explain(text), code)
    if KERNEL_WRAPPER in error[0]:
        return say(
            "The host launches a kernel that the kernel's file does not define as a plain function: {error}", error=text
        )
    return _explain(text)


def _users_place(output: str, error: re.Match[str], sources: Sources) -> Location | None:
    """Returns the error's own line if it is the user's.

    Otherwise it is the nearest of theirs in the instantiation that g++ lists before the error, or in the expansion
    of a macro that it lists after it. A line that merely includes a header is the last resort within each.
    """
    next_error = _ERROR.search(output, error.end())
    before = output[: error.start()]
    after = output[error.end() : next_error.start() if next_error else None]
    for part in (error[0], before, after):
        for match in sorted(_PLACE.finditer(part), key=lambda match: match["including"] is not None):
            if path := source_named(match["file"], sources):
                return Location(path, int(match["line"]))
    return None


def _explain(text: str) -> Message:
    """Explains the text of one error."""
    if text.startswith(_NOT_EMULATED):
        return _lacking(text.removeprefix(_NOT_EMULATED))
    if text.startswith(_NOT_ON_DEVICE):
        return say("{reason}, so the device compiler would refuse this too.", reason=text[0].upper() + text[1:])
    header, _, rest = text.partition(": ")
    if rest.startswith("No such file"):
        return _explain_missing_header(header)

    name = _unknown_name(text)
    if name in _OF_THE_C_LIBRARY:
        return say("Kernels have no C library, so the device compiler would refuse {name} too.", name=name)
    if name and (name in vendor_names() or name.startswith(("acl", "ACL_")) or _EMULATED_NAMESPACE.search(text)):
        return _lacking(name)
    if (overload := _NO_OVERLOAD.search(text)) and overload[1] in vendor_names():
        return say(
            "No form of {name} in the emulator takes these arguments. Check their types; "
            "if the device compiler accepts the call, this form is a gap in the emulator.",
            name=overload[1],
        )
    quoted = text[:_LONGEST_QUOTE]
    if name and "did you mean" not in text:
        alike = difflib.get_close_matches(name, vendor_names(), n=1, cutoff=_LEAST_LIKENESS)
        if alike:
            return say("compile error: {error}; did you mean '{name}'?", error=quoted, name=alike[0])
    return say("compile error: {error}", error=quoted)


def _explain_missing_header(header: str) -> Message:
    if _VENDOR_HEADER.match(header):
        return sentences(say("The emulator does not have the header {header}.", header=header), _GAP)
    if header == "Python.h":
        remedy = say("Install Python's development headers.")
    else:
        remedy = say("Add its folder to the CMake file, or give a folder that holds it to --project.")
    return sentences(say("The header {header} was not found in the project.", header=header), remedy)


def _unknown_name(text: str) -> str | None:
    match = _UNKNOWN_NAME.search(text)
    return next(group for group in match.groups() if group) if match else None


def _lacking(what: str) -> Message:
    return sentences(say("The emulator does not have {what}.", what=what), _GAP)
