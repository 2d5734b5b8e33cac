// Reductions of integers, which Ascend 950 has. Sums wrap in the type of the destination, and so need no order.
#include <utility>

#include "passes.h"

namespace ascend_emu {
namespace {

class IntegerReducer {
public:
    IntegerReducer(const Step& step, LocalMemories& memory)
        : step_(step), in_(step.instruction), memory_(memory), reduction_(in_.parameters.reduction) {}

    void run(const Pass& pass) {
        const uint32_t group = group_lanes(step_);
        for (uint32_t first = 0; first < pass.lanes; first += group) {
            for (uint32_t lane = first; lane < std::min(first + group, pass.lanes); ++lane) {
                if (pass.mask >> lane & 1) take(pass, lane);
            }
            if (in_.op != Op::ReduceAll)
                put(in_.dst.address + pass.repeat * in_.dst.repeat_step + first / group * size_of(in_.dst.type));
        }
    }

    void put(uint64_t address) {
        if (!std::exchange(has_any_, false)) return;
        const uint32_t size = size_of(in_.dst.type);
        const uint32_t count = std::max(1u, fold_bytes(in_, 1) / size);
        const Flow fold{Flow::Fold, op_of(reduction_.fold), memory_.span(in_.dst, address, count)};
        announce(step_.actor, fold);
        uint8_t* to = memory_.at(in_.dst, address);
        if (reduction_.result == FoldResult::Index) return put_element(to, 0, static_cast<uint32_t>(index_));
        const bool index_first = reduction_.result == FoldResult::IndexValue;
        std::memcpy(to + (index_first ? size : 0), &value_, size);
        if (reduction_.result != FoldResult::Value) std::memcpy(to + (index_first ? 0 : size), &index_, size);
    }

private:
    void take(const Pass& pass, uint32_t lane) {
        const Span element = memory_.span(in_.a, address_of(in_.a, pass, lane), 1);
        int64_t value;
        decode(in_.a.type, element.at, &value, 1);
        const float as_real = value;
        if (is_tracking()) announce(step_.actor, {Flow::Part, Op::Max, {}, {element}, {&as_real}});
        if (reduction_.fold == Fold::Sum) {
            value_ = (has_any_ ? static_cast<uint64_t>(value_) : 0) + value;
        } else if (!has_any_ || (reduction_.fold == Fold::Max ? is_less(value_, value) : is_less(value, value_))) {
            value_ = value;
            index_ = lane + (in_.op == Op::ReduceAll ? pass.repeat * step_.coverage.lanes : 0);
        }
        has_any_ = true;
    }

    bool is_less(int64_t a, int64_t b) const {
        return in_.a.type == Type::U64 ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b) : a < b;
    }

    const Step& step_;
    const Instruction& in_;
    LocalMemories& memory_;
    const Reduction reduction_;
    int64_t value_ = 0, index_ = 0;
    bool has_any_ = false;
};

}  // namespace

void run_integer_reduction(const Step& step, LocalMemories& memory) {
    IntegerReducer reducer(step, memory);
    for_each_pass(step.coverage, false, [&](const Pass& pass) { reducer.run(pass); });
    if (step.instruction.op == Op::ReduceAll) reducer.put(step.instruction.dst.address);
}

}  // namespace ascend_emu
