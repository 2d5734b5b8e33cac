"""The functions that the operator framework calls back: for kernels, and for the vendor's own operators."""

import ctypes
import json
from collections.abc import Callable
from typing import Any

from ._kernels import FindKernel, KernelSupply
from ._vendor import VendorCalls, used

_Words, _Reals = ctypes.POINTER(ctypes.c_uint64), ctypes.POINTER(ctypes.c_double)
_PlanVendor = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, _Words, _Reals, _Words)
_RunVendor = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint64)
_Note = ctypes.CFUNCTYPE(None, ctypes.c_char_p)


class _Table(ctypes.Structure):
    """Hooks of emulator/host/framework/hooks.h."""

    _fields_ = (
        ("find_kernel", FindKernel),
        ("plan_vendor", _PlanVendor),
        ("run_vendor", _RunVendor),
        ("note_vendor", _Note),
        ("note_refusal", _Note),
        ("observe", _Note),
    )


class Hooks:
    """Those of one host library. They must be kept for as long as it may call them."""

    def __init__(self, library: ctypes.CDLL, ticket: str) -> None:
        self.refusals: list[str] = []  # why calls were refused
        library.ascend_emu_hooks.restype = ctypes.POINTER(_Table)
        self._table = library.ascend_emu_hooks().contents
        vendor = VendorCalls(library)
        self._table.find_kernel = FindKernel(KernelSupply(ticket).find)
        self._table.plan_vendor = _PlanVendor(vendor.plan)
        self._table.run_vendor = _RunVendor(vendor.run)
        self._table.note_vendor = _Note(lambda name: used.add(name.decode()))
        self._table.note_refusal = _Note(lambda reason: self.refusals.append(reason.decode(errors="replace")))

    def observe(self, listener: Callable[[dict[str, Any]], None] | None) -> None:
        """Shows the listener each call of an OpDef just before its launch, until None is given."""
        self._table.observe = _Note(lambda call: listener(json.loads(call))) if listener else _Note()
