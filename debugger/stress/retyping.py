"""Gives a sample's data another type, with values that suit that type."""

from ...core.dtypes import FLOATS
from ...core.sample import ExampleCall, Sample

_BOOLEANS = "(torch.rand({shape}) < 0.7)"
# Whole numbers leave 0 out, which nothing divides by, and are small, so that nothing overflows.
_POSITIVE_INTEGERS = "(torch.randint(1, 10, {shape}))"
_SIGNED_INTEGERS = "(torch.randint(1, 10, {shape}) * torch.randn({shape}).sign())"


def in_type(example: ExampleCall, base: Sample, dtype: str, others: str | None = None) -> Sample:
    """Returns the base with its data in `dtype`. With `others`, only the first operand gets that, and the rest this."""
    sample = base.in_dtype(dtype)
    for at in base.data:
        own = others if others and at != base.data[0] else dtype
        if own in FLOATS or own == base.operands[at].dtype:
            values = base.operands[at].values
        elif own == "bool":
            values = _BOOLEANS
        elif example.ranges[at].low < 0 and own != "uint8":
            values = _SIGNED_INTEGERS
        else:
            values = _POSITIVE_INTEGERS
        sample = sample.changed(at, dtype=own, values=values)
    return sample
