"""Findings as SARIF 2.1.0, for code scanning. It is made from the JSON of reports."""

from collections.abc import Sequence
from importlib.metadata import version
from urllib.parse import quote

from ...core.kinds.kind import kind_named
from ...core.kinds.run import TEST_FAILURE
from ...core.language import preference, worded_in
from ...phases.review.review import explain, rule_modules
from ..report.to_json import JsonObject
from .review import rule_summary


def sarif_log(reports: Sequence[JsonObject]) -> JsonObject:
    """Returns a log of one run. It describes every rule of the review, and each kind of fault that was found."""
    results = [result for report in reports for result in _results_of(report)]
    with worded_in(preference.json):
        rules = {name: _rule(name, rule_summary(name), explain(name)) for name in rule_modules()}
        for name in (result["ruleId"] for result in results if result["ruleId"] not in rules):
            lessons = [str(lesson) for lesson in kind_named(name).lessons]
            rules[name] = _rule(name, name, "\n\n".join(lessons))
    notifications = [{"level": "error", "message": _message(one["reason"])} for one in reports if one["reason"]]
    notifications += [{"level": "note", "message": _message(note)} for one in reports for note in one["notes"]]
    is_checked = all(report["status"] != "not-checked" for report in reports)
    driver = {"name": "ascend-precision", "version": version("ascend-precision"), "rules": list(rules.values())}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": is_checked, "toolExecutionNotifications": notifications}],
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(name: str, summary: str, explanation: str) -> JsonObject:
    return {"id": name, "shortDescription": {"text": summary}, "help": {"text": explanation}}


def _results_of(report: JsonObject) -> list[JsonObject]:
    """Returns the findings that stand. A failure with no line to blame is placed in its test's file."""
    findings = report["findings"]
    if report["status"] == "fixed":
        return []  # their lines have just been changed
    if report["status"] == "fail" and not any(finding["severity"] == "error" for finding in findings):
        failures = [_failure(case) for case in report["cases"] if case["outcome"] == "failed"]
        return [*failures, *map(_result, findings)]
    return [_result(finding) for finding in findings]


def _failure(case: JsonObject) -> JsonObject:
    return {
        "ruleId": TEST_FAILURE.name,
        "level": "error",
        "message": _message(f"{case['test']}: {case['reason']}"),
        "locations": [_place({"file": case["test"].partition("::")[0], "line": 1})],
    }


def _result(finding: JsonObject) -> JsonObject:
    related = [
        _place(entry) | {"id": number, "message": _message(entry["message"])}
        for number, entry in enumerate(finding["related"])
    ]
    return {
        "ruleId": finding["rule"] or finding["kind"],
        "level": finding["severity"],
        "message": _message(finding["message"]),
        "locations": [_place(finding)],
        "relatedLocations": related,
    }


def _message(text: str) -> JsonObject:
    """Escapes a message. SARIF reads braces as placeholders, and `[text](target)` as a link."""
    text = text.replace("{", "{{").replace("}", "}}")
    if "](" in text:
        text = text.replace("[", "\\[").replace("]", "\\]")
    return {"text": text}


def _place(placed: JsonObject) -> JsonObject:
    file = {"uri": quote(placed["file"], errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": max(placed["line"], 1)}}}
