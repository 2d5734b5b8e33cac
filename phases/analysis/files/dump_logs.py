"""Reads the tensors that DumpTensor printed into a log."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from ....core import dtypes
from ....core.errors import NotChecked
from ....core.messages import say
from ....instrument.probes.dumps import RESOLUTION, Dump, read_dumps
from .numbers import as_type
from .saved import Contents, Saved

_HEADER_START = re.compile(r"DumpTensor: ?desc")


def read_dump_log(path: Path, text: str) -> Contents:
    """Returns a tensor for each `desc`, or none if the text holds no dump."""
    dumps = read_dumps(text) if "DumpTensor" in text else []
    if not dumps:
        return {}
    _check_headers(path, text, dumps)
    by_desc: dict[int, list[Dump]] = defaultdict(list)
    for dump in sorted(dumps, key=lambda dump: dump.block or 0):
        if dump.problem:
            raise NotChecked(
                say("{path}: the dump at line {line} {problem}.", path=path, line=dump.line, problem=dump.problem)
            )
        by_desc[dump.desc].append(dump)
    return {str(desc): _joined(path, desc, group) for desc, group in by_desc.items()}


def _check_headers(path: Path, text: str, dumps: list[Dump]) -> None:
    """Refuses a header that was not read as a dump, since its values would be left out unnoticed."""
    lines_read = {dump.line for dump in dumps}
    for number, line in enumerate(text.splitlines(), 1):
        headers_read = 1 if number in lines_read else 0
        if len(_HEADER_START.findall(line)) > headers_read:
            raise NotChecked(
                say(
                    "{path}: the dump at line {line} has a damaged header. Mend or remove that dump.",
                    path=path,
                    line=number,
                )
            )


def _joined(path: Path, desc: int, dumps: list[Dump]) -> Saved:
    if len({dump.dtype for dump in dumps}) > 1:
        raise NotChecked(
            say(
                "{path}: the dumps with desc={desc} differ in type. Give each tensor a desc of its own.",
                path=path,
                desc=desc,
            )
        )
    dtype = dtypes.canonical(dumps[0].dtype)
    values = as_type(path, np.concatenate([dump.values for dump in dumps]), dtype)
    saved = Saved(values, dtype, has_shape=False, resolution=RESOLUTION if dtype in dtypes.FLOATS else 0.0)
    if len(dumps) > 1:
        saved.notes.append(
            say(
                "The {count} dumps with desc={desc} in {file} were joined, by core and then in order.",
                count=len(dumps),
                desc=desc,
                file=path.name,
            )
        )
    return saved
