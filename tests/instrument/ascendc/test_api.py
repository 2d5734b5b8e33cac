"""Calls found in a kernel, and the units of their arguments."""

import pytest
from ascend_precision.instrument.ascendc import api
from ascend_precision.instrument.ascendc.calls import CountUnit
from ascend_precision.instrument.ascendc.units import UnitInference
from support import axpy


def test_copies_have_their_direction_length_and_unit(tmp_path):
    contents = axpy.files(load="DataCopy(y, yGm[tile], n);", store="DataCopy(zGm, z, DataCopyParams{1, 4, 0, 0});")
    found = api.copies(axpy.program_in(tmp_path, contents))
    assert [(copy.direction, copy.gm.code, copy.length.code, copy.length_unit) for copy in found] == [
        ("in", "xGm[tile * tileLength]", "(uint32_t)(n * sizeof(half))", CountUnit.BYTES),
        ("in", "yGm[tile]", "n", CountUnit.ELEMENTS),
        ("out", "zGm", "4", CountUnit.BLOCKS),
    ]


def test_vector_calls_have_their_sources_and_count(tmp_path):
    arithmetic = "Axpy(a, b, alpha, n);\nReduceMax(a, b, work, n, true);\nAdd(a, a, b, 64, 1, {1, 1, 1, 8, 8, 8});"
    vectors = api.vector_calls(axpy.program_in(tmp_path, axpy.files(compute=arithmetic)))
    assert [([node.code for node in each.sources], each.count and each.count.code) for each in vectors] == [
        (["b", "a"], "n"),
        (["b"], "n"),
        (["a", "b"], None),
    ]


@pytest.mark.parametrize(
    ("expression", "unit"),
    [
        ("total", CountUnit.ELEMENTS),
        ("total * sizeof(half)", CountUnit.BYTES),
        ("total * sizeof(half) / 32", CountUnit.BLOCKS),
        ("total * sizeof(half) / 32 * 32", CountUnit.BYTES),
        ("256 / sizeof(half)", CountUnit.ELEMENTS),
        ("sizeof(half)", CountUnit.BYTES_PER_ELEMENT),
        ("64", None),
    ],
)
def test_units_follow_the_arithmetic_from_the_host(expression, unit, tmp_path):
    program = axpy.program_in(tmp_path, axpy.files(arithmetic=f"Use({expression});"))
    (call,) = (call for call in program.kernel_calls if call.name == "Use")
    assert UnitInference(program).of(call.arguments[0]) is unit
