"""Phase 1 in words: the figures, where the wrong elements lie, and a map of them for the terminal."""

from rich.cells import cell_len
from rich.text import Text

from ...core.messages import NOTHING, Message, Template, listed, say, say_count, verbatim
from ...core.statistics import Affected, BlockSpread, ErrorMap, ErrorSpread, FirstError, Statistics
from ...phases.analysis import separation
from ..report.model import Report
from ..report.words import word
from .lineage import Rows, describe_inputs
from .page import Page, plain
from .wrapping import padded

# A cell of the map gets the first character and style whose share of wrong elements it does not exceed.
_SHADES = ((0.0, ".", "dim"), (0.25, ":", "yellow"), (0.75, "+", "red"), (1.0, "#", "bold red"))
_MOST_RANGES = 4
_MOST_OUTPUTS = 8
# For rows, columns and cores: the words if all have an error, and if some have.
_ROWS = say("every row"), Template("rows {ranges} of {total}")
_COLUMNS = say("every column"), Template("columns {ranges} of {total}")
_CORES = say("every core"), Template("cores {ranges} of {total}")


def print_analysis(page: Page, report: Report) -> None:
    """Prints the figures. `debug` has named the cause, and leaves out the map and the contrasts."""
    in_full = not report.phases
    if rows := case_rows(report):
        page.heading(say("Failing case") if report.failing_case else say("Comparison"))
        page.table(rows)
    if in_full and report.analysis and report.analysis.spread:
        _print_map(page, report.analysis.spread.map)
    if in_full and report.analysis and report.analysis.blocks:
        _print_fractals(page, report.analysis.blocks)
    others = [figures for figures in report.outputs if figures is not report.analysis]
    others.sort(key=lambda figures: not figures.mismatches)
    for figures in others[:_MOST_OUTPUTS]:
        page.heading(say("Also compared: {output}", output=figures.output))
        rows = _statistics_rows(figures)
        page.table(rows if figures.mismatches else rows[:1])
    if in_full and report.contrasts:
        page.heading(say("Contrasts"))
        page.table((word(contrast.name), contrast.conclusion) for contrast in report.contrasts)


def wrong_in_short(report: Report) -> Message:
    """Returns one sentence on the failing case: its inputs, how much is wrong, and the first wrong element."""
    if report.failing_case is None:
        return NOTHING
    inputs = listed(dict.fromkeys(report.failing_case.inputs))
    figures = report.analysis
    if figures is None or (error := figures.first_error) is None:
        return say("The failing case has {inputs}.", inputs=inputs)
    actual, expected = _both_values(error)
    return say(
        "For {inputs}, {wrong} of {total} elements are wrong. The first, {coordinates}, is {actual} and should be "
        "{expected}.",
        inputs=inputs,
        wrong=figures.mismatches,
        total=figures.elements,
        coordinates=list(error.coord),
        actual=actual,
        expected=expected,
    )


def case_rows(report: Report) -> Rows:
    """Returns the table of the failing case: its test, its inputs, its figures and its signature."""
    rows: Rows = []
    if case := report.failing_case:
        rows.append((say("test"), verbatim(case.test.rpartition("/")[2])))
        rows.append((say("inputs"), listed(case.inputs)))
    if report.phases:  # `analyze` shows all the contrasts
        rows += [(say("tests"), one.conclusion) for one in report.contrasts if one.name == separation.NAME]
    if figures := report.analysis:
        if figures.output and len(report.outputs) > 1:
            rows.append((say("output"), verbatim(figures.output)))
        rows += _statistics_rows(figures)
    if report.provenance and report.provenance.steps and report.phases:
        rows.append((say("made from"), describe_inputs(report.provenance)))
    if report.signature:
        rows.append((say("signature"), listed((mark.meaning for mark in report.signature), "; ")))
    return rows


def _statistics_rows(figures: Statistics) -> Rows:
    rows = [(say("wrong"), _wrong_count(figures))]
    non_finite = figures.nan + figures.inf
    if non_finite < figures.elements:
        rows.append((say("finite error") if non_finite else say("error size"), _error_sizes(figures)))
    if figures.first_error:
        rows.append((say("first"), _first_error(figures.first_error)))
    if figures.spread:
        rows.append((say("where"), _where(figures.spread, figures.period)))
    if figures.blocks:
        rows.append((say("by block"), _by_block(figures.blocks)))
    if figures.values:
        rows.append((say("values"), figures.values.message))
    if figures.rounding_only:
        harmless = say("None is more than 2 ULP of {type} off: this is rounding, not a miscompute.", type=figures.dtype)
        rows.append((say("values"), harmless))
    if figures.passing_tolerances and figures.rounding_only:
        rows.append((say("would pass"), _passing_options(figures.passing_tolerances)))
    return rows


def _wrong_count(figures: Statistics) -> Message:
    parts = [say("{wrong} of {total}", wrong=figures.mismatches, total=figures.elements)]
    if figures.nan:
        parts.append(say("{count} NaN", count=figures.nan))
    if figures.inf:
        parts.append(say("{count} Inf", count=figures.inf))
    parts.append(say("by {tolerance}", tolerance=figures.tolerance))
    return listed(parts)


def _error_sizes(figures: Statistics) -> Message:
    parts = [
        say("absolute max {max:.3g}, mean {mean:.3g}", max=figures.max_abs_err, mean=figures.mean_abs_err),
        say("relative max {max:.3g}, mean {mean:.3g}", max=figures.max_rel_err, mean=figures.mean_rel_err),
        say("cosine {cosine:.6f}", cosine=figures.cosine),
    ]
    if figures.max_ulp is not None:
        parts.append(say("up to {ulp:.3g} ULP", ulp=figures.max_ulp))
    return listed(parts, "; ")


def _passing_options(tolerances: list[dict[str, float]]) -> Message:
    first, *others = (f"--rtol {bounds['rtol']:g} --atol {bounds['atol']:g}" for bounds in tolerances)
    alternatives = [say("or with {options}", options=options) for options in others]
    return listed([say("with {options}", options=first), *alternatives])


def _both_values(error: FirstError) -> tuple[str, str]:
    actual, expected = _short(error.actual), _short(error.expected)
    if actual == expected:  # they differ only in later digits
        return repr(error.actual), repr(error.expected)
    return actual, expected


def _first_error(error: FirstError) -> Message:
    actual, expected = _both_values(error)
    parts = [
        say(
            "{coordinates} (element {index}) is {actual}, expected {expected}",
            coordinates=list(error.coord),
            index=error.index,
            actual=actual,
            expected=expected,
        )
    ]
    if error.written is False and error.tile is None:
        parts.append(say("nothing wrote it"))
    elif error.written is False:
        parts.append(say("nothing wrote it, and the store before it is {store}", store=_store(error)))
    elif error.tile is not None:
        parts.append(say("stored by {store}", store=_store(error)))
    description = listed(parts, "; ")
    if error.placed_by == "source":
        return say("{error} (by the source's arithmetic)", error=description)
    if error.placed_by == "options":
        return say("{error} (by the lengths given)", error=description)
    return description


def _short(value: float) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _store(error: FirstError) -> Message:
    parts = [
        say("tile {tile}", tile=error.tile),
        say("{bytes} bytes from element {offset}", bytes=error.bytes, offset=error.gm_offset),
    ]
    if error.core is not None:
        parts.insert(
            0, say("cube core {core}", core=error.core) if error.on_cube else say("core {core}", core=error.core)
        )
    return listed(parts)


def _ranges(affected: Affected) -> Message:
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in affected.ranges[:_MOST_RANGES]]
    if len(affected.ranges) > _MOST_RANGES:
        shown.append("...")
    return listed(shown)


def _where(spread: ErrorSpread, period: int | None) -> Message:
    parts = [_runs(spread, period)]
    for affected, (every, some) in ((spread.rows, _ROWS), (spread.columns, _COLUMNS), (spread.cores, _CORES)):
        if affected is None or affected.total <= 1:
            continue
        if affected.count == affected.total:
            parts.append(every)
        else:
            parts.append(some(ranges=_ranges(affected), total=affected.total))
    if spread.tiles and spread.tiles.total > 1:
        parts.append(_tiles(spread.tiles))
    return listed(parts, "; ")


def _by_block(spread: BlockSpread) -> Message:
    sizes = {"wrong": spread.blocks.count, "total": spread.blocks.total, "rows": spread.rows, "columns": spread.columns}
    parts = [say("{wrong} of {total} blocks of up to {rows} x {columns}", **sizes)]
    if spread.only_short:
        parts.append(say("only short ones"))
    shares = [share for row in spread.fractals for share in row]
    if not all(shares):
        spoiled = sum(map(bool, shares))
        parts.append(say("{wrong} of a block's {total} fractals", wrong=spoiled, total=len(shares)))
    if spread.fractal_rows.count < spread.fractal_rows.total:
        parts.append(say("rows {ranges} of a fractal", ranges=_ranges(spread.fractal_rows)))
    if spread.fractal_columns.count < spread.fractal_columns.total:
        parts.append(say("columns {ranges} of a fractal", ranges=_ranges(spread.fractal_columns)))
    return listed(parts, "; ")


def _runs(spread: ErrorSpread, period: int | None) -> Message:
    if spread.runs <= 1:
        return say("elements {ranges}", ranges=_ranges(spread.elements))
    if not period:
        return say("{runs} runs of up to {longest}", runs=spread.runs, longest=spread.longest_run)
    return say(
        "{runs} runs of up to {longest}, recurring every {period}",
        runs=spread.runs,
        longest=spread.longest_run,
        period=period,
    )


def _tiles(tiles: Affected) -> Message:
    if tiles.count >= tiles.total:
        return say("{wrong} of {total} tiles", wrong=tiles.count, total=tiles.total)
    return say(
        "{wrong} of {total} tiles (number {numbers} of their core)",
        wrong=tiles.count,
        total=tiles.total,
        numbers=_ranges(tiles),
    )


def _print_map(page: Page, errors: ErrorMap) -> None:
    lines = range(len(errors.cells))
    if errors.rows:
        cell = say("{rows} x {columns}", rows=errors.rows, columns=errors.columns)
        labels = [str(say("row {row}", row=line * errors.rows)) for line in lines]
    else:
        cell = say_count("{count} element", "{count} elements", errors.columns)
        labels = [str(line * errors.columns * len(errors.cells[0])) for line in lines]
    page.heading(say("Error map"), say("(a cell is {cell}; wrong: . none  : some  + many  # most)", cell=cell))
    for label, shares in zip(labels, errors.cells, strict=True):
        margin = plain(f"  {padded(label, cell_len(labels[-1]))} ")
        page.verbatim(Text.assemble(margin, *(_shade(share) for share in shares)))


def _print_fractals(page: Page, spread: BlockSpread) -> None:
    page.heading(say("Errors by fractal"), say("(a cell is 16 x 16, at the same place in every block)"))
    for shares in spread.fractals:
        page.verbatim(Text.assemble(plain("  "), *(_shade(share) for share in shares)))


def _shade(share: float) -> tuple[str, str]:
    return next((character, style) for most, character, style in _SHADES if share <= most)
