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
void set_tiling_key(uint64_t key);
// Returns false in host code, which may share a file with a kernel.
bool is_on_core();

}  // namespace ascend_emu
#pragma GCC visibility pop
