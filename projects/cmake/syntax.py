"""The CMake language: commands and their arguments, in nested blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_TOKEN = re.compile(
    r"#\[(?P<outer>=*)\[.*?\](?P=outer)\]|#[^\n]*"
    r"|\[(?P<fence>=*)\[\n?(?P<bracket>.*?)\](?P=fence)\]"
    r'|"(?P<quoted>(?:\\.|[^"\\])*)"'
    r"|(?P<parenthesis>[()])"
    r'|(?P<plain>(?:\\.|[^\s()"#\\])(?:\\.|"[^"\n()#]*"|[^\s()"#\\])*)',
    re.DOTALL,
)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")


class Argument(NamedTuple):
    text: str
    form: Literal["plain", "quoted", "bracket"] = "plain"


@dataclass
class Command:
    name: str
    arguments: list[Argument]
    body: list["Command"] = field(default_factory=list)
    branches: list["Command"] = field(default_factory=list)  # of an `if`: each `elseif` and `else`


def parse(text: str) -> list[Command]:
    top = Command("", [])
    open_blocks = [top]
    for command in _commands(text):
        block = open_blocks[-1]
        if command.name in ("elseif", "else") and block.name == "if":
            block.branches.append(command)
        elif block is not top and command.name == f"end{block.name}":
            open_blocks.pop()
        else:
            (block.branches[-1] if block.branches else block).body.append(command)
            if command.name in _OPENERS:
                open_blocks.append(command)
    return top.body


def _commands(text: str) -> Iterator[Command]:
    """Inner parentheses are arguments, as conditions need them."""
    name, arguments, depth = "", [], 0
    for match in _TOKEN.finditer(text):
        if parenthesis := match["parenthesis"]:
            depth = max(0, depth + (1 if parenthesis == "(" else -1))
            if depth == 0:
                yield Command(name.lower(), arguments)
                name, arguments = "", []
            elif (depth, parenthesis) != (1, "("):
                arguments.append(Argument(parenthesis))
        elif depth == 0:
            name = match["plain"] or name
        else:
            arguments += [
                Argument(match[form], form) for form in ("plain", "quoted", "bracket") if match[form] is not None
            ]


def items(value: str) -> list[str]:
    """The elements of a list, empty ones included."""
    return [item.replace("\\;", ";") for item in re.split(r"(?<!\\);", value)] if value else []


def pattern(text: str) -> re.Pattern[str]:
    """Compiles CMake's kind of regular expression, in which braces are plain and a backslash only quotes."""

    def translated(match: re.Match[str]) -> str:
        if match[0].startswith("["):
            return "[" + match[0][1:].replace("\\", "\\\\").replace("[", "\\[")
        return re.escape(match[0][-1])

    return re.compile(re.sub(r"\[\^?\]?[^\]]*\]|\\.|[{}]", translated, text), re.DOTALL)
