#include "unseen_stores.h"

#include <cstring>

namespace ascend_emu {
namespace {

// Copying this much costs a launch a few microseconds.
constexpr uint64_t kSampleBytes = 32u << 10;

}  // namespace

void UnseenStores::watch(const std::vector<Value>& arguments) {
    for (const Value& argument : arguments) {
        const auto address = reinterpret_cast<uint64_t>(argument.pointer);
        const Allocation owner = argument.kind == Value::Pointer ? allocation_near(address) : Allocation{};
        if (address - owner.base >= owner.bytes) continue;
        const auto keep = [&](uint64_t begin, uint64_t end) {
            samples_.push_back(
                {owner.base, begin, {reinterpret_cast<const uint8_t*>(begin), reinterpret_cast<const uint8_t*>(end)}});
        };
        const uint64_t end = owner.base + owner.bytes, head_end = std::min(end, address + kSampleBytes);
        keep(address, head_end);
        if (head_end < end) keep(std::max(head_end, end - kSampleBytes), end);
    }
}

void UnseenStores::Sample::update(const Region& written) {
    const uint64_t end = address + bytes.size();
    if (!written.touches(address, end)) return;
    const uint64_t first_end = written.address + written.bytes;
    uint64_t run = address < first_end ? 0 : (address - first_end) / written.step;
    for (; run < written.count && written.address + run * written.step < end; ++run) {
        const uint64_t start = written.address + run * written.step;
        const uint64_t from = std::max(start, address), to = std::min(start + written.bytes, end);
        if (from < to) std::memcpy(&bytes[from - address], reinterpret_cast<const void*>(from), to - from);
    }
}

void UnseenStores::ignore(const Region& region) {
    for (Sample& sample : samples_) sample.update(region);
}

bool UnseenStores::happened(const GmLog& log) {
    for (Sample& sample : samples_) {
        const auto logged = log.tensors().find(sample.allocation);
        if (logged != log.tensors().end() && logged->second.written) {
            for (const GmAccess& access : logged->second.accesses) {
                if (access.write) sample.update(access.region);
            }
        }
        if (std::memcmp(sample.bytes.data(), reinterpret_cast<const void*>(sample.address), sample.bytes.size()))
            return true;
    }
    return false;
}

}  // namespace ascend_emu
