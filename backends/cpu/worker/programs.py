"""Runs a standalone program as one call of an operator: its data files go in, and what it copies back comes out.

The test then plays those outputs back to the program, which launches nothing, and which writes or checks them as it
would have. Between the two, the outputs can be recorded, tried under other schedules and corrupted like any other.
"""

import contextlib
import ctypes
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.operator import PROGRAM

_TO_DEVICE, _TO_HOST = 1, 2
_LARGEST_TABLE = 1 << 16
_Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)
_Copied = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


class _Hooks(ctypes.Structure):
    _fields_ = (("allocate", _Allocate), ("copied", _Copied), ("skips_launches", ctypes.c_bool))


@dataclass
class Ending:
    status: int
    printed: str


def _bytes_of(tensor: torch.Tensor) -> bytes:
    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()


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
            printed.append(log.read().decode(errors="replace"))


class _Run:
    def __init__(self, played: Sequence[torch.Tensor] | None) -> None:
        self._played = None if played is None else iter(played)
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
        elif kind == _TO_HOST and self._played is None:
            self.copies.append((source, ctypes.string_at(to, size)))
        elif kind == _TO_HOST and (output := next(self._played or iter(()), None)) is not None:
            ctypes.memmove(to, _bytes_of(output), min(size, output.nbytes))

    def _without_addresses(self, data: bytes) -> bytes:
        """A table of tensors holds device addresses, which differ between runs. Each becomes a block and an offset."""
        if len(data) % 8 or len(data) > _LARGEST_TABLE:
            return data
        words = np.frombuffer(data, np.uint64).copy()
        for number, block in enumerate(self._memory):
            offsets = words - np.uint64(block.data_ptr())
            words = np.where(offsets < block.nbytes, offsets + np.uint64(number << 56), words)
        return words.tobytes()

    def output(self, source: int, data: bytes, dtype: torch.dtype) -> torch.Tensor:
        """Where it still lies on the device, it is that memory, so that its elements can be traced."""
        for block in self._memory:
            start = source - block.data_ptr()
            is_inside = 0 <= start <= len(block) - len(data) and start % dtype.itemsize == 0
            if is_inside and ctypes.string_at(source, len(data)) == data:
                view = torch.empty(0, dtype=dtype, device="npu")
                return view.set_(block.untyped_storage(), start // dtype.itemsize, (len(data) // dtype.itemsize,))  # type: ignore[call-overload]
        return torch.frombuffer(bytearray(data), dtype=dtype).to("npu")


class Program:
    current: "Program"

    def __init__(self, engine: ctypes.CDLL, libraries: Sequence[Path]) -> None:
        self._main = next(handle.main for handle in map(ctypes.CDLL, map(str, libraries)) if hasattr(handle, "main"))
        self._start = engine.ascend_emu_run_program
        self._start.restype = ctypes.c_char_p
        self._uploads: set[int] = set()
        self._library = torch.library.Library("ascend", "FRAGMENT")
        self._library.define(
            f"{PROGRAM}(Tensor[] files, str[] paths, str[] words, int[] sizes, str[] dtypes) -> Tensor[]"
        )
        self._library.impl(PROGRAM, self._record, "CompositeExplicitAutograd")
        Program.current = self

    def _record(
        self, files: list[torch.Tensor], paths: list[str], words: list[str], sizes: list[int], dtypes: list[str]
    ) -> list[torch.Tensor]:
        """An output of one of those sizes in bytes has that dtype. Any other is left as bytes."""
        with tempfile.TemporaryDirectory() as folder:
            write_files(Path(folder), dict(zip(paths, files, strict=True)))
            ending = self._run(run := _Run(None), Path(folder), words)
        if not run.copies:
            last = ending.printed.strip().rpartition("\n")[2]
            raise NotImplementedError(
                f"the program copies nothing back from the device (status {ending.status}): {last}"
            )
        self._uploads.add(run.uploaded)
        known = {size: getattr(torch, dtype) for size, dtype in zip(sizes, dtypes, strict=True)}
        return [run.output(source, data, known.get(len(data), torch.uint8)) for source, data in run.copies]

    def play_back(self, outputs: Sequence[torch.Tensor], folder: Path, words: Sequence[str]) -> Ending:
        with torch._C.DisableTorchFunction():
            ending = self._run(run := _Run(outputs), folder, words)
        # With several outputs, a later upload may be made from an earlier one, which has been corrupted on purpose.
        if run.uploaded not in self._uploads and len(outputs) == 1:
            raise NotImplementedError("the program makes other inputs on each run. Give its random numbers a seed")
        return ending

    def _run(self, run: _Run, folder: Path, words: Sequence[str]) -> Ending:
        given: Any = (ctypes.c_char_p * (len(words) + 2))(b"./program", *map(os.fsencode, words))
        status, printed = ctypes.c_int(), []
        ctypes.CDLL(None).srand(1)  # as in a new process
        with captured_in(folder, printed):
            thrown = self._start(self._main, len(words) + 1, given, ctypes.byref(run.hooks), ctypes.byref(status))
        if thrown:
            raise RuntimeError(thrown.decode(errors="replace"))
        return Ending(status.value, printed[0])


def write_files(folder: Path, files: Mapping[str, torch.Tensor]) -> None:
    for name in ("input", "output"):
        (folder / name).mkdir(exist_ok=True)
    for path, values in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(_bytes_of(values))
