"""Host code calls its kernel as a device needs it: with the OpDef's types, a key that is built, and in its turn."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....core.finding import Finding
from ....core.kinds.host import BINDING_ARGUMENTS, NO_KERNEL, TASK_QUEUE, TILING_KEY, WRONG_ARGUMENT
from ....core.messages import Message, say
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import Edit, replace
from ..candidate import Candidate, Situation

# By the way in which an argument is misread: the type that it must have.
_WIDE_TYPES = {"float": "double", "negative-int": "int64_t", "int-on-stack": "int64_t"}


@dataclass(frozen=True)
class _Remedy:
    change: Message
    edits: tuple[Edit, ...]


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields remedies for the run's errors in calling the kernel. Each keeps the finding's own line and words."""
    remedies = {BINDING_ARGUMENTS: _widen_arguments, TILING_KEY: _provide_kernel, TASK_QUEUE: _launch_in_turn}
    for finding in situation.evidence.findings:
        if finding.severity != "error" or finding.kind not in remedies:
            continue
        for remedy in remedies[finding.kind](situation, finding):
            yield Candidate(
                finding.kind, finding.location, finding.message, remedy.change, remedy.edits, related=finding.related
            )


def _host_calls(program: Program) -> list[Call]:
    return [call for file in program.host_files for call in file.root.calls()]


def _widen_arguments(situation: Situation, finding: Finding) -> Iterator[_Remedy]:
    """Retypes the variables that are passed, since the helper macros take their arguments by reference."""
    program = situation.program
    calls = [call for call in _host_calls(program) if call.node.spans(finding.location)]
    edits = []
    for hazard in situation.hazards(WRONG_ARGUMENT):
        wide_type = _WIDE_TYPES.get(hazard.facts["cause"])
        if wide_type is None:
            return
        for call in calls:
            arguments = call.arguments[1:]  # the macro takes the operator's name first
            if not call.arguments or len(arguments) != len(hazard.facts["given"]):
                continue
            variable = program.resolve(arguments[hazard.facts["position"]])
            if variable and not variable.is_parameter:
                edits.append(replace(variable.type, wide_type))
                value = variable.initialiser
                if value and value.compact == f"static_cast<{variable.type.compact}>({value.stripped().compact})":
                    edits.append(replace(value, value.stripped().text))
    if edits:
        change = say("Declare each such variable with the type that the operator takes.")
        yield _Remedy(change, tuple(dict.fromkeys(edits)))


def _provide_kernel(situation: Situation, finding: Finding) -> Iterator[_Remedy]:
    """Makes the tiling key that the host sets one that a kernel is built for."""
    program, facts = situation.program, situation.hazards(NO_KERNEL)[0].facts
    key, built = facts["key"], facts["keys"].split()
    tests = [call for call in program.kernel_calls if call.name == "TILING_KEY_IS" and call.arguments]

    # The device build sees only keys that are written as numbers or macros.
    constants = _constants_tested(program, tests)
    if facts["ignored"] and any(value.text == str(key) for value in constants.values()):
        edits = tuple(replace(name, value.text) for name, value in constants.items() if value.kind == "number_literal")
        yield _Remedy(say("Write the key as a number."), edits)
        return

    if fallback := _plain_else(tests):
        edit = Edit(fallback.file.path, fallback.start, fallback.start, f"if (TILING_KEY_IS({key})) ")
        yield _Remedy(say("Name the key in the `else` that handles it."), (edit,))
    setters = [call for call in _host_calls(program) if call.name == "SetTilingKey"]
    if len(built) == 1 and len(setters) == 1 and setters[0].arguments[0].kind == "number_literal":
        yield _Remedy(say("Set the key {key}.", key=built[0]), (replace(setters[0].arguments[0], built[0]),))


def _constants_tested(program: Program, tests: list[Call]) -> dict[Node, Node]:
    """Maps each key that is tested by a variable's name to that variable's value."""
    constants = {}
    for test in tests:
        variable = program.resolve(test.arguments[0])
        if variable and variable.initialiser:
            constants[test.arguments[0]] = variable.initialiser
    return constants


def _plain_else(tests: list[Call]) -> Node | None:
    """Returns the body of the first `else` after a test of the key that has no test of its own."""
    for test in tests:
        branch = test.node.enclosing("if_statement")
        if branch and "alternative" in branch.fields:
            body = branch["alternative"].children[-1]
            if body.kind != "if_statement":
                return body
    return None


def _launch_in_turn(situation: Situation, finding: Finding) -> Iterator[_Remedy]:
    """Makes a launch wait for torch_npu's task queue, or makes a queued handler keep its own values."""
    program = situation.program
    for call in _host_calls(program):
        skips_the_queue = call.name == "stream" and [argument.text for argument in call.arguments] == ["false"]
        if skips_the_queue and call.node.spans(finding.location):
            yield _Remedy(say("Wait for the task queue, with `stream(true)`."), (replace(call.arguments[0], "true"),))
    for file in program.host_files:
        for captures in file.root.find("lambda_capture_specifier"):
            if captures.location == finding.location and "&" in captures.text:
                is_by_default = captures.compact.startswith(("[&]", "[&,"))
                by_value = "[=]" if is_by_default else captures.text.replace("&", "")
                yield _Remedy(say("Capture by value."), (replace(captures, by_value),))
