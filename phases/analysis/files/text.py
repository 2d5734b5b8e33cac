"""Reads numbers that were saved as text: by line, comma, semicolon, tab or space, or as DumpTensor printed them."""

import re
import unicodedata
from pathlib import Path

from ....core.errors import NotChecked
from ....core.messages import say, sentences
from ....core.text import decode
from .dump_logs import read_dump_log
from .lines import Line, lines_of, nesting_of, possible_values, split_titles
from .numbers import NUMBER, as_type, parse_numbers
from .saved import Contents, EmptyRow, Omitted, Saved, TitleNumber

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "line": "\n"}

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TWO_INTEGERS = re.compile(r"[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?", re.I)
# A typeset minus, the byte order mark of a file that was appended, and the end-of-file mark of DOS.
_PLAIN = str.maketrans({"\u2212": "-", "\ufeff": "", "\x1a": ""})
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MOST_NOTED_TITLES = 3
_QUOTED_TITLE, _QUOTED_CELL = 40, 30  # characters that a message shows
_Rows = dict[int, list[str]]  # the cells, by line


def decoded(data: bytes) -> str:
    """Returns the text of a log or a table, without colours, and with plain digits and commas for full-width ones."""
    return unicodedata.normalize("NFKC", _COLOUR.sub("", decode(data).translate(_PLAIN)))


def read_text(path: Path, dtype: str | None, separator: str | None) -> Contents:
    """Reads a log's dumps, or else the one table that the text holds. `separator` is a key of `SEPARATORS`."""
    text = decoded(path.read_bytes())
    if "\0" in text:
        raise NotChecked(say("{path} is not text. If it is raw bytes, name it .bin and give --dtype.", path=path))
    return read_dump_log(path, text) or {"": _read_table(path, text, dtype, separator)}


def _read_table(path: Path, text: str, dtype: str | None, separator: str | None) -> Saved:
    titles, lines = split_titles(lines_of(text))
    filled = [line for line in lines if not line.is_empty]
    if not filled:
        raise _no_numbers(path, titles)
    notes = [
        say("Line {line} of {file} was taken for a title.", line=title.number, file=path.name)
        for title in titles[:_MOST_NOTED_TITLES]
    ]
    mark = SEPARATORS[separator] if separator else _find_separator(path, filled)
    rows = _split_rows(filled, mark)
    if unnumbered := _without_index(rows, titles[-1].text if titles else "", mark):
        rows = unnumbered
        notes.append(say("The row and column numbers in {file} were left out.", file=path.name))
    rows = {number: _checked(path, number, row, mark) for number, row in rows.items()}

    values = parse_numbers([cell for row in rows.values() for cell in row])
    widths = {len(row) for row in rows.values()}
    is_column = widths == {1}
    if len(widths) == 1 and len(rows) > 1 and not is_column:
        values = values.reshape(len(rows), -1)
    return Saved(
        as_type(path, values, dtype),
        dtype,
        has_shape=False,
        notes=notes,
        omitted=_omitted(titles, lines, rows, is_column),
        nesting=nesting_of(lines, values.size),
    )


def _no_numbers(path: Path, titles: list[Line]) -> NotChecked:
    if not titles:
        return NotChecked(say("{path} holds no numbers in rows of their own.", path=path))
    return NotChecked(
        say(
            "{path} holds no numbers in rows of their own; line {line} is {text}.",
            path=path,
            line=titles[0].number,
            text=repr(titles[0].text[:_QUOTED_TITLE]),
        )
    )


def _omitted(titles: list[Line], lines: list[Line], rows: _Rows, is_column: bool) -> Omitted:
    omitted = Omitted()
    for title in titles:
        omitted.numbers += [TitleNumber(title.number, word) for word in possible_values(title.text, is_column)]
    first, last, count = min(rows), max(rows), 0
    for line in lines:
        count += len(rows.get(line.number, ()))
        if line.is_bracketed or not line.is_empty:
            continue
        has_separators = bool(line.text.strip(" "))
        if has_separators or (is_column and first < line.number < last):
            omitted.empty_rows.append(EmptyRow(line.number, values_before=count))
        elif is_column:
            omitted.has_blank_edge = True
    return omitted


def _find_separator(path: Path, lines: list[Line]) -> str:
    """Returns what parts the cells. Beside a semicolon or a tab, a comma is the decimal mark."""
    rows = [line.cells for line in lines]
    tab_counts = {row.count("\t") for row in rows}
    if len(tab_counts) == 1 and len({row.startswith("\t") for row in rows}) > 1:
        return "\t"  # each row has as many, and only some start with one: those are empty cells
    text = "\n".join(row.strip() for row in rows)
    if not re.search(r",\s*\t", text):  # a tab after a comma only aligns the next cell
        for mark in (";", "\t"):
            if mark in text:
                return mark
    if "," not in text:
        return " "
    if all(_TWO_INTEGERS.fullmatch(word) for word in text.split()):
        line = next(line for line in lines if "," in line.cells)
        raise NotChecked(
            say(
                "{path}: the separator is ambiguous. In line {line}, {text}, a comma may part two numbers or be "
                "a decimal mark. Say which with --separator comma, or --separator line or space.",
                path=path,
                line=line.number,
                text=repr(line.cells[:_QUOTED_CELL]),
            )
        )
    return ","


def _split_rows(lines: list[Line], mark: str) -> _Rows:
    if mark == " ":
        return {line.number: line.cells.split() for line in lines}
    rows = {}
    for line in lines:
        text = line.text
        if line.is_bracketed:
            text = re.sub(r"\]\s*\[", f"]{mark}[", text).replace("[", " ").replace("]", " ")
            text = text.strip().removesuffix(mark)
        rows[line.number] = [cell.strip() for cell in text.split(mark)]
    _drop_closing_separators([rows[line.number] for line in lines if not line.is_bracketed])
    return rows


def _drop_closing_separators(rows: list[list[str]]) -> None:
    """Removes the empty cells that a separator at the end of each row makes.

    A separator may end the rows if it ends them all, or all but a last one that is no longer than the others.
    Otherwise it ends an empty cell, which stays to be refused.
    """
    counts = [_empty_cells_at_end(row) for row in rows]
    is_wrapped = set(counts[:-1]) == {1} and counts[-1] == 0 and len(rows[-1]) < max(len(row) for row in rows)
    if len(set(counts)) == 1 or is_wrapped:
        for row, count in zip(rows, counts, strict=True):
            del row[len(row) - count :]


def _empty_cells_at_end(row: list[str]) -> int:
    count = 0
    while count < len(row) and not row[-1 - count]:
        count += 1
    return count


def _without_index(rows: _Rows, title: str, mark: str) -> _Rows | None:
    """Returns the rows without the numbers that pandas gives them, or None if they have none.

    pandas numbers its rows from 0, under an empty corner cell. Its columns have names, or numbers too.
    """
    body = list(rows.items())
    header = body[0][1]
    has_column_numbers = header == ["", *map(str, range(len(header) - 1))]
    has_column_names = mark != " " and title.startswith(mark)
    if has_column_numbers:
        del body[0]
    elif not has_column_names:
        return None
    if not body or any(len(row) < 2 or row[0] != str(index) for index, (_, row) in enumerate(body)):
        return None
    return {number: row[1:] for number, row in body}


def _checked(path: Path, line: int, cells: list[str], mark: str) -> list[str]:
    """Returns the cells with a point for a decimal comma. Any cell that is no number is refused."""
    if mark != ",":
        grouped = next(filter(_THOUSANDS.fullmatch, cells), None)
        if grouped and any("." in cell for cell in cells):
            raise NotChecked(
                say(
                    "{path}, line {line}: {cell} is ambiguous. Save without thousands separators.",
                    path=path,
                    line=line,
                    cell=repr(grouped),
                )
            )
        cells = [cell.replace(",", ".") for cell in cells]
    for cell in cells:
        if not NUMBER.fullmatch(cell):
            raise _no_number(path, line, cell)
    return cells


def _no_number(path: Path, line: int, cell: str) -> NotChecked:
    if not cell:
        return NotChecked(
            say(
                "{path}, line {line}, has an empty field. If it stands for NaN, write nan there (in pandas, "
                "na_rep='nan'); otherwise remove it.",
                path=path,
                line=line,
            )
        )
    found = say(
        "{path}, line {line}, has {cell}, which is not a number.", path=path, line=line, cell=repr(cell[:_QUOTED_CELL])
    )
    if "..." in cell:
        return NotChecked(sentences(found, say("The values were shortened for printing; save them all.")))
    return NotChecked(sentences(found, say("Mend or remove it.")))
