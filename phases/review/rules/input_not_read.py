"""Part of an input is never read, although the host insists on its size and the output is complete.

That input lacks its own offset: the core's start, the tile's, or one that suits its shape. An input that
may have any size, such as a table, is not flagged.
"""

from collections.abc import Iterator

from ..coverage import drops_tail, first_gap, output_gaps, touches
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    reported = set()
    for run in subject.runs(whole=True):
        if not run.outputs or next(output_gaps([run]), None):
            continue
        for tensor in (tensor for tensor in run.inputs if tensor.name not in reported):
            reads = touches(run, tensor, writing=False)
            gap = first_gap(tensor, reads) if reads else None
            if gap is None or drops_tail(gap) or not subject.dry_runner.is_pinned(run, tensor):
                continue
            reported.add(tensor.name)
            step = reads[0].step
            shared_start = len({touch.core for touch in reads if touch.span.begin == 0}) > 1
            why = "every core reads from its start" if shared_start else "check this copy's offset and length"
            yield Match(
                (shared_start and step.bound_at) or step.node,
                f"For {run.label}, {gap} of `{tensor.name}` are never read: {why}.",
            )


RULE = Rule(
    layer="copies",
    item="Each input has its own offset",
    kind="gm-offset",
    likelihood=7,
    signatures=("tile-periodic", "constant-passes", "one-core-passes"),
    example=Example(
        "bind",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress);",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress);\nyGm = yGm[start];",
    ),
    check=_check,
)
