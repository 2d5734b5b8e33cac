// Fixpipe on Ascend 950
// Its parameters count the result in elements. It can also transpose, and share a result between two vector cores.
#pragma once

#include "other_chips.h"

namespace AscendC {

struct Nz2DnParams {
    Nz2DnParams() {}
    Nz2DnParams(uint16_t matrices, uint16_t srcMatrixStride, uint32_t dstMatrixStride, uint16_t srcRowStride)
        : dnNum(matrices),
          srcNzMatrixStride(srcMatrixStride),
          dstDnMatrixStride(dstMatrixStride),
          srcNzC0Stride(srcRowStride) {}

    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    FixpipeParamsArch3510() {}
    FixpipeParamsArch3510(uint16_t columns, uint16_t rows, uint16_t srcHeight, uint32_t dstPitch)
        : nSize(columns), mSize(rows), srcStride(srcHeight), dstStride(dstPitch) {}

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = ascend_emu::kPoison;  // the device gives it no default
    bool reluEn = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    bool subBlockId = false;
    std::conditional_t<format == CO2Layout::NZ, uint8_t,
                       std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams, Nz2DnParams>>
        params = {};
    bool isChannelSplit = false;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

}  // namespace AscendC

namespace ascend_emu {

constexpr SumStore::Receivers receivers_of(const Element& dst, uint8_t split, bool second_lane) {
    if (dst.space != Space::UB) return SumStore::FirstLane;
    return split ? static_cast<SumStore::Receivers>(split) : second_lane ? SumStore::SecondLane : SumStore::FirstLane;
}

template <AscendC::CO2Layout format>
void fixpipe(const Operand& dst, const Operand& src, const Operand& words,
             const AscendC::FixpipeParamsArch3510<format>& p) {
    if (!kOnCube || !prepare_fixpipe(dst, words, p.quantPre, p.deqScalar)) return;
    if constexpr (format == AscendC::CO2Layout::ROW_MAJOR) {
        AscendC::SetFixpipeNz2ndFlag(p.params.ndNum, p.params.srcNdStride, p.params.dstNdStride);
    } else if constexpr (format == AscendC::CO2Layout::COLUMN_MAJOR) {
        AscendC::SetFixpipeNz2ndFlag(p.params.dnNum, p.params.srcNzMatrixStride, p.params.dstDnMatrixStride);
        cube_registers().source_row_stride = p.params.srcNzC0Stride;
    }
    store_sums("Fixpipe", dst, src, words,
               {format, p.mSize, p.nSize, p.srcStride, p.dstStride, p.quantPre, p.reluEn, p.isChannelSplit, p.unitFlag,
                receivers_of(dst, p.dualDstCtl, p.subBlockId)});
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_FIXPIPE(Dst)                                                                                       \
    template <typename T, typename U, ASCEND_EMU_CONFIG(FixpipeConfig) config = CFG_ROW_MAJOR>                        \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const FixpipeParamsArch3510<config.format>& params) {  \
        ascend_emu::fixpipe(dst.operand(), src.operand(), {}, params);                                                \
    }                                                                                                                 \
    template <typename T, typename U, ASCEND_EMU_CONFIG(FixpipeConfig) config = CFG_ROW_MAJOR, typename S = uint64_t> \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& words,                           \
                 const FixpipeParamsArch3510<config.format>& params) {                                                \
        ascend_emu::fixpipe(dst.operand(), src.operand(), words.operand(), params);                                   \
    }
ASCEND_EMU_FIXPIPE(GlobalTensor)
ASCEND_EMU_FIXPIPE(LocalTensor)
#undef ASCEND_EMU_FIXPIPE

}  // namespace AscendC
