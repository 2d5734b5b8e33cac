"""Fills the templates. What a user wrote is escaped for the language that it lands in.

A template only lays values out. Its own words go through `say`, and it hands a message to a filter here, or prints it
whole.
"""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.language import preference, worded_in
from ...core.messages import listed, say
from ..report.words import word

if TYPE_CHECKING:
    import jinja2

# An underscore means something in Markdown only at the edge of a word.
_MARKDOWN_SYNTAX = re.compile(r"([\\`*\[\]<>&#|~!@$]|(?<![^\W_])_|_(?![^\W_]))")
_SHORTEST_FENCE = 3
_DATA_LINE_LENGTH = 116  # of stored tensors in a Python file


def render(template: str, **values: Any) -> str:
    """Returns the text of a file in templates/, named without its `.jinja`."""
    with worded_in(preference.prose):
        return _environment().get_template(f"{template}.jinja").render(values, language=preference.prose)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2  # slow to import, and `review` and `compare` do without it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(say=say, listed=listed, word=word)
    environment.filters.update(
        sentence=_sentence,
        code_spans=_code_spans,
        markdown=_markdown,
        fenced=_fenced,
        command_line=shlex.join,
        diff_class=_diff_class,
        docstring=_docstring,
        data_lines=_data_lines,
    )
    return environment


def _sentence(clause: object) -> str:
    """Makes a clause stand alone, with a capital and a full stop."""
    text = str(clause)
    return str(say("{clause}.", clause=text[:1].upper() + text[1:]))


def _code_spans(message: object) -> list[tuple[str, bool]]:
    """Splits a message at its backticks, and tells of each part whether it is code. Unpaired backticks are text."""
    text = str(message)
    parts = text.split("`")
    if len(parts) % 2 == 0 or "" in parts[1::2]:
        return [(text, False)]
    return [(part, number % 2 == 1) for number, part in enumerate(parts)]


def _markdown(message: object) -> str:
    """Returns one line of Markdown, in which code stays code and the rest is escaped."""
    pieces = []
    for part, is_code in _code_spans(" ".join(str(message).split())):
        if is_code:
            pieces.append("`" + part.replace("|", "\\|") + "`")  # a bar would end a table's cell even there
        else:
            pieces.append(_MARKDOWN_SYNTAX.sub(r"\\\1", part))
    return "".join(pieces)


def _fenced(content: object, language: str) -> str:
    """Returns a block of Markdown code, whose fence is longer than any run of backticks in it."""
    text = str(content)
    longest_run = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(_SHORTEST_FENCE, longest_run + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _diff_class(line: str) -> str:
    """Returns the class in report.css for a line of a unified diff."""
    if line.startswith(("+++", "---", "@@")):
        return "faint"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def _docstring(content: object) -> str:
    """Returns a Python docstring that no text can end early."""
    characters = []
    for character in str(content):
        if character in '\\"':
            characters.append("\\" + character)
        elif character == "\n" or character.isprintable():
            characters.append(character)
        else:
            characters.append(character.encode("unicode_escape").decode())
    return '"""' + "".join(characters) + '\n"""'


def _data_lines(text: str) -> str:
    return "\n".join(text[start : start + _DATA_LINE_LENGTH] for start in range(0, len(text), _DATA_LINE_LENGTH))
