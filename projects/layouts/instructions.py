"""Reads the commands that a program's run.sh or README gives. They are never run by a shell."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from string import Template

# These may stand before a command.
_KEYWORDS = ("if", "then", "else", "elif", "do", "!", "time")
_LOOPS = ("for", "while", "until")


@dataclass(frozen=True)
class Step:
    name: str  # of the file of a script or a program
    arguments: tuple[str, ...]


@dataclass
class Instructions:
    cmake: dict[str, str] = field(default_factory=dict)  # the variables of the first configuration
    steps: list[Step] = field(default_factory=list)
    first_build: int | None = None  # how many of the steps come before another configuration

    @staticmethod
    def read(text: str, variables: dict[str, str]) -> "Instructions":
        """Adds to `variables` those that the text sets. One that is set already keeps its value."""
        found = Instructions()
        found._follow(list(_commands(text)), variables, {})
        return found

    def _follow(self, commands: list[list[str]], variables: dict[str, str], counters: Mapping[str, str]) -> None:
        remaining = iter(commands)
        for written in remaining:
            first, *rest = (Template(word).safe_substitute({**variables, **counters}) for word in written)
            name, equals, value = first.partition("=")
            if equals and name.isidentifier() and not rest:
                variables.setdefault(name, value)
            elif any("$" in word for word in rest):
                continue
            elif first == "for" and rest[1:2] == ["in"]:
                body = _loop_body(remaining)
                for value in " ".join(rest[2:]).split():
                    self._follow(body, variables, {**counters, rest[0]: value})
            elif first == "cmake":
                self._configure(dict(word[2:].split("=", 1) for word in rest if word.startswith("-D") and "=" in word))
            elif first.startswith("python") and rest:
                self.steps.append(Step(Path(rest[0]).name, tuple(rest[1:])))
            elif first.startswith("./"):
                self.steps.append(Step(Path(first).name, tuple(rest)))

    def _configure(self, chosen: dict[str, str]) -> None:
        if not self.cmake:
            self.cmake = chosen
        elif chosen and chosen != self.cmake and self.steps and self.first_build is None:
            self.first_build = len(self.steps)


def _loop_body(commands: Iterator[list[str]]) -> list[list[str]]:
    depth = 1

    def is_inside(command: list[str]) -> bool:
        nonlocal depth
        if command[0] in _LOOPS:
            depth += 1
        elif command[0] == "done":
            depth -= 1
        return depth > 0

    return list(takewhile(is_inside, commands))


def _commands(text: str) -> Iterator[list[str]]:
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|>")
        lexer.whitespace_split, words = True, []
        try:
            for word in (*lexer, ";"):
                if word.strip(";&|>"):
                    if words or word not in _KEYWORDS:
                        words.append(word)
                elif words:
                    yield words
                    words = []
        except ValueError:
            continue  # prose, with an apostrophe
