"""Which elements of a tensor a dry run's cores touch."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...instrument.dryrun.record import DryRun, Span, Step
from ...instrument.dryrun.values import SIZES, Tensor


@dataclass(frozen=True)
class Touch:
    span: Span
    core: int
    step: Step


@dataclass(frozen=True)
class Gap:
    tensor: Tensor
    begin: int  # in bytes
    end: int
    before: Touch | None

    def __str__(self) -> str:
        size = SIZES[self.tensor.element]
        return f"elements {self.begin // size} to {self.end // size - 1}"


def touches(run: DryRun, tensor: Tensor, writing: bool) -> list[Touch]:
    found = [
        Touch(span, core.index, step)
        for core in run.cores
        for step in core.work
        for span in (step.writes if writing else step.reads)
        if span.home is tensor
    ]
    return sorted(found, key=lambda touch: touch.span.begin)


def first_gap(tensor: Tensor, ordered: list[Touch]) -> Gap | None:
    reach, last = 0, None
    for touch in ordered:
        if touch.span.begin > reach:
            break
        if touch.span.end > reach:
            reach, last = touch.span.end, touch
    end = min([tensor.bytes or 0, *(touch.span.begin for touch in ordered if touch.span.begin > reach)])
    return Gap(tensor, reach, end, last) if reach < end else None


def output_gaps(runs: list[DryRun]) -> Iterator[tuple[DryRun, Gap]]:
    """In outputs that the host leaves for the kernel to fill."""
    for run in runs:
        for tensor in (tensor for tensor in run.outputs if tensor.is_blank and tensor.bytes):
            if gap := first_gap(tensor, touches(run, tensor, writing=True)):
                yield run, gap


def drops_tail(gap: Gap) -> bool:
    """Whether the gap is no more than what a DataCopy rounded away."""
    return gap.before is not None and gap.before.step.dropped > 0
