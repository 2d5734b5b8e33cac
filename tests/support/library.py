"""The files of a small library of registered operators, in the ways that public ones are written."""

from .projects import Project
from .trees import write_tree

_KERNEL = """#include "kernel_operator.h"
extern "C" __global__ __aicore__ void {name}(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {{
    if (workspace == nullptr) return;  // which never holds, though the host asks for none
    GET_TILING_DATA(data, tiling);
    AscendC::GlobalTensor<DTYPE_X> from, to;
    from.SetGlobalBuffer((__gm__ DTYPE_X*)x);
    to.SetGlobalBuffer((__gm__ DTYPE_X*)y);
    for (uint32_t i = 0; i < data.count; ++i) to.SetValue(i, {formula});
}}
void launch_by_hand(void* stream) {{ {name}<<<1, nullptr, stream>>>(long_gone); }}
"""
_HOST = """#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "log/log.h"
namespace optiling {{
BEGIN_TILING_DATA_DEF({Name}Tiling)
TILING_DATA_FIELD_DEF(uint32_t, count);
TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS({Name}, {Name}Tiling)
static ge::graphStatus Tile{Name}(gert::TilingContext* context) {{
    OP_CHECK_IF(unlikely(context->GetInputDesc(0)->GetOriginFormat() != ge::FORMAT_ND),
                OP_LOGE(context, "not ND"), return ge::GRAPH_FAILED);
    {Name}Tiling tiling;
    tiling.set_count(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    tiling.set_factor(*context->GetAttrs()->GetFloat(0));
    std::cout << "count " << tiling.get_count() << std::endl;
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}}
}}
namespace ops {{
struct {Name} : OpDef {{
    explicit {Name}(const char* name) : OpDef(name) {{
        Input("x").DataType({{ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_INT32}})
            .Format({{ge::FORMAT_FRACTAL_NZ, ge::FORMAT_ND, ge::FORMAT_ND}});
        Attr("factor").AttrType(OPTIONAL).Float(2.0f);
        Output("y").Follow("x");
        AICore().SetTiling(optiling::Tile{Name}).AddConfig("ascend910b");
    }}
}};
OP_ADD({Name});
}}
"""
RIGHT, WRONG = "data.factor * from.GetValue(i)", "data.factor + from.GetValue(i)"
KERNEL, HOST = "math/scale/op_kernel/scale.cpp", "math/scale/op_host/scale.cpp"


def operator_files(name="scale", formula=RIGHT, folder=None):
    """Returns an operator that computes y from x and the attribute `factor`, element by element."""
    folder = folder or f"math/{name}"
    return {
        f"{folder}/op_kernel/{name}.cpp": _KERNEL.format(name=name, formula=formula),
        f"{folder}/op_host/{name}.cpp": _HOST.format(Name=name.title()),
    }


def library(folder, files):
    return Project(folder / "library", lambda root: write_tree(root, files))
