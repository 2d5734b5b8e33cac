// Comparison and selection
// Compare writes one bit per lane, and Select reads such bits.
#pragma once

#include "sequence.h"

namespace AscendC {

// In the order of ascend_emu::Relation.
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace ascend_emu {

// The bits of successive repeats follow one another, whatever the strides say.
inline Operand as_bits(Operand operand, Type of, bool same_each_repeat = false) {
    operand.type = Type::Bit;
    operand.block_step = kBlockBytes;
    operand.repeat_step = same_each_repeat ? 0 : kRepeatBytes / bits_in(of);
    return operand;
}

inline Operand compare_register() { return hidden(kCompareRegister, Type::U16); }

inline void compare(const char* api, const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b,
                    uint64_t scalar, AscendC::CMPMODE mode) {
    if (!kOn950 && a.type == Type::I32 && mode != AscendC::CMPMODE::EQ) refuse("Compare on int32_t in any mode but EQ");
    compute(Op::Compare, api, lanes, as_bits(dst, a.type), a, b, scalar, static_cast<Relation>(mode));
}

// By count, A2's Compare works on whole repeats and drops what is left over. It neither sets nor restores the mask.
template <typename T>
Lanes whole_repeats(uint32_t count) {
    constexpr uint32_t lanes = kRepeatBytes / sizeof(T);
    if (kOn950) return first(count);
    if (count % lanes) truncated("count, which Compare rounds down to 256 bytes,", count, count / lanes * lanes);
    return {Lanes::Register, 0, 0, count / lanes};
}

inline void select(const Lanes& lanes, const Operand& dst, const Operand& bits, const Operand& a, const Operand& b,
                   uint64_t scalar, AscendC::SELMODE mode) {
    if ((b.type == Type::None || b.splat) != (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE))
        refuse("Select with a scalar in any mode but VSEL_TENSOR_SCALAR_MODE, or with two tensors in that mode");
    const bool reused = mode == AscendC::SELMODE::VSEL_CMPMASK_SPR;
    compute(Op::Select, "Select", lanes, dst, a, b, scalar, {}, as_bits(bits, dst.type, reused));
}

// On A2, modes 1 and 2 pass the scalar, or the address of the bits, through a fixed place in UB.
inline void prepare_select(AscendC::SELMODE mode, Type type) {
    if (kOn950 || mode == AscendC::SELMODE::VSEL_CMPMASK_SPR) return;
    const uint32_t bytes = 32 * (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE ? size_of(type) : 4);
    compute(Op::Clobber, "Select", {Lanes::Register, bytes / 2, 0, 1}, fixed_scratch(Type::U16));
    barrier(Pipe::V);
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode,
             uint32_t count) {
    ASCEND_EMU_REQUIRE(Compare, rectifiable, T);
    compare("Compare", ascend_emu::whole_repeats<T>(count), dst.operand(), a.operand(), b.operand(), 0, mode);
}
// The forms that write to a tensor take a mask and ignore it.
template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode,
             ascend_emu::Mask, ascend_emu::Repeats repeats, const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Compare, rectifiable, T);
    compare("Compare", as_masked(repeats), dst.operand(), a.operand(p.src0BlkStride, p.src0RepStride),
            b.operand(p.src1BlkStride, p.src1RepStride), 0, mode);
}
template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode, ascend_emu::Mask mask,
             const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Compare, real, T);
    compare("Compare", mask.over(1, isSetMask), ascend_emu::compare_register(), a.operand(p.src0BlkStride),
            b.operand(p.src1BlkStride), 0, mode);
}

#define ASCEND_EMU_COMPARE_WITH_SCALAR(api)                                                                        \
    template <typename T, typename U>                                                                              \
    void api(const LocalTensor<U>& dst, const LocalTensor<T>& a, ascend_emu::Scalar<T> b, CMPMODE mode,            \
             uint32_t count) {                                                                                     \
        ASCEND_EMU_REQUIRE(api, rectifiable, T);                                                                   \
        compare(#api, ascend_emu::whole_repeats<T>(count), dst.operand(), a.operand(), {}, ascend_emu::bits_of(b), \
                mode);                                                                                             \
    }                                                                                                              \
    template <typename T, typename U, bool isSetMask = true>                                                       \
    void api(const LocalTensor<U>& dst, const LocalTensor<T>& a, ascend_emu::Scalar<T> b, CMPMODE mode,            \
             ascend_emu::Mask, ascend_emu::Repeats repeats, const UnaryRepeatParams& p) {                          \
        ASCEND_EMU_REQUIRE(api, rectifiable, T);                                                                   \
        compare(#api, as_masked(repeats), dst.operand(), a.operand(p.srcBlkStride, p.srcRepStride), {},            \
                ascend_emu::bits_of(b), mode);                                                                     \
    }
ASCEND_EMU_COMPARE_WITH_SCALAR(Compares)
ASCEND_EMU_COMPARE_WITH_SCALAR(CompareScalar)
#undef ASCEND_EMU_COMPARE_WITH_SCALAR

template <typename T>
void SetCmpMask(const LocalTensor<T>& src) {
    ascend_emu::Sequence("SetCmpMask")
        .rearrange(ascend_emu::compare_register(), src.template ReinterpretCast<uint16_t>().operand(), 1, 8, 0, 1, 0,
                   1);
}
template <typename T>
void GetCmpMask(const LocalTensor<T>& dst) {
    ascend_emu::Sequence("GetCmpMask")
        .rearrange(dst.template ReinterpretCast<uint16_t>().operand(), ascend_emu::compare_register(), 1, 8, 0, 1, 0,
                   1);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
            SELMODE mode, uint32_t count) {
    ASCEND_EMU_REQUIRE(Select, selectable, T);
    ascend_emu::prepare_select(mode, ascend_emu::type_of<T>);
    select(ascend_emu::first(count), dst.operand(), bits.operand(), a.operand(), b.operand(), 0, mode);
}
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, ascend_emu::Scalar<T> b,
            SELMODE mode, uint32_t count) {
    ASCEND_EMU_REQUIRE(Select, selectable, T);
    ascend_emu::prepare_select(mode, ascend_emu::type_of<T>);
    select(ascend_emu::first(count), dst.operand(), bits.operand(), a.operand(), {}, ascend_emu::bits_of(b), mode);
}
template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
            SELMODE mode, ascend_emu::Mask mask, ascend_emu::Repeats repeats, const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Select, selectable, T);
    ascend_emu::prepare_select(mode, ascend_emu::type_of<T>);
    select(mask.over(repeats, true), dst.operand(p.dstBlkStride, p.dstRepStride), bits.operand(),
           a.operand(p.src0BlkStride, p.src0RepStride), b.operand(p.src1BlkStride, p.src1RepStride), 0, mode);
}
template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, ascend_emu::Scalar<T> b,
            SELMODE mode, ascend_emu::Mask mask, ascend_emu::Repeats repeats, const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Select, selectable, T);
    ascend_emu::prepare_select(mode, ascend_emu::type_of<T>);
    select(mask.over(repeats, true), dst.operand(p.dstBlkStride, p.dstRepStride), bits.operand(),
           a.operand(p.src0BlkStride, p.src0RepStride), {}, ascend_emu::bits_of(b), mode);
}

// Without a mask argument, the compare register holds the scalar (mode 1), the bits (0) or their address (2).
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, ascend_emu::Repeats repeats,
            const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Select, selectable, T);
    select(as_masked(repeats), dst.operand(p.dstBlkStride, p.dstRepStride), bits.operand(),
           a.operand(p.src0BlkStride, p.src0RepStride),
           splat(ascend_emu::hidden(ascend_emu::kCompareRegister, ascend_emu::type_of<T>)), 0,
           SELMODE::VSEL_TENSOR_SCALAR_MODE);
}
template <typename T, SELMODE mode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, ascend_emu::Repeats repeats,
            const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Select, selectable, T);
    ascend_emu::Operand bits = ascend_emu::compare_register();
    if (mode != SELMODE::VSEL_CMPMASK_SPR)
        bits = {{ascend_emu::read_register<uint32_t>(ascend_emu::kCompareRegister) % ascend_emu::kCoreMemoryBytes}};
    select(as_masked(repeats), dst.operand(p.dstBlkStride, p.dstRepStride), bits,
           a.operand(p.src0BlkStride, p.src0RepStride), b.operand(p.src1BlkStride, p.src1RepStride), 0, mode);
}

}  // namespace AscendC
