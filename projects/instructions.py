"""Reads the commands that a program's run.sh or README gives. They are never run by a shell."""

import re
import shlex
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

# These may stand before a command.
_KEYWORDS = ("if", "then", "else", "elif", "do", "!", "time")
_LOOPS = ("for", "while", "until")
_SEPARATORS = ";&|>"


@dataclass(frozen=True)
class ShellCommand:
    """A run of a Python script, or of a program in the current folder."""

    name: str  # of its file
    arguments: tuple[str, ...]


@dataclass
class RunInstructions:
    """What one script or README says about building and running."""

    cmake_variables: dict[str, str] = field(default_factory=dict)  # of the first configuration
    commands: list[ShellCommand] = field(default_factory=list)
    next_build_at: int | None = None  # how many of the commands come before another configuration

    @property
    def commands_of_first_build(self) -> list[ShellCommand]:
        return self.commands[: self.next_build_at]


def read_instructions(text: str, variables: dict[str, str]) -> RunInstructions:
    """Reads a script or a README, and adds to `variables` those that it sets. One that is set already is kept."""
    found = RunInstructions()
    _follow(found, list(_split_commands(text)), variables, loop_variables={})
    return found


def _follow(
    found: RunInstructions, commands: list[list[str]], variables: dict[str, str], loop_variables: Mapping[str, str]
) -> None:
    remaining = iter(commands)
    for written in remaining:
        if written[0] == "export" and len(written) == 2:
            written = written[1:]
        first, *rest = _expanded(written, {**variables, **loop_variables})
        name, equals, value = first.partition("=")
        if equals and name.isidentifier() and not rest:
            variables.setdefault(name, value)
        elif any("$" in word for word in rest):
            continue  # only a shell could tell this argument
        elif first == "for" and rest[1:2] == ["in"]:
            body = _take_loop_body(remaining)
            for value in rest[2:]:
                _follow(found, body, variables, {**loop_variables, rest[0]: value})
        elif first == "cmake":
            _configure(found, rest)
        elif first.startswith("python") and rest:
            found.commands.append(ShellCommand(Path(rest[0]).name, tuple(rest[1:])))
        elif first.startswith("./"):
            found.commands.append(ShellCommand(Path(first).name, tuple(rest)))


def _expanded(words: list[str], variables: Mapping[str, str]) -> list[str]:
    """Puts in the variables. An argument that is only a variable is taken to be unquoted, and is split into words."""
    first, *rest = words
    expanded = [string.Template(first).safe_substitute(variables)]
    for word in rest:
        value = string.Template(word).safe_substitute(variables)
        expanded += value.split() if re.fullmatch(r"\$\w+|\$\{\w+\}", word) else [value]
    return expanded


def _configure(found: RunInstructions, arguments: list[str]) -> None:
    """Notes a run of cmake. One that sets other variables than the first starts another build."""
    chosen = dict(word[2:].split("=", 1) for word in arguments if word.startswith("-D") and "=" in word)
    if not found.cmake_variables:
        found.cmake_variables = chosen
    elif chosen and chosen != found.cmake_variables and found.commands and found.next_build_at is None:
        found.next_build_at = len(found.commands)


def _take_loop_body(commands: Iterator[list[str]]) -> list[list[str]]:
    """Takes the commands up to the `done` of the loop that has just begun."""
    body = []
    depth = 1
    for command in commands:
        if command[0] in _LOOPS:
            depth += 1
        elif command[0] == "done":
            depth -= 1
        if depth == 0:
            break
        body.append(command)
    return body


def _split_commands(text: str) -> Iterator[list[str]]:
    """Yields the words of each command."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:
            continue  # prose, with an apostrophe
        words: list[str] = []
        for token in (*tokens, ";"):
            is_separator = not token.strip(_SEPARATORS)
            if is_separator:
                if words:
                    yield words
                words = []
            elif words or token not in _KEYWORDS:
                words.append(token)
