"""Breaks and pads text by the cells that it takes on a terminal, where a Chinese character takes two."""

import re

from rich.cells import cell_len

_WIDE = r"\u2e80-\u9fff\uff00-\uffef"
_OPENING, _CLOSING = "（《「", "，。、；：？！）》」"  # noqa: RUF001
# A line may break at a space, and beside a wide character unless that leaves a bracket or a stop on its own.
_PIECE = re.compile(rf"[{_OPENING}]*(?:[{_WIDE}]|[^\s{_WIDE}]+)[{_CLOSING}]*")


def line_breaks(text: str, width: int) -> list[int]:
    """Returns where to break the text. A path or a test's id stays in one piece, so that it can be copied."""
    starts = [0]
    for piece in _PIECE.finditer(text):
        if piece.start() > starts[-1] and cell_len(text[starts[-1] : piece.end()]) > width:
            starts.append(piece.start())
    return starts[1:]


def wrapped(text: str, width: int) -> list[str]:
    """Returns the lines of a paragraph."""
    starts = [0, *line_breaks(text, width)]
    return [text[start:end].rstrip() for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def padded(text: object, width: int) -> str:
    """Returns the text with spaces after it, up to so many cells."""
    return f"{text}{' ' * (width - cell_len(str(text)))}"


def on_one_line(paragraph: str) -> str:
    """Joins the lines of a paragraph. Between two wide characters there is no space."""
    return re.sub(rf"(?<=[{_WIDE}]) (?=[{_WIDE}])", "", " ".join(paragraph.split()))
