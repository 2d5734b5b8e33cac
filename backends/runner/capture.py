"""A failing case in one file, to carry from a device to any other machine.

It is a zip archive: `case.json`, and `data/N` with the raw little-endian bytes that it refers to by number.
Nothing in it is code. docs/npu.md describes the format.
"""

import json
import math
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...core import dtypes
from ...core.archives import check_unpacked_size, read_member
from ...core.errors import NotChecked, newer_format
from ...core.messages import say, sentences
from ...core.tolerance import Tolerance
from ...core.trial import Compared

FORMAT = 1
_INDEX = "case.json"
# Parsed JSON takes some thirty times its size, and a real index is a few kilobytes.
_LARGEST_INDEX = 16 << 20
_CAPTURE_AGAIN = say("Make it again with `ascend-precision capture`.")


@dataclass
class Capture:
    """The content of such a file. Its fields are the keys of `case.json`, but for `data`."""

    call: list[str]  # attribute names below torch.ops
    args: list[Any]
    kwargs: dict[str, Any]
    data: list[bytes]
    # What the test compared. `output` counts the returned tensors and then the arguments; it is None if the test
    # compared something that it computed from them.
    actual: dict[str, Any] | None = None
    expected: dict[str, Any] | None = None
    output: int | None = None
    tolerance: Tolerance | None = None
    operator: str = ""
    test: str = ""
    message: str = ""
    device: dict[str, str] = field(default_factory=dict)

    def write(self, path: Path) -> None:
        index = {"format": FORMAT} | {name: value for name, value in vars(self).items() if name != "data"}
        index["tolerance"] = asdict(self.tolerance) if self.tolerance else None
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_INDEX, json.dumps(index, indent=1, allow_nan=False))
            for number, raw in enumerate(self.data):
                archive.writestr(f"data/{number}", raw)

    def array(self, entry: dict[str, Any]) -> np.ndarray:
        """Returns the values of `actual` or `expected`, which are stored densely."""
        values = np.frombuffer(self.data[entry["data"]], dtypes.numpy_type(entry["dtype"]))
        return dtypes.comparable(values.reshape(entry["shape"]))

    def compared(self) -> Compared | None:
        """Returns the two sides of the test's comparison, if it was seen to make one."""
        if not (self.actual and self.expected and self.tolerance):
            return None
        expected = self.array(self.expected)
        actual = self.array(self.actual).reshape(expected.shape)
        return Compared(
            name=None,
            actual=actual,
            expected=expected,
            dtype=self.actual["dtype"],
            expected_dtype=self.expected["dtype"],
            tolerance=self.tolerance,
        )


def read_capture(path: Path) -> Capture:
    """Reads a captured case, and checks it: the file may have come from anywhere."""
    try:
        capture = _unpack(path)
        _check_tensors(capture, [capture.args, list(capture.kwargs.values())])
        if len(capture.call) not in (2, 3) or not all(name.isidentifier() for name in capture.call):
            raise ValueError(say("it names no operator"))
        capture.compared()  # raises if the stored outputs do not fit their data
    except OSError as error:
        raise NotChecked(say("Cannot read {path}: {cause}.", path=path, cause=error.strerror or error)) from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        problem = say("{path} is not a captured case, or was cut short on its way here.", path=path)
        raise NotChecked(sentences(problem, _CAPTURE_AGAIN)) from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        problem = say("{path} is damaged or is not a captured case ({cause}).", path=path, cause=error)
        raise NotChecked(sentences(problem, _CAPTURE_AGAIN)) from None
    return capture


def _unpack(path: Path) -> Capture:
    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(archive, say("Capture a smaller case, with --test."))
        if archive.getinfo(_INDEX).file_size > _LARGEST_INDEX:
            limit = _LARGEST_INDEX >> 20
            problem = say("{path}: its {index} is past the limit of {limit} MiB.", path=path, index=_INDEX, limit=limit)
            raise NotChecked(sentences(problem, _CAPTURE_AGAIN))
        index = json.loads(read_member(archive, _INDEX))
        if index["format"] != FORMAT:
            raise newer_format(path, index["format"])
        count = sum(name.startswith("data/") for name in archive.namelist())
        data = [read_member(archive, f"data/{number}") for number in range(count)]
    fields = {name: value for name, value in index.items() if name in Capture.__dataclass_fields__}
    fields["data"] = data
    if index["tolerance"]:
        fields["tolerance"] = Tolerance(**index["tolerance"])
    return Capture(**fields)


def _check_tensors(capture: Capture, value: Any) -> None:
    """Raises ValueError if a tensor in this argument reaches outside its data."""
    if isinstance(value, list):
        for item in value:
            _check_tensors(capture, item)
    elif isinstance(value, dict) and "data" in value:
        offset, shape, stride = value["offset"], value["shape"], value["stride"]
        last_element = offset + sum((size - 1) * step for size, step in zip(shape, stride, strict=True))
        itemsize = dtypes.itemsize(value["dtype"])
        needed = (last_element + 1) * itemsize if math.prod(shape) else 0
        if needed > len(capture.data[value["data"]]) or min(offset, *shape, *stride, 0) < 0:
            raise ValueError(say("a tensor is larger than its data"))
