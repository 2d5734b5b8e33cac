"""Prints what `stress` found."""

from rich.text import Text

from ...core.wording import counted
from ..report.stress import Stress, TypeResult
from .page import Page, plain

_STATES = {"clear": "green", "found": "red", "not-checked": "yellow"}
_CELLS = {"right": ("ok", "green"), "wrong": ("WRONG", "red"), "wrong-type": ("TYPE", "red")}
_CELLS |= {"refused": ("-", "dim"), "no-reference": ("?", "dim")}
_WIDTH = 7


def print_stress(page: Page, stress: Stress) -> None:
    for failure in stress.failures:
        page.heading(failure.severity.capitalize(), f"({failure.check}: {failure.kind})")
        if failure.location:
            page.verbatim(plain(f"  {failure.location}", "bold red" if failure.severity == "error" else "bold yellow"))
        page.paragraph(failure.message)
        for line in (*failure.evidence, *[f"Reproducer: {failure.reproducer}"] * bool(failure.reproducer)):
            page.paragraph(line, label="- ")
    page.heading("Checks", f"(seed {stress.seed})")
    page.table(
        (
            Text.assemble(f"{run.name:<12}", (run.state.replace("-", " "), _STATES[run.state])),
            run.detail + f" ({counted(run.calls, 'call')})" * bool(run.calls),
        )
        for run in stress.checks
    )
    _types(page, stress.dtypes)
    if any(row.passes < row.runs for row in stress.stability):
        page.heading("Passes by size")
        page.table(
            (str([*row.shape]), f"{row.passes} of {row.runs}" + ", and a hang" * row.hangs) for row in stress.stability
        )


def _short(dtype: str) -> str:
    return dtype.replace("bfloat", "bf").replace("float", "f").replace("uint", "u").replace("int", "i")


def _mark(cell: TypeResult | None) -> Text:
    text, style = ("", "") if cell is None else _CELLS.get(cell.result) or (f"{cell.ulps:.3g}", "green")
    return Text(f"{text:>{_WIDTH}}", style)


def _types(page: Page, cells: list[TypeResult]) -> None:
    if not cells:
        return
    page.heading("Types", "(a number: rounding only, in ULP; -: refused; ?: no reference)")
    singles = [cell.dtypes[0] for cell in cells if len(cell.dtypes) == 1]
    by_pair = {(cell.dtypes[0], cell.dtypes[-1]): cell for cell in cells}
    page.verbatim(plain(" " * _WIDTH + "".join(f"{_short(dtype):>{_WIDTH}}" for dtype in singles), "dim"))
    if all(len(cell.dtypes) == 1 or cell.result in ("refused", "no-reference") for cell in cells):
        page.verbatim(Text.assemble(" " * _WIDTH, *(_mark(by_pair[dtype, dtype]) for dtype in singles)))
        return
    for first in singles:
        marks = (_mark(by_pair.get((first, second))) for second in singles)
        page.verbatim(Text.assemble((f"{_short(first):>{_WIDTH}}", "dim"), *marks))
