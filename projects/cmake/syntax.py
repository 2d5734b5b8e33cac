"""The CMake language: commands and their arguments, in nested blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_TOKEN = re.compile(
    r"#\[(?P<outer>=*)\[.*?\](?P=outer)\]|#[^\n]*"  # comments
    r"|\[(?P<fence>=*)\[\n?(?P<bracket>.*?)\](?P=fence)\]"
    r'|"(?P<quoted>(?:\\.|[^"\\])*)"'
    r"|(?P<parenthesis>[()])"
    r'|(?P<plain>(?:\\.|[^\s()"#\\])(?:\\.|"[^"\n()#]*"|[^\s()"#\\])*)',
    re.DOTALL,
)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")


class Argument(NamedTuple):
    """One argument of a command, without its quotes or brackets."""

    text: str
    form: Literal["plain", "quoted", "bracket"] = "plain"


@dataclass
class Command:
    """One command. The commands of a block are in the `body` of the one that opens it."""

    name: str
    arguments: list[Argument]
    body: list["Command"] = field(default_factory=list)
    branches: list["Command"] = field(default_factory=list)  # of an `if`: each `elseif` and `else`


def parse(text: str) -> list[Command]:
    """Returns the commands at the top of a file."""
    top = Command("", [])
    open_blocks = [top]
    for command in _commands(text.replace("\r\n", "\n").replace("\r", "\n")):
        block = open_blocks[-1]
        if command.name in ("elseif", "else") and block.name == "if":
            block.branches.append(command)
        elif block is not top and command.name == f"end{block.name}":
            open_blocks.pop()
        else:
            branch = block.branches[-1] if block.branches else block
            branch.body.append(command)
            if command.name in _OPENERS:
                open_blocks.append(command)
    return top.body


def _commands(text: str) -> Iterator[Command]:
    """Yields the commands one after another. Inner parentheses are arguments, as conditions need them."""
    name = ""
    arguments: list[Argument] = []
    depth = 0
    for token in _TOKEN.finditer(text):
        if token["parenthesis"] == "(":
            if depth > 0:
                arguments.append(Argument("("))
            depth += 1
        elif token["parenthesis"] == ")" and depth > 1:
            arguments.append(Argument(")"))
            depth -= 1
        elif token["parenthesis"] == ")":
            yield Command(name.lower(), arguments)
            name, arguments, depth = "", [], 0
        elif depth == 0:
            name = token["plain"] or name
        else:
            for form in ("plain", "quoted", "bracket"):
                if token[form] is not None:
                    arguments.append(Argument(token[form], form))


def items(value: str) -> list[str]:
    """Returns the elements of a list, empty ones included."""
    return [item.replace("\\;", ";") for item in re.split(r"(?<!\\);", value)] if value else []


def pattern(text: str) -> re.Pattern[str]:
    """Compiles CMake's kind of regular expression, in which braces are plain and a backslash only quotes."""

    def translated(match: re.Match[str]) -> str:
        if match[0].startswith("["):
            return "[" + match[0][1:].replace("\\", "\\\\").replace("[", "\\[")
        return re.escape(match[0][-1])

    return re.compile(re.sub(r"\[\^?\]?[^\]]*\]|\\.|[{}]", translated, text), re.DOTALL)
