// Makes a kernel's entry points known to the engine, for each way of launching them.
#pragma once

#include <typeinfo>
#include <utility>

#include "builtins.h"
#include "cube_side.h"
#include "direct_access.h"
#include "value.h"

namespace ascend_emu {

// The vendor's launch wrapper follows the kernel's file, which may define these two itself. So they are looked at where
// this macro is used. A name that is defined expands to a text of another length.
#define ASCEND_EMU_TEXT(...) #__VA_ARGS__
#define ASCEND_EMU_IS_DEFINED(name) (sizeof(ASCEND_EMU_TEXT(name)) != sizeof(#name))
#define ASCEND_EMU_WORKSPACE_FROM_END \
    (!ASCEND_EMU_IS_DEFINED(HAVE_WORKSPACE) ? 0 : ASCEND_EMU_IS_DEFINED(HAVE_TILING) ? 2 : 1)
constexpr int32_t kWorkspaceFromEnd = ASCEND_EMU_WORKSPACE_FROM_END;

#ifdef ASCEND_EMU_NO_AUTO_SYNC
constexpr bool kAutoSync = false;
#else
constexpr bool kAutoSync = true;
#endif

// Both compilations of a kernel come here. That for the cube only leaves its function for the other to find.
static inline void enter_kernel(const char* name, const char* key, uint32_t parameters, void (*run)(const Value*),
                                int32_t workspace_from_end, const void* closure = nullptr) {
#ifndef ASCEND_EMU_SECOND_SIDE
    Kernel kernel{name, parameters, run, workspace_from_end, kAutoSync, kRawPointers, &loads_scalars};
    kernel.closure = closure;
    add_cube_side(kernel, key);
    register_kernel(kernel);
#else
    (void)name, (void)key, (void)parameters, (void)run, (void)workspace_from_end, (void)closure;
#endif
}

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
    Entry(const char* entry_name, int32_t workspace_from_end)
        : cube_side(entry_name, [](const Value* boxed, const void*) { run(boxed); }) {
        name = entry_name;
        enter_kernel(name, name, sizeof...(Parameters), run, workspace_from_end);
    }

    CubeSide cube_side;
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

#if ASCEND_EMU_950
    // With four parameters, each block is one of threads.
    template <typename Stream>
    DirectLaunch(const char* kernel, Call kernel_call, dim3 block_grid, dim3 block_threads, uint64_t, Stream stream)
        : DirectLaunch(kernel, kernel_call, block_grid.x * block_grid.y * block_grid.z, 0, stream) {
        grid = block_grid;
        threads = block_threads;
    }
#endif

    template <typename... Arguments>
    void operator()(Arguments... arguments) const {
        using Called = With<Arguments...>;
#ifdef __DAV_CUBE__
        (void)&Called::cube_side;
#endif
        current = this;
        const auto run = [](const Value* boxed) {
            if (!kOn950 || !current->threads.x) return Called::run(boxed, &current->call);
            const FunctionScope scope("A SIMT kernel");
            run_closure_as_threads(current->threads, current->grid, [=] { Called::run(boxed, &current->call); });
        };
        enter_kernel(name, Called::key(), sizeof...(Arguments), run, kWorkspaceFromEnd, &call);
        launch_with(name, blocks, arguments...);
    }

    // Host code does not run as compiled for the cube, but it does name the kernels. The name of this type is the same
    // in both compilations.
    template <typename... Arguments>
    struct With {
        static const char* key() { return typeid(With).name(); }
        static void run(const Value* boxed, const void* closure) {
            unpack(boxed, *static_cast<const Call*>(closure), std::index_sequence_for<Arguments...>{});
        }
        template <size_t... I>
        static void unpack([[maybe_unused]] const Value* boxed, const Call& kernel, std::index_sequence<I...>) {
            kernel(unbox<Arguments>(boxed[I])...);
        }

        static inline CubeSide cube_side{key(), run};
    };

    static inline const DirectLaunch* current;
    const char* name;
    Call call;
    uint32_t blocks;
    Triple grid{}, threads{};
};

// A registered operator's entry takes its tensors, the workspace and the tiling data, all as addresses.
struct Address {
    template <typename T>
    operator T*() const {
        return unbox<T*>(boxed);
    }
    const Value& boxed;
};

template <void (*run)(const Value*)>
static bool register_operator(const char* name, uint32_t addresses) {
    static CubeSide cube_side(name, [](const Value* boxed, const void*) { run(boxed); });
    enter_kernel(name, name, addresses, run, 2);
    return true;
}

}  // namespace ascend_emu

// Some projects declare aclrtlaunch_<kernel> by hand. An indirect function gives that symbol the
// kernel's own parameter list without anyone spelling it out.
#ifdef ASCEND_EMU_SECOND_SIDE
#define ASCEND_EMU_ENTRY(kernel) static ascend_emu::Entry<&kernel> ascend_emu_entry_##kernel(#kernel, 0);
#else
#define ASCEND_EMU_ENTRY(kernel)                                                                         \
    static ascend_emu::Entry<&kernel> ascend_emu_entry_##kernel(#kernel, ASCEND_EMU_WORKSPACE_FROM_END); \
    extern "C" void* ascend_emu_resolve_##kernel() {                                                     \
        return reinterpret_cast<void*>(&ascend_emu::Entry<&kernel>::launcher);                           \
    }                                                                                                    \
    extern "C" __attribute__((visibility("default"), ifunc("ascend_emu_resolve_" #kernel))) void aclrtlaunch_##kernel();
#endif
