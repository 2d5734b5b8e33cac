#include "unit_flags.h"

#include "core.h"

namespace ascend_emu {

template <typename Visit>
void UnitFlags::for_each_bit(const Step& step, Visit visit) {
    bits_.resize(core_.memories[Space::L0C].size() / kSumFractalBytes);
    const bool writes = step.instruction.op == Op::Mmad;
    for (const Access& access : step.accesses) {
        if (access.space != Space::L0C || access.write != writes) continue;
        const Region& region = access.region;
        for (uint64_t run = 0, at = region.address; run < region.count; ++run, at += region.step) {
            for (uint64_t bit = at / kSumFractalBytes; bit * kSumFractalBytes < at + region.bytes; ++bit)
                visit(bits_[bit]);
        }
    }
}

// The flip is taken to come from an earlier instruction, so a bit that is not yet right never will be.
void UnitFlags::await(const Step& step) {
    const bool is_mmad = step.instruction.op == Op::Mmad;
    uint64_t needed = 0;
    for_each_bit(step, [&](const Bit& bit) {
        if (bit.is_set == is_mmad)
            core_.fault(is_mmad ? "unit-flag-still-set" : "unit-flag-never-set", step.site, Json::object(), bit.site);
        needed = std::max(needed, bit.flip);
    });
    Flips& flips = is_mmad ? clears_ : sets_;
    const Flag flag = is_mmad ? Flag{Pipe::FIX, Pipe::M, kUnitFlag} : Flag{Pipe::M, Pipe::FIX, kUnitFlag};
    for (; flips.awaited < needed; ++flips.awaited) core_.wait_flag(flag, kNoSite);
}

void UnitFlags::flip(const Step& step) {
    const bool is_mmad = step.instruction.op == Op::Mmad;
    if (step.matrix.unit_flag != UnitFlag::Flip) return for_each_bit(step, [&](Bit& bit) { bit.site = step.site; });
    const uint64_t number = ++(is_mmad ? sets_ : clears_).made;
    for_each_bit(step, [&](Bit& bit) { bit = {is_mmad, number, step.site}; });
    core_.set_flag({step.pipe, is_mmad ? Pipe::FIX : Pipe::M, kUnitFlag}, kNoSite);
}

SiteId UnitFlags::left_set() const {
    const auto found = std::find_if(bits_.begin(), bits_.end(), [](const Bit& bit) { return bit.is_set; });
    return found == bits_.end() ? kNoSite : found->site;
}

}  // namespace ascend_emu
