// Loads of fractals
// LoadData in two dimensions, its transposing and sparse forms, and Fill for L1 and L0.
#pragma once

#include "matrix_call.h"

namespace AscendC {

struct LoadData2DParams {
    LoadData2DParams() {}
    LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t stride, uint8_t id, uint16_t gap, bool transposes,
                     uint8_t mode)
        : startIndex(start),
          dstGap(gap),
          srcStride(stride),
          ifTranspose(transposes),
          repeatTimes(repeats),
          sid(id),
          addrMode(mode) {}
    uint16_t startIndex = 0, dstGap = 0, srcStride = 0;
    bool ifTranspose = false;
    uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() {}
    LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t stride, uint16_t gap, uint16_t fractalGap,
                              uint8_t mode = 0)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(stride),
          dstGap(gap),
          dstFracGap(fractalGap),
          addrMode(mode) {}
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() {}
    InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
    InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}
    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = 0;
};

}  // namespace AscendC

namespace ascend_emu {

inline void require_route(const char* what, bool is_there) {
    if (kOnCube && !is_there) refuse(what);
}

// Without a transposition, each fractal is one row of the matrix that is moved.
inline void load_fractals(const char* api, const Operand& dst, const Operand& src,
                          const AscendC::LoadData2DParams& params) {
    require_route("LoadData but from GM or L1 to L0A or L0B, and from GM to L1",
                  src.in_gm() ? is_in_l0(dst) || dst.space == Space::L1 : src.space == Space::L1 && is_in_l0(dst));
    require_route("LoadData from GM to L0A or L0B", !kOn950 || !src.in_gm() || !is_in_l0(dst));
    const uint32_t line = line_elements(src.type), fractal = kFractalLines * line;
    const uint64_t src_step = uint64_t{params.srcStride} * fractal, dst_step = uint64_t{params.dstGap + 1u} * fractal;
    if (params.addrMode && dst.space == Space::L1) unsupported("LoadData with falling addresses");
    MatrixWork work = load_into(dst, src, params.repeatTimes, fractal);
    work.a = nd_layout(src_step);
    work.dst = nd_layout(dst_step);
    if (params.ifTranspose && !src.in_gm() && src.type != Type::I4) {
        if (bits_in(src.type) != 16)
            return broke_contract("cube-contract", api, "ifTranspose is only for types of 16 bits");
        work.rows = params.repeatTimes * kFractalLines;
        work.columns = line;
        work.a = {{1, kFractalLines, src_step}, {line}};
        work.dst = {{line, kFractalLines, dst_step}, {1}};
    }
    issue_on_cube(Op::MoveMatrix, api, work, dst, matrices_at(src, params.startIndex * kFractalBytes));
}

// A square is as many fractals as make one: those of a narrow type lie below each other, and those of floats side by
// side.
inline void load_squares(const char* api, const Operand& dst, const Operand& src,
                         const AscendC::LoadData2dTransposeParams& params) {
    require_route("LoadDataWithTranspose but from L1 to L0A or L0B", src.space == Space::L1 && is_in_l0(dst));
    require_route("LoadDataWithTranspose of int4 into L0A", src.type != Type::I4 || dst.space == Space::L0B);
    const uint32_t line = line_elements(src.type), side = max(line, kFractalLines), fractal = kFractalLines * line;
    const auto square = [&](uint64_t step) { return MatrixLayout{{line, kFractalLines, step}, {1, line, step}}; };
    const uint64_t square_bytes = bytes_of(src.type, side * side);
    MatrixWork work = load_into(dst, src, side, side);
    work.count = params.repeatTimes;
    work.a = square(fractal).transposed();
    work.dst = square(uint64_t{params.dstFracGap + 1u} * fractal);
    issue_on_cube(Op::MoveMatrix, api, work, matrices_at(dst, 0, (params.dstGap + 1) * kFractalBytes),
                  matrices_at(src, params.startIndex * square_bytes, params.srcStride * square_bytes));
}

// The indices of a sparse matrix take a quarter of its bytes, in a buffer that mirrors L0B.
constexpr uint32_t kBytesPerSparseIndexByte = 4;

inline Operand sparse_indices_of(const Element& in_l0b) {
    return {{kSparseIndices + in_l0b.address / kBytesPerSparseIndexByte, Type::U8, Space::Hidden}};
}

template <typename T>
constexpr bool fills_cube_memory = one_of<T, int16_t, uint16_t, half, bfloat16_t, int32_t, uint32_t, float>;

inline void fill_blocks(const char* api, const Operand& dst, uint32_t repeats, uint32_t blocks, uint32_t gap,
                        uint64_t bits) {
    require_route("Fill but in L1, L0A and L0B", dst.space == Space::L1 || is_in_l0(dst));
    const uint32_t block = (is_in_l0(dst) ? kFractalBytes : kBlockBytes) / size_of(dst.type);
    MatrixWork work = load_into(dst, {}, repeats, blocks * block);
    work.dst = nd_layout(uint64_t{blocks + gap} * block);
    issue_on_cube(Op::FillMatrix, api, work, dst, {}, {}, {}, bits);
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params) {
    ascend_emu::load_fractals("LoadData", dst.operand(), src.operand(), params);
}
template <typename T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParams& params) {
    ascend_emu::load_fractals("LoadData", dst.operand(), src.operand(), params);
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params) {
    ascend_emu::load_squares("LoadDataWithTranspose", dst.operand(), src.operand(), params);
}

template <typename T = int8_t, typename U = uint8_t>
void LoadDataWithSparse(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& indices,
                        const LoadData2DParams& params) {
    using namespace ascend_emu;
    constexpr uint32_t kIndexBytes = kFractalBytes / kBytesPerSparseIndexByte;
    load_fractals("LoadDataWithSparse", dst.operand(), src.operand(),
                  {params.startIndex, params.repeatTimes, 1, 0, 0, false, 0});
    const Operand to = sparse_indices_of(dst.operand());
    issue_on_cube(Op::MoveMatrix, "LoadDataWithSparse",
                  load_into(to, indices.operand(), 1, params.repeatTimes * kIndexBytes), to,
                  matrices_at(indices.operand(), params.startIndex * kIndexBytes));
}

#define ASCEND_EMU_FILL_CUBE(api)                                                                        \
    template <typename T, typename U = T>                                                                \
    void api(const LocalTensor<T>& dst, const InitConstValueParams<U>& params) {                         \
        ASCEND_EMU_REQUIRE(api, fills_cube_memory, T);                                                   \
        ascend_emu::fill_blocks(#api, dst.operand(), params.repeatTimes, params.blockNum, params.dstGap, \
                                ascend_emu::bits_of(params.initValue));                                  \
    }
ASCEND_EMU_FILL_CUBE(Fill)
ASCEND_EMU_FILL_CUBE(InitConstValue)
#undef ASCEND_EMU_FILL_CUBE

}  // namespace AscendC
