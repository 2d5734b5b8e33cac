"""The two formats of torch.save. Each holds one pickle, and beside it the bytes of every storage."""

import pickle
import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ....core.archives import check_unpacked_size, read_member
from ....core.errors import NotChecked
from ....core.messages import say
from .torch_pickle import LARGEST_PICKLE, PickleTooLarge, unpickle

# The header before a member's bytes in a zip file: its signature, and the lengths of its name and its extra field.
_MEMBER_HEADER = struct.Struct("<4s22xHH")
_MEMBER_SIGNATURE = b"PK\3\4"
# The legacy format starts with two pickles, of these numbers.
_LEGACY_MAGIC, _LEGACY_VERSION = 0x1950A86A20F9469CFC6C, 1001
_LEGACY_PREAMBLE = 4096  # bytes, which is ample for those and for the description of the writer's system
_ELEMENT_COUNT = struct.Struct("<q")
# The sizes of the elements of storages that numpy has no type for. Their bytes only have to be stepped over.
_OTHER_ITEMSIZES = {"bfloat16": 2, "qint8": 1, "quint8": 1, "quint4x2": 1, "quint2x4": 1, "qint32": 4}


@dataclass(frozen=True)
class TorchFile:
    """What was saved, with records in place of its tensors, and the bytes that those refer to."""

    content: Any
    storages: dict[str, np.ndarray]  # by their keys; mapped, unless they were compressed
    byte_order: Literal["little", "big"] = "little"


def open_torch_file(path: Path) -> TorchFile:
    """Reads the pickle, and maps the storages. A file that is damaged may raise any error."""
    data = np.memmap(path, np.uint8, "r")
    start = data[:_LEGACY_PREAMBLE].tobytes()
    if start.startswith(b"PK") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return _read_zip(archive, data)
    if start.startswith(pickle.PROTO) and _LEGACY_MAGIC.to_bytes(10, "little") in start:
        return _read_legacy(data)
    raise NotChecked(say("{path} is truncated, or is not a file from torch.save. Save it again.", path=path))


def _read_zip(archive: zipfile.ZipFile, data: np.ndarray) -> TorchFile:
    """Reads the format of torch 1.6 and later: one folder with `data.pkl`, and `data/KEY` for each storage."""
    check_unpacked_size(archive, say("Save it again with torch.save, whose files are mapped and not loaded."))
    folder = archive.namelist()[0].partition("/")[0]

    def member(name: str) -> np.ndarray:
        return _member_bytes(archive, data, archive.getinfo(f"{folder}/{name}"))

    if archive.getinfo(f"{folder}/data.pkl").file_size > LARGEST_PICKLE:
        raise PickleTooLarge
    found = unpickle(member("data.pkl").data)
    storages = {key: member(f"data/{key}") for key in found.storages}
    order = member("byteorder").tobytes() if f"{folder}/byteorder" in archive.namelist() else b"little"
    if order not in (b"little", b"big"):
        raise ValueError("unknown byte order")
    return TorchFile(found.value, storages, "big" if order == b"big" else "little")


def _member_bytes(archive: zipfile.ZipFile, data: np.ndarray, member: zipfile.ZipInfo) -> np.ndarray:
    if member.compress_type != zipfile.ZIP_STORED:
        return np.frombuffer(read_member(archive, member.filename), np.uint8)
    signature, name_length, extra_length = _MEMBER_HEADER.unpack_from(data.data, member.header_offset)
    if signature != _MEMBER_SIGNATURE:
        raise ValueError("a member is not where the directory says")
    return _exactly(data, member.header_offset + _MEMBER_HEADER.size + name_length + extra_length, member.file_size)


def _read_legacy(data: np.ndarray) -> TorchFile:
    """Reads the older format: five pickles in a row, and then each storage after the number of its elements."""
    position = 0
    preamble = []
    for _ in range(3):
        found = unpickle(data[position:_LEGACY_PREAMBLE].data)
        preamble.append(found.value)
        position += found.length
    if preamble[:2] != [_LEGACY_MAGIC, _LEGACY_VERSION]:
        raise ValueError("unknown version")
    content = unpickle(data[position:].data)
    keys = unpickle(data[position + content.length :].data)
    position += content.length + keys.length

    storages = {}
    for key in keys.value:
        storage = content.storages[key]
        if _ELEMENT_COUNT.unpack_from(data.data, position) != (storage.elements,):
            raise ValueError("a storage has another size than the pickle says")
        itemsize = _OTHER_ITEMSIZES.get(storage.dtype) or np.dtype(storage.dtype).itemsize
        storages[key] = _exactly(data, position + _ELEMENT_COUNT.size, storage.elements * itemsize)
        position += _ELEMENT_COUNT.size + len(storages[key])
    return TorchFile(content.value, storages)


def _exactly(data: np.ndarray, start: int, length: int) -> np.ndarray:
    if min(start, length) < 0 or start + length > len(data):
        raise ValueError("the file ends too soon")
    return data[start : start + length]
