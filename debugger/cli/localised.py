"""Makes click speak the user's language: its help pages, its own messages, and the option that chooses."""

import inspect
import sys
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import click
from rich.cells import cell_len

from ...core.language import ENGLISH, LANGUAGES, catalogue, current_language, translated, translated_document
from ..render.wrapping import on_one_line, padded, wrapped

_LANGUAGE_OPTION = "--lang"
_LANGUAGE_HELP = "The language of prose [default: from the locale; in JSON, English]."
_GAP = 2


def language_given(arguments: Sequence[str]) -> str | None:
    """Returns the value of --lang. It is needed before the arguments are parsed, which may print help or an error."""
    words = [part for word in arguments for part in word.split("=", 1)]
    given = [value for option, value in pairwise(words) if option == _LANGUAGE_OPTION]
    return given[-1] if given and given[-1] in LANGUAGES else None


def translate_click() -> None:
    """Points click at our catalogue. Its own follows only the environment, which the user's tests inherit."""
    for name, module in list(sys.modules.items()):
        if name.startswith("click."):
            for attribute, function in (("_", translated), ("ngettext", _translated_count)):
                if hasattr(module, attribute):
                    setattr(module, attribute, function)


def _translated_count(singular: str, plural: str, count: int) -> str:
    return catalogue().ngettext(singular, plural, count)


class _Formatter(click.HelpFormatter):
    """Wraps and aligns by cells, where click counts characters and breaks only at spaces."""

    def write_text(self, text: str) -> None:
        if current_language() == ENGLISH:
            return super().write_text(text)
        margin = " " * self.current_indent
        paragraphs = (wrapped(on_one_line(paragraph), self.width - len(margin)) for paragraph in text.split("\n\n"))
        self.write("\n\n".join("\n".join(margin + line for line in lines) for lines in paragraphs) + "\n")

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = _GAP) -> None:
        rows = list(rows)
        if current_language() == ENGLISH:
            return super().write_dl(rows, col_max, col_spacing)
        column = self.current_indent + min(max(cell_len(term) for term, _ in rows), col_max) + col_spacing
        for term, meaning in rows:
            label = " " * self.current_indent + term
            if cell_len(label) + col_spacing > column:
                self.write(f"{label}\n")
                label = ""
            for line in wrapped(meaning, self.width - column):
                self.write(f"{padded(label, column)}{line}\n")
                label = ""


class _Context(click.Context):
    formatter_class = _Formatter


class Command(click.Command):
    """A command that takes --lang, and whose help is translated when it is shown."""

    context_class = _Context

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        choices = click.Choice(LANGUAGES)
        self.params.append(click.Option([_LANGUAGE_OPTION], type=choices, expose_value=False, help=_LANGUAGE_HELP))

    @property
    def description(self) -> str:
        """Its docstring, in the current language."""
        return translated_document(inspect.cleandoc(self.help or ""))

    def get_short_help_str(self, limit: int = 45) -> str:
        return on_one_line(self.description.partition("\n\n")[0])

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(self.description)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for option in self.params:
            if isinstance(option, click.Option) and option.help:
                option.help = translated(option.help)  # the process ends with its help
        super().format_help(ctx, formatter)


class Group(Command, click.Group):
    """The program itself."""

    command_class = Command
