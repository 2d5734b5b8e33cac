"""Reads numbers that were saved as text: by line, comma, semicolon, tab or space, or as DumpTensor printed them."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np

from ....core import dtypes
from ....core.errors import NotChecked
from ....instrument.dumps import RESOLUTION, Dump, read_dumps
from ....instrument.syntax import readable
from .saved import Contents, Saved

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan(?:\(ind\))?|inf(?:inity)?)|true|false", re.I)
_INTEGER = re.compile(r"[-+]?\d+")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TWO_INTEGERS = re.compile(r"[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?", re.I)
_WRAPPING = re.compile(r"\b(?:tensor|array)\(|,\s*(?:dtype|device|grad_fn|shape)=.*|[\[\]{}\"']|\)\s*$")
_PLAIN = str.maketrans({"\u2212": "-", "\ufeff": "", "\x1a": ""})
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "line": "\n"}


def decoded(data: bytes) -> str:
    text = (data.decode("utf-16", errors="replace") if data.startswith(_UTF16) else readable(data)).translate(_PLAIN)
    return unicodedata.normalize("NFKC", text)  # full-width digits and commas


def read_text(path: Path, dtype: str | None, separator: str | None) -> Contents:
    data = path.read_bytes()
    if not data.startswith(_UTF16) and b"\0" in data:
        raise NotChecked(f"{path} is not text. If it is raw bytes, name it .bin and give --dtype.")
    text = decoded(data)
    if "DumpTensor" in text and (dumps := read_dumps(text)):
        return _from_dumps(path, dumps)
    lines, notes = _data_lines(path, text)
    mark = SEPARATORS[separator] if separator else _separator(path, lines)
    rows = [_fields(path, number, line, mark) for number, line in lines]
    values = _numbers([field for row in rows for field in row])
    if len({len(row) for row in rows}) == 1 and len(rows) > 1 and len(rows[0]) > 1:
        values = values.reshape(len(rows), -1)
    return {"": Saved(_as_type(path, values, dtype), dtype, has_shape=False, notes=notes)}


def _data_lines(path: Path, text: str) -> tuple[list[tuple[int, str]], list[str]]:
    """Lines of words may come before the numbers. One that starts with a number, or is mostly numbers, is data."""
    lines = [(number, _WRAPPING.sub(" ", line).strip(" ")) for number, line in enumerate(text.splitlines(), 1)]
    lines = [
        (number, line)
        for number, line in lines
        if line.strip(" \t,;") and not line.startswith(("# ", "#\t", "//", "```"))
    ]
    titles = 0
    for _, line in lines:
        words = re.split(r"[\s,;]+", line.strip(" \t,;"))
        if _NUMBER.fullmatch(words[0]) or sum(map(bool, map(_NUMBER.fullmatch, words))) > 0.7 * len(words):
            break
        titles += 1
    if titles == len(lines):
        raise NotChecked(
            f"{path} holds no numbers" + (f"; line {lines[0][0]} is {lines[0][1][:40]!r}." if lines else ".")
        )
    return lines[titles:], [f"Line {number} of {path.name} was taken for a title." for number, _ in lines[:titles][:3]]


def _separator(path: Path, lines: list[tuple[int, str]]) -> str:
    """Beside a semicolon or a tab, a comma is the decimal mark."""
    text = "\n".join(line.rstrip() for _, line in lines)
    if found := [mark for mark in ";\t" if mark in text and not re.search(r",\s*\t", text)]:
        return found[0]
    if "," not in text:
        return " "
    words = text.split()
    if all(_TWO_INTEGERS.fullmatch(word) for word in words):
        number, line = next((number, line) for number, line in lines if "," in line)
        raise NotChecked(
            f"{path}: the separator is ambiguous. In line {number}, {line[:30]!r}, a comma may part two numbers or be "
            "a decimal mark. Say which with --separator comma, or --separator line or space."
        )
    return ","


def _fields(path: Path, number: int, line: str, mark: str) -> list[str]:
    fields = line.split() if mark == " " else [field.strip() for field in line.strip(" \t" + mark).split(mark)]
    if mark != ",":
        if (grouped := next(filter(_GROUPED.fullmatch, fields), None)) and "." in line:
            raise NotChecked(f"{path}, line {number}: {grouped!r} is ambiguous. Save without thousands separators.")
        fields = [field.replace(",", ".") for field in fields]
    if (bad := next((field for field in fields if not _NUMBER.fullmatch(field)), None)) is not None:
        what = "an empty field" if not bad else f"{bad[:30]!r}, which is not a number"
        remedy = "The values were shortened for printing; save them all" if "..." in bad else "Mend or remove it"
        raise NotChecked(f"{path}, line {number}, has {what}. {remedy}.")
    return fields


def _numbers(fields: list[str]) -> np.ndarray:
    """Whole numbers stay integers, which a float would round."""
    fields = [{"true": "1", "false": "0"}.get(field.lower(), field).lower().removesuffix("(ind)") for field in fields]
    if all(map(_INTEGER.fullmatch, fields)):
        whole = list(map(int, fields))
        for kind in (np.int64, np.uint64):
            if np.iinfo(kind).min <= min(whole) and max(whole) <= np.iinfo(kind).max:
                return np.array(whole, kind)
    return np.array(fields, np.float64)


def _as_type(path: Path, values: np.ndarray, dtype: str | None) -> np.ndarray:
    """Rounding to the stated type undoes the printing. It must not turn a number into another, though."""
    if dtype is None:
        return values
    with np.errstate(all="ignore"):
        typed = values.astype(dtypes.numpy_type(dtype))
    lost = np.isfinite(values) & ~np.isfinite(typed) if dtype in dtypes.FLOATS else typed != values
    if lost.any():
        raise NotChecked(f"{path} holds {values[lost][0]}, which is no {dtype}. Check --dtype.")
    return typed


def _from_dumps(path: Path, dumps: list[Dump]) -> Contents:
    groups: dict[int, list[Dump]] = defaultdict(list)
    for dump in sorted(dumps, key=lambda dump: dump.block or 0):
        if dump.problem:
            raise NotChecked(f"{path}: the dump at line {dump.line} {dump.problem}.")
        groups[dump.desc].append(dump)
    contents = {}
    for desc, group in groups.items():
        dtype = dtypes.canonical(group[0].dtype)
        if len({dump.dtype for dump in group}) > 1:
            raise NotChecked(f"{path}: the dumps with desc={desc} differ in type. Give each tensor a desc of its own.")
        values = _as_type(path, np.concatenate([dump.values for dump in group]), dtype)
        notes = [f"The {len(group)} dumps with desc={desc} in {path.name} were joined, by core and then in order."]
        resolution = RESOLUTION if dtype in dtypes.FLOATS else 0.0
        contents[str(desc)] = Saved(values, dtype, False, resolution, notes * (len(group) > 1))
    return contents
