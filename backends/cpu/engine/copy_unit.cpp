// The memory transfer engines: GM to UB, UB to GM, and UB to UB.
#include <cstring>

#include "convert.h"
#include "units.h"

namespace ascend_emu {
namespace {

// With no padding asked for, the bytes up to the next block repeat the burst's first element.
void load_padded(const Step& step, const Allocation& owner, uint64_t from, uint8_t* to) {
    const Instruction& in = step.instruction;
    const uint32_t size = size_of(in.a.type), left = in.burst.left * size;
    const uint32_t total =
        (left + in.burst.bytes + in.burst.right * size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    read_global(owner, from, to + left, in.burst.bytes);
    uint64_t fill = in.scalar;
    if (in.burst.left == 0 && in.burst.right == 0) std::memcpy(&fill, to, size);
    const auto pad = [&](uint32_t begin, uint32_t end) {
        for (uint32_t i = begin; i < end; ++i) to[i] = static_cast<uint8_t>(fill >> (8 * (i % size)));
    };
    pad(0, left);
    pad(left + in.burst.bytes, total);
}

template <typename T>
void store_atomically(const Step& step, const Allocation& owner, uint64_t to, const uint8_t* from) {
    const Type type = step.atomic_type;
    const uint32_t bytes = step.instruction.burst.bytes, count = bytes / size_of(type);
    std::vector<uint8_t> stored(bytes);
    std::vector<T> old(count), update(count);
    read_global(owner, to, stored.data(), bytes);
    decode(type, stored.data(), old.data(), count);
    decode(type, from, update.data(), count);
    for (uint32_t i = 0; i < count; ++i) {
        old[i] = step.atomic == Atomic::Add   ? old[i] + update[i]
                 : step.atomic == Atomic::Max ? std::max(old[i], update[i])
                                              : std::min(old[i], update[i]);
    }
    encode(type, old.data(), stored.data(), count);
    write_global(owner, to, stored.data(), bytes);
}

}  // namespace

void run_copy(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    if (step.accesses.empty()) return;
    const Allocation& owner = (in.a.global ? step.accesses.front() : step.accesses.back()).owner;
    for (uint64_t burst = 0; burst < in.burst.count; ++burst) {
        const uint64_t from = in.a.address + burst * in.a.repeat_step, to = in.dst.address + burst * in.dst.repeat_step;
        if (in.burst.padded) {
            load_padded(step, owner, from, ub.at(to));
        } else if (in.a.global) {
            read_global(owner, from, ub.at(to), in.burst.bytes);
        } else if (!in.dst.global) {
            std::memmove(ub.at(to), ub.at(from), in.burst.bytes);
        } else if (step.atomic == Atomic::None) {
            write_global(owner, to, ub.at(from), in.burst.bytes);
        } else if (is_real(step.atomic_type)) {
            store_atomically<float>(step, owner, to, ub.at(from));
        } else {
            store_atomically<int64_t>(step, owner, to, ub.at(from));
        }
    }
}

}  // namespace ascend_emu
