// An integer division by zero traps on x86-64, where a device goes on with a result that is not documented.
#pragma once

#include <ucontext.h>

namespace ascend_emu {

// Moves an interrupted thread past its division, and returns false if it is not at one. The quotient is then 0 and the
// remainder the dividend; or, with `other_result`, all ones and 0.
bool finish_division(mcontext_t& machine, bool other_result);

}  // namespace ascend_emu
