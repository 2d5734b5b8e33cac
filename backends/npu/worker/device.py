"""A real NPU as a job in the worker sees it."""

import contextlib
import ctypes
import importlib
import os
from pathlib import Path
from typing import Any

import torch

from ....core.kinds.run import DEVICE_EXCEPTION
from ....core.trace import Hazard, Launch, Site
from ....core.trial import Conditions
from ...runner.device_errors import FAULTS, code_in
from ...runner.jobs import Job, OnDevice
from ...runner.output import printed_text
from ...worker.cases.calls import SavedCall
from ...worker.device import Device
from ..host_edits import BLOCKS_VARIABLE, CORES_VARIABLE, LAUNCH_MARK

_POISON = 0x7FD7  # as 16 bits, repeated: NaN in every float type
# For each tensor of a call, this many blocks of its size are poisoned: the host may allocate an output and a workspace.
_POISONED_BLOCKS = 2


class NpuDevice(Device):
    """The card, with the fresh build of the operator loaded."""

    def __init__(self, job: Job, settings: OnDevice) -> None:
        """Loads the job's libraries, and keeps the tests from loading the project's own build of them."""
        importlib.import_module("torch_npu")
        self.seconds = job.context.seconds
        self.repeats = settings.repeats
        self._npu = importlib.import_module("torch.npu")
        self._is_marked = settings.is_marked
        self._fresh_libraries = {library.name: str(library) for library in job.libraries}
        self._torch_names = job.context.torch_names
        self._log = job.output.open("rb")

        operators: Any = torch.ops
        load_library = operators.load_library
        for library in job.libraries:
            load_library(str(library))

        def load_unless_replaced(path: str) -> None:
            if not self._is_replaced(Path(path)):
                load_library(path)

        if not settings.as_installed:
            operators.load_library = load_unless_replaced

    @classmethod
    def for_job(cls, job: Job) -> "NpuDevice":
        assert job.context.device is not None
        return cls(job, job.context.device)

    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None:
        """Tells the hooks in the host code how many cores and blocks to use. Nothing else can be set on a card."""
        os.environ[CORES_VARIABLE] = str(conditions.cores or "")
        os.environ[BLOCKS_VARIABLE] = str(conditions.forced_blocks or "")

    def prepare(self, call: SavedCall) -> None:
        """Poisons free memory. The allocator hands it out again, so an output could hold an earlier right answer."""
        self._refuse_stale_libraries()
        sizes = [tensor.storage.numel() for tensor in call.tensors if tensor.device != "cpu"]
        with contextlib.suppress(RuntimeError):  # out of memory
            # All are held at once, so that each is another block.
            held = [_poisoned(size) for size in sizes * _POISONED_BLOCKS]
            del held
        self._take_printed()

    def take_launches(self) -> list[Launch]:
        """Waits for the card, and returns the launches that the hooks have printed since the last time."""
        hazards = self._synchronise()
        log = self._take_printed()  # a kernel's printf arrives when its stream is synchronised
        launches = [Launch("", int(part.partition("\n")[0])) for part in log.split(LAUNCH_MARK)[1:]]
        if not launches and (hazards or not self._is_marked):
            launches.append(Launch("", blocks=0))  # there was one, or may have been, and its blocks are not known
        if launches:
            launches[-1].log = log
            launches[-1].hazards = hazards
        return launches

    def _synchronise(self) -> list[Hazard]:
        """Returns the fault that the card reports, if any. After one, this process cannot use it again."""
        try:
            self._npu.synchronize()
        except RuntimeError as error:
            self.is_usable = False
            code = code_in(str(error))
            facts = {"code": code if code in FAULTS else None, "text": str(error).strip().partition("\n")[0]}
            nowhere = Site(0, ())
            return [Hazard(DEVICE_EXCEPTION, nowhere, None, core=0, tile=-1, occurrences=1, facts=facts, fatal=True)]
        return []

    def _is_replaced(self, library: Path) -> bool:
        """Tells whether this library is another build of a fresh one, or is missing or empty in the scratch copy."""
        content = library.read_bytes() if library.is_file() else b""
        if library.name in self._fresh_libraries or not content:
            return True
        return any(name.encode() in content for name in self._torch_names)

    def _refuse_stale_libraries(self) -> None:
        mappings = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
        for path in {line.split(maxsplit=5)[-1] for line in mappings}:
            fresh = self._fresh_libraries.get(os.path.basename(path))
            if fresh is not None and fresh != path:
                # This passes through the user's test, and is known by its first words as no fault of the operator's.
                raise RuntimeError(
                    f"cannot launch: the test loaded {path}, and not only the fresh build of that library. "
                    "Load it with torch.ops.load_library, or take its folder off LD_LIBRARY_PATH."
                )

    def _take_printed(self) -> str:
        """Returns what this process has printed since the last time, from Python or from C."""
        ctypes.CDLL(None).fflush(None)
        return printed_text(self._log.read())


def _poisoned(size: int) -> torch.Tensor:
    return torch.full((size // 2,), _POISON, dtype=torch.int16, device="npu")
