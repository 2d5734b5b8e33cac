// Loads of windows
// Ascend 950's LoadData, which takes a rectangle of fractals from a matrix in NZ, and with it the microscales.
#pragma once

#include "loads.h"

namespace AscendC {

// Code for several chips names this form also in functions that A2 never calls.
struct LoadData2DParamsV2 {
    LoadData2DParamsV2() {}
    LoadData2DParamsV2(uint32_t mStart, uint32_t kStart, uint16_t mLength, uint16_t kLength, int32_t srcPitch,
                       uint16_t dstPitch, bool transposes, uint8_t id)
        : mStartPosition(mStart),
          kStartPosition(kStart),
          mStep(mLength),
          kStep(kLength),
          srcStride(srcPitch),
          dstStride(dstPitch),
          ifTranspose(transposes),
          sid(id) {}
    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

struct LoadData2DMxParams {
    LoadData2DMxParams() {}
    LoadData2DMxParams(uint16_t xStart, uint16_t yStart, uint8_t xLength, uint8_t yLength, uint16_t srcPitch,
                       uint16_t dstPitch)
        : xStartPosition(xStart),
          yStartPosition(yStart),
          xStep(xLength),
          yStep(yLength),
          srcStride(srcPitch),
          dstStride(dstPitch) {}

    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};

struct LoadData2dTransposeParamsV2 {
    LoadData2dTransposeParamsV2() {}
    LoadData2dTransposeParamsV2(uint16_t start, uint8_t repeats, uint16_t stride, uint16_t gap, uint16_t dstFractalGap,
                                uint16_t srcFractalGap, uint8_t mode = 0)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(stride),
          dstGap(gap),
          dstFracGap(dstFractalGap),
          srcFracGap(srcFractalGap),
          addrMode(mode) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
    uint8_t addrMode = 0;
};

}  // namespace AscendC

namespace ascend_emu {

// Both strides are heights, in fractals. A transposing load leaves the window's transpose in NZ.
inline void load_window(const char* api, const Operand& dst, const Operand& src,
                        const AscendC::LoadData2DParamsV2& params) {
    require_route("LoadData with LoadData2DParamsV2", kOn950);
    require_route("LoadData but from L1 to L0A or L0B, and from GM to L1",
                  src.in_gm() ? dst.space == Space::L1 : src.space == Space::L1 && is_in_l0(dst));
    if (params.srcStride < 0) unsupported("LoadData with falling addresses");
    const uint32_t line = line_elements(src.type), side = max(line, kFractalLines);
    MatrixWork work = load_into(dst, src, params.mStep * kFractalLines, params.kStep * line);
    work.a = nz_layout(line, uint64_t{kFractalLines} * params.srcStride);
    work.dst = nz_layout(line, kFractalLines * params.dstStride);
    if (params.ifTranspose && !src.in_gm()) {
        if (work.rows % side || work.columns % side)
            return broke_contract("cube-contract", api, "a transposing load takes whole squares of fractals");
        work.dst = work.dst.transposed();
    }
    const uint64_t skipped = uint64_t{params.kStartPosition} * params.srcStride + params.mStartPosition;
    issue_on_cube(Op::MoveMatrix, api, work, dst, matrices_at(src, skipped * kFractalBytes));
}

// L0A and L0B each have a buffer for their microscales, in which an address is a sixteenth of their own.
constexpr uint32_t kBytesPerScaleByte = 16;
constexpr uint32_t kScaleBufferBytes = (64 << 10) / kBytesPerScaleByte;

inline Operand scale_buffer(Space l0, uint64_t address) {
    return hidden(kSparseIndices + (l0 == Space::L0B) * kScaleBufferBytes + address, Type::F8E8M0);
}

// A fractal of scales is one block: two for each of 16 rows. Those of the same rows follow each other.
inline Microscales microscales_of(const Element& in_l0, uint32_t depth) {
    const uint64_t across = parts_of(depth, 2 * kScaledTogether);
    return {scale_buffer(in_l0.space, in_l0.address / kBytesPerScaleByte),
            {{2, kFractalLines, across * kBlockBytes}, {1, 2, kBlockBytes}}};
}

inline void load_microscales(const char* api, const Operand& dst, Operand src,
                             const AscendC::LoadData2DMxParams& params) {
    src.type = dst.type;
    MatrixWork work = load_into(dst, src, params.xStep, params.yStep * kBlockBytes);
    work.a = nd_layout(params.srcStride * kBlockBytes);
    work.dst = nd_layout(params.dstStride * kBlockBytes);
    const uint64_t skipped = uint64_t{params.xStartPosition} * params.srcStride + params.yStartPosition;
    issue_on_cube(Op::MoveMatrix, api, work, dst, matrices_at(src, skipped * kBlockBytes));
}

// Unlike the older form, this counts its source in fractals, and lets those of a square lie apart.
inline void load_spread_squares(const Operand& dst, const Operand& src,
                                const AscendC::LoadData2dTransposeParamsV2& params) {
    require_route("LoadDataWithTranspose but from L1 to L0B", src.space == Space::L1 && dst.space == Space::L0B);
    if (params.addrMode) unsupported("LoadDataWithTranspose with falling addresses");
    const uint32_t line = line_elements(src.type), side = max(line, kFractalLines), fractal = kFractalLines * line;
    const auto square = [&](uint64_t gap) {
        return MatrixLayout{{line, kFractalLines, (gap + 1) * fractal}, {1, line, (gap + 1) * fractal}};
    };
    MatrixWork work = load_into(dst, src, side, side);
    work.count = params.repeatTimes;
    work.a = square(params.srcFracGap).transposed();
    work.dst = square(params.dstFracGap);
    issue_on_cube(Op::MoveMatrix, "LoadDataWithTranspose", work,
                  matrices_at(dst, 0, (params.dstGap + 1) * kFractalBytes),
                  matrices_at(src, params.startIndex * kFractalBytes, params.srcStride * kFractalBytes));
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, template <typename> class Source>
void LoadData(const LocalTensor<T>& dst, const Source<T>& src, const LoadData2DParamsV2& params) {
    ascend_emu::load_window("LoadData", dst.operand(), src.operand(), params);
}

#if ASCEND_EMU_950
template <typename T, typename U = T>
void LoadData(const LocalTensor<U>& dst, const LocalTensor<T>& src, const LocalTensor<float8_e8m0_t>& scales,
              const LoadData2DParamsV2& params, const LoadData2DMxParams& scaleParams) {
    using namespace ascend_emu;
    const Operand to = dst.template ReinterpretCast<T>().operand();
    load_window("LoadData", to, src.operand(), params);
    load_microscales("LoadData", scale_buffer(to.space, to.address / kBytesPerScaleByte), scales.operand(),
                     scaleParams);
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParamsV2& params) {
    ascend_emu::load_spread_squares(dst.operand(), src.operand(), params);
}
#endif

}  // namespace AscendC
