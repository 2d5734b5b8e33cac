// The host's helpers that make the tilings of high-level calls.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ascend_emu/tiling_words.h"
#include "high_level_sizes.h"
#include "matmul_tiling.h"
#include "tiling_data.h"

#ifdef __CCE_AICORE__
#include "library_utils.h"  // programs count on this header for memcpy_s
#endif

namespace optiling {

BEGIN_TILING_DATA_DEF(SoftMaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcM);
TILING_DATA_FIELD_DEF(uint32_t, srcK);
TILING_DATA_FIELD_DEF(uint32_t, srcSize);
TILING_DATA_FIELD_DEF(uint32_t, outMaxM);
TILING_DATA_FIELD_DEF(uint32_t, outMaxK);
TILING_DATA_FIELD_DEF(uint32_t, outMaxSize);
TILING_DATA_FIELD_DEF(uint32_t, splitM);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 9, room);
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(LogSoftMaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, srcM);
TILING_DATA_FIELD_DEF(uint32_t, srcK);
TILING_DATA_FIELD_DEF(uint32_t, srcSize);
TILING_DATA_FIELD_DEF(uint32_t, outMaxM);
TILING_DATA_FIELD_DEF(uint32_t, outMaxK);
TILING_DATA_FIELD_DEF(uint32_t, outMaxSize);
TILING_DATA_FIELD_DEF(uint32_t, splitM);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 9, room);
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(RmsNormTiling)
TILING_DATA_FIELD_DEF(uint32_t, bLength);
TILING_DATA_FIELD_DEF(uint32_t, sLength);
TILING_DATA_FIELD_DEF(uint32_t, hLength);
TILING_DATA_FIELD_DEF(uint32_t, originalHLength);
TILING_DATA_FIELD_DEF(float, reciprocalOfHLength);
TILING_DATA_FIELD_DEF(uint32_t, mainBshLength);
TILING_DATA_FIELD_DEF(uint32_t, mainBsLength);
TILING_DATA_FIELD_DEF(uint32_t, mainBsLengthAlign);
TILING_DATA_FIELD_DEF(uint32_t, loopRound);
TILING_DATA_FIELD_DEF(uint32_t, inputTailPos);
TILING_DATA_FIELD_DEF(uint32_t, tailBshLength);
TILING_DATA_FIELD_DEF(uint32_t, tailBsLength);
END_TILING_DATA_DEF

BEGIN_TILING_DATA_DEF(LayerNormTiling)
TILING_DATA_FIELD_DEF(uint32_t, bLength);
TILING_DATA_FIELD_DEF(uint32_t, sLength);
TILING_DATA_FIELD_DEF(uint32_t, hLength);
TILING_DATA_FIELD_DEF(uint32_t, originalHLength);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 8, room);
TILING_DATA_FIELD_DEF(uint32_t, oneTmpSize);
TILING_DATA_FIELD_DEF_ARR(uint32_t, 13, more_room);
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

// A tiling is either the host's class, with setters, or the kernel's plain structure.
#define ASCEND_EMU_SET(tiling, field, value)                        \
    if constexpr (std::is_base_of_v<optiling::TilingDef, Tiling>) { \
        tiling.set_##field(value);                                  \
    } else {                                                        \
        tiling.field = value;                                       \
    }

template <typename Tiling>
void record_softmax(Tiling& tiling, const Rows& rows, uint32_t statistic_bytes, uint32_t at_a_time) {
    ASCEND_EMU_SET(tiling, srcM, rows.count)
    ASCEND_EMU_SET(tiling, srcK, rows.width)
    ASCEND_EMU_SET(tiling, srcSize, rows.count * rows.width)
    ASCEND_EMU_SET(tiling, outMaxM, rows.count)
    ASCEND_EMU_SET(tiling, outMaxK, 32 / statistic_bytes)
    ASCEND_EMU_SET(tiling, outMaxSize, rows.count * 32 / statistic_bytes)
    ASCEND_EMU_SET(tiling, splitM, at_a_time)
}

template <typename Tiling>
void record_norm_shape(Tiling& tiling, const ge::Shape& shape, uint32_t used) {
    ASCEND_EMU_SET(tiling, bLength, shape.GetDim(0))
    ASCEND_EMU_SET(tiling, sLength, shape.GetDim(1))
    ASCEND_EMU_SET(tiling, hLength, shape.GetDim(2))
    ASCEND_EMU_SET(tiling, originalHLength, used)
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

template <typename Tiling>
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t room, Tiling& tiling) {
    const ascend_emu::Rows rows(shape);
    record_softmax(tiling, rows, element_bytes,
                   rows.at_a_time(room, GetSoftMaxMinTmpSize(shape, element_bytes, false)));
}
template <typename Tiling>
void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t room, Tiling& tiling) {
    SoftMaxTilingFunc(shape, element_bytes, room, tiling);
}
template <typename Tiling>
void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t element_bytes, uint32_t room, Tiling& tiling,
                           bool is_front = false) {
    const ascend_emu::Rows rows(shape);
    record_softmax(tiling, rows, element_bytes,
                   rows.at_a_time(room, GetSoftMaxGradMinTmpSize(shape, element_bytes, is_front, false)));
}
template <typename Tiling>
void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t data_bytes, uint32_t statistic_bytes, uint32_t room,
                              Tiling& tiling, bool, bool is_basic = false, bool has_single_statistics = false) {
    const ascend_emu::Rows rows(shape);
    uint32_t at_a_time = ascend_emu::flash_rows(room, rows.count, rows.width, data_bytes, statistic_bytes, is_basic);
    const uint32_t block = 32 / data_bytes;
    if (has_single_statistics && at_a_time < rows.count && at_a_time > block)
        at_a_time = ascend_emu::round_down(at_a_time, block);
    record_softmax(tiling, rows, statistic_bytes, at_a_time);
}

template <typename Tiling>
bool GetRmsNormTilingInfo(const ge::Shape& padded, const ge::Shape& valid, uint32_t room, uint32_t element_bytes,
                          Tiling& tiling, bool is_basic = false) {
    uint32_t most, least;
    if (padded.GetDimNum() != 3 || valid.GetDimNum() != 3 ||
        !GetRmsNormMaxMinTmpSize(padded, element_bytes, most, least, is_basic))
        return false;
    const uint32_t rows = padded.GetDim(0) * padded.GetDim(1), width = padded.GetDim(2), used = valid.GetDim(2);
    const bool shapes_agree =
        padded.GetDim(0) == valid.GetDim(0) && padded.GetDim(1) == valid.GetDim(1) && used && used <= width;
    if (!shapes_agree || rows == 0 || width * element_bytes % 32 || room < least) return false;
    uint32_t at_a_time = is_basic ? rows : std::min(rows, 255u);
    while (ascend_emu::rms_norm_bytes(at_a_time, width, element_bytes) > room) --at_a_time;
    if (is_basic && at_a_time > 8) at_a_time = ascend_emu::round_down(at_a_time, 8);
    ascend_emu::record_norm_shape(tiling, padded, used);
    ASCEND_EMU_SET(tiling, reciprocalOfHLength, 1.0f / used)
    ASCEND_EMU_SET(tiling, mainBshLength, at_a_time * width)
    ASCEND_EMU_SET(tiling, mainBsLength, at_a_time)
    ASCEND_EMU_SET(tiling, mainBsLengthAlign, ascend_emu::round_up(at_a_time, 8))
    ASCEND_EMU_SET(tiling, loopRound, rows / at_a_time)
    ASCEND_EMU_SET(tiling, inputTailPos, ascend_emu::round_down(rows, at_a_time) * width)
    ASCEND_EMU_SET(tiling, tailBshLength, rows % at_a_time * width)
    ASCEND_EMU_SET(tiling, tailBsLength, rows % at_a_time)
    return true;
}

// The shape is batches, rows, the padded length and the length without padding. With too little room, the tiling
// stays as it was.
template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t room, uint32_t element_bytes, bool reuses_source,
                              Tiling& tiling) {
    const uint32_t rows = shape.GetDim(0) * shape.GetDim(1), width = shape.GetDim(2);
    const uint32_t statistics = element_bytes == 2 ? 2 * ascend_emu::in_blocks(4 * rows) : 0;
    const uint32_t row_bytes = ascend_emu::layer_norm_copies(element_bytes, reuses_source) * 4 * width;
    if (width == 0 || room < statistics + row_bytes) return;
    ascend_emu::record_norm_shape(tiling, shape, shape.GetDim(3));
    ASCEND_EMU_SET(tiling, oneTmpSize, std::min(rows, (room - statistics) / row_bytes) * width)
}
#undef ASCEND_EMU_SET

template <typename Tiling>
void GetTransposeTilingInfo(const ge::Shape& shape, uint32_t room, uint32_t element_bytes, uint32_t type,
                            Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, type, shape.GetDim(0), shape.GetDim(1), shape.GetDim(2), shape.GetDim(3),
                       room);
}
template <typename Tiling>
void GetConfusionTransposeTilingInfo(const ge::Shape& shape, uint32_t room, uint32_t element_bytes, uint32_t type,
                                     Tiling& tiling) {
    GetTransposeTilingInfo(shape, room, element_bytes, type, tiling);
}
template <typename Tiling>
void PadTilingFunc(const ge::Shape& shape, const ge::Shape& valid, uint32_t room, uint32_t element_bytes,
                   Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, shape.GetDim(0), shape.GetDim(1), valid.GetDim(1), room);
}
template <typename Tiling>
void UnPadTilingFunc(const ge::Shape& shape, uint32_t room, uint32_t element_bytes, Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, shape.GetDim(0), shape.GetDim(1), room);
}
template <typename Tiling>
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter, int32_t k,
                    uint32_t element_bytes, bool has_indices, TopKMode mode, bool is_largest, Tiling& tiling) {
    ascend_emu::record(tiling, element_bytes, outter, inner, k, mode, has_indices, is_largest);
    return true;
}

}  // namespace AscendC

// The toolkit's headers leave these in the global namespace, and tiling code relies on that.
using std::map, std::string, std::vector;
