// Makes a kernel's entry points known to the engine, for each way of launching them.
#pragma once

#include <utility>

#include "abi.h"
#include "direct_access.h"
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
        register_kernel({name, sizeof...(Parameters), run, kWorkspaceFromEnd, kAutoSync, kRawPointers, &loads_scalars});
    }
};

// The file of an OpDef's kernel may keep a launch for unit tests, which the vendor's build does not compile.
struct UnusedLaunch {
    template <typename... Grid>
    explicit UnusedLaunch(const Grid&...) {}
    template <typename... Arguments>
    void operator()(const Arguments&...) const {}
};

// What `kernel<<<blocks, l2, stream>>>(arguments)` is rewritten to. `call` names the kernel, so that the compiler
// chooses among its overloads and templates as it would have.
template <typename Call>
struct DirectLaunch {
    template <typename L2 = void*, typename Stream = void*>
    DirectLaunch(const char* kernel, Call kernel_call, uint32_t block_count, L2 = {},
                 [[maybe_unused]] Stream stream = {})
        : name(kernel), call(kernel_call), blocks(block_count) {
        // An NPUStream waits for torch_npu's task queue when it is converted.
        if constexpr (std::is_class_v<Stream>) (void)static_cast<void*>(stream);
    }

    template <typename... Arguments>
    void operator()(Arguments... arguments) const {
        current = this;
        const auto run = [](const Value* boxed) {
            unpack<Arguments...>(boxed, std::index_sequence_for<Arguments...>{});
        };
        register_kernel({name, sizeof...(Arguments), run, kWorkspaceFromEnd, kAutoSync, kRawPointers, &loads_scalars});
        launch_with(name, blocks, arguments...);
    }

    template <typename... Arguments, size_t... I>
    static void unpack([[maybe_unused]] const Value* boxed, std::index_sequence<I...>) {
        current->call(unbox<Arguments>(boxed[I])...);
    }

    static inline const DirectLaunch* current;
    const char* name;
    Call call;
    uint32_t blocks;
};

// A registered operator's entry takes its tensors, the workspace and the tiling data, all as addresses.
struct Address {
    template <typename T>
    operator T*() const {
        return unbox<T*>(boxed);
    }
    const Value& boxed;
};

static inline bool register_operator(const char* name, uint32_t addresses, void (*run)(const Value*)) {
    register_kernel({name, addresses, run, 2, kAutoSync, kRawPointers, &loads_scalars});
    return true;
}

}  // namespace ascend_emu

// Some projects declare aclrtlaunch_<kernel> by hand. An indirect function gives that symbol the
// kernel's own parameter list without anyone spelling it out.
#define ASCEND_EMU_ENTRY(kernel)                                               \
    static ascend_emu::Entry<&kernel> ascend_emu_entry_##kernel(#kernel);      \
    extern "C" void* ascend_emu_resolve_##kernel() {                           \
        return reinterpret_cast<void*>(&ascend_emu::Entry<&kernel>::launcher); \
    }                                                                          \
    extern "C" __attribute__((visibility("default"), ifunc("ascend_emu_resolve_" #kernel))) void aclrtlaunch_##kernel();
