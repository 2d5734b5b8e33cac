"""Variations of a call keep its operands consistent."""

import math

from ascend_precision.core.sample import Operand, Sample

CALL = Sample(
    0,
    (
        Operand((8,), "int32", name="index", role="kept"),
        Operand((8, 64), "float16", name="x", role="data"),
        Operand((64,), "float16", name="gamma", role="data"),
        Operand((8, 64), "float16", name="mask", role="kept"),
        Operand((8,), "float32", name="mean", role="output"),
    ),
)


def test_the_other_operands_follow_the_largest():
    assert [operand.shape for operand in CALL.resized((3, 17)).operands] == [(3,), (3, 17), (17,), (3, 17), (3,)]


def test_a_new_type_reaches_the_data_and_its_masks():
    types = [operand.dtype for operand in CALL.in_dtype("bfloat16").operands]
    assert types == ["int32", "bfloat16", "bfloat16", "bfloat16", "float32"]


def test_indices_keep_their_type_beside_integer_data():
    assert [operand.dtype for operand in CALL.in_dtype("int32").in_dtype("int8").operands[:2]] == ["int32", "int8"]


def test_an_operand_is_contiguous_unless_its_strides_differ():
    assert CALL.changed(1, layout="offset").operands[1].contiguous
    assert not CALL.changed(1, layout="transposed").operands[1].contiguous


def test_the_description_names_whatever_is_unusual():
    unusual = Sample(0, CALL.changed(1, layout="sliced", zero_row=True, planted=(1.0, math.inf)).operands[1:3])
    assert str(unusual.description) == "float16[8, 64] (sliced; with a row of zeros; with 1, inf), float16[64]"
    assert str(Sample(0, CALL.operands[:1], scalars=(("alpha", 0.5),)).description) == "int32[8], alpha=0.5"
