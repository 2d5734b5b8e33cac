"""Phase 1 on two files."""

import itertools
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core import dtypes
from ...core.errors import NotChecked
from ...core.statistics import Statistics
from ...core.tolerance import Tolerance
from ...core.trial import Compared
from .files import binary
from .files.saved import Contents, Omitted, Saved
from .files.text import read_text
from .files.torch_save import read_torch
from .statistics import measure
from .tiling import Lengths

_READERS = {".npy": binary.read_numpy, ".npz": binary.read_numpy, ".safetensors": binary.read_safetensors}
_READERS |= {".pt": read_torch, ".pth": read_torch}


@dataclass(frozen=True)
class Reading:
    """What the files do not say themselves."""

    dtype: str | None = None
    expected_dtype: str | None = None
    shape: tuple[int, ...] | None = None
    key: str | None = None
    separator: str | None = None


@dataclass
class FileComparison:
    outputs: list[Statistics] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)  # in shapes or names, so that values were not compared
    notes: list[str] = field(default_factory=list)


def compare_files(
    actual: Path | Saved, expected: Path | Saved, reading: Reading, tolerance: Tolerance | None, lengths: Lengths
) -> FileComparison:
    """A side that is already in memory is given as it would be read."""
    paths = (
        actual if isinstance(actual, Path) else Path("actual"),
        expected if isinstance(expected, Path) else Path("expected"),
    )
    result, unseen = FileComparison(), []
    sides = _read(actual, reading.dtype, reading), _read(expected, reading.expected_dtype or reading.dtype, reading)
    for name, got, want in _paired(paths, sides, reading.key, result):
        result.notes += [*got.notes, *want.notes]
        _check_omissions(paths, got.omitted, want.omitted)
        stated = _stated_shape(got), _stated_shape(want)
        _give_shapes(paths, (got, want), reading.shape)
        shapes = got.values.shape, want.values.shape
        if shapes[0] == shapes[1] and min(map(len, stated)) > 1 and not reading.shape:
            shapes = stated
        if shapes[0] != shapes[1]:
            whose = f" of {name}" if name else ""
            result.differences.append(f"the shapes{whose} differ: {list(shapes[0])} and {list(shapes[1])}")
        elif got.values.size == 0:
            raise NotChecked(f"{name or paths[0]} has no elements, so there is nothing to compare.")
        else:
            pair = _pair(name, got, want, tolerance, result.notes)
            result.outputs.append(measure(pair, lengths.tiling(pair)))
            if _is_lost_in_print(got, want):
                unseen.append(name or paths[0].name)
    if unseen and not result.differences and not any(figures.mismatches for figures in result.outputs):
        raise NotChecked(
            f"The values of {unseen[0]} are too small for DumpTensor's six decimals to show an error in them. "
            "Scale them up before the dump, or save the tensor itself."
        )
    result.notes = list(dict.fromkeys(result.notes))
    return result


def _read(path: Path | Saved, dtype: str | None, reading: Reading) -> Contents:
    if isinstance(path, Saved):
        return {"": path}
    if not path.is_file():
        raise NotChecked(f"{path} is not a file.")
    if path.stat().st_size == 0:
        raise NotChecked(f"{path} is empty. Whatever should have written it did not get that far.")
    suffix = path.suffix.lower()
    if suffix in _READERS:
        contents = _READERS[suffix](path, dtype)
    elif suffix in (".bin", ".raw"):
        contents = binary.read_raw(path, dtype, reading.shape)
    else:
        contents = read_text(path, dtype, reading.separator)
    if not contents:
        raise NotChecked(f"{path} holds no tensor.")
    return contents


def _paired(
    paths: tuple[Path, Path], sides: tuple[Contents, Contents], key: str | None, result: FileComparison
) -> list[tuple[str | None, Saved, Saved]]:
    if key is None and min(map(len, sides)) > 1:
        for path, own, other in zip(paths, sides, sides[::-1], strict=True):
            result.differences += [f"only {path.name} has {name}" for name in own if name not in other]
        return [(name, saved, sides[1][name]) for name, saved in sides[0].items() if name in sides[1]]
    chosen = []
    for path, contents in zip(paths, sides, strict=True):
        is_wanted = key is not None and "" not in contents and not any(key in side for side in sides)
        if key not in contents and (len(contents) > 1 or is_wanted):
            raise NotChecked(f"{path} holds the tensors {', '.join(contents)}. Choose one of them with --key.")
        chosen.append(contents[key] if key in contents and key else next(iter(contents.values())))
    return [(key, *chosen)]


def _check_omissions(paths: tuple[Path, Path], got: Omitted, want: Omitted) -> None:
    """Where both texts hold something that may be data, and it differs, the rest cannot decide."""
    if got.numbers and want.numbers:
        for own, other in itertools.zip_longest(got.numbers, want.numbers, fillvalue=(0, "")):
            if own[1] != other[1]:
                path, (line, word) = (paths[0], own) if own[1] else (paths[1], other)
                raise NotChecked(
                    f"{path}, line {line}, has {word!r} among words, where the other file differs. If that is data, "
                    "remove the words; if the line is a title, start it with '# '."
                )
    if all(side.empty_rows or side.has_blank_edge for side in (got, want)):
        for own, other in itertools.zip_longest(got.empty_rows, want.empty_rows, fillvalue=(0, -1)):
            if own[1] != other[1]:
                path, line = (paths[0], own[0]) if own[0] else (paths[1], other[0])
                raise NotChecked(
                    f"{path}, line {line}, is an empty row, and the other file has its own elsewhere. If they stand "
                    "for NaN, write nan there; otherwise remove them."
                )


def _stated_shape(saved: Saved) -> tuple[int, ...]:
    return tuple(size for size in saved.values.shape if size != 1) if saved.has_shape else saved.nesting


def _is_lost_in_print(got: Saved, want: Saved) -> bool:
    """Whether even the largest expected value has hardly a digit in a dump."""
    if not (resolution := got.resolution + want.resolution):
        return False
    return 0 < np.abs(dtypes.comparable(want.values)).max() < 10 * resolution


def _give_shapes(paths: tuple[Path, Path], pair: tuple[Saved, Saved], shape: tuple[int, ...] | None) -> None:
    """Bare values take --shape, or the other side's shape. Their number must be exactly right."""
    model = max(pair, key=lambda saved: (saved.has_shape, saved.values.ndim))
    wanted, source = (shape, "--shape") if shape else (model.values.shape, paths[model is pair[1]])
    for path, saved in zip(paths, pair, strict=True):
        if saved.has_shape:
            continue
        if (count := saved.values.size) != math.prod(wanted):
            cause = "It may be truncated" if count < math.prod(wanted) else "It may have an index or a header"
            raise NotChecked(
                f"The sizes differ: {path} has {count} values, and {source} has {math.prod(wanted)}. "
                f"{cause}, or was read with the wrong type."
            )
        saved.values = saved.values.reshape(wanted)


def _pair(name: str | None, got: Saved, want: Saved, tolerance: Tolerance | None, notes: list[str]) -> Compared:
    is_whole = all(side.values.dtype.kind in "iu" for side in (got, want))
    dtype = got.dtype or want.dtype or ("int64" if is_whole else "float32")
    if got.dtype and want.dtype and got.dtype != want.dtype:
        notes.append(f"The types{f' of {name}' * bool(name)} differ: {got.dtype} against {want.dtype}.")
    if not (got.dtype or want.dtype or tolerance):
        notes.append(f"Neither file says its type, so they were judged as {dtype}. --dtype changes that.")
    tolerance = tolerance or Tolerance.standard(dtype)
    if dtype not in dtypes.FLOATS and tolerance.rtol:
        notes.append("--rtol does not apply to integers. --atol allows them a difference.")
        tolerance = replace(tolerance, rtol=0.0)
    if (resolution := got.resolution + want.resolution) > 0:
        notes.append(f"DumpTensor prints six decimals, so differences up to {resolution:g} were not counted.")
        tolerance = tolerance.allowing(resolution)
    return Compared(name, got.values, want.values, dtype, want.dtype or dtype, tolerance)
