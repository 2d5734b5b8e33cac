// Runs a loop with the widest vector instructions that the host has. The loop is compiled once for each,
// and without fused multiply-adds, so that every host gives the same bits.
#pragma once

#include "../options.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ascend_emu {

#if defined(__x86_64__)
inline const bool kHostHasAvx2 = [] {
    unsigned a, b, c = 0, d;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}();

inline bool uses_avx2() { return kHostHasAvx2 && !options.portable; }

template <typename Loop>
__attribute__((target("avx2,f16c"), flatten)) auto with_avx2(Loop loop) {
    return loop();
}

template <typename Loop>
auto vectorised(Loop loop) {
    return uses_avx2() ? with_avx2(loop) : loop();
}
#else
// NEON is part of every aarch64.
template <typename Loop>
auto vectorised(Loop loop) {
    return loop();
}
#endif

}  // namespace ascend_emu
