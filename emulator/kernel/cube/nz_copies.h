// Copies between ND and NZ
// The forms of DataCopy that change the layout, and the one that widens a bias.
#pragma once

#include "matrix_call.h"

namespace AscendC {

struct Nd2NzParams {
    Nd2NzParams() {}
    Nd2NzParams(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t srcMatrixStride, uint16_t srcPitch,
                uint16_t dstHeight, uint16_t dstRowStride, uint16_t dstMatrixStride)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrixStride),
          srcDValue(srcPitch),
          dstNzC0Stride(dstHeight),
          dstNzNStride(dstRowStride),
          dstNzMatrixStride(dstMatrixStride) {}
    uint16_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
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
    if (src.type == Type::I4) dst.type = src.type = Type::I8;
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
    if (to.space != Space::UB) {
        const MatrixWork work = nd_to_nz(to, from, params);
        return issue({Op::MoveMatrix, "DataCopy", to, from, {}, {}, {}, 0, &work});
    }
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

// This copies a bias of halves from L1 into its table. The length counts 64 bytes of the source.
inline void DataCopy(const LocalTensor<float>& dst, const LocalTensor<half>& src, const DataCopyParams& params) {
    using namespace ascend_emu;
    const uint32_t block = block_bytes_in(Space::Bias), halves = params.blockLen * block / sizeof(half);
    if (dst.operand().space != Space::Bias) refuse("DataCopy from half to float, except into the bias table");
    MatrixWork work = load_into(dst.operand(), src.operand(), params.blockCount, halves);
    work.a = nd_layout(halves + params.srcStride * kBlockBytes / sizeof(half));
    work.dst = nd_layout(halves + params.dstStride * block / sizeof(float));
    issue_on_cube(Op::ConvertMatrix, "DataCopy", work, dst.operand(), src.operand());
}

}  // namespace AscendC
