from ascend_precision.core.operator import Caller, KernelEntry
from ascend_precision.projects.sources import read_sources
from support.projects import ROOT
from support.trees import extension_files, only_operator, open_project, paths_of, write_tree

FOLDER = "csrc/ops/scale"


def test_an_operator_is_a_folder_and_is_registered_elsewhere():
    operator = open_project(ROOT / "examples/project").operator("softplus")
    assert (operator.entry, operator.caller) == (KernelEntry.BY_NAME, Caller.PYTHON)
    assert (operator.place, operator.torch_names) == ("csrc/ops/softplus", ("softplus",))
    assert paths_of(operator.units) == [
        "csrc/ops/softplus/op_kernel/softplus.cpp",
        "csrc/ops/softplus/op_host/softplus.cpp",
        "csrc/register.cpp",
    ]


def test_each_host_file_that_launches_is_an_operator_with_the_helpers_that_it_calls(tmp_path):
    files = extension_files("scale") | extension_files("shift", FOLDER)
    files[f"{FOLDER}/op_host/scale.cpp"] += "int blocks() { return split(); }\n"
    files[f"{FOLDER}/op_host/split.cpp"] = "int split() { return 8; }\n"
    operators = open_project(write_tree(tmp_path, files)).operators
    assert {operator.name: paths_of(operator.hosts) for operator in operators} == {
        "scale": [f"{FOLDER}/op_host/scale.cpp", f"{FOLDER}/op_host/split.cpp"],
        "shift": [f"{FOLDER}/op_host/shift.cpp"],
    }


def test_cmake_chooses_the_kernels_and_gives_their_flags(tmp_path):
    files = extension_files("scale") | {
        f"{FOLDER}/op_kernel/scale_old.cpp": "",
        "csrc/CMakeLists.txt": """
            ascendc_library(kernels STATIC ops/scale/op_kernel/scale.cpp)
            ascendc_compile_options(kernels PRIVATE -DHAVE_WORKSPACE --cce-auto-sync=off)
        """,
    }
    (kernel,) = only_operator(write_tree(tmp_path, files)).kernels
    assert (kernel.path, kernel.defines, kernel.auto_sync) == (
        f"{FOLDER}/op_kernel/scale.cpp",
        ("HAVE_WORKSPACE",),
        False,
    )


def test_its_sources_are_its_own_headers_and_on_request_the_shared_ones(tmp_path):
    files = extension_files("scale") | {f"{FOLDER}/op_kernel/spare.h": "", "csrc/utils/launch.h": ""}
    files[f"{FOLDER}/op_host/scale.cpp"] += '#include "launch.h"\n'
    operator = only_operator(write_tree(tmp_path, files))
    assert set(read_sources(operator)) == files.keys() - {"csrc/utils/launch.h"}
    assert set(read_sources(operator, with_shared_headers=True)) == files.keys()


def test_a_bound_function_may_lie_in_a_header_beside_the_host(tmp_path):
    files = {
        f"{FOLDER}/op_kernel/scale.cpp": "void launch() { scale<<<8, nullptr, stream>>>(); }\n",
        f"{FOLDER}/op_host/tiling.cpp": "int split() { return 8; }\n",
        f"{FOLDER}/adapter.h": "void run_scale() { split(); }\n",
        "csrc/bind.cpp": 'TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("scale", &run_scale); m.impl("b", &b); }\n',
    }
    operator = only_operator(write_tree(tmp_path, files))
    assert (operator.torch_names, operator.entry) == (("scale",), KernelEntry.DIRECT)
