"""The results of `--all`, for the terminal."""

from rich.cells import cell_len

from ...core.messages import say
from ..report.batch import Batch
from ..report.words import word
from .junit import headline
from .page import Page
from .terminal import status_label


def print_batch(batch: Batch) -> None:
    """Prints a line for each operator, those that need attention first."""
    page = Page()
    page.paragraph(batch.summary, indent=0, label=status_label(batch.status))
    page.blank_line()
    width = max(cell_len(str(word(result.status))) for result in batch.results)
    for result in sorted(batch.results, key=lambda result: result.status in ("pass", "fixed")):
        line = result.operator
        if result.status != "pass":
            line += f": {result.headline or headline(result.report)}"
        page.paragraph(line, label=status_label(result.status, width))
    page.heading(say("Saved"))
    page.table(batch.files.items())
