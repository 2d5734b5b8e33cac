"""Phase 1 on two files: pairs their tensors, and measures each pair."""

import math
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ...core import dtypes
from ...core.case import Shape
from ...core.errors import NotChecked
from ...core.messages import Message, listed, say, sentences
from ...core.statistics import Statistics
from ...core.tolerance import Tolerance
from ...core.trial import Compared
from .files.binary import read_numpy, read_raw, read_safetensors
from .files.saved import Contents, Saved
from .files.text import read_text
from .files.torch_save import read_torch
from .statistics import measure
from .tiling import Lengths

# A dump shows an error only in values that are at least so many times its last decimal.
_VISIBLE_IN_PRINT = 10


@dataclass(frozen=True)
class Reading:
    """What the files do not say themselves."""

    dtype: str | None = None
    expected_dtype: str | None = None
    shape: Shape | None = None
    key: str | None = None
    separator: str | None = None


@dataclass
class FileComparison:
    """The figures of each pair of tensors, and what kept others from being compared."""

    outputs: list[Statistics] = field(default_factory=list)
    differences: list[Message] = field(default_factory=list)  # in shapes or names, so that values were not compared
    notes: list[Message] = field(default_factory=list)


@dataclass(frozen=True)
class _File:
    path: Path
    contents: Contents


@dataclass(frozen=True)
class _Side:
    """One tensor of a pair, and the file that it is from."""

    path: Path
    saved: Saved


def compare_files(
    actual: Path | Saved, expected: Path | Saved, reading: Reading, tolerance: Tolerance | None, lengths: Lengths
) -> FileComparison:
    """Compares two files. A side that is already in memory is given as it would be read."""
    actual_file = _open(actual, "actual", reading.dtype, reading)
    expected_file = _open(expected, "expected", reading.expected_dtype or reading.dtype, reading)
    result = FileComparison()
    lost_in_print = []
    for name, got, want in _pair_up(actual_file, expected_file, reading.key, result.differences):
        result.notes += [*got.saved.notes, *want.saved.notes]
        _check_title_numbers(got, want)
        _check_empty_rows(got, want)
        if difference := _match_shapes(name, got, want, reading.shape):
            result.differences.append(difference)
            continue
        if got.saved.values.size == 0:
            raise NotChecked(say("{name} has no elements, so there is nothing to compare.", name=name or got.path))
        pair = _with_tolerance(name, got.saved, want.saved, tolerance, result.notes)
        result.outputs.append(measure(pair, lengths.tiling(pair)))
        if _is_lost_in_print(got.saved, want.saved):
            lost_in_print.append(name or got.path.name)
    if lost_in_print and not result.differences and not any(figures.mismatches for figures in result.outputs):
        raise NotChecked(
            say(
                "The values of {name} are too small for DumpTensor's six decimals to show an error in them. "
                "Scale them up before the dump, or save the tensor itself.",
                name=lost_in_print[0],
            )
        )
    result.notes = list(dict.fromkeys(result.notes))
    return result


def _open(source: Path | Saved, role: str, dtype: str | None, reading: Reading) -> _File:
    if isinstance(source, Saved):
        return _File(Path(role), {"": source})
    if not source.is_file():
        raise NotChecked(say("{path} is not a file.", path=source))
    if source.stat().st_size == 0:
        raise NotChecked(say("{path} is empty. Whatever should have written it did not get that far.", path=source))
    contents = _read(source, dtype, reading)
    if not contents:
        raise NotChecked(say("{path} holds no tensor.", path=source))
    return _File(source, contents)


def _read(path: Path, dtype: str | None, reading: Reading) -> Contents:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return read_numpy(path, dtype)
    if suffix == ".safetensors":
        return read_safetensors(path)
    if suffix in (".pt", ".pth"):
        return read_torch(path)
    if suffix in (".bin", ".raw"):
        return read_raw(path, dtype, reading.shape)
    return read_text(path, dtype, reading.separator)


def _pair_up(
    actual: _File, expected: _File, key: str | None, differences: list[Message]
) -> list[tuple[str | None, _Side, _Side]]:
    """Pairs the tensors by name if both files have several, and otherwise takes one of each."""
    if key is not None or len(actual.contents) == 1 or len(expected.contents) == 1:
        return [(key, _choose(actual, expected, key), _choose(expected, actual, key))]
    for own, other in ((actual, expected), (expected, actual)):
        for name in own.contents:
            if name not in other.contents:
                differences.append(say("only {file} has {name}", file=own.path.name, name=name))
    return [
        (name, _Side(actual.path, saved), _Side(expected.path, expected.contents[name]))
        for name, saved in actual.contents.items()
        if name in expected.contents
    ]


def _choose(own: _File, other: _File, key: str | None) -> _Side:
    """Returns the tensor that --key names, or else the file's only one."""
    if key is not None and key in own.contents:
        return _Side(own.path, own.contents[key])
    # A key that neither file has is a mistake, unless the tensor has no name that it could have meant.
    is_unknown_key = key is not None and key not in other.contents and "" not in own.contents
    if len(own.contents) > 1 or is_unknown_key:
        raise NotChecked(
            say(
                "{path} holds the tensors {names}. Choose one of them with --key.",
                path=own.path,
                names=listed(own.contents),
            )
        )
    (only,) = own.contents.values()
    return _Side(own.path, only)


def _check_title_numbers(got: _Side, want: _Side) -> None:
    """Refuses two texts whose titles hold different numbers: those may be the very values that differ."""
    if not (got.saved.omitted.numbers and want.saved.omitted.numbers):
        return
    for own, other in zip_longest(got.saved.omitted.numbers, want.saved.omitted.numbers):
        if own and other and own.word == other.word:
            continue
        path, number = (got.path, own) if own else (want.path, other)
        raise NotChecked(
            say(
                "{path}, line {line}, has {word} among words, where the other file differs. If that is data, "
                "remove the words; if the line is a title, start it with '# '.",
                path=path,
                line=number.line,
                word=repr(number.word),
            )
        )


def _check_empty_rows(got: _Side, want: _Side) -> None:
    """Refuses two texts whose empty rows are in different places: those may be NaN, and shift all that follows."""
    if not all(side.saved.omitted.empty_rows or side.saved.omitted.has_blank_edge for side in (got, want)):
        return
    for own, other in zip_longest(got.saved.omitted.empty_rows, want.saved.omitted.empty_rows):
        if own and other and own.values_before == other.values_before:
            continue
        path, row = (got.path, own) if own else (want.path, other)
        raise NotChecked(
            say(
                "{path}, line {line}, is an empty row, and the other file has its own elsewhere. If they stand "
                "for NaN, write nan there; otherwise remove them.",
                path=path,
                line=row.line,
            )
        )


def _match_shapes(name: str | None, got: _Side, want: _Side, given: Shape | None) -> Message | None:
    """Gives a shape to values that have none, and returns how the two shapes differ, if they do."""
    stated = _stated_shape(got.saved), _stated_shape(want.saved)
    _give_shapes(got, want, given)
    actual, expected = got.saved.values.shape, want.saved.values.shape
    if actual == expected and not given and all(len(shape) > 1 for shape in stated):
        # A printed tensor has just taken the other's shape, which its own brackets may contradict.
        actual, expected = stated
    if actual == expected:
        return None
    if name:
        return say(
            "the shapes of {name} differ: {actual} and {expected}", name=name, actual=[*actual], expected=[*expected]
        )
    return say("the shapes differ: {actual} and {expected}", actual=[*actual], expected=[*expected])


def _stated_shape(saved: Saved) -> Shape:
    """Returns the shape that the file itself gives, less any axes of 1."""
    if saved.has_shape:
        return tuple(size for size in saved.values.shape if size != 1)
    return saved.nesting


def _give_shapes(got: _Side, want: _Side, given: Shape | None) -> None:
    """Gives bare values the shape of --shape, or of the other side. Their number must be exactly right."""
    model = max(got, want, key=lambda side: (side.saved.has_shape, side.saved.values.ndim))
    shape = given or model.saved.values.shape
    needed = math.prod(shape)
    for side in (got, want):
        if side.saved.has_shape:
            continue
        count = side.saved.values.size
        if count == needed:
            side.saved.values = side.saved.values.reshape(shape)
            continue
        sizes = say(
            "The sizes differ: {path} has {values} values, and {source} has {needed}.",
            path=side.path,
            values=count,
            source="--shape" if given else model.path,
            needed=needed,
        )
        if count < needed:
            raise NotChecked(sentences(sizes, say("It may be truncated, or was read with the wrong type.")))
        raise NotChecked(sentences(sizes, say("It may have an index or a header, or was read with the wrong type.")))


def _with_tolerance(
    name: str | None, got: Saved, want: Saved, given: Tolerance | None, notes: list[Message]
) -> Compared:
    """Settles the type and the tolerance by which a pair is judged, and notes whatever had to be assumed."""
    dtype = got.dtype or want.dtype
    if dtype is None:
        is_whole = all(side.values.dtype.kind in "iu" for side in (got, want))
        dtype = "int64" if is_whole else "float32"
        if given is None:
            notes.append(
                say("Neither file says its type, so they were judged as {dtype}. --dtype changes that.", dtype=dtype)
            )
    elif want.dtype and want.dtype != dtype:
        notes.append(_types_differ(name, dtype, want.dtype))
    tolerance = given or Tolerance.standard(dtype)
    if dtype not in dtypes.FLOATS and tolerance.rtol:
        notes.append(say("--rtol does not apply to integers. --atol allows them a difference."))
        tolerance = replace(tolerance, rtol=0.0)
    if resolution := got.resolution + want.resolution:
        notes.append(
            say("DumpTensor prints six decimals, so differences up to {error:g} were not counted.", error=resolution)
        )
        tolerance = tolerance.allowing(resolution)
    return Compared(name, got.values, want.values, dtype, want.dtype or dtype, tolerance)


def _types_differ(name: str | None, actual: str, expected: str) -> Message:
    if name:
        return say(
            "The types of {name} differ: {actual} against {expected}.", name=name, actual=actual, expected=expected
        )
    return say("The types differ: {actual} against {expected}.", actual=actual, expected=expected)


def _is_lost_in_print(got: Saved, want: Saved) -> bool:
    """Tells whether even the largest expected value has hardly a digit in a dump."""
    resolution = got.resolution + want.resolution
    if not resolution:
        return False
    return 0 < np.abs(dtypes.comparable(want.values)).max() < _VISIBLE_IN_PRINT * resolution
