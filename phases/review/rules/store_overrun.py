"""A store that runs past the end of its output, usually by taking the full tile length for the last tile.

It overwrites whatever tensor lies behind. A load that reads a little too far is harmless and is not flagged.
"""

from collections.abc import Iterator

from ....instrument.dryrun.values import SIZES, Tensor
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject

# torch_npu leaves at least this much unused behind a tensor.
_PADDING = 32


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for run, step in subject.steps():
        for tensor, _, end in step.writes:
            if isinstance(tensor, Tensor) and tensor in run.outputs and tensor.bytes and end > tensor.bytes + _PADDING:
                size = SIZES[tensor.element]
                yield Match(
                    step.node,
                    f"For {run.label}, this stores up to element {end // size} of an output of {tensor.bytes // size}.",
                )


RULE = Rule(
    layer="basics",
    item="Copies use the current length",
    kind="gm-bounds",
    likelihood=7,
    shows_as=("gm-bounds", "core-overlap"),
    example=Example(
        "store",
        "DataCopy(zGm[tile * tileLength], z, tileLength);",
        "DataCopy(zGm[tile * tileLength], z, (n + 15) / 16 * 16);",
    ),
    check=_check,
)
