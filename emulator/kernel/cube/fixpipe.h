// Fixpipe
// The way from L0C to GM or L1, as Fixpipe and as DataCopy, with its settings.
#pragma once

#include "mmad.h"

// The modes with a V in front take a word for each column.
enum QuantMode_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8 };

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout layout, bool = false, bool = false) : format(layout) {}
    CO2Layout format;
};
constexpr FixpipeConfig CFG_NZ = CO2Layout::NZ, CFG_ROW_MAJOR = CO2Layout::ROW_MAJOR;

struct FixpipeParamsV220 {
    FixpipeParamsV220() {}
    FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t srcHeight, uint32_t dstPitch, bool relu)
        : nSize(columns), mSize(rows), srcStride(srcHeight), dstStride(dstPitch), reluEn(relu) {}
    FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t srcHeight, uint32_t dstPitch, bool relu,
                      QuantMode_t mode, int64_t word, uint16_t matrices, uint16_t srcMatrixStride,
                      uint16_t dstMatrixStride, uint8_t flag, bool splitsChannels = false)
        : nSize(columns),
          mSize(rows),
          srcStride(srcHeight),
          dstStride(dstPitch),
          quantPre(mode),
          deqScalar(word),
          ndNum(matrices),
          srcNdStride(srcMatrixStride),
          dstNdStride(dstMatrixStride),
          reluEn(relu),
          unitFlag(flag),
          isChannelSplit(splitsChannels) {}
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = ascend_emu::kPoison;  // the device gives it no default
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() {}
    DataCopyCO12DstParams(uint16_t columns, uint16_t rows, uint32_t dstPitch, uint16_t srcHeight, QuantMode_t mode,
                          uint8_t relu, bool splitsChannels, bool toNd)
        : nSize(columns),
          mSize(rows),
          dstStride(dstPitch),
          srcStride(srcHeight),
          quantPre(mode),
          reluPre(relu),
          channelSplit(splitsChannels),
          nz2ndEn(toNd) {}
    uint8_t sid = 0;
    uint16_t nSize = 0, mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    uint8_t unitFlag = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false, nz2ndEn = false;
};

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint16_t dstNdStride) {
    ascend_emu::CubeRegisters& registers = ascend_emu::cube_registers();
    registers.matrices = ndNum;
    registers.source_matrix_stride = srcNdStride;
    registers.destination_matrix_stride = dstNdStride;
}
inline void SetFixpipePreQuantFlag(uint64_t word) { ascend_emu::cube_registers().quant_word = word; }

template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& words, bool isUnitFlag = false) {
    if (!setRelu) ascend_emu::cube_registers().quant_address = words.operand().address;
    if (isUnitFlag) ascend_emu::clear_unit_flags();
}
template <typename T>
void SetFixPipeConfig(const LocalTensor<T>&, const LocalTensor<T>& words, bool isUnitFlag = false) {
    SetFixPipeConfig(words, isUnitFlag);
}

}  // namespace AscendC

namespace ascend_emu {

constexpr bool has_column_words(QuantMode_t mode) { return mode == VDEQF16 || mode == VQF322B8_PRE || mode == VREQ8; }

constexpr bool converts(QuantMode_t mode, Type from, Type to) {
    const bool to_bytes = to == Type::I8 || to == Type::U8;
    switch (mode) {
        case NoQuant: return from == to;
        case F322F16: return from == Type::F32 && to == Type::F16;
        case F322BF16: return from == Type::F32 && to == Type::BF16;
        case DEQF16:
        case VDEQF16: return from == Type::I32 && to == Type::F16;
        case QF322B8_PRE:
        case VQF322B8_PRE: return from == Type::F32 && to_bytes;
        default: return from == Type::I32 && to_bytes;
    }
}

// In NZ, bytes are merged into lines of 32, and floats may be split into lines of 8. A last 16 bytes stay as they are.
inline void store_sums(const char* api, const Operand& dst, const Operand& src, const Operand& words, bool to_nd,
                       const AscendC::FixpipeParamsV220& params) {
    require_route("Fixpipe but from L0C to GM or L1",
                  src.space == Space::L0C && (dst.in_gm() || dst.space == Space::L1));
    require_route("Fixpipe into L1 without a conversion", dst.in_gm() || params.quantPre != NoQuant);
    if (!converts(params.quantPre, src.type, dst.type))
        return broke_contract("cube-contract", api,
                              "quantPre is not deduced, and does not convert between these two types");
    const uint32_t size = size_of(dst.type);
    const uint32_t line = size == 1                            ? kBlockBytes
                          : params.isChannelSplit && size == 4 ? kFractalLines / 2
                                                               : kFractalLines;
    MatrixWork work;
    work.pipe = Pipe::FIX;
    work.rows = params.mSize;
    work.columns = narrowed("nSize", params.nSize, 4095);
    work.a = nz_layout(kFractalLines, params.srcStride);
    work.dst = to_nd ? nd_layout(params.dstStride)
                     : MatrixLayout{{line}, {1, line, uint64_t{params.dstStride} * kBlockBytes / size}};
    work.count = to_nd ? params.ndNum : 1;
    work.dst_alignment = kBlockBytes;
    work.source_alignment = kFractalLines * sizeof(float);
    work.scales = params.quantPre >= DEQF16;
    work.relu = params.reluEn;
    work.unit_flag = unit_flag_of(params.unitFlag);
    const uint32_t columns = work.columns,
                   unmerged = !to_nd && size == 1 && columns % line <= kFractalLines ? columns % line : 0;
    const auto store_from = [&](uint32_t column) {
        issue_on_cube(Op::ConvertMatrix, api, work,
                      matrices_at(dst, work.dst.offset(0, column) * size, params.dstNdStride * size),
                      matrices_at(src, work.a.offset(0, column) * sizeof(float), params.srcNdStride * kSumFractalBytes),
                      {}, has_column_words(params.quantPre) ? matrices_at(words, column * sizeof(uint64_t)) : Operand{},
                      params.deqScalar);
    };
    work.columns = columns - unmerged;
    store_from(0);
    if (!unmerged) return;
    work.columns = unmerged;
    work.dst.rows.step = kFractalLines;
    store_from(columns - unmerged);
}

// Fixpipe sets the registers that DataCopy reads, and has a barrier before its store unless that goes plainly to L1.
inline void fixpipe(const Operand& dst, const Operand& src, const Operand& words, AscendC::CO2Layout format,
                    const AscendC::FixpipeParamsV220& params) {
    if constexpr (!kOnCube) return;
    const bool to_nd = format == AscendC::CO2Layout::ROW_MAJOR && dst.in_gm();
    if (has_column_words(params.quantPre) != (words.type != Type::None))
        return broke_contract("cube-contract", "Fixpipe",
                              "a tensor of scales goes with a quantPre that has a V in front, and only with one");
    if (to_nd) AscendC::SetFixpipeNz2ndFlag(params.ndNum, params.srcNdStride, params.dstNdStride);
    if (params.quantPre >= DEQF16 && !has_column_words(params.quantPre))
        AscendC::SetFixpipePreQuantFlag(params.deqScalar);
    if (dst.in_gm() || words.type != Type::None) barrier(Pipe::FIX);
    store_sums("Fixpipe", dst, in_l0c("Fixpipe", src), words, to_nd, params);
}

inline void copy_sums(const Operand& dst, const Operand& src, const AscendC::DataCopyCO12DstParams& params) {
    if constexpr (!kOnCube) return;
    const CubeRegisters& registers = cube_registers();
    store_sums("DataCopy", dst, in_l0c("DataCopy", src), {{registers.quant_address, Type::U64, Space::Quant}},
               params.nz2ndEn,
               {params.nSize, params.mSize, params.srcStride, params.dstStride, params.reluPre != 0, params.quantPre,
                static_cast<int64_t>(registers.quant_word), registers.matrices, registers.source_matrix_stride,
                registers.destination_matrix_stride, params.unitFlag, params.channelSplit});
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_FIXPIPE(Dst)                                                                                       \
    template <typename T, typename U, ASCEND_EMU_CONFIG(FixpipeConfig) config = CFG_ROW_MAJOR>                        \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params) {                     \
        ascend_emu::fixpipe(dst.operand(), src.operand(), {}, config.format, params);                                 \
    }                                                                                                                 \
    template <typename T, typename U, ASCEND_EMU_CONFIG(FixpipeConfig) config = CFG_ROW_MAJOR, typename S = uint64_t> \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& words,                           \
                 const FixpipeParamsV220& params) {                                                                   \
        ascend_emu::fixpipe(dst.operand(), src.operand(), words.operand(), config.format, params);                    \
    }                                                                                                                 \
    template <typename T, typename U>                                                                                 \
    void DataCopy(const Dst<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& params) {                \
        ascend_emu::copy_sums(dst.operand(), src.operand(), params);                                                  \
    }
ASCEND_EMU_FIXPIPE(GlobalTensor)
ASCEND_EMU_FIXPIPE(LocalTensor)
#undef ASCEND_EMU_FIXPIPE

}  // namespace AscendC
