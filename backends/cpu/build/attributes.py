"""Puts a statement at the start of each function that has a certain attribute."""

import re
from collections.abc import Sequence

# From one attribute of a function to the brace that opens its body.
HEAD = rb"(?:[^;{}#]|##)*?\{"
_DEFINITION = re.compile(rb"^[ \t]*#\s*define\b(?:[^\n]*\\\r?\n)*[^\n]*", re.MULTILINE)


def with_bodies_opened(data: bytes, code: bytes, statements: Sequence[tuple[re.Match[bytes], bytes]]) -> bytes:
    """Inserts each statement after its head, which was matched in `code`: the data without comments and strings."""
    macros = [definition.span() for definition in _DEFINITION.finditer(code)] if statements else []
    for head, statement in sorted(statements, key=lambda pair: -pair[0].end()):
        # A macro that holds only the attribute does not reach the next brace.
        if not any(start <= head.start() < end < head.end() for start, end in macros):
            data = data[: head.end()] + statement + data[head.end() :]
    return data
