// Mmad
// The matrix product from L0A and L0B into L0C, and its modes.
#pragma once

#include "window_loads.h"

namespace AscendC {

struct MmadParams {
    MmadParams() {}
    MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, bool accumulates, int32_t offset, bool sparse,
               bool winogradA, bool winogradB)
        : m(rows),
          n(columns),
          k(depth),
          isBias(accumulates),
          fmOffset(offset),
          enSsparse(sparse),
          enWinogradA(winogradA),
          enWinogradB(winogradB) {}
    MmadParams(uint16_t rows, uint16_t columns, uint16_t depth, uint8_t flag, bool fromBias, bool fromZero)
        : m(rows), n(columns), k(depth), unitFlag(flag), cmatrixSource(fromBias), cmatrixInitVal(fromZero) {}
    uint16_t m = 0, n = 0, k = 0;
    bool isBias = false;
    int32_t fmOffset = 0;  // this and the next three are for older chips
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false, cmatrixSource = false, cmatrixInitVal = true;
    bool disableGemv = false;
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

inline void SetHF32Mode(bool on) { ascend_emu::cube_registers().hf32 = on; }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool tiesAway) { ascend_emu::cube_registers().hf32_ties_away = tiesAway; }
inline void SetHF32TransMode(HF32TransMode mode) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO); }
// These choose the order in which fractals are finished, which changes no result.
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}
inline void SetMMLayoutTransform(bool) {}

}  // namespace AscendC

namespace ascend_emu {

constexpr bool is_fp8(Type type) { return type == Type::F8E4M3 || type == Type::F8E5M2; }
constexpr bool is_fp4(Type type) { return type == Type::F4E2M1 || type == Type::F4E1M2; }

constexpr bool can_multiply(Type sum, Type a, Type b) {
    if (sum == Type::I32) return a == b && (a == Type::I8 || (a == Type::I4 && !kOn950));
    const bool is_wide = a == Type::F16 || a == Type::BF16 || a == Type::F32;
    return sum == Type::F32 && ((a == b && (is_wide || a == Type::HiF8)) || (is_fp8(a) && is_fp8(b)));
}

template <typename Sum, typename A, typename B>
constexpr bool multiplies = can_multiply(type_of<Sum>, type_of<A>, type_of<B>);

constexpr UnitFlag unit_flag_of(uint8_t field) { return field & 2 ? static_cast<UnitFlag>(field & 3) : UnitFlag::Off; }

// These calls ask no tensor for its position. Public kernels give them one for L0C that was never assigned, and work
// on a device, where the compiler is free to take 0 for its address.
inline Operand in_l0c(const char* api, Operand sums) {
    if (!kOnCube || sums.space != Space::UB || sums.address < kNoSlot.address) return sums;
    broke_contract("unassigned-sums", api, "was never assigned, and is taken to start at address 0");
    sums.space = Space::L0C;
    sums.address -= kNoSlot.address;
    return sums;
}

// There are no strides: m, n and k fix the layouts. With m = 1, L0A holds a plain row.
inline MatrixWork mmad_work(const Operand& sum, const Operand& a, const Operand& b, const AscendC::MmadParams& params) {
    constexpr uint32_t kLongestSide = 4095;
    require_route("Mmad but from L0A and L0B into L0C",
                  sum.space == Space::L0C && a.space == Space::L0A && b.space == Space::L0B);
    MatrixWork work;
    work.rows = narrowed("m", params.m, kLongestSide);
    work.columns = narrowed("n", params.n, kLongestSide);
    work.depth = narrowed("k", params.k, kLongestSide);
    const uint32_t line = line_elements(a.type);
    const uint32_t padded_depth = rounded_up(work.depth, params.kDirectionAlign ? max(line, kFractalLines) : line);
    work.a = kOn950 ? nz_layout(line, rounded_up(work.rows, kFractalLines)) : zz_layout(line, padded_depth / line);
    if (work.rows == 1 && !(kOn950 && params.disableGemv)) work.a = nd_layout(0);
    work.b = zn_layout(line, work.columns);
    work.dst = sum_layout(work.rows);
    work.dst_alignment = kSumFractalBytes;
    work.source_alignment = kFractalBytes;
    work.unit_flag = unit_flag_of(params.unitFlag);
    const CubeRegisters& registers = cube_registers();
    if (registers.hf32) work.hf32 = registers.hf32_ties_away ? Hf32::TiesAway : Hf32::TiesToEven;
    return work;
}

// `bias` has no type if the sum does not start from the table.
inline void multiply(const char* api, MatrixWork work, const Operand& sum, const Operand& a, const Operand& b,
                     bool from_zero, Operand bias) {
    if (from_zero) bias = {};
    if (bias.type != Type::None) bias.type = sum.type;
    work.start = from_zero ? SumStart::Zero : bias.type == Type::None ? SumStart::Destination : SumStart::Bias;
    issue_on_cube(Op::Mmad, api, work, sum, a, b, bias);
}

// A single row has its scales side by side.
inline MatrixWork with_microscales(const char* api, MatrixWork work, const Operand& a, const Operand& b) {
    if (work.depth % (2 * kScaledTogether)) broke_contract("cube-contract", api, "k must be a multiple of 64");
    work.a_scales = microscales_of(a, work.depth);
    work.b_scales = microscales_of(b, work.depth);
    if (work.a.rows.step == 0) work.a_scales.layout = nd_layout(0);
    return work;
}

inline Operand bias_table(const AscendC::MmadParams& params) {
    return params.cmatrixSource ? Operand{{0, Type::F32, Space::Bias}} : Operand{};
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params) {
    using namespace ascend_emu;
    if constexpr (kOnCube) {
        static_assert(multiplies<T, U, S>, ASCEND_EMU_CHIP " has no Mmad of these types");
        const Operand sum = in_l0c("Mmad", dst.operand());
        multiply("Mmad", mmad_work(sum, a.operand(), b.operand(), params), sum, a.operand(), b.operand(),
                 params.cmatrixInitVal && !params.isBias, bias_table(params));
    }
}

// With cmatrixInitVal, which is the default, the bias is not added.
template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const LocalTensor<V>& bias,
          const MmadParams& params) {
    using namespace ascend_emu;
    if constexpr (kOnCube) {
        static_assert(multiplies<T, U, S>, ASCEND_EMU_CHIP " has no Mmad of these types");
        const Operand sum = in_l0c("Mmad", dst.operand());
        multiply("Mmad", mmad_work(sum, a.operand(), b.operand(), params), sum, a.operand(), b.operand(),
                 params.cmatrixInitVal, bias.operand().space == Space::Bias ? bias.operand() : Operand{});
    }
}

template <typename T = int32_t, typename U = int8_t>
void MmadWithSparse(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b,
                    const MmadParams& params) {
    using namespace ascend_emu;
    static_assert(!kOn950 && std::is_same_v<T, int32_t> && std::is_same_v<U, int8_t>,
                  ASCEND_EMU_CHIP " has no MmadWithSparse of these types");
    MatrixWork work = mmad_work(dst.operand(), a.operand(), b.operand(), params);
    const uint32_t line = line_elements(Type::I8);
    work.a = zz_layout(line, rounded_up(work.depth, 2 * line) / line);
    work.sparse_index = sparse_indices_of(b.operand());
    work.sparse_layout = zn_layout(line / kBytesPerSparseIndexByte, work.columns);
    multiply("MmadWithSparse", work, dst.operand(), a.operand(), b.operand(), params.cmatrixInitVal,
             bias_table(params));
}

#if ASCEND_EMU_950
template <typename T, typename U, typename S, typename V = T>
void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const LocalTensor<V>& bias,
            const MmadParams& params) {
    using namespace ascend_emu;
    static_assert((is_fp8(type_of<U>) && is_fp8(type_of<S>)) || (is_fp4(type_of<U>) && is_fp4(type_of<S>)),
                  "Ascend 950 has no MmadMx of these types");
    const Operand sum = dst.operand(), left = a.operand(), right = b.operand();
    multiply("MmadMx", with_microscales("MmadMx", mmad_work(sum, left, right, params), left, right), sum, left, right,
             params.cmatrixInitVal, bias.operand().space == Space::Bias ? bias.operand() : bias_table(params));
}

template <typename T, typename U, typename S>
void MmadMx(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params) {
    MmadMx(dst, a, b, LocalTensor<T>(), params);
}
#endif

}  // namespace AscendC
