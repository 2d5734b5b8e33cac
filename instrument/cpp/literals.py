"""Lists the numbers that are written into C++ code."""

import math
import re

from .dialect import code_alone

_REAL = re.compile(rb"(?<![\w.])(?:\d*\.\d+|\d+\.|\d+(?=[eE]))(?:[eE][+-]?\d+)?")
_INTEGER = rb"(?<![\w.])(0[xX][\da-fA-F']+|\d[\d']*)[uUlL]*(?![\w.])"
_PRODUCT = re.compile(rb"%b(?:\s*\*\s*%b)+" % (_INTEGER, _INTEGER))
_SHIFT = re.compile(rb"%b\s*<<\s*(\d\d?)\b" % _INTEGER)


def numbers_in(source: bytes) -> list[float]:
    """Returns the literals, with the values of products and shifts of literals. Integers stay of type int."""
    code = code_alone(source)
    numbers: list[float] = [*map(float, _REAL.findall(code)), *_integers(code)]
    numbers += [math.prod(_integers(product[0])) for product in _PRODUCT.finditer(code)]
    return numbers + [_value(base) << int(bits) for base, bits in _SHIFT.findall(code)]


def _integers(code: bytes) -> list[int]:
    return [_value(digits) for digits in re.findall(_INTEGER, code)]


def _value(digits: bytes) -> int:
    return int(digits.replace(b"'", b""), 16 if digits[:2].lower() == b"0x" else 10)
