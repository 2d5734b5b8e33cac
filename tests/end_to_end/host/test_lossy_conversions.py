"""A conversion that changes a number is named where its type is written, in the kernel or in the tiling data."""

import pytest
from support.projects import Project, sampled

KERNEL = """#include "kernel_operator.h"
__aicore__ inline float Shifted(float value, {parameter} shift) {{ return value + shift; }}
extern "C" __global__ __aicore__ void affine(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {{
    GET_TILING_DATA(data, tiling);
    AscendC::GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x);
    to.SetGlobalBuffer((__gm__ float*)y);
    int32_t zero = data.shift - data.shift;
    uint8_t count = zero + 16, all = zero - 1;
    for (int i = 0; i < (count & all); ++i) to.SetValue(i, Shifted(data.scale * from.GetValue(i), zero + data.shift));
}}
"""
HOST = """#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
namespace optiling {{
BEGIN_TILING_DATA_DEF(AffineTiling)
TILING_DATA_FIELD_DEF({scale}, scale);
TILING_DATA_FIELD_DEF({shift}, shift);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Affine, AffineTiling)
static ge::graphStatus Tile(gert::TilingContext* context) {{
    AffineTiling tiling;
    tiling.set_scale(*context->GetAttrs()->GetFloat(0));
    tiling.set_shift(*context->GetAttrs()->GetInt(1));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}}
}}
namespace ops {{
struct Affine : OpDef {{
    explicit Affine(const char* name) : OpDef(name) {{
        Input("x").DataType({{ge::DT_FLOAT}});
        Attr("scale").Float();
        Attr("shift").Int();
        Output("y").DataType({{ge::DT_FLOAT}});
        SetInferShape([](gert::InferShapeContext* context) {{
            *context->GetOutputShape(0) = *context->GetInputShape(0);
            return ge::GRAPH_SUCCESS;
        }});
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }}
}};
OP_ADD(Affine);
}}
"""
WIDE = {"parameter": "int32_t", "scale": "float", "shift": "int32_t"}
# 70000 is 65536 + 4464.
LOSSES = {
    "parameter": ("uint16_t", "uint16_t shift)", "is 70000, and keeps 4464"),
    "shift": ("uint16_t", "DEF(uint16_t, shift)", "is 70000, and keeps 4464"),
    "scale": ("int32_t", "DEF(int32_t, scale)", "is 2.5, and keeps 2"),
}


@pytest.mark.parametrize("narrow", sampled(LOSSES, "shift"))
def test_the_one_conversion_that_changes_a_number_is_named(tmp_path, narrow):
    type_name, line, words = LOSSES[narrow]
    types = WIDE | {narrow: type_name}
    files = {
        "op_kernel/affine.cpp": KERNEL.format(**types),
        "op_host/affine.cpp": HOST.format(**types),
        "reference.py": "def affine(x, scale, shift):\n    return x * scale + shift\n",
    }

    def write(root):
        for name, text in files.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)

    project = Project(tmp_path, write)
    call = ("--input", "float32[16]:100..200", "--attr", "scale=2.5", "--attr", "shift=70000")
    report = project.report("analyze", *call, "--reference", "reference.py:affine")
    (finding,) = [finding for finding in report["findings"] if finding["kind"] == "narrow-field"]
    assert line in project.line(finding)
    assert words in finding["message"]
