// Filling
// Duplicate, index ramps, broadcasts, and filling GM.
#pragma once

#include "../high_level/footprint.h"
#include "copy.h"

namespace ascend_emu {

// The step travels in the upper half of the scalar.
template <typename T>
void ramp(const char* api, const Lanes& lanes, const Operand& dst, T start, T step) {
    compute(Op::Ramp, api, lanes, dst, {}, {}, bits_of(start) | bits_of(step) << 32);
}

// The scalar unit writes the first block. Each later block of the first repeat, and then each later repeat, is the one
// before it plus a constant. So a real's rounding errors add up, and the last block is written whole.
template <typename T>
void progression(const Sequence& sequence, const AscendC::LocalTensor<T>& dst, T start, T step, uint32_t count) {
    constexpr uint32_t block = kBlockBytes / sizeof(T), lanes = kRepeatBytes / sizeof(T);
    using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, float>;
    if (count <= block) hidden_event(Pipe::V, Pipe::S);
    for (uint32_t i = 0; i < min(count, block); ++i) dst.SetValue(i, Wide(start) + Wide(step) * Wide(i));
    hidden_event(Pipe::S, Pipe::V);
    if (count <= block) return;
    if (count > lanes) require_normal_mask(sequence);
    const uint32_t end = round_up(count, block);
    uint32_t part = 0;
    for (uint32_t at = block; at < end; at += part) {
        const uint32_t back = at < lanes ? block : lanes;
        part = min(back, end - at);
        compute(Op::Add, sequence.api(), Mask(part).over(1, true), dst[at].operand(), dst[at - back].operand(), {},
                bits_of<T>(Wide(step) * Wide(back)));
        barrier(Pipe::V);
    }
    if (count % lanes == 0 && count > lanes) restore_mask();
}

// The values pass through spare UB.
inline void fill_gm(const char* api, const Operand& dst, uint64_t count, uint64_t bits, uint32_t most_bytes) {
    const Scratch scratch;
    if (scratch.bytes < kBlockBytes) refuse("way to fill GM with no UB to spare");
    Operand values = scratch.place;
    values.type = dst.type;
    const uint64_t part = min(scratch.bytes, most_bytes) / size_of(dst.type);
    compute(Op::Duplicate, api, first(part), values, {}, {}, bits);
    hidden_event(Pipe::V, Pipe::MTE3);
    for (uint64_t done = 0; done < count; done += part) {
        Instruction store = copy_of(api, skip(dst, done), values, 1, bytes_of(dst.type, min(part, count - done)));
        store.parameters.burst.by_bytes = true;
        issue(store);
    }
}

// The reference lists half, float and the bytes. The vendor's sample code for A2 uses the other three as well.
template <typename T>
constexpr bool broadcastable = kOn950 || one_of<T, half, float, int8_t, uint8_t, bfloat16_t, int16_t, int32_t>;
// The reference omits bfloat16_t, which the vendor's own library fills this way.
template <typename T>
constexpr bool fillable = kOn950 || one_of<T, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t>;

// Unless the source is as large as dst or a single value, `axis` alone says what is repeated, whatever the source's
// shape: its first row for 0, and for 1 its first elements, one for each row.
template <int32_t dim, int32_t axis>
void broadcast(const Sequence& sequence, const Operand& dst, const Operand& src, const uint32_t* to,
               const uint32_t* from, const Scratch& scratch) {
    static_assert((dim == 1 || dim == 2) && axis >= 0 && axis < dim, "this form of Broadcast has one or two axes");
    const uint32_t rows = dim == 2 ? to[0] : 1, columns = to[dim - 1], given = dim == 2 ? from[0] * from[1] : from[0];
    const bool is_copy = given == rows * columns, is_fill = !is_copy && given == 1, is_widened = size_of(src.type) == 1;
    const uint32_t size = is_widened ? 2 : size_of(src.type), block = kBlockBytes / size;
    uint32_t work_bytes = is_widened ? widened_broadcast_bytes(given, rows * columns) : 0, at_a_time = rows;
    uint32_t row_step = is_copy ? columns : 0, column_step = is_copy;
    if (is_fill) {
        hidden_event(Pipe::V, Pipe::S);
        hidden_event(Pipe::S, Pipe::V);
    } else if (!is_copy && dim == 1) {
        refuse("Broadcast along one axis from more than one element");
    } else if (!is_copy && axis == 0) {
        if (columns % block && !kOn950) refuse("Broadcast of a row that is not a whole number of 32-byte blocks");
        work_bytes += kBlockBytes, column_step = 1;
    } else if (!is_copy && kOn950) {
        row_step = 1;
    } else if (!is_copy) {
        const uint32_t least = spread_column_bytes(block, columns * size);
        if (scratch.bytes < work_bytes + least) lacks_scratch(sequence, scratch.bytes, work_bytes + least);
        at_a_time = min(rows, (scratch.bytes - work_bytes) / least * block);
        work_bytes += spread_column_bytes(at_a_time, columns * size), row_step = 1;
    }
    uint32_t survives = is_widened ? kStaged : kAnywhere;
    if (row_step == 1 && !is_widened && at_a_time < rows) survives = kNoOverlap;
    const Footprint footprint(sequence, survives, {scratch.place, work_bytes}, elements(dst, rows * columns),
                              {elements(src, given)});
    sequence.rearrange(dst, src, rows, columns, columns, 1, row_step, column_step);
    footprint.finish();
    restore_mask();
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T>
void Duplicate(const LocalTensor<T>& dst, ascend_emu::Scalar<T> value, int32_t count) {
    ASCEND_EMU_REQUIRE(Duplicate, movable, T);
    compute(ascend_emu::Op::Duplicate, "Duplicate", ascend_emu::first(count), dst.operand(), {}, {},
            ascend_emu::bits_of(value));
}
template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, ascend_emu::Scalar<T> value, ascend_emu::Mask mask,
               ascend_emu::Repeats repeats, uint16_t blockStride, uint8_t repeatStride) {
    ASCEND_EMU_REQUIRE(Duplicate, movable, T);
    compute(ascend_emu::Op::Duplicate, "Duplicate", mask.over(repeats, isSetMask),
            dst.operand(blockStride, repeatStride), {}, {}, ascend_emu::bits_of(value));
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, ascend_emu::Scalar<T> start, uint32_t count) {
    ASCEND_EMU_REQUIRE(CreateVecIndex, arithmetic, T);
    // The scalar unit writes the first block. Adds then copies it block by block, and the first repeat likewise.
    constexpr uint32_t block = ascend_emu::kBlockBytes / sizeof(T), lanes = ascend_emu::kRepeatBytes / sizeof(T);
    if (count <= block) {
        for (uint32_t i = 0; i < count; ++i) dst.SetValue(i, start + static_cast<int32_t>(i));
        return ascend_emu::hidden_event(ascend_emu::Pipe::S, ascend_emu::Pipe::V);
    }
    const uint32_t step = count > lanes ? lanes : block;
    const bool is_counting = ascend_emu::setting_of(ascend_emu::Setting::CounterMask);
    ascend_emu::ramp<T>("CreateVecIndex", is_counting ? ascend_emu::Mask(step).over(1, true) : ascend_emu::first(count),
                        dst.operand(), start, 1);
    SetVectorMask<T>(count % step ? count % step : step);
}
template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, ascend_emu::Scalar<T> start, ascend_emu::Mask mask,
                    ascend_emu::Repeats repeats, uint16_t blockStride, uint8_t repeatStride) {
    ASCEND_EMU_REQUIRE(CreateVecIndex, arithmetic, T);
    ascend_emu::ramp<T>("CreateVecIndex", mask.over(repeats, true), dst.operand(blockStride, repeatStride), start, 1);
}

#define ASCEND_EMU_ARANGE(api)                                                                                    \
    template <typename T>                                                                                         \
    void api(const LocalTensor<T>& dst, ascend_emu::Scalar<T> start, ascend_emu::Scalar<T> step, int32_t count) { \
        ASCEND_EMU_REQUIRE(api, arithmetic, T);                                                                   \
        ascend_emu::progression<T>(ascend_emu::Sequence(#api), dst, start, step, max(count, 0));                  \
    }
ASCEND_EMU_ARANGE(Arange)
ASCEND_EMU_ARANGE(ArithProgression)
#undef ASCEND_EMU_ARANGE

struct BrcbRepeatParams {
    BrcbRepeatParams() {}
    BrcbRepeatParams(uint16_t dstBlk, uint16_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Repeats repeats,
          const BrcbRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Brcb, movable, T);
    ResetMask();
    compute(ascend_emu::Op::Brcb, "Brcb", ascend_emu::unmasked(repeats.count),
            dst.operand(p.dstBlkStride ? p.dstBlkStride : 1, p.dstRepStride), src.operand());
}

#define ASCEND_EMU_BROADCAST(api)                                                                                      \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                                       \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, const uint32_t* srcShape, \
             const ascend_emu::Scratch& scratch = {}) {                                                                \
        ASCEND_EMU_REQUIRE(api, broadcastable, T);                                                                     \
        ascend_emu::broadcast<dim, axis>(ascend_emu::Sequence(#api), dst.operand(), src.operand(), dstShape, srcShape, \
                                         scratch);                                                                     \
    }
ASCEND_EMU_BROADCAST(Broadcast)
ASCEND_EMU_BROADCAST(BroadCast)
#undef ASCEND_EMU_BROADCAST

// After InitOutput, nothing waits for the last store.
#define ASCEND_EMU_FILL_GLOBAL(api, most_bytes, ends_with_barrier)                               \
    template <typename T>                                                                        \
    void api(const GlobalTensor<T>& dst, uint64_t count, ascend_emu::Scalar<T> value = 0) {      \
        ASCEND_EMU_REQUIRE(api, fillable, T);                                                    \
        ascend_emu::fill_gm(#api, dst.operand(), count, ascend_emu::bits_of(value), most_bytes); \
        if (ends_with_barrier) ascend_emu::barrier(ascend_emu::Pipe::MTE3);                      \
    }
ASCEND_EMU_FILL_GLOBAL(Fill, 255 * 256, true)
ASCEND_EMU_FILL_GLOBAL(InitGlobalMemory, 255 * 256, true)
ASCEND_EMU_FILL_GLOBAL(InitOutput, 255 * 32, false)
#undef ASCEND_EMU_FILL_GLOBAL

}  // namespace AscendC
