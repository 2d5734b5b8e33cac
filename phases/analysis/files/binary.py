"""Reads .npy, .npz, safetensors and raw files: mapped where the format allows, and never by running a pickle."""

import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ....core import dtypes
from ....core.archives import check_unpacked_size
from ....core.case import Shape, TensorInfo
from ....core.errors import NotChecked
from ....core.messages import Message, say, sentences, verbatim
from .saved import Contents, Saved

_NUMPY_MAGIC = b"\x93NUMPY"
# A safetensors file starts with the length of its header, which the format limits.
_LENGTH_BYTES, _LONGEST_HEADER = 8, 100 << 20


def read_numpy(path: Path, dtype: str | None) -> Contents:
    """Reads a .npy or a .npz file. `dtype` is needed for the types that numpy saves as anonymous bytes."""
    with path.open("rb") as stream:
        start = stream.read(len(_NUMPY_MAGIC))
    try:
        if start.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                remedy = say("Save each array with np.save, whose files are mapped and not loaded.")
                check_unpacked_size(archive, remedy)
        elif start != _NUMPY_MAGIC:
            raise _no_numpy_file(path, say("it does not start as one"))
        loaded = np.load(path, allow_pickle=False, mmap_mode="r")
        arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded.items())
    except (ValueError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        # numpy raises ValueError for everything, so only its words tell a short file from another kind.
        if "mmap length" in str(error) or "EOF" in str(error):
            message = say("{path} is truncated ({error}). Save or copy it again.", path=path, error=error)
            raise NotChecked(message) from None
        raise _no_numpy_file(path, verbatim(error)) from None
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray):
            raise NotChecked(
                say(
                    "{path} holds {name}, which is not an array. Save the file again with np.savez.",
                    path=path,
                    name=name,
                )
            )
    return {name: _typed(path, array, dtype) for name, array in arrays.items()}


def _no_numpy_file(path: Path, cause: Message) -> NotChecked:
    return NotChecked(
        say("{path} is not a whole numpy file of numbers ({cause}). Save or copy it again.", path=path, cause=cause)
    )


def _typed(path: Path, values: np.ndarray, given: str | None) -> Saved:
    is_anonymous = values.dtype.kind == "V" and values.dtype.name not in dtypes.NAMES and not values.dtype.names
    if is_anonymous:
        if given is None or dtypes.itemsize(given) != values.itemsize:
            raise NotChecked(
                say(
                    "{path} holds {size}-byte values of no stated type, as numpy saves bfloat16 and fp8. "
                    "Name the type with --dtype.",
                    path=path,
                    size=values.itemsize,
                )
            )
        values = values.view(dtypes.numpy_type(given))
    if values.dtype.name not in dtypes.NAMES:
        raise NotChecked(
            say("{path} holds values of type {dtype}; expected real numbers to compare.", path=path, dtype=values.dtype)
        )
    return Saved(values, values.dtype.name)


def read_safetensors(path: Path) -> Contents:
    """Maps the tensors of a safetensors file. The library's own numpy reader would copy each one, and lacks fp8."""
    data = np.memmap(path, np.uint8, "r")
    length = int.from_bytes(data[:_LENGTH_BYTES].tobytes(), "little")
    try:
        header = json.loads(data[_LENGTH_BYTES:][: min(length, _LONGEST_HEADER)].tobytes())
        return {
            name: _safetensor(path, data, _LENGTH_BYTES + length, name, entry)
            for name, entry in header.items()
            if name != "__metadata__"
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        message = say("{path} is truncated or is not a safetensors file: its header cannot be read.", path=path)
        raise NotChecked(message) from None


def _safetensor(path: Path, data: np.ndarray, header_end: int, name: str, entry: dict[str, Any]) -> Saved:
    begin, end = (header_end + offset for offset in entry["data_offsets"])
    if end > len(data):
        raise NotChecked(
            say(
                "{path} is truncated: it has {size} bytes, and {name} ends at {end}.",
                path=path,
                size=len(data),
                name=name,
                end=end,
            )
        )
    dtype = dtypes.canonical(entry["dtype"])
    if dtype is None:
        raise NotChecked(
            say(
                "{path}: {name} has the type {dtype}; expected real numbers to compare.",
                path=path,
                name=name,
                dtype=entry["dtype"],
            )
        )
    return Saved(data[begin:end].view(dtypes.numpy_type(dtype)).reshape(entry["shape"]), dtype)


def read_raw(path: Path, dtype: str | None, shape: Shape | None) -> Contents:
    """Maps a file that holds nothing but the elements."""
    if dtype is None:
        raise NotChecked(
            say("{path} is raw bytes, which do not say their type. Give --dtype, and --shape if it has one.", path=path)
        )
    size = path.stat().st_size
    if shape is not None:
        _check_size(path, size, TensorInfo(shape, dtype))
    if size % dtypes.itemsize(dtype):
        raise NotChecked(
            say(
                "{path} has {size} bytes, no whole number of {dtype}. It is truncated, or --dtype is wrong.",
                path=path,
                size=size,
                dtype=dtype,
            )
        )
    return {"": Saved(np.memmap(path, dtypes.numpy_type(dtype), "r"), dtype, has_shape=False)}


def _check_size(path: Path, size: int, tensor: TensorInfo) -> None:
    needed = math.prod(tensor.shape) * dtypes.itemsize(tensor.dtype)
    if size == needed:
        return
    sizes = say(
        "{path} has {size} bytes, but {tensor} takes {needed}.", path=path, size=size, tensor=tensor, needed=needed
    )
    if size < needed:
        raise NotChecked(sentences(sizes, say("It may be truncated, or --dtype or --shape is wrong.")))
    raise NotChecked(sentences(sizes, say("It may be padded, or --dtype or --shape is wrong.")))
