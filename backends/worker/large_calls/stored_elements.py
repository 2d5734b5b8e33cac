"""Compares the elements that an unfinished launch has stored with what is expected of them."""

import numpy as np
import torch

from ....core.kinds.ordering import CORE_RACE
from ....core.messages import NOTHING, say
from ....core.tolerance import Tolerance
from ....core.trace import Launch
from ....core.trial import PartialCheck
from ..cases.tensors import as_array

NOT_STORED, STORED, STORED_FOR_GOOD = range(3)


def stored_elements(output: torch.Tensor, launch: Launch | None) -> torch.Tensor:
    """Returns one of those three states for each element of a tensor on the device. No launch is one that has ended.

    What cores add up or overwrite among themselves means nothing before the last has ended, and counts as not stored.
    """
    if launch is None:
        return torch.full((), STORED_FOR_GOOD, dtype=torch.uint8).expand(output.shape)
    storage, size = output.untyped_storage(), output.element_size()
    states = torch.from_numpy(np.zeros(storage.nbytes() // size, np.uint8))  # numpy's zeros take no memory until used
    is_shared = launch.has_atomics or any(hazard.kind is CORE_RACE for hazard in launch.hazards)
    stores = [] if is_shared else [store for store in launch.stores if store.allocation == storage.data_ptr()]
    # A core that has not ended may still write what another has finished, so its stores are entered last.
    for store in sorted(stores, key=lambda store: store.core not in launch.finished_cores):
        is_whole = not any(number % size for number in (store.begin, store.bytes, store.step))
        end = store.begin + (store.count - 1) * store.step + store.bytes
        if is_whole and store.begin >= 0 and end <= storage.nbytes():
            runs = states.as_strided((store.count, store.bytes // size), (store.step // size, 1), store.begin // size)
            runs.fill_(STORED_FOR_GOOD if store.core in launch.finished_cores else STORED)
    return states.as_strided(output.shape, output.stride(), output.storage_offset())


def check_stored(
    actual: torch.Tensor, expected: torch.Tensor, states: torch.Tensor, tolerance: Tolerance, launch: Launch | None
) -> PartialCheck:
    """Holds the stored elements to the tolerance. The three tensors have their elements in the same order."""
    state = states.numpy().ravel()
    is_stored = state != NOT_STORED
    got, want = as_array(actual).ravel()[is_stored], as_array(expected).ravel()[is_stored]
    wrong = np.flatnonzero(tolerance.mismatches(got, want))
    first_wrong = NOTHING
    if len(wrong):
        first_wrong = say("{got:.6g} for {wanted:.6g}", got=got[wrong[0]].item(), wanted=want[wrong[0]].item())
    return PartialCheck(
        judged=len(got),
        wrong=len(wrong),
        wrong_for_good=int((state[is_stored][wrong] == STORED_FOR_GOOD).sum()),
        sites=frozenset(store.site.key for store in launch.stores) if launch else frozenset(),
        first_wrong=first_wrong,
    )
