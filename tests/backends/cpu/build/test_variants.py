"""The code around an OpDef's kernel. Types have the numbers of the vendor's `ge::DataType`."""

from pathlib import Path

import pytest
from ascend_precision.backends.cpu.build.variants import variants_of
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.operator import Operator, Unit
from ascend_precision.instrument.cpp.program import Program

FLOAT, FLOAT16, COMPLEX64 = 0, 1, 16
KERNEL = "op_kernel/my_op.cpp"
OPERATOR = Operator("my_op", Path(), ".", (), (), (Unit(KERNEL),), (), (), definitions=("MyOp",))
ENTRY = "__global__ __aicore__ void my_op(GM_ADDR x, GM_ADDR y, GM_ADDR work, GM_ADDR tiling) { BODY; }\n"


def variants(code=ENTRY, structures=(), classes=None, **definition):
    usual = {"name": "MyOp", "chips": ["ascend910b"], "instances": []}
    usual |= {"inputs": [{"name": "x", "format": 2}], "outputs": [{"name": "y", "format": 2}]}
    usual["combinations"] = [[FLOAT, FLOAT], [FLOAT16, FLOAT], [COMPLEX64, FLOAT]]
    registrations = {"operators": [usual | definition], "structures": list(structures), "classes": classes or {}}
    return variants_of(Program(OPERATOR, {KERNEL: code.encode()}), code.encode(), registrations)


def test_types_that_the_kernel_never_asks_about_share_one_variant():
    (variant,) = variants(ENTRY.replace("BODY", "Run<DTYPE_Y>()"))
    assert variant.kernels == ("MyOp@0", "MyOp@1")
    assert "#define DTYPE_Y float\n" in variant.before
    assert "DTYPE_X" not in variant.before


@pytest.mark.parametrize("use", ["Run<DTYPE_X>()", "Run<DTYPE_##name>()"])
def test_each_type_that_it_asks_about_gets_a_variant(use):
    first, second = variants(ENTRY.replace("BODY", use))
    assert "#define DTYPE_X float\n" in first.before
    assert "#define DTYPE_X half\n#define ORIG_DTYPE_X DT_FLOAT16\n" in second.before


def test_the_entry_is_the_one_named_after_the_op_def_and_takes_the_workspace_and_the_tiling():
    (variant,) = variants(ENTRY.replace("my_op", "other") + ENTRY)
    assert "my_op(" in variant.after
    assert variant.after.count("given[") == 4


def test_a_tiling_key_may_have_a_structure_of_its_own():
    fields = [
        {"name": "sizes", "type": "uint32_t", "length": 4},
        {"name": "soft", "type": "SoftMaxTiling", "length": 0},
    ]
    structures = [{"name": "Wide", "fields": fields}] * 2 + [{"name": "SoftMaxTiling", "fields": []}]
    classes = {"MyOp": "Plain", "MyOp_7": "Wide", "MyOpGrad": "Other"}
    plain, wide = variants(structures=structures, classes=classes, combinations=[[FLOAT, FLOAT]])
    assert (plain.kernels, wide.kernels) == (("MyOp@0",), ("MyOp@0#7",))
    assert wide.before.endswith("= Wide;\n")
    assert wide.before.count("struct ") == 1
    assert "uint32_t sizes[4]; alignas(8) SoftMaxTiling soft;" in wide.before


def test_the_tiling_key_chooses_the_instance_of_a_template():
    instances = [{"key": 5, "values": [FLOAT16, 1]}, {"key": 6, "values": [COMPLEX64, 0]}]
    (variant,) = variants(f"template <typename T, int MODE>\n{ENTRY}", instances=instances)
    assert "if (TILING_KEY_IS(5u)) return my_op<half, 1>(" in variant.after
    assert "6u" not in variant.after
    assert variant.template_keys == (5, 6)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"name": "Another"}, "registers no OpDef"),
        ({"chips": ["ascend950"]}, "registered only for ascend950"),
        ({"code": "void helper() {}"}, "No __global__ function"),
    ],
)
def test_what_cannot_be_built_is_not_checked(changes, said):
    with pytest.raises(NotChecked, match=said):
        variants(**changes)
