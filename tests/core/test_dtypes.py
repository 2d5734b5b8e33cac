"""The table of element types, against what ml_dtypes knows of them."""

import ml_dtypes
import numpy as np
import pytest
from ascend_precision.core import dtypes


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("half", "float16"),
        ("torch.bfloat16", "bfloat16"),
        ("bfloat16_t", "bfloat16"),
        ("DT_FLOAT", "float32"),
        ("ACL_INT8", "int8"),
        ("uint16_t", "uint16"),
        ("U8", "uint8"),
        ("I64", "int64"),
        ("F8_E4M3", "float8_e4m3fn"),
        ("complex64", None),
    ],
)
def test_each_spelling_has_one_name(spelling, name):
    assert dtypes.canonical(spelling) == name


@pytest.mark.parametrize("name", dtypes.NAMES)
def test_the_size_of_an_element(name):
    assert dtypes.itemsize(name) == dtypes.numpy_type(name).itemsize


@pytest.mark.parametrize("name", dtypes.FLOATS)
def test_spacing_and_rounding_are_the_types_own(name):
    dtype = dtypes.numpy_type(name)
    limits = ml_dtypes.finfo(dtype)
    assert dtypes.spacing(name) == (float(limits.eps), float(limits.smallest_normal))
    values = np.random.default_rng(0).normal(size=1000).astype(np.float32).astype(np.float64)
    values = np.concatenate([values, values * 2.0**-16])
    assert np.array_equal(dtypes.rounded(values, name), values.astype(dtype).astype(np.float64))
