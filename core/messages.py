"""What we tell users: whole sentences with named values, which are put into words only at the edge.

A message is no string. It cannot be searched, cut or added to, so no logic can come to depend on its wording, and a
translator sees each sentence whole. Renderers call `str` on it. What a user or a compiler wrote is one of its values.
"""

import gettext
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

_CATALOGUE = gettext.translation("ascend_precision", Path(__file__).with_name("locale"), ["en"], fallback=True)

# ruff: noqa: ANN
# TRANSITION: a str at run time until every folder has been converted.
if TYPE_CHECKING:

    class Message:
        def __init__(self, template: str, values: dict[str, object], plural: str = "") -> None: ...
        def __bool__(self) -> bool: ...
        def __format__(self, spec: str) -> str: ...

else:

    class Message(str):
        def __new__(cls, template, values, plural=""):
            values = {k: v if isinstance(v, Real | Message) else str(v) for k, v in values.items()}
            text = _CATALOGUE.ngettext(template, plural, values["count"]) if plural else template
            return super().__new__(cls, text.format(**values))

        def __reduce__(self):
            return verbatim, (str.__str__(self),)


def say(template: str, /, **values: object) -> Message:
    """Makes a message from a literal template, in which each value has its `{name}`."""
    return Message(template, values)


def say_count(singular: str, plural: str, count: int, /, **values: object) -> Message:
    """Makes a message whose wording depends on a number, which the templates call `{count}`."""
    return Message(singular, {**values, "count": count}, plural)


class Template:
    """A sentence that is written in a table, and gets its values later. It need not use them all."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __call__(self, /, **values: object) -> Message:
        return Message(self.text, values)


def verbatim(text: object) -> Message:
    """Wraps words that are not ours, such as a test's or a compiler's."""
    return Message("{text}", {"text": text})


def listed(items: Iterable[object], separator: str = ", ") -> Message:
    """Makes a list of names or messages. Empty messages are left out."""
    values = {f"item{number}": item for number, item in enumerate(items) if item != NOTHING}
    return Message(separator.join(f"{{{name}}}" for name in values), values)


def sentences(*parts: Message) -> Message:
    """Joins whole sentences into a paragraph. Empty messages are left out."""
    return listed(parts, " ")


NOTHING = Message("", {})
