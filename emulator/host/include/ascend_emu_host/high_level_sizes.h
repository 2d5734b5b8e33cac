// The host's helpers that say how much scratch a high-level call takes. They give the vendor's numbers for Atlas A2,
// so that a UB budget is as tight here as there. Most set the largest useful size, and then the smallest.
#pragma once

#include <algorithm>

#include "ascend_emu/scratch_sizes.h"
#include "ascend_emu/tiling_words.h"
#include "platform.h"
#include "types.h"

namespace ascend_emu {

constexpr uint32_t kOneRepeat = 256;

// Sizes a call that takes `copies` of its input: of one repeat at the least, and of all of it at the most.
inline void copies_of(const ge::Shape& shape, uint32_t element_bytes, uint32_t copies, uint32_t& most,
                      uint32_t& least) {
    least = copies * kOneRepeat;
    most = std::max<uint32_t>(least, copies * shape.GetShapeSize() * element_bytes);
}

// A tensor as rows along its last axis.
struct Rows {
    explicit Rows(const ge::Shape& shape)
        : width(shape.GetDim(shape.GetDimNum() - 1)), count(width ? shape.GetShapeSize() / width : 0) {}
    uint32_t at_a_time(uint32_t room, uint32_t row_bytes) const {
        return evened_rows(rows_at_a_time(room, row_bytes, count), count, width);
    }

    uint32_t width, count;
};

constexpr uint32_t rms_norm_bytes(uint32_t rows, uint32_t width, uint32_t element_bytes) {
    return 4 * (round_up(rows, 8) + (element_bytes == 2 ? 2 : 1) * rows * width);
}
constexpr uint32_t layer_norm_copies(uint32_t element_bytes, bool reuses_source) {
    return reuses_source && element_bytes == 4 ? 2 : 3;
}

inline uint32_t reduced_columns_bytes(const ge::Shape& shape, uint32_t element_bytes) {
    return folded_lines(shape.GetDim(0)) * in_blocks(shape.GetDim(1) * element_bytes);
}
// The vendor allows a single row whose length is a power of two twice what it uses.
inline uint32_t folded_row_bytes(const ge::Shape& shape) {
    return 4 * folded_lines(shape.GetDim(1) + (shape.GetDim(0) == 1));
}

}  // namespace ascend_emu

namespace AscendC {

enum class ReducePattern : uint32_t { AR, RA, R, ARA, ARAR, RAR, RARA, ARARA, ARARAR, ARARARA, ARARARAR, ARARARARA };
enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};

inline void GetFmodTmpBufferFactorSize(uint32_t element_bytes, uint32_t& copies, uint32_t& extra_bytes) {
    copies = element_bytes == 4 ? 1 : 8;
    extra_bytes = 0;
}

// The numbers of copies may depend on `reuses_source`.
#define ASCEND_EMU_COPIES(name, of_float, of_half)                                                         \
    inline void name(const ge::Shape& shape, uint32_t element_bytes, [[maybe_unused]] bool reuses_source,  \
                     uint32_t& most, uint32_t& least) {                                                    \
        ascend_emu::copies_of(shape, element_bytes, element_bytes == 4 ? of_float : of_half, most, least); \
    }
ASCEND_EMU_COPIES(GetSinMaxMinTmpSize, (reuses_source ? 2 : 3), 8)
ASCEND_EMU_COPIES(GetCosMaxMinTmpSize, (reuses_source ? 2 : 3), 8)
ASCEND_EMU_COPIES(GetTanMaxMinTmpSize, 4, 10)
ASCEND_EMU_COPIES(GetAsinMaxMinTmpSize, 2, 6)
ASCEND_EMU_COPIES(GetAcosMaxMinTmpSize, 2, 6)
ASCEND_EMU_COPIES(GetAtanMaxMinTmpSize, 5, 12)
ASCEND_EMU_COPIES(GetSinhMaxMinTmpSize, 1, 4)
ASCEND_EMU_COPIES(GetCoshMaxMinTmpSize, 2, 6)
ASCEND_EMU_COPIES(GetTanhMaxMinTmpSize, 1, 4)
ASCEND_EMU_COPIES(GetAsinhMaxMinTmpSize, 3, 3)
ASCEND_EMU_COPIES(GetAtanhMaxMinTmpSize, 1, 4)
ASCEND_EMU_COPIES(GetErfMaxMinTmpSize, 3, 8)
ASCEND_EMU_COPIES(GetErfcMaxMinTmpSize, 7, 16)
ASCEND_EMU_COPIES(GetLogMaxMinTmpSize, 0, 0)
ASCEND_EMU_COPIES(GetLog10MaxMinTmpSize, 0, 0)
ASCEND_EMU_COPIES(GetFloorMaxMinTmpSize, 0, 2)
ASCEND_EMU_COPIES(GetCeilMaxMinTmpSize, 1, 2)
ASCEND_EMU_COPIES(GetTruncMaxMinTmpSize, 1, 2)
ASCEND_EMU_COPIES(GetFracMaxMinTmpSize, 0, 4)
ASCEND_EMU_COPIES(GetFmodMaxMinTmpSize, 1, 8)
ASCEND_EMU_COPIES(GetSignMaxMinTmpSize, 3, 3)
ASCEND_EMU_COPIES(GetXorMaxMinTmpSize, 1, 1)
ASCEND_EMU_COPIES(GetAxpyMaxMinTmpSize, 0, 4)
ASCEND_EMU_COPIES(GetSigmoidMaxMinTmpSize, 1, 1)
ASCEND_EMU_COPIES(GetGeGLUMaxMinTmpSize, 0, 4)
ASCEND_EMU_COPIES(GetSiluTmpSize, 0, 0)
ASCEND_EMU_COPIES(GetSwishTmpSize, 0, 0)
#undef ASCEND_EMU_COPIES

inline void GetAcoshMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool, uint32_t& most,
                                  uint32_t& least) {
    least = ascend_emu::kOneRepeat * 4 / element_bytes;
    most = std::max<uint32_t>(4 * shape.GetShapeSize(), ascend_emu::kOneRepeat * element_bytes);
}
inline void GetLog2MaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool, uint32_t& most,
                                 uint32_t& least) {
    ascend_emu::copies_of(shape, sizeof(float), element_bytes == 2, most, least);
}
inline bool GetExpMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source, uint32_t& most,
                                uint32_t& least) {
    ascend_emu::copies_of(shape, sizeof(float), element_bytes == 2 ? 4 : reuses_source ? 2 : 3, most, least);
    return true;
}
inline void GetRoundMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& shape,
                                  uint32_t element_bytes, bool, uint32_t& most, uint32_t& least) {
    ascend_emu::copies_of(shape, element_bytes, element_bytes == 2, most, least);
}
inline void GetClampMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool, uint32_t& most,
                                  uint32_t& least) {
    least = ascend_emu::kOneRepeat / element_bytes;
    most = std::max<uint32_t>(least, shape.GetShapeSize());
}
// A scalar has the shape {1}.
inline void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool is_integer,
                                  uint32_t element_bytes, bool, uint32_t& most, uint32_t& least) {
    const auto is_scalar = [](const ge::Shape& shape) { return shape.GetDimNum() == 1 && shape.GetDim(0) == 1; };
    const uint32_t scalars = is_scalar(base) || is_scalar(exponent);
    const uint32_t copies = is_integer ? 6 + scalars : element_bytes == 4 ? 4 + scalars : 7;
    ascend_emu::copies_of(is_scalar(base) ? exponent : base, sizeof(float), copies, most, least);
    if (!is_integer) most += ascend_emu::kOneRepeat, least += ascend_emu::kOneRepeat;
}

inline void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most, uint32_t& least) {
    ascend_emu::copies_of(shape, sizeof(float), 3, most, least);
}
inline uint32_t GetGeluMinTmpSize(const ge::Shape&, uint32_t) { return 3 * ascend_emu::kOneRepeat; }
inline uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes) {
    uint32_t most, least;
    GetGeluMaxMinTmpSize(shape, element_bytes, most, least);
    return most;
}
inline void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least,
                                   bool = false) {
    ascend_emu::copies_of(shape, element_bytes, element_bytes == 4 ? 0 : 6, most, least);
}
inline void GetReGluMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool, uint32_t& most,
                                  uint32_t& least) {
    GetSwiGLUMaxMinTmpSize(shape, element_bytes, most, least);
    if (element_bytes == 4) most = least = ascend_emu::kOneRepeat;
}

inline void GetSumMaxMinTmpSize(uint32_t count, uint32_t element_bytes, bool, uint32_t& most, uint32_t& least) {
    most = least = ascend_emu::in_blocks((count * element_bytes + 255) / 256 * element_bytes);
}
// The vendor counts the partial sums as bytes, and so promises too little for rows of more than 8 or 16 repeats.
inline void GetMeanMaxMinTmpSize(uint32_t count, uint32_t element_bytes, uint32_t sum_bytes, bool, uint32_t& most,
                                 uint32_t& least) {
    const uint32_t widened = sum_bytes > element_bytes ? ascend_emu::round_up(count, 16) * sum_bytes : 0;
    most = least = widened + ascend_emu::in_blocks((count * std::max(element_bytes, sum_bytes) + 255) / 256);
}
inline void GetReduceMaxMaxMinTmpSize(const ge::Shape& shape, ge::DataType type, ReducePattern pattern, bool,
                                      bool reuses_source, uint32_t& most, uint32_t& least) {
    const uint32_t size = type == ge::DT_FLOAT16 ? 2 : 4;
    most = least = reuses_source ? 0
                   : pattern == ReducePattern::RA
                       ? ascend_emu::reduced_columns_bytes(shape, size)
                       : shape.GetDim(0) * ascend_emu::narrowed_row_bytes(shape.GetDim(1) * size);
}
inline void GetReduceSumMaxMinTmpSize(const ge::Shape& shape, ge::DataType, ReducePattern pattern, bool,
                                      bool reuses_source, uint32_t& most, uint32_t& least) {
    const uint32_t for_rows = shape.GetDim(1) <= 64 ? 0 : shape.GetDim(0) * ascend_emu::folded_row_bytes(shape);
    most = least = reuses_source                  ? 0
                   : pattern == ReducePattern::RA ? ascend_emu::reduced_columns_bytes(shape, 4)
                                                  : for_rows;
}
inline void GetReduceProdMaxMinTmpSize(const ge::Shape& shape, ge::DataType, ReducePattern pattern, bool,
                                       bool reuses_source, uint32_t& most, uint32_t& least) {
    const uint32_t for_rows = std::max(32u, ascend_emu::folded_row_bytes(shape)) + 32 * shape.GetDim(0);
    const uint32_t partials = pattern == ReducePattern::RA ? ascend_emu::reduced_columns_bytes(shape, 4) : for_rows;
    most = least = (reuses_source ? 0 : partials) + (pattern == ReducePattern::AR ? ascend_emu::kOneRepeat : 0);
}
inline constexpr auto& GetReduceMinMaxMinTmpSize = GetReduceMaxMaxMinTmpSize;
inline constexpr auto& GetReduceMeanMaxMinTmpSize = GetReduceSumMaxMinTmpSize;
inline void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_last_axis, bool,
                                   uint32_t& most, uint32_t& least) {
    most = least = element_bytes == 2 ? 4 * shape.GetShapeSize() : 0;
    if (!is_last_axis) return;
    most = ascend_emu::running_sum_bytes(shape.GetDim(0), shape.GetDim(1), element_bytes);
    least = ascend_emu::running_sum_bytes(1, shape.GetDim(1), element_bytes);
}

inline uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool) {
    return ascend_emu::softmax_row_bytes(32 / element_bytes, 1, ascend_emu::Rows(shape).width);
}
inline uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool) {
    return ascend_emu::Rows(shape).count * GetSoftMaxMinTmpSize(shape, element_bytes, false);
}
inline constexpr auto& GetLogSoftMaxMinTmpSize = GetSoftMaxMinTmpSize;
inline constexpr auto& GetLogSoftMaxMaxTmpSize = GetSoftMaxMaxTmpSize;
inline uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_front, bool) {
    return ascend_emu::gradient_row_bytes(ascend_emu::Rows(shape).width, element_bytes, is_front);
}
inline uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool is_front, bool) {
    return ascend_emu::Rows(shape).count * GetSoftMaxGradMinTmpSize(shape, element_bytes, is_front, false);
}
inline uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape& shape, uint32_t data_bytes, uint32_t statistic_bytes, bool,
                                            bool is_basic = false, bool has_single_statistics = false) {
    const ascend_emu::Rows rows(shape);
    is_basic &= rows.width % 64 == 0;
    const uint32_t fewest = has_single_statistics ? std::min(32 / data_bytes, rows.count) : is_basic ? 8 : 1;
    return fewest * ascend_emu::flash_row_bytes(rows.width, data_bytes, statistic_bytes, is_basic);
}
inline uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape& shape, uint32_t data_bytes, uint32_t statistic_bytes, bool,
                                            bool is_basic = false, bool = false) {
    ascend_emu::Rows rows(shape);
    is_basic &= rows.width % 64 == 0 && rows.count % 8 == 0;
    while (is_basic && rows.count * rows.width >= 16384) rows.count /= 2;
    return rows.count * ascend_emu::flash_row_bytes(rows.width, data_bytes, statistic_bytes, is_basic);
}
inline bool GetRmsNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t& most, uint32_t& least,
                                    bool is_basic = false) {
    const uint32_t rows = shape.GetDim(0) * shape.GetDim(1), width = shape.GetDim(2);
    if (is_basic && (width % 64 || width >= 2048 || rows % 8)) return false;
    least = ascend_emu::rms_norm_bytes(1, width, element_bytes);
    most = 4 * ascend_emu::round_up(rows, 32 / element_bytes) + rows * (least - 32);
    return true;
}
inline void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, bool reuses_source,
                                      uint32_t& most, uint32_t& least) {
    const uint32_t rows = shape.GetDim(0) * shape.GetDim(1), statistics = 2 * ascend_emu::in_blocks(4 * rows);
    const uint32_t copies = ascend_emu::layer_norm_copies(element_bytes, reuses_source);
    least = statistics + copies * ascend_emu::in_blocks(4 * shape.GetDim(2));
    most = statistics + copies * ascend_emu::in_blocks(4 * rows * shape.GetDim(2));
}

inline void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most, uint32_t& least) {
    least = 2 * ascend_emu::kOneRepeat;
    most = std::max(least, ascend_emu::in_blocks(2 * shape.GetShapeSize()));
}
inline void GetAscendDequantMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most, uint32_t& least) {
    const ascend_emu::Rows rows(shape);
    const uint32_t for_scales = ascend_emu::kOneRepeat + 32 + 4 * rows.width;
    least = for_scales + 4 * rows.width;
    most = for_scales + 4 * rows.width * rows.count;
}
inline void GetAscendAntiQuantMaxMinTmpSize(const ge::Shape& shape, const ge::Shape& scales, bool is_transposed,
                                            ge::DataType, ge::DataType result, uint32_t& most, uint32_t& least) {
    most = least = ascend_emu::antiquant_bytes(shape.GetDim(0), scales.GetShapeSize(), is_transposed);
    if (scales.GetShapeSize() <= 1) most = 4 * shape.GetShapeSize(), least = 1024;
    if (result == ge::DT_FLOAT16) most = least = 0;
}

inline void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& from,
                                      const ge::Shape& to, uint32_t element_bytes, bool, uint32_t& most,
                                      uint32_t& least) {
    const uint32_t given = from.GetShapeSize(), size = std::max(element_bytes, 2u);
    const uint32_t widened = element_bytes == 1 ? ascend_emu::widened_broadcast_bytes(given, to.GetShapeSize()) : 0;
    if (given == 1 || given == to.GetShapeSize()) {
        most = least = widened ? widened + 32 : 0;
    } else if (from.GetDim(1) != 1) {
        most = least = widened + 32;
    } else {
        most = widened + ascend_emu::spread_column_bytes(to.GetDim(0), to.GetDim(1) * size);
        least = widened + ascend_emu::spread_column_bytes(32 / size, to.GetDim(1) * size);
    }
}
inline void GetSelectMaxMinTmpSize(const ge::Shape& first, const ge::Shape& second, uint32_t, const ge::Shape& mask,
                                   uint32_t mask_bytes, bool reuses_mask, uint32_t& most, uint32_t& least) {
    const ascend_emu::Rows rows(first.GetShapeSize() > 1 ? first : second);
    const uint32_t count = rows.count * rows.width, pitch = ascend_emu::Rows(mask).width;
    const uint32_t packed =
        pitch != rows.width && pitch > 1 && !reuses_mask ? ascend_emu::in_blocks(count * mask_bytes) : 0;
    const auto for_round = [](uint32_t elements) {
        return std::max(1024u, 512 + 2 * ascend_emu::round_up(elements, 32));
    };
    most = packed + for_round(count);
    least = packed + for_round(std::min(count, 4096u));
}
// Types 1 and 2 swap axes through the scratch, 3 to 6 split or join heads, and 7 needs none.
inline void GetTransposeMaxMinTmpSize(const ge::Shape& shape, uint32_t element_bytes, uint32_t type, uint32_t& most,
                                      uint32_t& least) {
    const uint32_t square = 16 * 16 * element_bytes;
    most = least = type >= 7 ? 0 : 2 * square;
    if (type <= 2) most = (shape.GetDim(2) + 15) / 16 * square, least = square;
}
inline constexpr auto& GetConfusionTransposeMaxMinTmpSize = GetTransposeMaxMinTmpSize;
inline void GetPadMaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t& most, uint32_t& least) {
    most = ascend_emu::pad_bytes(shape.GetShapeSize());
    least = ascend_emu::kLeastPadBytes;
}
inline void GetUnPadMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape&, uint32_t, uint32_t& most,
                                  uint32_t& least) {
    most = least = 0;
}
inline void GetArangeMaxMinTmpSize(uint32_t& most, uint32_t& least) { most = least = 0; }

inline bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outter, bool,
                                 bool has_indices, TopKMode mode, bool is_largest, uint32_t, uint32_t& most,
                                 uint32_t& least) {
    most = least = ascend_emu::top_k_bytes(outter, inner, mode == TopKMode::TOPK_NSMALL, has_indices, is_largest);
    return true;
}
inline uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t) { return 8 * count; }
inline uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) { return 0; }
inline void GetSortMaxMinTmpSize(const ge::Shape&, ge::DataType, ge::DataType, bool, const SortConfig&, uint32_t&,
                                 uint32_t&) {
    ascend_emu::not_built("GetSortMaxMinTmpSize, which is for the Sort of later chips");
}

}  // namespace AscendC
