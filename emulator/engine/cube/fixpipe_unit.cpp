// Fixpipe: sums leave L0C through ReLU, a scale and a conversion. The same way widens a bias into its table.
#include <cmath>

#include "../units/convert.h"
#include "matrices.h"

namespace ascend_emu {
namespace {

// The fields of the word that says how a column is quantised.
struct QuantWord {
    uint64_t bits;

    // The hardware keeps only ten bits of the fraction.
    float scale() const { return real_of(Type::F32, bits & 0xffffe000); }
    int places() const { return (bits >> 32 & 0xf) + 1; }
    int shift() const { return bits >> 36 & 1 ? places() : 0; }
    int offset() const { return static_cast<int64_t>(bits << 18) >> 55; }
    bool is_signed() const { return bits >> 46 & 1; }
};

float integer_sum(int32_t sum, QuantWord word) {
    return word.shift() ? std::clamp<int32_t>(sum >> word.shift(), INT16_MIN, INT16_MAX) : sum;
}

// The product is first rounded into nine bits, and the offset added to that.
uint8_t quantised(float scaled, QuantWord word) {
    const int whole = (std::isnan(scaled) ? 0 : std::nearbyint(std::clamp(scaled, -256.0f, 255.0f))) + word.offset();
    return word.is_signed() ? std::clamp(whole, INT8_MIN, INT8_MAX) : std::clamp(whole, 0, UINT8_MAX);
}

// Some elements of one row on their way.
class Conversion {
public:
    Conversion(const Step& step, const LocalMemories& memory) : step_(step), work_(step.matrix), memory_(memory) {}

    void run(const Matrix& to, const Matrix& from) {
        for (uint32_t first = 0; first < work_.columns; first += kChunk) {
            const uint32_t count = std::min(kChunk, work_.columns - first);
            read_words(first, count);
            const Matrix source = from.from(0, first), destination = to.from(0, first);
            for (uint32_t row = 0; row < work_.rows; ++row) {
                const uint64_t source_row = source.layout.rows.offset(row);
                for_each_common_run(source.layout.columns, {}, count, count, [&](uint32_t column, uint32_t length) {
                    const Span run = source.span(source_row + source.layout.columns.offset(column), length);
                    std::memcpy(given_ + bytes_of(from.type, column), run.at, run.bytes());
                });
                convert(from.type, to.type, count);
                store(destination, source, row, count);
            }
        }
    }

private:
    void read_words(uint32_t first, uint32_t count) {
        const Instruction& in = step_.instruction;
        if (!work_.scales) return;
        std::fill_n(words_, count, QuantWord{in.scalar});
        if (in.c.type != Type::None) {
            const Matrix words = matrix_of(step_, memory_, in.c, nd_layout(0)).from(0, first);
            move_matrix({reinterpret_cast<uint8_t*>(words_), nd_layout(0), in.c.type}, words, 1, count, &step_.actor);
        }
        for (uint32_t i = 0; i < count; ++i) scales_[i] = words_[i].scale();
    }

    void convert(Type from, Type to, uint32_t count) {
        if (to == Type::I32) {
            for (uint32_t i = 0; i < count; ++i)
                put_element(made_, i, std::max(element_at<int32_t>(given_, i), work_.relu ? 0 : INT32_MIN));
            return;
        }
        if (to == Type::I16) {
            for (uint32_t i = 0; i < count; ++i) {
                const int32_t shifted = element_at<int32_t>(given_, i) >> words_[i].places();
                put_element<int16_t>(made_, i, std::clamp<int32_t>(shifted, work_.relu ? 0 : INT16_MIN, INT16_MAX));
            }
            return;
        }
        if (is_real(from)) {
            decode(from, given_, values_, count);
        } else {
            for (uint32_t i = 0; i < count; ++i) values_[i] = integer_sum(element_at<int32_t>(given_, i), words_[i]);
        }
        std::copy_n(values_, count, results_);
        if (work_.relu) {
            for (uint32_t i = 0; i < count; ++i) results_[i] = results_[i] < 0 ? 0 : results_[i];
        }
        if (work_.scales) {
            for (uint32_t i = 0; i < count; ++i) results_[i] *= scales_[i];
        }
        if (is_small_real(to))
            return encode_small(to, Rounding::Rint, step_.settings.saturate_floats, results_, made_, count);
        if (!is_real(to)) {
            for (uint32_t i = 0; i < count; ++i) made_[i] = quantised(results_[i], words_[i]);
            return;
        }
        if (step_.settings.saturate_floats && to != Type::F32) saturate(to, results_, count);
        encode(to, results_, made_, count);
        if (is_tracking()) decode(to, made_, results_, count);
    }

    // An atomic store is announced as a conversion into our own memory, and then a sum.
    void store(const Matrix& to, const Matrix& from, uint32_t row, uint32_t count) {
        const uint64_t to_row = to.layout.rows.offset(row);
        const Axis& across = to.layout.columns;
        const uint32_t most = across.step == 1 ? count : 1;
        for_each_common_run(across, is_tracking() ? from.layout.columns : Axis{}, count, most,
                            [&](uint32_t column, uint32_t length) {
                                const Span place = to.span(to_row + across.offset(column), length);
                                const Span made{made_ + bytes_of(to.type, column), to.type, length, Space::Hidden};
                                if (is_tracking())
                                    announce_run(step_.is_atomic() ? made : place,
                                                 from.span(from.layout.offset(row, column), length), column);
                                if (step_.is_atomic()) {
                                    store_atomically(step_, to.owner, place.address(), made);
                                } else if (place.in_gm()) {
                                    write_global(to.owner, place.address(), made.at, made.bytes());
                                } else {
                                    std::memcpy(const_cast<uint8_t*>(place.at), made.at, made.bytes());
                                }
                            });
    }

    void announce_run(const Span& to, const Span& from, uint32_t column) const {
        if (from.type == to.type && !work_.relu)
            return announce(step_.actor, {Flow::Move, Op::Move, to, {from}, {}, nullptr, from.at});
        Flow flow{Flow::Lanes, work_.relu ? Op::Relu : Op::Cast, to, {from}};
        if (step_.instruction.c.type != Type::None)
            flow.from[1] = {reinterpret_cast<const uint8_t*>(words_ + column), Type::U64, to.count, Space::Hidden};
        if (is_real(to.type)) flow.results = results_ + column;
        if (is_real(from.type)) flow.values[0] = values_ + column;
        announce(step_.actor, flow);
    }

    const Step& step_;
    const MatrixWork& work_;
    const LocalMemories& memory_;
    alignas(64) uint8_t given_[sizeof(float) * kChunk], made_[sizeof(float) * kChunk];
    alignas(64) float values_[kChunk], results_[kChunk], scales_[kChunk];
    QuantWord words_[kChunk] = {};
};

}  // namespace

void run_conversion(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    Conversion conversion(step, memory);
    for (uint32_t number = 0; number < step.matrix.count; ++number)
        conversion.run(matrix_of(step, memory, in.dst, step.matrix.dst, number),
                       matrix_of(step, memory, in.a, step.matrix.a, number));
}

}  // namespace ascend_emu
