// High-level maths and activation calls. The vendor builds each from several instructions and a scratch
// buffer; here each is one instruction, computed in float and rounded once.
#pragma once

#include "lanes.h"

namespace AscendC {

#define ASCEND_EMU_FUNCTION(api)                                                                                  \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                              \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                         \
        compute(ascend_emu::Op::api, #api, ascend_emu::first(count), dst.operand(), src.operand());               \
    }                                                                                                             \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src) {                                              \
        api(dst, src, src.GetSize());                                                                             \
    }                                                                                                             \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, uint32_t count) { \
        api(dst, src, count);                                                                                     \
    }                                                                                                             \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&) {                 \
        api(dst, src);                                                                                            \
    }
ASCEND_EMU_FUNCTION(Sigmoid)
ASCEND_EMU_FUNCTION(Silu)
ASCEND_EMU_FUNCTION(Tanh)
ASCEND_EMU_FUNCTION(Ceil)
#undef ASCEND_EMU_FUNCTION

}  // namespace AscendC
