// High-level calls are sequences of instructions, here as on the device.
#pragma once

#include "ascend_emu/tiling_words.h"
#include "lanes.h"

namespace ascend_emu {

constexpr double kLog10OfE = 0.4342944819032518;

// The UB in which a high-level call keeps its intermediate values: the caller's, or all that is spare.
struct Scratch {
    Scratch() : Scratch(AscendC::LocalTensor<uint8_t>(spare_ub())) {}
    template <typename T>
    Scratch(const AscendC::LocalTensor<T>& tensor) : place(tensor.operand()), bytes(tensor.GetLength()) {}

    Operand place;
    uint32_t bytes;
};

inline Operand skip(Operand operand, uint64_t elements) {
    operand.address += bytes_of(operand.type, elements);
    return operand;
}

inline Operand splat(Operand operand) {
    operand.splat = true;
    return operand;
}

// Our own intermediate values lie in hidden memory, in three rows that each hold all of UB as floats.
constexpr uint32_t kHiddenRows = kHiddenWork + 256, kHiddenRowBytes = 2 * kUbBytes + (8u << 10);
static_assert(kHiddenRows + 3 * kHiddenRowBytes <= kHiddenBytes, "this chip's UB needs a larger hidden memory");
inline Operand hidden_row(uint32_t row, Type type = Type::F32) {
    return hidden(kHiddenRows + row * kHiddenRowBytes, type);
}
inline Operand hidden_scalar(uint32_t number, Type type = Type::F32) {
    return splat(hidden(kHiddenWork + number * kBlockBytes, type));
}

// Each step ends with the barrier that the vendor's calls contain.
class Sequence {
public:
    explicit Sequence(const char* api, bool approximated = kExact) : api_(api), approximated_(approximated) {}

    void step(Op op, uint32_t count, const Operand& dst, const Operand& a, const Operand& b = {}, uint64_t scalar = 0,
              const Parameters& parameters = {}) const {
        compute(op, api_, first(count), dst, a, b, scalar, parameters, {}, approximated_);
        barrier(Pipe::V);
    }
    void fill(uint32_t count, const Operand& dst, uint64_t bits) const {
        step(Op::Duplicate, count, dst, {}, {}, bits);
    }
    void fold(Fold kind, uint32_t count, const Operand& dst, const Operand& src) const {
        step(Op::ReduceAll, count, dst, src, {}, 0, Reduction{kind});
    }
    void convert(uint32_t count, const Operand& dst, const Operand& src) const {
        step(dst.type == src.type ? Op::Move : Op::Cast, count, dst, src, {}, 0, Rounding::Rint);
    }

    // dst[row * dst_row + column * dst_column] = src[row * src_row + column * src_column]
    void rearrange(const Operand& dst, const Operand& src, uint32_t rows, uint32_t columns, uint32_t dst_row,
                   uint32_t dst_column, uint32_t src_row, uint32_t src_column) const {
        const Rearrangement steps{rows, columns, dst_row, dst_column, src_row, src_column};
        compute(Op::Rearrange, api_, unmasked(1), dst, src, {}, 0, steps, {}, approximated_);
        barrier(Pipe::V);
    }

    const char* api() const { return api_; }

    // What the device leaves in the scratch is unspecified, and so it is here.
    void use(const Scratch& scratch, uint64_t bytes) const {
        if (bytes && scratch.bytes < kBlockBytes) refuse("way to run this call with no UB to spare for its scratch");
        clobber(scratch.place, bytes < scratch.bytes ? bytes : scratch.bytes);
    }
    void clobber(Operand place, uint64_t bytes) const {
        place.type = Type::U16;
        if (bytes) step(Op::Clobber, (bytes + 1) / 2, place, {});
    }

private:
    const char* api_;
    bool approximated_;
};

// A scalar for a whole tensor. The number chooses the hidden place that holds it.
template <typename T>
Operand constant(const Sequence& sequence, uint32_t number, T value) {
    sequence.fill(1, hidden_scalar(number, type_of<T>), bits_of(value));
    return hidden_scalar(number, type_of<T>);
}

// Most high-level calls end with a full mask in normal mode. A few leave these bits in it.
inline void leave_mask(uint64_t low) {
    set_mask_norm();
    set_vector_mask(0, low);
}
inline void restore_mask() {
    set_mask_norm();
    AscendC::ResetMask();
}

// What the host's helper recorded in a tiling, for elements of type T.
template <typename T, typename Tiling>
const uint32_t* recorded_in(const Tiling& tiling) {
    if (tiling.words[0] != kTilingMark || tiling.words[1] != sizeof(T))
        unsupported("a high-level call with a tiling that the host's helper did not make for this element size");
    return tiling.words + 2;
}

// Select and AddDeqRelu use the last 8 KB of UB, whoever else does.
inline Operand fixed_scratch(Type type) { return {{kUbBytes - (8u << 10), type}}; }

}  // namespace ascend_emu
