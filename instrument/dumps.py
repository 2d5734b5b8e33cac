"""Reads what the probes printed."""

import re
from dataclasses import dataclass

import numpy as np

_DUMP = re.compile(
    r"probe=(?P<probe>\d+) [^\n]*start=(?P<start>\d+) size=(?P<size>\d+)\s+"
    r"DumpTensor: desc=\d+, addr=(?:0x)?(?P<address>[0-9a-f]+), data_type=(?P<dtype>\w+),[^\n]*\n\[(?P<values>[^\]]*)\]"
)


@dataclass(frozen=True)
class Dump:
    probe: int
    start: int  # elements into the tensor
    address: int
    dtype: str
    values: np.ndarray  # cut off at the end of the tensor


def read_dumps(log: str) -> list[Dump]:
    """In the order in which they were printed."""
    dumps = []
    for match in _DUMP.finditer(log):
        values = np.array([float("nan" if word.strip() == "-" else word) for word in match["values"].split(",")])
        start = int(match["start"])
        dumps.append(
            Dump(
                int(match["probe"]),
                start,
                int(match["address"], 16),
                match["dtype"],
                values[: int(match["size"]) - start],
            )
        )
    return dumps
