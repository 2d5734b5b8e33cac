// Compare, which writes one bit per lane, and Select, which reads such bits.
#pragma once

#include "lanes.h"

namespace AscendC {

// In the order of ascend_emu::Relation.
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace ascend_emu {

// The count form works on whole repeats and drops what is left over.
template <typename T>
void compare(const char* api, Operand dst, Operand a, Operand b, uint64_t scalar, AscendC::CMPMODE mode,
             uint32_t count) {
    ASCEND_EMU_REQUIRE(Compare, rectifiable, T);
    constexpr uint32_t lanes = kRepeatBytes / sizeof(T);
    compute(Op::Compare, api, first(count / lanes * lanes), dst, a, b, scalar, static_cast<uint8_t>(mode));
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode,
             uint32_t count) {
    ascend_emu::compare<T>("Compare", dst.operand(), a.operand(), b.operand(), 0, mode, count);
}
template <typename T, typename U>
void Compares(const LocalTensor<U>& dst, const LocalTensor<T>& a, ascend_emu::Scalar<T> b, CMPMODE mode,
              uint32_t count) {
    ascend_emu::compare<T>("Compares", dst.operand(), a.operand(), {}, ascend_emu::bits_of(b), mode, count);
}
template <typename T, typename U>
void CompareScalar(const LocalTensor<U>& dst, const LocalTensor<T>& a, ascend_emu::Scalar<T> b, CMPMODE mode,
                   uint32_t count) {
    ascend_emu::compare<T>("CompareScalar", dst.operand(), a.operand(), {}, ascend_emu::bits_of(b), mode, count);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
            SELMODE mode, uint32_t count) {
    ASCEND_EMU_REQUIRE(Select, real, T);
    compute(ascend_emu::Op::Select, "Select", ascend_emu::first(count), dst.operand(), a.operand(), b.operand(), 0,
            static_cast<uint8_t>(mode), bits.operand());
}
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, ascend_emu::Scalar<T> b,
            SELMODE mode, uint32_t count) {
    ASCEND_EMU_REQUIRE(Select, real, T);
    compute(ascend_emu::Op::Select, "Select", ascend_emu::first(count), dst.operand(), a.operand(), {},
            ascend_emu::bits_of(b), static_cast<uint8_t>(mode), bits.operand());
}

}  // namespace AscendC
