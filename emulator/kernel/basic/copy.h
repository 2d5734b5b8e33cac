// Copies
// DataCopy, DataCopyPad and the atomic modes of stores to GM.
#pragma once

#include "lanes.h"

namespace AscendC {

// Constructors, not aggregates, so that the narrow fields truncate as they do on the device.
struct DataCopyParams {
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}
    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0;
        uint16_t srcGap;
    };
    union {
        uint16_t dstStride = 0;
        uint16_t dstGap;
    };
};

struct DataCopyExtParams {
    using Gap = std::conditional_t<ascend_emu::kOn950, int64_t, uint32_t>;

    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t bytes, Gap srcGap, Gap dstGap, uint32_t reserved)
        : blockCount(count), blockLen(bytes), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

enum class PaddingMode : uint8_t { Normal, Compact };

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() {}
    DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = 0;
};

// Here the value is a bit pattern.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool atomic = one_of<T, half, bfloat16_t, float, int8_t, int16_t, int32_t>;

inline Instruction copy_of(const char* api, Operand dst, Operand src, uint32_t count, uint32_t bytes) {
    Instruction copy;
    copy.api = api;
    copy.dst = dst;
    copy.a = src;
    copy.parameters = Burst{narrowed("block count", count, kOn950 ? 0x1fffff : 4095), bytes};
    copy.dst.repeat_step = copy.a.repeat_step = bytes;
    return copy;
}

// An instruction's steps only rise, so bursts at falling addresses go one by one.
inline void issue_bursts(Instruction copy) {
    if (static_cast<int64_t>(copy.dst.repeat_step | copy.a.repeat_step) >= 0) return issue(copy);
    const uint32_t count = copy.parameters.burst.count;
    copy.parameters.burst.count = 1;
    for (uint32_t burst = 0; burst < count; ++burst) {
        issue(copy);
        copy.dst.address += copy.dst.repeat_step;
        copy.a.address += copy.a.repeat_step;
    }
}

// On Ascend 950, a copy to or from GM runs within the two loops that have been set for its direction.
inline void issue_copy(const Instruction& copy) {
    if (!kOn950 || !(copy.dst.in_gm() || copy.a.in_gm())) return issue(copy);
    const CopyRegisters& registers = copy_registers();
    const CopyLoops& loops = copy.dst.in_gm()              ? registers.into_gm
                             : copy.dst.space == Space::UB ? registers.into_ub
                                                           : registers.into_l1;
    for (uint32_t outer = 0; outer < loops.sizes[1]; ++outer) {
        for (uint32_t inner = 0; inner < loops.sizes[0]; ++inner) {
            Instruction turn = copy;
            turn.a.address += inner * loops.source_strides[0] + outer * loops.source_strides[1];
            turn.dst.address += inner * loops.destination_strides[0] + outer * loops.destination_strides[1];
            issue_bursts(turn);
        }
    }
}

// A copy into one of the cube's two tables counts its length in larger blocks.
constexpr uint32_t block_bytes_in(Space space) {
    const uint32_t unit = kOn950 ? kBlockBytes : 2 * kBlockBytes;
    return space == Space::Bias ? unit : space == Space::Quant ? 2 * unit : kBlockBytes;
}

inline void copy_elements(Operand dst, Operand src, uint32_t elements) {
    const uint32_t bytes = bytes_of(src.type, elements), block = block_bytes_in(dst.space);
    const uint32_t blocks = narrowed("length in blocks", bytes / block, UINT16_MAX);
    Instruction copy = copy_of("DataCopy", dst, src, 1, blocks * block);
    copy.parameters.burst.dropped = bytes % block;
    issue_copy(copy);
}

inline void copy_blocks(Operand dst, Operand src, const AscendC::DataCopyParams& params, const char* api = "DataCopy") {
    const uint32_t block = block_bytes_in(dst.space);
    Instruction copy = copy_of(api, dst, src, params.blockCount, params.blockLen * block);
    copy.dst.repeat_step += params.dstStride * block;
    copy.a.repeat_step += params.srcStride * kBlockBytes;
    issue_copy(copy);
}

// Gaps count bytes in GM and blocks in UB, where every burst is rounded up to a block. Compact bursts follow each other
// there without either.
template <typename Params, typename Pad>
void copy_padded(const char* api, Operand dst, Operand src, const Params& params,
                 const AscendC::DataCopyPadExtParams<Pad>& pad, AscendC::PaddingMode mode = {}) {
    Instruction copy =
        copy_of(api, dst, src, params.blockCount, narrowed("length in bytes", params.blockLen, 0x1fffff));
    Burst& burst = copy.parameters.burst;
    burst.by_bytes = true;
    burst.has_value = pad.isPad;
    burst.is_compact = mode == AscendC::PaddingMode::Compact;
    if (!kOn950 && burst.is_compact) refuse("PaddingMode::Compact");
    if (!burst.is_compact) {
        burst.left = pad.leftPadding;
        burst.right = pad.rightPadding;
    }
    if (max(burst.left, burst.right) * size_of(src.type) > kBlockBytes)
        refuse("DataCopyPad with more than 32 bytes of padding on one side");
    const uint64_t blocks = parts_of(burst.bytes + (burst.left + burst.right) * size_of(src.type), kBlockBytes);
    const auto step = [&](const Operand& side, uint64_t gap) -> uint64_t {
        if (side.in_gm()) return burst.bytes + gap;
        return burst.is_compact ? burst.bytes : (blocks + gap) * kBlockBytes;
    };
    copy.dst.repeat_step = step(dst, params.dstStride);
    copy.a.repeat_step = step(src, params.srcStride);
    copy.scalar = size_of(src.type) == 8 && !kOn950 ? 0 : bits_of(pad.paddingValue);  // A2's register has 32 bits
    issue_copy(copy);
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_COPY(Dst, Src)                                                       \
    template <typename T>                                                               \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count) {               \
        ascend_emu::copy_elements(dst.operand(), src.operand(), count);                 \
    }                                                                                   \
    template <typename T>                                                               \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params) { \
        ascend_emu::copy_blocks(dst.operand(), src.operand(), params);                  \
    }
ASCEND_EMU_COPY(LocalTensor, GlobalTensor)
ASCEND_EMU_COPY(GlobalTensor, LocalTensor)
ASCEND_EMU_COPY(LocalTensor, LocalTensor)
#undef ASCEND_EMU_COPY

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad) {
    ascend_emu::copy_padded("DataCopyPad", dst.operand(), src.operand(), params, pad, mode);
}
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                 const DataCopyPadParams& pad) {
    ascend_emu::copy_padded("DataCopyPad", dst.operand(), src.operand(), params, pad, mode);
}
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
    ascend_emu::copy_padded("DataCopyPad", dst.operand(), src.operand(), params, DataCopyPadParams{}, mode);
}
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    ascend_emu::copy_padded("DataCopyPad", dst.operand(), src.operand(), params, DataCopyPadParams{}, mode);
}

template <typename T>
void SetPadValue(T value) {
    ascend_emu::configure(ascend_emu::Setting::PadValue, ascend_emu::bits_of(value));
}

template <typename T>
void SetAtomicType() {
    ASCEND_EMU_REQUIRE(atomic stores, atomic, T);
    ascend_emu::configure(ascend_emu::Setting::AtomicType, static_cast<uint64_t>(ascend_emu::type_of<T>));
}

#define ASCEND_EMU_ATOMIC(mode)                                                                                  \
    template <typename T>                                                                                        \
    void SetAtomic##mode() {                                                                                     \
        ASCEND_EMU_REQUIRE(SetAtomic##mode, atomic, T);                                                          \
        SetAtomicType<T>();                                                                                      \
        ascend_emu::configure(ascend_emu::Setting::AtomicMode, static_cast<uint64_t>(ascend_emu::Atomic::mode)); \
    }
ASCEND_EMU_ATOMIC(Add)
ASCEND_EMU_ATOMIC(Max)
ASCEND_EMU_ATOMIC(Min)
#undef ASCEND_EMU_ATOMIC
inline void SetAtomicNone() { ascend_emu::configure(ascend_emu::Setting::AtomicMode, 0); }
inline void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC
