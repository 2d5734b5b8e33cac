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
from ...core.errors import NotChecked
from ...core.tolerance import Tolerance
from ...core.trial import Compared

FORMAT = 1
_INDEX = "case.json"
# Parsed JSON takes some thirty times its size, and a real index is a few kilobytes.
_LARGEST_INDEX = 16 << 20


@dataclass
class Capture:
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
        index["tolerance"] = self.tolerance and asdict(self.tolerance)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_INDEX, json.dumps(index, indent=1, allow_nan=False))
            for number, raw in enumerate(self.data):
                archive.writestr(f"data/{number}", raw)

    def array(self, entry: dict[str, Any]) -> np.ndarray:
        """Of `actual` or `expected`, which are stored densely."""
        values = np.frombuffer(self.data[entry["data"]], dtypes.numpy_type(entry["dtype"]))
        return dtypes.comparable(values.reshape(entry["shape"]))

    def compared(self) -> Compared | None:
        if not (self.actual and self.expected and self.tolerance):
            return None
        expected = self.array(self.expected)
        actual = self.array(self.actual).reshape(expected.shape)
        return Compared(None, actual, expected, self.actual["dtype"], self.expected["dtype"], self.tolerance)


def read_capture(path: Path) -> Capture:
    again = "Make it again with `ascend-precision capture`."
    try:
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(archive, "Capture a smaller case, with --test.")
            if archive.getinfo(_INDEX).file_size > _LARGEST_INDEX:
                raise NotChecked(f"{path}: its {_INDEX} is past the limit of {_LARGEST_INDEX >> 20} MiB. {again}")
            index = json.loads(read_member(archive, _INDEX))
            if (version := index["format"]) != FORMAT:
                raise NotChecked(f"{path} has format {version}, which is newer than this version. Upgrade it.")
            count = sum(name.startswith("data/") for name in archive.namelist())
            data = [read_member(archive, f"data/{number}") for number in range(count)]
        known = {name: value for name, value in index.items() if name in Capture.__dataclass_fields__}
        capture = Capture(**known | {"data": data, "tolerance": index["tolerance"] and Tolerance(**index["tolerance"])})
        _check(capture, [capture.args, list(capture.kwargs.values())])
        if len(capture.call) not in (2, 3) or not all(name.isidentifier() for name in capture.call):
            raise ValueError("it names no operator")
        capture.compared()
    except OSError as error:
        raise NotChecked(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise NotChecked(f"{path} is not a captured case, or was cut short on its way here. {again}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise NotChecked(f"{path} is damaged or is not a captured case ({error}). {again}") from None
    return capture


def _check(capture: Capture, value: Any) -> None:
    if isinstance(value, list):
        for item in value:
            _check(capture, item)
    elif isinstance(value, dict) and "data" in value:
        reach = value["offset"] + sum((n - 1) * step for n, step in zip(value["shape"], value["stride"], strict=True))
        needed = (reach + 1) * dtypes.itemsize(value["dtype"]) * bool(math.prod(value["shape"]))
        if needed > len(capture.data[value["data"]]) or min(value["offset"], *value["shape"], *value["stride"], 0) < 0:
            raise ValueError("a tensor is larger than its data")
