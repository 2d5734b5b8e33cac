// Appended to a kernel's source: makes its entry points known to the engine.
#pragma once

#include <utility>

#include "abi.h"
#include "value.h"

namespace ascend_emu {

#if defined(HAVE_WORKSPACE) && defined(HAVE_TILING)
constexpr int32_t kWorkspaceFromEnd = 2;
#elif defined(HAVE_WORKSPACE)
constexpr int32_t kWorkspaceFromEnd = 1;
#else
constexpr int32_t kWorkspaceFromEnd = 0;
#endif

#ifdef ASCEND_EMU_NO_AUTO_SYNC
constexpr bool kAutoSync = false;
#else
constexpr bool kAutoSync = true;
#endif

template <auto Function>
struct Entry;

template <typename... Parameters, void (*Function)(Parameters...)>
struct Entry<Function> {
    static inline const char* name;

    template <size_t... I>
    static void call([[maybe_unused]] const Value* arguments, std::index_sequence<I...>) {
        Function(unbox<Parameters>(arguments[I])...);
    }
    static void run(const Value* arguments) { call(arguments, std::index_sequence_for<Parameters...>{}); }
    static uint32_t launcher(uint32_t blocks, void*, Parameters... arguments) {
        return launch_with(name, blocks, arguments...);
    }
    explicit Entry(const char* entry_name) {
        name = entry_name;
        register_kernel({name, sizeof...(Parameters), run, kWorkspaceFromEnd, kAutoSync});
    }
};

}  // namespace ascend_emu

// Some projects declare aclrtlaunch_<kernel> by hand. An indirect function gives that symbol the
// kernel's own parameter list without anyone spelling it out.
#define ASCEND_EMU_ENTRY(kernel)                                               \
    static ascend_emu::Entry<&kernel> ascend_emu_entry_##kernel(#kernel);      \
    extern "C" void* ascend_emu_resolve_##kernel() {                           \
        return reinterpret_cast<void*>(&ascend_emu::Entry<&kernel>::launcher); \
    }                                                                          \
    extern "C" __attribute__((visibility("default"), ifunc("ascend_emu_resolve_" #kernel))) void aclrtlaunch_##kernel();
