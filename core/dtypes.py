"""Element types, by their names in torch and numpy."""

import numpy as np

_INTEGER_BITS = (8, 16, 32, 64)
_ALIASES = {
    **dict.fromkeys(("half", "fp16", "f16"), "float16"),
    "bf16": "bfloat16",
    **dict.fromkeys(("float", "fp32", "f32"), "float32"),
    **dict.fromkeys(("double", "fp64", "f64"), "float64"),
    **dict.fromkeys(("fp8_e4m3", "fp8_e4m3fn", "float8_e4m3", "e4m3", "f8_e4m3"), "float8_e4m3fn"),
    **dict.fromkeys(("fp8_e5m2", "e5m2", "f8_e5m2"), "float8_e5m2"),
    **{f"i{bits}": f"int{bits}" for bits in _INTEGER_BITS},
    **{f"u{bits}": f"uint{bits}" for bits in _INTEGER_BITS},
    "int": "int32",
    "long": "int64",
}
# Fraction bits, and the exponent of the smallest normal number.
FLOATS = {
    "float64": (52, -1022),
    "float32": (23, -126),
    "float16": (10, -14),
    "bfloat16": (7, -126),
    "float8_e4m3fn": (3, -6),
    "float8_e5m2": (2, -14),
}
HALF_PRECISION = ("float16", "bfloat16")
NAMES = (*FLOATS, *(f"int{bits}" for bits in _INTEGER_BITS), *(f"uint{bits}" for bits in _INTEGER_BITS), "bool")


def canonical(name: str) -> str | None:
    """Returns our name for a type as torch, AscendC, its dumps or safetensors spell it, or None if we lack it."""
    name = name.lower().removeprefix("torch.").removeprefix("dt_").removeprefix("acl_").removesuffix("_t")
    name = _ALIASES.get(name, name)
    return name if name in NAMES else None


def numpy_type(name: str) -> np.dtype:
    """Returns the type that holds such values in an array, which is from ml_dtypes where numpy has none."""
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    import ml_dtypes  # takes half a second

    return np.dtype(getattr(ml_dtypes, name))


def itemsize(name: str) -> int:
    """Returns the bytes of one element, without the slow import that `numpy_type` may need."""
    if name == "bfloat16":
        return 2
    if name.startswith("float8"):
        return 1
    return np.dtype(name).itemsize


def spacing(name: str) -> tuple[float, float]:
    """Returns one ULP of 1 in a float type, and its smallest normal number."""
    fraction_bits, lowest_exponent = FLOATS[name]
    return 2.0**-fraction_bits, 2.0**lowest_exponent


def rounded(values: np.ndarray, name: str) -> np.ndarray:
    """Rounds float64 values to the nearest that a float type would hold if it never overflowed."""
    fraction_bits, lowest_exponent = FLOATS[name]
    step = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 1, lowest_exponent) - fraction_bits)
    return np.rint(values / step) * step


def comparable(values: np.ndarray) -> np.ndarray:
    """Widens, exactly, the float types that numpy lacks or is slow with."""
    if values.dtype.name in FLOATS and values.itemsize < 4:
        return values.astype(np.float32)
    return values
