// What host code needs from the engine. It is part of the precompiled torch header, so it changes rarely.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace ascend_emu {

constexpr uint64_t kSystemWorkspaceBytes = 16u << 20;

// A launch or printf argument.
struct Value {
    enum Kind : uint8_t { Signed, Unsigned, Real, Pointer, Bytes };
    Kind kind;
    union {
        int64_t integer;
        double real;
        const void* pointer;
    };
};

uint32_t launch(const char* name, uint32_t blocks, const Value* arguments, uint32_t count);
void* allocate(size_t bytes);
void release(void* memory);
uint32_t vector_cores();
uint32_t cube_cores();
// These return what the host is told of the chip.
uint64_t usable_ub_bytes();
uint64_t l0c_bytes();
uint32_t npu_arch();
const char* soc_name();
// Returns which tiling the Matmul tiler is to give, where 0 is its usual one. Unless that is `certain` to be the
// vendor's, the launch is noted as one to try under others.
int64_t tiling_choice(bool certain);
// Multiplies matrices in plain rows, and adds up as Mmad does.
void multiply_as_cube(const float* a, const float* b, float* product, uint32_t rows, uint32_t columns, uint32_t depth);
[[noreturn]] void not_built(const char* what);
[[noreturn]] void out_of_memory(size_t bytes);

// The alternative in force in a build that holds many candidate edits; 0 is the original code.
extern int32_t choice;

}  // namespace ascend_emu
#pragma GCC visibility pop
