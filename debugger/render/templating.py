"""The templates. What a user wrote is escaped for the language that it lands in."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jinja2


def render(template: str, **values: Any) -> str:
    return _environment().get_template(f"{template}.jinja").render(values)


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
    environment.filters["python"] = _docstring
    environment.filters |= {"prose": _prose, "fenced": _fenced}
    environment.filters["lines"] = lambda text: "\n".join(text[at : at + 116] for at in range(0, len(text), 116))
    return environment


def _docstring(text: str) -> str:
    escaped = "".join(c if c == "\n" or (c.isprintable() and c not in '\\"') else ascii(f"{c}'\"")[1:-4] for c in text)
    return '"""' + escaped.replace('"', '\\"') + '\n"""'


def _prose(text: object) -> str:
    """For Markdown, on one line. What our messages put between backticks stays code, and the rest is escaped."""
    parts = " ".join(str(text).split()).split("`")
    if len(parts) % 2 == 0 or "" in parts[1::2]:
        parts = ["`".join(parts)]
    escaped = (re.sub(r"([\\`*\[\]<>&#|~!@$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", part) for part in parts)
    pairs = enumerate(zip(parts, escaped, strict=True))
    return "".join("`" + code.replace("|", "\\|") + "`" if at % 2 else plain for at, (code, plain) in pairs)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
