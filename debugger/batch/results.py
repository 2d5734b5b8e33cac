"""What a batch leaves behind: JSON Lines, which are also its record of progress, and JUnit XML."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

from .tasks import Result

FORMAT = 1
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def as_line(result: Result) -> bytes:
    return json.dumps({"format": FORMAT, "status": result.status, **asdict(result)}).encode() + b"\n"


def read_lines(path: Path) -> list[Result]:
    """A line that an interruption cut short is passed over."""
    results = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            entry = json.loads(line)
            if entry["format"] == FORMAT:
                results.append(Result(*(entry[name] for name in Result.__dataclass_fields__)))
        except (ValueError, KeyError, TypeError):
            continue
    return results


def as_junit(command: str, results: Sequence[Result]) -> bytes:
    """An operator that was not checked is an error and not a skip, so that it cannot be taken for a pass."""
    counts = Counter(result.status for result in results)
    totals = {"tests": len(results), "failures": counts["fail"], "errors": counts["not-checked"]}
    suite = ElementTree.Element(
        "testsuite", {key: str(n) for key, n in totals.items()}, name=f"ascend-precision {command}"
    )
    for result in results:
        name, place, line = (_NOT_XML.sub("?", text) for text in (result.operator, result.place, result.line))
        case = ElementTree.SubElement(suite, "testcase", name=name, classname=place, time=str(result.seconds))
        if tag := {"fail": "failure", "not-checked": "error"}.get(result.status):
            detail = ElementTree.SubElement(case, tag, message=line)
            detail.text = _NOT_XML.sub("?", "\n".join([result.report["reason"] or line, *result.report["notes"]]))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    return ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
