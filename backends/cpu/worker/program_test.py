"""A standalone program between its two scripts: one makes the data, and the other checks what the program wrote."""

import contextlib
import re
import runpy
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.operator import PROGRAM, Scripts
from .programs import ProgramExit, StandaloneProgram, captured_in, write_files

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


def _run_script(words: Sequence[str], project: Path, folder: Path) -> ProgramExit:
    script = project / words[0]
    status = 0
    printed: list[str] = []
    sys.argv[:] = [str(script), *words[1:]]
    sys.path.insert(0, str(script.parent))
    try:
        with captured_in(folder, printed):
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as ended:
        if isinstance(ended.code, int):
            status = ended.code
        elif ended.code is not None:
            status = 1
    return ProgramExit(status, printed[0])


@contextlib.contextmanager
def _watching_tofile(arrays: list[np.ndarray]) -> Iterator[None]:
    """Collects the arrays whose `tofile` is called, since a raw file does not say its type.

    It takes a profiler, because numpy's methods cannot be replaced.
    """

    def watch(frame: Any, event: str, function: Any) -> None:
        if event == "c_call" and function.__name__ == "tofile" and isinstance(function.__self__, np.ndarray):
            arrays.append(function.__self__)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def _data_files(scripts: Scripts, project: Path, folder: Path) -> dict[str, torch.Tensor]:
    """Runs the script that makes the data, and returns its files by their paths."""
    arrays: list[np.ndarray] = []
    if scripts.generate:
        with _watching_tofile(arrays):
            ending = _run_script(scripts.generate, project, folder)
        if ending.status:
            raise OSError(f"{scripts.generate[0]} exits with {ending.status}: {ending.printed.strip()[-200:]}")
    files = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size):
        files[str(path.relative_to(folder))] = _as_tensor(path.read_bytes(), arrays)
    return files


def _as_tensor(data: bytes, arrays: list[np.ndarray]) -> torch.Tensor:
    """Returns a file's content with the type and shape of the array that was written there, or else as bytes."""
    written = next((array for array in arrays if array.nbytes == len(data) and array.tobytes() == data), None)
    if written is None or not hasattr(torch, written.dtype.name):
        return torch.frombuffer(bytearray(data), dtype=torch.uint8)
    return torch.frombuffer(bytearray(data), dtype=getattr(torch, written.dtype.name)).reshape(written.shape)


def lines_of_failure(printed: str) -> list[str]:
    """Returns the printed lines that announce a failure."""
    return [line for line in printed.splitlines() if _FAILURE.search(_NO_FAILURES.sub("", line))]


def _require_success(name: str, ending: ProgramExit) -> None:
    __tracebackhide__ = True
    failures = lines_of_failure(ending.printed)
    if ending.status:
        lines = failures or ending.printed.strip().splitlines() or [""]
        raise AssertionError(f"{name} exits with {ending.status}: {lines[-1].strip()}")
    if failures:
        raise AssertionError(f"{name} says: {failures[-1].strip()}")


def check(scripts: Scripts, home: str) -> None:
    """Tests a program: makes its data, runs it, and raises if it or one of its checks reports a failure."""
    __tracebackhide__ = True
    project = Path.cwd()
    # The folder lies one level below the operator, as its build folder would be.
    with tempfile.TemporaryDirectory(dir=project / home) as name:
        folder = Path(name)
        write_files(folder, {})
        files = _data_files(scripts, project, folder)
        golden = [path for path in files if _EXPECTED.search(Path(path).name)]
        dtypes = {files[path].nbytes: str(files[path].dtype).removeprefix("torch.") for path in (*files, *golden)}
        words = list(scripts.arguments)
        outputs = getattr(torch.ops.ascend, PROGRAM)([*files.values()], [*files], words, [*dtypes], [*dtypes.values()])
        if not scripts.verify:
            _show_comparisons(outputs, [files[path] for path in golden])
        _require_success("the program", StandaloneProgram.current.play_back(outputs, folder, words))
        if scripts.verify:
            _run_checks([scripts.verify, *scripts.more_checks], project, folder, given=files, golden=golden)


def _run_checks(
    checks: Sequence[Sequence[str]], project: Path, folder: Path, given: Collection[str], golden: list[str]
) -> None:
    """Runs the scripts that check the outputs. One without arguments gets the first output and its golden file."""
    __tracebackhide__ = True
    present = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    outputs = [path for path in present if path not in given]
    for script, *arguments in checks:
        ending = _run_script([script, *(arguments or outputs[:1] + golden[:1])], project, folder)
        _require_success(Path(script).name, ending)


def _show_comparisons(outputs: list[torch.Tensor], golden: list[torch.Tensor]) -> None:
    """Lets the recorder see what each output should be. A check in C++ cannot be watched, and keeps the verdict."""
    for output in outputs:
        alike = [values for values in golden if (values.dtype, values.numel()) == (output.dtype, output.numel())]
        if len(alike) == 1 and output.is_floating_point():
            torch.sub(output.cpu(), alike[0].flatten())
