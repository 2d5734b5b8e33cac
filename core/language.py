"""The language in which messages are put into words.

Work is always done in English, so that nothing which it computes or stores depends on the user's locale. Only a block
that makes output for someone changes the language, and only for its own thread.
"""

import gettext
import os
import re
import string
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DOMAIN = "ascend_precision"
CATALOGUES = Path(__file__).with_name("locale")
ENGLISH, CHINESE = "en", "zh"
LANGUAGES = (ENGLISH, CHINESE)

_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")  # in gettext's order
# A fenced block, or else a paragraph.
_BLOCK = re.compile(r"(?ms)^```.*?^```$|^\S.*?(?=\n\n|\n?\Z)")
# A zero byte marks where a value meets its sentence. Chinese has a space there only beside Latin letters and digits.
_HAN, _STOP, _LATIN = r"[\u4e00-\u9fff]", r"[\u3000-\u303f\uff00-\uffef]", r"[0-9A-Za-z]"
_NO_SPACE = re.compile(rf"(?<={_HAN})(?: \0|\0 )(?={_HAN}|{_STOP})|(?<={_STOP})(?: \0|\0 )")
_SPACE = re.compile(rf"(?<={_HAN})\0(?={_LATIN})|(?<={_LATIN})\0(?={_HAN})")

_current: ContextVar[str] = ContextVar("language", default=ENGLISH)


@dataclass
class Preference:
    """What the user of this process reads: prose for people, and the prose within JSON."""

    prose: str = ENGLISH
    json: str = ENGLISH

    def choose(self, given: str | None) -> None:
        """Takes the value of --lang. Without one, prose follows the locale and JSON stays English."""
        locale = next(filter(None, map(os.environ.get, _LOCALE_VARIABLES)), "")
        self.prose = given or (CHINESE if locale.startswith(CHINESE) else ENGLISH)
        self.json = given or ENGLISH


preference = Preference()


def current_language() -> str:
    return _current.get()


@contextmanager
def worded_in(language: str) -> Iterator[None]:
    """Words messages in this language for as long as the block runs."""
    before = _current.set(language)
    try:
        yield
    finally:
        _current.reset(before)


def catalogue() -> gettext.NullTranslations:
    """Returns the translations into the current language."""
    return _catalogue_of(_current.get())


@cache
def _catalogue_of(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    return gettext.translation(DOMAIN, CATALOGUES, [language])


def translated(text: str) -> str:
    """Returns fixed text, such as an option's help, in the current language."""
    return text and catalogue().gettext(text)  # gettext keeps its catalogue's header under the empty string


def filled(template: str, values: Mapping[str, object]) -> str:
    """Puts the values into a template. A translator cannot know whether one is Chinese, so its spaces are set here."""
    if template.isascii():
        return template.format(**values)
    parts = []
    for words, name, spec, _ in string.Formatter().parse(template):
        parts += [words] if name is None else [words, f"\0{values[name]:{spec}}\0"]
    return _SPACE.sub(" ", _NO_SPACE.sub("", "".join(parts))).replace("\0", "")


def paragraphs_of(document: str) -> list[str]:
    """Returns the blocks of Markdown or of a docstring that a translator gets. Source code is not among them."""
    return [block for block in _BLOCK.findall(document) if not block.startswith("```") or block.startswith("```text")]


def translated_document(document: str) -> str:
    """Translates Markdown or a docstring, paragraph by paragraph."""
    return _BLOCK.sub(lambda block: translated(block[0]), document)
