"""Reads numbers that were saved as text: by line, comma, semicolon, tab or space, or as DumpTensor printed them."""

import itertools
import operator
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np

from ....core import dtypes
from ....core.errors import NotChecked
from ....core.text import decode
from ....instrument.probes.dumps import RESOLUTION, Dump, read_dumps
from .lines import NUMBER, Line, lines_of, nesting_of, possible_values, split_titles
from .saved import Contents, Omitted, Saved

_INTEGER = re.compile(r"[-+]?\d+")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TWO_INTEGERS = re.compile(r"[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?", re.I)
_PLAIN = str.maketrans({"\u2212": "-", "\ufeff": "", "\x1a": ""})
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_Rows = dict[int, list[str]]  # the cells, by line
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "line": "\n"}


def decoded(data: bytes) -> str:
    text = (data.decode("utf-16", errors="replace") if data.startswith(_UTF16) else decode(data)).translate(_PLAIN)
    return unicodedata.normalize("NFKC", _COLOUR.sub("", text))  # full-width digits and commas


def read_text(path: Path, dtype: str | None, separator: str | None) -> Contents:
    data = path.read_bytes()
    if not data.startswith(_UTF16) and b"\0" in data:
        raise NotChecked(f"{path} is not text. If it is raw bytes, name it .bin and give --dtype.")
    text = decoded(data)
    if "DumpTensor" in text and (dumps := read_dumps(text)):
        _check_headers(path, text, dumps)
        return _from_dumps(path, dumps)
    titles, lines = split_titles(lines_of(text))
    filled = [line for line in lines if not line.is_empty]
    if not filled:
        first = f"; line {titles[0].number} is {titles[0].text[:40]!r}" if titles else ""
        raise NotChecked(f"{path} holds no numbers in rows of their own{first}.")
    notes = [f"Line {title.number} of {path.name} was taken for a title." for title in titles[:3]]
    mark = SEPARATORS[separator] if separator else _separator(path, [(line.number, line.cells) for line in filled])
    rows = _rows(filled, mark)
    if indexed := _without_index(rows, titles[-1].text if titles else "", mark):
        rows = indexed
        notes.append(f"The row and column numbers in {path.name} were left out.")
    rows = {number: _checked(path, number, row, mark) for number, row in rows.items()}
    values = _numbers([field for row in rows.values() for field in row])
    widths = {len(row) for row in rows.values()}
    if len(widths) == 1 and len(rows) > 1 and widths != {1}:
        values = values.reshape(len(rows), -1)
    omitted = _omitted(titles, lines, rows, is_column=widths == {1})
    nesting = nesting_of(lines, values.size)
    return {
        "": Saved(_as_type(path, values, dtype), dtype, has_shape=False, notes=notes, omitted=omitted, nesting=nesting)
    }


def _omitted(titles: list[Line], lines: list[Line], rows: _Rows, is_column: bool) -> Omitted:
    omitted = Omitted([(title.number, word) for title in titles for word in possible_values(title.text, is_column)])
    first, last, count = min(rows), max(rows), 0
    for line in lines:
        count += len(rows.get(line.number, ()))
        if line.is_bracketed or not line.is_empty:
            continue
        if line.text.strip(" ") or (is_column and first < line.number < last):
            omitted.empty_rows.append((line.number, count))
        elif is_column:
            omitted.has_blank_edge = True
    return omitted


def _separator(path: Path, lines: list[tuple[int, str]]) -> str:
    """Beside a semicolon or a tab, a comma is the decimal mark."""
    text = "\n".join(line.strip() for _, line in lines)
    if len({line.count("\t") for _, line in lines}) == 1 and len({line.find("\t") == 0 for _, line in lines}) > 1:
        return "\t"  # each row has as many, and only some start with one: those are empty cells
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


def _rows(lines: list[Line], mark: str) -> _Rows:
    """A separator may end the rows if it ends them all, or all but a last that is no longer. Else it ends a cell."""
    if mark == " ":
        return {line.number: line.cells.split() for line in lines}
    rows, spare = {}, {}
    for line in lines:
        text = line.text
        if line.is_bracketed:
            text = re.sub(r"\]\s*\[", "]" + mark + "[", line.text).replace("[", " ").replace("]", " ")
            text = text.strip().removesuffix(mark)
        rows[line.number] = [cell.strip() for cell in text.split(mark)]
        if not line.is_bracketed:
            spare[line.number] = len(list(itertools.takewhile(operator.not_, reversed(rows[line.number]))))
    counts, widths = list(spare.values()), [len(rows[number]) for number in spare]
    is_wrapped = set(counts[:-1]) == {1} and counts[-1] == 0 and widths[-1] < max(widths)
    if len(set(counts)) == 1 or is_wrapped:
        for number, count in spare.items():
            del rows[number][len(rows[number]) - count :]
    return rows


def _without_index(rows: _Rows, title: str, mark: str) -> _Rows | None:
    """pandas numbers its rows from 0, under an empty corner cell. Its columns have names, or numbers too."""
    (first, header), *body = rows.items()
    if header != ["", *map(str, range(len(header) - 1))]:
        if mark == " " or not title.startswith(mark):
            return None
        body.insert(0, (first, header))
    if not body or any(len(row) < 2 or row[0] != str(index) for index, (_, row) in enumerate(body)):
        return None
    return {number: row[1:] for number, row in body}


def _checked(path: Path, number: int, fields: list[str], mark: str) -> list[str]:
    if mark != ",":
        if (grouped := next(filter(_GROUPED.fullmatch, fields), None)) and "." in "".join(fields):
            raise NotChecked(f"{path}, line {number}: {grouped!r} is ambiguous. Save without thousands separators.")
        fields = [field.replace(",", ".") for field in fields]
    if (bad := next((field for field in fields if not NUMBER.fullmatch(field)), None)) is not None:
        if not bad:
            raise NotChecked(
                f"{path}, line {number}, has an empty field. If it stands for NaN, write nan there (in pandas, "
                "na_rep='nan'); otherwise remove it."
            )
        remedy = "The values were shortened for printing; save them all" if "..." in bad else "Mend or remove it"
        raise NotChecked(f"{path}, line {number}, has {bad[:30]!r}, which is not a number. {remedy}.")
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


def _check_headers(path: Path, text: str, dumps: list[Dump]) -> None:
    read = {dump.line for dump in dumps}
    for number, line in enumerate(text.splitlines(), 1):
        if len(re.findall(r"DumpTensor: ?desc", line)) > (number in read):
            raise NotChecked(f"{path}: the dump at line {number} has a damaged header. Mend or remove that dump.")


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
        contents[str(desc)] = Saved(values, dtype, False, resolution, notes if len(group) > 1 else [])
    return contents
