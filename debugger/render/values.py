"""What `inspect` prints: the line, and each value with the reference's beside it."""

from itertools import groupby

import numpy as np

from ...core.cores import core_label
from ...core.derivation import step_title
from ...core.inspection import HOST, Beside, Snapshot
from ...core.messages import Message, Template, listed, say, say_count, sentences, verbatim
from ..report.model import Report
from ..report.values import Value, ranges_of
from .findings import print_source, shown_place
from .page import Page, Printable, plain

_COLUMNS = 6
_ROWS, _ROWS_IN_FULL = 4, 64
_MOST_RANGES = 4
_FITS = {
    "stored": Template("It is what the kernel stores, and belongs beside the expected output from {start}."),
    "placed": Template("It belongs beside the reference's {step} from {start}."),
    "found": Template("It lines up with the reference's {step} from {start}."),
    "alike": Template(
        "No step of the reference has these values, as is usual for a partial result. The most alike is {step} from "
        "{start}."
    ),
}


def print_values(page: Page, report: Report, in_full: bool) -> None:
    """Prints the values of each core that was looked at."""
    for _, group in groupby(report.values, lambda value: value.snapshot.core):
        values = list(group)
        first = values[0]
        page.heading(shown_place(report, first.location))
        page.paragraph(_when(first, str(report.inspected_test)))
        print_source(page, report, first.location, neighbours=1, colour="cyan")
        scalars = [value for value in values if value.snapshot.place == "scalar"]
        if scalars:
            page.blank_line()
            page.table((plain(value.name, "bold"), _scalar(value.snapshot)) for value in scalars)
        for value in values:
            if value.snapshot.place != "scalar":
                _print_tensor(page, value, _ROWS_IN_FULL if in_full else _ROWS)


def _when(value: Value, test: str) -> Message:
    snapshot = value.snapshot
    parts = [say("on the host") if snapshot.core == HOST else say("core {core}", core=core_label(snapshot.core))]
    if value.visits > 1:
        parts.append(say("visit {visit} (the last is {last})", visit=snapshot.visit, last=value.visits - 1))
    return listed([*parts, test.rpartition("/")[2]])


def _scalar(snapshot: Snapshot) -> Message:
    parts = [verbatim(f"{_number(snapshot.values[0], digits=9)} ({snapshot.dtype})")]
    if snapshot.poisoned is not None and snapshot.poisoned.any():
        parts.append(say("poison: it comes from memory that nothing has written"))
    if snapshot.candidates:
        steps = (say("{step} {value}", step=one.step, value=_number(one.values[0], 6)) for one in snapshot.candidates)
        parts.append(say("not in the reference, which for this row has {steps}", steps=listed(steps)))
    elif beside := snapshot.reference:
        values = {"step": _title(beside), "start": list(beside.start), "value": _number(beside.values[0], digits=9)}
        if not beside.differs[0]:
            parts.append(say("matches the reference's {step} at {start}, which is {value}", **values))
        elif beside.fit == "alike":
            parts.append(say("not in the reference, whose most alike step, {step}, has {value} at {start}", **values))
        else:
            parts.append(say("DIFFERS from the reference's {step} at {start}, which is {value}", **values))
    return listed(parts, "; ")


def _print_tensor(page: Page, value: Value, most_rows: int) -> None:
    snapshot = value.snapshot
    shape = list(snapshot.values.shape)
    if snapshot.is_unpacked:
        kind = say(
            "{dtype}{shape} in {place}, unpacked into rows", dtype=snapshot.dtype, shape=shape, place=snapshot.place
        )
    elif snapshot.place == "register":
        kind = say("{dtype}{shape} in a register", dtype=snapshot.dtype, shape=shape)
    elif snapshot.place == "array":
        kind = verbatim(f"{snapshot.dtype}{shape}")
    else:
        kind = say("{dtype}{shape} in {place}", dtype=snapshot.dtype, shape=shape, place=snapshot.place)
    page.heading(value.name, kind)
    if not snapshot.values.size:
        return
    for remark in _remarks(snapshot):
        page.paragraph(remark)
    if snapshot.values.ndim == 2 and snapshot.values.shape[1] > 1:
        page.grid(_corner(snapshot, most_rows))
    else:
        page.grid(_stretch(snapshot, most_rows))


def _remarks(snapshot: Snapshot) -> list[Message]:
    values, remarks = snapshot.values.ravel(), []
    is_poisoned = np.zeros(len(values), dtype=bool) if snapshot.poisoned is None else snapshot.poisoned
    written = values[~is_poisoned]
    finite = written[np.isfinite(written)]
    if len(finite) > _COLUMNS:
        least, most, mean = (_number(figure) for figure in (finite.min(), finite.max(), finite.mean(dtype=np.float64)))
        remarks.append(say("From {least} to {most}, mean {mean}.", least=least, most=most, mean=mean))
    if len(finite) < len(written):
        remarks.append(say("NaN or Inf: {elements}.", elements=_elements(~np.isfinite(values) & ~is_poisoned)))
    if is_poisoned.any():
        remarks.append(
            say("Poison (?), from memory that nothing has written: {elements}.", elements=_elements(is_poisoned))
        )
    if beside := snapshot.reference:
        source = _FITS[beside.fit](step=_title(beside), start=list(beside.start))
        if beside.differs.any():
            outcome = say("Different (!): {elements}.", elements=_elements(beside.differs))
        else:
            outcome = say_count("{count} value matches.", "All {count} values match.", len(beside.values))
        remarks.append(sentences(source, outcome))
    if other := snapshot.found_at:
        remarks.append(say("These are the values of {step} from {start}.", step=_title(other), start=list(other.start)))
    return remarks


def _title(beside: Beside) -> Message:
    return step_title(beside.step, beside.part_of, beside.is_input)


def _elements(marks: np.ndarray) -> Message:
    ranges = [str(first) if first == last else f"{first}-{last}" for first, last in ranges_of(marks)]
    shown = [*ranges[:_MOST_RANGES], "..."] if len(ranges) > _MOST_RANGES else ranges
    return say_count(
        "{count} element ({ranges})", "{count} elements ({ranges})", int(marks.sum()), ranges=listed(shown)
    )


def _first_of_interest(snapshot: Snapshot) -> int:
    """Returns the first element that differs from the reference, or else 0."""
    return int(snapshot.reference.differs.argmax()) if snapshot.reference else 0


def _stretch(snapshot: Snapshot, most_rows: int) -> list[list[Printable]]:
    size, start = snapshot.values.size, _first_of_interest(snapshot) // _COLUMNS * _COLUMNS
    starts = range(start, size, _COLUMNS)
    return _rows(
        snapshot, [(f"[{first}]", range(first, min(first + _COLUMNS, size))) for first in starts[:most_rows]], most_rows
    )


def _corner(snapshot: Snapshot, most_rows: int) -> list[list[Printable]]:
    height, width = snapshot.values.shape
    top, left = divmod(_first_of_interest(snapshot), width)
    left = min(left, max(width - _COLUMNS, 0))
    count = min(_COLUMNS, width)
    spans = [(f"[{row}, {left}]", range(row * width + left, row * width + left + count)) for row in range(top, height)]
    return _rows(snapshot, spans[:most_rows], most_rows)


def _rows(snapshot: Snapshot, spans: list[tuple[str, range]], most_rows: int) -> list[list[Printable]]:
    """Returns a row for each span, with the reference's below it where they differ."""
    values, beside = snapshot.values.ravel(), snapshot.reference
    rows: list[list[Printable]] = []
    for label, span in spans:
        if len(rows) >= most_rows:
            break
        rows.append([plain(label, "dim"), *(_cell(snapshot, values, index) for index in span)])
        if beside and beside.differs[span.start : span.stop].any():
            wanted = beside.values[span.start : span.stop]
            rows.append([plain(say("reference"), "dim"), *(plain(_number(number), "dim") for number in wanted)])
    return rows


def _cell(snapshot: Snapshot, values: np.ndarray, index: int) -> Printable:
    if snapshot.poisoned is not None and snapshot.poisoned[index]:
        return plain("?", "yellow")
    if snapshot.reference and snapshot.reference.differs[index : index + 1].any():
        return plain(f"{_number(values[index])}!", "red")
    return _number(values[index])


def _number(value: np.generic, digits: int = 5) -> str:
    if value.dtype.kind != "f":
        return str(int(value.item()))
    return f"{float(str(value)):.{digits}g}"  # its own text has no more digits than its type holds
