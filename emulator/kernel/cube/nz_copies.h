// Copies between ND and NZ
// The forms of DataCopy that change the layout, and the one that widens a bias.
#pragma once

#include "matrix_call.h"

namespace AscendC {

struct Nd2NzParams {
    using Wide = std::conditional_t<ascend_emu::kOn950, uint32_t, uint16_t>;
    using Widest = std::conditional_t<ascend_emu::kOn950, uint64_t, uint16_t>;

    Nd2NzParams() {}
    Nd2NzParams(uint16_t matrices, uint16_t rows, Wide columns, Widest srcMatrixStride, Widest srcPitch,
                uint16_t dstHeight, uint16_t dstRowStride, Wide dstMatrixStride)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrixStride),
          srcDValue(srcPitch),
          dstNzC0Stride(dstHeight),
          dstNzNStride(dstRowStride),
          dstNzMatrixStride(dstMatrixStride) {}
    uint16_t ndNum = 0, nValue = 0;
    Wide dValue = 0;
    Widest srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    Wide dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
    Nz2NdParamsFull() {}
    Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t srcMatrixStride, uint16_t srcHeight,
                    uint16_t dstPitch, uint16_t dstMatrixStride)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrixStride),
          srcNStride(srcHeight),
          dstDStride(dstPitch),
          dstNdMatrixStride(dstMatrixStride) {}
    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

}  // namespace AscendC

namespace ascend_emu {

// It fills each row up to a whole line with zeros, and leaves the rows below the last as they were.
inline MatrixWork nd_to_nz(Operand& dst, Operand& src, const AscendC::Nd2NzParams& params) {
    if (bits_in(src.type) == 4) dst.type = src.type = Type::I8;
    const uint32_t line = line_elements(src.type), size = size_of(src.type);
    MatrixWork work = load_into(dst, src, params.nValue, params.dValue);
    work.a = nd_layout(params.srcDValue);
    work.dst = {{uint64_t{params.dstNzNStride} * line}, {1, line, uint64_t{params.dstNzC0Stride} * line}};
    work.zeroed_columns = rounded_up(params.dValue, line) - params.dValue;
    work.count = params.ndNum;
    dst.repeat_step = params.dstNzMatrixStride * size;
    src.repeat_step = params.srcNdMatrixStride * size;
    return work;
}

// A source in DN holds the matrix column by column.
inline void copy_into_nz(const char* api, Operand dst, Operand src, const AscendC::Nd2NzParams& params,
                         bool is_dn = false) {
    MatrixWork work = nd_to_nz(dst, src, params);
    if (is_dn) work.a = work.a.transposed();
    issue({Op::MoveMatrix, api, dst, src, {}, {}, {}, 0, &work});
}

// The length counts the table's blocks, in the source.
inline void widen_bias(const char* api, const Operand& dst, const Operand& src, const AscendC::DataCopyParams& params) {
    const uint32_t block = block_bytes_in(Space::Bias), halves = params.blockLen * block / sizeof(half);
    if (dst.space != Space::Bias) refuse("DataCopy that widens, except into the bias table");
    MatrixWork work = load_into(dst, src, params.blockCount, halves);
    work.a = nd_layout(halves + params.srcStride * kBlockBytes / sizeof(half));
    work.dst = nd_layout(halves + params.dstStride * block / sizeof(float));
    issue_on_cube(Op::ConvertMatrix, api, work, dst, src);
}

// For UB the device has no such instruction. It makes a padded copy for each column of fractals, of 16 elements or a
// whole line.
inline void copy_fractal_columns(Operand nz, Operand nd, bool to_nz, uint32_t rows, uint32_t columns, uint32_t height,
                                 uint32_t pitch) {
    constexpr uint32_t kMostBursts = 4095;
    const uint32_t size = size_of(nz.type), width = to_nz ? max(kFractalLines, line_elements(nz.type)) : kFractalLines;
    for (uint32_t column = 0; column < columns; column += width) {
        for (uint32_t row = 0; row < rows; row += kMostBursts) {
            const Operand in_nz = matrices_at(nz, (uint64_t{column} * height + row * width) * size, width * size);
            const Operand in_nd = matrices_at(nd, (uint64_t{row} * pitch + column) * size, pitch * size);
            Instruction copy{Op::Copy, "DataCopy", to_nz ? in_nz : in_nd, to_nz ? in_nd : in_nz, {}, {}, {}};
            copy.parameters = Burst{min(kMostBursts, rows - row), min(width, columns - column) * size, 0, true};
            issue(copy);
        }
    }
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
    using namespace ascend_emu;
    Operand to = dst.operand(), from = src.operand();
    if (to.space != Space::UB) return copy_into_nz("DataCopy", to, from, params);
    if (kOnCube) return;
    if (params.ndNum > 1 || params.dstNzNStride > 1)
        unsupported("ND to NZ into UB for several matrices, or with spaced rows");
    if (params.ndNum)
        copy_fractal_columns(to, from, true, params.nValue, params.dValue, params.dstNzC0Stride, params.srcDValue);
}

template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params) {
    for (uint32_t matrix = 0; matrix < params.ndNum; ++matrix) {
        ascend_emu::copy_fractal_columns(src[matrix * params.srcNdMatrixStride * CUBE_MAX_SIZE].operand(),
                                         dst[matrix * params.dstNdMatrixStride].operand(), false, params.nValue,
                                         params.dValue, params.srcNStride, params.dstDStride);
    }
}

// This copies a bias from L1 into its table.
template <typename T, typename = std::enable_if_t<ascend_emu::one_of<T, half> ||
                                                  (ascend_emu::kOn950 && ascend_emu::one_of<T, bfloat16_t>)>>
void DataCopy(const LocalTensor<float>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    ascend_emu::widen_bias("DataCopy", dst.operand(), src.operand(), params);
}

#if ASCEND_EMU_950
struct Dn2NzParams {
    Dn2NzParams() {}
    Dn2NzParams(uint16_t matrices, uint16_t rows, uint32_t columns, uint64_t srcMatrixStride, uint64_t srcPitch,
                uint16_t dstHeight, uint16_t dstRowStride, uint32_t dstMatrixStride)
        : dnNum(matrices),
          nValue(rows),
          dValue(columns),
          srcDnMatrixStride(srcMatrixStride),
          srcDValue(srcPitch),
          dstNzC0Stride(dstHeight),
          dstNzNStride(dstRowStride),
          dstNzMatrixStride(dstMatrixStride) {}

    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Dn2NzParams& p) {
    ascend_emu::copy_into_nz("DataCopy", dst.operand(), src.operand(),
                             {p.dnNum, p.nValue, p.dValue, p.srcDnMatrixStride, p.srcDValue, p.dstNzC0Stride,
                              p.dstNzNStride, p.dstNzMatrixStride},
                             true);
}

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Nd2NzParams& params) {
    ascend_emu::copy_into_nz("DataCopy", dst.operand(), src.operand(), params);
}
#endif

}  // namespace AscendC
