// Algorithms
// On Ascend 950, the ways in which Exp, Ln, Div and the roots may be computed. Those without FTZ_FALSE flush
// subnormals.
#pragma once

#include "lanes.h"

namespace AscendC {

#define ASCEND_EMU_ALGORITHMS(Name, NAME, ...)                                                           \
    enum class Name##Algo{INTRINSIC, PRECISION_1ULP_FTZ_TRUE, __VA_ARGS__ PRECISION_1ULP_FTZ_FALSE = 8}; \
    struct Name##Config {                                                                                \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                         \
    };                                                                                                   \
    constexpr Name##Config DEFAULT_##NAME##_CONFIG = {};
#define ASCEND_EMU_EXACT PRECISION_0ULP_FTZ_FALSE = 9,
ASCEND_EMU_ALGORITHMS(Exp, EXP, )
ASCEND_EMU_ALGORITHMS(Ln, LN, )
ASCEND_EMU_ALGORITHMS(Log, Log, )
ASCEND_EMU_ALGORITHMS(Log2, Log2, )
ASCEND_EMU_ALGORITHMS(Log10, Log10, )
ASCEND_EMU_ALGORITHMS(Reciprocal, RECIPROCAL, )
ASCEND_EMU_ALGORITHMS(Div, DIV, DIFF_COMPENSATION, PRECISION_0ULP_FTZ_TRUE, ASCEND_EMU_EXACT)
ASCEND_EMU_ALGORITHMS(Sqrt, SQRT, FAST_INVERSE = 10, ASCEND_EMU_EXACT)
ASCEND_EMU_ALGORITHMS(Rsqrt, RSQRT, FAST_INVERSE = 10, ASCEND_EMU_EXACT)
#undef ASCEND_EMU_EXACT
#undef ASCEND_EMU_ALGORITHMS

}  // namespace AscendC

namespace ascend_emu {

template <typename Algorithm>
constexpr bool keeps_subnormals(Algorithm algorithm) {
    return algorithm >= Algorithm::PRECISION_1ULP_FTZ_FALSE;
}

}  // namespace ascend_emu
