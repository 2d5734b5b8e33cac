"""Mistakes of host code: a tiling key with no kernel, the arguments of aclnn, and torch_npu's task queue."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from ....core.finding import Finding, Location, Related
from ....instrument.cpp.program import Program
from ....instrument.cpp.sides import sides_of
from ....instrument.cpp.syntax import Call, Node
from .subject import Subject

_MOST_KEYS_SHOWN = 12
_ARGUMENT_MESSAGES = {
    "float": (
        "{argument} is a float, and {function} takes a double for the attribute {parameter}. The call has no "
        "prototype, so a device reads {meant:g} as 0. Pass a double."
    ),
    "missing-real": (
        "This call leaves out the attribute {parameter}. {function} takes every attribute, optional or not, so a "
        "device reads 0 or garbage for it and never the default. Pass it as a double."
    ),
    "negative-int": (
        "{argument} is narrower than the int64_t that {function} takes for the attribute {parameter}. The call has "
        "no prototype, so a device reads {meant} as {read}. Pass an int64_t."
    ),
    "int-on-stack": (
        "{argument} is narrower than the int64_t that {function} takes for the attribute {parameter}. So late in the "
        "list it goes on the stack, and on an aarch64 host its upper half is garbage. Pass an int64_t."
    ),
    "wide-truth": (
        "{argument} is an integer, and {function} takes a bool for the attribute {parameter}. The call has no "
        "prototype, so a device reads only the low byte, which is 0. Pass a bool."
    ),
    "type": "{argument} is of type {given_type}, and arrives where {function} takes {parameter}.",
    "count": (
        "This call's arguments do not match the parameters of {function}, so those after the mismatch arrive in the "
        "wrong places. Pass every input, then every attribute in its own type, then every output."
    ),
}
_QUEUE = "torch_npu hands its operators and custom handlers to the stream from another thread, some time later."


def no_kernel(subject: Subject) -> Finding:
    program, facts = subject.program, subject.hazard.facts
    key, keys, ignored = facts["key"], facts["keys"].split(), facts["ignored"]
    tests = [call for file in program.kernel_files for call in file.root.calls() if call.name.startswith("TILING_KEY_")]
    setters = [call for call in _host_calls(program) if call.name == "SetTilingKey" and call.arguments]
    # One that sets another number, or is written as one, cannot be it.
    setters = [call for call in setters if call.arguments[0].kind != "number_literal" or _is(call.arguments[0], key)]
    setters.sort(key=lambda call: not any(_is(node, key) for node in call.arguments[0].walk()))
    listed = ", ".join(keys[:_MOST_KEYS_SHOWN]) + (" and more" if len(keys) > _MOST_KEYS_SHOWN else "")
    message = (
        f"The tiling key is {key}, and a kernel is built only for {listed}. A device refuses the launch with 361001."
    )
    evidence = (
        "The vendor's build makes one kernel for each number that is written in a TILING_KEY_IS, or for key 0 if there "
        "is none. An `else` makes none."
    )
    places = [Related(call.node.location, "the key is set here") for call in setters[:1]]
    places += [Related(call.node.location, "the kernel's keys are written here") for call in tests[:1]]
    if ignored:
        message += f" TILING_KEY_IS({ignored}) does not count: write a plain number, or a macro for one."
        named = [
            call for call in tests if any(argument.compact == ignored.replace(" ", "") for argument in call.arguments)
        ]
        places[:0] = [Related(call.node.location, "") for call in named[:1]]
    place = places[0].location if places else _launch_place(program)
    related = tuple(entry for entry in places if entry.location != place)
    return Finding("tiling-key", "error", place, message, (evidence,), related)


def wrong_argument(subject: Subject) -> Finding:
    program, facts = subject.program, subject.hazard.facts
    function = f"aclnn{facts['operator']}GetWorkspaceSize"
    call, arguments = _aclnn_call(program, facts)
    position = facts.get("position", 0)
    is_known = "position" in facts and len(arguments) == len(facts["given"])
    message = _ARGUMENT_MESSAGES[facts["cause"]].format(
        function=function,
        argument=f"`{arguments[position].code}`" if is_known else f"Argument {position + 1}",
        given_type="".join(facts["given"][position : position + 1]),
        **facts,
    )
    evidence = [
        f"By the OpDef it takes ({', '.join(f'{kind} {name}' for kind, name in facts['takes'])}).",
        f"The call passes ({', '.join(facts['given'])}).",
    ]
    if not subject.hazard.is_error:
        evidence.append("In this call the tiling function decides the same either way.")
    variable = program.resolve(arguments[position]) if is_known else None
    place = call.node.location if call else _launch_place(program)
    declared = [Related(variable.declarator.location, "its type is chosen here")] if variable else []
    related = tuple(entry for entry in declared if entry.location != place)
    severity = "error" if subject.hazard.is_error else "warning"
    # For a misread attribute, the tiling function was run again with only that one changed.
    is_confirmed = subject.hazard.is_error and facts["cause"] not in ("type", "count")
    return Finding("binding-arguments", severity, place, message, tuple(evidence), related, confirmed=is_confirmed)


def queue_overtaken(subject: Subject) -> Finding:
    facts = subject.hazard.facts
    task = facts["task"].partition("@")[0]
    role = "writes one of its tensors" if facts["task_writes"] else "reads a tensor that it writes"
    fetched, launched = _noted_place(subject), _launch_place(subject.program, facts["kernel"])
    message = f"The kernel is launched directly, and can reach the stream before the queued {task} that {role}. "
    if fetched:
        message += "stream(false) does not wait for the task queue: call stream(true) just before the launch."
    else:
        message += "Fetch the stream after that, with stream(true), or launch from OpCommand::RunOpApi."
    related = (Related(launched, "the kernel is launched here"),) if fetched not in (None, launched) else ()
    return Finding("task-queue", "error", fetched or launched, message, (_QUEUE,), related)


def direct_launch(subject: Subject) -> Finding:
    message = (
        "The kernel is launched directly on stream(false), so it can overtake a queued operator with which the "
        "caller has just made its input. Call stream(true), or launch from OpCommand::RunOpApi."
    )
    place = _noted_place(subject) or _launch_place(subject.program, subject.hazard.facts["kernel"])
    return Finding("task-queue", "warning", place, message, (_QUEUE,))


def dead_capture(subject: Subject) -> Finding:
    queued = _noted_place(subject) or _launch_place(subject.program)
    message = (
        "This handler reads a local variable through a captured reference or pointer, and may run after the function "
        "has returned. Capture the values themselves."
    )
    handler = _handler_at(subject.program, queued)
    place = handler.location if handler else queued
    related = (Related(queued, "it is queued here"),) if place != queued else ()
    return Finding("task-queue", "error", place, message, (_QUEUE,), related)


def _is(node: Node, number: int) -> bool:
    return node.kind == "number_literal" and node.text.rstrip("uUlL") == str(number)


def _host_calls(program: Program) -> Iterator[Call]:
    """Yields those of the operator's own files first. A binding may lie outside its folder."""
    yield from (call for file in program.host_files for call in file.root.calls())
    for path, data in program.sources.items():
        if not program.operator.owns(path):
            host, other = sides_of(program.operator, path, data)
            yield from (call for file in (host, other) if file for call in file.root.calls())


def _aclnn_call(program: Program, facts: dict[str, Any]) -> tuple[Call | None, Sequence[Node]]:
    """Finds the call of the operator that best fits what was passed, with the arguments that are the operator's."""
    api = f"aclnn{facts['operator']}"
    found: list[tuple[Call, Sequence[Node]]] = []
    for call in _host_calls(program):
        if call.name == f"{api}GetWorkspaceSize":
            found.append((call, call.arguments[:-2]))
        elif call.arguments and call.arguments[0].text.strip('"') == api:
            found.append((call, call.arguments[1:]))

    def distance(entry: tuple[Call, Sequence[Node]]) -> tuple[bool, bool]:
        written = ",".join(argument.compact for argument in entry[1])
        return written != "".join(facts["written"].split()), len(entry[1]) != len(facts["given"])

    return min(found, key=distance, default=(None, ()))


def _noted_place(subject: Subject) -> Location | None:
    facts = subject.hazard.facts
    path = os.path.normpath(facts.get("file", ""))
    return Location(path, facts["line"]) if path in subject.program.sources else None


def _launch_place(program: Program, kernel: str = "") -> Location:
    if program.launches:
        return min(program.launches, key=lambda launch: launch.kernel != kernel).call.node.location
    return Location([*program.host_files, *program.kernel_files][0].path, 1)


def _handler_at(program: Program, place: Location) -> Node | None:
    """Finds the lambda that the call on this line queues, unless a macro hides it."""
    for call in _host_calls(program):
        if call.name.startswith(("RunOpApi", "SetCustomHandler")) and call.node.spans(place):
            for argument in call.arguments:
                variable = program.resolve(argument)
                value = variable.initialiser if variable else argument
                if value and value.kind == "lambda_expression":
                    return value
    return None
