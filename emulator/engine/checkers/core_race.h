// The part of core_race.cpp that is no audit of GM.
#pragma once

#include "observer.h"

namespace ascend_emu {

// Finds the races in one UB or L1 that another core of its group has written. See CoreScheduler::group_log.
void find_group_races(const GmLog& log, uint64_t memory, Hazards& hazards);

}  // namespace ascend_emu
