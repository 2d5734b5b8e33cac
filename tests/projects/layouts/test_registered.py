from ascend_precision.core.operator import KernelEntry
from support.trees import SAMPLES, copy_sample, only_operator, open_project, paths_of, write_tree

ENTRY = "__global__ __aicore__ void {}(GM_ADDR x) {{}}\n"


def test_the_binding_that_calls_its_aclnn_function_is_found():
    operator = only_operator(SAMPLES / "registered")
    assert (operator.name, operator.definitions, operator.entry) == ("scale_shift", ("ScaleShift",), KernelEntry.OP_DEF)
    assert paths_of(operator.units) == [
        "ScaleShift/op_kernel/scale_shift.cpp",
        "ScaleShift/op_host/scale_shift.cpp",
        "binding/binding.cpp",
    ]


def test_it_needs_no_binding_and_leaves_out_what_needs_other_operators_or_chips(tmp_path):
    left_out = {"op_host/op_api/api.cpp": "", "op_host/arch35/tiling.cpp": ""}
    left_out["op_host/l0.cpp"] = '#include "opdev/make_op_executor.h"'
    operator = only_operator(write_tree(copy_sample("defined", tmp_path), left_out))
    assert paths_of(operator.hosts) == ["op_host/row_bias_def.cpp", "op_host/row_bias_tiling.cpp"]
    assert (operator.registrations, operator.torch_names) == ((), ("row_bias",))


def test_definitions_that_share_a_folder_get_their_own_files(tmp_path):
    files = {
        "op_host/conv_def.cpp": "OP_ADD(Conv3D);",
        "op_host/conv_tiling.cpp": "IMPL_OP_OPTILING(Conv3D).Tiling(Tile);",
        "op_host/pool_def.cpp": "OP_ADD(MaxPool);",
        "op_kernel/a.cpp": ENTRY.format("max_pool"),
        "op_kernel/conv_3d.cpp": ENTRY.format("run"),
    }
    operators = open_project(write_tree(tmp_path, files)).operators
    assert {operator.definitions: paths_of(operator.units) for operator in operators} == {
        ("Conv3D",): ["op_kernel/conv_3d.cpp", "op_host/conv_def.cpp", "op_host/conv_tiling.cpp"],
        ("MaxPool",): ["op_kernel/a.cpp", "op_host/pool_def.cpp"],
    }


def test_a_definition_never_gets_the_kernel_of_another_in_its_file(tmp_path):
    files = {
        "pack/op_host/pack.cpp": "OP_ADD(Pack); OP_ADD(Unpack); OP_ADD(Repack);",
        "pack/op_kernel/pack.cpp": ENTRY.format("pack"),
        "unpack/op_kernel/unpack.cpp": ENTRY.format("unpack"),
    }
    operators = open_project(write_tree(tmp_path, files)).operators
    assert {operator.name: paths_of(operator.kernels) for operator in operators} == {
        "pack": ["pack/op_kernel/pack.cpp"],
        "unpack": ["unpack/op_kernel/unpack.cpp"],
        "repack": [],
    }
