"""Finds the functions and macros with which a kernel sets and awaits a flag, by what their bodies do.

Macros that paste tokens cannot be parsed, so bodies are read as text. Each parameter gets its meaning from the place
in which the body uses it, and a body that does anything else as well is no helper.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.pipes import Event
from ..cpp.dialect import code_alone
from ..cpp.program import Program
from ..cpp.symbols import Function
from ..cpp.syntax import Node

# These match text without white space.
_FLAG = re.compile(r"(Set|Wait)Flag<([^<>]+)>\(|(set|wait)_flag\(([^,]+),([^,]+),")
_PASTED_EVENT = re.compile(r"HardEvent::(\w+)##_##(\w+)")
_CALLED = re.compile(r"(\w+)\s*(?:<[^<>()]*>)?\s*\(")
_BRANCH = re.compile(r"\b(?:if|for|switch|return)\b|\?")
_FLAG_CALLS = frozenset({"SetFlag", "WaitFlag", "set_flag", "wait_flag"})
_ID_CALLS = frozenset({"FetchEventID", "AllocEventID", "ReleaseEventID", "GetTPipePtr"})
_NO_CALLS = frozenset({"static_cast", "event_t", "while"})  # the last closes a macro's `do`
_PIPE_POINTER = "GetTPipePtr()"


@dataclass(frozen=True)
class EventHelper:
    """A wrapper of SetFlag, of WaitFlag or of both."""

    definition: Node
    name: str
    halves: tuple[str, ...]  # "set" and "wait", as the body has them
    event: Event | None  # the only one that it serves, if no parameter chooses it
    # What to pass, with `{source}`, `{target}`, `{space}` and `{id}` to fill in.
    template_arguments: tuple[str, ...]
    arguments: tuple[str, ...]

    def statement(self, program: Program, at: Node, event: Event, space: str, identifier: str) -> str:
        """Returns a call of it, as it must be spelled at this place."""
        values = {"source": event.source, "target": event.target, "space": space, "id": identifier}
        name = self._qualifier(program, at) + self.name
        if self.template_arguments:
            name += f"<{', '.join(self.template_arguments)}>"
        return f"{name}({', '.join(self.arguments)});".format(**values)

    def _qualifier(self, program: Program, at: Node) -> str:
        if self.definition.kind != "function_definition":
            return ""
        if owner := program.functions[self.definition].owner:
            caller = program.function_of(at)
            if caller and caller.owner == owner:
                return ""
            return "this->template " if self.template_arguments else "this->"
        own = _namespaces(at)
        used = {node.children[-1].name for node in at.file.root.find("using_declaration") if node.children}
        return "".join(f"{name}::" for name in _namespaces(self.definition) if name not in own and name not in used)


def helpers_for(program: Program, event: Event, at: Node) -> list[EventHelper]:
    """Returns the helpers that make up the event at this place: one for both halves, one for each, or none."""
    usable = [helper for helper in _helpers(program) if helper.event in (None, event) and _reaches(program, helper, at)]
    usable.sort(key=lambda helper: -at.file.text.count(helper.name))
    for division in ([("set", "wait")], [("set",), ("wait",)]):
        chosen = [next((helper for helper in usable if helper.halves == halves), None) for halves in division]
        if all(chosen):
            return [helper for helper in chosen if helper]
    return []


def _namespaces(node: Node) -> list[str]:
    holders = [holder for holder in node.ancestors() if holder.kind == "namespace_definition" and holder.name]
    return [holder.name for holder in reversed(holders)]


def _reaches(program: Program, helper: EventHelper, at: Node) -> bool:
    definition, caller = helper.definition, program.function_of(at)
    function = program.functions.get(definition)
    if function and function.owner:
        return caller is not None and function.owner in program.with_bases(caller.owner, at)
    if definition.file is at.file:
        return definition.end <= at.start
    return definition.file.path.endswith((".h", ".hpp"))


def _helpers(program: Program) -> Iterator[EventHelper]:
    for function in program.functions.values():
        if not program.is_host(function.node) and (helper := _from_function(function)):
            yield helper
    for file in program.kernel_files:
        for macro in file.root.find("preproc_function_def"):
            if helper := _from_macro(macro):
                yield helper


def _from_function(function: Function) -> EventHelper | None:
    holder = function.node.parent
    is_template = holder is not None and holder.kind == "template_declaration" and "parameters" in holder.fields
    declared = holder["parameters"].children if holder and is_template else []
    # Before a method that is defined outside its class, `typename` stands for a parameter of the class.
    template_names = [node["declarator"].name for node in declared if "declarator" in node.fields]
    names, meanings = [], {}
    for parameter in function.parameters:
        if parameter is None:
            return None
        names.append(parameter.name)
        if parameter.type.text.endswith("TPipe"):
            is_pointer = parameter.declarator.kind == "pointer_declarator"
            meanings[parameter.name] = _PIPE_POINTER if is_pointer else f"*{_PIPE_POINTER}"
        elif parameter.type.text.endswith("HardEvent"):
            meanings[parameter.name] = "{space}HardEvent::{source}_{target}"
    return _read(function.node, function.name, function.node["body"].text, template_names, names, meanings)


def _from_macro(macro: Node) -> EventHelper | None:
    text = macro.file.text[macro["parameters"].end :]
    body = re.split(r"(?<![\\\r])\r?\n", text, maxsplit=1)[0].replace("\\", " ")
    return _read(macro, macro.name, body, [], [node.text for node in macro["parameters"].children], {})


def _read(
    definition: Node, name: str, body: str, template_names: list[str], names: list[str], meanings: dict[str, str]
) -> EventHelper | None:
    """Returns the helper that a body amounts to, if it is one. `meanings` are those known from the types."""
    if "Flag" not in body and "_flag" not in body:
        return None
    body = code_alone(body.encode("latin-1")).decode("latin-1")
    if _BRANCH.search(body) or not set(_CALLED.findall(body)) <= _FLAG_CALLS | _ID_CALLS | _NO_CALLS:
        return None
    code = "".join(body.split())
    flags = list(_FLAG.finditer(code))
    halves = tuple((flag[1] or flag[3]).lower() for flag in flags)
    if halves not in (("set", "wait"), ("set",), ("wait",)) or len({flag.group(2, 4, 5) for flag in flags}) > 1:
        return None

    parameters = [*template_names, *names]
    of_the_event = _event_parameters(flags[0])
    event = None
    if of_the_event.keys() <= set(parameters):
        meanings = meanings | of_the_event
    elif (event := Event.named("_".join(word.removeprefix("PIPE_") for word in of_the_event))) is None:
        return None
    identifier = re.findall(r"\w+", code[flags[0].end() :].partition(";")[0])[-1:]
    meanings = dict.fromkeys(identifier, "{id}") | meanings
    takes_an_id = any(meanings.get(parameter) == "{id}" for parameter in parameters)
    # Two halves that choose their own ids may not choose the same.
    if not meanings.keys() >= set(parameters) or (len(halves) == 1 and not takes_an_id):
        return None
    template_arguments, arguments = (tuple(meanings[each] for each in group) for group in (template_names, names))
    return EventHelper(definition, name, halves, event, template_arguments, arguments)


def _event_parameters(flag: re.Match[str]) -> dict[str, str]:
    """Returns the words that spell a flag's event, each with what to pass for it if it is a parameter."""
    if (spelled := flag[2]) is None:
        found = {}
        for word, role in ((flag[4].strip("()"), "{source}"), (flag[5].strip("()"), "{target}")):
            found[word.removeprefix("PIPE_##")] = role if word.startswith("PIPE_##") else f"PIPE_{role}"
        return found
    if pasted := _PASTED_EVENT.search(spelled):
        return {pasted[1]: "{source}", pasted[2]: "{target}"}
    scope, _, word = spelled.strip("()").rpartition("::")
    return {word: "{source}_{target}" if scope else "{space}HardEvent::{source}_{target}"}
