"""Prints what `stress` found."""

from rich.text import Text

from ...core.messages import Message, say, say_count
from ..report.model import Report
from ..report.stress import CheckRun, Failure, SizeResult, TypeResult
from ..report.words import word
from .findings import finding_line, heading_of, shown_path
from .page import Page
from .wrapping import padded

_STATES = {
    "clear": (say("clear"), "green"),
    "found": (say("found"), "red"),
    "not-checked": (say("not checked"), "yellow"),
}
_TYPE_MARKS = {
    "right": (say("ok"), "green"),
    "wrong": (say("WRONG"), "red"),
    "wrong-type": (say("TYPE"), "red"),
    "refused": ("-", "dim"),
    "no-reference": ("?", "dim"),
}
_NAME_WIDTH = 12
_CELL_WIDTH = 7  # so that ten types and their labels fit 80 columns


def print_stress(page: Page, report: Report) -> None:
    """Prints each failure, then the checks, then the tables of types and of sizes."""
    stress = report.stress
    assert stress is not None
    for failure in stress.failures:
        _print_failure(page, report, failure)
    page.heading(say("Checks"), say("(seed {seed})", seed=stress.seed))
    page.table((_check_label(check), _check_detail(check)) for check in stress.checks)
    if stress.dtypes:
        _print_types(page, stress.dtypes)
    if any(result.passes < result.runs for result in stress.stability):
        page.heading(say("Passes by size"))
        page.table((str(list(result.shape)), _passes(result)) for result in stress.stability)


def _print_failure(page: Page, report: Report, failure: Failure) -> None:
    page.heading(heading_of(failure.finding, is_best_guess=False), f"({failure.check}: {failure.kind.name})")
    if failure.has_line:
        page.hanging(finding_line(report, failure.finding))
    else:
        page.paragraph(failure.finding.message)
    for evidence in failure.finding.evidence:
        page.paragraph(evidence, label="- ")
    if failure.reproducer:
        page.paragraph(say("Reproducer: {path}", path=shown_path(report, failure.reproducer)), label="- ")


def _check_label(check: CheckRun) -> Text:
    state, style = _STATES[check.state]
    return Text.assemble(padded(word(check.name), _NAME_WIDTH), (str(state), style))


def _check_detail(check: CheckRun) -> Message:
    if not check.calls:
        return check.detail
    return say_count("{detail} ({count} call)", "{detail} ({count} calls)", check.calls, detail=check.detail)


def _passes(result: SizeResult) -> Message:
    if result.hangs:
        return say("{passes} of {runs}, and a hang", passes=result.passes, runs=result.runs)
    return say("{passes} of {runs}", passes=result.passes, runs=result.runs)


def _print_types(page: Page, results: list[TypeResult]) -> None:
    """Prints a table of the pairs of types, or a single row if the operator takes no pair."""
    page.heading(say("Types"), say("(a number: rounding only, in ULP; -: refused; ?: no reference)"))
    dtypes = [result.dtypes[0] for result in results if len(result.dtypes) == 1]
    by_pair = {(result.dtypes[0], result.dtypes[-1]): result for result in reversed(results)}
    page.verbatim(Text.assemble(_cell(""), *(_cell(_short(dtype), "dim") for dtype in dtypes)))
    pairs = [result for result in results if len(result.dtypes) > 1]
    if all(pair.result in ("refused", "no-reference") for pair in pairs):
        page.verbatim(Text.assemble(_cell(""), *(_mark(by_pair[dtype, dtype]) for dtype in dtypes)))
        return
    for first in dtypes:
        marks = (_mark(by_pair.get((first, second))) for second in dtypes)
        page.verbatim(Text.assemble(_cell(_short(first), "dim"), *marks))


def _short(dtype: str) -> str:
    return dtype.replace("bfloat", "bf").replace("float", "f").replace("uint", "u").replace("int", "i")


def _mark(result: TypeResult | None) -> Text:
    if result is None:
        return _cell("")
    if result.result == "rounding":
        return _cell(f"{result.ulps:.3g}", "green")
    return _cell(*_TYPE_MARKS[result.result])


def _cell(text: object, style: str = "") -> Text:
    cell = Text(str(text), style)
    cell.pad_left(max(_CELL_WIDTH - cell.cell_len, 0))
    return cell
