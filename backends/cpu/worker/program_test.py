"""A standalone program between its two scripts: one makes the data, and the other checks what the program wrote."""

import contextlib
import re
import runpy
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.operator import PROGRAM, Scripts
from .programs import Ending, Program, captured_in, write_files

# Many programs and scripts print their verdict and exit with 0 either way.
_FAILURE = re.compile(
    r"(?<![a-z_])(?:fail(?:ed|s|ures?)?|not pass(?:ed)?)(?![a-z_])|\[ERROR\]|失败|[不未]通过", re.IGNORECASE
)
# A summary such as "failed: 0" or "3 passed, 0 failed". In "failed: 0.25" the number is the size of an error.
_NO_FAILURES = re.compile(
    r"(?:fail(?:ed|s|ures?)?(?: \w+)?|失败\w*)\s*[:=\uff1a]\s*0(?![.\w])|(?:^|[,;:(\[|]\s*|\s\s|with )(?:0|no) fail\w*",
    re.IGNORECASE,
)
_EXPECTED = re.compile(r"golden|expect|ref", re.IGNORECASE)


def _run_script(words: Sequence[str], project: Path, folder: Path) -> Ending:
    script, status, printed = project / words[0], 0, []
    sys.argv[:] = [str(script), *words[1:]]
    sys.path.insert(0, str(script.parent))
    try:
        with captured_in(folder, printed):
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as ended:
        status = ended.code if isinstance(ended.code, int) else int(ended.code is not None)
    return Ending(status, printed[0])


@contextlib.contextmanager
def _watching_tofile(arrays: list[np.ndarray]) -> Iterator[None]:
    """A raw file does not say its type, and numpy's methods cannot be replaced."""

    def watch(frame: Any, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ == "tofile" and isinstance(function.__self__, np.ndarray):
            arrays.append(function.__self__)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def _data_files(scripts: Scripts, project: Path, folder: Path) -> dict[str, torch.Tensor]:
    arrays: list[np.ndarray] = []
    if scripts.generate:
        with _watching_tofile(arrays):
            ending = _run_script(scripts.generate, project, folder)
        if ending.status:
            raise OSError(f"{scripts.generate[0]} exits with {ending.status}: {ending.printed.strip()[-200:]}")
    files = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size):
        data = path.read_bytes()
        written = next((array for array in arrays if array.nbytes == len(data) and array.tobytes() == data), None)
        dtype = getattr(torch, written.dtype.name, None) if written is not None else None
        values = torch.frombuffer(bytearray(data), dtype=dtype or torch.uint8)
        files[str(path.relative_to(folder))] = (
            values.reshape(written.shape) if dtype and written is not None else values
        )
    return files


def lines_of_failure(printed: str) -> list[str]:
    return [line for line in printed.splitlines() if _FAILURE.search(_NO_FAILURES.sub("", line))]


def _require_success(name: str, ending: Ending) -> None:
    __tracebackhide__ = True
    said = lines_of_failure(ending.printed)
    if ending.status or said:
        last = (said or ending.printed.strip().splitlines() or [""])[-1].strip()
        raise AssertionError(f"{name} {f'exits with {ending.status}' if ending.status else 'says'}: {last}")


def check(scripts: Scripts, home: str) -> None:
    __tracebackhide__ = True
    project = Path.cwd()
    # One level below the operator, as its build folder would be.
    with tempfile.TemporaryDirectory(dir=project / home) as name:
        write_files(folder := Path(name), {})
        files = _data_files(scripts, project, folder)
        golden = [path for path in files if _EXPECTED.search(Path(path).name)]
        dtypes = {files[path].nbytes: str(files[path].dtype).removeprefix("torch.") for path in (*files, *golden)}
        words = list(scripts.arguments)
        outputs = getattr(torch.ops.ascend, PROGRAM)([*files.values()], [*files], words, [*dtypes], [*dtypes.values()])
        if not scripts.verify:
            _show_comparisons(outputs, [files[path] for path in golden])
        _require_success("the program", Program.current.play_back(outputs, folder, words))
        if scripts.verify:
            written = [str(p.relative_to(folder)) for p in folder.rglob("*") if p.is_file()]
            usual = [*[path for path in written if path not in files][:1], *golden[:1]]
            for verify in (scripts.verify, *scripts.more_checks):
                ending = _run_script(verify if verify[1:] else (*verify, *usual), project, folder)
                _require_success(Path(verify[0]).name, ending)


def _show_comparisons(outputs: list[torch.Tensor], golden: list[torch.Tensor]) -> None:
    """A check in C++ cannot be watched. The verdict stays its own, and the recorder learns what was expected."""
    for output in outputs:
        alike = [values for values in golden if (values.dtype, values.numel()) == (output.dtype, output.numel())]
        if len(alike) == 1 and output.is_floating_point():
            torch.sub(output.cpu(), alike[0].flatten())
