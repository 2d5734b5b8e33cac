// Fixpipe
// The way from L0C to GM, L1 or on Ascend 950 UB, as Fixpipe and as DataCopy, with its settings.
#pragma once

#include <utility>

#include "mmad.h"

// From DEQF16 on, each mode is followed by its form with a V in front, which takes a word for each column.
// clang-format off
enum QuantMode_t {
    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8, SHIFTS322S16, VSHIFTS322S16,
    // Only Ascend 950 has these.
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE,
    VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE, VQF322F32_PRE,
    // These are not emulated.
    QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID, REQ4, VREQ4, DEQS16, VDEQS16, QF162B8_PRE, VQF162B8_PRE, QF162S4_PRE,
    VQF162S4_PRE, QF162S16_PRE, VQF162S16_PRE
};
// clang-format on

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout layout, bool toUb = false, bool = false) : format(layout), isToUB(toUb) {}
    CO2Layout format;
    bool isToUB;
};
constexpr FixpipeConfig CFG_NZ = CO2Layout::NZ, CFG_ROW_MAJOR = CO2Layout::ROW_MAJOR,
                        CFG_COLUMN_MAJOR = CO2Layout::COLUMN_MAJOR;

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

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride) {
    ascend_emu::CubeRegisters& registers = ascend_emu::cube_registers();
    registers.matrices = ndNum;
    registers.source_matrix_stride = srcNdStride;
    registers.destination_matrix_stride = ascend_emu::kOn950 ? dstNdStride : static_cast<uint16_t>(dstNdStride);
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

constexpr bool has_column_words(QuantMode_t mode) { return mode > DEQF16 && (mode - DEQF16) % 2 == 1; }

constexpr bool converts(QuantMode_t mode, Type from, Type to) {
    const bool to_bytes = to == Type::I8 || to == Type::U8;
    if (mode >= QF322FP8_PRE && !kOn950) return false;
    switch (mode - has_column_words(mode)) {
        case NoQuant: return from == to;
        case F322F16:
        case QF322F16_PRE: return from == Type::F32 && to == Type::F16;
        case F322BF16:
        case QF322BF16_PRE: return from == Type::F32 && to == Type::BF16;
        case DEQF16: return from == Type::I32 && to == Type::F16;
        case QF322B8_PRE: return from == Type::F32 && to_bytes;
        case REQ8: return from == Type::I32 && to_bytes;
        case SHIFTS322S16: return from == Type::I32 && to == Type::I16;
        case QF322FP8_PRE: return from == Type::F32 && to == Type::F8E4M3;
        case QF322HIF8_PRE: return from == Type::F32 && to == Type::HiF8;
        case QS322BF16_PRE: return from == Type::I32 && to == Type::BF16;
        default: return from == Type::F32 && to == Type::F32;
    }
}

// What every form of the instruction comes to. Strides count elements, and `height` the rows of the source.
struct SumStore {
    // Which vector cores take a result in UB: one of them, or each half of the rows or of the columns.
    enum Receivers : uint8_t { FirstLane, SplitRows, SplitColumns, SecondLane };

    AscendC::CO2Layout format;
    uint32_t rows, columns, height;
    uint64_t pitch;
    QuantMode_t mode;
    bool relu, splits_channels;
    uint8_t unit_flag;
    Receivers receivers = FirstLane;
};

// In NZ, bytes are merged into lines of 32, and floats may be split into lines of 8. A last 16 bytes stay as they are.
// The further settings come from the core's registers, where a matrix of the source counts `source_unit` bytes.
inline void store_sums(const char* api, const Operand& dst, const Operand& src, Operand words, const SumStore& store) {
    constexpr uint32_t source_unit = kOn950 ? kSumFractalBytes / kFractalLines : kSumFractalBytes;
    if constexpr (!kOnCube) return;
    using AscendC::CO2Layout;
    require_route(
        kOn950 ? "Fixpipe but from L0C to GM, L1 or UB" : "Fixpipe but from L0C to GM or L1",
        src.space == Space::L0C && (dst.in_gm() || dst.space == Space::L1 || (kOn950 && dst.space == Space::UB)));
    require_route("Fixpipe into L1 without a conversion", kOn950 || dst.in_gm() || store.mode != NoQuant);
    if (store.mode >= QF322HIF8_PRE_HYBRID) unsupported("Fixpipe with this quantPre");
    if (!converts(store.mode, src.type, dst.type))
        return broke_contract("cube-contract", api,
                              "quantPre is not deduced, and does not convert between these two types");
    const CubeRegisters& registers = cube_registers();
    if (words.type == Type::None) words = {{registers.quant_address, Type::U64, Space::Quant}};
    const bool is_nz = store.format == CO2Layout::NZ;
    const uint32_t size = size_of(dst.type);
    const uint32_t line = size == 1                            ? kBlockBytes
                          : store.splits_channels && size == 4 ? kFractalLines / 2
                                                               : kFractalLines;
    MatrixWork work;
    work.pipe = Pipe::FIX;
    work.rows = store.rows / (store.receivers == SumStore::SplitRows ? 2 : 1);
    work.columns = narrowed("nSize", store.columns, 4095) / (store.receivers == SumStore::SplitColumns ? 2 : 1);
    work.a = nz_layout(kFractalLines, store.height);
    work.dst = is_nz ? MatrixLayout{{line}, {1, line, store.pitch}} : nd_layout(store.pitch);
    if (store.format == CO2Layout::COLUMN_MAJOR) {
        work.dst = work.dst.transposed();
        work.a.rows.step *= registers.source_row_stride;
    }
    work.count = is_nz ? 1 : registers.matrices;
    work.dst_alignment = kBlockBytes;
    work.source_alignment = kFractalLines * sizeof(float);
    work.scales = store.mode >= DEQF16;
    work.relu = store.relu;
    work.unit_flag = unit_flag_of(store.unit_flag);
    const uint32_t columns = work.columns,
                   unmerged = is_nz && size == 1 && columns % line <= kFractalLines ? columns % line : 0;
    const auto store_part = [&](uint8_t lane, uint64_t first_sum, uint32_t column) {
        Instruction part{Op::ConvertMatrix, api, {}, {}, {}, {}, {}, registers.quant_word, &work};
        part.dst =
            matrices_at(dst, work.dst.offset(0, column) * size, uint64_t{registers.destination_matrix_stride} * size);
        part.a = matrices_at(src, (first_sum + work.a.offset(0, column)) * sizeof(float),
                             registers.source_matrix_stride * source_unit);
        if (has_column_words(store.mode)) part.c = matrices_at(words, column * sizeof(uint64_t));
        part.lane = lane;
        issue_cube_work(part);
    };
    if (store.receivers == SumStore::SplitRows || store.receivers == SumStore::SplitColumns) {
        // The two halves are one instruction to the unit flags.
        const UnitFlag flag =
            std::exchange(work.unit_flag, work.unit_flag == UnitFlag::Flip ? UnitFlag::Keep : work.unit_flag);
        const bool shares_fractals = store.receivers == SumStore::SplitRows && work.rows % kFractalLines;
        if (!shares_fractals) work.unit_flag = flag;
        store_part(0, 0, 0);
        work.unit_flag = flag;
        return store_part(
            1, store.receivers == SumStore::SplitRows ? work.a.offset(work.rows, 0) : work.a.offset(0, columns), 0);
    }
    const uint8_t lane = store.receivers == SumStore::SecondLane;
    work.columns = columns - unmerged;
    store_part(lane, 0, 0);
    if (!unmerged) return;
    work.columns = unmerged;
    work.dst.rows.step = kFractalLines;
    store_part(lane, 0, columns - unmerged);
}

// The forms that A2 has count the pitch of a result in NZ in blocks.
constexpr uint64_t pitch_in_elements(uint64_t stride, AscendC::CO2Layout format, Type type) {
    return format == AscendC::CO2Layout::NZ ? stride * line_elements(type) : stride;
}

// Fixpipe sets the registers that DataCopy reads, and has a barrier before its store unless that goes plainly to L1.
inline bool prepare_fixpipe(const Operand& dst, const Operand& words, QuantMode_t mode, uint64_t word) {
    const bool takes_registered_words = kOn950 && has_column_words(mode);  // those of SetFixPipeConfig
    if (has_column_words(mode) != (words.type != Type::None) && !takes_registered_words) {
        broke_contract("cube-contract", "Fixpipe",
                       "a tensor of scales goes with a quantPre that has a V in front, and only with one");
        return false;
    }
    if (mode >= DEQF16 && !has_column_words(mode)) AscendC::SetFixpipePreQuantFlag(word);
    if (dst.in_gm() || words.type != Type::None) barrier(Pipe::FIX);
    return true;
}

inline void fixpipe(const Operand& dst, const Operand& src, const Operand& words, AscendC::CO2Layout format,
                    const AscendC::FixpipeParamsV220& p) {
    if (!kOnCube || !prepare_fixpipe(dst, words, p.quantPre, p.deqScalar)) return;
    if (format != AscendC::CO2Layout::ROW_MAJOR || (!kOn950 && !dst.in_gm())) format = AscendC::CO2Layout::NZ;
    if (format != AscendC::CO2Layout::NZ) AscendC::SetFixpipeNz2ndFlag(p.ndNum, p.srcNdStride, p.dstNdStride);
    store_sums("Fixpipe", dst, in_l0c("Fixpipe", src), words,
               {format, p.mSize, p.nSize, p.srcStride, pitch_in_elements(p.dstStride, format, dst.type), p.quantPre,
                p.reluEn, p.isChannelSplit, p.unitFlag});
}

inline void copy_sums(const Operand& dst, const Operand& src, const AscendC::DataCopyCO12DstParams& p) {
    if constexpr (!kOnCube) return;
    const auto format = p.nz2ndEn ? AscendC::CO2Layout::ROW_MAJOR : AscendC::CO2Layout::NZ;
    store_sums("DataCopy", dst, in_l0c("DataCopy", src), {},
               {format, p.mSize, p.nSize, p.srcStride, pitch_in_elements(p.dstStride, format, dst.type), p.quantPre,
                p.reluPre != 0, p.channelSplit, p.unitFlag});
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
