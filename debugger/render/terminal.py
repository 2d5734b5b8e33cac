"""Prints a report for people: by default on one screen, and with --verbose in full."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from ...core.errors import ReasonKind
from ...core.finding import Finding
from ...core.messages import Message, listed, say, say_count
from ..report.model import Report
from ..report.words import word
from ..report.worked_cases import all_cases
from .analysis import print_analysis, wrong_in_short
from .cases import print_case_table
from .findings import finding_line, heading_of, print_finding, shown_path
from .page import Page, Printable, plain
from .patches import print_patch, print_short_patch
from .phases import print_experiments, print_lineage, print_phases, print_probes
from .review import print_checklist
from .stress import print_stress
from .values import print_values
from .wrapping import padded

_STATUS_STYLES = {"pass": "green", "fixed": "green", "fail": "red", "not-checked": "yellow"}
_OF_THE_BUILD = (ReasonKind.USER_BUILD, ReasonKind.BUILD)
_MOST_SUSPECTS = 5  # that `review` shows with their source
_MOST_LISTED = 6
# What fits on the one screen of `debug`.
_FEW_EVIDENCE, _FEW_LESSONS, _FEW_NOTES, _FEW_FINDINGS, _FEW_PRINTED = 2, 2, 2, 2, 4
_MOST_PRINTED = 200


def status_label(status: str, width: int = 0) -> Text:
    """Returns the status in capitals and in its colour, to hang to the left of a paragraph."""
    return _label(word(status), _STATUS_STYLES[status], width)


def _label(words: Message, colour: str, width: int = 0) -> Text:
    return Text(f"{padded(str(words).upper(), width)}  ", f"bold {colour}")


def print_report(report: Report, verbose: bool = False) -> None:
    """Prints the report on standard output. One that is not checked goes to standard error, with no finding."""
    page = Page(stderr=report.status == "not-checked")
    _print_verdict(page, report)
    if report.status == "not-checked":
        if verbose:
            print_case_table(page, report, in_full=True)
        if report.reason_kind in _OF_THE_BUILD:
            _print_list(page, say("Notes"), report.notes)  # which may say what of the project was passed over
    elif report.values:
        print_values(page, report, verbose)
        _print_list(page, say("Notes"), report.notes)
        _print_list(page, say("Written"), list(report.files.values()))
    elif report.phases and not verbose:
        _print_one_screen(page, report)
    else:
        _print_every_part(page, report, verbose)
    _print_next_steps(page, report)


def _print_verdict(page: Page, report: Report) -> None:
    """Prints the status and its summary or reason. Further lines of a reason may be code, and are not wrapped."""
    label = status_label(report.status)
    if report.status == "pass" and not report.is_verdict:
        label = _label(say("done"), "cyan")
    first, *more = str(report.reason or report.summary).split("\n")
    if report.operator:
        first = f"{report.operator}: {first}"
    page.paragraph(first, indent=0, label=label)
    for line in more:
        page.verbatim(line)
    if report.status == "not-checked":
        return
    if report.agreement:
        page.paragraph(report.agreement.detail)
    if report.approximated:
        calls = listed(report.approximated)
        page.paragraph(say("Approximated, so the device's last bits may differ: {calls}.", calls=calls))


def _print_one_screen(page: Page, report: Report) -> None:
    """Prints what a developer needs of `debug` to act: the cause, the patch, how far it is proved, and why."""
    if wrong := wrong_in_short(report):
        page.paragraph(wrong)
    causes = report.findings[: max(1, len(report.changes))]
    for finding in causes:
        heading = heading_of(finding, is_best_guess=finding is causes[0] and report.status != "pass")
        if len(causes) == 1:
            print_finding(page, report, finding, heading, neighbours=1, most=_FEW_EVIDENCE)
        else:
            print_finding(page, report, finding, heading, neighbours=0, most=0)
    if report.patched is not None:
        print_short_patch(page, report)
    elif report.status == "fail":
        page.heading(say("No patch"), report.phases[-1].summary)
    if report.verification != "verified":
        others = [finding for finding in report.findings[len(causes) :] if finding.severity != "note"]
        _print_findings(page, report, others[:_FEW_FINDINGS], in_full=False)
    _print_output(page, report, _FEW_PRINTED)
    _print_list(page, say("Lessons"), report.lessons[:_FEW_LESSONS])
    _print_list(page, say("Notes"), report.notes, _FEW_NOTES)
    if "html" in report.files:
        page.heading(say("Report"), say("{file}, or --verbose", file=shown_path(report, report.files["html"])))


def _print_every_part(page: Page, report: Report, verbose: bool) -> None:
    if report.stress:
        print_stress(page, report)
        # Its failures are the first findings, and have just been shown.
        report = replace(report, findings=report.findings[len(report.stress.failures) :])
    is_review = bool(report.checklist) and not report.phases
    causes = report.findings[: _number_of_causes(report, is_review)]
    for finding in causes:
        print_finding(page, report, finding, heading_of(finding, bool(report.phases) and finding is causes[0]))
    if verbose or not (report.stress or report.analysis or report.experiments):
        print_case_table(page, report, verbose)
    if verbose or report.analysis or report.experiments:
        print_analysis(page, report)
    print_lineage(page, report)
    print_phases(page, report)
    print_experiments(page, report)
    print_probes(page, report)
    print_checklist(page, report, is_review, verbose)
    if report.patched is not None:
        print_patch(page, report)
    _print_findings(page, report, [finding for finding in report.findings if finding not in causes], verbose)
    _print_output(page, report, _MOST_PRINTED if verbose else _FEW_PRINTED)
    most = None if verbose else _MOST_LISTED
    skipped = [say("{test}: {why}", test=test.rpartition("/")[2], why=reason) for test, reason in report.skipped]
    _print_list(page, say("Skipped"), skipped, most)
    _print_list(page, say("Notes"), report.notes, most)
    _print_list(page, say("Written"), [shown_path(report, path) for path in report.files.values()])
    _print_list(page, say("Lessons"), report.lessons, most)
    _print_worked_cases(page, report.worked_cases)


def _number_of_causes(report: Report, is_review: bool) -> int:
    """Returns how many of the first findings are shown with their source. The rest are listed in a line each."""
    if is_review:
        return min(sum(finding.severity != "note" for finding in report.findings), _MOST_SUSPECTS)
    if report.stress:
        return 0
    return max(1, len(report.changes))


def _print_findings(page: Page, report: Report, findings: list[Finding], in_full: bool) -> None:
    if not findings:
        return
    page.heading(say("Other findings"))
    shown = findings if in_full else findings[:_MOST_LISTED]
    for finding in shown:
        page.hanging(finding_line(report, finding))
    _print_remainder(page, len(findings) - len(shown))


def _print_output(page: Page, report: Report, most: int) -> None:
    if report.printed is None:
        return
    page.heading(say("Printed by the operator"), f"({report.printed.test.rpartition('/')[2]})")
    lines = report.printed.text.rstrip().split("\n")
    for line in lines[:most]:
        text = plain(f"  {line.expandtabs()}")
        if most == _FEW_PRINTED:
            text.truncate(page.width, overflow="ellipsis")
        page.verbatim(text)
    if (more := len(lines) - most) > 0:
        page.paragraph(plain(say_count("and {count} more line", "and {count} more lines", more), "dim"))


def _print_list(page: Page, title: Message, entries: Sequence[Printable], most: int | None = _MOST_LISTED) -> None:
    if not entries:
        return
    page.heading(title)
    for entry in entries[:most]:
        page.bullet(entry)
    _print_remainder(page, len(entries) - len(entries[:most]))


def _print_remainder(page: Page, count: int) -> None:
    if count:
        page.paragraph(
            say_count("and {count} more; --verbose lists it", "and {count} more; --verbose lists them", count)
        )


def _print_worked_cases(page: Page, names: list[str]) -> None:
    for name in names:
        page.heading(say("Worked case with this signature"), name)
        page.paragraph(all_cases()[name].gist())
        hint = say("Read it: {command}", command=f"ascend-precision cases {name}")
        page.verbatim(plain(f"  {hint}", "dim"))


def _print_next_steps(page: Page, report: Report) -> None:
    if report.next_steps:
        page.blank_line()
    for step in report.next_steps:
        line = say("{reason}: {command}", reason=step.reason, command=shlex.join(step.command))
        page.verbatim(plain(line, "bold"))
