"""The two patterns that fill fresh memory, as in emulator/engine/memory/global_memory.cpp."""

import ctypes
from dataclasses import replace

import numpy as np
import torch

from ...worker.cases.calls import SavedCall, SavedTensor
from ...worker.cases.tensors import map_leaves

# The first reads as NaN in every float type. The other is large, finite and of both signs.
_POISON = 0x7FD7
_OTHER_POISON = np.array([0x5A5B, 0x5A5B, 0xDA5B, 0xDA5B], dtype=np.uint16)
POISON_BYTES = tuple(_POISON.to_bytes(2, "little"))
# A large tensor is searched in pieces of this many words, whose comparison stays in the processor's cache.
_CHUNK = 1 << 17


def _words(storage: torch.Tensor) -> np.ndarray:
    return storage.numpy()[: storage.numel() // 2 * 2].view(np.uint16)


def may_hold_poison(tensor: torch.Tensor) -> bool:
    """Tells whether the tensor's storage holds the pattern. It is read in place, as this process's own memory."""
    storage = tensor.untyped_storage()
    if tensor.device.type == "meta" or storage.nbytes() < 2:
        return False
    if tensor.element_size() >= 4:
        word, pattern = np.dtype(np.uint32), _POISON << 16 | _POISON
    else:
        word, pattern = np.dtype(np.uint16), _POISON
    memory = (ctypes.c_uint8 * storage.nbytes()).from_address(storage.data_ptr())
    words = np.ctypeslib.as_array(memory)[: len(memory) - len(memory) % word.itemsize].view(word)
    return any((words[start : start + _CHUNK] == pattern).any() for start in range(0, len(words), _CHUNK))


def _refilled(storage: torch.Tensor) -> torch.Tensor:
    """Returns a copy in the other pattern if the storage holds nothing but poison, and otherwise the storage."""
    words = _words(storage)
    if len(words) == 0 or words[0] != _POISON or (words != _POISON).any():
        return storage
    refilled = storage.clone()
    _words(refilled)[:] = np.resize(_OTHER_POISON, len(words))
    return refilled


def with_other_poison(call: SavedCall) -> SavedCall:
    """Returns the same call, had its arguments from `torch.empty` been filled with the other pattern."""
    storages: dict[int, torch.Tensor] = {}  # by the original's identity, so that views still share one

    def refill(saved: SavedTensor) -> SavedTensor:
        if id(saved.storage) not in storages:
            storages[id(saved.storage)] = _refilled(saved.storage)
        return replace(saved, storage=storages[id(saved.storage)])

    return replace(call, arguments=map_leaves(call.arguments, SavedTensor, refill))
