// Joins the two compilations of a kernel that may use cube cores; see backends/cpu/build/sides.py.
//
// Their inline functions have the same names and different code, so nothing of the cube's side has a global name. It
// lists its kernels in the one variable that both sides share, and is linked first. A kernel that is built for cube
// cores alone has one compilation, which plays both parts.
#pragma once

#include "abi.h"

#if defined(__DAV_CUBE__) && !defined(ASCEND_EMU_CUBE_ALONE)
#define ASCEND_EMU_SECOND_SIDE
#endif

namespace ascend_emu {

struct CubeSide;

#ifdef ASCEND_EMU_SECOND_SIDE
__attribute__((visibility("hidden"))) extern const CubeSide* cube_sides;
#elif defined(ASCEND_EMU_CUBE_ALONE)
__attribute__((visibility("hidden"), used)) inline const CubeSide* cube_sides = nullptr;
constexpr CoreMix ascend_emu_undeclared_mix = CoreMix::CubeOnly;
#elif defined(ASCEND_EMU_TWO_SIDES)
__attribute__((visibility("hidden"), used)) inline const CubeSide* cube_sides = nullptr;
// The build renames this for the work that it finds in the two objects.
extern "C" __attribute__((visibility("default"))) const CoreMix ascend_emu_undeclared_mix;
#endif

struct CubeSide {
    using Run = void (*)(const Value* arguments, const void* closure);

    CubeSide(const char* kernel_key, Run function) : key(kernel_key), run(function) {
#ifdef __DAV_CUBE__
        earlier = cube_sides;
        cube_sides = this;
#endif
    }

    const char* key;
    Run run;
    const CubeSide* earlier = nullptr;
};

static inline void add_cube_side([[maybe_unused]] Kernel& kernel, [[maybe_unused]] const char* key) {
#if defined(ASCEND_EMU_CUBE_ALONE) || (defined(ASCEND_EMU_TWO_SIDES) && !defined(__DAV_CUBE__))
    kernel.mix = ascend_emu_undeclared_mix;
    for (const CubeSide* side = cube_sides; side && !kernel.run_on_cube; side = side->earlier) {
        if (__builtin_strcmp(side->key, key) == 0) kernel.run_on_cube = side->run;
    }
#endif
}

}  // namespace ascend_emu

// Host code in a kernel's file registers its operators only once, from the other side.
#define ASCEND_EMU_JOIN(a, b) a##b
#define ASCEND_EMU_NUMBERED(name, number) ASCEND_EMU_JOIN(name, number)
#define ASCEND_EMU_UNUSED_BODY(Type, name) \
    [[maybe_unused]] static void ASCEND_EMU_NUMBERED(ascend_emu_unused_, __COUNTER__)(Type & name)
#define ASCEND_EMU_UNUSED_TORCH_LIBRARY(space, name) ASCEND_EMU_UNUSED_BODY(torch::Library, name)
#define ASCEND_EMU_UNUSED_TORCH_LIBRARY_FRAGMENT(space, name) ASCEND_EMU_UNUSED_BODY(torch::Library, name)
#define ASCEND_EMU_UNUSED_TORCH_LIBRARY_IMPL(space, key, name) ASCEND_EMU_UNUSED_BODY(torch::Library, name)
#define ASCEND_EMU_UNUSED_PYBIND11_MODULE(module, name) ASCEND_EMU_UNUSED_BODY(pybind11::module_, name)
