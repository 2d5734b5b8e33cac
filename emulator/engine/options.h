// The conditions of a run. The worker sets them by name; see launch/control.cpp.
#pragma once

#include <cstdint>
#include <string>

namespace ascend_emu {

// These choose which instructions are held back for as long as the kernel's own synchronisation allows.
// `Stores` holds those of one site within a vector function.
enum class Hold : int64_t { Nothing, Site, Pipe, Random, Stores };
// These choose how the threads of a SIMT function take turns. In lockstep each lets the others run before it stores.
enum class ThreadOrder : int64_t { Rising, Falling, Lockstep };
// These choose whether scalar accesses to GM go through each core's cache, or straight to memory. The cache changes
// nothing in a launch whose cores and copies share no line.
enum class Cache : int64_t { Off, On, WhereShared };
// These choose which half-precision instructions keep their results in float, to see whether that would help.
enum class KeepFloat32 : int64_t { Nothing, Everything, AllButSite };
// These choose the order in which an Mmad adds up, which the vendor does not publish. By fractal, the result is the
// same however a kernel splits the depth into steps.
enum class Summation : int64_t { ByFractal, Exactly, InLongRuns };

struct Options {
    // The chip has no default. These come from its record in core/chips.py.
    std::string soc;
    int64_t npu_arch = 0;
    int64_t usable_ub_bytes = 0;
    int64_t vector_cores = 0;
    int64_t cube_cores = 0;
    int64_t ub_bytes = 0, l1_bytes = 0, l0a_bytes = 0, l0b_bytes = 0, l0c_bytes = 0, bias_bytes = 0, quant_bytes = 0;

    int64_t forced_blocks = 0;
    int64_t auto_sync = -1;  // negative: as the kernel was built
    int64_t tiling_key = 0;

    int64_t hold = 0;
    int64_t hold_key = 0;  // the site's key, the pipe or the seed
    int64_t overtake = 0;  // whether later instructions of its own pipe may pass a held one
    int64_t stall = 0;     // whether a core lets all others run as far as they can, before each held instruction
    int64_t reverse_cores = 0;
    int64_t thread_order = 0;
    int64_t cache = 0;
    int64_t other_poison = 0;    // whether fresh memory holds finite garbage in place of NaN
    int64_t other_quotient = 0;  // which of two results an integer division by zero has
    int64_t exact_sums = 0;      // whether atomic additions give the same result in every order
    int64_t summation = 0;
    int64_t tiling = 0;  // which of its tilings the Matmul tiler gives
    int64_t keep_float32 = 0;
    int64_t narrow_site_key = 0;  // the site that KeepFloat32::AllButSite leaves in half precision
    int64_t perturbed_key = 0;    // the site whose real results in UB are changed, to see whether anything notices

    int64_t trace = 0;
    int64_t timeline_block = -1;           // the one whose timeline is kept, if any
    int64_t echo = 1;                      // whether printf and DumpTensor reach standard output as well as the report
    int64_t raise_faults = 1;              // the worker lets the test go on, to learn what it expected
    int64_t core_milliseconds = 10000;     // that a core may go without progress
    int64_t launch_milliseconds = 200000;  // a launch that would take longer is left unfinished
    int64_t ends_a_core = 0;               // whether it first runs on until a core has ended
    int64_t presumes_hang = 0;             // whether a core without progress hangs, even if that cannot be shown
    int64_t allocation_limit = 0;
    int64_t lazy_memory = 0;  // whether large allocations are left as untouched pages of zeros, in place of poison

    int64_t threads = 1;
    int64_t thread_bytes = 2 << 20;  // launches whose tensors are smaller stay on one thread
    int64_t portable = 0;            // whether to do without the host's optional vector instructions
};

extern Options options;

inline bool is_950() { return options.npu_arch == 3510; }

}  // namespace ascend_emu
