"""Prints a report for people."""

from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from ...core.errors import ReasonKind
from ...core.evidence import Experiment, ProbeResult
from ...core.finding import Finding
from ...core.messages import NOTHING, Message, listed, say, sentences
from ...core.operator import Sources
from ..report.model import Report
from ..report.worked_cases import all_cases
from .analysis import print_analysis
from .excerpts import STATUS_WORDS, patch_text, phase_outcome, shared_baseline, source_excerpt, up_to_first_wrong
from .lineage import provenance_rows, share_rows
from .page import Page, Printable, plain
from .review import print_checklist
from .stress import print_stress

_STATUS_STYLES = {"pass": "green", "fixed": "green", "fail": "red", "not-checked": "yellow"}
_SEVERITIES = {"error": (say("Error"), "red"), "warning": (say("Warning"), "yellow"), "note": (say("Note"), "cyan")}
# These two are by whether it matches or passes, where None means that it is not known.
_PROBE_RESULTS = {True: (say("ok"), "green"), False: (say("WRONG"), "red"), None: ("-", "dim")}
_CHECK_RESULTS = {True: (say("passes"), "green"), False: (say("FAILS"), "red"), None: (say("not checked"), "yellow")}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_OF_THE_BUILD = (ReasonKind.USER_BUILD, ReasonKind.BUILD)
_MOST_SUSPECTS = 5  # that `review` shows with their source
_MOST_LISTED = 6


def status_label(status: str, width: int = 0) -> Text:
    """Returns the status in capitals and in its colour, to hang to the left of a paragraph."""
    return _label(STATUS_WORDS[status], _STATUS_STYLES[status], width)


def _label(word: Message, colour: str, width: int = 0) -> Text:
    return Text(f"{str(word).upper():<{width}}  ", f"bold {colour}")


def print_report(report: Report) -> None:
    """Prints the report on standard output. Of one that is not checked, only the reason goes to standard error."""
    page = Page(stderr=report.status == "not-checked")
    _print_verdict(page, report)
    if report.status == "not-checked":
        if report.reason_kind in _OF_THE_BUILD:
            _print_list(page, say("Notes"), report.notes)  # which may say what of the project was passed over
        return
    if report.agreement:
        page.paragraph(report.agreement.detail)
    if report.approximated:
        calls = listed(report.approximated)
        page.paragraph(say("Approximated, so the device's last bits may differ: {calls}.", calls=calls))
    if report.stress:
        print_stress(page, report.stress)
        # Its failures are the first findings, and have just been shown.
        report = replace(report, findings=report.findings[len(report.stress.failures) :])

    is_review = bool(report.checklist) and not report.phases
    causes = report.findings[: _number_of_causes(report, is_review)]
    for finding in causes:
        _print_finding(page, finding, report.sources, is_best_guess=bool(report.phases) and finding is causes[0])
    print_analysis(page, report)
    _print_lineage(page, report)
    _print_phases(page, report)
    _print_experiments(page, report)
    _print_probes(page, report)
    print_checklist(page, report, in_full=is_review)
    _print_patch(page, report)
    _print_lists(page, report, [finding for finding in report.findings if finding not in causes])
    _print_worked_cases(page, report.worked_cases)
    if report.next_step:
        page.blank_line()
        page.verbatim(plain(report.next_step, "bold"))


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


def _number_of_causes(report: Report, is_review: bool) -> int:
    """Returns how many of the first findings are shown with their source. The rest are listed in a line each."""
    if is_review:
        return min(sum(finding.severity != "note" for finding in report.findings), _MOST_SUSPECTS)
    if report.stress:
        return 0
    return max(1, len(report.changes))


def _print_finding(page: Page, finding: Finding, sources: Sources, is_best_guess: bool) -> None:
    severity, colour = _SEVERITIES[finding.severity]
    if is_best_guess and finding.severity != "note":
        severity = say("Likeliest cause, not confirmed")
    page.heading(say("Cause") if finding.confirmed else severity, f"({finding.rule or finding.kind.name})")
    page.verbatim(plain(f"  {finding.location}", f"bold {colour}"))
    page.paragraph(finding.message)
    page.blank_line()
    for number, line in source_excerpt(sources, finding.location):
        pointer, style = (">", f"bold {colour}") if number == finding.location.line else (" ", "dim")
        page.verbatim(plain(f"  {pointer}{number:>4} | {line}".rstrip(), style))
    if finding.evidence or finding.related:
        page.blank_line()
    for evidence in finding.evidence:
        page.bullet(evidence)
    for entry in finding.related:
        page.bullet(say("{place}: {role}.", place=entry.location.short, role=entry.message))


def _print_lineage(page: Page, report: Report) -> None:
    # `debug` has given the element's history in one line, and the first error says if nothing wrote it.
    if (provenance := report.provenance) and not report.phases:
        has_first_error = report.analysis is not None and report.analysis.first_error is not None
        if provenance.steps or not has_first_error:
            page.heading(say("Where element {index} came from", index=provenance.element))
            page.table(provenance_rows(provenance))
    if rows := share_rows(report.rounding):
        page.heading(say("Rounding error"), say("(of the wrong elements, by line)"))
        page.table(rows)


def _print_phases(page: Page, report: Report) -> None:
    for number in sorted({phase.round for phase in report.phases}):
        page.heading(say("Phases"), say("(round {number})", number=number) if report.rounds > 1 else NOTHING)
        page.table(
            (f"{phase.number} {phase.name}", plain(phase_outcome(phase), "" if phase.ran else "dim"))
            for phase in report.phases
            if phase.round == number
        )


def _print_experiments(page: Page, report: Report) -> None:
    if not report.experiments:
        return
    baseline = shared_baseline(report.experiments)
    page.heading(say("Experiments"), say("(baseline: {baseline})", baseline=baseline) if baseline else NOTHING)
    rows = []
    for experiment in report.experiments:
        # Under `debug`, the table of phases has given the outcomes.
        label = experiment.name if report.phases else f"{experiment.name:<8} {experiment.outcome}"
        rows.append((label, _conclusion(experiment)))
    page.table(rows)


def _conclusion(experiment: Experiment) -> Message:
    if not experiment.ruled_out:
        return experiment.conclusion
    return sentences(experiment.conclusion, say("Ruled out: {causes}.", causes=experiment.ruled_out))


def _print_probes(page: Page, report: Report) -> None:
    probes = [probe for probe in report.probes if probe.matches is not None or not report.phases]
    if probes:
        legend = say("(ok: the step did what its line says, though the line itself may be mistaken)")
        page.heading(say("Probes"), legend)
        page.table(_probe_row(probe) for probe in up_to_first_wrong(probes))


def _probe_row(probe: ProbeResult) -> tuple[Text, str]:
    place = say("line {line} desc {desc}", line=probe.location.line, desc=probe.desc)
    label = Text.assemble(plain(place), " ", plain(*_PROBE_RESULTS[probe.matches]))
    return label, f"{probe.tensor or probe.step} {probe.note}"


def _print_patch(page: Page, report: Report) -> None:
    if report.patched is None:
        return
    page.heading(say("Patch"), say("(applied)") if report.applied else NOTHING)
    for change in report.changes:
        page.paragraph(change)
    page.blank_line()
    for line in patch_text(report).splitlines():
        page.verbatim(plain(line, _DIFF_STYLES.get(line[:1], "")))
    if report.checks:
        page.heading(say("Verification"), report.verification)
        page.table(
            (check.name, Text.assemble(plain(*_CHECK_RESULTS[check.passed]), ": ", plain(check.detail)))
            for check in report.checks
        )


def _print_lists(page: Page, report: Report, other_findings: list[Finding]) -> None:
    findings = [f"{finding.location.short} {finding.severity}: {finding.message}" for finding in other_findings]
    _print_list(page, say("Other findings"), findings)
    _print_list(page, say("Skipped"), [f"{test.rpartition('/')[2]}: {reason}" for test, reason in report.skipped])
    _print_list(page, say("Notes"), report.notes)
    _print_list(page, say("Written"), [f"{path} ({purpose})" for purpose, path in report.files.items()])
    _print_list(page, say("Lessons"), report.lessons)


def _print_list(page: Page, title: Message, entries: Sequence[Printable]) -> None:
    if not entries:
        return
    page.heading(title)
    for entry in entries[:_MOST_LISTED]:
        page.bullet(entry)
    if len(entries) > _MOST_LISTED:
        page.paragraph(say("and {count} more; --json lists them all", count=len(entries) - _MOST_LISTED))


def _print_worked_cases(page: Page, names: list[str]) -> None:
    for name in names:
        page.heading(say("Worked case with this signature"), name)
        page.paragraph(all_cases()[name].gist())
        hint = say("Read it: {command}", command=f"ascend-precision cases {name}")
        page.verbatim(plain(f"  {hint}", "dim"))
