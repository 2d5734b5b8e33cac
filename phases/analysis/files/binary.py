"""Reads .npy, .npz, .pt, safetensors and raw files: mapped where the format allows, and never by running a pickle."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....core import dtypes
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
        with path.open("rb") as stream:
            if not stream.read(6).startswith((b"\x93NUMPY", b"PK")):
                raise ValueError("it does not start as one")
        loaded = np.load(path, allow_pickle=False, mmap_mode="r")
        arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded.items())
    except (ValueError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        text = str(error)
        cause = "is truncated" if "mmap length" in text or "EOF" in text else "is not a whole numpy file of numbers"
        raise NotChecked(f"{path} {cause} ({text}). Save or copy it again.") from None
    return {name: _typed(path, array, dtype) for name, array in arrays.items() if isinstance(array, np.ndarray)}


def read_torch(path: Path, dtype: str | None) -> Contents:
    import torch  # takes seconds, and only this format needs it

    # Before 2.6, weights_only could be made to run code (CVE-2025-32434), by way of the old tar format.
    if not zipfile.is_zipfile(path) or not _starts_with(path, b"PK"):
        raise NotChecked(f"{path} is truncated, or is not a file from torch.save in its zip format. Save it again.")
    try:
        loaded = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except Exception:
        raise NotChecked(
            f"{path} is damaged, or holds more than plain tensors, and no pickle is run. "
            "Use torch.save(tensor.cpu(), ...)."
        ) from None

    def tensors(value: Any, name: str) -> Iterator[tuple[str, torch.Tensor]]:
        if isinstance(value, torch.Tensor):
            yield name, value
        elif isinstance(value, Mapping | list | tuple):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from tensors(item, f"{name}.{key}" if name else str(key))

    contents = {}
    for name, tensor in tensors(loaded, ""):
        held = dtypes.canonical(str(tensor.dtype))
        if held is None or tensor.layout != torch.strided or tensor.is_meta:
            raise NotChecked(f"{path} holds a tensor of type {tensor.dtype}, {tensor.layout}; expected dense reals.")
        same_width = getattr(torch, f"int{8 * tensor.element_size()}")
        contents[name] = Saved(
            tensor.detach().resolve_neg().view(same_width).numpy().view(dtypes.numpy_type(held)), held
        )
    return contents


def _starts_with(path: Path, magic: bytes) -> bool:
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
