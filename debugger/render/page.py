"""Text for a terminal. Everything goes through rich's Text, so nothing in a user's source is read as markup."""

import re
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from ...core.messages import Message
from .wrapping import line_breaks

Printable = Text | Message | str

# Characters that would steer the terminal, and the halves of surrogate pairs, which cannot be encoded.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PIPED_WIDTH = 80
_WIDEST = 100  # longer lines are hard to read
_COLUMN_GAP = 2


def plain(text: Message | str, style: str = "") -> Text:
    """Returns the words as text in one style, with a question mark for each control character."""
    return Text(_CONTROL.sub("?", str(text)), style)


def _as_text(text: Printable) -> Text:
    return text if isinstance(text, Text) else plain(text)


class Page:
    """Standard output or standard error, with headings, wrapped paragraphs and tables."""

    def __init__(self, stderr: bool = False) -> None:
        stream = sys.stderr if stderr else sys.stdout
        width = None if stream.isatty() else _PIPED_WIDTH
        self.console = Console(stderr=stderr, width=width, highlight=False, emoji=False)
        self.width = min(self.console.width, _WIDEST)

    def blank_line(self) -> None:
        self.console.print()

    def heading(self, title: Message | str, detail: Message | str = "") -> None:
        """Starts a section. The detail follows the title on its line."""
        line = Text.assemble(plain(title, "bold"))
        if detail:
            line = Text.assemble(line, "  ", plain(detail))
        self.blank_line()
        self.paragraph(line, indent=0)

    def paragraph(self, text: Printable, indent: int = 2, label: Printable = "") -> None:
        """Prints wrapped text, with the label hanging to its left."""
        text, label = _as_text(text), _as_text(label)
        breaks = line_breaks(text.plain, self.width - indent - label.cell_len)
        for number, line in enumerate(text.divide(breaks)):
            line.rstrip()
            margin = label if number == 0 else " " * label.cell_len
            self.verbatim(Text.assemble(" " * indent, margin, line))

    def hanging(self, text: Printable) -> None:
        """Prints wrapped text whose first line starts at the margin, and whose others are indented."""
        text = _as_text(text)
        first, *rest = text.divide(line_breaks(text.plain, self.width)[:1])
        first.rstrip()
        self.verbatim(first)
        for remainder in rest:
            self.paragraph(remainder)

    def bullet(self, text: Printable) -> None:
        """Prints one entry of a list."""
        self.paragraph(text, label="- ")

    def verbatim(self, text: Printable) -> None:
        """Prints code or a command without wrapping it, so that it can be copied."""
        self.console.print(_as_text(text), soft_wrap=True)

    def table(self, rows: Iterable[tuple[Printable, Printable]]) -> None:
        """Prints a paragraph for each row, with the labels in a column."""
        labelled = [(_as_text(label), text) for label, text in rows]
        width = max((label.cell_len for label, _ in labelled), default=0) + _COLUMN_GAP
        for label, text in labelled:
            self.paragraph(text, label=label + " " * (width - label.cell_len))

    def grid(self, rows: Sequence[Sequence[Printable]]) -> None:
        """Prints rows with their cells in columns. Nothing is wrapped."""
        texts = [[_as_text(cell) for cell in row] for row in rows]
        columns = zip_longest(*texts, fillvalue=Text())
        widths = [max(cell.cell_len for cell in column) + _COLUMN_GAP for column in columns]
        for row in texts:
            line = Text.assemble(
                "  ", *(cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=False))
            )
            line.rstrip()
            self.verbatim(line)
