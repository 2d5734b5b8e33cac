"""Findings for a failure that no phase can place: one with no launch, no saved case, or an output of the wrong form."""

import re

from ....core.case import OutputMismatch
from ....core.finding import Finding, Location, Related
from ....core.kinds.host import HOST_CHECK
from ....core.kinds.ordering import HANG
from ....core.kinds.run import CRASH, TEST_FAILURE
from ....core.messages import say
from ....core.trial import TestResult
from ....instrument.ascendc.outputs import is_sized_by_data, makers_of
from ....instrument.cpp.byte_view import readable
from ....instrument.cpp.flow import definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node

_KIND_BY_ABRUPT_END = {"crash": CRASH, "division": CRASH, "timeout": HANG, None: TEST_FAILURE}
_DIVIDES = re.compile("(?i)div|ceil|align|round")  # in the name of a helper
_MOST_DIVISIONS = 3  # that are named beside the first


def finding_for_failure(program: Program, failure: TestResult) -> Finding:
    """Places a failure at the output's allocation, the host's check that raised it, its store, or else the launch."""
    mismatch = failure.case.output_mismatch if failure.case else None
    if mismatch and not is_sized_by_data(program, mismatch.position):
        return _output_mismatch(program, mismatch, failure)
    if check := _raising_check(program, failure.error_text):
        message = say("This check refuses the test's inputs: {words}", words=failure.message)
        return Finding(HOST_CHECK, "error", check, message)
    if failure.abrupt_end == "division" and (divisions := _divisions_by_a_variable(program)):
        first, *others = divisions
        message = say("The host divides an integer by zero, perhaps by `{divisor}`.", divisor=first.code)
        related = tuple(Related(one.location, say("or by `{divisor}`", divisor=one.code)) for one in others)
        return Finding(CRASH, "error", first.location, message, related=related[:_MOST_DIVISIONS])
    message = say("{test} fails, and the line at fault was not found: {how}", test=failure.test, how=failure.message)
    return Finding(
        _KIND_BY_ABRUPT_END[failure.abrupt_end], "error", _store_place(failure) or launch_place(program), message
    )


def _divisions_by_a_variable(program: Program) -> list[Node]:
    """Returns the host's divisors that are no constants. Those that come from a quotient, which may be 0, are first."""
    operations = (node for file in program.host_files for node in file.root.find("binary_expression"))
    divisors = [node["right"] for node in operations if node.operator in ("/", "%")]
    helpers = (call for file in program.host_files for call in file.root.calls() if _DIVIDES.search(call.name))
    divisors += [call.arguments[1] for call in helpers if len(call.arguments) == 2]
    varying = [one for one in divisors if any(not variable.is_constant for _, variable in program.uses(one))]
    whole = [one for one in varying if program.category_of(one) != "real"]
    return sorted(whole, key=lambda one: not any("/" in origin.text for origin in definitions(program, one)))


def _store_place(failure: TestResult) -> Location | None:
    """Returns the line that stored the wrong elements of an unfinished call, if only one has stored anything."""
    if not (failure.partial_check and failure.partial_check.wrong):
        return None
    places = {store.site.location for launch in failure.launches for store in launch.stores}
    return places.pop() if len(places) == 1 else None


def launch_place(program: Program) -> Location:
    """Returns the line that launches the kernel, or the first of the host code if there is none."""
    if program.launches:
        return program.launches[0].call.node.location
    return Location(program.host_files[0].path, 1)


def _raising_check(program: Program, error_text: str) -> Location | None:
    """Returns the line of the TORCH_CHECK whose strings are all in the error, which the host code worded."""
    for file in program.host_files:
        for call in file.root.calls():
            if call.name != "TORCH_CHECK":
                continue
            literals = [readable(node.text.strip('"')) for node in call.node.find("string_literal")]
            if error_text and literals and all(literal.strip() in error_text for literal in literals):
                return call.node.location
    return None


def _output_mismatch(program: Program, mismatch: OutputMismatch, failure: TestResult) -> Finding:
    evidence = (say("The test says: {words}", words=failure.message),)
    makers = makers_of(program, mismatch.position)
    if not makers:
        message = say(
            "Look where the binding makes the output, which is not in these sources: {mismatch}.",
            mismatch=mismatch.description,
        )
        return Finding(mismatch.kind, "error", launch_place(program), message, evidence)
    related = tuple(Related(call.node.location, say("it has a part in the output too")) for call in makers[1:2])
    message = say("As it is made here, {mismatch}.", mismatch=mismatch.description)
    return Finding(mismatch.kind, "error", makers[0].node.location, message, evidence, related)
