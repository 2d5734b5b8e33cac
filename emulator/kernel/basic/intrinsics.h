// Intrinsics
// The compiler's own functions, on raw pointers, that kernels mix with the API. They obey the mask register.
#pragma once

#include "copy.h"
#include "rearrange.h"
#include "reduce.h"

namespace ascend_emu {

template <typename T>
Operand gm_at(const T* pointer) {
    return {{reinterpret_cast<uint64_t>(pointer), type_of<T>, Space::GM}};
}

inline Operand address_register(int number, int entry) {
    return hidden(kAddressRegisters + (number * 8 + entry) * sizeof(uint32_t), Type::U32);
}

}  // namespace ascend_emu

#define ASCEND_EMU_BINARY(name, op, family)                                                                            \
    template <typename T>                                                                                              \
    void name(T* dst, const T* a, const T* b, ascend_emu::Repeats repeats, uint8_t dstBlk, uint8_t aBlk, uint8_t bBlk, \
              uint8_t dstRep, uint8_t aRep, uint8_t bRep) {                                                            \
        ASCEND_EMU_REQUIRE(name, family, T);                                                                           \
        compute(ascend_emu::Op::op, #name, as_masked(repeats), ascend_emu::operand_at(dst, dstBlk, dstRep),            \
                ascend_emu::operand_at(a, aBlk, aRep), ascend_emu::operand_at(b, bBlk, bRep));                         \
    }
ASCEND_EMU_BINARY(vadd, Add, arithmetic)
ASCEND_EMU_BINARY(vsub, Sub, arithmetic)
ASCEND_EMU_BINARY(vmul, Mul, arithmetic)
ASCEND_EMU_BINARY(vdiv, Div, real)
ASCEND_EMU_BINARY(vmax, Max, arithmetic)
ASCEND_EMU_BINARY(vmin, Min, arithmetic)
ASCEND_EMU_BINARY(vand, And, bitwise)
ASCEND_EMU_BINARY(vor, Or, bitwise)
#undef ASCEND_EMU_BINARY

#define ASCEND_EMU_WITH_SCALAR(name, op)                                                                        \
    template <typename T>                                                                                       \
    void name(T* dst, const T* src, ascend_emu::Scalar<T> scalar, ascend_emu::Repeats repeats, uint16_t dstBlk, \
              uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep) {                                                \
        ASCEND_EMU_REQUIRE(name, arithmetic, T);                                                                \
        compute(ascend_emu::Op::op, #name, as_masked(repeats), ascend_emu::operand_at(dst, dstBlk, dstRep),     \
                ascend_emu::operand_at(src, srcBlk, srcRep), {}, ascend_emu::bits_of(scalar));                  \
    }
ASCEND_EMU_WITH_SCALAR(vadds, Add)
ASCEND_EMU_WITH_SCALAR(vmuls, Mul)
#undef ASCEND_EMU_WITH_SCALAR

template <typename T>
void vector_dup(T* dst, ascend_emu::Scalar<T> value, ascend_emu::Repeats repeats, uint16_t dstBlk, uint16_t,
                uint8_t dstRep, uint8_t) {
    ASCEND_EMU_REQUIRE(vector_dup, movable, T);
    compute(ascend_emu::Op::Duplicate, "vector_dup", as_masked(repeats),
            ascend_emu::operand_at(dst, dstBlk ? dstBlk : 1, dstRep), {}, {}, ascend_emu::bits_of(value));
}

template <typename T>
void vtranspose(T* dst, const T* src) {
    ASCEND_EMU_REQUIRE(vtranspose, two_bytes, T);
    ascend_emu::Sequence("vtranspose")
        .rearrange(ascend_emu::operand_at(dst), ascend_emu::operand_at(src), 16, 16, 16, 1, 1, 16);
}

#define ASCEND_EMU_COPY(name, to, from)                                                                           \
    template <typename T>                                                                                         \
    void name(T* dst, const T* src, uint8_t, uint16_t count, uint16_t blocks, uint16_t srcGap, uint16_t dstGap) { \
        copy_blocks(ascend_emu::to(dst), ascend_emu::from(src), {count, blocks, srcGap, dstGap});                 \
    }
ASCEND_EMU_COPY(copy_gm_to_ubuf, operand_at, gm_at)
ASCEND_EMU_COPY(copy_ubuf_to_gm, gm_at, operand_at)
ASCEND_EMU_COPY(copy_ubuf_to_ubuf, operand_at, operand_at)
#undef ASCEND_EMU_COPY

enum ub_addr8_t { VA0, VA1, VA2, VA3 };

inline void set_va_reg_sb(ub_addr8_t number, const uint64_t* addresses) {
    for (int i = 0; i < 8; ++i)
        store_element(ascend_emu::address_register(number, i), addresses[i] % ascend_emu::kCoreMemoryBytes);
}

// Each side takes its 16 addresses from the register that is named and the next.
inline void scatter_vnchwconv_b16(ub_addr8_t dst, ub_addr8_t src, uint8_t repeats, uint16_t dstRep, uint16_t srcRep) {
    const auto entries = [](int first) {
        return [first](int i) { return load_element(ascend_emu::address_register(first, i)); };
    };
    transpose_blocks(ascend_emu::Type::U16, entries(dst), entries(src), {false, false, repeats, dstRep, srcRep});
}
