"""The review's findings as SARIF 2.1.0, for code scanning."""

from importlib.metadata import version
from urllib.parse import quote

from ...core.finding import Finding, Location
from ...core.messages import Message
from ...phases.review.review import explain, rule_modules
from ..report.model import Report
from ..report.to_json import JsonObject, json_value
from .review import rule_summary


def sarif_log(report: Report) -> JsonObject:
    """Returns a log of one run, which describes every rule."""
    rules = [
        {"id": name, "shortDescription": {"text": rule_summary(name)}, "help": {"text": explain(name)}}
        for name in rule_modules()
    ]
    notifications = [{"level": "note", "message": {"text": note}} for note in report.notes]
    run = {
        "tool": {"driver": {"name": "ascend-precision", "version": version("ascend-precision"), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(finding) for finding in report.findings],
    }
    return json_value({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _result(finding: Finding) -> JsonObject:
    related = [
        _place(entry.location) | {"id": number, "message": _message(entry.message)}
        for number, entry in enumerate(finding.related)
    ]
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": _message(finding.message),
        "locations": [_place(finding.location)],
        "relatedLocations": related,
    }


def _message(message: Message) -> JsonObject:
    """Escapes a message. SARIF reads braces as placeholders, and `[text](target)` as a link."""
    text = str(message).replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("[", "\\[").replace("]", "\\]")
    return {"text": text}


def _place(location: Location) -> JsonObject:
    file = {"uri": quote(location.file, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": location.line}}}
