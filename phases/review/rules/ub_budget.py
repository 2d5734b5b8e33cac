"""For some size, the buffers need more UB than there is.

The host's bytes per element must count every buffer, times its number of copies, including those for
float32 casts. InitBuffer does not check, and small inputs never reach the end of UB.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.memory import UB_BUDGET
from ....core.messages import listed, say, sentences
from ....instrument.cpp.flow import definitions
from ..rule import Match, Rule, RuleExample, in_dry_runs
from ..runs.budget import allowance_of
from ..runs.view import RunView
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    capacity = subject.chip.ub_bytes
    use = next((use for use in run.ub_uses() if use.bytes > capacity), None)
    if use is None:
        return
    largest = max(use.buffers, key=lambda buffer: buffer.slots * buffer.bytes).made_at
    excess = say(
        "For {run}, the buffers need {needed} bytes of UB and there are {capacity}: {buffers}.",
        run=run.label,
        needed=use.bytes,
        capacity=capacity,
        buffers=listed(f"{buffer.name} {buffer.slots} x {buffer.bytes}" for buffer in use.buffers),
    )
    allowance = allowance_of(subject.program, run, capacity)
    if allowance is None:
        yield Match(largest, excess, topic="the first excess")
        return
    per_element = say(
        "The host allows {allowed} bytes per element, and they take about {taken}.",
        allowed=allowance.bytes_per_element,
        taken=round(allowance.bytes_per_element * use.bytes / capacity),
    )
    divisor = allowance.division["right"]
    blamed = next(iter(definitions(subject.program, divisor)), divisor)
    related = (Related(largest.location, say("the largest buffer")),)
    yield Match(blamed, sentences(excess, per_element), related, topic="the first excess")


RULE = Rule(
    layer="tiling",
    item=say("The buffers fit in UB"),
    kind=UB_BUDGET,
    likelihood=8,
    shows_as=(UB_BUDGET,),
    example=RuleExample(
        "tile",
        "int64_t tileLength = ubSize / 12 / 64 * 64;",
        "int64_t tileLength = ubSize / 32 / 64 * 64;",
    ),
    check=in_dry_runs(_check),
    check_trace=_check,
)
