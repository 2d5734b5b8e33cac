"""The buffers in UB by their addresses, with the access that strays from them."""

from ....core.chips import Chip
from ....core.kinds.memory import UB_FAULT, UB_OVER_CAPACITY, UB_OVERRUN
from ....core.messages import Message, say, sentences
from ....core.trace import Buffer, Hazard, Launch
from ....instrument.cpp.program import Program
from ...report.drawings import Bar, Drawing

DRAWN_HAZARDS = (UB_FAULT, UB_OVERRUN, UB_OVER_CAPACITY)

_MARGIN = 1.02  # leaves room to the right of the last bar
_LATEST_START = 0.99  # an access far outside is still drawn, at the right edge
# The chart stretches to at most this many times the buffers' bytes for a stray access, so that they stay readable.
_MOST_STRETCH = 2


def draw_ub_layout(program: Program, launch: Launch, hazard: Hazard, chip: Chip) -> Drawing | None:
    """Draws a row for each buffer, and one for the stray access if there is one."""
    buffers = [buffer for buffer in launch.buffers if buffer.space == "UB"]
    if not buffers or hazard.facts.get("space", "UB") != "UB":
        return None
    placed = _with_addresses(buffers, hazard.is_predicted)
    stray = _stray_bytes(hazard, placed)
    used = max(address + buffer.slots * buffer.bytes for buffer, address in placed)
    # An overrun into a neighbour has nothing to do with the size of UB.
    shows_end_of_ub = hazard.kind is not UB_OVERRUN
    extent = max(used, chip.ub_bytes) if shows_end_of_ub else used
    if stray is not None:
        extent = max(extent, min(stray.stop, _MOST_STRETCH * used))
    extent *= _MARGIN

    rows = [_buffer_name(program, buffer) for buffer, _ in placed]
    bars = []
    for row, (buffer, address) in enumerate(placed):
        for slot in range(buffer.slots):
            start = address + slot * buffer.bytes
            title = say("from byte {address}", address=start)
            width = buffer.bytes / extent
            bars.append(
                Bar(row=row, start=start / extent, width=width, style="step", label=str(buffer.bytes), title=title)
            )
    if stray is not None:
        size = stray.stop - stray.start
        start = min(max(stray.start / extent, 0), _LATEST_START)
        bars.append(
            Bar(row=len(rows), start=start, width=min(size / extent, 1 - start), style="racing", label=str(size))
        )
        line = hazard.site.location.line if hazard.site.location else "?"
        rows.append(f"{hazard.facts['api']} :{line}")
    caption = say("The buffers by address, with their sizes in bytes. They end at {used}.", used=used)
    if shows_end_of_ub:
        for row in range(len(rows)):
            bars.append(Bar(row=row, start=chip.ub_bytes / extent, style="core", title=say("the end of UB")))
        caption = sentences(caption, say("The thick line is the end of UB, at {end}.", end=chip.ub_bytes))
    return Drawing(caption, rows, bars)


def _with_addresses(buffers: list[Buffer], is_predicted: bool) -> list[tuple[Buffer, int]]:
    """Pairs each buffer with its address. A prediction knows none, so there the buffers follow each other."""
    placed, end = [], 0
    for buffer in buffers:
        placed.append((buffer, end if is_predicted and not buffer.address else buffer.address))
        end += buffer.slots * buffer.bytes
    return placed


def _stray_bytes(hazard: Hazard, placed: list[tuple[Buffer, int]]) -> range | None:
    """Returns the addresses of the access. An overrun counts from the start of its buffer, and a fault from 0."""
    base = None
    if hazard.kind is UB_FAULT:
        base = 0
    elif hazard.kind is UB_OVERRUN:
        base = next((address for buffer, address in placed if buffer.site is hazard.other), None)
    if base is None:
        return None
    start = base + hazard.facts["begin"]
    return range(start, start + hazard.facts["bytes"])


def _buffer_name(program: Program, buffer: Buffer) -> str | Message:
    call = program.call_at(buffer.site.location, "InitBuffer")
    if call and call.arguments:
        return call.arguments[0].code
    return say("a buffer")
