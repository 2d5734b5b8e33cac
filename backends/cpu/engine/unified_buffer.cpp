#include <type_traits>

#include "convert.h"
#include "units.h"

namespace ascend_emu {
namespace {

// Calls visit(address, first lane, lanes) for each run of active lanes that is contiguous in memory.
template <typename Visit>
void for_each_run(const Operand& operand, uint32_t repeat, LaneMask mask, Visit visit) {
    const uint64_t start = operand.address + repeat * operand.repeat_step;
    const uint32_t extent = extent_of(mask), size = size_of(operand.type), per_block = kBlockBytes / size;
    if (operand.block_step == kBlockBytes && (mask & (mask + 1)) == 0) return visit(start, 0, extent);
    for (uint32_t lane = 0; lane < extent;) {
        uint32_t end = lane;
        while (end < extent && (mask >> end & 1) && end / per_block == lane / per_block) ++end;
        if (end > lane)
            visit(start + lane / per_block * operand.block_step + lane % per_block * size, lane, end - lane);
        lane = std::max(end, lane + 1);
    }
}

}  // namespace

void UnifiedBuffer::reset(uint64_t bytes, bool with_shadow) {
    memory_.resize(bytes);
    fill_with_dirt(memory_.data(), bytes);
    shadow_.assign(with_shadow ? bytes / 2 : 0, __builtin_nanf(""));
}

template <typename T>
void UnifiedBuffer::load(const Operand& operand, uint32_t repeat, LaneMask mask, T* lanes) {
    for_each_run(operand, repeat, mask, [&](uint64_t address, uint32_t first, uint32_t count) {
        decode(operand.type, at(address), lanes + first, count);
        if constexpr (std::is_same_v<T, float>) {
            if (shadow_.empty() || operand.type != Type::F16) return;
            for (uint32_t i = 0; i < count; ++i) {
                const float wide = shadow_[address / 2 + i];
                if (round_to_half(wide) == lanes[first + i]) lanes[first + i] = wide;
            }
        }
    });
}

template <typename T>
void UnifiedBuffer::store(const Operand& operand, uint32_t repeat, LaneMask mask, const T* lanes,
                          [[maybe_unused]] bool widened) {
    for_each_run(operand, repeat, mask, [&](uint64_t address, uint32_t first, uint32_t count) {
        encode(operand.type, lanes + first, at(address), count);
        if constexpr (std::is_same_v<T, float>) {
            if (shadow_.empty() || operand.type != Type::F16) return;
            for (uint32_t i = 0; i < count; ++i)
                shadow_[address / 2 + i] = widened ? lanes[first + i] : __builtin_nanf("");
        }
    });
}

template void UnifiedBuffer::load(const Operand&, uint32_t, LaneMask, float*);
template void UnifiedBuffer::load(const Operand&, uint32_t, LaneMask, int64_t*);
template void UnifiedBuffer::store(const Operand&, uint32_t, LaneMask, const float*, bool);
template void UnifiedBuffer::store(const Operand&, uint32_t, LaneMask, const int64_t*, bool);

}  // namespace ascend_emu
