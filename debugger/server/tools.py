"""Makes a tool of a command. Its arguments are the command's own options, and click reads them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ...core.errors import NotChecked
from ...core.language import translated
from ...core.messages import listed, say, verbatim
from ..commands.request import CommandRequest

TOOLS = ("verify", "debug", "review", "inspect", "isolate", "stress", "compare", "undo")
VERBOSE = "verbose"
# These would leave the project, run other programs or write files, or they are about a terminal.
_WITHHELD = frozenset(
    {
        *("project", "backend", "device", "build_cmd", "repeat", "import", "save"),
        *("all", "jobs", "ray", "called", "json", "format", "watch", "lang", "explain", VERBOSE),
    }
)
# These hold no path of a file that would be read.
_NO_PATHS = frozenset({"at", "show", "key", "attr"})
_JSON_TYPES = (
    (click.types.BoolParamType, "boolean"),
    (click.types.IntParamType, "integer"),
    (click.types.FloatParamType, "number"),
)


@dataclass(frozen=True)
class CommandTool:
    """One command, for one project."""

    command: click.Command
    project: Path

    @property
    def parameters(self) -> dict[str, click.Parameter]:
        """Those that the tool takes, by their names as arguments."""
        named = {_name_of(parameter): parameter for parameter in self.command.params}
        return {name: parameter for name, parameter in named.items() if name not in _WITHHELD}

    def input_schema(self) -> dict[str, Any]:
        properties = {name: _schema_of(parameter) for name, parameter in self.parameters.items()}
        if "operator" in properties:
            properties["operator"]["description"] = str(
                say("Its name, or its folder. A project's only one needs none.")
            )
        properties[VERBOSE] = {"type": "boolean", "description": str(say("Return the whole report, not shortened."))}
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def request(self, arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> CommandRequest[Any]:
        """Returns what the command asks for with these arguments. `defaults` are the options of `serve` itself."""
        parameters = self.parameters
        given = {name: value for name, value in arguments.items() if value is not None and name != VERBOSE}
        if unknown := sorted(given.keys() - parameters.keys()):
            raise NotChecked(
                say(
                    "{tool} takes no {unknown}. Its arguments are {known}.",
                    tool=self.command.name,
                    unknown=listed(unknown),
                    known=listed(parameters),
                )
            )
        options, positional = [], []
        for name, parameter in parameters.items():
            for value in _items(name, parameter, given[name]) if name in given else ():
                if name not in _NO_PATHS and isinstance(value, str):
                    self._require_inside(name, value)
                if isinstance(parameter, click.Argument):
                    positional.append(str(value))
                elif value is True:
                    options.append(_flag_of(parameter))
                elif value is not False:
                    options.append(f"{_flag_of(parameter)}={value}")
        try:
            with self.command.make_context(
                self.command.name, [*options, "--", *positional], default_map=defaults
            ) as context:
                return self.command.invoke(context)
        except click.UsageError as error:
            raise NotChecked(verbatim(error.format_message())) from None

    def arguments_of(self, words: Sequence[str]) -> dict[str, Any]:
        """Returns the arguments for the words of a next step, which are the operator and then long options."""
        operator, *options = words
        arguments: dict[str, Any] = {"operator": operator}
        by_flag = {_flag_of(parameter): parameter for parameter in self.command.params}
        remaining = iter(options)
        for parameter in (by_flag[flag] for flag in remaining):
            name, kind = _name_of(parameter), _json_type(parameter)
            value = True if kind == "boolean" else {"integer": int, "number": float}.get(kind, str)(next(remaining))
            arguments[name] = [*arguments.get(name, ()), value] if parameter.multiple else value
        return {name: value for name, value in arguments.items() if name in self.parameters}

    def _require_inside(self, name: str, value: str) -> None:
        """Refuses a value of which any part leads out of the project, as in `x=../data.npy` or `/ref.py:forward`."""
        for part in {value, *re.split(r"[=:;\s'\"]", value)} - {""}:
            if not Path(os.path.realpath(self.project / os.path.expanduser(part))).is_relative_to(self.project):
                raise NotChecked(
                    say(
                        "{name}: {path} is outside {project}, which this server keeps to.",
                        name=name,
                        path=part,
                        project=self.project,
                    )
                )


def _flag_of(option: click.Parameter) -> str:
    return max(option.opts, key=len)


def _name_of(parameter: click.Parameter) -> str:
    return "operator" if parameter.name == "op" else _flag_of(parameter).lstrip("-").replace("-", "_")


def _json_type(parameter: click.Parameter) -> str:
    return next((name for kind, name in _JSON_TYPES if isinstance(parameter.type, kind)), "string")


def _schema_of(parameter: click.Parameter) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _json_type(parameter)}
    if isinstance(parameter.type, click.Choice):
        schema["enum"] = list(parameter.type.choices)
    if parameter.multiple:
        schema = {"type": "array", "items": schema}
    if isinstance(parameter, click.Option) and parameter.help:
        form = f"{parameter.metavar}: " if parameter.metavar and _json_type(parameter) == "string" else ""
        schema["description"] = form + translated(parameter.help)
    return schema


def _items(name: str, parameter: click.Parameter, value: Any) -> Iterator[object]:
    """Yields the values of an argument. Only `true` sets a flag, so that the string "false" cannot apply a patch."""
    for item in value if isinstance(value, list) and parameter.multiple else [value]:
        is_flag = _json_type(parameter) == "boolean"
        if isinstance(item, bool) != is_flag or isinstance(item, list | dict) or "\0" in str(item):
            raise NotChecked(say("{name} must be of the type {type}.", name=name, type=_json_type(parameter)))
        yield item
