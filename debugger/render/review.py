"""The review's checklist and rules for the terminal, and its findings as SARIF."""

import difflib
from collections import defaultdict
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from rich.text import Text

from ...core.errors import NotChecked
from ...core.finding import Finding, Location
from ...phases.review.review import explain, rule_modules
from ..report.model import Report
from .page import Page, plain

_STYLES = {"clear": "green", "suspect": "yellow", "dismissed": "cyan", "not-checked": "dim"}


def print_checklist(page: Page, report: Report, in_full: bool) -> None:
    """Inside `debug`, only what the review suspected, and what the run made of it."""
    if report.formulas and (in_full or any(finding.kind == "formula" for finding in report.findings)):
        page.heading("Formula")
        page.table(report.formulas.items())
    items = [item for item in report.checklist if in_full or item.state in ("suspect", "dismissed")]
    if items:
        page.heading("Checklist", "" if in_full else "(the items that are not clear)")
    page.table(
        (plain(item.state.replace("-", " "), _STYLES[item.state]), Text.assemble(item.item, (f" ({item.rule})", "dim")))
        for item in items
    )
    reasons = defaultdict(list)
    for item in (item for item in items if item.reason):
        reasons[item.reason].append(item.rule)
    if reasons:
        page.heading("Not checked, because")
    for reason, rules in reasons.items():
        page.paragraph(f"{reason} ({', '.join(rules) if len(rules) < 4 else f'{len(rules)} rules'})", label="- ")


def print_rules(name: str | None) -> None:
    page = Page()
    if name is None:
        page.table((rule, _summary(rule)) for rule in rule_modules())
        page.console.print()
        page.paragraph("Read one with `ascend-precision review --explain RULE`.", 0)
    elif name in rule_modules():
        _, *prose, _, _, _, _ = parts = explain(name).split("\n\n")
        for part in parts:
            page.paragraph(" ".join(part.split()), 0) if part in prose else page.verbatim(plain(part.rstrip()))
            page.console.print()
    else:
        near = difflib.get_close_matches(name, rule_modules(), 1)
        remedy = f"Did you mean {near[0]}?" if near else "`review --explain` lists them."
        raise NotChecked(f"No rule is named {name!r}. {remedy}")


def _summary(rule: str) -> str:
    return explain(rule).split("\n\n")[1]


def sarif_log(report: Report) -> dict[str, Any]:
    rules = [
        {"id": name, "shortDescription": {"text": _summary(name)}, "help": {"text": explain(name)}}
        for name in rule_modules()
    ]
    notifications = [{"level": "note", "message": {"text": note}} for note in report.notes]
    run = {
        "tool": {"driver": {"name": "ascend-precision", "version": version("ascend-precision"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(finding) for finding in report.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": _as_text(finding.message)},
        "locations": [_place(finding.location)],
        "relatedLocations": [
            _place(entry.location) | {"id": number, "message": {"text": _as_text(entry.message)}}
            for number, entry in enumerate(finding.related)
        ],
    }


def _as_text(message: str) -> str:
    """SARIF reads braces as placeholders, and `[text](target)` as a link."""
    message = message.replace("{", "{{").replace("}", "}}")
    return message.replace("[", "\\[").replace("]", "\\]") if "](" in message else message


def _place(location: Location) -> dict[str, Any]:
    file = {"uri": quote(location.file, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": location.line}}}
