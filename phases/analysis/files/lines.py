"""Tells the rows of numbers in a text from its titles, labels, comments and brackets."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from .numbers import NUMBER

_COMMENTS = ("# ", "#\t", "//", "```")
_ONLY_NUMBERS = re.compile(r"[-+.\de\s,;]*")
# What torch and numpy print beside the values. Each pattern ends where its own text does, since values may follow.
_ATTRIBUTES = re.compile(
    r"torch\.Size\(\[[\d, ]*\]\)|,?\s*\b(?:shape|size)\s*[=:]?\s*[(\[][\d, ]*[)\]]"
    r"|,?\s*\b(?:dtype|device|grad_fn|requires_grad)=(?:<[^>]*>|[\w.:]+)"
)
_OPENING = re.compile(r"\b(?:tensor|array)\(|\b(?:np|numpy)\.\w+\(|\((?!ind\))|\{")
_CLOSING = re.compile(r"(?<!\(ind)\)|\}")
# A spreadsheet may write a negative number so, and its sign must not be lost with the brackets.
_NEGATIVE = re.compile(r"(?<![\w)])\([\d.]+\)")
_MISSING = re.compile(r"\s*(?:n/?a|none|null|<na>|#[\w/]+[!?]?)\s*(?:[,;\t]|$)", re.I)
_STAMP = re.compile(r"\b\d{1,4}([-/.])\d\d?\1\d{1,4}(?:T|\b)|\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?|\b(?:npu|cuda):\d+")
_WORD = re.compile(r"[^\s,;:=\[\]]+|[:=]")
# A whole number that counts something: `run 7`, `y[7]` or `7:`.
_ORDINAL = re.compile(r"(?<=[^\W\d] )\d+(?![\w.]|[\s,;]*[-+.\d])|(?<=\w\[)\d+(?=\])|^\d+(?=:)")
_LIST_OF_REALS = re.compile(r"\[\s*[-+]?\d*\.\d+\s*[,\s]")
# If more than this share of a line's words are numbers, it is a row with a bad cell, to be refused and not skipped.
_NUMBERS_IN_A_ROW = 0.7


class _Labelled(NamedTuple):
    label: str
    values: str


@dataclass(frozen=True)
class Line:
    """A line of the text, without what torch and numpy print beside the values."""

    number: int
    text: str  # with every kind of bracket as a square one, and without quotes
    is_bracketed: bool  # it starts within brackets, or has some

    @property
    def cells(self) -> str:
        return self.text.replace("[", " ").replace("]", " ")

    @property
    def is_empty(self) -> bool:
        return not self.cells.strip(" \t,;")


def lines_of(text: str) -> list[Line]:
    """Returns all lines but the comments."""
    lines, depth = [], 0
    for number, line in enumerate(text.splitlines(), 1):
        if line.lstrip(" ").startswith(_COMMENTS):
            continue
        if line.strip() == '""':  # the one empty cell of its row
            line = ","
        elif not _ONLY_NUMBERS.fullmatch(line):
            line = _ATTRIBUTES.sub("", line.replace('"', "").replace("'", ""))
            if not _NEGATIVE.search(line):
                line = _CLOSING.sub("]", _OPENING.sub("[", line))
        lines.append(Line(number, line, depth > 0 or "[" in line))
        depth = max(0, depth + line.count("[") - line.count("]"))
    return lines


def split_titles(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    """Returns the titles, and the rest without their labels. Whatever is no label stays, to be refused as a cell."""
    filled = [line for line in lines if not line.is_empty]
    parts = {line.number: _split_label(line.text) for line in filled}
    titles = []
    for at, line in enumerate(filled):
        following = parts[filled[at + 1].number] if at + 1 < len(filled) else None
        if not _is_title(line, parts[line.number], following):
            break
        titles.append(line)
    rows = filled[len(titles) :]
    if not rows:
        return titles, []
    all_labelled = all(parts[row.number].label for row in rows)
    rest = []
    for line in lines:
        if titles and line.number <= titles[-1].number:
            continue
        label, values = parts.get(line.number, _Labelled("", ""))
        is_marked = label.endswith((":", "=")) or values.lstrip().startswith("[")
        if label and (all_labelled or is_marked or line is rows[0]):
            line = replace(line, text=re.sub(r"^ *[,;\t]?", "", values, count=1), is_bracketed="[" in values)
        rest.append(line)
    return titles, rest


def nesting_of(lines: list[Line], count: int) -> tuple[int, ...]:
    """Returns the shape that brackets give `count` values, less any axes of 1, or nothing if they give none."""
    opened: Counter[int] = Counter()
    depth = 0
    for bracket in re.findall(r"[\[\]]", "".join(line.text for line in lines)):
        if bracket == "[":
            opened[depth] += 1
            depth += 1
        else:
            depth -= 1
    # How many lists there are at each depth, and last how many values.
    totals = [*(opened[level] for level in range(len(opened))), count]
    is_regular = all(outer and inner % outer == 0 for outer, inner in pairwise(totals))
    if depth or totals[0] != 1 or not is_regular:
        return ()
    return tuple(inner // outer for outer, inner in pairwise(totals) if inner != outer)


def possible_values(text: str, may_be_alone: bool = False) -> list[str]:
    """Returns the words of a title or a label that could be values.

    With `may_be_alone`, each row holds a single value. A number that ends the text could then be one, although it
    looks as if it counted something.
    """
    text = _without_stamps(text).rstrip(" \t,;")
    kept_end = len(text) if may_be_alone else None
    text = _ORDINAL.sub(lambda match: match[0] if match.end() == kept_end else "n", text)
    return [word for word in _WORD.findall(text) if re.match(r"[-+]?\.?\d", word) or NUMBER.fullmatch(word)]


def _without_stamps(text: str) -> str:
    """Overwrites dates, times and device numbers with letters, so that everything else keeps its place."""
    return _STAMP.sub(lambda match: "t" * len(match[0]), text)


def _split_label(text: str) -> _Labelled:
    """Parts a line into its label and the numbers after it. Without either, the label is empty."""
    unlabelled = _Labelled("", text)
    if _ONLY_NUMBERS.fullmatch(text) or _MISSING.match(text):
        return unlabelled
    words = list(_WORD.finditer(_without_stamps(text)))
    end = max((word.end() for word in words if not NUMBER.fullmatch(word[0])), default=0)
    if not end or end == words[-1].end():
        return unlabelled
    while text.startswith("]", end):  # they close the label's own brackets, as in `[INFO]`
        end += 1
    label = text[:end]
    if label.count("[") != label.count("]") or possible_values(label) or "..." in label:
        return unlabelled
    return _Labelled(label, text[end:])


def _is_title(line: Line, own: _Labelled, following: _Labelled | None) -> bool:
    """Tells whether a line above the first row is a title.

    A label and numbers are a row if they are bracketed, are the last line, or are as many as in the next row.
    """
    words = _WORD.findall(own.values)
    if _MISSING.match(line.text) or _NEGATIVE.match(line.text):
        return False
    if not own.label:
        numbers = sum(1 for word in words if NUMBER.fullmatch(word))
        is_mostly_numbers = numbers > _NUMBERS_IN_A_ROW * len(words)
        return not (_LIST_OF_REALS.search(line.text) or NUMBER.fullmatch(words[0]) or is_mostly_numbers)
    if following is None:
        return not possible_values(line.text)
    next_words = _WORD.findall(following.values)
    if not all(NUMBER.fullmatch(word) for word in next_words):
        return True
    if own.values.lstrip().startswith("["):
        # A short list of whole numbers above a table, such as `output [6, 8]`, is likelier its shape.
        is_closed = own.values.count("[") == own.values.count("]")
        return is_closed and not following.label and all(word.isdecimal() for word in words)
    if len(words) == 1:
        return not (following.label and len(next_words) == 1)
    return len(words) < len(next_words)
