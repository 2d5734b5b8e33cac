"""A standalone program between its two scripts: one makes the data, and the other checks what the program wrote."""

import contextlib
import os
import re
import runpy
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.input_option import GivenInput
from ....core.messages import listed, say
from ....core.operator import PROGRAM, Scripts
from ...worker.cases.saved_case import load_reference
from ...worker.cases.tensors import leaves
from ...worker.harnesses.checking import assert_alike, blaming_the_reference
from ...worker.harnesses.definitions import Bounds, given_tensor
from .programs import ProgramExit, StandaloneProgram, captured_in, write_files
from .unnoticed_nans import count_unnoticed_nans

__all__ = ["Given", "GivenInput", "Scripts", "check"]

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
_ARRAYS = (torch.Tensor, np.ndarray, np.generic)


@dataclass(frozen=True)
class Given:
    """What the command line says in place of the scripts."""

    inputs: Sequence[GivenInput]  # each named after the file that the program reads
    golden: Sequence[GivenInput]
    reference: str | None  # FILE.py:FUNCTION, which takes those inputs
    bounds: Bounds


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


def data_files(scripts: Scripts, project: Path, folder: Path) -> dict[str, torch.Tensor]:
    """Runs the script that makes the data, and returns its files by their paths."""
    arrays: list[np.ndarray] = []
    home = folder.parent
    before = _times_of_change(home)
    if scripts.generate:
        with _watching_tofile(arrays):
            ending = _run_script(scripts.generate, project, folder)
        if ending.status:
            raise OSError(f"{scripts.generate[0]} exits with {ending.status}: {ending.printed.strip()[-200:]}")
    files = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size):
        files[str(path.relative_to(folder))] = _as_tensor(path.read_bytes(), arrays)
    # A script may also put its files beside itself, wherever it is run.
    way_home = _way_home(project, home, scripts.arguments)
    for path, time in sorted(_times_of_change(home).items()):
        if before.get(path) != time and folder not in path.parents and "__pycache__" not in path.parts:
            files[f"{way_home}/{path.relative_to(home)}"] = _as_tensor(path.read_bytes(), arrays)
    return files


def _times_of_change(folder: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.stat().st_size}


def _way_home(project: Path, home: Path, arguments: Sequence[str]) -> str:
    """Returns the path by which the program reaches its own folder: from the project's top if it says so, or `..`."""
    place = home.relative_to(project)
    texts = [*map(os.fsencode, arguments), *(path.read_bytes() for path in sorted(home.glob("*.*")) if path.is_file())]
    # Any further up would leave the project.
    from_top = re.compile(rb"(?<![./])(?:\.\./){1,%d}%b(?=/)" % (len(place.parts) + 1, re.escape(os.fsencode(place))))
    found = next(filter(None, map(from_top.search, texts)), None) if place.parts else None
    return os.fsdecode(found[0]) if found else ".."


def _as_tensor(data: bytes, arrays: list[np.ndarray]) -> torch.Tensor:
    """Returns a file's content with the type and shape of the array that was written there, or else as bytes."""
    written = next((array for array in arrays if array.nbytes == len(data) and array.tobytes() == data), None)
    if written is None or not hasattr(torch, written.dtype.name):
        return torch.frombuffer(bytearray(data), dtype=torch.uint8)
    return torch.frombuffer(bytearray(data), dtype=getattr(torch, written.dtype.name)).reshape(written.shape)


def lines_of_failure(printed: str) -> list[str]:
    """Returns the printed lines that announce a failure."""
    return [line for line in printed.splitlines() if _FAILURE.search(_NO_FAILURES.sub("", line))]


def _failure_of(name: str, ending: ProgramExit) -> str | None:
    """Returns the failure that a program or a script has reported, by its status or in words."""
    failures = lines_of_failure(ending.printed)
    if ending.status:
        lines = failures or ending.printed.strip().splitlines() or [""]
        return f"{name} exits with {ending.status}: {lines[-1].strip()}"
    return f"{name} says: {failures[-1].strip()}" if failures else None


def require_success(name: str, ending: ProgramExit) -> None:
    """Raises if a program or a script has reported a failure."""
    __tracebackhide__ = True
    if failure := _failure_of(name, ending):
        raise AssertionError(failure)


def check(scripts: Scripts, home: str, given: Given) -> None:
    """Tests a program: makes its data, runs it, and raises if it or one of its checks reports a failure."""
    __tracebackhide__ = True
    project = Path.cwd()
    # The folder lies one level below the operator, as its build folder would be.
    with tempfile.TemporaryDirectory(dir=project / home) as name:
        folder = Path(name)
        write_files(folder, {})
        files = data_files(scripts, project, folder)
        files |= {str(one.name): tensor for one in given.inputs if (tensor := given_tensor(one)) is not None}
        if given.golden or given.reference:
            _hold_to_given(files, scripts.arguments, given)
            return
        if not scripts.verify:
            run_and_check(files, folder, scripts.arguments, lambda ending: _failure_of("the program", ending))
            return
        outputs = _run_program(files, folder, scripts.arguments)
        require_success("the program", StandaloneProgram.current.play_back(outputs, folder, scripts.arguments))
        _run_checks([scripts.verify, *scripts.more_checks], project, folder, given=files, golden=_golden_among(files))


def _golden_among(files: Collection[str]) -> list[str]:
    return [path for path in files if _EXPECTED.search(Path(path).name)]


def _run_program(files: dict[str, torch.Tensor], folder: Path, words: Sequence[str]) -> list[torch.Tensor]:
    """Writes the files for the run that plays the outputs back, and returns those."""
    __tracebackhide__ = True
    write_files(folder, files)
    dtypes = {
        files[path].nbytes: str(files[path].dtype).removeprefix("torch.") for path in (*files, *_golden_among(files))
    }
    return getattr(torch.ops.ascend, PROGRAM)([*files.values()], [*files], [*words], [*dtypes], [*dtypes.values()])


def run_and_check(
    files: dict[str, torch.Tensor], folder: Path, words: Sequence[str], failure_of: Callable[[ProgramExit], str | None]
) -> None:
    """Tests a program that checks its own output."""
    __tracebackhide__ = True
    outputs = _run_program(files, folder, words)
    _show_comparisons(outputs, [files[path] for path in _golden_among(files)])
    if failure := failure_of(StandaloneProgram.current.play_back(outputs, folder, words)):
        raise AssertionError(failure)
    with torch._C.DisableTorchFunction():
        count = count_unnoticed_nans(
            outputs, lambda played: not failure_of(StandaloneProgram.current.play_back(played, folder, words))
        )
    if count:
        raise AssertionError(f"{count} elements of the output are NaN, which the program's own check cannot notice")


def _hold_to_given(files: dict[str, torch.Tensor], words: Sequence[str], given: Given) -> None:
    """Compares what the program copies back with the golden files or the reference. Its own checks are not run."""
    __tracebackhide__ = True
    inputs = [files[str(one.name)] for one in given.inputs if one.name in files]

    def results(tensors: Sequence[Any]) -> list[torch.Tensor]:
        if given.golden:
            return leaves([given_tensor(one) for one in given.golden])
        return [torch.as_tensor(one) for one in leaves([load_reference(str(given.reference))(*tensors)], _ARRAYS)]

    with torch._C.DisableTorchFunction(), blaming_the_reference():
        models = results([tensor.clone() for tensor in inputs])
    # A reference may be computed in a wider type than the program writes, which is then that of an input.
    kinds = [(tensor.dtype, model.numel()) for tensor in inputs if tensor.is_floating_point() for model in models]
    kinds += [(model.dtype, model.numel()) for model in models]
    dtypes = {count * dtype.itemsize: str(dtype).removeprefix("torch.") for dtype, count in kinds}
    outputs = getattr(torch.ops.ascend, PROGRAM)([*files.values()], [*files], [*words], [*dtypes], [*dtypes.values()])
    chosen = []
    for model in models:
        number = next((number for number, output in enumerate(outputs) if output.numel() == model.numel()), None)
        if number is None:
            sizes = listed(output.nbytes for output in outputs)
            raise TypeError(
                say(
                    "nothing that the program copies back ({sizes} bytes) has {count} elements",
                    sizes=sizes,
                    count=model.numel(),
                )
            )
        chosen.append(outputs.pop(number))
    assert_alike(chosen, lambda tensors: [one.flatten() for one in results(tensors)], inputs, given.bounds)


def _run_checks(
    checks: Sequence[Sequence[str]], project: Path, folder: Path, given: Collection[str], golden: list[str]
) -> None:
    """Runs the scripts that check the outputs. One without arguments gets the first output and its golden file."""
    __tracebackhide__ = True
    present = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    outputs = [path for path in present if path not in given]
    for script, *arguments in checks:
        ending = _run_script([script, *(arguments or outputs[:1] + golden[:1])], project, folder)
        require_success(Path(script).name, ending)


def _show_comparisons(outputs: list[torch.Tensor], golden: list[torch.Tensor]) -> None:
    """Lets the recorder see what each output should be. A check in C++ cannot be watched, and keeps the verdict."""
    for output in outputs:
        alike = [values for values in golden if (values.dtype, values.numel()) == (output.dtype, output.numel())]
        if len(alike) == 1 and output.is_floating_point():
            torch.sub(output.cpu(), alike[0].flatten())
