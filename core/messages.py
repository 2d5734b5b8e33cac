"""What we tell users: whole sentences with named values, which are put into words only at the edge.

A message is no string. It cannot be searched, cut or added to, so no logic can come to depend on its wording, and a
translator sees each sentence whole. Renderers call `str` on it. What a user or a compiler wrote is one of its values.
"""

import gettext
from collections.abc import Callable, Iterable
from numbers import Real
from pathlib import Path
from typing import Any

_CATALOGUE = gettext.translation("ascend_precision", Path(__file__).with_name("locale"), ["en"], fallback=True)


class Place:
    """A line of the sources. It stays an object in a message, since a patch moves it."""


class Message:
    """A template and its values. Two are equal if they read the same, and an empty one is false."""

    def __init__(self, template: str, values: dict[str, object], plural: str = "") -> None:
        self._template, self._plural = template, plural
        # Other values become text now, since they may change later, and may not cross to another process.
        self._values: dict[str, Any] = {
            name: value if isinstance(value, Real | Message | Place) else str(value) for name, value in values.items()
        }

    def __str__(self) -> str:
        if not self._template:
            return ""  # gettext keeps its catalogue's header under the empty string
        if self._plural:
            template = _CATALOGUE.ngettext(self._template, self._plural, self._values["count"])
        else:
            template = _CATALOGUE.gettext(self._template)
        return template.format(**self._values)

    def with_places(self, move: Callable[[Any], Place]) -> "Message":
        """Returns the message with each place in it moved."""
        values = dict(self._values)
        for name, value in values.items():
            if isinstance(value, Message):
                values[name] = value.with_places(move)
            elif isinstance(value, Place):
                values[name] = move(value)
        return Message(self._template, values, self._plural)

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        return f"<message {str(self)!r}>"

    def __bool__(self) -> bool:
        return bool(str(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))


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
    values = {f"item{number}": item for number, item in enumerate(items) if str(item)}
    return Message(separator.join(f"{{{name}}}" for name in values), values)


def sentences(*parts: Message) -> Message:
    """Joins whole sentences into a paragraph. Empty messages are left out."""
    return listed(parts, " ")


NOTHING = Message("", {})
