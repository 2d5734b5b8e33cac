"""Saves the values that `inspect` has read."""

import io
import re
from pathlib import Path

import numpy as np

from ...core.errors import NotChecked
from ...core.messages import say
from ..report.model import Report
from ..report.values import Value
from .writing import write_together


def save_values(place: Path, report: Report) -> None:
    """Writes each value as a .npy file, and the reference's beside it."""
    is_one_file = place.suffix == ".npy"
    if is_one_file and len(report.values) > 1:
        raise NotChecked(say("--save {file} holds one value. Give one --show, or a folder.", file=place))
    arrays = {}
    for value in report.values:
        stem = re.sub(r"\W+", "_", value.name).strip("_")
        while (path := place if is_one_file else place / f"{stem}.npy") in arrays:
            stem += "_"
        arrays[path] = _in_its_own_type(value)
        report.files[value.name] = str(path)
        if beside := value.snapshot.reference:
            values = value.snapshot.values
            is_whole = len(beside.values) == values.size
            arrays[path.with_suffix(".reference.npy")] = beside.values.reshape(values.shape if is_whole else -1)
    contents = {}
    for path, array in arrays.items():
        np.save(stream := io.BytesIO(), array)
        contents[path] = stream.getvalue()
    (place.parent if is_one_file else place).mkdir(parents=True, exist_ok=True)
    write_together(contents)


def _in_its_own_type(value: Value) -> np.ndarray:
    """Narrows the values again, where numpy has their type."""
    values, dtype = value.snapshot.values, value.snapshot.dtype
    return values.astype(dtype) if re.fullmatch(r"bool|float16|u?int(8|16|32)", dtype) else values
