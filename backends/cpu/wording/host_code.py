"""Mistakes of host code: a tiling key with no kernel, the arguments of aclnn, and torch_npu's task queue.

Host code has no line table, so these find their lines in the source, from the hazard's facts.
"""

import os
from collections.abc import Sequence
from typing import Any

from ....core.finding import Finding, Location, Related
from ....core.messages import NOTHING, Message, Template, listed, say, sentences, verbatim
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from .context import HazardContext

# A templated kernel may have hundreds of keys.
_MOST_KEYS_SHOWN = 12
# By the cause that the operator framework gives.
ARGUMENT_WORDING = {
    "float": Template(
        "{argument} is a float, and {function} takes a double for the attribute {parameter}. The call has no "
        "prototype, so a device reads {meant:g} as 0. Pass a double."
    ),
    "missing-real": Template(
        "This call leaves out the attribute {parameter}. {function} takes every attribute, optional or not, so a "
        "device reads 0 or garbage for it and never the default. Pass it as a double."
    ),
    "negative-int": Template(
        "{argument} is narrower than the int64_t that {function} takes for the attribute {parameter}. The call has "
        "no prototype, so a device reads {meant} as {read}. Pass an int64_t."
    ),
    "int-on-stack": Template(
        "{argument} is narrower than the int64_t that {function} takes for the attribute {parameter}. So late in the "
        "list it goes on the stack, and on an aarch64 host its upper half is garbage. Pass an int64_t."
    ),
    "wide-truth": Template(
        "{argument} is an integer, and {function} takes a bool for the attribute {parameter}. The call has no "
        "prototype, so a device reads only the low byte, which is 0. Pass a bool."
    ),
    "type": Template("{argument} is of type {given_type}, and arrives where {function} takes {parameter}."),
    "count": Template(
        "This call's arguments do not match the parameters of {function}, so those after the mismatch arrive in the "
        "wrong places. Pass every input, then every attribute in its own type, then every output."
    ),
}
# For the other causes, the tiling function was run again with only the misread attribute changed.
_CAUSES_WITHOUT_A_TRIAL = ("type", "count")
_ABOUT_THE_QUEUE = say(
    "torch_npu hands its operators and custom handlers to the stream from another thread, some time later."
)


def no_kernel(context: HazardContext) -> Finding:
    """Words a tiling key for which no kernel is built."""
    program, facts = context.program, context.hazard.facts
    key, ignored = facts["key"], facts["ignored"]
    message = say(
        "The tiling key is {key}, and a kernel is built only for {keys}. A device refuses the launch with 361001.",
        key=key,
        keys=_list_keys(facts["keys"].split()),
    )
    kernel_calls = (call for file in program.kernel_files for call in file.root.calls())
    key_tests = [call for call in kernel_calls if call.name.startswith("TILING_KEY_")]

    # The first of these is the finding's own line.
    places = []
    if ignored:
        remedy = say("TILING_KEY_IS({name}) does not count: write a plain number, or a macro for one.", name=ignored)
        message = sentences(message, remedy)
        if test := _call_with_argument(key_tests, ignored):
            places.append(Related(test.node.location, NOTHING))
    if setter := _find_key_setter(program, key):
        places.append(Related(setter.node.location, say("the key is set here")))
    if key_tests:
        places.append(Related(key_tests[0].node.location, say("the kernel's keys are written here")))
    place = places[0].location if places else _launch_place(program)
    evidence = say(
        "The vendor's build makes one kernel for each number that is written in a TILING_KEY_IS, or for key 0 if there "
        "is none. An `else` makes none."
    )
    return _finding(context, place, message, evidence=[evidence], related=places)


def _list_keys(keys: list[str]) -> Message:
    shown = listed(keys[:_MOST_KEYS_SHOWN])
    return say("{keys} and more", keys=shown) if len(keys) > _MOST_KEYS_SHOWN else shown


def _call_with_argument(calls: list[Call], code: str) -> Call | None:
    compact = code.replace(" ", "")
    return next((call for call in calls if any(argument.compact == compact for argument in call.arguments)), None)


def _find_key_setter(program: Program, key: int) -> Call | None:
    """Finds the SetTilingKey in whose argument the key is written, or else the first that computes its argument."""
    setters = [call for call in program.host_calls() if call.name == "SetTilingKey" and call.arguments]
    for call in setters:
        if any(_is_literal(node, key) for node in call.arguments[0].walk()):
            return call
    return next((call for call in setters if call.arguments[0].kind != "number_literal"), None)


def _is_literal(node: Node, number: int) -> bool:
    return node.kind == "number_literal" and node.text.rstrip("uUlL") == str(number)


def wrong_argument(context: HazardContext) -> Finding:
    """Words an argument of an aclnn call that a device would misread."""
    program, hazard, facts = context.program, context.hazard, context.hazard.facts
    call, arguments = _find_aclnn_call(program, facts)
    given_types, position = facts["given"], facts.get("position", 0)
    # A macro may pass other arguments than it is given, and then the position says nothing about the source.
    argument = arguments[position] if "position" in facts and len(arguments) == len(given_types) else None
    derived = {
        "function": f"aclnn{facts['operator']}GetWorkspaceSize",
        "argument": verbatim(f"`{argument.code}`") if argument else say("Argument {number}", number=position + 1),
        "given_type": given_types[position] if position < len(given_types) else "",
    }
    message = ARGUMENT_WORDING[facts["cause"]](**facts | derived)

    parameters = listed(f"{type_name} {name}" for type_name, name in facts["takes"])
    evidence = [
        say("By the OpDef it takes ({parameters}).", parameters=parameters),
        say("The call passes ({types}).", types=listed(given_types)),
    ]
    if not hazard.is_error:
        evidence.append(say("In this call the tiling function decides the same either way."))
    related = []
    if argument and (variable := program.resolve(argument)):
        related.append(Related(variable.declarator.location, say("its type is chosen here")))
    place = call.node.location if call else _launch_place(program)
    is_confirmed = hazard.is_error and facts["cause"] not in _CAUSES_WITHOUT_A_TRIAL
    return _finding(context, place, message, evidence=evidence, related=related, confirmed=is_confirmed)


def _find_aclnn_call(program: Program, facts: dict[str, Any]) -> tuple[Call | None, Sequence[Node]]:
    """Finds the call of the operator that best fits what was passed, with the arguments that are the operator's."""
    api = f"aclnn{facts['operator']}"
    found: list[tuple[Call, Sequence[Node]]] = []
    for call in program.host_calls():
        if call.name == f"{api}GetWorkspaceSize":
            found.append((call, call.arguments[:-2]))  # the last two receive the workspace's size and the executor
        elif call.arguments and call.arguments[0].text.strip('"') == api:
            found.append((call, call.arguments[1:]))  # a macro such as EXEC_NPU_CMD

    def distance(entry: tuple[Call, Sequence[Node]]) -> tuple[bool, bool]:
        _, arguments = entry
        written = ",".join(argument.compact for argument in arguments)
        return written != "".join(facts["written"].split()), len(arguments) != len(facts["given"])

    return min(found, key=distance, default=(None, ()))


def queue_overtaken(context: HazardContext) -> Finding:
    """Words a direct launch that shares a tensor with a task which may still be queued."""
    facts = context.hazard.facts
    task = facts["task"].partition("@")[0]  # a registered operator has a kernel for each choice of types
    if facts["task_writes"]:
        race = say(
            "The kernel is launched directly, and can reach the stream before the queued {task} that writes one of "
            "its tensors.",
            task=task,
        )
    else:
        race = say(
            "The kernel is launched directly, and can reach the stream before the queued {task} that reads a tensor "
            "that it writes.",
            task=task,
        )
    stream_fetched_at = _noted_place(context)
    if stream_fetched_at:
        remedy = say("stream(false) does not wait for the task queue: call stream(true) just before the launch.")
    else:
        remedy = say("Fetch the stream after that, with stream(true), or launch from OpCommand::RunOpApi.")
    launched_at = _launch_place(context.program, facts["kernel"])
    return _finding(
        context,
        stream_fetched_at or launched_at,
        sentences(race, remedy),
        evidence=[_ABOUT_THE_QUEUE],
        related=[Related(launched_at, say("the kernel is launched here"))],
    )


def refused_tiling(context: HazardContext) -> Finding:
    """Words a request for which the Matmul tiler has found no tiling."""
    facts = context.hazard.facts
    message = say(
        "GetTiling returns -1: it finds no tiling for M x N x K = {shape} with SetDim({cores}).",
        shape=facts["shape"],
        cores=facts["cores"],
    )
    fixed = say(
        "SetFixSplit asks for a base block of {base}, which must fit a core's share and L0.", base=facts["base"]
    )
    calls = (call.node.location for call in context.program.host_calls() if call.name == "GetTiling")
    place = next(calls, None) or _launch_place(context.program)
    return _finding(context, place, message, evidence=[fixed] if facts["base"] else [])


def refused_setting(context: HazardContext) -> Finding:
    """Words a call of the Matmul tiler that has refused its arguments."""
    setter = context.hazard.facts["key"]
    calls = (call.node.location for call in context.program.host_calls() if call.name == setter)
    message = say("{setter} refuses these arguments and returns -1, so the tiler goes on without them.", setter=setter)
    return _finding(context, next(calls, None) or _launch_place(context.program), message, evidence=[])


def direct_launch(context: HazardContext) -> Finding:
    """Words a launch that does not wait for the task queue, where no queued task is seen to matter."""
    message = say(
        "The kernel is launched directly on stream(false), so it can overtake a queued operator with which the "
        "caller has just made its input. Call stream(true), or launch from OpCommand::RunOpApi."
    )
    place = _noted_place(context) or _launch_place(context.program, context.hazard.facts["kernel"])
    return _finding(context, place, message, evidence=[_ABOUT_THE_QUEUE])


def dead_capture(context: HazardContext) -> Finding:
    """Words a queued handler that reads a local variable of a function which has returned."""
    message = say(
        "This handler reads a local variable through a captured reference or pointer, and may run after the function "
        "has returned. Capture the values themselves."
    )
    queued_at = _noted_place(context) or _launch_place(context.program)
    handler = _find_handler(context.program, queued_at)
    return _finding(
        context,
        handler.location if handler else queued_at,
        message,
        evidence=[_ABOUT_THE_QUEUE],
        related=[Related(queued_at, say("it is queued here"))],
    )


def _find_handler(program: Program, place: Location) -> Node | None:
    """Finds the lambda that the call on this line queues, unless a macro hides it."""
    for call in program.host_calls():
        if call.name.startswith(("RunOpApi", "SetCustomHandler")) and call.node.spans(place):
            for argument in call.arguments:
                variable = program.resolve(argument)
                value = variable.initialiser if variable else argument
                if value and value.kind == "lambda_expression":
                    return value
    return None


def _finding(
    context: HazardContext,
    place: Location,
    message: Message,
    *,
    evidence: Sequence[Message],
    related: Sequence[Related] = (),
    confirmed: bool = False,
) -> Finding:
    """Returns a finding in host code, where there is no core or tile. A related line that is its own is dropped."""
    return Finding(
        context.hazard.kind.finding,
        context.severity,
        place,
        message,
        evidence=tuple(evidence),
        related=tuple(entry for entry in related if entry.location != place),
        confirmed=confirmed,
    )


def _noted_place(context: HazardContext) -> Location | None:
    """Returns the line that the hazard's facts name, if it is in the user's sources."""
    facts = context.hazard.facts
    path = os.path.normpath(facts.get("file", ""))
    return Location(path, facts["line"]) if path in context.program.sources else None


def _launch_place(program: Program, kernel: str = "") -> Location:
    """Returns the line that launches this kernel; failing that, any launch, or the start of the first file."""
    if not program.launches:
        first_file, *_ = (*program.host_files, *program.kernel_files)
        return Location(first_file.path, 1)
    launch = next((launch for launch in program.launches if launch.kernel == kernel), program.launches[0])
    return launch.call.node.location
