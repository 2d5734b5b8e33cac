#include "register/op_def_registry.h"
#include "scale_shift_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {
constexpr uint32_t TILE_LENGTH = 256;

static ge::graphStatus TilingFunc(gert::TilingContext* context) {
    const uint32_t total = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const uint32_t tiles = total / TILE_LENGTH;
    const float scale = *context->GetAttrs()->GetAttrPointer<float>(0);
    const float factors[] = {scale, static_cast<float>(*context->GetAttrs()->GetInt(1))};
    ScaleShiftTilingData tiling;
    tiling.split.set_tileLength(TILE_LENGTH);
    tiling.split.set_total(total);
    tiling.set_factors(factors);
    tiling.set_tiles(tiles);
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetTilingKey(context->GetOptionalInputShape(1) == nullptr ? 1 : 2);
    context->SetBlockDim(platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv() / 8);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}
}  // namespace optiling

namespace ops {
class ScaleShift : public OpDef {
public:
    explicit ScaleShift(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).AutoContiguous();
        Input("bias").ParamType(OPTIONAL).Follow("x", FollowType::DTYPE);
        Attr("scale").Float();
        Attr("shift").AttrType(OPTIONAL).Int(0);
        Output("y").ParamType(REQUIRED).Follow("x");
        AICore().SetTiling(optiling::TilingFunc).AddConfig("ascend910b");
    }
};
OP_ADD(ScaleShift);
}  // namespace ops
