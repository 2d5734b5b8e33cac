"""The results of `--all`, for the terminal and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from ...core.messages import say
from ..report.batch import Batch, OperatorResult
from .page import Page
from .terminal import status_label

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# An operator that was not checked is an error and not a skip, so that it cannot be taken for a pass.
_JUNIT_TAGS = {"fail": "failure", "not-checked": "error"}


def print_batch(batch: Batch) -> None:
    """Prints a line for each operator, those that need attention first."""
    page = Page()
    page.paragraph(batch.summary, indent=0, label=status_label(batch.status))
    page.blank_line()
    width = max(len(result.status) for result in batch.results)
    for result in sorted(batch.results, key=lambda result: result.status in ("pass", "fixed")):
        line = result.operator if result.status == "pass" else f"{result.operator}: {_headline(result)}"
        page.paragraph(line, label=status_label(result.status, width))
    page.heading(say("Saved"))
    page.table(batch.files.items())


def junit_xml(command: str, results: Sequence[OperatorResult]) -> bytes:
    """Returns one suite, with a test case for each operator."""
    counts = Counter(result.status for result in results)
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        tests=str(len(results)),
        failures=str(counts["fail"]),
        errors=str(counts["not-checked"]),
        name=f"ascend-precision {command}",
    )
    for result in results:
        case = ElementTree.SubElement(
            suite, "testcase", name=_xml(result.operator), classname=_xml(result.place), time=str(result.seconds)
        )
        if tag := _JUNIT_TAGS.get(result.status):
            headline = _headline(result)
            detail = ElementTree.SubElement(case, tag, message=_xml(headline))
            detail.text = _xml("\n".join([result.report["reason"] or headline, *result.report["notes"]]))
    return ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)


def _headline(result: OperatorResult) -> str:
    """Returns the operator's first error if it has one, and otherwise the first line of its reason or summary."""
    for finding in result.report["findings"]:
        if finding["severity"] == "error":
            return f"{finding['file']}:{finding['line']}: {finding['message']}"
    return (result.report["reason"] or result.report["summary"]).partition("\n")[0]


def _xml(text: str) -> str:
    return _NOT_XML.sub("?", text)
