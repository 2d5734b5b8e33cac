"""Findings, repairs and reports that are made up, for testing what ranks and prints them."""

from ascend_precision.core.finding import Finding, Location
from ascend_precision.core.kinds.tiling import GM_OFFSET
from ascend_precision.core.messages import say, verbatim
from ascend_precision.debugger.report.model import Report
from ascend_precision.phases.repair.candidate import Candidate
from ascend_precision.phases.repair.proof.checks import Criterion
from ascend_precision.phases.repair.proof.proof import Proof
from ascend_precision.phases.repair.repair import Repair

from .scripted_backend import KERNEL

HOSTILE = "</pre><script>alert(1)</script> ``` [red]x[/red] [y](z) {{ 7 * 7 }} 注释"


def at(line):
    return Location(KERNEL, line)


def finding_of(kind, line, severity="error", text="Something is wrong.", **fields):
    return Finding(kind, severity, at(line), verbatim(text), **fields)


def repair_of(line, sources=None, results=(), objection=None, is_partial_fix=False, **fields):
    """Returns a repair of an offset. Its proof passes, but for the tests in `results` and an objection."""
    candidate = Candidate(GM_OFFSET, at(line), say("The offset is wrong."), verbatim(f"Edit {line}."), (), **fields)
    case = Criterion.FAILING_CASE.failed if is_partial_fix else Criterion.FAILING_CASE.passed
    tests = Criterion.FULL_TEST.failed if any(result.is_failure for result in results) else Criterion.FULL_TEST.passed
    checks = [case(say("the case")), tests(say("the tests"))]
    if objection:
        checks.append(Criterion.NEARBY_SHAPES.failed(verbatim(objection)))
    return Repair(candidate, sources or {}, Proof(checks, list(results)), None, is_partial_fix=is_partial_fix)


def patched_report(comment="", message="The offset `tile` lacks its length.", **fields):
    """Returns the report of a confirmed fault in line 2 of the kernel, with a verified patch."""
    kernel = f"void Process() {{\n    Copy(x[tile]);  // {comment}\n}}\n"
    values = {
        "status": "fail",
        "summary": say("fails 1 of 2 tests on the emulator"),
        "findings": [finding_of(GM_OFFSET, 2, text=message, evidence=(verbatim(message),), confirmed=True)],
        "sources": {KERNEL: kernel.encode()},
        "patched": {KERNEL: kernel.replace("x[tile]", "x[tile * length]").encode()},
        "changes": [say("Multiply by the length.")],
        "checks": [Criterion.FULL_TEST.passed(say("2 pass")), Criterion.OTHER_VALUES.not_checked(say("no reference"))],
        "verification": "existing-tests-only",
    }
    return Report("op", **(values | fields))
