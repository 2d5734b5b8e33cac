"""For some size, the buffers need more UB than there is.

The host's bytes per element must count every buffer, times its number of copies, including those for
float32 casts. InitBuffer does not check, and small inputs never reach the end of UB.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.cpp.flow import definitions
from ..budget import coefficient
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    ub_bytes = subject.chip.ub_bytes
    for run, core in subject.first_cores():
        if core.ub_bytes <= ub_bytes:
            continue
        largest = max(core.buffers, key=lambda buffer: buffer.slots * buffer.bytes)
        assert largest.made_at is not None
        table = ", ".join(f"{buffer.name} {buffer.slots} x {buffer.bytes}" for buffer in core.buffers)
        message = f"For {run.label}, the buffers need {core.ub_bytes} bytes of UB and there are {ub_bytes}: {table}."
        if (found := coefficient(subject.program, run, ub_bytes)) is None:
            yield Match(largest.made_at, message)
        else:
            division, divisor = found
            taken = divisor * core.ub_bytes / ub_bytes
            message += f" The host allows {divisor} bytes per element, and they take about {taken:.0f}."
            related = (Related(largest.made_at.location, "the largest buffer"),)
            yield Match(definitions(subject.program, division["right"])[0], message, related)
        return


RULE = Rule(
    layer="tiling",
    item="The buffers fit in UB",
    kind="ub-budget",
    likelihood=8,
    shows_as=("ub-budget",),
    example=Example(
        "tile",
        "int64_t tileLength = ubSize / 12 / 64 * 64;",
        "int64_t tileLength = ubSize / 32 / 64 * 64;",
    ),
    check=_check,
)
