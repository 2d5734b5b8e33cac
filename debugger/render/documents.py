"""A run of `debug` as Markdown and as one HTML page, and one of `verify` as Markdown."""

from typing import Any

from ...core.evidence import Experiment
from ...core.finding import Finding
from ...core.messages import Message, listed, say
from ...core.tolerance import MAXIMUM_PER_MEAN, STANDARD
from ..report.model import Report
from ..report.words import word
from .analysis import case_rows
from .cases import case_table, rows_by_shape
from .excerpts import patch_text, phase_outcome, shared_baseline, source_excerpt, up_to_first_wrong
from .marked_source import source_listing
from .templating import render

_MOST_OTHER_FINDINGS = 12
_PRINTED_IN_MARKDOWN, _PRINTED_IN_HTML = 40, 2000  # lines
# By `Check.passed`: the word, and its class in report.css.
_CHECK_RESULTS = {True: (say("passes"), "passes"), False: (say("fails"), "fails"), None: (say("not checked"), "word")}


def markdown_report(report: Report) -> str:
    """Returns the report as Markdown, short enough to paste into an issue."""
    return render("report.md", printed=_printed(report, _PRINTED_IN_MARKDOWN), **_content(report, neighbours=2))


def html_report(report: Report) -> str:
    """Returns the report as one page, with its drawings, and with no script or outside resource."""
    dtypes, by_shape = rows_by_shape(report)
    return render(
        "report.html",
        listing={} if report.status == "not-checked" else source_listing(report),
        dtypes=dtypes,
        by_shape=by_shape,
        printed=_printed(report, _PRINTED_IN_HTML),
        **_content(report, neighbours=3),
    )


def verification_report(report: Report) -> str:
    """Returns the verdict with its table of cases as Markdown. It has no time in it, so it can be committed."""
    rows = case_table(report)
    dtypes = dict.fromkeys(row.output.dtype for row in rows if row.output and row.output.dtype in STANDARD)
    bounds = (
        f"{dtype} MERE < {STANDARD[dtype]:.2e}, MARE < {MAXIMUM_PER_MEAN * STANDARD[dtype]:.2e}" for dtype in dtypes
    )
    return render(
        "verify.md",
        report=report,
        status=word(report.status),
        rows=rows,
        bounds=listed(bounds, "; "),
        findings=[] if report.status == "not-checked" else report.findings[:_MOST_OTHER_FINDINGS],
        reasons=[case for case in report.cases if case.outcome != "passed" and case.reason],
        printed=_printed(report, _PRINTED_IN_MARKDOWN),
    )


def _printed(report: Report, most: int) -> str:
    lines = report.printed.text.rstrip().split("\n") if report.printed else []
    return "\n".join([*lines[:most], "..."] if len(lines) > most else lines)


def _content(report: Report, neighbours: int) -> dict[str, Any]:
    """Returns the values of the two templates. `neighbours` lines are shown on each side of a cause."""
    findings = [] if report.status == "not-checked" else report.findings
    causes = findings[: max(1, len(report.changes))]
    return {
        "report": report,
        "status": word(report.status),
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
    return say("skipped") if experiment.skipped else word(experiment.outcome)
