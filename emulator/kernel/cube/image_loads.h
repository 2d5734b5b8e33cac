// Loads in three dimensions
// LoadData as img2col. With a filter of 1 x 1 it loads a window of a matrix in NZ, which is how matmuls use it.
#pragma once

#include "loads.h"

namespace AscendC {

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true, isSetPadding = true;
};
constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

template <typename T>
struct LoadData3DParamsV2 {
    LoadData3DParamsV2() {}
    LoadData3DParamsV2(const uint8_t padding[PAD_SIZE], uint16_t height, uint16_t width, uint16_t channels,
                       uint16_t kLength, uint16_t mLength, uint16_t kStart, uint16_t mStart, uint8_t stepW,
                       uint8_t stepH, uint8_t sizeW, uint8_t sizeH, uint8_t dilationW, uint8_t dilationH,
                       bool transposes, bool smallK, T value, bool widerFilter = false, bool higherFilter = false,
                       bool rightMap = false)
        : padList{padding[0], padding[1], padding[2], padding[3]},
          l1H(height),
          l1W(width),
          channelSize(channels),
          kExtension(kLength),
          mExtension(mLength),
          kStartPt(kStart),
          mStartPt(mStart),
          strideW(stepW),
          strideH(stepH),
          filterW(sizeW),
          filterH(sizeH),
          dilationFilterW(dilationW),
          dilationFilterH(dilationH),
          enTranspose(transposes),
          enSmallK(smallK),
          padValue(value),
          filterSizeW(widerFilter),
          filterSizeH(higherFilter),
          fMatrixCtrl(rightMap) {}
    uint8_t padList[PAD_SIZE] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue = {};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

// The window has four fields of 16 bits, and the filter six of 8, in the order in which the plain form lists them.
struct LoadData3DParamsV2Pro {
    LoadData3DParamsV2Pro() {}
    LoadData3DParamsV2Pro(uint16_t channels, bool transposes, bool smallK, bool widerFilter, bool higherFilter,
                          bool rightMap, uint64_t window, uint64_t filter)
        : channelSize(channels),
          enTranspose(transposes),
          enSmallK(smallK),
          filterSizeW(widerFilter),
          filterSizeH(higherFilter),
          fMatrixCtrl(rightMap),
          extConfig(window),
          filterConfig(filter) {}
    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x010101010101;
};

struct LoadDataRepeatParam {
    LoadDataRepeatParam() {}
    LoadDataRepeatParam(uint16_t stride, uint8_t repeats, uint8_t mode)
        : repeatStride(stride), repeatTime(repeats), repeatMode(mode) {}
    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
};

struct LoadDataRepeatParamWithStride : LoadDataRepeatParam {
    LoadDataRepeatParamWithStride() {}
    LoadDataRepeatParamWithStride(uint16_t stride, uint8_t repeats, uint8_t mode, uint16_t dstHeight)
        : LoadDataRepeatParam(stride, repeats, mode), dstStride(dstHeight) {}

    uint16_t dstStride = 0;
};

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE], const FmatrixMode& mode) {
    ascend_emu::cube_registers().feature_maps[static_cast<int>(mode)] = {
        l1H, l1W, {padList[0], padList[1], padList[2], padList[3]}};
}
inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE]) {
    SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT);
}
template <typename T>
void SetLoadDataPaddingValue(T value) {
    for (uint32_t& bits : ascend_emu::cube_registers().padding_bits) bits = ascend_emu::bits_of(value);
}
inline void SetLoadDataBoundary(uint32_t bytes) { ascend_emu::cube_registers().boundary = bytes; }
inline void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& params) {
    for (auto& repetition : ascend_emu::cube_registers().repetitions)
        repetition = {params.repeatStride, params.repeatTime, params.repeatMode, params.dstStride};
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam& params) {
    SetLoadDataRepeatWithStride({params.repeatStride, params.repeatTime, params.repeatMode, 0});
}

}  // namespace AscendC

namespace ascend_emu {

// img2col makes a matrix with a row for each place of the filter, and a column for each channel under each of its
// taps. A load takes windows of that, one for each repeat, and lays them side by side in L0.
class ImageLoad {
public:
    template <typename T>
    ImageLoad(const char* api, const Operand& dst, const Operand& src, const AscendC::LoadData3DParamsV2<T>& params)
        : api_(api),
          dst_(dst),
          src_(src),
          registers_(cube_registers()),
          map_(registers_.feature_maps[params.fMatrixCtrl]),
          repetition_(registers_.repetitions[params.fMatrixCtrl]),
          padding_bits_(registers_.padding_bits[params.fMatrixCtrl]),
          line_(line_elements(src.type)),
          channels_(params.channelSize),
          window_{params.mStartPt, params.kStartPt, params.mExtension, params.kExtension},
          down_{map_.height,    map_.padding[2],       map_.padding[3], params.filterH + 256u * params.filterSizeH,
                params.strideH, params.dilationFilterH},
          across_{map_.width,     map_.padding[0],       map_.padding[1], params.filterW + 256u * params.filterSizeW,
                  params.strideW, params.dilationFilterW},
          transposes_(params.enTranspose) {}

    void run() const {
        require_route("LoadData in three dimensions but from L1 to L0A or L0B",
                      src_.space == Space::L1 && is_in_l0(dst_));
        if (!map_.height || !map_.width || !channels_ || !down_.taps || !across_.taps) return;
        if (!kOn950 && bits_in(src_.type) < 16 && (transposes_ || dst_.space == Space::L0B))
            return broke_contract("cube-contract", api_,
                                  "a load in three dimensions transposes only types of 16 and 32 bits");
        if (channels_ % line_ && (!is_plain() || channels_ == 4 || channels_ == 8))
            unsupported("LoadData in three dimensions with channels that fill no whole line");
        if (registers_.boundary && (registers_.boundary < kLeastBoundary || registers_.boundary % kBlockBytes ||
                                    src_.address >= registers_.boundary))
            unsupported("LoadData in three dimensions with a boundary below 1024, within a line, or before its source");
        const bool repeats_down = repetition_.mode == 0;
        const uint32_t repeats = repetition_.count;
        const MatrixLayout layout =
            layout_in_l0(window_.rows * (repeats_down ? repeats : 1), window_.columns * (repeats_down ? 1 : repeats));
        for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
            Window window = window_;
            (repeats_down ? window.row : window.column) +=
                repeat * repetition_.stride * (repeats_down ? kFractalLines : line_);
            load(window, layout, repetition_.dst_row + (repeats_down ? repeat * window.rows : 0),
                 repeats_down ? 0 : repeat * window.columns);
        }
    }

private:
    static constexpr uint32_t kLeastBoundary = 1024;

    struct Window {
        uint32_t row, column, rows, columns;
    };
    // One direction of the image, with the filter's way along it.
    struct Side {
        uint32_t length, before, after, taps, stride, dilation;

        uint32_t places() const { return (length + before + after - (taps - 1) * dilation - 1) / max(stride, 1u) + 1; }
        // A position in the padding comes out as `length` or more.
        uint32_t position(uint32_t place, uint32_t tap) const { return place * stride + tap * dilation - before; }
        bool is_plain() const { return taps == 1 && places() == length && !before && !after; }
    };

    bool is_plain() const { return down_.is_plain() && across_.is_plain(); }

    // Into L0B the load always transposes, which makes the rows the depth. Transposed floats come in squares of 16.
    MatrixLayout layout_in_l0(uint32_t rows, uint32_t columns) const {
        if (kOn950) {
            const bool turns = transposes_ || dst_.space == Space::L0B;
            const uint32_t fractals =
                repetition_.dst_fractals ? repetition_.dst_fractals : parts_of(turns ? columns : rows, kFractalLines);
            const MatrixLayout nz = nz_layout(line_, fractals * kFractalLines);
            return turns ? nz.transposed() : nz;
        }
        if (dst_.space == Space::L0B) return zn_layout(line_, columns);
        if (!transposes_) return zz_layout(line_, parts_of(columns, line_));
        return zz_layout(line_, rounded_up(rows, kFractalLines) / line_).transposed();
    }

    // Past a boundary, the load goes on from the start of L1.
    Operand source_at(uint32_t block, uint32_t pixel) const {
        Operand line = matrices_at(src_, (uint64_t{block} * map_.height * map_.width + pixel) * kBlockBytes);
        if (registers_.boundary && line.address >= registers_.boundary) {
            line.address %= registers_.boundary;
            line.slot = kUnknownSlot;
        }
        return line;
    }

    bool may_wrap(const Window& window) const {
        const uint64_t lines = uint64_t{parts_of(window.column + window.columns, line_)} * map_.height * map_.width;
        return registers_.boundary && src_.address + lines * kBlockBytes > registers_.boundary;
    }

    Operand destination_at(const MatrixLayout& layout, uint32_t row, uint32_t column) const {
        return matrices_at(dst_, bytes_of(dst_.type, layout.offset(row, column)));
    }

    void load(const Window& window, const MatrixLayout& layout, uint32_t first_row, uint32_t first_column) const {
        const uint32_t pixels = uint32_t{map_.height} * map_.width;
        const bool is_on_fractals = first_row % kFractalLines == 0 && first_column % kFractalLines == 0;
        const bool is_one_matrix = is_plain() && is_on_fractals && !may_wrap(window);
        const uint32_t at_once = is_one_matrix && window.row < pixels ? min(window.rows, pixels - window.row) : 0;
        if (at_once && window.columns) {
            MatrixWork work = load_into(dst_, src_, at_once, window.columns);
            work.a = nz_layout(line_, pixels);
            work.dst = layout;
            issue_on_cube(Op::MoveMatrix, api_, work, destination_at(layout, first_row, first_column),
                          source_at(window.column / line_, window.row));
        }
        for (uint32_t column = 0; column < window.columns; column += line_) {
            for (uint32_t row = at_once; row < window.rows; ++row) {
                load_line(window.row + row, (window.column + column) / line_, min(line_, window.columns - column),
                          layout.columns.step, destination_at(layout, first_row + row, first_column + column));
            }
        }
    }

    // Loads the channels of one block under one tap, for one place of the filter.
    void load_line(uint32_t place, uint32_t line_number, uint32_t count, uint64_t step, const Operand& to) const {
        const uint32_t taps = down_.taps * across_.taps, tap = line_number % taps;
        const uint32_t y = down_.position(place / across_.places(), tap / across_.taps);
        const uint32_t x = across_.position(place % across_.places(), tap % across_.taps);
        MatrixWork work = load_into(dst_, src_, count, 1);
        work.dst_alignment = 1;
        work.dst = nd_layout(step);
        work.a = nd_layout(1);
        if (y >= down_.length || x >= across_.length)
            return issue_on_cube(Op::FillMatrix, api_, work, to, {}, {}, {}, padding_bits_);
        issue_on_cube(Op::MoveMatrix, api_, work, to, source_at(line_number / taps, y * across_.length + x));
    }

    const char* const api_;
    const Operand dst_, src_;
    const CubeRegisters& registers_;
    const CubeRegisters::FeatureMap map_;
    const CubeRegisters::Repetition repetition_;
    const uint32_t padding_bits_, line_, channels_;
    const Window window_;
    const Side down_, across_;
    const bool transposes_;
};

}  // namespace ascend_emu

namespace AscendC {

template <typename T, ASCEND_EMU_CONFIG(IsResetLoad3dConfig) config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<U>& params) {
    if constexpr (ascend_emu::kOnCube) {
        if (config.isSetFMatrix) Load3DSetFMatrixCal(params.l1H, params.l1W, params.padList);
        if (config.isSetPadding) SetLoadDataPaddingValue(params.padValue);
        ascend_emu::ImageLoad("LoadData", dst.operand(), src.operand(), params).run();
    }
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2Pro& params) {
    static constexpr IsResetLoad3dConfig kAsSet = {false, false};
    const uint8_t unused[PAD_SIZE] = {};
    const uint64_t window = params.extConfig, filter = params.filterConfig;
    LoadData<T, kAsSet>(dst, src,
                        LoadData3DParamsV2<T>(unused, 0, 0, params.channelSize, window, window >> 16, window >> 32,
                                              window >> 48, filter, filter >> 8, filter >> 16, filter >> 24,
                                              filter >> 32, filter >> 40, params.enTranspose, false, {},
                                              params.filterSizeW, params.filterSizeH, params.fMatrixCtrl));
}

#if ASCEND_EMU_950
template <typename T, ASCEND_EMU_CONFIG(IsResetLoad3dConfig) config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T>
void LoadDataWithStride(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<U>& params) {
    LoadData<T, config>(dst, src, params);
}
#endif

}  // namespace AscendC
