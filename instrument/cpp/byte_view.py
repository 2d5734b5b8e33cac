"""A file's bytes as a string with one character for each byte.

In this view an offset is the same in the file, in its tree and in the string, and any encoding survives an edit. It
is not text: whatever a user is to read goes through `readable`.
"""

import codecs

from ...core.text import decode

_ONE_TO_ONE = "latin-1"


def byte_view(data: bytes) -> str:
    return data.decode(_ONE_TO_ONE)


def bytes_of(view: str) -> bytes:
    return view.encode(_ONE_TO_ONE)


def readable(view: str) -> str:
    """Returns the text that these bytes spell."""
    return view if view.isascii() else decode(bytes_of(view))


def is_utf8(data: bytes) -> bool:
    """Tells whether the bytes are their own text in UTF-8."""
    content = data.removeprefix(codecs.BOM_UTF8)
    return content.isascii() or decode(data).encode() == content
