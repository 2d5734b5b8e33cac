#include "core_memory.h"

#include <sys/mman.h>

#include <cstring>
#include <mutex>
#include <vector>

#include "global_memory.h"
#include "../options.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ascend_emu {
namespace {

constexpr size_t kStackGuardBytes = 256u << 10;
constexpr size_t kDirtyStackBytes = 32u << 10;

std::mutex seats_mutex;
std::vector<Seat*> idle_seats;

}  // namespace

Seat::Seat() {
    void* span =
        mmap(nullptr, 2 * kCoreMemoryBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (span == MAP_FAILED) throw std::bad_alloc();
    memory_ = static_cast<uint8_t*>(span) + (-reinterpret_cast<uint64_t>(span) & (kCoreMemoryBytes - 1));
    madvise(span, 2 * kCoreMemoryBytes, MADV_NOHUGEPAGE);
    mprotect(stack() - kStackGuardBytes, kStackGuardBytes, PROT_NONE);
}

Seat::Loan Seat::take() {
    Loan seat;
    {
        std::lock_guard lock(seats_mutex);
        seat.reset(idle_seats.empty() ? new Seat : idle_seats.back());
        if (!idle_seats.empty()) idle_seats.pop_back();
    }
#ifdef __SANITIZE_ADDRESS__
    // A kernel that faulted never returned from its frames.
    __asan_unpoison_memory_region(seat->stack(), kStackBytes);
#endif
    fill_with_poison(seat->ub(), options.ub_bytes);
    std::memset(seat->ub() + kHidden, 0, kHiddenWork - kHidden);
    // Otherwise a member that the kernel never sets would inherit the previous core's value.
    fill_with_poison(seat->stack() + kStackBytes - kDirtyStackBytes, kDirtyStackBytes);
    return seat;
}

void Seat::Return::operator()(Seat* seat) const {
    std::lock_guard lock(seats_mutex);
    idle_seats.push_back(seat);
}

}  // namespace ascend_emu
