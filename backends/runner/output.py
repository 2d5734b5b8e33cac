"""Reads what a child process has printed."""

from pathlib import Path

from ...core.text import decode


def printed_text(data: bytes) -> str:
    """Returns the text of a program's output.

    Each line is decoded by itself, since one output may mix encodings: a compiler writes its own words in UTF-8, and
    quotes the user's source as it is.
    """
    return "".join(decode(line) for line in data.splitlines(keepends=True))


def last_line(log: Path) -> str:
    """Returns the last line of a log that is not blank, which is where a traceback names its error."""
    lines = log.read_bytes().strip().splitlines()
    return decode(lines[-1]) if lines else ""
