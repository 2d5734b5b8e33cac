"""Reads what DumpTensor and printf wrote, in the layouts of the emulator and of the vendor's releases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# Values are printed with six decimals.
RESOLUTION = 5e-7
_BLOCK = re.compile(r"\[AI[VC] Block (\d+)/(\d+)\] ?")
_HEAD = re.compile(r"DumpHead: ?AI[VC]-(\d+)(?:.*?block dim=(\d+))?")
_TENSOR = re.compile(
    r"DumpTensor: ?desc=(?P<desc>\d+), ?addr=(?:0x)?(?P<address>[0-9a-f]+), ?data_type=(?P<dtype>\w+)"
    r"(?:.*?dump_size=(?P<size>\d+))?",
    re.IGNORECASE,
)
_ROW = re.compile(r"\[(?:[-+.\de\s,\[\]]|nan|inf|true|false)*", re.IGNORECASE)
_FIELDS = re.compile(r"(\w+)=(-?[\w.]+)")


@dataclass(frozen=True)
class Printed:
    """A line of printf, with its `name=value` pairs."""

    block: int | None
    blocks: int | None
    fields: dict[str, str]


@dataclass(frozen=True)
class Dump:
    line: int
    block: int | None
    desc: int
    address: int
    dtype: str
    values: np.ndarray  # flat, without those that a shape asked for and the dump lacked
    label: dict[str, str]  # the fields of the printf just before it
    problem: str = ""


def read_dumps(log: str) -> list[Dump]:
    return [entry for entry in read_log(log) if isinstance(entry, Dump)]


def read_log(log: str) -> Iterator[Dump | Printed]:
    """In the order in which they were printed. Lines of other programs are passed over."""
    lines, at = log.splitlines(), 0
    block = blocks = None
    label: dict[str, str] = {}
    while at < len(lines):
        line, at = lines[at], at + 1
        if place := _BLOCK.search(line) or _HEAD.search(line):
            block, blocks = int(place[1]), int(place[2]) if place[2] else None
        if header := _TENSOR.search(line):
            start = at
            words, at, problem = _bracketed(lines, at, _prefix(line[: header.start()]), int(header["size"] or 0))
            values, problem = _values(words, header["size"], problem, is_shaped="shape is" in "".join(lines[start:at]))
            address = int(header["address"], 16)
            yield Dump(start, block, int(header["desc"]), address, header["dtype"], values, label, problem)
            label = {}
        elif not _HEAD.search(line) and (fields := dict(_FIELDS.findall(line))):
            label = fields
            yield Printed(block, blocks, fields)


def _prefix(text: str) -> re.Pattern[str]:
    """Matches what a logger put before a header, on other lines too, where its times and names are others."""
    pieces = re.findall(r"\w+|\S", _BLOCK.sub("", text))
    return re.compile(r"\s*".join(r"\w+\b" if re.match(r"\w", piece) else re.escape(piece) for piece in pieces))


def _bracketed(lines: list[str], at: int, prefix: re.Pattern[str], size: int) -> tuple[list[str], int, str]:
    """Returns the words within the brackets, and the number of the line after them.

    Rows may each have brackets of their own. They are read up to `size`, if the header gave one.
    """
    words, depth, is_prefixed = [], 0, None
    while at < len(lines) and not _TENSOR.search(lines[at]):
        line = _BLOCK.sub("", lines[at]).strip()
        found = prefix.match(line)
        rest = line[found.end() :].strip() if found else line
        if is_prefixed is None and (rest or _ROW.fullmatch(line)):
            # The first line tells: a message of several lines has the prefix only once.
            is_prefixed = rest != line and rest.startswith(("[", "shape is"))
        if is_prefixed is not False:
            line = rest
        if words and not depth and not _ROW.fullmatch(line):
            break
        at += 1
        if not depth and (not line or line.startswith("shape is")):
            continue
        if not depth and not line.startswith("["):
            return [], at - 1, "has no values after its header"
        depth += line.count("[") - line.count("]")
        words += re.findall(r"[^\s,\[\]]+", line)
        if depth <= 0 and (not words or 0 < size <= len(words)):
            return words, at, ""
    if words and depth <= 0:
        return words, at, ""
    return words[:-1], at, "is truncated: it ends before its closing bracket"


def _values(words: list[str], size: str | None, problem: str, is_shaped: bool) -> tuple[np.ndarray, str]:
    words = [{"true": "1", "false": "0"}.get(word.lower(), word) for word in words if word != "-"]
    try:
        is_whole = all(word.lstrip("-").isdigit() for word in words)
        values = np.array(list(map(int, words))) if is_whole else np.array(words, np.float64)
    except ValueError as error:
        return np.empty(0), f"holds something that is not a number ({str(error).rpartition(': ')[2]})"
    if size and len(values) != int(size) and not is_shaped and not problem:
        problem = f"is truncated or damaged: it has {len(values)} values, and its header says {size}"
    return values, problem
