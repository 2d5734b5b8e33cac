"""Turns the bytes of users' files and programs into text."""

import logging

from bs4.dammit import UnicodeDammit

# In this field, a file that is not UTF-8 is GBK, of which GB18030 is a superset. Latin-1 reads any other bytes.
_ENCODINGS = ("utf-8", "gb18030", "latin-1")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of every empty text


def decode(data: bytes) -> str:
    """Returns the text of these bytes. A byte order mark decides the encoding, and is dropped."""
    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
