"""An input of an operator, as `--input` describes it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from . import dtypes
from .case import Shape
from .errors import NotChecked

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_DRAWN = re.compile(rf"(\w+)\[([\d,x ]*)\](?::({_NUMBER})\.\.({_NUMBER}))?")
_USAGE = "Give DTYPE[SHAPE], such as 'float16[8,1024]' or 'int32[8]:0..99', a .npy or .pt file, or none."


@dataclass(frozen=True)
class GivenInput:
    """With neither a type nor a path, it is left out."""

    name: str | None
    dtype: str | None = None
    shape: Shape = ()
    range: tuple[float, float] | None = None  # both ends included; None: a normal distribution
    path: str | None = None


def read_input(text: str) -> GivenInput:
    named = re.fullmatch(r"([A-Za-z_]\w*)=(.*)", text)
    name, value = named.groups() if named else (None, text)
    if value.lower() == "none":
        return GivenInput(name)
    if value.endswith((".npy", ".pt")):
        if not Path(value).is_file():
            raise NotChecked(f"--input {text}: no such file. {_USAGE}")
        return GivenInput(name, path=str(Path(value).resolve()))
    if not (drawn := _DRAWN.fullmatch(value)) or not (dtype := dtypes.canonical(drawn[1])):
        raise NotChecked(f"--input {text} is not understood. {_USAGE}")
    bounds = (float(drawn[3]), float(drawn[4])) if drawn[3] else None
    if bounds and not -math.inf < bounds[0] <= bounds[1] < math.inf:
        raise NotChecked(f"--input {text}: the range is empty or not finite. Give LOW..HIGH.")
    if bounds is None and "int" in dtype:
        raise NotChecked(f"--input {text}: whole numbers may be indices, so give their range, as in '{value}:0..99'.")
    return GivenInput(name, dtype, tuple(map(int, re.findall(r"\d+", drawn[2]))), bounds)
