"""For some size, a copy or a vector call writes past the end of its buffer.

Buffers lie back to back, so it overwrites the next one without a word. InitBuffer counts bytes.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.dryrun.values import Buffer
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    reported = set()
    for run, step in subject.steps():
        for buffer, begin, end in step.writes:
            if not isinstance(buffer, Buffer) or not buffer.made_at or buffer.made_at in reported or not buffer.bytes:
                continue
            start = min(begin // buffer.bytes, buffer.slots - 1) * buffer.bytes
            if end - start > buffer.bytes:
                reported.add(buffer.made_at)
                message = f"For {run.label}, `{buffer.name}` has {buffer.bytes} bytes, "
                message += f"and {step.name} writes up to byte {end - start}."
                yield Match(buffer.made_at, message, (Related(step.node.location, "the write"),))


RULE = Rule(
    layer="tiling",
    item="Each buffer holds what is put into it",
    kind="ub-bounds",
    likelihood=7,
    shows_as=("ub-bounds",),
    example=Example(
        "buffers",
        "pipe.InitBuffer(bBuffer, tileLength * sizeof(half));",
        "pipe.InitBuffer(bBuffer, tileLength * 4);",
    ),
    check=_check,
)
