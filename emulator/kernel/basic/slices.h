// Copies of slices
// DataCopy of evenly spaced pieces of a tensor with several axes. The device, too, makes a copy for each.
#pragma once

#include "copy.h"
#include "sequence.h"
#include "system.h"

namespace AscendC {

// One axis, the innermost first. `endIndex` is inclusive and `stride` is the gap between two pieces.
struct SliceInfo {
    SliceInfo() {}
    SliceInfo(uint32_t start, uint32_t end, uint32_t gap, uint32_t blocks, uint32_t length = 0)
        : startIndex(start), endIndex(end), stride(gap), burstLen(blocks), shapeValue(length) {}
    uint32_t startIndex = 0, endIndex = 0, stride = 0, burstLen = 0, shapeValue = 0;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool sliceable = one_of<T, half, bfloat16_t, float, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t>;

inline uint32_t pieces_in(const AscendC::SliceInfo& axis, uint32_t piece) {
    const uint64_t span = uint64_t{axis.endIndex} - axis.startIndex + 1 + axis.stride, step = piece + axis.stride;
    if (piece == 0 || axis.endIndex < axis.startIndex || axis.endIndex > axis.shapeValue || span % step)
        unsupported("DataCopy of a slice that is not a whole number of pieces within its shape");
    return span / step;
}

// Copies along the outermost of the first `axes` axes.
inline void copy_slice(const Operand& dst, const Operand& src, const AscendC::SliceInfo* to,
                       const AscendC::SliceInfo* from, uint32_t axes) {
    if (axes < 1 || axes > AscendC::K_MAX_DIM) refuse("DataCopy of a slice with no axes, or more than 8");
    const uint32_t axis = axes - 1, blocks = from[axis].burstLen;
    if (to[axis].burstLen != blocks || (axis > 0 && blocks != 1))
        refuse("DataCopy of slices whose burstLen differs, or is not 1 on an outer axis");
    const uint32_t piece = axis > 0 ? 1 : blocks * kBlockBytes / size_of(src.type);
    const uint32_t pieces = pieces_in(from[axis], piece);
    if (pieces != pieces_in(to[axis], piece)) unsupported("DataCopy between slices of different shapes");
    const auto start = [&](const Operand& tensor, const AscendC::SliceInfo* slice, uint64_t number) {
        uint64_t offset = slice[axis].startIndex + number * (piece + slice[axis].stride);
        for (uint32_t inner = 0; inner < axis; ++inner) offset *= slice[inner].shapeValue;
        return skip(tensor, offset);
    };
    for (uint32_t number = 0; number < pieces; ++number) {
        const Operand target = start(dst, to, number), source = start(src, from, number);
        if (axis > 0) {
            copy_slice(target, source, to, from, axis);
        } else {
            copy_elements(target, source, piece);
        }
    }
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo to[], const SliceInfo from[],
              uint32_t axes = 1) {
    ASCEND_EMU_REQUIRE(DataCopy of slices, sliceable, T);
    copy_slice(dst.operand(), src.operand(), to, from, axes);
}
template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo to[], const SliceInfo from[],
              uint32_t axes = 1) {
    ASCEND_EMU_REQUIRE(DataCopy of slices, sliceable, T);
    copy_slice(dst.operand(), src.operand(), to, from, axes);
}

}  // namespace AscendC
