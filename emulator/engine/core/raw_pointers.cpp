// Accesses through raw pointers. A kernel that has any (backends/cpu/build/pointers.py) is compiled with
// -fsanitize=thread, for the call that g++ then puts before every load and store. These functions take those calls;
// the sanitizer's own library is never linked.
#include "entry_points.h"

namespace ascend_emu {
namespace {

Type type_of_width(uint64_t bytes) {
    if (bytes % 8 == 0) return Type::U64;
    if (bytes % 4 == 0) return Type::U32;
    return bytes % 2 == 0 ? Type::U16 : Type::U8;
}

// This is inlined, since polling takes the frames above it for the kernel's state.
__attribute__((always_inline)) inline void announce_raw(const void* pointer, uint64_t bytes, bool write, void* caller) {
    const auto given = reinterpret_cast<uint64_t>(pointer);
    const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    const uint64_t address = real_address(given), offset = address % kCoreMemoryBytes;
    const bool is_own = (address ^ frame) < kCoreMemoryBytes;
    if (is_own && offset >= kCoreMemoryBytes - CoreMemory::kStackBytes) return;
    if (pointer == &choice || !CoreScheduler::current) return;  // host code may share the kernel's file

    Core& core = Core::here();
    if (core.scalars.is_referenced(address)) return;
    if (!is_own && (core.scheduler.launch.code.contains(address) || !core.owner_of(address).base)) return;
    if (is_own && given != address) core.fault("plain-pointer", core.site_here(), Json::object());
    const Type type = type_of_width(bytes);
    const Element element{is_own ? offset : address, type, is_own ? Space::UB : Space::GM, kRawSlot};
    if (core.function.is_open()) {
        if (write) core.threads.before_store();
        InnerSite& site = watched_core().function.site_here(scalar_api(element, write), type);
        return core.function.access(site, element, bytes, write);
    }
    if (core.polling.is_due() && (write || !core.scalars.awaits_raw_store())) {
        core.scalars.flush_raw();
        core.polling.yield_if_polling();
    }
    core.scalars.announce_raw(element, bytes / size_of(type), write, reinterpret_cast<uint64_t>(caller));
}

}  // namespace
}  // namespace ascend_emu

#pragma GCC visibility push(default)
extern "C" {

#define ASCEND_EMU_HOOK(name, bytes, write, ...)                                      \
    void __tsan_##name(const void* pointer, ##__VA_ARGS__) {                          \
        ascend_emu::announce_raw(pointer, bytes, write, __builtin_return_address(0)); \
    }
#define ASCEND_EMU_HOOKS(bytes)                \
    ASCEND_EMU_HOOK(read##bytes, bytes, false) \
    ASCEND_EMU_HOOK(write##bytes, bytes, true)
ASCEND_EMU_HOOKS(1)
ASCEND_EMU_HOOKS(2)
ASCEND_EMU_HOOKS(4)
ASCEND_EMU_HOOKS(8)
ASCEND_EMU_HOOKS(16)
ASCEND_EMU_HOOK(read_range, bytes, false, size_t bytes)
ASCEND_EMU_HOOK(write_range, bytes, true, size_t bytes)
#undef ASCEND_EMU_HOOKS
#undef ASCEND_EMU_HOOK

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void*, void*) {}

// The flag also turns atomic operations into calls: those that guard static variables, and those of host code.
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
#define ASCEND_EMU_UPDATE(bits, name, builtin)                                                      \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* place, uint##bits##_t value, int) { \
        return __atomic_##builtin(place, value, __ATOMIC_SEQ_CST);                                  \
    }
#define ASCEND_EMU_SWAP(bits, strength)                                                                   \
    bool __tsan_atomic##bits##_compare_exchange_##strength(uint##bits##_t* place, uint##bits##_t* old,    \
                                                           uint##bits##_t value, int, int) {              \
        return __atomic_compare_exchange_n(place, old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
    }
#define ASCEND_EMU_ATOMICS(bits)                                                         \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t* place, int) {        \
        return __atomic_load_n(place, __ATOMIC_SEQ_CST);                                 \
    }                                                                                    \
    void __tsan_atomic##bits##_store(uint##bits##_t* place, uint##bits##_t value, int) { \
        __atomic_store_n(place, value, __ATOMIC_SEQ_CST);                                \
    }                                                                                    \
    ASCEND_EMU_UPDATE(bits, exchange, exchange_n)                                        \
    ASCEND_EMU_UPDATE(bits, fetch_add, fetch_add)                                        \
    ASCEND_EMU_UPDATE(bits, fetch_sub, fetch_sub)                                        \
    ASCEND_EMU_UPDATE(bits, fetch_and, fetch_and)                                        \
    ASCEND_EMU_UPDATE(bits, fetch_or, fetch_or)                                          \
    ASCEND_EMU_UPDATE(bits, fetch_xor, fetch_xor)                                        \
    ASCEND_EMU_SWAP(bits, strong)                                                        \
    ASCEND_EMU_SWAP(bits, weak)
ASCEND_EMU_ATOMICS(8)
ASCEND_EMU_ATOMICS(16)
ASCEND_EMU_ATOMICS(32)
ASCEND_EMU_ATOMICS(64)
#undef ASCEND_EMU_ATOMICS
#undef ASCEND_EMU_SWAP
#undef ASCEND_EMU_UPDATE
}
#pragma GCC visibility pop
