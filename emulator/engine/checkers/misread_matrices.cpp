// Finds a matrix that is read in another layout than it was written in, and a sum that starts from the wrong value.
// Kernels do both on purpose with what they never store, so each only begins a taint.
#include <optional>

#include "../core/core.h"
#include "../shadows/matrix_places.h"
#include "../shadows/product.h"
#include "../shadows/taint.h"

namespace ascend_emu {
namespace {

// The first element of a line that does not go on from those before it.
struct Disorder {
    uint32_t line, index;
    Place last;      // the latest known one that is in order
    Place expected;  // unknown if the matrix has ended, and what follows is older or unwritten
    const uint8_t* element;
    bool is_transposed = false;  // the fractals are in order, but not their elements
    bool is_foreign = false;     // it is from outside the part of the matrix that is read
};

// Goes through the lines of a matrix as an instruction reads it. Where one laid-out matrix ends, a newer may follow.
class LineOrder {
public:
    LineOrder(const MatrixPlaces& places, const Matrix& read, uint32_t lines, uint32_t length)
        : places_(places), read_(read), lines_(lines), length_(length), corner_(place_at(0, 0)) {
        if (!corner_.is_known()) return;
        lines_are_columns_ = (length > 1 && place_at(0, 1) == places.moved(corner_, 1, 0)) ||
                             (lines > 1 && place_at(1, 0) == places.moved(corner_, 0, 1));
    }

    // It is called for one line after another.
    std::optional<Disorder> next(uint32_t line) {
        const Place start = line ? moved(start_, 1, 0) : Place{Place::kUnknown};
        const auto at_start = check(line, 0, start_, start);
        if (at_start && !start.is_known()) return at_start;
        start_ = at_start ? start : place_at(line, 0);
        if (at_start) return at_start;
        Place previous = start_, last = start_;
        for (uint32_t index = 1; index < length_; ++index) {
            if (auto disorder = check(line, index, last, moved(previous, 0, 1))) return disorder;
            previous = place_at(line, index);
            if (previous.is_known()) last = previous;
        }
        return {};
    }

private:
    const uint8_t* element_at(uint32_t line, uint32_t index) const {
        return read_.element(read_.layout.offset(line, index));
    }
    Place place_at(uint32_t line, uint32_t index) const { return places_.at(element_at(line, index)).place; }
    Place moved(const Place& from, uint32_t lines, uint32_t along) const {
        return lines_are_columns_ ? places_.moved(from, along, lines) : places_.moved(from, lines, along);
    }

    std::optional<Disorder> check(uint32_t line, uint32_t index, const Place& last, const Place& expected) const {
        const Place found = place_at(line, index);
        const bool is_left_over = found.matrix != Place::kUnknown && found.matrix < last.matrix;
        if (!last.is_known() || (expected.is_known() ? found == expected : !is_left_over)) return {};
        const bool is_transposed = found.is_known() && found == moved(corner_, index, line);
        return Disorder{line, index, last, expected, element_at(line, index), is_transposed, is_foreign(found)};
    }

    bool is_foreign(const Place& place) const {
        const uint32_t down = place.row - corner_.row, across = place.column - corner_.column;
        const auto [rows, columns] = lines_are_columns_ ? std::pair{length_, lines_} : std::pair{lines_, length_};
        return place.matrix != corner_.matrix || down >= rows || across >= columns;
    }

    const MatrixPlaces& places_;
    const Matrix read_;
    const uint32_t lines_, length_;
    const Place corner_;
    Place start_;
    bool lines_are_columns_ = false;
};

class MisreadMatrices : public Taint {
public:
    MisreadMatrices() : Taint("misread_matrices") {}

    void on_matrix_step(const Step& step) override {
        const Instruction& in = step.instruction;
        of_rows_.clear();
        of_columns_.clear();
        placed_by_.reset();
        if (in.op == Op::Mmad && in.a.space == Space::L0A) check_product(step);
        if (in.op == Op::ConvertMatrix && in.a.space == Space::L0C) check_store(step);
        if (in.op == Op::MoveMatrix && holds_operands(in.dst.space) && bits_in(in.dst.type) > 4) place_moved(step);
        if (in.op == Op::Copy) place_columns(step);
    }

    void on_flow(const Actor& actor, const Flow& flow) override {
        const bool is_placed = flow.kind == Flow::Move && placed_by_ == std::pair{actor.site_key, actor.tile};
        if (holds_operands(flow.to.space) && !is_placed) places_.set(flow.to.at, flow.to.bytes(), Place::kUnknown);
        Taint::on_flow(actor, flow);
    }

    void on_product(const Actor& actor, const Product& product) override {
        Taint::on_product(actor, product);
        if (of_rows_.empty()) return;
        for (uint32_t row = 0; row < product.rows; ++row) {
            for (uint32_t column = 0; column < product.columns; ++column)
                mark(product.sums_at(row, column, 1), of_rows_[row] ? of_rows_[row] : of_columns_[column]);
        }
    }

    void on_rank(const Span& index, const Span& score) override { pass_on(score, index); }

    void on_forget(const uint8_t* at, uint64_t bytes, Space space) override {
        if (space != Space::GM) places_.set(at, bytes, Place::kUnwritten);
        Taint::on_forget(at, bytes, space);
    }

private:
    // So many executions of a site keep their own facts. The first ones may concern only padding.
    static constexpr uint32_t kDescribed = 64;
    enum Variant { kOperand, kStart, kSum };

    static bool holds_operands(Space space) { return space == Space::L1 || space == Space::L0A || space == Space::L0B; }
    static Matrix operand_of(const Step& step, const Operand& operand, const MatrixLayout& layout,
                             uint32_t number = 0) {
        return matrix_of(step, Core::here().memories, operand, layout, number);
    }

    void place_moved(const Step& step) {
        const Instruction& in = step.instruction;
        const MatrixWork& work = step.matrix;
        const bool makes_nz = in.a.in_gm() && work.dst.columns.block != Axis::kOneBlock;
        if (!makes_nz && in.a.space != Space::L1) return;
        placed_by_ = {step.actor.site_key, step.actor.tile};
        for (uint32_t number = 0; number < work.count; ++number) {
            const Matrix to = operand_of(step, in.dst, work.dst, number);
            if (makes_nz) {
                places_.lay_out(step.actor.site_key, to, work.rows, work.columns);
            } else {
                places_.load(step.actor.site_key, to, operand_of(step, in.a, work.a, number), work.rows, work.columns);
            }
        }
    }

    // A copy of several bursts is taken to bring a matrix that is in NZ already, one column of fractals to a burst.
    void place_columns(const Step& step) {
        const Operand& dst = step.instruction.dst;
        const Burst& burst = step.instruction.parameters.burst;
        if (burst.count < 2 || bits_in(dst.type) == 4 || burst.bytes <= kBlockBytes) return;
        const uint32_t line = line_elements(dst.type);
        placed_by_ = {step.actor.site_key, step.actor.tile};
        places_.lay_out(step.actor.site_key, operand_of(step, dst, nz_layout(line, dst.repeat_step / kBlockBytes)),
                        burst.bytes / kBlockBytes, burst.count * line);
    }

    void check_product(const Step& step) {
        const Instruction& in = step.instruction;
        const MatrixWork& work = step.matrix;
        places_.end_step();
        of_rows_.assign(work.rows, 0);
        of_columns_.assign(work.columns, 0);
        if (work.sparse_index.type == Type::None) {
            check_operand(step, operand_of(step, in.a, work.a), of_rows_);
            check_operand(step, operand_of(step, in.b, work.b).transposed(), of_columns_);
        }
        const Matrix sum = operand_of(step, in.dst, work.dst);
        const Place old = places_.at(sum.at).place;
        const LaidOut before = places_.matrix(old);
        const bool is_open = old.is_known() && !before.is_stored, adds = work.start == SumStart::Destination;
        if (adds && is_open) return check_sums(step, sum);
        if (adds || is_open) {
            const Tag tag = origin(step.actor, kStart, kDescribed, [&](Json& facts) {
                facts.add("cause", adds ? "stale" : "cleared").add("written_by", before.site_key);
            });
            std::replace(of_rows_.begin(), of_rows_.end(), Tag{0}, tag);
        }
        places_.lay_out(step.actor.site_key, sum, work.rows, work.columns);
    }

    void check_operand(const Step& step, const Matrix& operand, std::vector<Tag>& tags) {
        LineOrder order(places_, operand, tags.size(), step.matrix.depth);
        Tag along = 0, across = 0;
        for (uint32_t line = 0; line < tags.size(); ++line) {
            const auto disorder = order.next(line);
            if (!disorder) continue;
            Tag& tag = disorder->index || disorder->expected.is_known() ? along : across;
            if (!tag) {
                tag = origin(step.actor, kOperand, kDescribed,
                             [&](Json& facts) { describe(step, operand, *disorder, facts); });
            }
            tags[line] = tag;
            if (disorder->is_transposed) return std::fill(tags.begin(), tags.end(), tag);
        }
    }

    void check_store(const Step& step) {
        for (uint32_t number = 0; number < step.matrix.count; ++number) {
            const Matrix sum = operand_of(step, step.instruction.a, step.matrix.a, number);
            places_.matrix(places_.at(sum.at).place).is_stored = true;
            check_sums(step, sum);
        }
    }

    void check_sums(const Step& step, const Matrix& sum) {
        const MatrixWork& work = step.matrix;
        LineOrder order(places_, sum, work.rows, work.columns);
        Tag tag = 0;
        for (uint32_t row = 0; row < work.rows; ++row) {
            const auto disorder = order.next(row);
            if (!disorder) continue;
            if (!tag) {
                tag = origin(step.actor, kSum, kDescribed, [&](Json& facts) { describe(step, sum, *disorder, facts); });
            }
            for (uint32_t column = disorder->index; column < work.columns; ++column)
                mark(sum.span(sum.layout.offset(row, column), 1), tag);
        }
    }

    void describe(const Step& step, const Matrix& read, const Disorder& disorder, Json& facts) {
        const LocalMemory& memory = Core::here().memories[read.space];
        const LaidOut& whole = places_.matrix(disorder.last);
        const MatrixPlaces::Entry found = places_.at(disorder.element);
        const bool has_ended = !disorder.expected.is_known();
        const uint16_t loads = places_.at(read.at).step;
        // A load that has just brought a foreign part has the wrong source, even if it also brings the right one.
        const bool may_lie_elsewhere = !has_ended && !(disorder.is_foreign && found.load && found.step == loads);
        const uint8_t* const lies =
            may_lie_elsewhere ? places_.find(disorder.expected, loads, memory.at(0), memory.size()) : nullptr;
        const char* const misplaced = lies ? "elsewhere" : "absent";
        facts.add("cause", disorder.is_transposed ? "transposed"
                           : has_ended            ? "beyond"
                                                  : misplaced)
            .add("space", name_of(read.space))
            .add("line", disorder.line)
            .add("index", disorder.index)
            .add("m", step.matrix.rows)
            .add("n", step.matrix.columns)
            .add("k", step.matrix.depth)
            .add("written_by", whole.site_key)
            .add("rows", whole.rows)
            .add("columns", whole.columns)
            .add("height", whole.height)
            .add("row", disorder.expected.row)
            .add("column", disorder.expected.column)
            .add("read_at", disorder.element - read.at)
            .add("lies_at", lies ? lies - read.at : 0)
            .add("read_height", read.layout.columns.block_step / read.layout.columns.block)
            .add("loaded_by", places_.site_of_load(lies ? places_.at(lies) : found));
    }

    MatrixPlaces places_;
    std::optional<std::pair<int64_t, uint32_t>> placed_by_;  // the call whose moves have their places already
    std::vector<Tag> of_rows_, of_columns_;                  // of the Mmad that is running
};

const TrackerRegistration<MisreadMatrices> misread_matrices;

}  // namespace
}  // namespace ascend_emu
