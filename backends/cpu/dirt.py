"""The two patterns that fill fresh memory, as in engine/memory.cpp."""

from dataclasses import replace

import numpy as np
import torch

from ..worker.calls import SavedCall, SavedTensor, bytes_of, map_leaves

_DIRT = 0x7FD7
_OTHER_DIRT = np.array([0x5A5B, 0x5A5B, 0xDA5B, 0xDA5B], dtype=np.uint16)


def _words(storage: torch.Tensor) -> np.ndarray:
    return storage.cpu().numpy()[: storage.numel() // 2 * 2].view(np.uint16)


def may_hold_dirt(tensor: torch.Tensor) -> bool:
    words = _words(bytes_of(tensor))
    if tensor.element_size() >= 4:
        return bool((words[: len(words) // 2 * 2].view(np.uint32) == _DIRT * 0x10001).any())
    return bool((words == _DIRT).any())


def with_other_dirt(call: SavedCall) -> SavedCall:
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
