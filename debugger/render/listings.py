"""What `doctor` and `cases` print."""

import sys

from rich.text import Text

from ...core.messages import listed, say
from ..report.installation import Installation
from ..report.words import word
from ..report.worked_cases import WorkedCase, all_cases
from .page import Page, plain
from .wrapping import padded

_NAME_WIDTH = 10

_STATES = {"ok": (say("ok"), "green"), "missing": (say("missing"), "red"), "absent": (say("absent"), "dim")}


def print_installation(installation: Installation) -> None:
    """Prints a row for each component."""
    Page().table(
        (Text.assemble(padded(word(component.name), _NAME_WIDTH), plain(*_STATES[component.state])), component.detail)
        for component in installation.components
    )


def print_cases() -> None:
    """Lists the worked cases, each with its main signature."""
    rows = []
    for case in all_cases().values():
        marks = listed((mark.meaning for mark in case.signatures[0]), "; ")
        rows.append((case.name, say("{title}. Signature: {marks}.", title=case.title, marks=marks)))
    page = Page()
    page.table(rows)
    page.blank_line()
    page.paragraph(
        say("Read one with `ascend-precision cases NAME`, or watch it repaired with `ascend-precision demo NAME`."),
        indent=0,
    )


def print_case(case: WorkedCase) -> None:
    """Prints a case's write-up: formatted on a terminal, and elsewhere as its Markdown."""
    console = Page().console
    if console.is_terminal:
        from rich.markdown import Markdown  # slow to import, and only this needs it

        console.print(Markdown(case.write_up()))
    else:
        sys.stdout.write(case.write_up())
