"""Which store covers each element of an output: as traced, as worked out from the source, or as the user says."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core import dtypes
from ...core.cores import block_index, is_cube_beside_vectors
from ...core.statistics import FirstError
from ...core.trace import Writes
from ...core.trial import Compared


@dataclass(frozen=True)
class Tiling:
    """The stores that make up an output. The arrays have an entry for each."""

    cores: np.ndarray | None  # None if the user gave only the length of a tile
    tiles: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray  # in elements
    owned: np.ndarray  # how many elements it is the last to write
    itemsize: int
    store_of: Callable[[np.ndarray], np.ndarray]  # -1 for an element that none covers
    writes: Writes | None = None

    @staticmethod
    def of(writes: Writes) -> "Tiling":
        """Returns the tiling that a trace or a dry run shows."""
        itemsize, stores = writes.placement.itemsize, writes.transfers
        rows = [
            (block_index(store.core), store.tile, writes.element(store.begin), store.bytes * store.count // itemsize)
            for store in stores
        ]
        cores, tiles, starts, sizes = np.array(rows, np.int64).reshape(-1, 4).T
        owned = np.bincount(writes.writer + 1, minlength=len(stores) + 1)[1:]
        return Tiling(
            cores=cores,
            tiles=tiles,
            starts=starts,
            sizes=sizes,
            owned=owned,
            itemsize=itemsize,
            store_of=writes.writer.__getitem__,
            writes=writes,
        )

    @staticmethod
    def regular(elements: int, itemsize: int, tile_length: int | None, block_length: int | None) -> "Tiling":
        """Returns the tiling in which each core takes one block of the output, and stores it tile by tile."""
        block = min(block_length or elements, elements)
        tile = min(tile_length or block, block)
        per_core = (block + tile - 1) // tile

        def store_of(indices: np.ndarray) -> np.ndarray:
            return indices // block * per_core + indices % block // tile

        last_store = int(store_of(np.array(elements - 1)))
        cores, tiles = np.divmod(np.arange(last_store + 1), per_core)
        starts = cores * block + tiles * tile
        sizes = np.diff(starts, append=elements)
        return Tiling(
            cores=cores if block_length else None,
            tiles=tiles,
            starts=starts,
            sizes=sizes,
            owned=sizes,
            itemsize=itemsize,
            store_of=store_of,
        )

    def place(self, error: FirstError) -> None:
        """Adds to an error the store that covers it."""
        if self.writes is None:
            store = int(self.store_of(np.array(error.index)))
            error.core = None if self.cores is None else int(self.cores[store])
            error.tile, error.gm_offset = int(self.tiles[store]), int(self.starts[store])
            error.bytes, error.placed_by = int(self.sizes[store]) * self.itemsize, "options"
            return
        error.written = bool(self.writes.writer[error.index] >= 0)
        error.placed_by = "trace" if self.writes.is_traced else "source"
        if transfer := self.writes.store_before(error.index):
            error.core, error.tile, error.store = block_index(transfer.core), transfer.tile, transfer.site.location
            error.on_cube = is_cube_beside_vectors(transfer.core)
            error.gm_offset, error.bytes = self.writes.element(transfer.begin), transfer.bytes * transfer.count


@dataclass(frozen=True)
class Lengths:
    """The user's word on the tiling, in elements."""

    tile: int | None = None
    block: int | None = None

    def tiling(self, pair: Compared) -> Tiling | None:
        """Returns the tiling of an output by these lengths, or None if none is given."""
        if not (self.tile or self.block) or not pair.actual.size:
            return None
        return Tiling.regular(pair.actual.size, dtypes.itemsize(pair.dtype), self.tile, self.block)
