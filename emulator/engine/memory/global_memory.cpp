#include "global_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

#include "../options.h"
#include "../shadows/tracker.h"
#include "ascend_emu/host_abi.h"

namespace ascend_emu {
namespace {

constexpr uint64_t kGuardBytes = kAllocationSpacing / 2;
constexpr uint64_t kSpareBytes = 512u << 20;
constexpr size_t kSpareBlocks = 128;
constexpr uint64_t kLargeBytes = 8u << 20;

uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }
uint64_t mapped_bytes(uint64_t padded) { return round_up(padded, sysconf(_SC_PAGESIZE)); }

// Freed blocks stay readable until reused, as under torch_npu's caching allocator.
struct Heap {
    std::mutex mutex;
    std::map<uint64_t, Allocation> blocks;
    std::vector<Allocation> image;
    std::deque<uint64_t> spare;
    uint64_t spare_bytes = 0;

    uint64_t reuse(uint64_t mapped) {
        for (auto base = spare.begin(); base != spare.end(); ++base) {
            if (mapped_bytes(blocks[*base].padded) != mapped) continue;
            const uint64_t found = *base;
            spare.erase(base);
            spare_bytes -= mapped;
            return found;
        }
        return 0;
    }

    void trim(size_t kept) {
        while (spare.size() > kSpareBlocks || (spare_bytes > kSpareBytes && spare.size() > kept)) drop_oldest();
    }

    void drop_oldest() {
        const uint64_t base = spare.front(), mapped = mapped_bytes(blocks[base].padded);
        munmap(reinterpret_cast<void*>(base - kGuardBytes), mapped + 2 * kGuardBytes);
        spare.pop_front();
        spare_bytes -= mapped;
        blocks.erase(base);
    }
};

// The heap is never destroyed, since torch frees tensors during interpreter shutdown.
Heap& heap() {
    static Heap* instance = new Heap;
    return *instance;
}

uint64_t map_guarded(uint64_t mapped) {
    void* span = mmap(nullptr, mapped + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (span == MAP_FAILED) return 0;
    uint8_t* base = static_cast<uint8_t*>(span) + kGuardBytes;
    if (mprotect(base, mapped, PROT_READ | PROT_WRITE) == 0) return reinterpret_cast<uint64_t>(base);
    munmap(span, mapped + 2 * kGuardBytes);
    return 0;
}

}  // namespace

uint64_t poison() { return options.other_poison ? 0xda5bda5b5a5b5a5b : kPoison; }

void fill_with(void* memory, size_t bytes, uint64_t pattern) {
    auto* to = static_cast<uint8_t*>(memory);
    size_t filled = std::min(bytes, sizeof(pattern));
    std::memcpy(to, &pattern, filled);
    while (filled < bytes) {
        const size_t more = std::min({filled, bytes - filled, size_t{16384}});
        std::memcpy(to + filled, to, more);
        filled += more;
    }
}

void* allocate(size_t bytes) {
    if (options.allocation_limit && bytes > static_cast<uint64_t>(options.allocation_limit)) return nullptr;
    // torch_npu adds 32 bytes to each request and rounds it up to 512.
    const uint64_t padded = round_up(bytes + 32, 512);
    std::lock_guard lock(heap().mutex);
    // A trace names tensors by their addresses, so one that is made after a launch must not get a freed one's.
    const bool is_lazy = options.lazy_memory && padded > kLargeBytes;
    uint64_t base = options.trace || is_lazy ? 0 : heap().reuse(mapped_bytes(padded));
    if (!base) heap().trim(0);
    if (!base) base = map_guarded(mapped_bytes(padded));
    if (!base) return nullptr;
    heap().blocks[base] = {base, bytes, padded};
    if (!is_lazy) {
        // Without huge pages, page faults take most of the time that a large tensor costs.
        if (padded > kLargeBytes) madvise(reinterpret_cast<void*>(base), padded, MADV_HUGEPAGE);
        fill_with_poison(reinterpret_cast<void*>(base), padded);
    }
    forget(reinterpret_cast<uint8_t*>(base), padded, Space::GM);
    return reinterpret_cast<void*>(base);
}

// The worker recognises this wording.
void out_of_memory(size_t bytes) {
    throw std::runtime_error("the emulated NPU is out of memory (" + std::to_string(bytes) + " bytes requested)");
}

void release(void* memory) {
    if (!memory) return;
    std::lock_guard lock(heap().mutex);
    const Allocation& block = heap().blocks.at(reinterpret_cast<uint64_t>(memory));
    heap().spare.push_back(block.base);
    heap().spare_bytes += mapped_bytes(block.padded);
    // The latest stays whatever its size, since the next call is likely to ask for the same again.
    heap().trim(1);
}

Allocation allocation_near(uint64_t address) {
    std::lock_guard lock(heap().mutex);
    for (const Allocation& segment : heap().image) {
        if (address - segment.base < segment.bytes) return segment;
    }
    auto block = heap().blocks.upper_bound(address + kGuardBytes);
    if (block == heap().blocks.begin()) return {};
    const Allocation& found = (--block)->second;
    return address < found.base + found.padded + kGuardBytes ? found : Allocation{};
}

void set_image(const std::vector<Allocation>& segments) {
    std::lock_guard lock(heap().mutex);
    heap().image = segments;
}

void map_overrun(const Allocation& owner, uint64_t address, uint64_t bytes) {
    if (address >= owner.base && address + bytes <= owner.base + mapped_bytes(owner.padded)) return;
    const uint64_t page = address - address % mapped_bytes(1);
    mprotect(reinterpret_cast<void*>(page), mapped_bytes(address + bytes - page), PROT_READ | PROT_WRITE);
}

void read_global(const Allocation& owner, uint64_t address, uint8_t* to, uint64_t bytes) {
    const uint64_t begin = std::max(address, owner.base), end = std::min(address + bytes, owner.base + owner.padded);
    if (begin != address || end != address + bytes) fill_with_poison(to, bytes);
    if (begin < end) std::memcpy(to + (begin - address), reinterpret_cast<const void*>(begin), end - begin);
}

void write_global(const Allocation& owner, uint64_t address, const uint8_t* from, uint64_t bytes) {
    const uint64_t begin = std::max(address, owner.base), end = std::min(address + bytes, owner.base + owner.padded);
    if (begin < end) std::memcpy(reinterpret_cast<void*>(begin), from + (begin - address), end - begin);
}

}  // namespace ascend_emu
