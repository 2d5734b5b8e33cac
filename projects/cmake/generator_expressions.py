"""Evaluates generator expressions, such as `$<$<CONFIG:Debug>:-g>`."""

import re

from .conditions import is_false
from .syntax import items
from .variables import UNKNOWN

_INNERMOST = re.compile(r"\$<((?:(?!\$<)[^>])*)>")


def evaluate_expressions(values: list[str], build_type: str) -> list[str]:
    """Evaluates the generator expressions in a list, and leaves out the elements that cannot be known."""
    text = ";".join(values)
    replaced = True
    while replaced:
        text, replaced = _INNERMOST.subn(lambda match: _evaluate(match[1], build_type), text)
    return [value for value in items(text) if value and UNKNOWN not in value]


def _evaluate(expression: str, build_type: str) -> str:
    """Evaluates what stands between `$<` and `>`, in which no other expression is left."""
    name, _, text = expression.partition(":")
    if name in ("1", "BUILD_INTERFACE"):
        return text
    if name in ("0", "INSTALL_INTERFACE", UNKNOWN):
        return ""
    parts = text.split(",")
    if name == "IF" and len(parts) == 3 and parts[0] in ("0", "1"):
        return parts[1] if parts[0] == "1" else parts[2]
    holds = _test(name, text, build_type)
    if holds is None or UNKNOWN in text:
        return UNKNOWN
    return "1" if holds else "0"


def _test(name: str, text: str, build_type: str) -> bool | None:
    """Returns the value of a boolean expression, or None for any other."""
    parts = text.split(",")
    match name:
        case "BOOL":
            return not is_false(text)
        case "NOT":
            return text == "0"
        case "AND":
            return "0" not in parts
        case "OR":
            return "1" in parts
        case "STREQUAL" | "EQUAL":
            return len(set(parts)) == 1
        case "CONFIG":
            return build_type.lower() in text.lower().split(",")
        case "COMPILE_LANGUAGE":  # a kernel's language goes by several names
            return not {"C", "ASM"}.issuperset(parts)
    return None
