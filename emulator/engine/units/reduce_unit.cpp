// The vector unit's reductions. Within a repeat, sums form a tree of adjacent pairs.
#include "arithmetic.h"
#include "mover.h"
#include "passes.h"
#include "simd.h"

namespace ascend_emu {
namespace {

class Reducer {
public:
    Reducer(const Step& step, LocalMemories& memory)
        : step_(step),
          in_(step.instruction),
          memory_(memory),
          fold_(in_.parameters.reduction.fold),
          result_(in_.parameters.reduction.result),
          size_(size_of(in_.a.type)),
          group_(group_lanes(step)) {}

    void run(const Pass& pass) {
        const float* lanes = fetch_reals(memory_, in_.a, pass, fetched_);
        const uint32_t groups = (pass.lanes + group_ - 1) / group_;
        const float* results = fold_groups(padded(lanes, pass, groups * group_), groups * group_, group_);
        if (pass.dense && gives_plain_floats()) return put_floats(pass, results, groups);
        if (in_.op == Op::ReduceAll && is_tracking()) announce_parts(pass, lanes, 0, pass.lanes);
        for (uint32_t number = 0; number < groups; ++number) {
            const uint32_t first = number * group_, end = std::min(first + group_, pass.lanes);
            // A group with no active lane leaves its result as it was.
            if (!pass.dense && !(pass.mask >> first & first_lanes(group_))) continue;
            Winner winner{results[number]};
            const bool is_best = fold_ != Fold::Sum && beats(winner.value, best_);
            const bool needs_lane = in_.op != Op::ReduceAll && (result_ != FoldResult::Value || is_tracking());
            if (fold_ != Fold::Sum && (is_best || needs_lane)) winner = find(winner.value, lanes, pass, first, end);
            if (is_best) best_ = winner;
            if (in_.op == Op::ReduceAll) {
                per_repeat_.push_back(winner.value);
                continue;
            }
            const uint64_t repeat = pass.repeat + first / step_.coverage.lanes, within = first % step_.coverage.lanes;
            if (is_tracking()) announce_parts(pass, lanes, first, end);
            winner.index %= step_.coverage.lanes;
            put_result(in_.dst.address + repeat * in_.dst.repeat_step + within / group_ * size_, winner);
        }
    }

    void finish() {
        if (in_.op == Op::ReduceAll) {
            fill_work();
            if (fold_ == Fold::Sum) best_.value = total();
            put_result(in_.dst.address, best_);
        }
        // A total sum, and the extreme of whole repeats, are left in a register as well.
        if (in_.op == Op::ReduceAll || (in_.op == Op::ReduceRepeat && fold_ != Fold::Sum)) fill_register();
    }

private:
    struct Winner {
        float value = 0;
        uint32_t index = 0;
        Element place = {};
        bool found = false;
    };

    // The results of blocks and pairs have no index, and none of them goes into a register.
    bool gives_plain_floats() const {
        const bool is_partial = in_.op == Op::ReduceBlock || in_.op == Op::ReducePair;
        return is_partial && result_ == FoldResult::Value && in_.a.type == Type::F32 && !is_tracking();
    }

    void put_floats(const Pass& pass, const float* results, uint32_t groups) {
        const uint32_t per_repeat = step_.coverage.lanes / group_;
        for (uint32_t done = 0; done < groups; done += per_repeat) {
            const uint64_t address = in_.dst.address + (pass.repeat + done / per_repeat) * in_.dst.repeat_step;
            std::memcpy(memory_.at(in_.dst, address), results + done, std::min(per_repeat, groups - done) * size_);
        }
    }

    void fill_register() {
        const Element result{fold_ == Fold::Sum ? kSumRegister : kExtremeRegister, in_.dst.type, Space::Hidden};
        encode(in_.dst.type, &best_.value, memory_.at(result), 1);
        put_element(memory_.at(result), 1, best_.index);
        if (!is_tracking()) return;
        announce_move(step_.actor, span_of(result), in_.op == Op::ReduceAll ? span_of(in_.dst) : span_of(best_.place));
    }

    Span span_of(const Element& element) const { return memory_.span(element, element.address, 1); }

    // Ties keep the earlier index, and NaN wins.
    bool beats(float value, const Winner& best) const {
        if (!best.found || best.value != best.value) return !best.found;
        return !(fold_ == Fold::Max ? value <= best.value : value >= best.value);
    }

    Winner find(float value, const float* lanes, const Pass& pass, uint32_t lane, uint32_t end) const {
        const auto is_it = [&] {
            return (pass.dense || pass.mask >> lane & 1) && (lanes[lane] == value || lanes[lane] != lanes[lane]);
        };
        while (lane + 1 < end && !is_it()) ++lane;
        const auto index = static_cast<uint32_t>(pass.repeat * step_.coverage.lanes + lane);
        return {value, index, element_of(in_.a, address_of(in_.a, pass, lane)), true};
    }

    const float* padded(const float* lanes, const Pass& pass, uint32_t count) {
        if (count == pass.lanes && (pass.dense || is_prefix(pass.mask))) return lanes;
        const float neutral = fold_ == Fold::Sum ? -0.0f : fold_ == Fold::Max ? -INFINITY : INFINITY;
        std::copy_n(lanes, pass.lanes, levels_[1]);
        std::fill(levels_[1] + pass.lanes, levels_[1] + count, neutral);
        if (pass.dense || is_prefix(pass.mask)) return levels_[1];
        for (uint32_t i = 0; i < pass.lanes; ++i) {
            if (!(pass.mask >> i & 1)) levels_[1][i] = neutral;
        }
        return levels_[1];
    }

    const float* fold_groups(const float* values, size_t count, uint32_t group) {
        for (int level = 0; group > 1; level ^= 1, group /= 2) {
            float* __restrict out = levels_[level];
            count /= 2;
            vectorised([=, fold = fold_] {
                if (fold == Fold::Sum) {
                    for (size_t i = 0; i < count; ++i) out[i] = values[2 * i] + values[2 * i + 1];
                } else if (fold == Fold::Max) {
                    for (size_t i = 0; i < count; ++i) out[i] = larger(values[2 * i], values[2 * i + 1]);
                } else {
                    for (size_t i = 0; i < count; ++i) out[i] = smaller(values[2 * i], values[2 * i + 1]);
                }
            });
            round_results(out, count);
            values = out;
        }
        return values;
    }

    void round_results(float* values, size_t count) const {
        if (step_.settings.saturate_floats) saturate(in_.a.type, values, count);
        if (fold_ == Fold::Sum && !step_.keeps_float32) round_to(in_.a.type, values, count);
    }

    // Without a work buffer, repeats are added in sequence. The accumulator's width is undocumented; float blames
    // least.
    float total() {
        std::vector<float>& sums = per_repeat_;
        if (in_.c.type == Type::None) {
            float sum = -0.0f;
            for (const float part : sums) sum += part;
            round_results(&sum, 1);
            return sum;
        }
        for (size_t count = sums.size(); count > 1; count = (count + 1) / 2) {
            for (size_t i = 0; i < count; i += 2) {
                sums[i / 2] = i + 1 < count ? sums[i] + sums[i + 1] : sums[i];
                round_results(&sums[i / 2], 1);
            }
        }
        return sums[0];
    }

    void fill_work() {
        if (in_.c.type == Type::None) return;
        const uint32_t width = fold_ == Fold::Sum ? 1 : 2, count = width * per_repeat_.size();
        std::memset(memory_.at(in_.c), 0, count * size_);
        for (size_t i = 0; i < per_repeat_.size(); ++i)
            encode(in_.c.type, &per_repeat_[i], memory_.at(in_.c, in_.c.address + i * width * size_), 1);
        // The winner's shadow may lie there, and must first be put aside.
        if (is_tracking() && best_.found) {
            const Element aside{kExtremeRegister, in_.a.type, Space::Hidden};
            announce_move(step_.actor, span_of(aside), span_of(best_.place));
            best_.place = aside;
        }
        if (is_tracking()) announce_fill(step_.actor, in_.op, memory_.span(in_.c, in_.c.address, count));
    }

    // An index is stored as raw integer bits.
    void put_result(uint64_t address, Winner winner) {
        const bool index_first = result_ == FoldResult::IndexValue, only_index = result_ == FoldResult::Index;
        const uint64_t value_at = address + (index_first ? size_ : 0),
                       index_at = address + (index_first || only_index ? 0 : size_);
        keep_unrounded(step_, memory_, value_at, &winner.value, 1);
        if (is_tracking()) {
            round_to(in_.dst.type, &winner.value, 1);
            Flow flow{Flow::Fold, op_of(fold_), memory_.span(in_.dst, address, fold_bytes(in_, 1) / size_)};
            if (winner.found) flow.from[0] = span_of(winner.place);
            flow.results = index_first || only_index ? nullptr : &winner.value;
            announce(step_.actor, flow);
        }
        if (!only_index) encode(in_.dst.type, &winner.value, memory_.at(in_.dst, value_at), 1);
        if (result_ != FoldResult::Value)
            std::memcpy(memory_.at(in_.dst, index_at), &winner.index, only_index ? 4 : size_);
    }

    void announce_parts(const Pass& pass, const float* lanes, uint32_t begin, uint32_t end) const {
        for_each_run(step_, pass, [&](uint32_t first, uint32_t count) {
            const uint32_t from = std::max(first, begin), to = std::min(first + count, end);
            if (from < to)
                announce(step_.actor, {Flow::Part,
                                       fold_ == Fold::Sum ? Op::Add : Op::Max,
                                       {},
                                       {memory_.span(in_.a, address_of(in_.a, pass, from), to - from)},
                                       {lanes + from}});
        });
    }

    const Step& step_;
    const Instruction& in_;
    LocalMemories& memory_;
    const Fold fold_;
    const FoldResult result_;
    const uint32_t size_, group_;
    Winner best_;
    std::vector<float> per_repeat_;
    alignas(64) float fetched_[kChunk];
    alignas(64) float levels_[2][kChunk];
};

}  // namespace

void run_reduction(const Step& step, LocalMemories& memory) {
    if (step.coverage.repeats == 0) return;
    if (!is_real(step.instruction.a.type)) return run_integer_reduction(step, memory);
    Reducer reducer(step, memory);
    for_each_pass(step.coverage, step.coverage.is_dense(step.instruction.a),
                  [&](const Pass& pass) { reducer.run(pass); });
    reducer.finish();
}

}  // namespace ascend_emu
