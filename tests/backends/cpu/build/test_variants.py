"""The code around an OpDef's kernel. Types have the numbers of the vendor's `ge::DataType`."""

from pathlib import Path

import pytest
from ascend_precision.backends.cpu.build.variants import Variants
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.operator import Operator, Unit
from ascend_precision.instrument.cpp.program import Program

FLOAT, FLOAT16, STRING = 0, 1, 13
KERNEL = "op_kernel/my_op.cpp"
OPERATOR = Operator("my_op", Path(), ".", (), (), (Unit(KERNEL),), (), (), definitions=("MyOp",))
ENTRY = "__global__ __aicore__ void my_op(GM_ADDR x, GM_ADDR y, GM_ADDR work, GM_ADDR tiling) { BODY; }\n"


def variants(code=ENTRY, structures=(), classes=None, **definition):
    usual = {"name": "MyOp", "chips": ["ascend910b"], "instances": []}
    usual |= {"inputs": [{"name": "x", "format": 2}], "outputs": [{"name": "y", "format": 2}]}
    usual["combinations"] = [[FLOAT, FLOAT], [FLOAT16, FLOAT], [STRING, FLOAT]]
    usual["formats"] = [[2, 2]] * 3
    registrations = {"operators": [usual | definition], "structures": list(structures), "classes": classes or {}}
    return Variants(Program(OPERATOR, {KERNEL: code.encode()}), code.encode(), registrations)


def test_types_that_the_kernel_never_asks_about_share_one_variant():
    found = variants(ENTRY.replace("BODY", "Run<DTYPE_Y>()"))
    assert (found.distinct, found.first_like(1)) == ([0], 0)
    assert "#define DTYPE_Y float\n" in found.for_any_key(0).before
    assert "DTYPE_X" not in found.for_any_key(0).before


@pytest.mark.parametrize("use", ["Run<DTYPE_X>()", "Run<DTYPE_##name>()"])
def test_each_type_that_it_asks_about_gets_a_variant(use):
    found = variants(ENTRY.replace("BODY", use))
    assert found.distinct == [0, 1]
    assert "#define DTYPE_X half\n#define ORIG_DTYPE_X DT_FLOAT16\n" in found.for_any_key(1).before


def test_the_entry_is_the_one_named_after_the_op_def_and_takes_the_workspace_and_the_tiling():
    after = variants(ENTRY.replace("my_op", "other") + ENTRY).for_any_key(0).after
    assert "my_op(" in after
    assert after.count("given[") == 4


def test_a_tiling_key_may_have_a_structure_of_its_own():
    fields = [
        {"name": "sizes", "type": "uint32_t", "length": 4},
        {"name": "soft", "type": "SoftMaxTiling", "length": 0},
    ]
    structures = [{"name": "Wide", "fields": fields}] * 2 + [{"name": "SoftMaxTiling", "fields": []}]
    found = variants(structures=structures, classes={"MyOp": "Plain", "MyOp_7": "Wide", "MyOpGrad": "Other"})
    plain, wide = (found.for_key(0, key, keys_are_constants=True).before for key in (1, 7))
    assert plain.endswith("= Plain;\n")
    assert wide.endswith("= Wide;\n")
    assert wide.count("struct ") == 1
    assert "uint32_t sizes[4]; alignas(8) SoftMaxTiling soft;" in wide


def test_the_tiling_key_chooses_the_instance_of_a_template_and_not_the_entry_for_unit_tests():
    instances = [{"key": 5, "values": [FLOAT16, 1]}, {"key": 6, "values": [STRING, 0]}]
    code = f"#ifdef UNIT_TEST\n{ENTRY}#else\ntemplate <typename T, int MODE>\n{ENTRY}#endif\n"
    found = variants(code, instances=instances)
    assert found.template_keys == (5, 6)
    assert "my_op<half, 1>(" in found.for_key(0, 5, keys_are_constants=True).after
    assert "unsupported" in found.for_key(0, 6, keys_are_constants=True).after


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
