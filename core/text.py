"""Turns the bytes of users' files and programs into text."""

import contextlib
import logging

# In this field, a file that is not UTF-8 is GBK, of which GB18030 is a superset. Latin-1 reads any other bytes.
_ENCODINGS = ("utf-8", "gb18030", "latin-1")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of every empty text


def decode(data: bytes) -> str:
    """Returns the text of these bytes. A byte order mark decides the encoding, and is dropped."""
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    # Nearly all text is UTF-8, and this import takes a sixth of the command's start.
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
