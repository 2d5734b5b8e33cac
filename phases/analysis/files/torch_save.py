"""Reads a file of torch.save: its tensors, numbers and lists of numbers. No pickle is run."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ....core import dtypes
from ....core.archives import check_unpacked_size
from ....core.errors import NotChecked
from .binary import starts_with
from .saved import Contents, Saved

# A pickle can refer to one list many times over, and a view to one element, so a small file can stand for any size.
_MOST_ITEMS = 1 << 22
_MOST_REPEATED_BYTES = 1 << 30
_LARGEST_PICKLE = 64 << 20


def read_torch(path: Path, dtype: str | None) -> Contents:
    # Before 2.6, weights_only could be made to run code (CVE-2025-32434), by way of the old tar format.
    if not zipfile.is_zipfile(path) or not starts_with(path, b"PK"):
        raise NotChecked(f"{path} is truncated, or is not a file from torch.save in its zip format. Save it again.")
    loaded = _load(path)
    contents: Contents = {}
    words = []
    try:
        _check_items(path, loaded)
        for name, value in _entries(loaded, ""):
            if name in contents:
                raise NotChecked(f"{path} holds two entries named {name}. Rename one of them.")
            if (saved := _saved(path, name, value)) is None:
                words.append(name)
            else:
                contents[name] = saved
    except RecursionError:
        raise NotChecked(f"{path} holds lists or dictionaries that are nested without end.") from None
    if words:
        for saved in contents.values():
            saved.notes.append(f"In {path.name}, these hold no numbers and were not compared: {', '.join(words)}.")
    return contents


def _load(path: Path) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive, "Save it again with torch.save, whose files are mapped and not loaded.")
            members = archive.infolist()
        if any(member.filename.endswith(".pkl") and member.file_size > _LARGEST_PICKLE for member in members):
            raise NotChecked(f"{path} has lists past the limit of {_LARGEST_PICKLE >> 20} MiB. Save them as tensors.")
        import torch  # takes seconds, and only this format needs it

        # Mapping a compressed member would give its packed bytes as the values.
        is_stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
        return torch.load(path, map_location="cpu", weights_only=True, mmap=is_stored)
    except (NotChecked, MemoryError, ImportError):
        raise
    except Exception:
        raise NotChecked(
            f"{path} is damaged, or holds more than plain tensors, and no pickle is run. "
            "Use torch.save(tensor.cpu(), ...)."
        ) from None


def _check_items(path: Path, loaded: Any) -> None:
    waiting, count = [loaded], 0
    while waiting:
        value = waiting.pop()
        if isinstance(value, Mapping | list | tuple):
            count += len(value)
            if count > _MOST_ITEMS:
                raise NotChecked(f"{path} has lists past the limit of {_MOST_ITEMS} items. Save them as tensors.")
            waiting += value.values() if isinstance(value, Mapping) else value


def _shape_of_numbers(value: Any) -> tuple[int, ...] | None:
    """The shape of a number, or of lists that hold only numbers and make a whole array."""
    if isinstance(value, int | float):
        return ()
    if not isinstance(value, list | tuple):
        return None
    shapes = set(map(_shape_of_numbers, value))
    inner = shapes.pop() if len(shapes) == 1 else None
    return None if inner is None else (len(value), *inner)


def _entries(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | list | tuple) and _shape_of_numbers(value) is None:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _entries(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, value


def _saved(path: Path, name: str, value: Any) -> Saved | None:
    """Returns None for an entry that only describes, such as a name."""
    import torch

    if value is None or isinstance(value, str | torch.dtype | torch.device):
        return None
    if not isinstance(value, torch.Tensor):
        if _shape_of_numbers(value) is None or (array := np.array(value)).dtype.name not in dtypes.NAMES:
            raise NotChecked(f"{path}: {name or 'its content'} is neither a tensor nor real numbers of 64 bits.")
        return Saved(array, array.dtype.name)
    held = dtypes.canonical(str(value.dtype))
    if held is None or value.layout != torch.strided or value.is_meta:
        raise NotChecked(f"{path} holds a tensor of type {value.dtype}, {value.layout}; expected dense reals.")
    if value.numel() * value.element_size() > max(_MOST_REPEATED_BYTES, value.untyped_storage().nbytes()):
        raise NotChecked(
            f"{path} holds a view that repeats its data past the limit of {_MOST_REPEATED_BYTES >> 30} GiB. "
            "Save the tensor that it was expanded from."
        )
    same_width = getattr(torch, f"int{8 * value.element_size()}")
    return Saved(value.detach().resolve_neg().view(same_width).numpy().view(dtypes.numpy_type(held)), held)
