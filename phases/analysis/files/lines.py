"""Tells the rows of numbers in a text from its titles, labels, comments and brackets."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan(?:\(ind\))?|inf(?:inity)?)|true|false", re.I)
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


@dataclass(frozen=True)
class Line:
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
    """All lines but the comments."""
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
    parts = {line.number: _labelled(line.text) for line in filled}
    titles = []
    for at, line in enumerate(filled):
        following = parts[filled[at + 1].number] if at + 1 < len(filled) else None
        if not _is_title(line, parts[line.number], following):
            break
        titles.append(line)
    rows = filled[len(titles) :]
    if not rows:
        return titles, []
    all_labelled = all(parts[row.number][0] for row in rows)
    rest = []
    for line in lines:
        if titles and line.number <= titles[-1].number:
            continue
        label, values = parts.get(line.number, ("", ""))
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
        depth += 1 if bracket == "[" else -1
    totals = [*(opened[level] for level in range(len(opened))), count]
    if depth or totals[0] != 1 or any(not outer or inner % outer for outer, inner in pairwise(totals)):
        return ()
    return tuple(inner // outer for outer, inner in pairwise(totals) if inner != outer)


def possible_values(text: str, may_be_alone: bool = False) -> list[str]:
    """The words of a title or a label that could be values. With `may_be_alone`, a row holds a single value."""
    text = _undated(text).rstrip(" \t,;")
    last = len(text) if may_be_alone else None
    text = _ORDINAL.sub(lambda match: match[0] if match.end() == last else "n", text)
    return [word for word in _WORD.findall(text) if re.match(r"[-+]?\.?\d", word) or NUMBER.fullmatch(word)]


def _undated(text: str) -> str:
    return _STAMP.sub(lambda match: "t" * len(match[0]), text)


def _labelled(text: str) -> tuple[str, str]:
    """Parts a line into its label and the numbers after it. Without either, the label is empty."""
    if _ONLY_NUMBERS.fullmatch(text) or _MISSING.match(text):
        return "", text
    words = list(_WORD.finditer(_undated(text)))
    end = max((word.end() for word in words if not NUMBER.fullmatch(word[0])), default=0)
    if not end or end == words[-1].end():
        return "", text
    end += len(text[end:]) - len(text[end:].lstrip("]"))
    label = text[:end]
    if label.count("[") != label.count("]") or possible_values(label) or "..." in label:
        return "", text
    return label, text[end:]


def _is_title(line: Line, own: tuple[str, str], following: tuple[str, str] | None) -> bool:
    """A label and numbers are a row if they are bracketed, are the last line, or are as many as in the next row."""
    label, values = own
    words = _WORD.findall(values)
    if _MISSING.match(line.text) or _NEGATIVE.match(line.text):
        return False
    if not label:
        is_list = re.search(r"\[\s*[-+]?\d*\.\d+\s*[,\s]", line.text)
        numbers = sum(1 for word in words if NUMBER.fullmatch(word))
        return not (is_list or NUMBER.fullmatch(words[0]) or numbers > 0.7 * len(words))
    if following is None:
        return not possible_values(line.text)
    next_label, next_values = following
    next_words = _WORD.findall(next_values)
    if not all(map(NUMBER.fullmatch, next_words)):
        return True
    if values.lstrip().startswith("["):
        # A short list of whole numbers above a table, such as `output [6, 8]`, is likelier its shape.
        is_closed = values.count("[") == values.count("]")
        return is_closed and not next_label and all(map(str.isdecimal, words))
    if len(words) == 1:
        return not (next_label and len(next_words) == 1)
    return len(words) < len(next_words)
