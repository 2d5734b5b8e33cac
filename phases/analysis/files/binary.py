"""Reads .npy, .npz, safetensors and raw files: mapped where the format allows, and never by running a pickle."""

import json
import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from ....core import dtypes
from ....core.archives import check_unpacked_size
from ....core.errors import NotChecked
from .saved import Contents, Saved

_LONGEST_HEADER = 100 << 20


def _typed(path: Path, values: np.ndarray, given: str | None = None) -> Saved:
    """numpy saves the types that it lacks as anonymous bytes."""
    if values.dtype.kind == "V" and values.dtype.name not in dtypes.NAMES and not values.dtype.names:
        if given is None or dtypes.numpy_type(given).itemsize != values.itemsize:
            raise NotChecked(
                f"{path} holds {values.itemsize}-byte values of no stated type, as numpy saves bfloat16 and fp8. "
                "Name the type with --dtype."
            )
        values = values.view(dtypes.numpy_type(given))
    if values.dtype.name not in dtypes.NAMES:
        raise NotChecked(f"{path} holds values of type {values.dtype}; expected real numbers to compare.")
    return Saved(values, values.dtype.name)


def read_numpy(path: Path, dtype: str | None) -> Contents:
    try:
        if starts_with(path, b"PK"):
            with zipfile.ZipFile(path) as archive:
                check_unpacked_size(archive, "Save each array with np.save, whose files are mapped and not loaded.")
        elif not starts_with(path, b"\x93NUMPY"):
            raise ValueError("it does not start as one")
        loaded = np.load(path, allow_pickle=False, mmap_mode="r")
        arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded.items())
    except (ValueError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        text = str(error)
        cause = "is truncated" if "mmap length" in text or "EOF" in text else "is not a whole numpy file of numbers"
        raise NotChecked(f"{path} {cause} ({text}). Save or copy it again.") from None
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray):
            raise NotChecked(f"{path} holds {name}, which is not an array. Save the file again with np.savez.")
    return {name: _typed(path, array, dtype) for name, array in arrays.items()}


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(magic)) == magic


def read_safetensors(path: Path, dtype: str | None) -> Contents:
    """The library's own numpy reader copies each tensor into memory, and lacks fp8."""
    data = np.memmap(path, np.uint8, "r")
    length = int.from_bytes(data[:8].tobytes(), "little")
    contents = {}
    try:
        header = json.loads(data[8 : 8 + min(length, _LONGEST_HEADER)].tobytes())
        for name, entry in ((name, entry) for name, entry in header.items() if name != "__metadata__"):
            begin, end = (8 + length + offset for offset in entry["data_offsets"])
            if end > len(data):
                raise NotChecked(f"{path} is truncated: it has {len(data)} bytes, and {name} ends at {end}.")
            if (held := dtypes.canonical(entry["dtype"])) is None:
                raise NotChecked(f"{path}: {name} has the type {entry['dtype']}; expected real numbers to compare.")
            contents[name] = Saved(data[begin:end].view(dtypes.numpy_type(held)).reshape(entry["shape"]), held)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise NotChecked(f"{path} is truncated or is not a safetensors file: its header cannot be read.") from None
    return contents


def read_raw(path: Path, dtype: str | None, shape: tuple[int, ...] | None) -> Contents:
    if dtype is None:
        raise NotChecked(f"{path} is raw bytes, which do not say their type. Give --dtype, and --shape if it has one.")
    size, width = path.stat().st_size, dtypes.numpy_type(dtype).itemsize
    if shape is not None and size != (needed := math.prod(shape) * width):
        cause = "It may be truncated" if size < needed else "It may be padded"
        raise NotChecked(
            f"{path} has {size} bytes, but {dtype}{list(shape)} takes {needed}. "
            f"{cause}, or --dtype or --shape is wrong."
        )
    if size % width:
        raise NotChecked(f"{path} has {size} bytes, no whole number of {dtype}. It is truncated, or --dtype is wrong.")
    return {"": Saved(np.memmap(path, dtypes.numpy_type(dtype), "r"), dtype, has_shape=False)}
