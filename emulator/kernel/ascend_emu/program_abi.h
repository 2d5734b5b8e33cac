// What the stand-ins for the ACL runtime and the operator framework need from the engine.
#pragma once

#include "host_abi.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

// Lets the worker run a whole program as one call: it owns the device's memory, and sees what crosses to and from it.
struct ProgramHooks {
    void* (*allocate)(size_t bytes) = nullptr;
    void (*copied)(void* to, const void* from, size_t bytes, int kind) = nullptr;
    bool skips_launches = false;
};

extern ProgramHooks program_hooks;

// Names the tensors that the next launch reaches through tables of addresses, and not as its arguments.
void set_listed_tensors(const Value* tensors, size_t count);
// A launch whose cores each enter a function of their own, with an array of words. Any of the functions may be null.
struct Task {
    using Function = void (*)(int64_t* words);
    const char* name;
    uint32_t blocks;
    Function on_cube, on_lanes[2];
    void (*enter)(Function function, int32_t block, int32_t blocks, int32_t lane);
};
extern "C" void ascend_emu_launch_task(const Task& task);

void set_tiling_key(uint64_t key);
// Returns false in host code, which may share a file with a kernel.
bool is_on_core();

}  // namespace ascend_emu
#pragma GCC visibility pop
