// The host's helpers for high-level calls. The emulator's versions of those calls need no room and only a shape.
// The sizes are therefore nominal, and a UB budget that is tight with the vendor's may not be tight here.
#pragma once

#include <tuple>

#include "ascend_emu/tiling_words.h"
#include "platform.h"
#include "tiling_data.h"

#ifdef __CCE_AICORE__
#include "kernel_tiling/kernel_tiling.h"
#include "library_utils.h"  // programs count on this header for memcpy_s
#endif

namespace optiling {

BEGIN_TILING_DATA_DEF(SoftMaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcM);
TILING_DATA_FIELD_DEF(uint32_t, srcK);
TILING_DATA_FIELD_DEF(uint32_t, srcSize);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 13, room);
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(LogSoftMaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcM);
TILING_DATA_FIELD_DEF(uint32_t, srcK);
TILING_DATA_FIELD_DEF(uint32_t, srcSize);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 13, room);
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(RmsNormTiling)
TILING_DATA_FIELD_DEF(uint32_t, bLength);
TILING_DATA_FIELD_DEF(uint32_t, sLength);
TILING_DATA_FIELD_DEF(uint32_t, hLength);
TILING_DATA_FIELD_DEF(uint32_t, originalHLength);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 8, room);
END_TILING_DATA_DEF

#define ASCEND_EMU_OPAQUE_TILING(name, count)          \
    BEGIN_TILING_DATA_DEF(name)                        \
    TILING_DATA_FIELD_DEF_ARR(uint32_t, count, words); \
    END_TILING_DATA_DEF
ASCEND_EMU_OPAQUE_TILING(ConfusionTransposeTiling, 18)
ASCEND_EMU_OPAQUE_TILING(PadTiling, 20)
ASCEND_EMU_OPAQUE_TILING(UnPadTiling, 8)
ASCEND_EMU_OPAQUE_TILING(TopkTiling, 28)
#undef ASCEND_EMU_OPAQUE_TILING

}  // namespace optiling

namespace ascend_emu {

constexpr uint32_t kNominalTemporaryBytes = 1024;

// The last two arguments take the largest and the smallest useful size.
template <typename... Arguments>
bool give_sizes(Arguments&... arguments) {
    const auto all = std::tie(arguments...);
    std::get<sizeof...(Arguments) - 2>(all) = std::get<sizeof...(Arguments) - 1>(all) = kNominalTemporaryBytes;
    return true;
}

template <typename Tiling, typename... Values>
void record(Tiling& tiling, Values... values) {
    const uint32_t words[] = {kTilingMark, static_cast<uint32_t>(values)...};
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) {
        std::memcpy(tiling.get_words(), words, sizeof(words));
    } else {
        std::memcpy(tiling.words, words, sizeof(words));
    }
}

}  // namespace ascend_emu

namespace AscendC {

// These only choose among the sizes.
enum class ReducePattern : uint32_t { AR, RA };
enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};

#define ASCEND_EMU_SIZES(name)                       \
    template <typename... Arguments>                 \
    bool name(Arguments&&... arguments) {            \
        return ascend_emu::give_sizes(arguments...); \
    }
#define ASCEND_EMU_SIZE(name)                      \
    template <typename... Arguments>               \
    uint32_t name(const Arguments&...) {           \
        return ascend_emu::kNominalTemporaryBytes; \
    }
#define ASCEND_EMU_TWO(a, b) ASCEND_EMU_SIZES(Get##a##MaxMinTmpSize) ASCEND_EMU_SIZES(Get##b##MaxMinTmpSize)
#define ASCEND_EMU_MAX_MIN(a, b, c, d) ASCEND_EMU_TWO(a, b) ASCEND_EMU_TWO(c, d)

ASCEND_EMU_MAX_MIN(Sin, Cos, Tan, Tanh)
ASCEND_EMU_MAX_MIN(Asin, Acos, Atan, Atanh)
ASCEND_EMU_MAX_MIN(Sinh, Cosh, Asinh, Acosh)
ASCEND_EMU_MAX_MIN(Exp, Log, Log2, Log10)
ASCEND_EMU_MAX_MIN(Floor, Ceil, Round, Trunc)
ASCEND_EMU_MAX_MIN(Frac, Fmod, Sign, Clamp)
ASCEND_EMU_MAX_MIN(Erf, Erfc, Power, Xor)
ASCEND_EMU_MAX_MIN(Sigmoid, Gelu, GeGLU, SwiGLU)
ASCEND_EMU_MAX_MIN(ReGlu, Axpy, BroadCast, CumSum)
ASCEND_EMU_MAX_MIN(Sum, Mean, Sort, Arange)
ASCEND_EMU_MAX_MIN(ReduceSum, ReduceMean, ReduceMax, ReduceMin)
ASCEND_EMU_MAX_MIN(AscendQuant, AscendDequant, AscendAntiQuant, Select)
ASCEND_EMU_MAX_MIN(Transpose, ConfusionTranspose, Pad, UnPad)
ASCEND_EMU_SIZES(GetReduceProdMaxMinTmpSize)
ASCEND_EMU_SIZES(GetTopKMaxMinTmpSize)
ASCEND_EMU_SIZES(GetSiluTmpSize)
ASCEND_EMU_SIZES(GetSwishTmpSize)
ASCEND_EMU_SIZE(GetGeluMinTmpSize)
ASCEND_EMU_SIZE(GetGeluMaxTmpSize)
ASCEND_EMU_SIZE(GetSoftMaxMinTmpSize)
ASCEND_EMU_SIZE(GetSoftMaxMaxTmpSize)
ASCEND_EMU_SIZE(GetSoftMaxFlashV2MinTmpSize)
ASCEND_EMU_SIZE(GetSoftMaxFlashV2MaxTmpSize)
ASCEND_EMU_SIZE(GetSoftMaxGradMinTmpSize)
ASCEND_EMU_SIZE(GetSoftMaxGradMaxTmpSize)
ASCEND_EMU_SIZE(GetSortTmpSize)
ASCEND_EMU_SIZE(GetConcatTmpSize)
ASCEND_EMU_SIZE(GetLogSoftMaxMinTmpSize)
ASCEND_EMU_SIZE(GetLogSoftMaxMaxTmpSize)

#undef ASCEND_EMU_MAX_MIN
#undef ASCEND_EMU_TWO
#undef ASCEND_EMU_SIZE
#undef ASCEND_EMU_SIZES

template <typename Tiling>
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t, uint32_t, Tiling& tiling) {
    const uint32_t size = shape.GetShapeSize(), columns = shape.GetDim(shape.GetDimNum() - 1);
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) {
        tiling.set_srcM(size / columns), tiling.set_srcK(columns), tiling.set_srcSize(size);
    } else {
        tiling.srcM = size / columns, tiling.srcK = columns, tiling.srcSize = size;
    }
}
template <typename Tiling>
void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t room, Tiling& tiling) {
    SoftMaxTilingFunc(shape, element_bytes, room, tiling);
}
template <typename Tiling>
void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t room, Tiling& tiling,
                           bool = false) {
    SoftMaxTilingFunc(shape, element_bytes, room, tiling);
}
template <typename Tiling>
void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t, uint32_t room, Tiling& tiling,
                              bool, bool = false, bool = false) {
    SoftMaxTilingFunc(shape, element_bytes, room, tiling);
}

inline bool GetRmsNormMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t& most, uint32_t& least, bool = false) {
    return ascend_emu::give_sizes(most, least);
}
template <typename Tiling>
bool GetRmsNormTilingInfo(const ge::Shape& padded, const ge::Shape& valid, uint32_t, uint32_t, Tiling& tiling,
                          bool = false) {
    if (padded.GetDimNum() != 3 || valid.GetDimNum() != 3) return false;
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) {
        tiling.set_bLength(padded.GetDim(0)), tiling.set_sLength(padded.GetDim(1));
        tiling.set_hLength(padded.GetDim(2)), tiling.set_originalHLength(valid.GetDim(2));
    } else {
        tiling.bLength = padded.GetDim(0), tiling.sLength = padded.GetDim(1);
        tiling.hLength = padded.GetDim(2), tiling.originalHLength = valid.GetDim(2);
    }
    return true;
}

template <typename Tiling>
void GetTransposeTilingInfo(const ge::Shape& shape, uint32_t, uint32_t element_bytes, uint32_t type, Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, type, shape.GetDim(0), shape.GetDim(1), shape.GetDim(2), shape.GetDim(3));
}
template <typename Tiling>
void GetConfusionTransposeTilingInfo(const ge::Shape& shape, uint32_t room, uint32_t element_bytes, uint32_t type,
                                     Tiling& tiling) {
    GetTransposeTilingInfo(shape, room, element_bytes, type, tiling);
}
template <typename Tiling>
void PadTilingFunc(const ge::Shape& shape, const ge::Shape& valid, uint32_t, uint32_t element_bytes, Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, shape.GetDim(0), shape.GetDim(1), valid.GetDim(1));
}
template <typename Tiling>
void UnPadTilingFunc(const ge::Shape& shape, uint32_t, uint32_t element_bytes, Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, shape.GetDim(0), shape.GetDim(1));
}
template <typename Tiling>
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter, int32_t k,
                    uint32_t element_bytes, bool, TopKMode mode, bool, Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, outter, inner, k, mode);
    return true;
}

}  // namespace AscendC
