"""Reads what DumpTensor and printf wrote, in the layouts of the emulator and of the vendor's releases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.messages import NOTHING, Message, say

RESOLUTION = 5e-7  # values are printed with six decimals
_BLOCK = re.compile(r"\[AI[VC] Block (\d+)/(\d+)\] ?")
_HEAD = re.compile(r"DumpHead: ?AI[VC]-(\d+)(?:.*?block dim=(\d+))?")
_TENSOR = re.compile(
    r"DumpTensor: ?desc=(?P<desc>\d+), ?addr=(?:0x)?(?P<address>[0-9a-f]+), ?data_type=(?P<dtype>\w+)"
    r"(?:, ?position=(?P<position>\w+))?(?:.*?dump_size=(?P<size>\d+))?",
    re.IGNORECASE,
)
_ROW = re.compile(r"\[(?:[-+.\de\s,\[\]]|nan|inf|true|false)*", re.IGNORECASE)
_FIELDS = re.compile(r"(\w+)=(-?[\w.]+)")
_SHAPE_NOTE = "shape is"  # starts a line before the values, if the dump was given a shape of another size
_MISSING_VALUE = "-"  # fills such a shape
_BOOLEANS = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Printed:
    """A line of printf, with its `name=value` pairs."""

    block: int | None
    blocks: int | None
    fields: dict[str, str]


@dataclass(frozen=True)
class Dump:
    """The output of one DumpTensor."""

    line: int  # of its header in the log
    block: int | None
    desc: int
    address: int
    dtype: str
    values: np.ndarray  # flat, without those that a shape asked for and the dump lacked
    label: dict[str, str]  # the fields of the printf just before it
    problem: Message = NOTHING  # what is wrong with it, as in "is truncated"
    position: str = "UB"  # the memory, such as L1 or L0C


@dataclass(frozen=True)
class _Body:
    """The lines that follow a dump's header."""

    words: list[str]  # within the brackets
    end: int  # the index of the line after them
    problem: Message = NOTHING


def read_dumps(log: str) -> list[Dump]:
    """Returns the dumps of a log, without its lines of printf."""
    return [entry for entry in read_log(log) if isinstance(entry, Dump)]


def read_log(log: str) -> Iterator[Dump | Printed]:
    """Yields the entries in the order in which they were printed. Lines of other programs are passed over."""
    lines, index = log.splitlines(), 0
    block: int | None = None
    blocks: int | None = None
    label: dict[str, str] = {}
    while index < len(lines):
        line = lines[index]
        index += 1
        if place := _BLOCK.search(line) or _HEAD.search(line):
            block = int(place[1])
            blocks = int(place[2]) if place[2] else None
        if header := _TENSOR.search(line):
            size = int(header["size"]) if header["size"] else None
            body = _read_body(lines, index, _logger_prefix(line[: header.start()]), size)
            if any(_SHAPE_NOTE in row for row in lines[index : body.end]):
                size = None  # the shape decides how many values are printed
            values, problem = _parse_values(body, size)
            yield Dump(
                line=index,
                block=block,
                desc=int(header["desc"]),
                address=int(header["address"], 16),
                dtype=header["dtype"],
                values=values,
                label=label,
                problem=problem,
                position=(header["position"] or "UB").upper(),
            )
            index, label = body.end, {}
        elif not _HEAD.search(line) and (fields := dict(_FIELDS.findall(line))):
            label = fields
            yield Printed(block, blocks, fields)


def _logger_prefix(text: str) -> re.Pattern[str]:
    """Returns a pattern for what a logger put before a header. On other lines its times and names are others."""
    pieces = re.findall(r"\w+|\S", _BLOCK.sub("", text))
    return re.compile(r"\s*".join(r"\w+\b" if re.match(r"\w", piece) else re.escape(piece) for piece in pieces))


def _read_body(lines: list[str], index: int, prefix: re.Pattern[str], size: int | None) -> _Body:
    """Reads the bracketed values that start at this line.

    Rows may each have brackets of their own. They are read up to `size`, if the header gave one.
    """
    words: list[str] = []
    depth = 0  # of brackets
    is_prefixed: bool | None = None  # the first line tells, as a message of several lines has the prefix only once
    while index < len(lines) and not _TENSOR.search(lines[index]):
        line = _BLOCK.sub("", lines[index]).strip()
        found = prefix.match(line)
        unprefixed = line[found.end() :].strip() if found else line
        if is_prefixed is None and (unprefixed or _ROW.fullmatch(line)):
            is_prefixed = unprefixed != line and unprefixed.startswith(("[", _SHAPE_NOTE))
        if is_prefixed is not False:
            line = unprefixed

        if depth == 0:
            if words and not _ROW.fullmatch(line):
                break
            if not line or line.startswith(_SHAPE_NOTE):
                index += 1
                continue
            if not line.startswith("["):
                return _Body([], index, say("has no values after its header"))
        index += 1
        depth += line.count("[") - line.count("]")
        words += re.findall(r"[^\s,\[\]]+", line)
        if depth <= 0 and (not words or (size and size <= len(words))):
            return _Body(words, index)
    if words and depth <= 0:
        return _Body(words, index)
    # The last word may be cut in the middle.
    return _Body(words[:-1], index, say("is truncated: it ends before its closing bracket"))


def _parse_values(body: _Body, size: int | None) -> tuple[np.ndarray, Message]:
    """Returns the numbers, and what is wrong with the dump. Integers stay exact."""
    words = [_BOOLEANS.get(word.lower(), word) for word in body.words if word != _MISSING_VALUE]
    parse = int if all(word.lstrip("-").isdigit() for word in words) else float
    numbers = []
    for word in words:
        try:
            numbers.append(parse(word))
        except ValueError:
            return np.empty(0), say("holds something that is not a number ({word})", word=repr(word))
    values = np.array(numbers)
    if not body.problem and size is not None and len(values) != size:
        return values, say(
            "is truncated or damaged: it has {found} values, and its header says {size}", found=len(values), size=size
        )
    return values, body.problem
