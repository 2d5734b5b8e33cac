"""Part of an input is never read, although the host insists on its size and the output is complete.

That input lacks its own offset: the core's start, the tile's, or one that suits its shape. An input that
may have any size, such as a table, is not flagged.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import GM_OFFSET
from ....core.messages import say
from ....core.signature import Mark
from ..rule import Match, Rule, RuleExample, in_whole_dry_runs
from ..runs.traced import TracedRun
from ..runs.view import RunView, Unchecked
from ..subject import ReviewSubject


def _check(subject: ReviewSubject, run: RunView) -> Iterator[Match]:
    if any(run.incomplete_outputs()):
        return
    for tensor in run.inputs():
        gap = tensor.first_gap
        if gap is None or gap.is_dropped_tail or not run.must_be_read_whole(tensor):
            continue
        first_load = tensor.accesses[0]
        if len({load.core for load in tensor.accesses if load.begin == 0}) > 1:
            blamed, why = first_load.bound_at or first_load.node, say("every core reads from its start")
        else:
            blamed, why = first_load.node, say("check this copy's offset and length")
        message = say(
            "For {run}, elements {first} to {last} of `{tensor}` are never read: {why}.",
            run=run.label,
            first=gap.first,
            last=gap.last,
            tensor=tensor.name,
            why=why,
        )
        yield Match(blamed, message, topic=tensor.name)


def _check_trace(subject: ReviewSubject, run: TracedRun) -> Iterator[Match]:
    if any(run.incomplete_outputs()):
        raise Unchecked(say("part of the output is never stored, so its inputs need not be read"))
    return _check(subject, run)


RULE = Rule(
    layer="copies",
    item=say("Each input has its own offset"),
    kind=GM_OFFSET,
    likelihood=7,
    signatures=(Mark.TILE_PERIODIC, Mark.CONSTANT_PASSES, Mark.ONE_CORE_PASSES),
    example=RuleExample(
        "bind",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress);",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress);\nyGm = yGm[start];",
    ),
    check=in_whole_dry_runs(_check),
    check_trace=_check_trace,
)
