// Atomic additions round at every step, so their result depends on their order. With the option `exact_sums`, each
// element's sum is kept unrounded beside it, and every order gives the same result.
#pragma once

#include "../core/step.h"

namespace ascend_emu {

// Adds `terms` to the elements of GM from `address` on, which hold `stored`. The results are still to be rounded.
void add_exactly(Type type, uint64_t address, uint32_t count, float* results, const float* stored, const float* terms);
// A launch calls this as it starts. One with exact sums runs on one thread.
void forget_exact_sums();

}  // namespace ascend_emu
