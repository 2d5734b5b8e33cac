// The execution units. They carry a step out on memory, and know nothing of when or whether it is safe.
#pragma once

#include <vector>

#include "../shadows/tracker.h"
#include "../core/step.h"

namespace ascend_emu {

class UnifiedBuffer {
public:
    UnifiedBuffer(uint8_t* memory, uint64_t bytes, bool widening)
        : unrounded(widening ? bytes / 2 : 0, __builtin_nanf("")), memory_(memory), bytes_(bytes) {}

    uint8_t* at(uint64_t address) const { return memory_ + address; }
    uint64_t size() const { return bytes_; }
    Span span(const Element& first, uint64_t address, uint32_t count) const {
        return {at(address), first.type, count, false, first.slot};
    }

    // For "what if" runs, the value behind each half. It counts only while it still rounds to what memory holds.
    std::vector<float> unrounded;

private:
    uint8_t* memory_;
    uint64_t bytes_;
};

// False if an offset of a gather leads outside UB.
bool run_step(const Step& step, UnifiedBuffer& ub);
// Changes every real element that the step has written to UB, by differing amounts.
void disturb(const Step& step, UnifiedBuffer& ub);
// How many elements a GatherMask will keep.
uint64_t count_kept(const Step& step, const UnifiedBuffer& ub);

void run_copy(const Step& step, UnifiedBuffer& ub);
void run_lanes(const Step& step, UnifiedBuffer& ub);
void run_reduction(const Step& step, UnifiedBuffer& ub);
void run_sort(const Step& step, UnifiedBuffer& ub);

}  // namespace ascend_emu
