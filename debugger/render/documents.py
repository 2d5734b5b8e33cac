"""A run of `debug` as Markdown and as one HTML page."""

from typing import Any

from ...core.evidence import Experiment
from ...core.finding import Finding
from ...core.messages import Message, say, verbatim
from ..report.model import Report
from .analysis import case_rows
from .excerpts import STATUS_WORDS, patch_text, phase_outcome, shared_baseline, source_excerpt, up_to_first_wrong
from .templating import render

_MOST_OTHER_FINDINGS = 12
# By `Check.passed`: the word, and its class in report.css.
_CHECK_RESULTS = {True: (say("passes"), "passes"), False: (say("fails"), "fails"), None: (say("not checked"), "word")}


def markdown_report(report: Report) -> str:
    """Returns the report as Markdown, short enough to paste into an issue."""
    return render("report.md", **_content(report, neighbours=2))


def html_report(report: Report) -> str:
    """Returns the report as one page, with its drawings, and with no script or outside resource."""
    return render("report.html", **_content(report, neighbours=5))


def _content(report: Report, neighbours: int) -> dict[str, Any]:
    """Returns the values of the two templates. `neighbours` lines are shown on each side of a cause."""
    findings = [] if report.status == "not-checked" else report.findings
    causes = findings[: max(1, len(report.changes))]
    return {
        "report": report,
        "status": STATUS_WORDS[report.status],
        "causes": [
            (_cause_heading(report, finding), finding, source_excerpt(report.sources, finding.location, neighbours))
            for finding in causes
        ],
        "others": findings[len(causes) :][:_MOST_OTHER_FINDINGS],
        "case": case_rows(report),
        "phases": [(phase, phase_outcome(phase)) for phase in report.phases],
        "baseline": shared_baseline(report.experiments),
        "experiments": [(experiment, _outcome(experiment)) for experiment in report.experiments],
        "steps": up_to_first_wrong([probe for probe in report.probes if probe.matches is not None]),
        "diff": patch_text(report),
        "checks": [(check, *_CHECK_RESULTS[check.passed]) for check in report.checks],
    }


def _cause_heading(report: Report, finding: Finding) -> Message:
    if finding.confirmed:
        return say("Root cause")
    if report.status == "fail":
        return say("Likeliest cause, not confirmed")
    return say("Warning")


def _outcome(experiment: Experiment) -> Message:
    return say("skipped") if experiment.skipped else verbatim(experiment.outcome)
