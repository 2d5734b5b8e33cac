"""Text for a terminal. Everything goes through Text, so nothing in a user's source is read as markup."""

import re
import sys
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("?", text), style)


def _line_breaks(text: str, width: int) -> list[int]:
    """Only between words: a path or a test's id stays in one piece, so that it can be copied."""
    starts = [0]
    for word in re.finditer(r"\S+", text):
        if word.start() > starts[-1] and cell_len(text[starts[-1] : word.end()]) > width:
            starts.append(word.start())
    return starts[1:]


class Page:
    def __init__(self, stderr: bool = False) -> None:
        stream = sys.stderr if stderr else sys.stdout
        self.console = Console(stderr=stderr, width=None if stream.isatty() else 80, highlight=False, emoji=False)
        self._width = min(self.console.width, 100)

    def heading(self, title: str, detail: str = "") -> None:
        self.console.print()
        self.paragraph(Text.assemble((title, "bold"), plain(f"  {detail}" if detail else "")), 0)

    def paragraph(self, text: Text | str, indent: int = 2, label: Text | str = "") -> None:
        """Wrapped, with the label hanging to its left."""
        label, text = (plain(part) if isinstance(part, str) else part for part in (label, text))
        for number, line in enumerate(text.divide(_line_breaks(text.plain, self._width - indent - label.cell_len))):
            line.rstrip()
            self.verbatim(Text.assemble(" " * indent, label if number == 0 else " " * label.cell_len, line))

    def verbatim(self, text: Text) -> None:
        """Code and commands are not wrapped, so that they can be copied."""
        self.console.print(text, soft_wrap=True)

    def table(self, rows: Iterable[tuple[Text | str, Text | str]]) -> None:
        labelled = [(plain(label) if isinstance(label, str) else label, text) for label, text in rows]
        width = max((label.cell_len for label, _ in labelled), default=0) + 2
        for label, text in labelled:
            self.paragraph(text, label=label + " " * (width - label.cell_len))
