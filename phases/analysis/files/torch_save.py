"""Reads a file of torch.save: its tensors, numbers and lists of numbers. No pickle is run, and torch is not needed."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....core import dtypes
from ....core.errors import NotChecked
from ....core.messages import listed, say
from .saved import Contents, Saved
from .torch_formats import TorchFile, open_torch_file
from .torch_pickle import LARGEST_PICKLE, Label, OtherTensor, PickleTooLarge, StridedTensor

# A pickle can refer to one list many times over, and a view to one element, so a small file can stand for any size.
_MOST_ITEMS = 1 << 22
_MOST_REPEATED_BYTES = 1 << 30


def read_torch(path: Path) -> Contents:
    """Returns every tensor and number in the file. One in a list or a dictionary is named by its path, with dots."""
    try:
        return _contents(path, open_torch_file(path))
    except (NotChecked, MemoryError, ImportError, PermissionError):
        raise
    except PickleTooLarge:
        raise NotChecked(
            say(
                "{path} has lists past the limit of {limit} MiB. Save them as tensors.",
                path=path,
                limit=LARGEST_PICKLE >> 20,
            )
        ) from None
    except RecursionError:
        raise NotChecked(say("{path} holds lists or dictionaries that are nested without end.", path=path)) from None
    except Exception:  # any value of a damaged pickle may have any type
        raise NotChecked(
            say(
                "{path} is damaged, or holds more than plain tensors, and no pickle is run. "
                "Use torch.save(tensor.cpu(), ...).",
                path=path,
            )
        ) from None


def _contents(path: Path, file: TorchFile) -> Contents:
    _check_item_count(path, file.content)
    contents: Contents = {}
    descriptions = []
    for name, value in _entries(file.content, ""):
        if name in contents:
            raise NotChecked(say("{path} holds two entries named {name}. Rename one of them.", path=path, name=name))
        if value is None or isinstance(value, str | Label):
            descriptions.append(name)
        elif isinstance(value, StridedTensor):
            contents[name] = Saved(_elements(path, file, value), value.dtype)
        elif isinstance(value, OtherTensor):
            raise NotChecked(say("{path} holds a {form} tensor; expected dense reals.", path=path, form=value.form))
        else:
            contents[name] = _numbers(path, name, value)
    if descriptions:
        note = say(
            "In {file}, these hold no numbers and were not compared: {names}.",
            file=path.name,
            names=listed(descriptions),
        )
        for saved in contents.values():
            saved.notes.append(note)
    return contents


def _check_item_count(path: Path, content: Any) -> None:
    waiting, count = [content], 0
    while waiting:
        value = waiting.pop()
        if not isinstance(value, dict | list | tuple):
            continue
        count += len(value)
        if count > _MOST_ITEMS:
            raise NotChecked(
                say(
                    "{path} has lists past the limit of {limit} items. Save them as tensors.",
                    path=path,
                    limit=_MOST_ITEMS,
                )
            )
        waiting += value.values() if isinstance(value, dict) else value


def _shape_of_numbers(value: Any) -> tuple[int, ...] | None:
    """Returns the shape of a number, or of lists that hold only numbers and make a whole array."""
    if isinstance(value, int | float):
        return ()
    if not isinstance(value, list | tuple):
        return None
    shapes = {_shape_of_numbers(item) for item in value}
    if len(shapes) != 1 or (inner := shapes.pop()) is None:
        return None
    return (len(value), *inner)


def _entries(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yields what the dictionaries and lists hold. A whole array of numbers is one entry."""
    if isinstance(value, dict):
        items = value.items()
    elif isinstance(value, list | tuple) and _shape_of_numbers(value) is None:
        items = enumerate(value)
    else:
        yield name, value
        return
    for key, item in items:
        yield from _entries(item, f"{name}.{key}" if name else str(key))


def _numbers(path: Path, name: str, value: Any) -> Saved:
    if _shape_of_numbers(value) is not None:
        array = np.array(value)
        if array.dtype.name in dtypes.NAMES:
            return Saved(array, array.dtype.name)
    if name:
        raise NotChecked(say("{path}: {name} is neither a tensor nor real numbers of 64 bits.", path=path, name=name))
    raise NotChecked(say("{path}: its content is neither a tensor nor real numbers of 64 bits.", path=path))


def _elements(path: Path, file: TorchFile, tensor: StridedTensor) -> np.ndarray:
    """Returns the tensor as a view of its storage. It is copied only if its bytes are not its values as they are."""
    if tensor.dtype not in dtypes.NAMES:
        raise NotChecked(
            say("{path} holds a tensor of type torch.{dtype}; expected dense reals.", path=path, dtype=tensor.dtype)
        )
    storage, itemsize = file.storages[tensor.storage.key], dtypes.itemsize(tensor.dtype)
    if not all(type(number) is int and number >= 0 for number in (tensor.offset, *tensor.shape, *tensor.strides)):
        raise ValueError("a size, a stride or an offset is no count")
    if 0 in tensor.shape:
        return np.empty(tensor.shape, dtypes.numpy_type(tensor.dtype))
    last = tensor.offset + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.strides, strict=True))
    if (last + 1) * itemsize > len(storage):
        raise ValueError("a tensor reaches past its storage")
    if math.prod(tensor.shape) * itemsize > max(_MOST_REPEATED_BYTES, len(storage)):
        raise NotChecked(
            say(
                "{path} holds a view that repeats its data past the limit of {limit} GiB. "
                "Save the tensor that it was expanded from.",
                path=path,
                limit=_MOST_REPEATED_BYTES >> 30,
            )
        )
    strides = [stride * itemsize for stride in tensor.strides]
    bits = np.ndarray(tensor.shape, f"u{itemsize}", buffer=storage, offset=tensor.offset * itemsize, strides=strides)
    if file.byte_order != sys.byteorder:
        bits = bits.byteswap()
    values = bits.view(dtypes.numpy_type(tensor.dtype))
    if tensor.is_negated:
        return np.asarray(-values)
    return values
