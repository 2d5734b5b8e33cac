"""Garbage is followed to its origin in a case that also has a race."""

import pytest
from support.projects import Project

# Both cores store to y[0], and each stores 8 elements of which it may have filled fewer.
KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void ones(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GlobalTensor<float> to;
    to.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 64);
    LocalTensor<float> row = buffer.Get<float>();
    Duplicate(row, 1.0f, FILLED);
    Duplicate(row[8], GetBlockIdx() ? 1.0f : 0.0f, 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to[8 + 8 * GetBlockIdx()], row, 8);
    DataCopy(to, row[8], 8);
}
"""
HOST = """#include "register/op_def_registry.h"
namespace ops {
struct Ones : OpDef {
    explicit Ones(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_FLOAT});
        Output("y").DataType({ge::DT_FLOAT});
        SetInferShape([](gert::InferShapeContext* context) {
            *context->GetOutputShape(0) = *context->GetInputShape(0);
            return ge::GRAPH_SUCCESS;
        });
        AICore().AddConfig("ascend910b");
        AICore().SetTiling([](gert::TilingContext* context) {
            context->SetBlockDim(2);
            return ge::GRAPH_SUCCESS;
        });
    }
};
OP_ADD(Ones);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("filled", "kinds"), [(6, {"core-overlap", "uninitialised"}), (8, {"core-overlap"})])
def test_a_race_does_not_hide_a_short_fill(tmp_path, filled, kinds):
    files = {
        "op_kernel/ones.cpp": KERNEL.replace("FILLED", str(filled)),
        "op_host/ones.cpp": HOST,
        "reference.py": "def ones(x):\n    return x * 0 + 1\n",
    }

    def write(root):
        for name, text in files.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)

    report = Project(tmp_path, write).report("analyze", "--input", "float32[24]", "--reference", "reference.py:ones")
    assert {finding["kind"] for finding in report["findings"] if finding["severity"] == "error"} == kinds
