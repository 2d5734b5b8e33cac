"""An input of an operator, as `--input` describes it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from . import dtypes
from .case import Shape
from .errors import NotChecked
from .messages import say, sentences

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_DRAWN = re.compile(rf"(?P<dtype>\w+)\[(?P<shape>[\d,x ]*)\](?::(?P<low>{_NUMBER})\.\.(?P<high>{_NUMBER}))?")
_NAMED = re.compile(r"([^=\[]+)=(.*)")
_TYPED_FILES = (".npy", ".pt")
RAW_SUFFIX = ".bin"  # only a standalone program can read such a file
_USAGE = say("Give DTYPE[SHAPE], such as 'float16[8,1024]' or 'int32[8]:0..99', a .npy or .pt file, or none.")


@dataclass(frozen=True)
class GivenInput:
    """An input that is drawn at random or read from a file. With neither a type nor a path, it is left out."""

    name: str | None
    dtype: str | None = None
    shape: Shape = ()
    range: tuple[float, float] | None = None  # both ends included; None: a normal distribution
    path: str | None = None


def read_golden(text: str) -> GivenInput:
    """Reads the value of one `--golden`: a .npy or .pt file, or `DTYPE:FILE` for a raw one."""
    type_name, colon, rest = text.partition(":")
    dtype = dtypes.canonical(type_name) if colon else None
    path = Path(rest if dtype else text)
    if not path.is_file():
        raise NotChecked(say("--golden {text}: no such file.", text=text))
    if dtype is None and path.suffix not in _TYPED_FILES:
        raise NotChecked(
            say("--golden {text}: a raw file does not say its type. Give 'float16:{text}', say.", text=text)
        )
    if dtype and path.suffix not in _TYPED_FILES and path.stat().st_size % dtypes.itemsize(dtype):
        raise NotChecked(say("--golden {text}: its size is no whole number of such elements.", text=text))
    return GivenInput(None, dtype, path=str(path.resolve()))


def read_input(text: str) -> GivenInput:
    """Reads the value of one `--input`: an optional `NAME=`, then a file, `none`, or `DTYPE[SHAPE]:LOW..HIGH`."""
    named = _NAMED.fullmatch(text)
    name, value = named.groups() if named else (None, text)
    if value.lower() == "none":
        return GivenInput(name)
    if value.endswith((*_TYPED_FILES, RAW_SUFFIX)):
        if not Path(value).is_file():
            raise NotChecked(sentences(say("--input {text}: no such file.", text=text), _USAGE))
        if name is None and value.endswith(RAW_SUFFIX):
            name = value  # a program finds it by the same path
        return GivenInput(name, path=str(Path(value).resolve()))

    drawn = _DRAWN.fullmatch(value)
    dtype = dtypes.canonical(drawn["dtype"]) if drawn else None
    if not drawn or not dtype:
        raise NotChecked(sentences(say("--input {text} is not understood.", text=text), _USAGE))
    shape = tuple(map(int, re.findall(r"\d+", drawn["shape"])))
    if drawn["low"]:
        low, high = float(drawn["low"]), float(drawn["high"])
        if not -math.inf < low <= high < math.inf:
            raise NotChecked(say("--input {text}: the range is empty or not finite. Give LOW..HIGH.", text=text))
        return GivenInput(name, dtype, shape, range=(low, high))
    if "int" in dtype:
        raise NotChecked(
            say(
                "--input {text}: whole numbers may be indices, so give their range, as in '{value}:0..99'.",
                text=text,
                value=value,
            )
        )
    return GivenInput(name, dtype, shape)
