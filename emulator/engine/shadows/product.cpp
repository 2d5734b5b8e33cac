// Shows a product to a tracker as ordinary flows. Each row of a and each column of b is first gathered into one
// element, its summary. A sum then comes from two summaries and its start.
#include "product.h"

#include <cmath>

namespace ascend_emu {
namespace {

// The value of a summary is the first of its elements that is not finite, and otherwise 0.
class Summaries {
public:
    const float* values(uint32_t first) const { return &values_[first]; }
    Span span(uint32_t first, uint32_t count) const {
        return {reinterpret_cast<const uint8_t*>(values(first)), Type::F32, count, Space::Hidden};
    }

    void gather(Tracker& tracker, const Actor& actor, const Factor& factor) {
        values_.assign(factor.along_depth ? factor.lines : factor.length, 0);
        for (uint32_t line = 0; line < factor.lines; ++line) {
            for (uint32_t first = 0; first < factor.length; first += kChunk) {
                const uint32_t count = std::min(kChunk, factor.length - first);
                factor.along_depth ? add_part(tracker, actor, factor, line, first, count)
                                   : add_lanes(tracker, actor, factor, line, first, count);
            }
            if (!factor.along_depth) continue;
            Flow fold{Flow::Fold, Op::Mmad, span(line, 1)};
            fold.results = values(line);
            fold.is_summary = true;
            tracker.on_flow(actor, fold);
        }
    }

private:
    static void take_in(float& summary, float value) {
        if (std::isfinite(summary) && !std::isfinite(value)) summary = value;
    }

    void add_part(Tracker& tracker, const Actor& actor, const Factor& factor, uint32_t line, uint32_t first,
                  uint32_t count) {
        const float* const given = factor.values + factor.place(line, first);
        for (uint32_t i = 0; i < count; ++i) take_in(values_[line], given[i]);
        tracker.on_flow(actor, {Flow::Part, Op::Mmad, {}, {factor.span(line, first, count)}, {given}});
    }

    void add_lanes(Tracker& tracker, const Actor& actor, const Factor& factor, uint32_t line, uint32_t first,
                   uint32_t count) {
        const float* const given = factor.values + factor.place(first, line);
        for (uint32_t i = 0; i < count; ++i) take_in(values_[first + i], given[i]);
        Span source = factor.span(line, first, count);
        if (factor.type == Type::I4) source = {source.at, Type::I4, count, source.space};
        Flow flow{Flow::Lanes, Op::Mmad, span(first, count), {source}, {values(first)}, values(first)};
        if (line > 0) flow.from[1] = flow.to;
        flow.is_summary = true;
        tracker.on_flow(actor, flow);
    }

    std::vector<float> values_;
};

}  // namespace

void Tracker::on_product(const Actor& actor, const Product& product) {
    static Summaries of_rows, of_columns;
    of_rows.gather(*this, actor, product.a);
    of_columns.gather(*this, actor, product.b);
    product.for_each_line([&](uint32_t row, uint32_t column, uint32_t count) {
        Flow flow{Flow::Lanes, Op::Mmad, product.sums_at(row, column, count)};
        flow.from[0] = of_rows.span(row, 1);
        flow.from[1] = of_columns.span(column, count);
        flow.from[2] = product.starts_at(row, column, count);
        float of_row[kFractalLines];
        if (product.after) {
            std::fill_n(of_row, count, *of_rows.values(row));
            flow.values[0] = of_row;
            flow.values[1] = of_columns.values(column);
            flow.values[2] = product.before + uint64_t{row} * product.pitch + column;
            flow.results = product.after + uint64_t{row} * product.pitch + column;
        }
        on_flow(actor, flow);
    });
}

}  // namespace ascend_emu
