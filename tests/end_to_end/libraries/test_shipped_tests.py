"""A library's own tests give the verdict: a task's validation, a golden file with its table, or an example."""

import pytest
from support.library import KERNEL, RIGHT, WRONG, library, operator_files

TASK = {
    "Scale/validation/pybind.cpp": """#include <torch/extension.h>
#include "pytorch_npu_helper.hpp"
at::Tensor custom_pybind_api(at::Tensor x, double factor) {
    at::Tensor y = at::empty_like(x);
    EXEC_NPU_CMD(aclnnCustomOp, x, factor, y);
    return y;
}
PYBIND11_MODULE(kernel_gen_ops, m) { m.def("custom_pybind_api", &custom_pybind_api, ""); }
""",
    "Scale/validation/module.py": """import torch
class Model(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor
    def forward(self, x):
        return x * self.factor
class ModelNew(Model):
    def forward(self, x):
        import kernel_gen_ops
        return kernel_gen_ops.scale(x, self.factor)
""",
    "Scale/validation/prepare_inputs.py": """import torch
def get_inputs(row, device=None):
    return [torch.randn(eval(row["shape"]), dtype=getattr(torch, row["dtype"]), device=device)]
def get_init_inputs(row, device=None):
    return [row["factor"]]
""",
    "Scale/validation/test_cases.csv": "\ufeffshape;dtype;factor\r\n[2, 3, 4];float32;3\r\n[40];int32;-5\r\n",
}
GOLDEN = {
    "math/scale/tests/assets/golden.py": """__golden__ = {"kernel": {"scale": "expected"}}
def expected(x, *, factor, **facts):
    return x * factor
"""
}
TABLE = """testcase_name,input_dtypes,input_shapes,output_dtypes,output_shapes,attributes,input_data_ranges
usual,"('float32',)","((5, 7),)","('float32',)","((5, 7),)",,
given,"('int32',)","((9,),)","('int32',)","((9,),)",{'factor': 4},"((3, 90),)"
following,"('float32',)","((3, 4),)","('float32',)",ELEWISE,,
too_small,"('float32',)","((6, 9),)","('float32',)","((2,),)",,
double,"('float64',)","((9,),)","('float64',)","((9,),)",,
"""
EXAMPLE = """#include <random>
#include <vector>
#include "acl/acl.h"
#include "aclnn_{header}.h"
int main() {{
    std::vector<float> x(16), y(16);
    for (float& value : x) value = std::random_device()() % 100 + 5;
    int64_t shape = 16, stride = 1;
    void *from, *to;
    aclrtMalloc(&from, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&to, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(from, 64, x.data(), 64, ACL_MEMCPY_HOST_TO_DEVICE);
    const auto tensor = [&](void* at) {{
        return aclCreateTensor(&shape, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_NCHW, &shape, 1, at);
    }};
    uint64_t bytes;
    aclOpExecutor* executor;
    if (aclnn{name}GetWorkspaceSize(tensor(from), {factor}tensor(to), &bytes, &executor)) return 1;
    aclnn{name}(nullptr, bytes, executor, nullptr);
    aclrtMemcpy(y.data(), 64, to, 64, ACL_MEMCPY_DEVICE_TO_HOST);
    for (int i = 0; i < 16; ++i) {check};
    return 0;
}}
"""
CHECKS, PRINTS = "if (y[i] != 3 * x[i]) return 1", 'printf("%f\\n", y[i])'
SIGNATURE = 'extern "C" aclnnStatus aclnnTriple'
PLAN = SIGNATURE + "GetWorkspaceSize(const aclTensor* x, aclTensor* y, uint64_t* bytes, aclOpExecutor** made)"
RUN = SIGNATURE + "(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream stream)"
BY_HAND = {
    "math/scale/op_api/aclnn_triple.h": f'#include "aclnn/aclnn_base.h"\n{PLAN};\n{RUN};\n',
    "math/scale/op_api/aclnn_triple.cpp": f"""#include "aclnn_triple.h"
#include "aclnn_kernels/contiguous.h"
#include "opdev/make_op_executor.h"
namespace l0op {{ const aclTensor* Scale(const aclTensor*, float, aclOpExecutor*); }}
{PLAN} {{
    auto executor = CREATE_EXECUTOR();
    l0op::ViewCopy(l0op::Scale(l0op::Contiguous(x, executor.get()), 3, executor.get()), y, executor.get());
    *bytes = executor->GetWorkspaceSize();
    executor.ReleaseTo(made);
    return ACLNN_SUCCESS;
}}
{RUN} {{ return CommonOpExecutorRun(workspace, bytes, executor, stream); }}
""",
    "math/scale/op_api/low_level.cpp": """#include "opdev/make_op_executor.h"
namespace l0op {
OP_TYPE_REGISTER(Scale);
const aclTensor* Scale(const aclTensor* x, float factor, aclOpExecutor* executor) {
    auto y = executor->AllocTensor(x->GetViewShape(), x->GetDataType());
    ADD_TO_LAUNCHER_LIST_AICORE(Scale, OP_INPUT(x), OP_OUTPUT(y), OP_ATTR(factor));
    return y;
}
}
""",
}


def example(check, name="Scale", factor="3.0, "):
    text = EXAMPLE.format(header=name.lower(), name=name, factor=factor, check=check)
    return {"math/scale/examples/test_aclnn_scale.cpp": text}


def test_a_task_is_checked_on_each_row_of_its_table(tmp_path):
    project = library(tmp_path, TASK | operator_files(folder="Scale/answer/0"))
    report = project.report("verify", "Scale")
    assert (report["status"], report["tests"]) == ("pass", {"passed": 2}), report["reason"]
    project.edit(project.root / "Scale/answer/0/op_kernel/scale.cpp", RIGHT, WRONG)
    report = project.report("verify", "Scale")
    assert (report["status"], report["tests"]) == ("fail", {"failed": 2})


def test_a_golden_file_judges_the_rows_of_a_table_that_this_chip_takes(tmp_path):
    project = library(tmp_path, operator_files() | GOLDEN | {"math/scale/tests/st/arch35/cases.csv": TABLE})
    report = project.report("verify", "scale")
    assert (report["status"], report["tests"]) == ("pass", {"passed": 4, "skipped": 1}), report["reason"]
    project.edit(project.root / KERNEL, RIGHT, WRONG)
    report = project.report("debug", "scale")
    assert f"+    for (uint32_t i = 0; i < data.count; ++i) to.SetValue(i, {RIGHT});" in report["patch"]


@pytest.mark.slow
@pytest.mark.parametrize("files", [example(CHECKS), example(CHECKS, "Triple", "") | BY_HAND], ids=["made", "by hand"])
def test_an_example_that_checks_its_output_gives_a_verdict(tmp_path, files):
    project = library(tmp_path, operator_files() | files)
    report = project.report("verify", "scale")
    assert report["status"] == "pass", report["reason"]
    project.edit(project.root / KERNEL, RIGHT, WRONG)
    assert project.report("verify", "scale")["status"] == "fail"


@pytest.mark.slow
def test_an_example_that_only_prints_needs_a_reference(tmp_path):
    files = {"reference.py": "def scaled(x, factor): return x * factor"}
    project = library(tmp_path, operator_files(formula=WRONG) | example(PRINTS) | files)
    report = project.report("verify", "scale")
    assert (report["exit"], report["reason_kind"]) == (2, "no-test")
    assert project.report("verify", "scale", "--reference", "reference.py:scaled")["status"] == "fail"
