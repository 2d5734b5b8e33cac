"""Element types, by their names in torch and numpy."""

import ml_dtypes
import numpy as np

_ALIASES = {
    **dict.fromkeys(("half", "fp16", "f16"), "float16"),
    **dict.fromkeys(("bf16",), "bfloat16"),
    **dict.fromkeys(("float", "fp32", "f32"), "float32"),
    **dict.fromkeys(("double", "fp64", "f64"), "float64"),
    **dict.fromkeys(("fp8_e4m3", "fp8_e4m3fn", "float8_e4m3", "e4m3", "f8_e4m3"), "float8_e4m3fn"),
    **dict.fromkeys(("fp8_e5m2", "e5m2", "f8_e5m2"), "float8_e5m2"),
    **{f"{sign}{bits}": f"{sign.strip('i')}int{bits}" for sign in "iu" for bits in (8, 16, 32, 64)},
    "int": "int32",
    "long": "int64",
}
FLOATS = ("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
NAMES = (*FLOATS, *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)), "bool")


def canonical(name: str) -> str | None:
    """Also takes the spellings of AscendC, of its dumps and of safetensors."""
    name = name.lower().removeprefix("torch.").removeprefix("dt_").removeprefix("acl_").removesuffix("_t")
    name = _ALIASES.get(name, name)
    return name if name in NAMES else None


def numpy_type(name: str) -> np.dtype:
    return np.dtype(getattr(ml_dtypes, name) if name.startswith(("bfloat", "float8")) else name)


def spacing(name: str) -> tuple[float, float]:
    """Of a float type: one ULP of 1, and the smallest normal number."""
    limits = ml_dtypes.finfo(numpy_type(name))
    return float(limits.eps), float(limits.smallest_normal)


def largest(name: str) -> float:
    return float(ml_dtypes.finfo(numpy_type(name)).max if name in FLOATS else np.iinfo(name).max)


def comparable(values: np.ndarray) -> np.ndarray:
    """Types that numpy itself lacks, or is slow with, are widened exactly."""
    return values.astype(np.float32) if values.dtype.name in FLOATS and values.itemsize < 4 else values
