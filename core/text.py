"""Turns the bytes of users' files and programs into text."""

import codecs

# In this field, a file that is not UTF-8 is GBK, of which GB18030 is a superset. Latin-1 reads any other bytes.
_ENCODINGS = ("utf-8", "gb18030", "latin-1")


def decode(data: bytes) -> str:
    """Returns the text of these bytes. A byte order mark decides the encoding, and is dropped."""
    if data.isascii():
        return data.decode("ascii")
    if data == codecs.BOM_UTF8:
        return ""  # the library takes an empty result for a failure, and logs a warning
    from bs4.dammit import UnicodeDammit  # it takes 60 ms to import, and most processes meet only ASCII

    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
