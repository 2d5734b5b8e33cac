#include "undo.h"

#include <cstring>
#include <thread>

namespace ascend_emu {
namespace {

constexpr uint64_t kSmallBytes = 64u << 10;
constexpr uint64_t kUndoPageBytes = 16u << 10;

uint8_t* memory_at(uint64_t address) { return reinterpret_cast<uint8_t*>(address); }

}  // namespace

Undo::Undo(const std::vector<Value>& arguments, const CodeRange& code, bool marks_addresses) : marked_(arguments) {
    small_[code.variables].assign(memory_at(code.variables), memory_at(code.variables_end));
    for (Value& argument : marked_) {
        const auto address = reinterpret_cast<uint64_t>(argument.pointer);
        const Allocation owner = argument.kind == Value::Pointer ? allocation_near(address) : Allocation{};
        if (!owner.base) continue;
        if (owner.padded <= kSmallBytes) {
            small_[owner.base].assign(memory_at(owner.base), memory_at(owner.base + owner.padded));
            continue;
        }
        large_[owner.base] = {owner.padded, std::vector<Page>((owner.padded + kUndoPageBytes - 1) / kUndoPageBytes)};
        if (marks_addresses) argument.pointer = memory_at(address | kAddressMark);
    }
}

Region Undo::save(const Allocation& owner, const Region& region) {
    const auto found = large_.find(owner.base);
    if (found == large_.end()) return small_.count(owner.base) ? Region{owner.base, owner.padded} : Region{};
    if (!Region{owner.base, owner.padded}.covers(region)) return {};
    const uint64_t first = (region.address - owner.base) / kUndoPageBytes,
                   last = (region.end() - 1 - owner.base) / kUndoPageBytes;
    for (uint64_t number = first; number <= last; ++number) {
        Page& page = found->second.pages[number];
        Page::State state = page.state.load(std::memory_order_acquire);
        if (state == Page::Unsaved && page.state.compare_exchange_strong(state, Page::Saving)) {
            const uint8_t* data = memory_at(owner.base + number * kUndoPageBytes);
            const uint64_t bytes = std::min(kUndoPageBytes, owner.padded - number * kUndoPageBytes);
            std::memcpy(&page.repeated, data, sizeof(page.repeated));
            if (std::memcmp(data, data + sizeof(page.repeated), bytes - sizeof(page.repeated)) != 0) {
                page.copy.reset(new uint8_t[bytes]);
                std::memcpy(page.copy.get(), data, bytes);
            }
            page.state.store(Page::Saved, std::memory_order_release);
        }
        while (page.state.load(std::memory_order_acquire) != Page::Saved) std::this_thread::yield();
    }
    return {owner.base + first * kUndoPageBytes, (last - first + 1) * kUndoPageBytes};
}

bool Undo::missed_a_write(const GmLog& log) const {
    return std::any_of(small_.begin(), small_.end(), [&log](const auto& entry) {
        const auto& [base, saved] = entry;
        const auto logged = log.tensors().find(base);
        return (logged == log.tensors().end() || !logged->second.written) &&
               !std::equal(saved.begin(), saved.end(), memory_at(base));
    });
}

void Undo::restore() const {
    for (const auto& [base, saved] : small_) std::copy(saved.begin(), saved.end(), memory_at(base));
    for (const auto& [base, tensor] : large_) {
        for (uint64_t number = 0; number < tensor.pages.size(); ++number) {
            const Page& page = tensor.pages[number];
            if (page.state != Page::Saved) continue;
            uint8_t* data = memory_at(base + number * kUndoPageBytes);
            const uint64_t bytes = std::min(kUndoPageBytes, tensor.bytes - number * kUndoPageBytes);
            if (page.copy) {
                std::memcpy(data, page.copy.get(), bytes);
            } else {
                fill_with(data, bytes, page.repeated);
            }
        }
    }
}

}  // namespace ascend_emu
