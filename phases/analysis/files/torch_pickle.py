"""Reads the pickles that torch.save writes, without torch and without running any code of theirs.

A pickle can call only what `find_class` hands it. Here that is never the object that it names, but a stand-in that
builds plain data: a tensor becomes a record of where its elements lie. A name without a stand-in ends the reading.
"""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

LARGEST_PICKLE = 64 << 20  # bytes; tensors' elements lie outside it, so only Python's own lists come near this

_STORAGE_TYPES = {
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ShortStorage": "int16",
    "CharStorage": "int8",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
    "UntypedStorage": "uint8",
    "ComplexDoubleStorage": "complex128",
    "ComplexFloatStorage": "complex64",
    "QInt8Storage": "qint8",
    "QInt32Storage": "qint32",
    "QUInt8Storage": "quint8",
    "QUInt4x2Storage": "quint4x2",
    "QUInt2x4Storage": "quint2x4",
}
_STORAGE_MODULES = ("torch", "torch.cuda", "torch.storage")
_DTYPE = re.compile(r"bool|(?:b?float|q?u?int|complex|bits)\d\w*")
_QUANTIZATION_SCHEME = re.compile(r"per_(?:tensor|channel)_\w+")


class PickleTooLarge(Exception):
    """The pickle is longer than `LARGEST_PICKLE`."""


@dataclass(frozen=True)
class Label:
    """A torch.dtype or a torch.device, which describes data and holds none."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Storage:
    """A block of elements that lies outside the pickle, under a key."""

    key: str
    dtype: str
    elements: int


@dataclass(frozen=True, eq=False)
class StridedTensor:
    """A view of a storage. Its numbers count elements, and are as the file states them: nothing has checked them."""

    storage: Storage
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_negated: bool  # the storage holds its values with the other sign


@dataclass(frozen=True, eq=False)
class OtherTensor:
    """A tensor that is no array of plain elements."""

    form: str  # torch's word for it


@dataclass(frozen=True)
class _StorageType:
    dtype: str


class _Dictionary(dict[Any, Any]):
    """Stands in for an OrderedDict or a Counter."""

    def __setstate__(self, state: object) -> None:
        """Drops its attributes, such as the versions that a `state_dict` carries."""


def _tensor(
    storage: Storage,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    requires_grad: bool = False,
    hooks: object = None,
    flags: dict[str, bool] | None = None,
    *,
    dtype: str | None = None,
) -> StridedTensor:
    is_negated = flags is not None and bool(flags.get("neg"))
    return StridedTensor(storage, dtype or storage.dtype, offset, tuple(shape), tuple(strides), is_negated)


def _tensor_with_dtype(
    storage: Storage,
    offset: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    requires_grad: bool,
    hooks: object,
    dtype: Label,
    flags: dict[str, bool] | None = None,
) -> StridedTensor:
    """Builds a tensor of one of the newer types, whose storage is saved as bytes."""
    return _tensor(storage, offset, shape, strides, flags=flags, dtype=dtype.text.removeprefix("torch."))


def _tensor_from_device(copy: StridedTensor, dtype: Label, device: object, requires_grad: bool) -> StridedTensor:
    """Builds a tensor of a device that has no storages, which is saved as its copy on the CPU."""
    if dtype.text != f"torch.{copy.dtype}":
        raise pickle.UnpicklingError("a tensor's copy has another type")
    return copy


def _tensor_with_attributes(build: Callable[..., Any], kind: object, arguments: tuple[Any, ...], state: object) -> Any:
    return build(*arguments)


def _parameter(tensor: Any, *details: object) -> Any:
    return tensor


def _other_tensor(form: str, *details: object) -> OtherTensor:
    return OtherTensor(form)


def _device(kind: str, index: int | None = None) -> Label:
    return Label(kind if index is None else f"{kind}:{index:d}")


def _bytes(text: str, encoding: str) -> bytes:
    return text.encode("latin-1")


def _no_numbers(*details: object) -> object:
    """Builds something that is refused, by its name, once it is known which entry of the file it is."""
    return object()


_STAND_INS: dict[str, Callable[..., Any]] = {
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor_with_dtype,
    "torch._utils._rebuild_device_tensor_from_cpu_tensor": _tensor_from_device,
    "torch._tensor._rebuild_from_type_v2": _tensor_with_attributes,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._utils._rebuild_qtensor": partial(_other_tensor, "quantized"),
    "torch._utils._rebuild_sparse_tensor": partial(_other_tensor, "sparse"),
    "torch._utils._rebuild_nested_tensor": partial(_other_tensor, "nested"),
    "torch._utils._rebuild_meta_tensor_no_storage": partial(_other_tensor, "meta"),
    "torch.Size": tuple,
    "torch.device": _device,
    "torch.Tensor": _no_numbers,
    "torch.nn.parameter.Parameter": _no_numbers,
    "torch.serialization._get_layout": _no_numbers,
    "collections.OrderedDict": _Dictionary,
    "collections.Counter": _Dictionary,
    "_codecs.encode": _bytes,
    "builtins.bytearray": _no_numbers,
    "builtins.complex": _no_numbers,
    "builtins.set": _no_numbers,
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data), encoding="utf-8")
        self.storages: dict[str, Storage] = {}

    def find_class(self, module: str, name: str, /) -> Any:
        if module == "__builtin__":  # its name in the protocol that torch writes
            module = "builtins"
        if stand_in := _STAND_INS.get(f"{module}.{name}"):
            # A pickle can set attributes of what it is handed, so it gets a wrapper of its own.
            return partial(stand_in)
        if module in _STORAGE_MODULES and name in _STORAGE_TYPES:
            return _StorageType(_STORAGE_TYPES[name])
        if module == "torch" and _DTYPE.fullmatch(name):
            return Label(f"torch.{name}")
        if module == "torch" and _QUANTIZATION_SCHEME.fullmatch(name):
            return _no_numbers()
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a plain tensor")

    def persistent_load(self, pid: Any, /) -> Storage:
        tag, storage_type, key, _device_name, elements, *view = pid
        # Only torch 0.3 and older saved one storage as a view of another.
        if tag != "storage" or not isinstance(storage_type, _StorageType) or any(view):
            raise pickle.UnpicklingError("it refers to something other than a storage")
        storage = Storage(key, storage_type.dtype, elements)
        self.storages.setdefault(key, storage)
        return storage


@dataclass(frozen=True)
class Unpickled:
    """What one pickle holds."""

    value: Any
    storages: dict[str, Storage]  # those that it refers to, by their keys
    length: int  # in bytes


def unpickle(data: memoryview) -> Unpickled:
    """Reads the pickle that `data` starts with. A damaged one may raise any error."""
    head = bytes(data[:LARGEST_PICKLE])
    stream = io.BytesIO(head)
    # The unpickler allocates by the lengths and the indices that a pickle states, so those are checked first.
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(stream)):
            if opcode.name.endswith("PUT") and isinstance(argument, int) and argument > count:
                raise pickle.UnpicklingError("it numbers more objects than it has")
    except ValueError:
        if stream.tell() == LARGEST_PICKLE:
            raise PickleTooLarge from None
        raise
    unpickler = _Unpickler(head[: stream.tell()])
    return Unpickled(unpickler.load(), unpickler.storages, stream.tell())
