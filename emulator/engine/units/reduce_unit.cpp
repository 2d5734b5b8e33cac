// The vector unit's reductions. Within a repeat, sums form a tree of adjacent pairs.
#include "arithmetic.h"
#include "passes.h"
#include "simd.h"

namespace ascend_emu {
namespace {

class Reducer {
public:
    Reducer(const Step& step, UnifiedBuffer& ub)
        : step_(step),
          in_(step.instruction),
          ub_(ub),
          fold_(static_cast<Fold>(in_.mode)),
          size_(size_of(in_.a.type)),
          group_(in_.op == Op::ReducePair    ? 2
                 : in_.op == Op::ReduceBlock ? kBlockBytes / size_
                                             : step.coverage.lanes) {}

    void run(const Pass& pass) {
        const float* lanes = fetch_reals(ub_, in_.a, pass, fetched_);
        const uint32_t groups = (pass.lanes + group_ - 1) / group_;
        const float* results = fold_groups(padded(lanes, pass, groups * group_), groups * group_, group_);
        if (in_.op == Op::ReduceAll && is_tracking()) announce_parts(pass, lanes, 0, pass.lanes);
        for (uint32_t number = 0; number < groups; ++number) {
            const uint32_t first = number * group_, end = std::min(first + group_, pass.lanes);
            // A group with no active lane leaves its result as it was.
            if (!pass.dense && !(pass.mask >> first & first_lanes(group_))) continue;
            Winner winner{results[number]};
            const bool is_best = fold_ != Fold::Sum && beats(winner.value, best_);
            const bool needs_lane = in_.op != Op::ReduceAll && (in_.result != FoldResult::Value || is_tracking());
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
        if (fold_ == Fold::Sum ? in_.op != Op::ReduceAll : in_.op < Op::ReduceRepeat) return;
        const uint32_t place = fold_ == Fold::Sum ? kSumRegister : kExtremeRegister;
        encode(in_.dst.type, &best_.value, ub_.at(place), 1);
        put_element(ub_.at(place), 1, best_.index);
        const Span result{ub_.at(place), in_.dst.type, 1, false, kHiddenSlot};
        if (is_tracking())
            announce_move(
                step_.actor, result,
                in_.op == Op::ReduceAll ? ub_.span(in_.dst, in_.dst.address, 1) : ub_.span(in_.a, best_.address, 1));
    }

private:
    struct Winner {
        float value = 0;
        uint32_t index = 0;
        uint64_t address = 0;
        bool found = false;
    };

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
        return {value, static_cast<uint32_t>(pass.repeat * step_.coverage.lanes + lane), address_of(in_.a, pass, lane),
                true};
    }

    const float* padded(const float* lanes, const Pass& pass, uint32_t count) {
        if (count == pass.lanes && (pass.dense || is_prefix(pass.mask))) return lanes;
        const float neutral = fold_ == Fold::Sum ? -0.0f : fold_ == Fold::Max ? -INFINITY : INFINITY;
        std::copy_n(lanes, pass.lanes, levels_[1]);
        std::fill(levels_[1] + pass.lanes, levels_[1] + count, neutral);
        for (uint32_t i = 0; !pass.dense && !is_prefix(pass.mask) && i < pass.lanes; ++i) {
            if (!(pass.mask >> i & 1)) levels_[1][i] = neutral;
        }
        return levels_[1];
    }

    const float* fold_groups(const float* values, size_t count, uint32_t group) {
        for (int level = 0; group > 1; level ^= 1, group /= 2) {
            float* __restrict out = levels_[level];
            count /= 2;
            vectorised([=, fold = fold_] {
                for (size_t i = 0; fold == Fold::Sum && i < count; ++i) out[i] = values[2 * i] + values[2 * i + 1];
                for (size_t i = 0; fold == Fold::Max && i < count; ++i)
                    out[i] = larger(values[2 * i], values[2 * i + 1]);
                for (size_t i = 0; fold == Fold::Min && i < count; ++i)
                    out[i] = smaller(values[2 * i], values[2 * i + 1]);
            });
            round_results(out, count);
            values = out;
        }
        return values;
    }

    void round_results(float* values, size_t count) const {
        if (step_.settings.saturate_floats) saturate(in_.a.type, values, count);
        if (fold_ == Fold::Sum && !step_.widened) round_to(in_.a.type, values, count);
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
        std::memset(ub_.at(in_.c.address), 0, count * size_);
        for (size_t i = 0; i < per_repeat_.size(); ++i)
            encode(in_.c.type, &per_repeat_[i], ub_.at(in_.c.address + i * width * size_), 1);
        // The winner's shadow may lie there, and must first be put aside.
        if (is_tracking() && best_.found) {
            announce_move(step_.actor, {ub_.at(kExtremeRegister), in_.a.type, 1, false, kHiddenSlot},
                          ub_.span(in_.a, best_.address, 1));
            best_.address = kExtremeRegister;
        }
        if (is_tracking()) announce_fill(step_.actor, in_.op, ub_.span(in_.c, in_.c.address, count));
    }

    // An index is stored as raw integer bits.
    void put_result(uint64_t address, Winner winner) {
        const bool index_first = in_.result == FoldResult::IndexValue, only_index = in_.result == FoldResult::Index;
        const uint64_t value_at = address + (index_first ? size_ : 0),
                       index_at = address + (index_first || only_index ? 0 : size_);
        keep_unrounded(step_, ub_, value_at, &winner.value, 1);
        if (is_tracking()) {
            round_to(in_.dst.type, &winner.value, 1);
            const Op op = fold_ == Fold::Sum ? Op::Add : fold_ == Fold::Max ? Op::Max : Op::Min;
            Flow flow{Flow::Fold, op, ub_.span(in_.dst, address, fold_bytes(in_, 1) / size_)};
            if (winner.found)
                flow.from[0] = ub_.span(winner.address < kHidden ? in_.a : Operand{{0, in_.a.type}}, winner.address, 1);
            flow.results = index_first || only_index ? nullptr : &winner.value;
            announce(step_.actor, flow);
        }
        if (!only_index) encode(in_.dst.type, &winner.value, ub_.at(value_at), 1);
        if (in_.result != FoldResult::Value) std::memcpy(ub_.at(index_at), &winner.index, only_index ? 4 : size_);
    }

    void announce_parts(const Pass& pass, const float* lanes, uint32_t begin, uint32_t end) const {
        for_each_run(step_, pass, [&](uint32_t first, uint32_t count) {
            const uint32_t from = std::max(first, begin), to = std::min(first + count, end);
            if (from < to)
                announce(step_.actor, {Flow::Part,
                                       fold_ == Fold::Sum ? Op::Add : Op::Max,
                                       {},
                                       {ub_.span(in_.a, address_of(in_.a, pass, from), to - from)},
                                       {lanes + from}});
        });
    }

    const Step& step_;
    const Instruction& in_;
    UnifiedBuffer& ub_;
    const Fold fold_;
    const uint32_t size_, group_;
    Winner best_;
    std::vector<float> per_repeat_;
    alignas(64) float fetched_[kChunk];
    alignas(64) float levels_[2][kChunk];
};

}  // namespace

void run_reduction(const Step& step, UnifiedBuffer& ub) {
    if (step.coverage.repeats == 0) return;
    Reducer reducer(step, ub);
    for_each_pass(step.coverage, step.coverage.is_dense(step.instruction.a),
                  [&](const Pass& pass) { reducer.run(pass); });
    reducer.finish();
}

}  // namespace ascend_emu
