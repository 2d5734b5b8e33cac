"""Chooses the core, the tile and the elements at which the probes print."""

from dataclasses import replace
from typing import NamedTuple

from ...core.evidence import Evidence
from ...core.statistics import FirstError
from ...core.trace import Transfer, Writes
from ...instrument.ascendc import cube
from ...instrument.ascendc.cube import FRACTAL_LINES
from ...instrument.probes.insertion import DUMP_SIZE, Aim


class Target(NamedTuple):
    """An aim, and what of the output lines up with its dumps."""

    aim: Aim
    element: int | None = None  # the output element at which the dumps start, if that is known
    pitch: int = 0  # for dumps of L0C: the elements from one row of the output to the next


def aim_at_first_error(evidence: Evidence) -> Target:
    """Returns the target that shows the first wrong element, or the start of core 0 if its store is not known."""
    error, writes = evidence.first_error, evidence.baseline.writes()
    if error is None or error.core is None or error.tile is None or error.gm_offset is None or writes is None:
        return Target(Aim())
    aim = _on_both_kinds(Aim(error.core, error.tile), error, evidence)
    offset = error.index - error.gm_offset if error.written else 0
    store = writes.store_before(error.index)
    uses = (use for launch in evidence.baseline.launches for use in launch.instructions)
    if store and any(use.site is store.site and use.api in cube.STORES for use in uses):
        return _at_fractal(aim, store, writes, offset)
    is_past_first_run = (
        store is not None and store.step > store.bytes and offset * writes.placement.itemsize >= store.bytes
    )
    if is_past_first_run or not 0 <= offset < writes.tile_elements:
        return Target(aim)
    offset -= offset % DUMP_SIZE
    return Target(replace(aim, offset=offset), error.gm_offset + offset)


def _on_both_kinds(aim: Aim, error: FirstError, evidence: Evidence) -> Aim:
    """Adds the other kind of core in the same group."""
    lanes = next((launch.lanes for launch in evidence.baseline.launches if launch.is_mixed), 0)
    if not lanes:
        return aim
    return replace(aim, core=aim.core * lanes, cube=aim.core) if error.on_cube else replace(aim, cube=aim.core // lanes)


def _at_fractal(aim: Aim, store: Transfer, writes: Writes, offset: int) -> Target:
    """Aims at the two lines of a fractal in L0C that hold an element of what a Fixpipe stores."""
    if store.count == 1:
        return Target(aim)
    pitch = store.step // writes.placement.itemsize
    row, column = divmod(offset, pitch)
    row, column = row - row % 2, column - column % FRACTAL_LINES
    height = -(-store.count // FRACTAL_LINES) * FRACTAL_LINES
    in_l0c = column * height + row * FRACTAL_LINES
    return Target(replace(aim, offset=in_l0c), writes.element(store.begin) + row * pitch + column, pitch)
