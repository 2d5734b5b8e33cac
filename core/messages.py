"""What we tell users: whole sentences with named values, which are put into words only at the edge.

A message is no string. It cannot be searched, cut or added to, so no logic can come to depend on its wording, and a
translator sees each sentence whole. Renderers call `str` on it. What a user or a compiler wrote is one of its values.
"""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

from .language import ENGLISH, catalogue, current_language, filled, translated, worded_in

# What stands between the items of a list that has words of another language in it.
SEPARATORS = (", ", "; ", " ")


class Place:
    """A line of the sources. It stays an object in a message, since a patch moves it."""


class Message:
    """A template and its values. Two are equal if they read the same in English, and an empty one is false."""

    def __init__(self, template: str, values: dict[str, object], plural: str = "") -> None:
        self._template, self._plural = template, plural
        self._values: dict[str, Any] = {name: _kept(value) for name, value in values.items()}

    def __str__(self) -> str:
        if self._plural:
            template = catalogue().ngettext(self._template, self._plural, self._values["count"])
        else:
            template = translated(self._template)
        return filled(template, self._values)

    def _in_english(self) -> str:
        if current_language() == ENGLISH:
            return str(self)
        with worded_in(ENGLISH):
            return str(self)

    def with_places(self, move: Callable[[Any], Place]) -> "Message":
        """Returns the message with each place in it moved."""
        values = dict(self._values)
        for name, value in values.items():
            if isinstance(value, Message):
                values[name] = value.with_places(move)
            elif isinstance(value, Place):
                values[name] = move(value)
        return type(self)(self._template, values, self._plural)

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        return f"<message {str(self)!r}>"

    def __bool__(self) -> bool:
        return bool(str(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and self._in_english() == other._in_english()

    def __hash__(self) -> int:
        return hash(self._in_english())


class _List(Message):
    """Its template is the separator. Names and numbers keep that of English, in which code is written."""

    def __str__(self) -> str:
        items = [str(item) for item in self._values.values()]
        if all(item.isascii() for item in items):
            return self._template.join(items)
        # A translation cannot be empty, so each is given between two items.
        return translated(f"[{self._template}]")[1:-1].join(items)


class _FirstLine(Message):
    def __str__(self) -> str:
        return super().__str__().partition("\n")[0]


def _kept(value: object) -> object:
    """Returns a value as a message holds it. Most become text now, as they may change or not cross to a process."""
    if isinstance(value, Real | Message | Place):
        return value
    description = getattr(value, "description", None)
    return description if isinstance(description, Message) else str(value)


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


def phrase(text: str) -> Message:
    """Makes a message of fixed words that no `say` holds, such as the engine's. The catalogue has them all the same."""
    return Message(text.replace("{", "{{").replace("}", "}}"), {})


def verbatim(text: object) -> Message:
    """Wraps words that are not ours, such as a test's or a compiler's."""
    return Message("{text}", {"text": text})


def listed(items: Iterable[object], separator: str = ", ") -> Message:
    """Makes a list of names or messages. Empty messages are left out."""
    values = {f"item{number}": item for number, item in enumerate(items) if str(item)}
    return _List(separator, values)


def first_line(message: Message) -> Message:
    """Cuts a message that may go on with a compiler's output or a remedy after its first line."""
    return _FirstLine("{text}", {"text": message})


def sentences(*parts: Message) -> Message:
    """Joins whole sentences into a paragraph. Empty messages are left out."""
    return listed(parts, " ")


NOTHING = Message("", {})
