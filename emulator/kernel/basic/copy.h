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
    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t srcGap, uint32_t dstGap, uint32_t reserved)
        : blockCount(count), blockLen(bytes), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}
    uint16_t blockCount = 1;
    uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
};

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
    copy.parameters = Burst{narrowed("block count", count, 4095), bytes};
    copy.dst.repeat_step = copy.a.repeat_step = bytes;
    return copy;
}

// A copy into one of the cube's two tables counts its length in larger blocks.
constexpr uint32_t block_bytes_in(Space space) {
    if (space == Space::Bias) return 2 * kBlockBytes;
    return space == Space::Quant ? 4 * kBlockBytes : kBlockBytes;
}

inline void copy_elements(Operand dst, Operand src, uint32_t elements) {
    const uint32_t bytes = bytes_of(src.type, elements), block = block_bytes_in(dst.space);
    const uint32_t blocks = narrowed("length in blocks", bytes / block, UINT16_MAX);
    Instruction copy = copy_of("DataCopy", dst, src, 1, blocks * block);
    copy.parameters.burst.dropped = bytes % block;
    issue(copy);
}

inline void copy_blocks(Operand dst, Operand src, const AscendC::DataCopyParams& params) {
    const uint32_t block = block_bytes_in(dst.space);
    Instruction copy = copy_of("DataCopy", dst, src, params.blockCount, params.blockLen * block);
    copy.dst.repeat_step += params.dstStride * block;
    copy.a.repeat_step += params.srcStride * kBlockBytes;
    issue(copy);
}

// Gaps count bytes in GM and blocks in UB, where every burst is rounded up to a block.
template <typename Params, typename Pad>
void copy_padded(Operand dst, Operand src, const Params& params, const AscendC::DataCopyPadExtParams<Pad>& pad) {
    Instruction copy =
        copy_of("DataCopyPad", dst, src, params.blockCount, narrowed("length in bytes", params.blockLen, 0x1fffff));
    if (max(pad.leftPadding, pad.rightPadding) * size_of(src.type) > kBlockBytes)
        refuse("DataCopyPad with more than 32 bytes of padding on one side");
    const uint64_t bytes = copy.parameters.burst.bytes + (pad.leftPadding + pad.rightPadding) * size_of(src.type);
    const uint64_t in_ub = (bytes + kBlockBytes - 1) / kBlockBytes;
    copy.dst.repeat_step = dst.in_gm() ? bytes + params.dstStride : (in_ub + params.dstStride) * kBlockBytes;
    copy.a.repeat_step = src.in_gm() ? uint64_t{copy.parameters.burst.bytes} + params.srcStride
                                     : (in_ub + params.srcStride) * kBlockBytes;
    copy.parameters.burst.by_bytes = true;
    copy.parameters.burst.has_value = pad.isPad;
    copy.parameters.burst.left = pad.leftPadding;
    copy.parameters.burst.right = pad.rightPadding;
    copy.scalar = size_of(src.type) == 8 ? 0 : bits_of(pad.paddingValue);  // the register is 32 bits wide
    issue(copy);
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

template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad) {
    ascend_emu::copy_padded(dst.operand(), src.operand(), params, pad);
}
template <typename T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                 const DataCopyPadParams& pad) {
    ascend_emu::copy_padded(dst.operand(), src.operand(), params, pad);
}
template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params) {
    ascend_emu::copy_padded(dst.operand(), src.operand(), params, DataCopyPadParams{});
}
template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params) {
    ascend_emu::copy_padded(dst.operand(), src.operand(), params, DataCopyPadParams{});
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
