// Matmul: types and static tilings
// The template arguments of a Matmul object, and the plain description that they are turned into.
#pragma once

#include "../fixpipe.h"
#include "config.h"
#include "kernel_tiling/kernel_tiling.h"

namespace ascend_emu {

// These are the sizes that the vendor's Matmul assumes.
struct MatmulRoom {
    static constexpr int64_t kL1 = 512 << 10, kL0Operand = 64 << 10, kL0C = (kOn950 ? 2 : 1) * kHiddenSumBytes;
};

// GetMatmulApiTiling leaves this order in a static tiling, since we do not repeat the vendor's plan for L1.
constexpr int32_t kOpenOrder = static_cast<int32_t>(IterateOrder::UNDEF);

enum class MatmulWalk : uint8_t { Plain, UpperTriangle, LowerTriangle, ThreeByThree };

template <MatmulWalk walk, typename Self>
struct PolicyWith {
    static constexpr MatmulWalk ascend_emu_walk = walk;
    using ascend_emu_policy = Self;  // a kernel's own policy inherits this, and so differs from it
};

using LoadCallback = void (*)(const AscendC::LocalTensor<int8_t>&, const void*, int, int, int, int, uint64_t, uint64_t);
using StoreCallback = void (*)(const void*, const AscendC::LocalTensor<int8_t>&, const void*, uint64_t, uint64_t);

}  // namespace ascend_emu

namespace AscendC {

template <TPosition position, CubeFormat fractals, typename Element, bool mayTranspose = false,
          LayoutMode batches = LayoutMode::NONE, bool isShared = false, TPosition source = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = position, srcPos = source;
    static constexpr CubeFormat format = fractals;
    static constexpr LayoutMode layout = batches;
    static constexpr bool isTrans = mayTranspose, ibShare = isShared;
    static constexpr bool ascend_emu_is_sparse = false;
};

template <TPosition position, TPosition indices, CubeFormat fractals, typename Element, bool mayTranspose = false,
          LayoutMode batches = LayoutMode::NONE, bool isShared = false>
struct SparseMatmulType : MatmulType<position, fractals, Element, mayTranspose, batches, isShared> {
    static constexpr TPosition indexPosition = indices;
    static constexpr bool ascend_emu_is_sparse = true;
};

template <ascend_emu::StoreCallback store = nullptr, ascend_emu::LoadCallback loadA = nullptr,
          ascend_emu::LoadCallback loadB = nullptr>
struct MatmulCallBackFunc {
    static constexpr ascend_emu::StoreCallback DataCopyOutPtr = store;
    static constexpr ascend_emu::LoadCallback CopyA1Ptr = loadA, CopyB1Ptr = loadB;
};

template <typename T>
struct GetMmDstType {
    using Type = std::conditional_t<ascend_emu::one_of<T, int8_t, int4b_t>, int32_t, float>;
};
template <typename T>
struct GetDstType : GetMmDstType<T> {};

namespace Impl {
constexpr int32_t QUEUE_DEPTH = 1;
}

namespace Impl::Detail {
#define ASCEND_EMU_POLICY(Name, walk)                                                                 \
    template <const auto& config, typename Object, typename A, typename B, typename C, typename Bias> \
    struct Name : ascend_emu::PolicyWith<ascend_emu::MatmulWalk::walk, Name<config, Object, A, B, C, Bias>> {};
ASCEND_EMU_POLICY(MatmulPolicy, Plain)
ASCEND_EMU_POLICY(TrianUpperMatmulPolicy, UpperTriangle)
ASCEND_EMU_POLICY(TrianLowerMatmulPolicy, LowerTriangle)
ASCEND_EMU_POLICY(NBuffer33MatmulPolicy, ThreeByThree)
#undef ASCEND_EMU_POLICY
}  // namespace Impl::Detail

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

constexpr bool PhyPosIsGM(TPosition position) { return GetPhyType(position) == Hardware::GM; }
constexpr bool PhyPosIsUB(TPosition position) { return GetPhyType(position) == Hardware::UB; }
constexpr bool PhyPosIsL1(TPosition position) { return GetPhyType(position) == Hardware::L1; }
constexpr bool PhyPosIsL0C(TPosition position) { return GetPhyType(position) == Hardware::L0C; }

template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t = 0) {
    using namespace ascend_emu;
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    if (!config.basicM || !config.basicN || !config.basicK) return tiling;
    tiling.baseM = config.basicM;
    tiling.baseN = config.basicN;
    tiling.baseK = config.basicK;
    tiling.isBias = config.enableSetBias;
    tiling.dbL0A = 2 * bytes_for<typename A::T>(config.basicM * config.basicK) <= MatmulRoom::kL0Operand ? 2 : 1;
    tiling.dbL0B = 2 * bytes_for<typename B::T>(config.basicN * config.basicK) <= MatmulRoom::kL0Operand ? 2 : 1;
    if (!config.singleCoreM || !config.singleCoreN || !config.singleCoreK) return tiling;
    tiling.M = tiling.singleCoreM = config.singleCoreM;
    tiling.N = tiling.singleCoreN = config.singleCoreN;
    tiling.Ka = tiling.Kb = tiling.singleCoreK = config.singleCoreK;
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = tiling.depthA1 = tiling.depthB1 = tiling.dbL0C = 1;
    tiling.shareMode = tiling.shareUbSize = 0;
    tiling.iterateOrder = kOpenOrder;
    return tiling;
}

// These come with the vendor's Matmul headers, and kernels use them for their own sums.
template <typename T>
constexpr T Ceil(T value, T unit) {
    return (value + unit - 1) / unit;
}
template <typename T>
constexpr T CeilAlign(T value, T unit) {
    return (value + unit - 1) / unit * unit;
}
template <typename T>
constexpr T Align(T value, T unit) {
    return unit ? (value + unit - 1) / unit * unit : 0;
}
template <typename T>
constexpr T AlignDown(T value, T unit) {
    return unit ? value / unit * unit : 0;
}
constexpr uint16_t CeilDiv(uint16_t value, uint16_t unit) { return (value + unit - 1) / unit; }
constexpr uint16_t CeilAlign(uint16_t value, uint16_t unit) { return CeilDiv(value, unit) * unit; }

}  // namespace AscendC

namespace ascend_emu {

struct MatrixForm {
    Type type;
    Space space;
    CubeFormat format;
    LayoutMode layout;
    bool may_transpose, is_shared;
    LoadCallback load;
};

// All that the template arguments of an object say.
struct MatmulForm {
    MatrixForm a, b, c;
    MatmulApiStaticTiling fixed;
    MatmulWalk walk;
    bool is_sparse;

    const MatmulConfig& config() const { return fixed.cfg; }
    Type sum_type() const { return a.type == Type::I8 || a.type == Type::I4 ? Type::I32 : Type::F32; }
};

template <class Matrix>
constexpr MatrixForm matrix_form(LoadCallback load = nullptr) {
    return {type_of<typename Matrix::T>,
            space_of(AscendC::GetPhyType(Matrix::pos)),
            Matrix::format,
            Matrix::layout,
            Matrix::isTrans,
            Matrix::ibShare,
            load};
}

constexpr MatmulApiStaticTiling as_static_tiling(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling as_static_tiling(const MatmulConfig& config) {
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    return tiling;
}

template <class A, class B, class C, const auto& given, class Callbacks, class Policy>
constexpr MatmulForm matmul_form() {
    constexpr MatmulConfig config = AscendC::ToMatmulConfig(given);
    static_assert(multiplies<typename AscendC::GetMmDstType<typename A::T>::Type, typename A::T, typename B::T>,
                  "not emulated: a Matmul of these types of A and B");
    static_assert(std::is_same_v<typename Policy::ascend_emu_policy, Policy>,
                  "not emulated: a Matmul with a policy of the kernel's own");
    static_assert(
        std::is_same_v<Callbacks, AscendC::MatmulCallBackFunc<nullptr, Callbacks::CopyA1Ptr, Callbacks::CopyB1Ptr>>,
        "not emulated: a Matmul with a callback that stores C");
    static_assert(!config.intraBlockPartSum, "not emulated: a Matmul with intraBlockPartSum");
    static_assert(config.bmmOutMode == SINGLE_BATCH, "not emulated: a Matmul that stores several batches at once");
    static_assert(!config.doSpecialBasicBlock, "not emulated: a Matmul with doSpecialBasicBlock");
    return {matrix_form<A>(Callbacks::CopyA1Ptr),
            matrix_form<B>(Callbacks::CopyB1Ptr),
            matrix_form<C>(),
            as_static_tiling(given),
            Policy::ascend_emu_walk,
            B::ascend_emu_is_sparse};
}

// Returns the given tiling, if there is one, with the fields that are fixed at compile time.
inline TCubeTiling merged_tiling(const MatmulApiStaticTiling& fixed, const TCubeTiling* given) {
    TCubeTiling tiling = given ? *given : TCubeTiling{};
#define ASCEND_EMU_TAKE(field) tiling.field = fixed.field == -1 ? tiling.field : fixed.field
#define ASCEND_EMU_TAKE_EACH(a, b, c, d, e) \
    ASCEND_EMU_TAKE(a), ASCEND_EMU_TAKE(b), ASCEND_EMU_TAKE(c), ASCEND_EMU_TAKE(d), ASCEND_EMU_TAKE(e)
    ASCEND_EMU_TAKE_EACH(M, N, Ka, Kb, isBias);
    ASCEND_EMU_TAKE_EACH(singleCoreM, singleCoreN, singleCoreK, depthA1, depthB1);
    ASCEND_EMU_TAKE_EACH(baseM, baseN, baseK, stepM, stepN);
    ASCEND_EMU_TAKE_EACH(iterateOrder, dbL0A, dbL0B, dbL0C, BatchNum);
    ASCEND_EMU_TAKE_EACH(ALayoutInfoB, ALayoutInfoS, ALayoutInfoN, ALayoutInfoG, ALayoutInfoD);
    ASCEND_EMU_TAKE_EACH(BLayoutInfoB, BLayoutInfoS, BLayoutInfoN, BLayoutInfoG, BLayoutInfoD);
    ASCEND_EMU_TAKE_EACH(CLayoutInfoB, CLayoutInfoS1, CLayoutInfoN, CLayoutInfoG, CLayoutInfoS2);
#undef ASCEND_EMU_TAKE_EACH
#undef ASCEND_EMU_TAKE
    return tiling;
}

inline void misused_matmul(const char* api, const char* what) { broke_contract("matmul-contract", api, what); }

}  // namespace ascend_emu
