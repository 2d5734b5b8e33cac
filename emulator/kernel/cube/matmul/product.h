// The work of a Matmul object, whichever core asks for it.
//
// The traffic through L1 and L0 is left out. A piece is one Mmad that reads its operands where they lie, into a sum in
// hidden memory, and one conversion that stores it.
#pragma once

#include "../../basic/pipe.h"
#include "plan.h"

namespace ascend_emu {

// A tensor that an object reads or writes. One that is in the staging ring has a size.
struct MatmulTensor {
    Operand place = {};
    bool is_transposed = false;
    uint64_t staged_bytes = 0;

    bool is_set() const { return place.type != Type::None; }
    Operand at(uint64_t elements) const { return matrices_at(place, bytes_of(place.type, elements)); }
    bool ends_before(uint64_t elements) const {
        return place.space == Space::Hidden && bytes_of(place.type, elements) > staged_bytes;
    }
    MatmulTensor from(uint64_t elements) const {
        return {at(elements), is_transposed, staged_bytes - min(staged_bytes, bytes_of(place.type, elements))};
    }
};

// A word for all columns, or a tensor with one for each.
struct MatmulScales {
    bool is_set = false;
    uint64_t word = 0;
    MatmulTensor words = {};
};

struct MatmulOutput : MatmulTensor {
    uint8_t atomic = 0;
    bool is_sequential = false;
};

class MatmulProduct {
public:
    // Without a way to issue, the object only counts its pieces. A client's work all goes to its FIX pipe.
    using Issue = void (*)(const Instruction&);
    MatmulProduct(const MatmulForm& form, Issue issue, bool is_for_client)
        : plan(form), issue_(issue), is_for_client_(is_for_client) {}

    void restart() { next_ = 0; }
    bool has_started() const { return next_ > 0; }

    // Makes the next piece, if there is one. Given a tensor in L0C, it leaves the sum there.
    bool multiply_next(const char* api, bool accumulates, const Operand& own_sum = {}) {
        if (next_ == 0 && !is_ready(api)) next_ = kFinished;
        if (next_ == kFinished || next_ >= plan.pieces()) return false;
        piece_ = plan.piece(next_++);
        if (accumulates) bias = {};
        if (accumulates && !has_sum_)
            misused_matmul(api, "enPartialSum adds to a sum that no earlier Iterate has made");
        has_sum_ = awaits_store_ = true;
        if (issue_ && !piece_.is_skipped) multiply(api, accumulates, own_sum);
        return true;
    }

    void store(const char* api, const MatmulOutput& output) {
        if (!issue_) return;
        if (!has_sum_) return misused_matmul(api, "no Iterate has made a piece for it to fetch");
        if (!awaits_store_) unsupported("fetching one piece of a Matmul twice");
        if (output.is_sequential && !plan.has_known_order())
            unsupported("sequential pieces of a Matmul whose order its static tiling or its method decides");
        awaits_store_ = false;
        if (!piece_.is_skipped) convert(api, output);
    }

    // Makes and stores all pieces. Sequential ones lie `spacing` elements apart.
    void run(const char* api, MatmulOutput output, bool accumulates = false, uint64_t spacing = 0) {
        if (has_started() && issue_ && (next_ == kFinished || next_ >= plan.pieces()))
            return misused_matmul(
                api, "the object has made its last piece, and starts over only at SetTensorA or SetTensorB");
        while (multiply_next(api, accumulates)) {
            store(api, output);
            static_cast<MatmulTensor&>(output) = output.from(spacing);
        }
    }

    void fill(const char* api, Pipe pipe, const Operand& place, const MatrixLayout& layout, uint32_t rows,
              uint32_t columns, bool with_garbage) const {
        MatrixWork work;
        work.pipe = pipe;
        work.rows = rows;
        work.columns = columns;
        work.dst = layout;
        work.fills_with_garbage = with_garbage;
        issue_in_turn({Op::FillMatrix, api, place, {}, {}, {}, {}, 0, &work});
    }

    MatmulPlan plan;
    MatmulTensor a, b, bias, sparse_index;
    MatmulScales scales;
    uint64_t callback_words[2] = {};

private:
    static constexpr uint32_t kFinished = UINT32_MAX;

    const MatmulForm& form() const { return *plan.form; }
    bool quantises() const {
        return size_of(form().c.type) == 1 || (form().sum_type() == Type::I32 && size_of(form().c.type) == 2) ||
               (kOn950 && scales.is_set);
    }

    const char* misuse() const {
        if (const char* fault = plan.fault()) return fault;
        if (!a.is_set() || !b.is_set()) return "SetTensorA or SetTensorB has not been called";
        if (plan.overlaps_blocks(a.is_transposed, b.is_transposed))
            return "an operand is not transposed as its MatmulType says, and its base blocks outgrow their room in L1";
        if (bias.is_set() && !plan.tiling.isBias)
            return "a bias is set, but the tiling has isBias 0 and no room for one";
        if (quantises() && !scales.is_set) return "this type of result needs SetQuantScalar or SetQuantVector";
        if (form().is_sparse && !sparse_index.is_set()) return "a sparse B needs SetSparseIndex";
        return nullptr;
    }

    bool is_ready(const char* api) const {
        if (!issue_) return !plan.fault();
        if (const char* what = misuse()) {
            misused_matmul(api, what);
            return false;
        }
        const Type sum = form().sum_type(), result = form().c.type;
        if (!quantises() && sum != result && !converts(F322F16, sum, result) && !converts(F322BF16, sum, result))
            unsupported("a Matmul with a result of this type");
        if (bias.is_set() && bias.place.type != sum &&
            !(sum == Type::F32 && (bias.place.type == Type::F16 || (kOn950 && bias.place.type == Type::BF16))))
            unsupported("a Matmul with a bias of this type");
        if (bias.is_set() && form().config().isPartialOutput) unsupported("a Matmul with partial output and a bias");
        if (form().is_sparse &&
            (!b.is_transposed || form().b.format != CubeFormat::ND || !form().config().doMultiDataLoad))
            unsupported("a sparse Matmul, except of the MDL kind with B transposed and in ND");
        if (form().a.format == CubeFormat::VECTOR && plan.extent.m != 1)
            unsupported("a Matmul of a VECTOR with M above 1");
        return true;
    }

    void issue_in_turn(const Instruction& instruction) const {
        hidden_barrier(instruction.parameters.matrix->pipe);
        issue_(instruction);
    }

    // A cube core has two sums in turn, so that its loads run ahead of its stores as they do on the device.
    Operand next_sum(bool accumulates) {
        for (uint32_t& sum : sums_) {
            if (!sum) sum = is_for_client_ && sums_[0] ? sums_[0] : take_hidden_sum();
        }
        if (!accumulates) turn_ = !turn_;
        return hidden(sums_[turn_], form().sum_type());
    }

    // The kernel's own events around a product name the pipes that the device uses, so ours must reach those.
    void multiply(const char* api, bool accumulates, const Operand& own_sum) {
        const bool is_in_l0c = own_sum.type != Type::None;
        sum_ = is_in_l0c ? own_sum : next_sum(accumulates);
        if (is_for_client_) return add_up(api, Pipe::FIX, accumulates);
        lagging_event(Pipe::FIX, Pipe::MTE2);
        if (accumulates && !is_in_l0c) hidden_event(Pipe::FIX, Pipe::MTE2);
        if (a.place.space == Space::L1 || b.place.space == Space::L1 || bias.place.space == Space::L1)
            hidden_event(Pipe::MTE1, Pipe::MTE2);
        if (is_in_l0c) hidden_event(Pipe::MTE2, Pipe::M);
        add_up(api, is_in_l0c ? Pipe::M : Pipe::MTE2, accumulates);
        if (is_in_l0c) hidden_event(Pipe::M, Pipe::MTE2);
        hidden_event(Pipe::MTE2, Pipe::MTE1);
        hidden_event(Pipe::MTE2, Pipe::M);
    }

    // Returns an operand from this row and column on.
    static Operand part_of(const char* api, const MatmulTensor& tensor, const MatrixLayout& layout, uint32_t row,
                           uint32_t column, uint32_t rows, uint32_t columns) {
        const auto splits_block = [](const Axis& axis, uint32_t index) {
            return axis.block != Axis::kOneBlock && index % axis.block;
        };
        if (splits_block(layout.rows, row) || splits_block(layout.columns, column))
            unsupported("a Matmul whose base blocks start inside the fractals of an NZ operand");
        if (tensor.ends_before(layout.offset(row + rows - 1, column + columns - 1) + 1))
            misused_matmul(api,
                           "it reads past the end of a tensor in UB, of which only its own size reaches the cube core");
        return tensor.at(layout.offset(row, column));
    }

    void add_up(const char* api, Pipe pipe, bool accumulates) {
        const MatmulPiece& piece = piece_;
        MatrixWork work;
        work.pipe = pipe;
        work.rows = piece.rows;
        work.columns = piece.columns;
        work.depth = piece.depth;
        work.dst = sum_layout(piece.rows);
        work.a = plan.a_layout(a.is_transposed);
        work.b = plan.b_layout(b.is_transposed);
        const CubeRegisters& registers = cube_registers();
        if (registers.hf32) work.hf32 = registers.hf32_ties_away ? Hf32::TiesAway : Hf32::TiesToEven;
        if (pipe == Pipe::M && form().config().enUnitFlag) work.unit_flag = UnitFlag::Flip;
        if (form().is_sparse) {
            constexpr uint32_t kIndexLine = 8;
            work.sparse_layout = nz_layout(kIndexLine, rounded_up(plan.pitches.n, kFractalLines)).transposed();
            work.sparse_index = sparse_index.at(work.sparse_layout.offset(0, piece.column));
        }
        Instruction mmad{Op::Mmad, api, sum_, {}, {}, {}, {}, 0, &work};
        mmad.a = part_of(api, a, work.a, piece.row, piece.first_depth, piece.rows, piece.depth);
        mmad.b = part_of(api, b, work.b, piece.first_depth, piece.column, piece.depth, piece.columns);
        if (!accumulates && sum_.space == Space::Hidden) pad_sum(mmad);
        if (bias.is_set()) mmad.c = part_of(api, bias, nd_layout(0), 0, piece.column, 1, piece.columns);
        work.start = accumulates ? SumStart::Destination : bias.is_set() ? SumStart::Bias : SumStart::Zero;
        if (form().a.load || form().b.load) return add_up_loaded_blocks(mmad, work);
        issue_in_turn(mmad);
    }

    // A result in NZ or ND_ALIGN is stored with some of the sum's padding. That comes from the padding of B in L1,
    // which is zero only where a row in ND has been filled up to a whole line.
    void pad_sum(Instruction mmad) const {
        if (form().c.format == CubeFormat::ND) return;
        const PiecePlace place = plan.place_of(piece_, false);
        if (place.rows == piece_.rows && place.columns == piece_.columns) return;
        MatrixWork work = *mmad.parameters.matrix;
        const uint32_t whole = rounded_up(piece_.columns, kFractalLines);
        fill(mmad.api, work.pipe, sum_, work.dst, place.rows, whole, true);
        if (form().b.format == CubeFormat::NZ) {
            work.columns =
                min(whole, rounded_up(piece_.columns, b.is_transposed ? kFractalLines : line_elements(form().b.type)));
            mmad.parameters = &work;
            issue_in_turn(mmad);
        } else if (!b.is_transposed) {
            const uint32_t zeroed = min(whole, rounded_up(piece_.columns, line_elements(form().b.type)));
            fill(mmad.api, work.pipe, sum_, work.dst, piece_.rows, zeroed, false);
        }
    }

    // Has the kernel's callback load one base block into L1, where it must lie in NZ.
    Operand load_block(int which, const MatmulTensor& tensor, uint32_t row, uint32_t column, uint32_t rows,
                       uint32_t columns, MatrixLayout& layout) {
        const MatrixForm& matrix = which ? form().b : form().a;
        const uint32_t height = which ? plan.tiling.baseK : plan.tiling.baseM;
        const uint32_t width = which ? plan.tiling.baseN : plan.tiling.baseK, line = line_elements(matrix.type);
        if (!blocks_[which].GetSize()) {
            AscendC::TBuf<AscendC::TPosition::A1> buffer;
            GetTPipePtr()->InitBuffer(
                buffer, bytes_of(matrix.type, rounded_up(height, kFractalLines) * rounded_up(width, kFractalLines)));
            blocks_[which] = buffer.Get<int8_t>();
        }
        hidden_barrier(Pipe::MTE2);
        matrix.load(blocks_[which], reinterpret_cast<const void*>(tensor.place.address), row / height, column / width,
                    rows, columns, callback_words[0], callback_words[1]);
        layout = nz_layout(line, rounded_up(tensor.is_transposed ? columns : rows, kFractalLines));
        if (tensor.is_transposed) layout = layout.transposed();
        Operand block = blocks_[which].operand();
        block.type = matrix.type;
        return block;
    }

    void add_up_loaded_blocks(Instruction mmad, MatrixWork& work) {
        if (work.pipe != Pipe::MTE2 || !form().config().doNorm || form().sum_type() == Type::I32 ||
            form().a.layout != LayoutMode::NONE)
            unsupported("a Matmul with a callback, except a plain one of the Norm kind and of reals on a cube core");
        for (uint32_t first = 0; first < piece_.depth; first += plan.tiling.baseK) {
            work.depth = min(plan.tiling.baseK, piece_.depth - first);
            mmad.a = form().a.load ? load_block(0, a, piece_.row, first, work.rows, work.depth, work.a)
                                   : part_of(mmad.api, a, work.a, piece_.row, first, work.rows, work.depth);
            mmad.b = form().b.load ? load_block(1, b, first, piece_.column, work.depth, work.columns, work.b)
                                   : part_of(mmad.api, b, work.b, first, piece_.column, work.depth, work.columns);
            issue_in_turn(mmad);
            work.start = SumStart::Destination;
            mmad.c = {};
        }
    }

    void convert(const char* api, const MatmulOutput& output) const {
        const PiecePlace place = plan.place_of(piece_, output.is_sequential);
        if (output.ends_before(place.end())) {
            return misused_matmul(api, output.is_sequential ? "the piece is larger than the tensor that is to take it"
                                                            : "without enSequentialWrite a piece goes to its place in "
                                                              "the whole result, which this tensor does not hold");
        }
        if (output.atomic && output.place.space == Space::Hidden) unsupported("an atomic Matmul result in UB");
        MatrixWork work;
        work.pipe = Pipe::FIX;
        work.rows = place.rows;
        work.columns = place.columns;
        work.a = sum_layout(piece_.rows);
        work.dst = place.layout;
        work.scales = quantises();
        work.relu = form().config().enableRelu;
        work.has_atomic_mode = is_for_client_ || output.atomic || !output.place.in_gm();
        if (output.place.in_gm() && output.atomic <= static_cast<uint8_t>(Atomic::Min))
            work.atomic = static_cast<Atomic>(output.atomic);
        const Operand words = work.scales && scales.words.is_set() ? scales.words.at(piece_.column) : Operand{};
        if (!is_for_client_) hidden_event(Pipe::MTE2, Pipe::FIX);
        issue_in_turn({Op::ConvertMatrix, api, output.at(place.offset), sum_, {}, words, {}, scales.word, &work});
        if (!is_for_client_ && output.atomic) AscendC::SetAtomicNone();
    }

    Issue issue_;
    bool is_for_client_;
    uint32_t next_ = 0;
    MatmulPiece piece_;
    Operand sum_;
    uint32_t sums_[2] = {};
    bool turn_ = false, has_sum_ = false, awaits_store_ = false;
    AscendC::LocalTensor<int8_t> blocks_[2];
};

}  // namespace ascend_emu
