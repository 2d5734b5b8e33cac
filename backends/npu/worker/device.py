"""A real NPU as a job in the worker sees it."""

import contextlib
import ctypes
import importlib
import os
from pathlib import Path
from typing import Any

import torch

from ....core.trace import Hazard, Launch, Site
from ....core.trial import Conditions
from ...runner.device_errors import FAULTS, code_in
from ...runner.jobs import Job, OnDevice
from ...worker.cases.calls import SavedCall
from ...worker.device import Device
from ..host_edits import BLOCKS_VARIABLE, CORES_VARIABLE, LAUNCH_MARK

_DIRT = 0x7FD7  # NaN in every float type
_SPARE_BLOCKS = 2


class NpuDevice(Device):
    def __init__(self, job: Job, settings: OnDevice) -> None:
        importlib.import_module("torch_npu")
        self._npu: Any = torch.npu  # type: ignore[attr-defined]
        self.seconds, self.repeats, self._is_marked = job.context.seconds, settings.repeats, settings.is_marked
        self._fresh = {library.name: str(library) for library in job.libraries}
        self._names, self._log = job.context.torch_names, job.output.open("rb")
        load_library = torch.ops.load_library
        for library in job.libraries:
            load_library(str(library))

        def load_unless_replaced(path: str) -> None:
            if not self._is_replaced(Path(path)):
                load_library(path)

        if not settings.as_installed:
            torch.ops.load_library = load_unless_replaced  # type: ignore[method-assign]

    @classmethod
    def for_job(cls, job: Job) -> "NpuDevice":
        assert job.context.device is not None
        return cls(job, job.context.device)

    def _is_replaced(self, library: Path) -> bool:
        content = library.read_bytes() if library.is_file() else b""
        return library.name in self._fresh or not content or any(name.encode() in content for name in self._names)

    def configure(self, conditions: Conditions, trace: bool = False, allocation_limit: int | None = None) -> None:
        os.environ[CORES_VARIABLE] = str(conditions.cores or "")
        os.environ[BLOCKS_VARIABLE] = str(conditions.forced_blocks or "")

    def prepare(self, call: SavedCall) -> None:
        """The allocator hands freed blocks out again, so an output could hold the last call's right answer."""
        self._refuse_stale_libraries()
        sizes = [tensor.storage.numel() for tensor in call.tensors if tensor.device != "cpu"]
        with contextlib.suppress(RuntimeError):  # out of memory
            held = [torch.full((size // 2,), _DIRT, dtype=torch.int16, device="npu") for size in sizes * _SPARE_BLOCKS]
            del held
        self._printed()

    def _refuse_stale_libraries(self) -> None:
        loaded = {
            line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text(errors="replace").splitlines()
        }
        for path in (path for path in loaded if self._fresh.get(os.path.basename(path), path) != path):
            raise RuntimeError(
                f"cannot launch: the test loaded {path}, and not only the fresh build of that library. "
                "Load it with torch.ops.load_library, or take its folder off LD_LIBRARY_PATH."
            )

    def _printed(self) -> str:
        ctypes.CDLL(None).fflush(None)
        return self._log.read().decode(errors="replace")

    def take_launches(self) -> list[Launch]:
        """A kernel's printf reaches standard output when its stream is synchronised."""
        hazards = []
        try:
            self._npu.synchronize()
        except RuntimeError as error:
            self.is_usable, code = False, code_in(str(error))
            facts = {"code": code if code in FAULTS else None, "text": str(error).strip().partition("\n")[0]}
            hazards.append(Hazard("device-fault", Site(0, ()), None, 0, -1, 1, facts, fatal=True))
        log = self._printed()
        counts = [int(part.partition("\n")[0]) for part in log.split(LAUNCH_MARK)[1:]]
        launches = [Launch("", blocks) for blocks in counts or [0] * (not self._is_marked or bool(hazards))]
        for launch in launches[-1:]:
            launch.log, launch.hazards = log, hazards
        return launches
