// The conditions of a run. The worker sets them by name; see control.cpp.
#pragma once

#include <cstdint>
#include <string>

namespace ascend_emu {

// Which instructions are held back for as long as the kernel's own synchronisation allows.
enum class Hold : int64_t { Nothing, Site, Pipe, Random };
// Which half-precision instructions keep their results in float, for the question "what if?".
enum class Widen : int64_t { Nothing, Everything, AllButSite };

struct Options {
    std::string soc;
    int64_t vector_cores = 48;
    int64_t cube_cores = 24;
    int64_t ub_bytes = 192 * 1024;
    int64_t forced_blocks = 0;
    int64_t hold = 0;
    int64_t hold_key = 0;  // the site's key, the pipe or the seed
    int64_t reverse_cores = 0;
    int64_t widen = 0;
    int64_t widen_key = 0;
    int64_t trace = 0;
    int64_t echo = 1;          // whether printf and DumpTensor reach standard output as well as the report
    int64_t raise_faults = 1;  // the worker lets the test go on, to learn what it expected
    int64_t core_milliseconds = 10000;
    int64_t allocation_limit = 0;
};

extern Options options;

}  // namespace ascend_emu
