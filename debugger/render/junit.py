"""JUnit XML, made from the JSON of reports. What is not checked is an error and not a skip, which would pass."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from ..report.batch import OperatorResult
from ..report.to_json import JsonObject

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS_BY_STATUS = {"fail": "failure", "not-checked": "error"}
_TAGS_BY_OUTCOME = {"failed": "failure", "broken": "error", "unsupported": "error", "skipped": "skipped"}


class _TestCase(NamedTuple):
    attributes: dict[str, str]
    tag: str | None = None  # None for a pass
    message: str = ""
    detail: str = ""


def batch_junit(command: str, results: Sequence[OperatorResult]) -> bytes:
    """Returns one suite, with a test case for each operator."""
    cases = []
    for result in results:
        attributes = {"name": result.operator, "classname": result.place, "time": str(result.seconds)}
        cases.append(_verdict(attributes, result.report))
    return _suite(command, cases)


def report_junit(command: str, report: JsonObject) -> bytes:
    """Returns one suite, with a test case for the verdict and one for each test.

    The tests stay out where they would contradict the verdict: those from before a patch that has been applied, and
    other operators' that gave none.
    """
    cases = [_verdict({"name": command, "classname": report["operator"] or ""}, report)]
    for case in report["cases"] if report["status"] != "fixed" else ():
        tag = _TAGS_BY_OUTCOME.get(case["outcome"])
        if tag == "error" and report["status"] == "pass":
            tag = "skipped"
        file, _, name = case["test"].partition("::")
        reason = case["reason"] or ""
        cases.append(_TestCase({"name": name or file, "classname": file}, tag, reason.partition("\n")[0], reason))
    return _suite(command, cases)


def headline(report: JsonObject) -> str:
    """Returns the first error if there is one, and otherwise the first line of the reason or the summary."""
    for finding in report["findings"]:
        if finding["severity"] == "error":
            return f"{finding['file']}:{finding['line']}: {finding['message']}"
    return (report["reason"] or report["summary"]).partition("\n")[0]


def _verdict(attributes: dict[str, str], report: JsonObject) -> _TestCase:
    first = headline(report)
    detail = "\n".join(filter(None, [report["reason"] or first, *report["notes"], report["patch"]]))
    return _TestCase(attributes, _TAGS_BY_STATUS.get(report["status"]), first, detail)


def _suite(command: str, cases: Sequence[_TestCase]) -> bytes:
    counts = Counter(case.tag for case in cases)
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        tests=str(len(cases)),
        failures=str(counts["failure"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
        name=f"ascend-precision {command}",
    )
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", {key: _xml(text) for key, text in case.attributes.items()})
        if case.tag:
            ElementTree.SubElement(element, case.tag, message=_xml(case.message)).text = _xml(case.detail)
    return ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)


def _xml(text: str) -> str:
    return _NOT_XML.sub("?", text)
