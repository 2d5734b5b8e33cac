// Copies along several axes
// Ascend 950's ND-DMA, and the two loops that can be set around other copies.
#pragma once

#include "../cube/matrix_call.h"
#include "sequence.h"

namespace AscendC {

// The first axis is the innermost. Strides count elements.
template <uint8_t axes>
struct MultiCopyLoopInfo {
    uint64_t loopSrcStride[axes] = {};
    uint32_t loopDstStride[axes] = {}, loopSize[axes] = {};
    uint8_t loopLpSize[axes] = {}, loopRpSize[axes] = {};
};

template <typename T, uint8_t axes>
struct MultiCopyParams {
    MultiCopyLoopInfo<axes> loopInfo;
    T constantValue;
};

// A padding that is set here goes for every axis.
struct NdDmaConfig {
    static constexpr uint16_t unsetPad = UINT16_MAX;

    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};

template <uint8_t axes>
using NdDmaLoopInfo = MultiCopyLoopInfo<axes>;
template <typename T, uint8_t axes>
using NdDmaParams = MultiCopyParams<T, axes>;
using MultiCopyConfig = NdDmaConfig;
constexpr NdDmaConfig kDefaultNdDmaConfig = {}, kDefaultMultiCopyConfig = {};

struct LoopModeParams {
    LoopModeParams() {}
    LoopModeParams(uint32_t inner, uint32_t outer, uint64_t innerSrc, uint64_t innerDst, uint64_t outerSrc,
                   uint64_t outerDst)
        : loop1Size(inner),
          loop2Size(outer),
          loop1SrcStride(innerSrc),
          loop1DstStride(innerDst),
          loop2SrcStride(outerSrc),
          loop2DstStride(outerDst) {}

    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

inline void SetLoopModePara(const LoopModeParams& p, DataCopyMVType way) {
    ascend_emu::CopyRegisters& registers = ascend_emu::copy_registers();
    (way == DataCopyMVType::UB_TO_OUT ? registers.into_gm : registers.into_ub) = {
        {p.loop1Size, p.loop2Size}, {p.loop1SrcStride, p.loop2SrcStride}, {p.loop1DstStride, p.loop2DstStride}};
}

inline void ResetLoopModePara(DataCopyMVType way) { SetLoopModePara({1, 1, 0, 0, 0, 0}, way); }

// The cache of ND-DMA is not modelled.
inline void NdDmaDci() {}

}  // namespace AscendC

namespace ascend_emu {

// The padding and the middle of each axis make boxes that do not overlap. Each of those is moved or filled.
class AxisCopy {
public:
    static constexpr uint32_t kMostAxes = 5;

    struct Loop {
        uint32_t count = 1;
        uint64_t src_step = 0, dst_step = 0;
        uint32_t left = 0, right = 0;
    };

    void run(const Operand& dst, const Operand& src) {
        for (const Loop& loop : loops) {
            if (loop.count == 0) return;
        }
        split(0, dst, src, false);
    }

    Loop loops[kMostAxes];
    bool repeats_edges = false;
    uint64_t pad_bits = 0;

private:
    void split(uint32_t axis, const Operand& dst, const Operand& src, bool is_padding) {
        if (axis == kMostAxes) return issue_box(dst, src, is_padding && !repeats_edges);
        const Loop& loop = loops[axis];
        const auto part = [&](uint32_t first, uint32_t count, uint32_t source, bool pads) {
            box_[axis] = {count, pads ? 0 : loop.src_step, loop.dst_step};
            if (count)
                split(axis + 1, skip(dst, first * loop.dst_step), skip(src, source * loop.src_step),
                      is_padding || pads);
        };
        part(0, loop.left, 0, true);
        part(loop.left, loop.count, 0, false);
        part(loop.left + loop.count, loop.right, loop.count - 1, true);
    }

    // An instruction takes three loops, of which a fill needs the innermost to be dense.
    void issue_box(const Operand& dst, const Operand& src, bool fills) const {
        Loop kept[kMostAxes + 3];
        uint32_t axes = 0;
        for (const Loop& loop : box_) {
            if (loop.count == 1) continue;
            if (axes == 0 && fills && loop.dst_step != 1) ++axes;
            kept[axes++] = loop;
        }
        MatrixWork work;
        work.pipe = Pipe::MTE2;
        work.columns = kept[0].count;
        work.rows = kept[1].count;
        work.count = kept[2].count;
        work.dst = {{kept[1].dst_step}, {kept[0].count == 1 ? 1 : kept[0].dst_step}};
        work.a = {{kept[1].src_step}, {kept[0].count == 1 ? 1 : kept[0].src_step}};
        const uint32_t size = size_of(dst.type);
        for (uint64_t turn = 0; turn < uint64_t{kept[3].count} * kept[4].count * kept[5].count; ++turn) {
            Operand to = matrices_at(dst, 0, kept[2].dst_step * size),
                    from = matrices_at(src, 0, kept[2].src_step * size);
            for (uint64_t axis = 3, rest = turn; axis < 6; rest /= kept[axis++].count) {
                to = skip(to, rest % kept[axis].count * kept[axis].dst_step);
                from = skip(from, rest % kept[axis].count * kept[axis].src_step);
            }
            issue({fills ? Op::FillMatrix : Op::MoveMatrix,
                   "DataCopy",
                   to,
                   fills ? Operand{} : from,
                   {},
                   {},
                   {},
                   pad_bits,
                   &work});
        }
    }

    Loop box_[kMostAxes];
};

}  // namespace ascend_emu

namespace AscendC {

template <typename T, uint8_t axes, ASCEND_EMU_CONFIG(NdDmaConfig) config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const MultiCopyParams<T, axes>& params) {
    static_assert(axes <= ascend_emu::AxisCopy::kMostAxes, "Ascend 950 has no DataCopy along more than five axes");
    const MultiCopyLoopInfo<axes>& given = params.loopInfo;
    ascend_emu::AxisCopy copy;
    copy.repeats_edges = config.isNearestValueMode;
    copy.pad_bits = ascend_emu::bits_of(params.constantValue);
    for (uint32_t axis = 0; axis < axes; ++axis) {
        const auto padding = [](uint32_t for_all, uint32_t own) {
            return for_all == NdDmaConfig::unsetPad ? own : for_all;
        };
        copy.loops[axis] = {given.loopSize[axis], given.loopSrcStride[axis], given.loopDstStride[axis],
                            padding(config.loopLpSize, given.loopLpSize[axis]),
                            padding(config.loopRpSize, given.loopRpSize[axis])};
    }
    using Moved = std::conditional_t<ascend_emu::bits_in(ascend_emu::type_of<T>) == 4, uint8_t, T>;
    copy.run(dst.template ReinterpretCast<Moved>().operand(), src.template ReinterpretCast<Moved>().operand());
}

}  // namespace AscendC
