// The vector unit's lane-by-lane instructions.
#include "arithmetic.h"
#include "passes.h"

namespace ascend_emu {
namespace {

class LaneUnit {
public:
    LaneUnit(const Step& step, LocalMemories& memory)
        : step_(step),
          in_(step.instruction),
          memory_(memory),
          takes_scalar_(has_trait(in_.op, kTwoSources) && in_.b.type == Type::None) {
        const uint64_t lanes =
            takes_scalar_ ? std::min<uint64_t>(kChunk, step.coverage.repeats * step.coverage.lanes) : 0;
        if (is_real(in_.a.type)) {
            std::fill_n(reals_[1], lanes, real_of(in_.a.type, in_.scalar));
        } else if (lanes) {
            decode(in_.a.type, reinterpret_cast<const uint8_t*>(&in_.scalar), integers_[1], 1);
            std::fill_n(integers_[1], lanes, integers_[1][0]);
        }
    }

    void run(const Pass& pass) {
        values_[0] = values_[1] = values_[2] = nullptr;
        if (is_real(in_.a.type)) {
            from_reals(pass);
        } else if (is_small_real(in_.a.type)) {
            decode(in_.a.type, fetch(memory_, in_.a, pass, raw_), out_, pass.lanes);
        } else {
            from_integers(pass);
        }
        const uint8_t* lanes = is_real(in_.dst.type) ? finish_reals(pass) : raw_;
        if (is_tracking()) track(pass);
        store_lanes(step_, memory_, pass, lanes);
    }

private:
    void from_reals(const Pass& pass) {
        const uint32_t n = pass.lanes;
        const float* a = values_[0] = fetch_reals(memory_, in_.a, pass, reals_[0]);
        if (in_.op == Op::Cast) return cast_reals(a, n);
        if (has_trait(in_.op, kTwoSources))
            values_[1] = takes_scalar_ ? reals_[1] : fetch_reals(memory_, in_.b, pass, reals_[1]);
        if (in_.op == Op::Compare) return compare(in_.parameters.relation, n, raw_, a, values_[1]);
        if (has_trait(in_.op, kAccumulates)) return multiply_add(pass);
        if (in_.op == Op::Select) fetch_choices(pass);
        calculate(in_, n, out_, a, values_[1], values_[2]);
    }

    void fetch_choices(const Pass& pass) {
        const uint8_t* bits = memory_.at(in_.c, address_of(in_.c, pass, 0));
        for (uint32_t i = 0; i < pass.lanes; ++i) reals_[2][i] = bits[i / 8] >> (i % 8) & 1;
        values_[2] = reals_[2];
    }

    // On A2 the product is rounded before the sum.
    void multiply_add(const Pass& pass) {
        values_[2] = fetch_reals(memory_, in_.dst, pass, reals_[2]);
        if (is_950()) return calculate(in_, pass.lanes, out_, values_[0], values_[1], values_[2]);
        const bool into_dst = in_.op == Op::MulAddDst;
        const float *factor = values_[into_dst ? 1 : 2], *term = values_[into_dst ? 2 : 1];
        for (uint32_t i = 0; i < pass.lanes; ++i) out_[i] = values_[0][i] * factor[i];
        if (step_.settings.saturate_floats) saturate(in_.dst.type, out_, pass.lanes);
        if (!step_.keeps_float32) round_to(in_.dst.type, out_, pass.lanes);
        for (uint32_t i = 0; i < pass.lanes; ++i) out_[i] += term[i];
    }

    void cast_reals(const float* a, uint32_t n) {
        const Rounding mode = in_.parameters.rounding;
        if (is_small_real(in_.dst.type))
            return encode_small(in_.dst.type, mode, step_.settings.saturate_floats, a, raw_, n);
        if (!is_real(in_.dst.type)) {
            round_to_integers(mode, a, integers_[2], n);
            return finish_cast_to_integers(integers_[2], n);
        }
        std::copy_n(a, n, out_);
        if (in_.a.type == in_.dst.type) {
            round_to_whole_floats(mode, out_, n);
            values_[0] = nullptr;  // what it drops is no rounding error
        } else if (in_.dst.type != Type::F32) {
            prepare_rounding(in_.dst.type, mode, out_, n);
        }
    }

    void finish_cast_to_integers(int64_t* values, uint32_t n) {
        if (step_.settings.saturate_casts) clamp_integers(in_.dst.type, values, n);
        encode(in_.dst.type, values, raw_, n);
    }

    const int64_t* third_integers(const Pass& pass) {
        if (has_trait(in_.op, kAccumulates))
            decode(in_.dst.type, fetch(memory_, in_.dst, pass, raw_), integers_[3], pass.lanes);
        if (in_.op == Op::Select) {
            fetch_choices(pass);
            std::copy_n(reals_[2], pass.lanes, integers_[3]);
        }
        return integers_[3];
    }

    void from_integers(const Pass& pass) {
        const uint32_t n = pass.lanes;
        int64_t *a = integers_[0], *b = integers_[1], *out = integers_[2];
        decode(in_.a.type, fetch(memory_, in_.a, pass, raw_), a, n);
        if (in_.b.type != Type::None) decode(in_.b.type, fetch(memory_, in_.b, pass, raw_), b, n);
        if (in_.op != Op::Cast) {
            calculate(in_, n, out, a, b, third_integers(pass));
            if (step_.settings.saturate_integers && has_trait(in_.op, kSaturates)) clamp_integers(in_.dst.type, out, n);
            if (in_.op != Op::Compare) return encode(in_.dst.type, out, raw_, n);
            std::fill_n(raw_, bytes_of(Type::Bit, n), 0);
            for (uint32_t i = 0; i < n; ++i) raw_[i / 8] |= out[i] << (i % 8);
        } else if (!is_real(in_.dst.type)) {
            finish_cast_to_integers(a, n);
        } else if (in_.a.type == Type::I32 && in_.dst.type == Type::F16) {
            const double scale = real_of(Type::F16, step_.settings.deq_scale);
            for (uint32_t i = 0; i < n; ++i) out_[i] = half_to_float(to_half(a[i] * scale));
        } else {
            integers_to_reals(in_.dst.type, in_.parameters.rounding, a, out_, n);
        }
    }

    // Kernels select integers as halves, and the way through float changes the bits of some NaNs.
    void keep_chosen_bits(const Pass& pass) {
        uint8_t room[2][2 * kChunk];
        const uint8_t* a = fetch(memory_, in_.a, pass, room[0]);
        const uint8_t* b = takes_scalar_ ? nullptr : fetch(memory_, in_.b, pass, room[1]);
        for (uint32_t i = 0; i < pass.lanes; ++i) {
            const uint8_t* chosen = reals_[2][i] != 0 ? a : b;
            if (out_[i] != out_[i])
                put_element<uint16_t>(raw_, i, chosen ? element_at<uint16_t>(chosen, i) : in_.scalar);
        }
    }

    const uint8_t* finish_reals(const Pass& pass) {
        if (in_.dst.type == Type::F32) return reinterpret_cast<const uint8_t*>(out_);
        if (step_.settings.saturate_floats && in_.op != Op::Select) saturate(in_.dst.type, out_, pass.lanes);
        encode(in_.dst.type, out_, raw_, pass.lanes);
        if (in_.op == Op::Select) keep_chosen_bits(pass);
        if (!memory_[in_.dst.space].unrounded.empty()) {
            for_each_run(step_, pass, [&](uint32_t first, uint32_t count) {
                keep_unrounded(step_, memory_, address_of(in_.dst, pass, first), out_ + first, count);
            });
        }
        if (is_tracking()) decode(in_.dst.type, raw_, out_, pass.lanes);
        return raw_;
    }

    void track(const Pass& pass) const {
        const Operand* sources[] = {&in_.a, &in_.b, has_trait(in_.op, kAccumulates) ? &in_.dst : &in_.c};
        for_each_run(step_, pass, [&](uint32_t first, uint32_t count) {
            Flow flow{Flow::Lanes, in_.op, memory_.span(in_.dst, address_of(in_.dst, pass, first), count)};
            for (int i = 0; i < 3; ++i) {
                const Operand& source = *sources[i];
                if (source.type != Type::None)
                    flow.from[i] = memory_.span(source, address_of(source, pass, first), source.splat ? 1 : count);
                if (values_[i]) flow.values[i] = values_[i] + first;
            }
            flow.results = is_real(in_.dst.type) ? out_ + first : nullptr;
            flow.takes_scalar = takes_scalar_ && values_[1];
            announce(step_.actor, flow);
        });
    }

    const Step& step_;
    const Instruction& in_;
    LocalMemories& memory_;
    const bool takes_scalar_;
    const float* values_[3];
    alignas(64) float reals_[3][kChunk];
    alignas(64) float out_[kChunk];
    alignas(64) int64_t integers_[4][kChunk];
    alignas(64) uint8_t raw_[8 * kChunk];
};

}  // namespace

void run_lanes(const Step& step, LocalMemories& memory) {
    LaneUnit unit(step, memory);
    for_each_pass(step.coverage, runs_densely(step), [&](const Pass& pass) { unit.run(pass); });
}

}  // namespace ascend_emu
