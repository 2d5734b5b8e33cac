"""Runs a standalone program as one call of an operator: its data files go in, and what it copies back comes out.

The test then plays those outputs back to the program, which launches nothing, and which writes or checks them as it
would have. Between the two, the outputs can be recorded, tried under other schedules and corrupted like any other.
"""

import contextlib
import ctypes
import importlib
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.operator import PROGRAM
from ....core.text import decode
from ...runner.jobs import GAP_MARKERS

# These are values of aclrtMemcpyKind.
_TO_DEVICE, _TO_HOST = 1, 2
# An upload of more bytes than this is taken for data, and is not searched for device addresses.
_LARGEST_TABLE = 1 << 16
# Our GoogleTest gives this to a program that has no `main`.
_DEFAULT_MAIN = "ascend_emu_default_main"

_Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)
_Copied = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


class _Hooks(ctypes.Structure):
    """ProgramHooks of emulator/kernel/ascend_emu/program_abi.h."""

    _fields_ = (("allocate", _Allocate), ("copied", _Copied), ("skips_launches", ctypes.c_bool))


@dataclass
class ProgramExit:
    """How a program or a script ended."""

    status: int
    printed: str
    refusal: str = ""  # why its last call through aclnn was refused, if one was


def _bytes_of(tensor: torch.Tensor) -> bytes:
    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()


def _printed_text(data: bytes) -> str:
    """Decodes each line by itself, so that stray bytes in one cannot garble a verdict in another."""
    return "".join(line.decode() if line.isascii() else decode(line) for line in data.splitlines(keepends=True))


@contextlib.contextmanager
def captured_in(folder: Path, printed: list[str]) -> Iterator[None]:
    """Works in that folder, and adds what Python and C++ print meanwhile to the list."""
    here, saved = os.getcwd(), [os.dup(1), os.dup(2)]
    with tempfile.TemporaryFile() as log:
        try:
            os.chdir(folder)
            sys.stdout.flush()
            for descriptor in (1, 2):
                os.dup2(log.fileno(), descriptor)
            yield
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            for descriptor, original in enumerate(saved, 1):
                os.dup2(original, descriptor)
                os.close(original)
            os.chdir(here)
            log.seek(0)
            printed.append(_printed_text(log.read()))


class _ProgramRun:
    """The device as one run of the program sees it. With outputs to play back, it launches nothing."""

    def __init__(self, played: Sequence[torch.Tensor] | None) -> None:
        self._is_recording = played is None
        self._played = iter(played or ())
        self._memory: list[torch.Tensor] = []
        self.copies: list[tuple[int, bytes]] = []  # to the host: from where, and what
        self.uploaded = 0  # a checksum
        self.hooks = _Hooks(_Allocate(self._allocate), _Copied(self._copied), played is not None)

    def _allocate(self, size: int) -> int:
        with contextlib.suppress(RuntimeError):
            self._memory.append(torch.empty(size, dtype=torch.uint8, device="npu"))
            return self._memory[-1].data_ptr()
        return 0

    def _copied(self, to: int, source: int, size: int, kind: int) -> None:
        if kind == _TO_DEVICE:
            self.uploaded = zlib.crc32(self._without_addresses(ctypes.string_at(source, size)), self.uploaded)
        elif kind == _TO_HOST and self._is_recording:
            self.copies.append((source, ctypes.string_at(to, size)))
        elif kind == _TO_HOST and (output := next(self._played, None)) is not None:
            ctypes.memmove(to, _bytes_of(output), min(size, output.nbytes))

    def _without_addresses(self, data: bytes) -> bytes:
        """Turns each device address in a table of tensors into a block and an offset, which are alike in every run."""
        if len(data) % 8 or len(data) > _LARGEST_TABLE:
            return data
        words = np.frombuffer(data, np.uint64).copy()
        for number, block in enumerate(self._memory):
            offsets = words - np.uint64(block.data_ptr())
            words = np.where(offsets < block.nbytes, offsets + np.uint64(number << 56), words)
        return words.tobytes()

    def output(self, source: int, data: bytes, dtype: torch.dtype) -> torch.Tensor:
        """Returns a copy to the host as a tensor: the device's own memory if that is unchanged, so it can be traced."""
        for block in self._memory:
            start = source - block.data_ptr()
            is_inside = 0 <= start <= len(block) - len(data) and start % dtype.itemsize == 0
            if is_inside and ctypes.string_at(source, len(data)) == data:
                view = torch.empty(0, dtype=dtype, device="npu")
                storage: Any = block.untyped_storage()  # torch's annotations of `set_` leave this form out
                return view.set_(storage, start // dtype.itemsize, (len(data) // dtype.itemsize,), (1,))
        return torch.frombuffer(bytearray(data), dtype=dtype).to("npu")


class StandaloneProgram:
    """A program's `main`, offered to torch as an operator."""

    current: "StandaloneProgram"  # the one that this worker has loaded

    def __init__(self, emulator: Any, libraries: Sequence[Path]) -> None:
        """Takes the `main` of each library that has one. An operator may have several examples."""
        handles = [ctypes.CDLL(str(library)) for library in libraries]
        self._mains = [handle.main for handle in handles if hasattr(handle, "main")]
        self._mains += [handle[_DEFAULT_MAIN] for handle in handles if hasattr(handle, _DEFAULT_MAIN)]
        self._hooks = emulator.hooks
        self._start = emulator.engine.ascend_emu_run_program
        self._start.restype = ctypes.c_char_p
        self._uploads: set[int] = set()
        self._library = torch.library.Library("ascend", "FRAGMENT")
        self._library.define(
            f"{PROGRAM}(Tensor[] files, str[] paths, str[] words, int[] sizes, str[] dtypes, int main=0) -> Tensor[]"
        )
        self._library.impl(PROGRAM, self._record, "CompositeExplicitAutograd")

    def _record(
        self,
        files: list[torch.Tensor],
        paths: list[str],
        words: list[str],
        sizes: list[int],
        dtypes: list[str],
        main: int = 0,
    ) -> list[torch.Tensor]:
        """Runs the program on these files, and returns what it copies back.

        An output of one of the `sizes` in bytes has the dtype that goes with it. Any other is left as bytes.
        """
        run = _ProgramRun(played=None)
        known = {size: getattr(torch, dtype) for size, dtype in zip(sizes, dtypes, strict=True)}

        def learn_types(call: dict[str, Any]) -> None:
            for output in described_outputs(call):
                known.setdefault(output.nbytes, output.dtype)

        with tempfile.TemporaryDirectory() as top, self._observing(learn_types):
            # The folder lies deep enough for the paths that climb out of it.
            folder = Path(top, *["run"] * max((path.count("../") for path in paths), default=0))
            folder.mkdir(parents=True, exist_ok=True)
            write_files(folder, dict(zip(paths, files, strict=True)))
            ending = self._run(run, folder, words, main)
        # An example that only shows how to call its operator is still run for what the checkers may find.
        if not run.copies and not (self._hooks and ending.status == 0):
            last = ending.refusal or ending.printed.strip().rpartition("\n")[2]
            raise NotImplementedError(
                f"the program copies nothing back from the device (status {ending.status}): {last}"
            )
        self._uploads.add(run.uploaded)
        return [run.output(source, data, known.get(len(data), torch.uint8)) for source, data in run.copies]

    def play_back(
        self, outputs: Sequence[torch.Tensor], folder: Path, words: Sequence[str], main: int = 0
    ) -> ProgramExit:
        """Runs the program again, giving it these outputs in place of its kernels' results."""
        run = _ProgramRun(played=outputs)
        with torch._C.DisableTorchFunction():
            ending = self._run(run, folder, words, main)
        # With several outputs, a later upload may be made from an earlier one, which has been corrupted on purpose.
        if run.uploaded not in self._uploads and len(outputs) == 1:
            raise NotImplementedError("the program makes other inputs on each run. Give its random numbers a seed")
        return ending

    def show_calls(self, main: int, listener: Callable[[dict[str, Any]], None]) -> ProgramExit:
        """Runs an example with no launch, only to show the listener each of its calls of an OpDef."""
        with self._observing(listener):
            return self.dry_run((), main)

    def dry_run(self, words: Sequence[str], main: int = 0) -> ProgramExit:
        """Runs the program in an empty folder, with no launch."""
        with tempfile.TemporaryDirectory() as folder, torch._C.DisableTorchFunction():
            return self._run(_ProgramRun(played=()), Path(folder), words, main)

    @contextlib.contextmanager
    def _observing(self, listener: Callable[[dict[str, Any]], None]) -> Iterator[None]:
        if self._hooks is None:
            yield
            return
        self._hooks.observe(listener)
        try:
            yield
        finally:
            self._hooks.observe(None)

    def _run(self, run: _ProgramRun, folder: Path, words: Sequence[str], main: int) -> ProgramExit:
        if self._hooks:
            self._hooks.refusals.clear()
        given: Any = (ctypes.c_char_p * (len(words) + 2))(b"./program", *map(os.fsencode, words))
        status, printed = ctypes.c_int(), []
        ctypes.CDLL(None).srand(1)  # as in a new process
        with captured_in(folder, printed):
            thrown = self._start(
                self._mains[main], len(words) + 1, given, ctypes.byref(run.hooks), ctypes.byref(status)
            )
        if thrown:
            raise RuntimeError(decode(thrown))
        refusals = self._hooks.refusals if self._hooks else []
        if gaps := [refusal for refusal in refusals if any(marker in refusal for marker in GAP_MARKERS)]:
            raise RuntimeError(gaps[0])  # the program has seen only a status, and may have called it a failure
        return ProgramExit(status.value, printed[0], refusals[-1] if refusals else "")


def described_outputs(call: dict[str, Any]) -> list[torch.Tensor]:
    """Returns the outputs of a call that the framework has shown, as views on the CPU."""
    tensor_view = importlib.import_module("torch_npu._handles").tensor_view
    with torch._C.DisableTorchFunction():
        return [tensor_view(tensor) for output in call["outputs"] for tensor in output if tensor["address"]]


def write_files(folder: Path, files: Mapping[str, torch.Tensor]) -> None:
    """Writes the data files, beside the two folders that the vendor's samples expect to exist."""
    for name in ("input", "output"):
        (folder / name).mkdir(exist_ok=True)
    for path, values in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(_bytes_of(values))
