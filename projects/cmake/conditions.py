"""The conditions of `if` and `while`."""

import operator
import os
import re
from collections.abc import Callable, Container
from typing import NamedTuple

from .syntax import Argument, items, pattern
from .variables import Variables

_TRUE = ("1", "ON", "YES", "TRUE", "Y")
_FALSE = ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
_NUMBER = re.compile(r"\s*[-+]?(?:0x[0-9a-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.IGNORECASE)
_ORDERS = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_COMPARISONS = {"MATCHES", "IN_LIST", *(prefix + order for prefix in ("", "STR", "VERSION_") for order in _ORDERS)}
# No operator takes more than its two operands and itself.
_LONGEST_OPERATION = 3


class _Reduction(NamedTuple):
    """The value of the operation that some words begin with."""

    length: int  # in words
    holds: bool


def is_false(value: str) -> bool:
    """Tells whether this is one of CMake's false constants."""
    return value.upper() in _FALSE or value.endswith("-NOTFOUND")


def version(text: str) -> list[int]:
    """Returns the numbers of a version without its trailing zeros, so that 3.1 equals 3.1.0."""
    found = re.match(r"[\d.]*", text)
    parts = [int(part or 0) for part in found[0].split(".")] if found else []
    while parts and parts[-1] == 0:
        parts.pop()
    return parts


class ConditionEvaluator:
    """Evaluates conditions against the variables, commands and targets that exist at that moment."""

    def __init__(self, variables: Variables, commands: Container[str], targets: Container[str]) -> None:
        self._variables = variables
        self._unary_tests: dict[str, Callable[[str], bool]] = {
            "DEFINED": self._is_defined,
            "EXISTS": os.path.exists,
            "IS_DIRECTORY": os.path.isdir,
            "IS_SYMLINK": os.path.islink,
            "IS_ABSOLUTE": os.path.isabs,
            "COMMAND": lambda name: name.lower() in commands or name.startswith("ascendc_"),
            "TARGET": lambda name: name in targets,
            "POLICY": lambda name: True,
        }

    def holds(self, arguments: list[Argument]) -> bool:
        """Evaluates a condition whose arguments have been expanded. What CMake would refuse is false."""
        groups: list[list[Argument]] = [[]]  # one for each open parenthesis, after the whole
        for argument in arguments:
            if argument == Argument("("):
                groups.append([])
            elif argument == Argument(")") and len(groups) > 1:
                inner = self._reduce(groups.pop())
                groups[-1].append(_constant(inner))
            else:
                groups[-1].append(argument)
        return len(groups) == 1 and self._reduce(groups[0])

    def _reduce(self, words: list[Argument]) -> bool:
        """Evaluates words without parentheses, in CMake's own order.

        Each level of precedence sweeps from the left, moves on past each result, and sweeps again until nothing
        changes. So AND binds no tighter than OR, and `A OR B AND C OR D` is `(A OR B) AND (C OR D)`.
        """
        for level in (self._unary_test, self._comparison, self._negation, self._junction):
            length_before = None
            while length_before != len(words):
                length_before = len(words)
                position = 0
                while position < len(words):
                    if reduction := level(words[position : position + _LONGEST_OPERATION]):
                        words[position : position + reduction.length] = [_constant(reduction.holds)]
                    position += 1
        return len(words) == 1 and self._is_true(words[0])

    def _unary_test(self, words: list[Argument]) -> _Reduction | None:
        if len(words) < 2 or not _is_keyword(words[0], self._unary_tests):
            return None
        return _Reduction(2, self._unary_tests[words[0].text](words[1].text))

    def _comparison(self, words: list[Argument]) -> _Reduction | None:
        if len(words) > 1 and words[0] == Argument("MATCHES"):  # its left side was empty
            return _Reduction(2, False)
        if len(words) < 3 or not _is_keyword(words[1], _COMPARISONS):
            return None
        return _Reduction(3, self._compare(self._value(words[0]), words[1].text, words[2]))

    def _compare(self, left: str, comparison: str, right: Argument) -> bool:
        if comparison == "MATCHES":
            found = pattern(right.text).search(left)
            self._variables.set_matches(found)
            return found is not None
        if comparison == "IN_LIST":
            elements = self._variables.get(right.text)
            return elements is not None and left in (items(elements) or [""])
        if comparison.startswith("STR"):
            return _ORDERS[comparison.removeprefix("STR")](left, self._value(right))
        if comparison.startswith("VERSION_"):
            return _ORDERS[comparison.removeprefix("VERSION_")](version(left), version(self._value(right)))
        first, second = _number(left), _number(self._value(right))
        return first is not None and second is not None and _ORDERS[comparison](first, second)

    def _negation(self, words: list[Argument]) -> _Reduction | None:
        if len(words) < 2 or words[0] != Argument("NOT"):
            return None
        return _Reduction(2, not self._is_true(words[1]))

    def _junction(self, words: list[Argument]) -> _Reduction | None:
        if len(words) < 3 or not _is_keyword(words[1], ("AND", "OR")):
            return None
        left, right = self._is_true(words[0]), self._is_true(words[2])
        if words[1].text == "AND":
            return _Reduction(3, left and right)
        return _Reduction(3, left or right)

    def _value(self, word: Argument) -> str:
        """Returns the value of the variable that an unquoted word names, or else the word itself."""
        value = self._variables.get(word.text) if word.form == "plain" else None
        return word.text if value is None else value

    def _is_true(self, word: Argument) -> bool:
        if word.text.upper() in _TRUE:
            return True
        if is_false(word.text):
            return False
        if _NUMBER.fullmatch(word.text):
            return bool(_number(word.text))
        return word.form == "plain" and not is_false(self._variables.get(word.text) or "")

    def _is_defined(self, name: str) -> bool:
        if name.startswith("ENV{"):
            return name[len("ENV{") : -1] in self._variables.environment
        if name.startswith("CACHE{"):
            return name[len("CACHE{") : -1] in self._variables.cache
        return self._variables.get(name) is not None


def _number(text: str) -> float | None:
    """Reads the number that the text begins with, as C's `strtod` does."""
    found = _NUMBER.match(text)
    if found is None:
        return None
    return float.fromhex(found[0]) if "x" in found[0].lower() else float(found[0])


def _constant(holds: bool) -> Argument:
    return Argument("1" if holds else "0", "quoted")


def _is_keyword(word: Argument, keywords: Container[str]) -> bool:
    return word.form == "plain" and word.text in keywords
