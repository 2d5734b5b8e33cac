// Instructions as template arguments
// A library may pass Add or Exp where a function of the documented type is expected. Ours take wider arguments, and
// take them by value, so each has an overload of exactly that type. A plain call prefers the other or is passed to it.
#pragma once

#include "elementwise.h"

namespace ascend_emu {

template <typename Given, typename Documented>
using IfSame = std::enable_if_t<std::is_same_v<Given, Documented>>;

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_BINARY(api)                                                                                         \
    template <typename T, typename Count>                                                                              \
    ascend_emu::IfSame<Count, int32_t> api(const LocalTensor<T>& dst, const LocalTensor<T>& a,                         \
                                           const LocalTensor<T>& b, const Count& count) {                              \
        api<T>(dst, a, b, count);                                                                                      \
    }                                                                                                                  \
    template <typename T, bool isSetMask = true, typename Byte>                                                        \
    ascend_emu::IfSame<Byte, uint8_t> api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, \
                                          uint64_t mask, Byte repeats, const BinaryRepeatParams& p) {                  \
        api<T, isSetMask>(dst, a, b, ascend_emu::Mask(mask), ascend_emu::Repeats(repeats), p);                         \
    }

#define ASCEND_EMU_WITH_SCALAR(api)                                                                                    \
    template <typename T, bool isSetMask = true, typename Value, typename Count>                                       \
    ascend_emu::IfSame<void(Value, Count), void(T, int32_t)> api(const LocalTensor<T>& dst, const LocalTensor<T>& src, \
                                                                 const Value& scalar, const Count& count) {            \
        api<T, isSetMask>(dst, src, scalar, count);                                                                    \
    }                                                                                                                  \
    template <typename T, bool isSetMask = true, typename Byte>                                                        \
    ascend_emu::IfSame<Byte, uint8_t> api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalar,       \
                                          uint64_t mask, Byte repeats, const UnaryRepeatParams& p) {                   \
        api<T, isSetMask>(dst, src, scalar, ascend_emu::Mask(mask), ascend_emu::Repeats(repeats), p);                  \
    }

#define ASCEND_EMU_UNARY(api)                                                                                          \
    template <typename T, typename Count>                                                                              \
    ascend_emu::IfSame<Count, int32_t> api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Count& count) { \
        api<T>(dst, src, count);                                                                                       \
    }                                                                                                                  \
    template <typename T, bool isSetMask = true, typename Byte>                                                        \
    ascend_emu::IfSame<Byte, uint8_t> api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint64_t mask,         \
                                          Byte repeats, const UnaryRepeatParams& p) {                                  \
        api<T, isSetMask>(dst, src, ascend_emu::Mask(mask), ascend_emu::Repeats(repeats), p);                          \
    }

ASCEND_EMU_BINARY(Add)
ASCEND_EMU_BINARY(Sub)
ASCEND_EMU_BINARY(Mul)
ASCEND_EMU_BINARY(Div)
ASCEND_EMU_BINARY(Max)
ASCEND_EMU_BINARY(Min)
ASCEND_EMU_BINARY(And)
ASCEND_EMU_BINARY(Or)
ASCEND_EMU_WITH_SCALAR(Adds)
ASCEND_EMU_WITH_SCALAR(Muls)
ASCEND_EMU_WITH_SCALAR(Maxs)
ASCEND_EMU_WITH_SCALAR(Mins)
ASCEND_EMU_WITH_SCALAR(LeakyRelu)
ASCEND_EMU_UNARY(Abs)
ASCEND_EMU_UNARY(Relu)
ASCEND_EMU_UNARY(Not)
ASCEND_EMU_UNARY(Exp)
ASCEND_EMU_UNARY(Ln)
ASCEND_EMU_UNARY(Sqrt)
ASCEND_EMU_UNARY(Rsqrt)
ASCEND_EMU_UNARY(Reciprocal)
#undef ASCEND_EMU_BINARY
#undef ASCEND_EMU_WITH_SCALAR
#undef ASCEND_EMU_UNARY

}  // namespace AscendC
