"""What the HTML report draws, worked out while the trace is at hand. Horizontal positions are shares of the width."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ...core.chips import Chip
from ...core.evidence import Evidence
from ...core.trace import Hazard, Instruction, Launch, Site, Writes
from ...instrument.cpp.program import Program
from ...instrument.rewrite.events import barrier_for

_COLUMNS, _MOST_ROWS, _ROWS = 256, 48, 24
_MOST_TILES = 48  # in a row
_SHADES = 4
_MOST_STEPS = 9
_PIPES = ("MTE2", "V", "S", "MTE3")
_UB_HAZARDS = ("ub-fault", "ub-overrun", "ub-over-capacity")


@dataclass(frozen=True)
class Bar:
    row: int
    start: float
    width: float
    style: str
    label: str = ""
    title: str = ""


@dataclass(frozen=True)
class Drawing:
    caption: str
    rows: list[str]
    bars: list[Bar]  # one of no width is a boundary


@dataclass
class Drawings:
    """Each is of the first round that has something to show."""

    errors: Drawing | None = None
    race: tuple[Drawing, Drawing] | None = None
    memory: Drawing | None = None

    def take(self, program: Program, evidence: Evidence, chip: Chip) -> None:
        self.errors = self.errors or _error_map(evidence)
        for launch in evidence.baseline.launches:
            for hazard in sorted(launch.hazards, key=lambda hazard: not hazard.is_error):
                if hazard.kind == "pipe-race" and (hazard.is_error or hazard.is_predicted):
                    self.race = self.race or _timelines(launch, hazard)
                elif hazard.kind in _UB_HAZARDS:
                    self.memory = self.memory or _layout(program, launch, hazard, chip)


def _error_map(evidence: Evidence) -> Drawing | None:
    pair, writes = evidence.baseline.compared(evidence.case.tolerance), evidence.baseline.writes()
    if pair is None or evidence.stopped or not (wrong := pair.tolerance.mismatches(pair.actual, pair.expected)).any():
        return None
    wrong, length = wrong.ravel(), _row_length(wrong.size, writes)
    starts, bars = range(0, wrong.size, length), []
    for row, start in enumerate(starts):
        part = wrong[start : start + length]
        edges = np.unique(np.arange(_COLUMNS) * length // _COLUMNS)
        edges = np.append(edges[edges < len(part)], len(part))
        shades = np.ceil(_SHADES * np.add.reduceat(part, edges[:-1], dtype=np.int64) / np.diff(edges))
        for shade, cells in groupby(range(len(shades)), shades.__getitem__):
            numbers = list(cells)
            first, end = int(edges[numbers[0]]), int(edges[numbers[-1] + 1])
            title = f"{part[first:end].sum()} wrong in elements {start + first}-{start + end - 1}"
            bars.append(Bar(row, first / length, (end - first) / length, f"shade{shade:.0f}", title=title))
    caption = f"The output in memory order, {length} elements to a row. Darker is more wrong."
    if writes and writes.transfers:
        bars += _boundaries(writes, length)
        caption += " A thin line starts a tile, and a thick one starts another core's."
    return Drawing(caption, list(map(str, starts)), bars)


def _row_length(elements: int, writes: Writes | None) -> int:
    """A core's share if the cores take ranges, and otherwise whole tiles."""
    firsts = sorted({t.core: writes.element(t.begin) for t in reversed(writes.transfers)}.values()) if writes else []
    share = firsts[1] - firsts[0] if len(firsts) > 1 else 0
    if share > 0 and elements <= share * _MOST_ROWS:
        return share
    tile = max(writes.tile_elements if writes else 0, 1)
    return min(elements, max(-(-elements // (_ROWS * tile)) * tile, _COLUMNS // 4))


def _boundaries(writes: Writes, length: int) -> list[Bar]:
    stores = sorted((writes.element(t.begin), t.core, t.tile) for t in writes.transfers)
    stores = [store for store in stores if 0 <= store[0] < writes.placement.elements]
    most = _MOST_TILES * -(-writes.placement.elements // length)
    marks = [
        Bar(
            at // length, at % length / length, 0, "tile" if core == last else "core", title=f"core {core}, tile {tile}"
        )
        for (at, core, tile), last in zip(stores, [-1, *(store[1] for store in stores)], strict=False)
    ]
    cores = [mark for mark in marks if mark.style == "core"]
    return marks if len(marks) <= most else cores if len(cores) <= most else []


def _timelines(launch: Launch, race: Hazard) -> tuple[Drawing, Drawing] | None:
    """The instructions from one end of the race to the other, each taking one unit of time."""
    steps = [use for use in launch.instructions if use.site.location]
    keys = [use.site.key for use in steps]
    if race.other is None or not {race.other.key, race.site.key} <= set(keys):
        return None
    first, last = keys.index(race.other.key), keys.index(race.site.key)
    repeated = [use for use in steps[: last + 1] if use.executions >= steps[last].executions]
    between = steps[first : last + 1] if first < last else steps[first:] + repeated
    between = [list(group)[-1] for _, group in groupby(between[1:-1], lambda use: use.site.location)]
    shown = [steps[first], *between[-(_MOST_STEPS - 2) :], steps[last]]
    pipes = [pipe for pipe in _PIPES if any(use.pipe == pipe for use in shown)]
    unit = 1 / (len(shown) + 1)

    def bar(use: Instruction, start: float, style: str) -> Bar:
        line = use.site.location.line if use.site.location else 0
        return Bar(pipes.index(use.pipe), start * unit, 0.97 * unit, style, f"{use.api} :{line}", f"line {line}")

    ends = (0, len(shown) - 1)
    meant = [bar(use, at, "racing" if at in ends else "step") for at, use in enumerate(shown)]
    same_pipe = [at for at, use in enumerate(shown[:-1]) if use.pipe == shown[0].pipe != shown[-1].pipe][1:]
    late = [meant[at] for at in range(1, len(shown)) if at not in same_pipe] + [bar(shown[0], len(shown), "racing")]
    names = f"{shown[-1].api} after {shown[0].api}" + ", in the next pass of the loop" * (first >= last)
    event = f"{race.facts['from']}_{race.facts['to']}"
    event = barrier_for(event) or event
    return (
        Drawing(f"As written: {names}. Time runs to the right, and is not to scale.", pipes, meant),
        Drawing(f"As the device may run it, with no {event} to hold the {race.facts['to']} pipe back.", pipes, late),
    )


def _layout(program: Program, launch: Launch, hazard: Hazard, chip: Chip) -> Drawing | None:
    if not launch.buffers:
        return None
    facts, stray = hazard.facts, None
    addresses = np.cumsum([0, *(b.slots * b.bytes for b in launch.buffers)])
    placed = [
        (b, b.address or (0 if not hazard.is_predicted else int(at)))
        for b, at in zip(launch.buffers, addresses, strict=False)
    ]
    if (
        hazard.kind == "ub-overrun"
        and (home := next((at for b, at in placed if b.site is hazard.other), None)) is not None
    ):
        stray = home + facts["begin"], facts["bytes"]
    elif hazard.kind == "ub-fault":
        stray = facts["begin"], facts["bytes"]
    used = max(at + buffer.slots * buffer.bytes for buffer, at in placed)
    shows_limit = hazard.kind != "ub-overrun"
    extent = 1.02 * max(used, chip.ub_bytes * shows_limit, min(sum(stray), 2 * used) if stray else 0)
    rows = [_buffer_name(program, buffer.site) for buffer, _ in placed]
    bars = [
        Bar(
            row,
            (at + slot * b.bytes) / extent,
            b.bytes / extent,
            "step",
            str(b.bytes),
            f"from byte {at + slot * b.bytes}",
        )
        for row, (b, at) in enumerate(placed)
        for slot in range(b.slots)
    ]
    if stray:
        start = min(max(stray[0] / extent, 0), 0.99)
        bars.append(Bar(len(rows), start, min(stray[1] / extent, 1 - start), "racing", str(stray[1])))
        rows.append(f"{facts['api']} :{hazard.site.location.line if hazard.site.location else '?'}")
    bars += [
        Bar(row, chip.ub_bytes / extent, 0, "core", title="the end of UB") for row in range(len(rows) * shows_limit)
    ]
    limit = f" The thick line is the end of UB, at {chip.ub_bytes}." * shows_limit
    return Drawing(f"The buffers by address, with their sizes in bytes. They end at {used}.{limit}", rows, bars)


def _buffer_name(program: Program, site: Site) -> str:
    call = program.call_at(site.location, "InitBuffer")
    return call.arguments[0].code if call and call.arguments else "a buffer"
