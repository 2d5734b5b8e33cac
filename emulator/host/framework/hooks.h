// What the framework asks of the stand-in for torch_npu, which sets these functions when it loads the host's library.
#pragma once

#include <cstdint>

namespace ascend_emu {

// Either `kernel` is set, or the `keys` that the vendor's build would make kernels for, or a `problem`.
struct KernelAnswer {
    const char* kernel;
    const char* keys;
    const char* ignored;  // an argument of TILING_KEY_IS that is no number, if there is one
    const char* problem;
};

struct Hooks {
    // Has the variant of the kernel built and loaded.
    void (*find_kernel)(const char* name, uint32_t combination, uint64_t key, KernelAnswer* answer);
    // Reads the arguments of one of the vendor's own operators, and returns how many words they took. The plan's
    // number is for `run_vendor`. It returns -1 for an operator that it does not have.
    int32_t (*plan_vendor)(const char* name, const uint64_t* words, const double* reals, uint64_t* plan);
    // Returns what went wrong, or null.
    const char* (*run_vendor)(uint64_t plan);
    // Is told of each of the vendor's operators that the framework has computed by itself.
    void (*note_vendor)(const char* name);
    // Is told why a call was refused, since a program may keep that to itself.
    void (*note_refusal)(const char* reason);
    // Is shown a call of an OpDef, as JSON, just before its launch. It may be null.
    void (*observe)(const char* call);
};

inline Hooks hooks;

}  // namespace ascend_emu
