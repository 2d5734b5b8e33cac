// The conversions that have changed a value, in a build that watches them (ascend_emu/conversions.h).
#pragma once

#include "../json.h"

namespace ascend_emu {

// Returns the largest such value of each conversion since the last call, so that threads do not change the answer.
Json take_lossy_conversions();

}  // namespace ascend_emu
