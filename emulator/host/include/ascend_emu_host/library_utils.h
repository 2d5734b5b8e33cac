// The helpers for arithmetic, shapes and the platform of the vendor's operator libraries.
#pragma once

#include "library_log.h"

namespace Ops::Base {

template <typename T>
T FloorDiv(T value, T divisor) {
    return divisor == 0 ? value : value / divisor;
}
template <typename T>
T CeilDiv(T value, T divisor) {
    if (divisor == 0) return value;
    return value / divisor + (value % divisor != 0 && (value > 0) == (divisor > 0));
}
template <typename T>
T FloorAlign(T value, T unit) {
    return FloorDiv(value, unit) * unit;
}
template <typename T>
T CeilAlign(T value, T unit) {
    return CeilDiv(value, unit) * unit;
}
template <typename T>
bool IsFloatEqual(T first, T second) {
    return std::fabs(first - second) <= std::numeric_limits<T>::epsilon();
}

inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetVRegSize(const void*) { return 256; }
inline uint32_t GetCacheLineSize(const void*) { return 256; }
inline uint32_t GetAivCoreNum(const void*) { return ascend_emu::vector_cores(); }
inline uint32_t GetAicCoreNum(const void*) { return ascend_emu::cube_cores(); }
inline uint32_t GetWorkspaceSize(const void*) { return ascend_emu::kSystemWorkspaceBytes; }
inline uint32_t GetUbSize(const void*) {
    uint64_t bytes = 0;
    platform_ascendc::PlatformAscendC().GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}
inline bool IsRegbaseSocVersion(const void*) { return fe::is_950(); }

// Only graph mode has sizes that are not yet known.
inline bool IsUnknownRank(const gert::Shape& shape) { return shape == gert::Shape{ge::UNKNOWN_DIM_NUM}; }
inline bool IsUnknownShape(const gert::Shape& shape) {
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape[axis] == ge::UNKNOWN_DIM) return true;
    }
    return false;
}
inline void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }
inline void SetUnknownShape(int64_t rank, gert::Shape& shape) {
    shape = {};
    while (rank-- > 0) shape.AppendDim(ge::UNKNOWN_DIM);
}
template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
    const auto count = static_cast<int64_t>(rank), place = static_cast<int64_t>(axis);
    return place == 0 || (-count <= place && place < count);
}
inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one{1};
    return shape.IsScalar() ? one : shape;
}

// These read an input whose values the host can see.
inline bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t input, gert::Shape& shape) {
    const gert::Tensor* tensor = context->GetInputTensor(input);
    if (!tensor || !tensor->data) return false;
    shape = {};
    for (int64_t i = 0; i < tensor->GetShapeSize(); ++i) {
        switch (tensor->type) {
            case ge::DT_INT32: shape.AppendDim(tensor->GetData<int32_t>()[i]); break;
            case ge::DT_UINT32: shape.AppendDim(tensor->GetData<uint32_t>()[i]); break;
            case ge::DT_INT64:
            case ge::DT_UINT64: shape.AppendDim(tensor->GetData<int64_t>()[i]); break;
            default: return false;
        }
    }
    return true;
}
template <typename T>
bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t input, T& value) {
    gert::Shape values;
    if (!GetConstIntToShape(context, input, values) || values.IsScalar()) return false;
    value = static_cast<T>(values[0]);
    return true;
}

}  // namespace Ops::Base
