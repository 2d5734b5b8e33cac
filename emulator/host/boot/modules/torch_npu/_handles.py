"""Carries values across aclnn's interface: from torch to its handles, and from what the framework describes back."""

import contextlib
import ctypes
import struct
from typing import Any

import torch

# These are the numbers of aclDataType.
TYPES = {0: torch.float32, 1: torch.float16, 27: torch.bfloat16, 11: torch.float64, 12: torch.bool}
TYPES |= {2: torch.int8, 6: torch.int16, 3: torch.int32, 9: torch.int64}
TYPES |= {4: torch.uint8, 7: torch.uint16, 8: torch.uint32, 10: torch.uint64}
TYPES |= {33: torch.complex32, 16: torch.complex64, 17: torch.complex128}
NUMBERS = {dtype: number for number, dtype in TYPES.items()}
_ARRAYS = {"int": ("Int", ctypes.c_int64), "float": ("Float", ctypes.c_float), "bool": ("Bool", ctypes.c_bool)}
# ascend_emu_plan takes this many arguments of each sort.
_MOST_WORDS, _MOST_REALS = 48, 8
_ND = 2  # ACL_FORMAT_ND


def attribute_value(attribute: dict[str, Any]) -> Any:
    """Returns the value of an attribute or an array that the framework has described."""
    data, kind = bytes(attribute["bytes"]), attribute["kind"]
    if kind == "str":
        return data[: attribute["count"]].decode(errors="replace")
    values = list(struct.unpack_from(f"{attribute['count']}{_ARRAYS[kind.rstrip('[]')][1]._type_}", data))
    return values if kind.endswith("[]") else values[0]


def tensor_view(described: dict[str, Any]) -> torch.Tensor:
    """Returns a tensor on the CPU that shares the memory of one that the framework has described."""
    if described["type"] not in TYPES:
        raise NotImplementedError(f"not built for the emulator: tensors of the type {described['type']} in torch")
    dtype, shape = TYPES[described["type"]], described["shape"]
    if 0 in shape:
        return torch.empty(shape, dtype=dtype)
    strides = described.get("strides") or torch.empty(shape, dtype=torch.uint8, device="meta").stride()
    extent = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    memory = (ctypes.c_char * (extent * dtype.itemsize)).from_address(described["address"])
    return torch.frombuffer(memory, dtype=dtype).as_strided(shape, strides)


class Arguments(contextlib.ExitStack):
    """The arguments of one call, sorted into words and reals as ascend_emu_plan takes them."""

    def __init__(self, library: ctypes.CDLL) -> None:
        super().__init__()
        self._library, self._kept = library, []
        self.words: list[int] = []
        self.reals: list[float] = []

    def packed(self) -> tuple[Any, Any]:
        return (ctypes.c_uint64 * _MOST_WORDS)(*self.words), (ctypes.c_double * _MOST_REALS)(*self.reals[:_MOST_REALS])

    def add(self, kind: str, value: Any) -> None:
        """Adds an input or an output in this form, or an attribute of this kind."""
        if kind == "float":
            self.reals.append(value)
        else:
            self.words.append(0 if value is None else self._word(kind, value))

    def _word(self, kind: str, value: Any) -> int:
        if kind in ("tensor", "array"):  # the framework takes a tensor for an input whose values the host reads
            sizes, strides = ((ctypes.c_int64 * value.dim())(*numbers) for numbers in (value.shape, value.stride()))
            rank, zero, data = ctypes.c_uint64(value.dim()), ctypes.c_int64(0), ctypes.c_void_p(value.data_ptr())
            return self._handle(
                "Tensor", sizes, rank, NUMBERS.get(value.dtype, -1), strides, zero, _ND, None, zero, data
            )
        if kind == "scalar":
            return self._handle("Scalar", ctypes.c_void_p(value.data_ptr()), NUMBERS[value.dtype])
        if kind in ("tensors", "scalars"):
            members = [self._word(kind[:-1], member) for member in value]
            addresses = (ctypes.c_void_p * len(members))(*members)
            return self._handle(f"{kind[:-1].title()}List", addresses, ctypes.c_uint64(len(members)))
        if kind.endswith("[]"):
            name, element = _ARRAYS[kind[:-2]]
            return self._handle(f"{name}Array", (element * len(value))(*value), ctypes.c_uint64(len(value)))
        if kind == "str":
            self._kept.append(ctypes.create_string_buffer(value.encode()))
            return ctypes.addressof(self._kept[-1])
        return int(value)

    def _handle(self, kind: str, *arguments: Any) -> int:
        create = self._library[f"aclCreate{kind}"]
        create.restype = ctypes.c_void_p
        handle = create(*arguments)
        self.callback(self._library[f"aclDestroy{kind}"], ctypes.c_void_p(handle))
        return handle
