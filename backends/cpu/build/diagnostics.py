"""Turns a page of compiler output into the user's line, and tells their mistake from a gap of ours."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ....core.chips import ARCHITECTURES
from ....core.errors import BuildError, ReasonKind
from ....core.finding import Finding, Location
from ....core.kinds.run import COMPILE_ERROR, UNSUPPORTED
from ....core.messages import Message, listed, say, sentences
from ....core.operator import Sources
from ....core.text import decode
from ..stand_ins import ROOT
from .staging import KERNEL_WRAPPER

_PLACE = re.compile(
    r"^(?P<including>In file included from |\s+from )?(?P<file>[^:\n]+):(?P<line>\d+)[:,]", re.MULTILINE
)
_ERROR = re.compile(r"^.*?(?:fatal )?error: (?P<text>.*)$", re.MULTILINE)
_UNKNOWN_NAME = re.compile(
    r"has no member named '(\w+)'|no arguments to '(\w+)'|'(?:\w+::)*(\w+)' (?:is not a member|was not declared|"
    r"has not been declared|does not name|in namespace|is not a namespace-name)"
)
_MISSING_HEADER = re.compile(r"fatal error: (.*): No such file")
_NO_OVERLOAD = re.compile(r"no matching function for call to '(?:[\w<>, ]+::)*(\w+)")
_VENDOR_HEADER = re.compile(
    r"(acl|aclnn\w*|torch_npu|tiling|lib|register|graph|exe_graph|platform|basic_api|adv_api|impl|catlass|pto)/|kernel_"
    r"|(c_api|simt_api|op_common|opdev|aclnnop|aclnn_kernels|atvoss|toolchain|hccl|runtime|ascendc|metadef|base|experiment)/"
)
_VENDOR_PREFIX = re.compile(r"acl[a-zA-Z]|ACL(NN)?_|ASCENDC_|OPS?_(LOG|CHECK)|DT_[A-Z]|FORMAT_[A-Z]")
# The namespaces that our headers stand in for.
_EMULATED_NAMESPACE = re.compile(
    r"'(?:\w+ )*(c10_npu|at_npu|torch_npu|platform_ascendc|gert|ge|fe|ops|op|l0op|Ops|aclTensor|aclOpExecutor"
    r"|pybind11|py)(?:'$|';|::|' does)"
)
_OF_THE_C_LIBRARY = ("sqrtf", "expf", "logf", "powf", "fabsf", "tanhf", "erff", "FLT_MAX", "INFINITY")
_USERS_TYPE_NAMES = {"ascend_emu::Float16<false>": "half", "ascend_emu::Float16<true>": "bfloat16_t"}
# How the static assertions in our headers begin: for a gap of ours, and for something that the device lacks too.
_NOT_EMULATED = "not emulated: "
_NOT_ON_DEVICE = (*(f"{family.title} " for family in ARCHITECTURES), "the device has")
_TYPE_OF_A_BAD_DECLARATION = "which is of non-class type 'int'"
# An error in a template can run to pages.
_LONGEST_QUOTE = 300
# About one wrong letter in seven. The API has many names that are alike, and a looser match would suggest any of them.
_LEAST_LIKENESS = 0.85
_MOST_QUOTED = 10
_GAP = say("This is a gap in the emulator, not a mistake in your code.")
_WAY_ROUND = say(
    "docs/api.md lists what is covered. To go round a gap, define what is missing in a header and give that to "
    "--include, or give a folder of headers to -I."
)
_USERS = ReasonKind.USER_BUILD
# A gap brings further errors with it, so beside one it is not known that the user has made a mistake.
_PRECEDENCE = (ReasonKind.ENVIRONMENT, ReasonKind.EMULATOR_GAP, _USERS, ReasonKind.BUILD)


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


@dataclass(frozen=True)
class Problem:
    """One cause for which a unit does not compile."""

    message: Message
    kind: ReasonKind
    place: Location | None = None  # the user's own line, where there is one
    name: str | None = None  # the header or the name that is unknown


def missing_header(output: str) -> str | None:
    """Returns the header at which the compiler has stopped, if that is why."""
    missing = _MISSING_HEADER.search(output)
    return missing[1] if missing else None


def build_error(outputs: Sequence[str], sources: Sources, guessed: Sequence[str] = ()) -> BuildError:
    """Returns one error for all that the compiler has said of some units.

    `guessed` is what it said of units that were read under types of our choosing. Only what no type could mend counts.
    """
    problems = [problem for output in outputs for problem in problems_in(output, sources)]
    for output in guessed:
        problems += [one for one in problems_in(output, sources) if one.name and one.kind is ReasonKind.EMULATOR_GAP]
    whole_output = "".join(outputs)
    if not problems:
        stopped = say(
            "The compiler stopped without an error message, perhaps for lack of memory: {output}",
            output=whole_output.strip()[-_LONGEST_QUOTE:],
        )
        return BuildError(stopped, whole_output, ReasonKind.ENVIRONMENT)
    # One name that is unknown on many lines, or in many units, is one problem.
    problems = list({problem.name or problem: problem for problem in reversed(problems)}.values())[::-1]
    kind = min((problem.kind for problem in problems), key=_PRECEDENCE.index)
    findings = [
        Finding(UNSUPPORTED if one.kind is ReasonKind.EMULATOR_GAP else COMPILE_ERROR, "error", one.place, one.message)
        for one in problems
        if one.place
    ]
    return BuildError(_summary(problems, sources), whole_output, kind, findings)


def _summary(problems: list[Problem], sources: Sources) -> Message:
    lines = [
        quote_line(one.place, one.message, _code_at(one.place, sources)) if one.place else one.message
        for one in problems[:_MOST_QUOTED]
    ]
    if len(problems) > _MOST_QUOTED:
        lines.append(say("There are {count} more; --json lists them all.", count=len(problems) - _MOST_QUOTED))
    if any(problem.kind is ReasonKind.EMULATOR_GAP for problem in problems):
        lines.append(_WAY_ROUND)
    return listed(lines, "\n")


def problems_in(output: str, sources: Sources) -> list[Problem]:
    """Explains the errors in the compiler's output for one unit. Those that follow from an earlier one are left out."""
    errors = errors_in(output)
    problems: list[Problem] = []
    words_on_bad_lines: set[str] = set()
    for error, place in zip(errors, places_of(output, errors, sources), strict=True):
        text = error["text"].removeprefix("static assertion failed: ")
        for ours, users in _USERS_TYPE_NAMES.items():
            text = text.replace(ours, users)
        problem = replace(_explain(text, is_in_our_header=error[0].startswith(str(ROOT))), place=place)
        if place is None and KERNEL_WRAPPER in error[0]:
            cause = say(
                "The host launches a kernel that the kernel's file does not define as a plain function: {error}",
                error=text,
            )
            problem = Problem(cause, ReasonKind.USER_BUILD)
        # What a bad line was to declare is unknown from then on.
        follows = problem.name in words_on_bad_lines or place in (earlier.place for earlier in problems)
        follows = follows or (bool(problems) and text.endswith(_TYPE_OF_A_BAD_DECLARATION))
        is_new_gap = problem.name and problem.kind is ReasonKind.EMULATOR_GAP
        if is_new_gap or not (follows or (problems and place is None)):
            problems.append(problem)
        if place:
            words_on_bad_lines.update(re.findall(r"\w+", _code_at(place, sources)))
    return problems


def _code_at(place: Location, sources: Sources) -> str:
    lines = decode(sources[place.file]).split("\n")
    return lines[place.line - 1].strip() if 0 < place.line <= len(lines) else ""


def places_of(output: str, errors: Sequence[re.Match[str]], sources: Sources) -> Iterator[Location | None]:
    """Yields each error's own line if it is the user's.

    Otherwise it is the nearest of theirs in the instantiation that g++ lists before the error, or in the expansion
    of a macro that it lists after it. A line that merely includes a header is the last resort within each.
    """
    starts = [0, *(error.end() for error in errors)]
    ends = [*(error.start() for error in errors), len(output)]
    for number, error in enumerate(errors):
        before, after = output[starts[number] : error.start()], output[error.end() : ends[number + 1]]
        if number:  # the notes on the error before are not about this one
            before = "".join(line for line in before.splitlines(keepends=True) if ": note: " not in line)
        places = (
            Location(path, int(match["line"]))
            for part in (error[0], before, after)
            for match in sorted(_PLACE.finditer(part), key=lambda match: match["including"] is not None)
            if (path := source_named(match["file"], sources))
        )
        yield next(places, None)


def errors_in(output: str) -> list[re.Match[str]]:
    """Returns the errors in the compiler's output, each with its `text`."""
    return list(_ERROR.finditer(output))


def _explain(text: str, is_in_our_header: bool) -> Problem:
    """Explains the text of one error."""
    if text.startswith(_NOT_EMULATED):
        return _lacking(text.removeprefix(_NOT_EMULATED))
    if text.startswith(_NOT_ON_DEVICE):
        reason = text[0].upper() + text[1:]
        return Problem(say("{reason}, so the device compiler would refuse this too.", reason=reason), _USERS)
    header, _, rest = text.partition(": ")
    if rest.startswith("No such file"):
        return _explain_missing_header(header)

    name = _unknown_name(text)
    if name in _OF_THE_C_LIBRARY:
        cause = say("Kernels have no C library, so the device compiler would refuse {name} too.", name=name)
        return Problem(cause, _USERS, name=name)
    if name and (name in vendor_names() or _VENDOR_PREFIX.match(name) or _EMULATED_NAMESPACE.search(text)):
        return _lacking(name)
    quoted = text[:_LONGEST_QUOTE]
    if (overload := _NO_OVERLOAD.search(text)) and overload[1] in vendor_names():
        cause = say(
            "No form of {name} in the emulator takes these arguments. Check their types; "
            "if the device compiler accepts the call, this form is a gap in the emulator.",
            name=overload[1],
        )
        return Problem(cause, ReasonKind.BUILD)
    if is_in_our_header:
        cause = say(
            "The emulator's headers do not take this ({error}). If the device compiler does, that is a gap of ours.",
            error=quoted,
        )
        return Problem(cause, ReasonKind.BUILD)
    if name and "did you mean" not in text:
        alike = difflib.get_close_matches(name, vendor_names(), n=1, cutoff=_LEAST_LIKENESS)
        if alike:
            return Problem(
                say("compile error: {error}; did you mean '{name}'?", error=quoted, name=alike[0]), _USERS, name=name
            )
    return Problem(say("compile error: {error}", error=quoted), _USERS, name=name)


def _explain_missing_header(header: str) -> Problem:
    if _VENDOR_HEADER.match(header):
        cause = sentences(say("The emulator does not have the header {header}.", header=header), _GAP)
        return Problem(cause, ReasonKind.EMULATOR_GAP, name=header)
    cause = say("The header {header} was not found in the project.", header=header)
    if header == "Python.h":
        return Problem(sentences(cause, say("Install Python's development headers.")), ReasonKind.ENVIRONMENT)
    return Problem(sentences(cause, say("Give its folder to -I.")), _USERS, name=header)


def _unknown_name(text: str) -> str | None:
    match = _UNKNOWN_NAME.search(text)
    return next(group for group in match.groups() if group) if match else None


def _lacking(what: str) -> Problem:
    cause = sentences(say("The emulator does not have {what}.", what=what), _GAP)
    return Problem(cause, ReasonKind.EMULATOR_GAP, name=what)
