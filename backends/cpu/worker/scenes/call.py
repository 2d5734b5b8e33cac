"""Offers a scene's orchestration to torch as an operator, so that its call can be recorded and replayed."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

import torch

from .....core.operator import SCENE
from .....core.text import decode

# These are in the order of simpler's DataType.
_DTYPES = (
    *("float32", "float16", "int32", "int16", "int8", "uint8", "bfloat16", "int64", "uint64", "uint16", "uint32"),
    *("bool", "float8_e4m3fn", "float8_e8m0fnu", "float4_e2m1fn_x2"),
)


class _Argument(ctypes.Structure):
    """Argument of emulator/host/include/ascend_emu_host/scene_runtime.h."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("shape", ctypes.POINTER(ctypes.c_uint32)),
        ("axes", ctypes.c_uint32),
        ("dtype", ctypes.c_uint32),
    )


def _describe(tensor: torch.Tensor) -> _Argument:
    dtype, shape = str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape) or (1,)
    if dtype not in _DTYPES:
        raise TypeError(f"simpler has no tensors of {dtype}")
    return _Argument(tensor.data_ptr(), (ctypes.c_uint32 * len(shape))(*shape), len(shape), _DTYPES.index(dtype))


class Orchestration:
    """The orchestration in a host library."""

    def __init__(self, library: Path) -> None:
        self._run = ctypes.CDLL(str(library)).ascend_emu_run_scene
        self._run.restype = ctypes.c_char_p
        self._library = torch.library.Library("ascend", "FRAGMENT")
        self._library.define(
            f"{SCENE}(Tensor[] tensors, str[] names_of_tensors, str[] directions, int[] scalars) -> Tensor[]"
        )
        self._library.impl(SCENE, self._call, "CompositeExplicitAutograd")

    def _call(
        self, tensors: Sequence[torch.Tensor], names: Sequence[str], directions: Sequence[str], scalars: Sequence[int]
    ) -> list[torch.Tensor]:
        """Returns the tensors that go out. As under simpler, one that only goes out starts as fresh memory."""
        placed = []
        for tensor, direction in zip(tensors, directions, strict=True):
            if direction == "OUT":
                placed.append(torch.empty(tensor.shape, dtype=tensor.dtype, device="npu"))
            else:
                placed.append(tensor.contiguous().clone() if direction == "INOUT" else tensor.contiguous())
        arguments = (_Argument * len(placed))(*map(_describe, placed))
        if failure := self._run(arguments, len(placed), (ctypes.c_int64 * len(scalars))(*scalars), len(scalars)):
            raise RuntimeError(decode(failure))
        return [tensor for tensor, direction in zip(placed, directions, strict=True) if direction.endswith("OUT")]
