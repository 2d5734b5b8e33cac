// Mistakes of host code, kept until the worker collects them with the engine's reports.
#pragma once

#include "../../engine/json.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

// It joins the report of the next launch or, if none follows, of the last.
void note_host_hazard(const char* kind, const Json& facts);
// How many launches have ended since the last collection, which is the place of the next one's report.
size_t& launches_ended();

}  // namespace ascend_emu
#pragma GCC visibility pop
