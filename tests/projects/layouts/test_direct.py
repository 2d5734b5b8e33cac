import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.operator import KernelEntry
from support.trees import SAMPLES, only_operator, open_project, paths_of, write_tree

KERNEL = "__global__ __aicore__ void {0}_kernel() {{}}\nvoid launch_{0}() {{ {0}_kernel<<<1, nullptr, 0>>>(); }}\n"
BINDING = "void run_{0}() {{ launch_{0}(); }}\n"


def module(name, *operators):
    definitions = "".join(f'm.def("{operator}", &run_{operator}); ' for operator in operators)
    return "".join(map(BINDING.format, operators)) + f"PYBIND11_MODULE({name}, m) {{ {definitions}}}\n"


def test_a_binding_that_reaches_a_launch_is_an_operator():
    operator = only_operator(SAMPLES / "direct")
    assert (operator.torch_names, operator.module, operator.entry) == (("run_halves",), "_halves", KernelEntry.DIRECT)
    assert (paths_of(operator.kernels), paths_of(operator.hosts)) == (["kernel/halves.cpp"], ["kernel/pybind11.cpp"])


def test_bindings_that_reach_other_kernels_are_other_operators(tmp_path):
    files = {f"csrc/{name}.cpp": KERNEL.format(name) for name in ("up", "down")}
    files["csrc/bind.cpp"] = module("TORCH_EXTENSION_NAME", "up", "down", "idle")
    files["setup.py"] = 'NpuExtension(name="package._native", sources=[])'
    operators = open_project(write_tree(tmp_path, files)).operators
    assert {operator.name: paths_of(operator.kernels) for operator in operators} == {
        "up": ["csrc/up.cpp"],
        "down": ["csrc/down.cpp"],
    }
    assert {operator.module for operator in operators} == {"_native"}


@pytest.mark.parametrize("comment", [b"", "// 启动核函数\n".encode("gbk")])
def test_a_launch_is_found_under_a_name_that_a_macro_pastes(tmp_path, comment):
    kernel = b"__global__ void up() {}\n#define LAUNCH(name) \\\nvoid launch_##name() { name<<<1>>>(); }\nLAUNCH(up)\n"
    files = {"bind.cpp": module("native", "up"), "up.cpp": comment + kernel}
    assert paths_of(only_operator(write_tree(tmp_path, files)).kernels) == ["up.cpp"]
    write_tree(tmp_path, {"up.cpp": kernel.replace(b"launch_##", b"start_##")})
    with pytest.raises(NotChecked, match="No operator project"):
        only_operator(tmp_path)
