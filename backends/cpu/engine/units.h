// The execution units. They carry a step out on memory, and know nothing of when or whether it is safe.
#pragma once

#include <vector>

#include "step.h"

namespace ascend_emu {

class UnifiedBuffer {
public:
    void reset(uint64_t bytes, bool with_shadow);
    uint8_t* at(uint64_t address) { return memory_.data() + address; }
    uint64_t size() const { return memory_.size(); }

    // Moves the active lanes of one repeat. T is float or int64_t; the latter also carries raw bits.
    template <typename T>
    void load(const Operand& operand, uint32_t repeat, LaneMask mask, T* lanes);
    template <typename T>
    void store(const Operand& operand, uint32_t repeat, LaneMask mask, const T* lanes, bool widened = false);

private:
    std::vector<uint8_t> memory_;
    // The unrounded value behind each half. It counts only while it still rounds to what memory holds.
    std::vector<float> shadow_;
};

void run_copy(const Step& step, UnifiedBuffer& ub);
void run_reduction(const Step& step, UnifiedBuffer& ub);
// False if a Gather offset leads outside UB.
bool run_lanes(const Step& step, UnifiedBuffer& ub);

// Whether the device's result is known to differ from ours by more than rounding.
bool is_approximated(Op op);

}  // namespace ascend_emu
