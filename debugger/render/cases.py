"""The tests as a table, with the two figures of the vendor's standard: the mean and the maximum relative error."""

from collections import defaultdict
from dataclasses import dataclass

from ...core.case import Shape, TensorInfo
from ...core.messages import NOTHING, Message, listed, say, say_count, verbatim
from ...core.statistics import ComparedOutput
from ..report.cases import CaseResult, elements_in
from ..report.model import Report
from ..report.words import word
from .page import Page, plain

_MOST_ROWS = 12
_COLOURS = {"passed": "green", "failed": "red", "skipped": "dim"}


@dataclass(frozen=True)
class CaseRow:
    """One compared output of one test, or a test that compared none."""

    case: CaseResult
    output: ComparedOutput | None

    @property
    def name(self) -> str:
        """The test without its file, and the output if there are several."""
        test = self.case.test.partition("::")[2] or self.case.test.rpartition("/")[2]
        return f"{test} ({self.output.output})" if self.output and self.output.output else test

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self.output.inputs if self.output else self.case.inputs

    @property
    def main_input(self) -> TensorInfo | None:
        return max(self.inputs, key=lambda tensor: elements_in([tensor]), default=None)

    @property
    def outcome(self) -> str:
        """That of the test, unless it is another of its comparisons that has failed."""
        is_others_fault = (
            self.output and not self.output.mismatches and any(one.mismatches for one in self.case.outputs)
        )
        return "passed" if self.case.outcome == "failed" and is_others_fault else self.case.outcome

    @property
    def result(self) -> Message:
        if self.outcome in ("broken", "unsupported"):
            return say("not checked")
        return word(self.outcome)

    @property
    def wrong(self) -> Message:
        """How many elements are wrong. The figures leave out those that are NaN or Inf, so their count is added."""
        if self.output is None:
            return verbatim("-")
        counts = f"{self.output.mismatches}/{self.output.elements}"
        if self.output.mismatches and self.case.outcome == "passed":
            return say("{counts} (accepted by the test)", counts=counts)
        if self.output.errors.non_finite:
            return say("{counts} ({count} NaN/Inf)", counts=counts, count=self.output.errors.non_finite)
        return verbatim(counts)

    def figure(self, name: str) -> str:
        return f"{getattr(self.output.errors, name):.2e}" if self.output else "-"


def case_table(report: Report) -> list[CaseRow]:
    """Returns the rows in the order of the tests."""
    return [CaseRow(case, output) for case in report.cases for output in case.outputs or [None]]


def rows_by_shape(report: Report) -> tuple[list[str], dict[Shape, dict[str, list[CaseRow]]]]:
    """Returns the types of the largest inputs, and the rows by that input's shape, smallest first, and its type."""
    placed = [(row.main_input, row) for row in case_table(report) if row.main_input]
    by_shape: dict[Shape, dict[str, list[CaseRow]]] = defaultdict(lambda: defaultdict(list))
    for tensor, row in sorted(placed, key=lambda entry: elements_in([entry[0]])):
        by_shape[tensor.shape][tensor.dtype].append(row)
    return sorted({tensor.dtype for tensor, _ in placed}), by_shape


def print_case_table(page: Page, report: Report, in_full: bool) -> None:
    """Prints the table. If it is long, the rows that need attention come first and the rest are counted."""
    rows = case_table(report)
    if not rows:
        return
    shown = rows
    if not in_full and len(rows) > _MOST_ROWS:
        shown = sorted(rows, key=lambda row: (row.outcome != "failed", row.outcome == "passed"))[:_MOST_ROWS]
    page.heading(say("Cases"), say("(MERE and MARE: the mean and the maximum relative error)"))
    head = [say("result"), "MERE", "MARE", say("wrong"), say("largest input"), say("test")]
    cells = [
        [
            plain(row.result, _COLOURS.get(row.outcome, "yellow")),
            row.figure("mean_rel_err"),
            row.figure("max_rel_err"),
            row.wrong,
            listed([row.main_input or NOTHING]),
            row.name,
        ]
        for row in shown
    ]
    page.grid([[plain(title, "dim") for title in head], *cells])
    if more := len(rows) - len(shown):
        page.paragraph(
            say_count("and {count} more; --verbose lists it", "and {count} more; --verbose lists them", more)
        )
