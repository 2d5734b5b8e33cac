"""The two patterns that fill fresh memory, as in engine/memory.cpp."""

import ctypes
from dataclasses import replace

import numpy as np
import torch

from ...worker.cases.calls import SavedCall, SavedTensor
from ...worker.cases.tensors import map_leaves

_CHUNK = 1 << 17
_DIRT = 0x7FD7
_OTHER_DIRT = np.array([0x5A5B, 0x5A5B, 0xDA5B, 0xDA5B], dtype=np.uint16)


def _words(storage: torch.Tensor) -> np.ndarray:
    return storage.numpy()[: storage.numel() // 2 * 2].view(np.uint16)


def may_hold_poison(tensor: torch.Tensor) -> bool:
    """Looks at the whole storage where it lies, since the device's memory is this process's own."""
    storage = tensor.untyped_storage()
    word, pattern = (np.uint32, _DIRT * 0x10001) if tensor.element_size() >= 4 else (np.uint16, _DIRT)
    if tensor.device.type == "meta" or storage.nbytes() < 2:
        return False
    memory = (ctypes.c_uint8 * storage.nbytes()).from_address(storage.data_ptr())
    words = np.ctypeslib.as_array(memory)[: len(memory) - len(memory) % word().itemsize].view(word)
    return any((words[start : start + _CHUNK] == pattern).any() for start in range(0, len(words), _CHUNK))


def with_other_poison(call: SavedCall) -> SavedCall:
    """The same call, had its arguments from `torch.empty` been filled with the other pattern."""
    storages: dict[int, torch.Tensor] = {}

    def refill(saved: SavedTensor) -> SavedTensor:
        if id(saved.storage) not in storages:
            words = _words(saved.storage)
            is_fresh = len(words) > 0 and words[0] == _DIRT and (words == _DIRT).all()
            storage = storages[id(saved.storage)] = saved.storage.clone() if is_fresh else saved.storage
            if is_fresh:
                _words(storage)[:] = np.resize(_OTHER_DIRT, len(words))
        return replace(saved, storage=storages[id(saved.storage)])

    return replace(call, arguments=map_leaves(call.arguments, SavedTensor, refill))
