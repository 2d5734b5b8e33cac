"""CMake's variables: their scopes, the cache, and their expansion in arguments."""

import os
import re
from collections.abc import Iterable, Mapping

from ...core.errors import NotChecked
from ...core.messages import say
from .syntax import Argument, items

# Stands for what only running a program would tell. A flag that holds it is left out.
UNKNOWN = "\x01"
# An escape, the opening or the end of a reference, or plain text.
_PIECE = re.compile(r"\\.|\$(?:ENV|CACHE)?\{|\}|[^\\$}]+|.", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\n": "", "\\;": "\\;"}
# A loop that doubles a value, and that waits for a command which is not followed, would fill the memory.
_LONGEST_VALUE = 1 << 24


class Variables:
    """All variables of one run of the CMake files."""

    def __init__(self, given: Mapping[str, str]) -> None:
        """Starts with the variables of -D in the cache. Their names may carry a type, as in `NAME:BOOL`."""
        self.cache = {name.partition(":")[0]: value for name, value in given.items()}
        self.untyped = {name for name in given if ":" not in name}
        self.environment = dict(os.environ)
        self.scopes: list[dict[str, str]] = [{}]  # each starts as a copy of the one before

    def get(self, name: str) -> str | None:
        return self.scopes[-1].get(name, self.cache.get(name))

    def elements(self, name: str) -> list[str]:
        return items(self.get(name) or "")

    def set(self, name: str, value: str | None, in_parent: bool = False) -> None:
        """Sets a variable, or with None unsets it."""
        if in_parent and len(self.scopes) == 1:
            return
        scope = self.scopes[-2] if in_parent else self.scopes[-1]
        if name.startswith("ENV{"):
            scope, name = self.environment, name[len("ENV{") : -1]
        if value is None:
            scope.pop(name, None)
        elif len(value) > _LONGEST_VALUE:
            raise NotChecked(
                say(
                    "The CMake variable {name} grows past the limit of {limit} characters.",
                    name=name,
                    limit=_LONGEST_VALUE,
                )
            )
        else:
            scope[name] = value

    def set_matches(self, match: re.Match[str] | None) -> None:
        """Sets CMAKE_MATCH_0 to CMAKE_MATCH_9 after a regular expression was tried."""
        groups = (match[0], *match.groups("")) if match else ()
        for number in range(10):
            name = f"CMAKE_MATCH_{number}"
            if number < len(groups) and groups[number]:
                self.set(name, groups[number])
            elif name in self.scopes[-1]:
                self.set(name, "")

    def expand(self, arguments: Iterable[Argument]) -> list[Argument]:
        """Replaces references and escapes. Only an unquoted argument is split into the elements of a list."""
        expanded = []
        for text, form in arguments:
            value = text if form == "bracket" else self._substituted(text)
            if form == "plain":
                expanded += [Argument(item) for item in items(value) if item]
            else:
                expanded.append(Argument(value, form))
        return expanded

    def _substituted(self, text: str) -> str:
        if "$" not in text and "\\" not in text:
            return text
        # References nest, as in ${A_${B}}. Each open one has its opening, and the text of its name so far.
        openings: list[str] = []
        texts = [""]
        for piece in _PIECE.findall(text):
            if piece.startswith("$") and piece.endswith("{"):
                openings.append(piece)
                texts.append("")
            elif piece == "}" and openings:
                value = self._look_up(openings.pop(), name=texts.pop())
                texts[-1] += value or ""
            elif piece.startswith("\\"):
                texts[-1] += _ESCAPES.get(piece, piece[1:])
            else:
                texts[-1] += piece
        return "".join(texts)

    def _look_up(self, opening: str, name: str) -> str | None:
        if opening == "$ENV{":
            return self.environment.get(name)
        if opening == "$CACHE{":
            return self.cache.get(name)
        return self.get(name)
