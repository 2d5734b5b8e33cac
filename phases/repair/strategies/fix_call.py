"""Host code calls its kernel as a device needs it: with the OpDef's types, a key that is built, and in its turn."""

from collections.abc import Iterator
from typing import Any

from ....core.finding import Finding
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import Edit, replace
from ..candidate import Candidate, Situation

# By the way in which an argument is misread: the type that it must have.
_WIDE_TYPES = {"float": "double", "negative-int": "int64_t", "int-on-stack": "int64_t"}
# What changes, and the edits that do it.
_Remedy = tuple[str, tuple[Edit, ...]]


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    for finding in situation.evidence.findings:
        if finding.severity != "error":
            continue
        if finding.kind == "binding-arguments":
            remedies = _widened(program, finding, [hazard.facts for hazard in situation.hazards("wrong-argument")])
        elif finding.kind == "tiling-key":
            remedies = _with_a_kernel(program, situation.hazards("no-kernel")[0].facts)
        elif finding.kind == "task-queue":
            remedies = _in_turn(program, finding)
        else:
            continue
        for change, edits in remedies:
            yield Candidate(finding.kind, finding.location, finding.message, change, edits, finding.related)


def _calls_at(program: Program, finding: Finding) -> list[Call]:
    return [call for file in program.host_files for call in file.root.calls() if call.node.spans(finding.location)]


def _widened(program: Program, finding: Finding, mistakes: list[dict[str, Any]]) -> Iterator[_Remedy]:
    """The helper macros take their arguments by reference, so it is the variables that change."""
    edits: dict[Edit, None] = {}
    for facts in mistakes:
        if facts["cause"] not in _WIDE_TYPES:
            return
        for call in _calls_at(program, finding):
            if len(call.arguments) == len(facts["given"]) + 1:
                variable = program.resolve(call.arguments[facts["position"] + 1])
                if variable and not variable.is_parameter:
                    edits[replace(variable.type, _WIDE_TYPES[facts["cause"]])] = None
    if edits:
        yield "Declare each such variable with the type that the operator takes.", tuple(edits)


def _with_a_kernel(program: Program, facts: dict[str, Any]) -> Iterator[_Remedy]:
    key, built = facts["key"], facts["keys"].split()
    tests = [call for call in program.kernel_calls if call.name == "TILING_KEY_IS" and call.arguments]
    if facts["ignored"]:
        for test in tests:
            variable = program.resolve(test.arguments[0])
            if variable and variable.initialiser and variable.initialiser.text == str(key):
                yield "Write the key as a number.", _as_numbers(program, tests)
                return
    branches = [test.node.enclosing("if_statement") for test in tests]
    rests = [branch["alternative"].children[-1] for branch in branches if branch and "alternative" in branch.fields]
    if bare := [rest for rest in dict.fromkeys(rests) if rest.kind != "if_statement"]:
        edit = Edit(bare[0].file.path, bare[0].start, bare[0].start, f"if (TILING_KEY_IS({key})) ")
        yield "Name the key in the `else` that handles it.", (edit,)
    setters = [call for file in program.host_files for call in file.root.calls() if call.name == "SetTilingKey"]
    if len(built) == 1 and len(setters) == 1 and setters[0].arguments[0].kind == "number_literal":
        yield f"Set the key {built[0]}.", (replace(setters[0].arguments[0], built[0]),)


def _as_numbers(program: Program, tests: list[Call]) -> tuple[Edit, ...]:
    variables = ((test.arguments[0], program.resolve(test.arguments[0])) for test in tests)
    values = ((name, variable.initialiser) for name, variable in variables if variable)
    return tuple(replace(name, value.text) for name, value in values if value and value.kind == "number_literal")


def _in_turn(program: Program, finding: Finding) -> Iterator[_Remedy]:
    for call in _calls_at(program, finding):
        if call.name == "stream" and [argument.text for argument in call.arguments] == ["false"]:
            yield "Wait for the task queue, with `stream(true)`.", (replace(call.arguments[0], "true"),)
    for captures in (node for file in program.host_files for node in file.root.find("lambda_capture_specifier")):
        if captures.location == finding.location and "&" in captures.text:
            by_value = "[=]" if captures.compact.startswith(("[&]", "[&,")) else captures.text.replace("&", "")
            yield "Capture by value.", (replace(captures, by_value),)
