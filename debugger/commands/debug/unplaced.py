"""Findings for a failure that no phase can place: one with no launch, no saved case, or an output of the wrong form."""

from ....core.case import OutputMismatch
from ....core.finding import Finding, Location, Related
from ....core.kinds.host import HOST_CHECK
from ....core.kinds.ordering import HANG
from ....core.kinds.run import CRASH, TEST_FAILURE
from ....core.messages import say
from ....core.trial import TestResult
from ....instrument.ascendc.outputs import is_sized_by_data, makers_of
from ....instrument.cpp.byte_view import readable
from ....instrument.cpp.program import Program

_KIND_BY_ABRUPT_END = {"crash": CRASH, "timeout": HANG, None: TEST_FAILURE}


def finding_for_failure(program: Program, failure: TestResult) -> Finding:
    """Places a failure at the output's allocation, the host's check that raised it, its store, or else the launch."""
    mismatch = failure.case.output_mismatch if failure.case else None
    if mismatch and not is_sized_by_data(program, mismatch.position):
        return _output_mismatch(program, mismatch, failure)
    if check := _raising_check(program, failure.error_text):
        message = say("This check refuses the test's inputs: {words}", words=failure.message)
        return Finding(HOST_CHECK, "error", check, message)
    message = say("{test} fails, and the line at fault was not found: {how}", test=failure.test, how=failure.message)
    return Finding(
        _KIND_BY_ABRUPT_END[failure.abrupt_end], "error", _store_place(failure) or launch_place(program), message
    )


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
