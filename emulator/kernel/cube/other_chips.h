// Forms of other chips
// Parameters that headers for several chips name. A2 still takes those of earlier chips.
#pragma once

#include "fixpipe.h"

enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7, PAD_MODE8 };

namespace AscendC {

struct QuantParams {
    QuantParams(QuantMode_t mode = NoQuant, uint64_t word = ascend_emu::kPoison) : quantPre(mode), deqScalar(word) {}
    QuantMode_t quantPre;
    uint64_t deqScalar;
};

struct Nz2NdParams {
    Nz2NdParams() {}
    Nz2NdParams(uint16_t matrices, uint16_t srcMatrixStride, uint32_t dstMatrixStride)
        : ndNum(matrices), srcNdStride(srcMatrixStride), dstNdStride(dstMatrixStride) {}
    Nz2NdParams(bool toNd, uint16_t matrices, uint16_t srcMatrixStride, uint16_t dstMatrixStride, uint16_t columns)
        : nz2ndEn(toNd),
          ndNum(matrices),
          srcNdStride(srcMatrixStride),
          dstNdStride(dstMatrixStride),
          originalNSize(columns) {}
    bool nz2ndEn = false;
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
    uint16_t originalNSize = 0;
};

// A burst is a column of fractals, and its length counts 32 bytes of sums. The strides are gaps between bursts: in
// fractals for the source, and in 32 bytes for a destination in NZ.
template <typename T = int32_t>
struct FixpipeParams {
    FixpipeParams() {}
    FixpipeParams(uint16_t bursts, uint16_t length, uint16_t srcGap, uint32_t dstGap)
        : cburstNum(bursts), burstLen(length), dstStride(dstGap), srcStride(srcGap) {}
    uint16_t cburstNum = 1, burstLen = 1;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    QuantParams quantParams;
    bool reluEn = false;
    Nz2NdParams nz2ndParams;
    uint8_t unitFlag = 0;
};

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL,
    BLOCK_MODE_MATRIX,
    BLOCK_MODE_VECTOR,
    BLOCK_MODE_SMALL_CHANNEL,
    BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

struct DataCopyEnhancedParams {
    DataCopyEnhancedParams() {}
    DataCopyEnhancedParams(BlockMode mode, DeqScale scaling, uint64_t scale, uint8_t storeMode, bool relu,
                           pad_t padding, uint64_t value)
        : blockMode(mode),
          deqScale(scaling),
          deqValue(scale),
          sidStoreMode(storeMode),
          isRelu(relu),
          padMode(padding),
          padValue(value) {}
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
void fixpipe_in_bursts(const Operand& dst, const Operand& src, const Operand& words,
                       const AscendC::FixpipeParams<T>& params) {
    const AscendC::Nz2NdParams& nd = params.nz2ndParams;
    if (kOnCube && nd.nz2ndEn && !dst.in_gm()) unsupported("Fixpipe into L1 in ND");
    const uint32_t rows = params.burstLen * kBlockBytes / sizeof(float) / kFractalLines;
    const uint32_t stored_blocks = nd.nz2ndEn ? 0 : params.burstLen * size_of(dst.type) / sizeof(float);
    const AscendC::FixpipeParamsV220 newer(nd.nz2ndEn ? nd.originalNSize : params.cburstNum * kFractalLines, rows,
                                           params.srcStride * kFractalLines + rounded_up(rows, kFractalLines),
                                           params.dstStride + stored_blocks, params.reluEn, params.quantParams.quantPre,
                                           params.quantParams.deqScalar, nd.ndNum, nd.srcNdStride, nd.dstNdStride,
                                           params.unitFlag);
    fixpipe(dst, src, words, nd.nz2ndEn ? AscendC::CO2Layout::ROW_MAJOR : AscendC::CO2Layout::NZ, newer);
}

// The further parameters count only to or from L0C.
inline void copy_enhanced(const Operand& dst, const Operand& src, const AscendC::DataCopyParams& params) {
    if (dst.space == Space::L0C || src.space == Space::L0C || dst.type != src.type)
        unsupported("DataCopy with DataCopyEnhancedParams to or from L0C");
    copy_blocks(dst, src, params);
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_FIXPIPE(Dst)                                                                  \
    template <typename T, typename U, typename S = U>                                            \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const FixpipeParams<S>& params) { \
        ascend_emu::fixpipe_in_bursts(dst.operand(), src.operand(), {}, params);                 \
    }                                                                                            \
    template <typename T, typename U, typename S, typename V = U>                                \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& words,      \
                 const FixpipeParams<V>& params) {                                               \
        ascend_emu::fixpipe_in_bursts(dst.operand(), src.operand(), words.operand(), params);    \
    }
ASCEND_EMU_FIXPIPE(GlobalTensor)
ASCEND_EMU_FIXPIPE(LocalTensor)
#undef ASCEND_EMU_FIXPIPE

#define ASCEND_EMU_COPY(Dst, Src)                                                                                      \
    template <typename T, typename U = T>                                                                              \
    void DataCopy(const Dst<T>& dst, const Src<U>& src, const DataCopyParams& params, const DataCopyEnhancedParams&) { \
        ascend_emu::copy_enhanced(dst.operand(), src.operand(), params);                                               \
    }
ASCEND_EMU_COPY(LocalTensor, GlobalTensor)
ASCEND_EMU_COPY(GlobalTensor, LocalTensor)
ASCEND_EMU_COPY(LocalTensor, LocalTensor)
#undef ASCEND_EMU_COPY

}  // namespace AscendC
