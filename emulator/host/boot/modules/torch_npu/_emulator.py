"""Loads the emulator's libraries into this process, and keeps the device's own libraries out of it."""

import atexit
import contextlib
import ctypes
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import _registered, _vendor
from ._bound import BoundModules
from ._functions import FUNCTIONS
from ._hooks import Hooks
from ._host_notes import with_host_notes

SETUP_VARIABLE = "ASCEND_PRECISION_SETUP"
DEVICE_LIBRARIES = (b"libtorch_npu.so", b"libascendcl.so")


class Emulator:
    """The engine and the host's runtime, as this process has loaded them."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        self.replaced: list[str] = list(setup.get("replaced", []))
        self.hooks: Hooks | None = None  # set if the host code calls anything through aclnn
        self.engine = ctypes.CDLL(setup["engine"], mode=ctypes.RTLD_GLOBAL)
        self.engine.ascend_emu_set.argtypes = [ctypes.c_char_p, ctypes.c_int64]
        self.engine.ascend_emu_set.restype = ctypes.c_bool
        self.engine.ascend_emu_take_reports.restype = ctypes.c_char_p
        self.engine.ascend_emu_track.argtypes = [ctypes.c_bool]
        self.engine.ascend_emu_substitute.argtypes = [ctypes.c_int64, ctypes.c_double, ctypes.c_double]
        self.engine.ascend_emu_explain.argtypes = [ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint32, ctypes.c_void_p]
        self.engine.ascend_emu_explain.restype = ctypes.c_char_p
        self.engine.ascend_emu_begin_inspection.argtypes = [ctypes.c_int32, ctypes.c_uint64, ctypes.c_bool]
        self.engine.ascend_emu_end_inspection.restype = ctypes.c_char_p
        self._host = ctypes.CDLL(setup["host_runtime"], mode=ctypes.RTLD_GLOBAL)
        self._host.ascend_emu_take_host_notes.restype = ctypes.c_char_p

    def attach(self) -> None:
        """Gives torch the device, and loads the operators that the setup names."""
        self.engine.ascend_emu_set_soc(self.setup["soc"].encode())
        self.configure(self.setup["options"])
        ctypes.CDLL(self.setup["device"], mode=ctypes.RTLD_GLOBAL)
        self.load(self.setup.get("libraries", []), self.setup.get("ticket", ""))
        sys.meta_path.insert(0, BoundModules())
        load_library = torch.ops.load_library

        def load_unless_replaced(path: str) -> None:
            if not self._is_device_build(Path(path)):
                load_library(path)

        torch.ops.load_library = load_unless_replaced
        if "reports" in self.setup:
            atexit.register(self._save_reports)
            leave = os._exit

            def save_and_leave(status: int) -> None:
                """Saves the reports of a child of multiprocessing, which ends this way and so skips atexit."""
                try:
                    self._save_reports()
                finally:
                    leave(status)

            os._exit = save_and_leave

    def configure(self, options: dict[str, int]) -> None:
        for name, value in options.items():
            if not self.engine.ascend_emu_set(name.encode(), value):
                raise KeyError(f"the engine has no option {name!r}")

    def load(self, libraries: list[str], ticket: str = "") -> None:
        """Loads the libraries in order. Kernels must come first, so that host code finds their launch functions."""
        for library in libraries:
            if hasattr(handle := ctypes.CDLL(library, mode=ctypes.RTLD_GLOBAL), "ascend_emu_describe"):
                self.hooks = Hooks(handle, ticket)
                _registered.register(handle)
        if libraries:
            self._offer_vendor_functions()

    def take_vendor_operators(self) -> set[str]:
        """Returns the vendor's own operators that torch has stood in for since the last call."""
        taken = set(_vendor.used)
        _vendor.used.clear()
        return taken

    def _offer_vendor_functions(self) -> None:
        """torch_npu has its functions under `torch.ops.npu` too, which is also the usual place of a project's own."""
        for name, function in FUNCTIONS.items():
            if not torch._C._jit_get_schemas_for_operator(f"npu::{name}"):
                setattr(torch.ops.npu, name, function)

    def take_reports(self) -> list[dict[str, Any]]:
        """Returns the reports of the launches since the last call."""
        reports = json.loads(self.engine.ascend_emu_take_reports().decode(errors="replace"))
        return with_host_notes(reports, json.loads(os.fsdecode(self._host.ascend_emu_take_host_notes())))

    def drain_task_queue(self) -> None:
        self._host.ascend_emu_drain_task_queue()

    @contextlib.contextmanager
    def tracking(self) -> Iterator[None]:
        """Has the engine follow every element for as long as the block runs."""
        self.engine.ascend_emu_track(True)
        try:
            yield
        finally:
            self.engine.ascend_emu_track(False)

    @contextlib.contextmanager
    def deriving(self, core: int | None, substitutions: Sequence[tuple[int, float, float]] = ()) -> Iterator[None]:
        """Has the engine keep the graph of one core's values, or of all cores', for as long as the block runs.

        A substitution is the key of a maker, a value of its own, and the value to go on with instead.
        """
        self.engine.ascend_emu_derive(-1 if core is None else core)
        for substitution in substitutions:
            self.engine.ascend_emu_substitute(*substitution)
        try:
            yield
        finally:
            self.engine.ascend_emu_track(False)

    def explain(self, addresses: np.ndarray, size: int) -> tuple[dict[str, Any], np.ndarray]:
        """Returns what the engine knows of the elements at these uint64 addresses, and the rounding error of each."""
        errors = np.zeros(len(addresses))
        answer = self.engine.ascend_emu_explain(addresses.ctypes.data, len(addresses), size, errors.ctypes.data)
        return json.loads(answer), errors

    def begin_inspection(self, core: int | None, visit: int, ends_the_call: bool) -> None:
        """Has the engine keep what the snapshots in the operator's code show at that visit."""
        self.engine.ascend_emu_begin_inspection(-1 if core is None else core, visit, ends_the_call)

    def end_inspection(self) -> dict[str, Any]:
        """Returns the visits and the snapshots. Their values stay in the engine until the next inspection."""
        return json.loads(self.engine.ascend_emu_end_inspection())

    def _is_device_build(self, library: Path) -> bool:
        """Tells whether this is the user's operator library, which the emulator's build of it replaces."""
        if not library.is_file() or library.name in self.replaced:
            return True
        content = library.read_bytes()
        return not content or any(name in content for name in DEVICE_LIBRARIES)

    def _save_reports(self) -> None:
        reports = [report for report in self.take_reports() if report["hazards"] or "host_hazards" in report]
        if reports:
            Path(self.setup["reports"], f"{os.getpid()}.json").write_text(json.dumps(reports), encoding="utf-8")


emulator = Emulator(json.loads(os.environ[SETUP_VARIABLE]))
