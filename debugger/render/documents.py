"""A run of `debug` as Markdown and as one HTML page."""

from typing import Any

from ...core.finding import Finding
from ...core.text import decode
from ..report.model import PHASES, Report
from .analysis import case_rows
from .excerpts import excerpt, up_to_departure
from .templating import render

_MOST_OTHERS = 12
_OUTCOMES = {True: "passes", False: "fails", None: "not checked"}


def markdown_report(report: Report) -> str:
    return render("report.md", **_content(report, neighbours=2))


def html_report(report: Report) -> str:
    return render("report.html", **_content(report, neighbours=5))


def _content(report: Report, neighbours: int) -> dict[str, Any]:
    def with_source(finding: Finding) -> tuple[Finding, list[tuple[int, str]]]:
        return finding, excerpt(report.sources, finding.location, neighbours)

    is_checked = report.status != "not-checked"
    causes = report.findings[: max(1, len(report.changes))] * is_checked
    return {
        "report": report,
        "status": report.status.replace("-", " "),
        "causes": list(map(with_source, causes)),
        "others": report.findings[len(causes) :][:_MOST_OTHERS] * is_checked,
        "case": case_rows(report),
        "phases": [(PHASES.index(phase.name) + 1, phase) for phase in report.phases],
        "steps": up_to_departure([probe for probe in report.probes if probe.matches is not None]),
        "diff": decode(report.patch or b"").replace("\r", ""),
        "checks": [(check.name, _OUTCOMES[check.passed], check.detail) for check in report.checks],
    }
