#include "core_memory.h"

#include <sys/mman.h>

#include <mutex>
#include <vector>

#include "global_memory.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ascend_emu {
namespace {

constexpr size_t kStackGuardBytes = 256u << 10;
constexpr size_t kPoisonedStackBytes = 32u << 10;

std::mutex idle_mutex;
std::vector<CoreMemory*> idle_memories;

}  // namespace

CoreMemory::CoreMemory() {
    void* span =
        mmap(nullptr, 2 * kCoreMemoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (span == MAP_FAILED) throw std::bad_alloc();
    memory_ = static_cast<uint8_t*>(span) + (-reinterpret_cast<uint64_t>(span) & (kCoreMemoryBytes - 1));
    madvise(span, 2 * kCoreMemoryBytes, MADV_NOHUGEPAGE);
    mprotect(stack() - kStackGuardBytes, kStackGuardBytes, PROT_NONE);
}

CoreMemory::Lease CoreMemory::take() {
    Lease memory;
    {
        std::lock_guard lock(idle_mutex);
        memory.reset(idle_memories.empty() ? new CoreMemory : idle_memories.back());
        if (!idle_memories.empty()) idle_memories.pop_back();
    }
#ifdef __SANITIZE_ADDRESS__
    // A kernel that faulted never returned from its frames.
    __asan_unpoison_memory_region(memory->stack(), kStackBytes);
#endif

    // Otherwise a member that the kernel never sets would inherit the previous core's value.
    fill_with_poison(memory->stack() + kStackBytes - kPoisonedStackBytes, kPoisonedStackBytes);
    return memory;
}

void CoreMemory::Return::operator()(CoreMemory* memory) const {
    std::lock_guard lock(idle_mutex);
    idle_memories.push_back(memory);
}

}  // namespace ascend_emu
