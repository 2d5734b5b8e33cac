"""Calls of a registered operator: the binding's arguments against the OpDef, and tiling keys against the kernel."""

import pytest
from support.projects import Project

KERNEL = """#include "kernel_operator.h"
#define BY_MACRO 3
constexpr int BY_CONSTANT = 4;
template <typename T> __aicore__ void never_called() { if (TILING_KEY_IS(6)) return; }
extern "C" __global__ __aicore__ void affine(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    AscendC::GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x);
    to.SetGlobalBuffer((__gm__ float*)y);
    for (int i = 0; i < 16; ++i) to.SetValue(i, data.scale * from.GetValue(i) + data.shift);
    if (TILING_KEY_IS(1) || TILING_KEY_IS(BY_MACRO)) {
    } else if (TILING_KEY_IS(BY_CONSTANT)) {  // key
#if ORIG_DTYPE_X == DT_FLOAT16
    } else if (TILING_KEY_IS(5)) {
#endif
    } else {
    }
}
"""
HOST = """#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(AffineTiling)
TILING_DATA_FIELD_DEF(float, scale);
TILING_DATA_FIELD_DEF(float, shift);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Affine, AffineTiling)
static ge::graphStatus Tile(gert::TilingContext* context) {
    const auto* given = context->GetAttrs();
    AffineTiling tiling;
    tiling.set_scale(*given->GetFloat(0));
    tiling.set_shift(*given->GetInt(1) + *given->GetAttrPointer<int32_t>(2));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetTilingKey(*given->GetInt(3));
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}
}
namespace ops {
struct Affine : OpDef {
    explicit Affine(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Attr("scale").AttrType(OPTIONAL).Float(2.0f);
        Attr("shift").Int();
        Attr("narrow_shift").Int();
        Attr("key").Int();
        Attr("unread").AttrType(OPTIONAL).Float(1.0f);
        Output("y").DataType({ge::DT_FLOAT});
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(Affine);
}
"""
# OWN_CMD stands for a project's copy of torch_npu's helper, which finds the operator with dlsym.
BINDING = """#include <torch/extension.h>
#include "pytorch_npu_helper.hpp"
#include "aclnn_affine.h"
inline aclTensor* plain(const at::Tensor& t) {{
    return aclCreateTensor(t.sizes().data(), t.dim(), ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, t.data_ptr());
}}
template <typename T> T plain(T value) {{ return value; }}
template <typename Function, typename... T> int call(Function f, T... each) {{ return f(each...); }}
template <typename... T> void own(const char* name, T... each) {{
    uint64_t bytes;
    aclOpExecutor* executor;
    auto plan = (int (*)(decltype(plain(each))..., uint64_t*, aclOpExecutor**))dlsym(RTLD_DEFAULT, name);
    TORCH_CHECK(call(plan, plain(each)..., &bytes, &executor) == 0);
    aclnnAffine(nullptr, 0, executor, nullptr);
}}
#define OWN_CMD(api, ...) own(#api "GetWorkspaceSize", __VA_ARGS__)
at::Tensor affine(const at::Tensor& x, std::string way, int64_t key) {{
    at::Tensor y = at::empty_like(x);
    double two = 2; float narrowTwo = 2; int64_t zero = 0, minusOne = -1; int narrowMinusOne = -1, narrowZero = 0;
    uint64_t bytes; aclOpExecutor* executor;
{calls}    return y;
}}
TORCH_LIBRARY(demo, m) {{ m.def("affine(Tensor x, str way, int key) -> Tensor"); }}
TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) {{ m.impl("affine", &affine); }}
"""
EXEC = "EXEC_NPU_CMD(aclnnAffine, {})".format
# Each means 2 * x - 1. With it stand the severity and the words of the finding on its line.
WAYS = {
    "right": (EXEC("x, two, minusOne, zero, key, two, y"), None),
    "reals_elsewhere": (EXEC("x, minusOne, zero, key, y, two, two"), None),
    "a_real_too_many": (EXEC("x, two, minusOne, zero, key, two, two, y"), None),
    "int_read_as_int": (EXEC("x, two, narrowZero, narrowMinusOne, key, two, y"), None),
    "declared": (
        "{ aclnnAffineGetWorkspaceSize(plain(x), 2, narrowMinusOne, 0, key, narrowTwo, plain(y), &bytes, &executor); "
        "aclnnAffine(nullptr, 0, executor, nullptr); }",
        None,
    ),
    "float": (EXEC("x, narrowTwo, minusOne, zero, key, two, y"), ("error", "`narrowTwo` is a float")),
    "float_unread": (EXEC("x, two, minusOne, zero, key, narrowTwo, y"), ("warning", "`narrowTwo` is a float")),
    "negative_int": (EXEC("x, two, narrowMinusOne, zero, key, two, y"), ("error", "reads -1 as 4294967295")),
    "unread_left_out": (EXEC("x, two, minusOne, zero, key, y"), ("warning", "leaves out the attribute unread")),
    "int_for_real": (EXEC("x, zero, minusOne, zero, key, two, y"), ("error", "do not match")),
    "int_left_out": (EXEC("x, two, minusOne, key, two, y"), ("error", "do not match")),
    "output_first": (EXEC("x, y, two, minusOne, zero, key, two"), ("error", "`y` is of type aclTensor*")),
    "own_helper": (
        "OWN_CMD(aclnnAffine, x, narrowTwo, minusOne, zero, key, two, two, two, y)",
        ("error", "`narrowTwo` is a float"),
    ),
}
TEST = f"""import pytest, torch, torch_npu

def check(way, key):
    x = torch.randn(16)
    torch.testing.assert_close(torch.ops.demo.affine(x.npu(), way, key).cpu(), 2 * x - 1)

@pytest.mark.parametrize("way", {list(WAYS)})
def test_arguments(way):
    check(way, 1)

@pytest.mark.parametrize("key", [1, 3, 6])
def test_keys_built(key):
    check("right", key)

@pytest.mark.parametrize("key", [0, 2, 4, 5])
def test_keys_unbuilt(key):
    check("right", key)
"""


def write(root):
    calls = "".join(f'    if (way == "{way}") {call};  // {way}\n' for way, (call, _) in WAYS.items())
    files = {"Affine/op_kernel/affine.cpp": KERNEL, "Affine/op_host/affine.cpp": HOST, "tests/test_affine.py": TEST}
    for name, text in (files | {"binding/binding.cpp": BINDING.format(calls=calls)}).items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text)


@pytest.fixture
def affine(tmp_path):
    return Project(tmp_path / "project", write)


@pytest.mark.slow
def test_arguments_are_errors_only_where_a_device_would_misread_them(affine):
    report = affine.report("verify", "--test", "test_arguments")
    assert (report["exit"], report["tests"]) == (1, {"passed": 7, "failed": 6}), report["reason"]
    found = {affine.line(finding).partition("// ")[2]: finding for finding in report["findings"]}
    expected = {way: finding for way, (_, finding) in WAYS.items() if finding}
    assert found.keys() == expected.keys()
    for way, (severity, words) in expected.items():
        assert (found[way]["kind"], found[way]["severity"]) == ("binding-arguments", severity)
        assert words in found[way]["message"]


def test_only_keys_that_are_written_as_numbers_have_a_kernel(affine):
    report = affine.report("verify", "--test", "test_keys")
    assert (report["exit"], report["tests"]) == (1, {"passed": 3, "failed": 4}), report["reason"]
    (finding,) = report["findings"]
    assert (finding["kind"], finding["severity"]) == ("tiling-key", "error")
    assert "only for 1, 3, 6." in finding["message"]
    assert affine.line(finding).endswith("// key")
