"""Which elements of the output a core is working on at each of its visits of a line.

Nothing in a kernel says so. But a core stores its elements in order, and comes to a line of its loop once for each
store, or once for several, or several times for one. Each way to divide the stores among the visits is a guess, which
the values must then bear out.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ....core.trace import Transfer, Writes


class Shares:
    """The guesses for each visit, by the way in which they divide the stores."""

    def __init__(self, writes: Writes, visits: Mapping[int, int]) -> None:
        self.output_elements = writes.placement.elements
        self._writes, self._visits = writes, visits
        self._stores: dict[int, list[Transfer]] = defaultdict(list)
        for store in writes.transfers:
            self._stores[store.core].append(store)
        self._elements: dict[int, list[np.ndarray]] = {}

    def of(self, core: int, visit: int) -> dict[str, np.ndarray]:
        """Returns the flat indices of the elements, for each way that fits the counts."""
        stores, visits = self._stored_by(core), self._visits.get(core, 0)
        if not stores or not visits:
            return {}
        found = {}
        if len(stores) % visits == 0:
            each = len(stores) // visits
            found["by store"] = np.concatenate(stores[visit * each : (visit + 1) * each])
        elif visits % len(stores) == 0:
            found["by store"] = stores[visit // (visits // len(stores))]
        if (total := sum(map(len, stores))) % visits == 0:
            each = total // visits
            found["evenly"] = np.concatenate(stores)[visit * each : (visit + 1) * each]
        return {way: elements for way, elements in found.items() if len(elements)}

    def visit_of(self, element: int) -> tuple[int, int] | None:
        """Returns the core that stores an element, and its first visit that has that element in its share."""
        store = self._writes.store_before(element)
        if store is None or store.core not in self._visits:
            return None
        stores, visits = self._stored_by(store.core), self._visits[store.core]
        number = self._stores[store.core].index(store)
        total = sum(map(len, stores))
        if visits > len(stores) and total % visits == 0:
            before = sum(map(len, stores[:number])) + int(np.argmax(stores[number] == element))
            return store.core, before * visits // total
        return store.core, number * visits // len(stores)

    def _stored_by(self, core: int) -> list[np.ndarray]:
        if core not in self._elements:
            self._elements[core] = [self._elements_of(store) for store in self._stores.get(core, ())]
        return self._elements[core]

    def _elements_of(self, store: Transfer) -> np.ndarray:
        size = self._writes.placement.itemsize
        starts = self._writes.element(store.begin) + np.arange(store.count) * (store.step // size)
        elements = np.add.outer(starts, np.arange(store.bytes // size)).ravel()
        return elements[(elements >= 0) & (elements < self.output_elements)]
