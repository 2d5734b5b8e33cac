"""Phase 1 for the terminal: the figures, where the wrong elements lie, and a map of them."""

from rich.text import Text

from ...core.evidence import SIGNATURES
from ...core.statistics import Affected, ErrorMap, ErrorSpread, FirstError, Statistics
from ...core.wording import counted
from ..report.lineage import describe_inputs
from ..report.model import Report
from .page import Page, plain

_SHADES = ((0.0, ".", "dim"), (0.25, ":", "yellow"), (0.75, "+", "red"), (1.0, "#", "bold red"))
_SHOWN_RANGES = 4
_MOST_OUTPUTS = 8
_PLACED = {"source": " (by the source's arithmetic)", "options": " (by the lengths given)"}


def print_analysis(page: Page, report: Report) -> None:
    figures, rows = report.analysis, case_rows(report)
    if rows:
        page.heading("Failing case" if report.failing_case else "Comparison")
        page.table(rows)
    if figures and figures.spread and not report.phases:
        _print_map(page, figures.spread.map)
    others = [other for other in report.outputs if other is not figures]
    for other in sorted(others, key=lambda other: not other.mismatches)[:_MOST_OUTPUTS]:
        page.heading(f"Also compared: {other.output}")
        page.table(statistics_rows(other)[: None if other.mismatches else 1])
    if report.contrasts and not report.phases:
        page.heading("Contrasts")
        page.table((contrast.name, contrast.conclusion) for contrast in report.contrasts)


def case_rows(report: Report) -> list[tuple[str, str]]:
    case, figures, rows = report.failing_case, report.analysis, []
    if case:
        rows += [("test", case.test.rpartition("/")[2]), ("inputs", ", ".join(map(str, case.inputs)))]
    if figures:
        rows += [("output", figures.output)] if figures.output and len(report.outputs) > 1 else []
        rows += statistics_rows(figures)
    if report.provenance and report.provenance.steps and report.phases:
        rows.append(("made from", describe_inputs(report.provenance)))
    if report.signature:
        rows.append(("signature", "; ".join(SIGNATURES[mark] for mark in report.signature)))
    return rows


def statistics_rows(figures: Statistics) -> list[tuple[str, str]]:
    special = "".join(f", {count} {name}" for count, name in ((figures.nan, "NaN"), (figures.inf, "Inf")) if count)
    ulp = f"; up to {figures.max_ulp:.3g} ULP" if figures.max_ulp is not None else ""
    rows = [("wrong", f"{figures.mismatches} of {figures.elements}{special}, by {figures.tolerance}")]
    if figures.nan + figures.inf < figures.elements:
        errors = f"absolute max {figures.max_abs_err:.3g}, mean {figures.mean_abs_err:.3g}; relative max "
        errors += f"{figures.max_rel_err:.3g}, mean {figures.mean_rel_err:.3g}; cosine {figures.cosine:.6f}{ulp}"
        rows.append(("finite error" if special else "error", errors))
    if figures.first_error:
        rows.append(("first", _first(figures.first_error)))
    if figures.spread:
        rows.append(("where", _where(figures.spread, figures.period)))
    if figures.values:
        rows.append(("values", figures.values.message))
    if figures.rounding_only:
        rows.append(("values", f"None is more than 2 ULP of {figures.dtype} off: this is rounding, not a miscompute."))
    if figures.passing_tolerances and "slightly-off" in figures.signature:
        options = (f"--rtol {bounds['rtol']:g} --atol {bounds['atol']:g}" for bounds in figures.passing_tolerances)
        rows.append(("would pass", "with " + ", or with ".join(options)))
    return rows


def _first(error: FirstError) -> str:
    got, want = (f"{x:.6g}" if isinstance(x, float) else str(x) for x in (error.actual, error.expected))
    if got == want:
        got, want = repr(error.actual), repr(error.expected)
    text = f"{list(error.coord)} (element {error.index}) is {got}, expected {want}"
    store = f"core {error.core}, " * (error.core is not None)
    store += f"tile {error.tile}, {error.bytes} bytes from element {error.gm_offset}"
    if error.written is False:
        text += "; nothing wrote it" + f", and the store before it is {store}" * (error.tile is not None)
    elif error.tile is not None:
        text += f"; stored by {store}"
    return text + _PLACED.get(error.placed_by or "", "")


def _listed(affected: Affected) -> str:
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in affected.ranges[:_SHOWN_RANGES]]
    return ", ".join(shown) + ", ..." * (len(affected.ranges) > _SHOWN_RANGES)


def _where(spread: ErrorSpread, period: int | None) -> str:
    parts = [f"elements {_listed(spread.elements)}"]
    if spread.runs > 1:
        parts = [f"{spread.runs} runs of up to {spread.longest_run}" + f", recurring every {period}" * bool(period)]
    for noun, affected in (("row", spread.rows), ("column", spread.columns), ("core", spread.cores)):
        if affected and affected.total > 1:
            is_all = affected.count == affected.total
            parts.append(f"every {noun}" if is_all else f"{noun}s {_listed(affected)} of {affected.total}")
    if (tiles := spread.tiles) and tiles.total > 1:
        numbers = f" (number {_listed(tiles)} of their core)" * (tiles.count < tiles.total)
        parts.append(f"{tiles.count} of {counted(tiles.total, 'tile')}{numbers}")
    return "; ".join(parts)


def _print_map(page: Page, errors: ErrorMap) -> None:
    cell = counted(errors.columns, "element") if errors.rows is None else f"{errors.rows} x {errors.columns}"
    page.heading("Error map", f"(a cell is {cell}; wrong: . none  : some  + many  # most)")
    step = errors.rows or errors.columns * len(errors.cells[0])
    labels = [f"{'row ' * bool(errors.rows)}{line * step}" for line in range(len(errors.cells))]
    for label, shares in zip(labels, errors.cells, strict=True):
        marks = (next((mark, style) for top, mark, style in _SHADES if share <= top) for share in shares)
        page.verbatim(Text.assemble(plain(f"  {label:>{len(labels[-1])}} "), *marks))
