// The host's Matmul tiling classes. They only collect settings; the choices are made in host/tiler/.
#pragma once

#include <iostream>  // programs count on the tiler for this

#include "matmul_request.h"
#include "platform.h"
#include "tiling_data.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(TCubeTiling)
TILING_DATA_FIELD_DEF(int32_t, usedCoreNum);
TILING_DATA_FIELD_DEF(int32_t, M);
TILING_DATA_FIELD_DEF(int32_t, N);
TILING_DATA_FIELD_DEF(int32_t, Ka);
TILING_DATA_FIELD_DEF(int32_t, Kb);
TILING_DATA_FIELD_DEF(int32_t, singleCoreM);
TILING_DATA_FIELD_DEF(int32_t, singleCoreN);
TILING_DATA_FIELD_DEF(int32_t, singleCoreK);
TILING_DATA_FIELD_DEF(int32_t, baseM);
TILING_DATA_FIELD_DEF(int32_t, baseN);
TILING_DATA_FIELD_DEF(int32_t, baseK);
TILING_DATA_FIELD_DEF(int32_t, depthA1);
TILING_DATA_FIELD_DEF(int32_t, depthB1);
TILING_DATA_FIELD_DEF(int32_t, stepM);
TILING_DATA_FIELD_DEF(int32_t, stepN);
TILING_DATA_FIELD_DEF(int32_t, isBias);
TILING_DATA_FIELD_DEF(int32_t, transLength);
TILING_DATA_FIELD_DEF(int32_t, iterateOrder);
TILING_DATA_FIELD_DEF(int32_t, shareMode);
TILING_DATA_FIELD_DEF(int32_t, shareL1Size);
TILING_DATA_FIELD_DEF(int32_t, shareL0CSize);
TILING_DATA_FIELD_DEF(int32_t, shareUbSize);
TILING_DATA_FIELD_DEF(int32_t, batchM);
TILING_DATA_FIELD_DEF(int32_t, batchN);
TILING_DATA_FIELD_DEF(int32_t, singleBatchM);
TILING_DATA_FIELD_DEF(int32_t, singleBatchN);
TILING_DATA_FIELD_DEF(int32_t, stepKa);
TILING_DATA_FIELD_DEF(int32_t, stepKb);
TILING_DATA_FIELD_DEF(int32_t, depthAL1CacheUB);
TILING_DATA_FIELD_DEF(int32_t, depthBL1CacheUB);
TILING_DATA_FIELD_DEF(int32_t, dbL0A);
TILING_DATA_FIELD_DEF(int32_t, dbL0B);
TILING_DATA_FIELD_DEF(int32_t, dbL0C);
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoB);
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoS);
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoN);
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoG);
TILING_DATA_FIELD_DEF(int32_t, ALayoutInfoD);
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoB);
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoS);
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoN);
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoG);
TILING_DATA_FIELD_DEF(int32_t, BLayoutInfoD);
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoB);
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoS1);
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoN);
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoG);
TILING_DATA_FIELD_DEF(int32_t, CLayoutInfoS2);
TILING_DATA_FIELD_DEF(int32_t, BatchNum);
TILING_DATA_FIELD_DEF(int32_t, mxTypePara);
void assign(const ::TCubeTiling& plain) { std::memcpy(field_at<char>(0), &plain, sizeof(plain)); }
END_TILING_DATA_DEF

}  // namespace optiling

namespace matmul_tiling {

// Tiling code gets these with `using namespace matmul_tiling`. There, the toolkit's `half` does have 8 bytes.
#ifndef __CCE_AICORE__
using half = double;
#endif
constexpr int32_t UINT8_BYTES = 1, INT8_BYTES = 1, FP16_BYTES = 2, FP32_BYTES = 4;
constexpr int32_t C0_SIZE = 16, C0_BYTE_SIZE = 32, BITS_PER_BYTE = 8;

struct SysTilingTempBufSize {
    int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion = platform_ascendc::SocVersion::ASCEND910B;
    uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

// A setter returns 0, or -1 if it refuses a value.
class MatmulApiTilingBase {
public:
    MatmulApiTilingBase() : MatmulApiTilingBase(platform_ascendc::PlatformAscendC()) {}
    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& platform)
        : MatmulApiTilingBase(describe(platform)) {}
    explicit MatmulApiTilingBase(const PlatformInfo& platform) : whole_l1_(platform.l1Size) {
        using platform_ascendc::SocVersion;
        if (platform.socVersion != SocVersion::ASCEND910B && platform.socVersion != SocVersion::ASCEND910_93)
            ascend_emu::not_built("Matmul tiling for a chip other than Atlas A2 and A3");
        request_.room.l1 = platform.l1Size;
        request_.room.l0a = platform.l0ASize;
        request_.room.l0b = platform.l0BSize;
        request_.room.l0c = platform.l0CSize;
        request_.room.ub = platform.ubSize;
        request_.room.bias_table = kBiasTableBytes;
        ::TCubeTiling& given = request_.passed_on;
        given.M = given.N = given.Ka = given.Kb = kUnset;
        given.batchM = given.batchN = given.singleBatchM = given.singleBatchN = 1;
    }
    virtual ~MatmulApiTilingBase() = default;

    int32_t SetAType(TPosition position, CubeFormat format, DataType type, bool is_transposed = false) {
        request_.a = {position, format, type, is_transposed};
        return 0;
    }
    int32_t SetBType(TPosition position, CubeFormat format, DataType type, bool is_transposed = false) {
        request_.b = {position, format, type, is_transposed};
        return 0;
    }
    int32_t SetCType(TPosition position, CubeFormat format, DataType type) {
        request_.c = {position, format, type, false};
        return 0;
    }
    int32_t SetBiasType(TPosition position, CubeFormat format, DataType type) {
        request_.bias = {position, format, type, false};
        return 0;
    }
    int32_t SetScaleAType(TPosition, CubeFormat, bool = false) { ascend_emu::not_built("MxMatmul's SetScaleAType"); }
    int32_t SetScaleBType(TPosition, CubeFormat, bool = true) { ascend_emu::not_built("MxMatmul's SetScaleBType"); }
    // HF32 is turned on by the kernel, and has the tiling of float.
    int32_t SetMadType(MatrixMadType type) {
        if (type == MatrixMadType::MXMODE) ascend_emu::not_built("MxMatmul's MatrixMadType::MXMODE");
        return 0;
    }
    int32_t EnableBias(bool has_bias = false) {
        request_.has_bias = has_bias;
        return 0;
    }
    int32_t SetBias(bool has_bias = false) { return EnableBias(has_bias); }
    int32_t SetDequantType(DequantType type) {
        request_.has_scale_vector = type == DequantType::TENSOR;
        return 0;
    }
    int32_t SetSparse(bool is_sparse = false) {
        request_.is_sparse = is_sparse;
        return 0;
    }

    // The first shape serves as the original one too, if there is none yet.
    int32_t SetShape(int32_t m, int32_t n, int32_t k) {
        request_.shape = {m, n, k};
        const ::TCubeTiling& given = request_.passed_on;
        if (given.M == kUnset && given.N == kUnset && given.Ka == kUnset && given.Kb == kUnset) SetOrgShape(m, n, k);
        return 0;
    }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
        ::TCubeTiling& given = request_.passed_on;
        given.M = m, given.N = n, given.Ka = ka, given.Kb = kb;
        return 0;
    }

    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        ::TCubeTiling& to = request_.passed_on;
        to.ALayoutInfoB = b, to.ALayoutInfoS = s, to.ALayoutInfoN = n, to.ALayoutInfoG = g, to.ALayoutInfoD = d;
        return 0;
    }
    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        ::TCubeTiling& to = request_.passed_on;
        to.BLayoutInfoB = b, to.BLayoutInfoS = s, to.BLayoutInfoN = n, to.BLayoutInfoG = g, to.BLayoutInfoD = d;
        return 0;
    }
    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
        ::TCubeTiling& to = request_.passed_on;
        to.CLayoutInfoB = b, to.CLayoutInfoS1 = s, to.CLayoutInfoN = n, to.CLayoutInfoG = g, to.CLayoutInfoS2 = d;
        return 0;
    }
    int32_t SetBatchInfoForNormal(int32_t batches_of_a, int32_t batches_of_b, int32_t m, int32_t n, int32_t k) {
        request_.has_plain_batches = true;
        SetALayout(batches_of_a, m, 1, 1, k);
        SetBLayout(batches_of_b, n, 1, 1, k);
        return SetCLayout(std::max(batches_of_a, batches_of_b), m, 1, 1, n);
    }
    int32_t SetBatchNum(int32_t batches) {
        request_.passed_on.BatchNum = batches;
        return 0;
    }

    // The sides before one that is refused stay fixed. K is checked against the type that A has so far.
    int32_t SetFixSplit(int32_t m = kUnset, int32_t n = kUnset, int32_t k = kUnset) {
        if (m == 0 || n == 0 || k == 0) return ascend_emu::refuse_setting("SetFixSplit");
        const int32_t c0 = C0_BYTE_SIZE * BITS_PER_BYTE / ascend_emu::matmul_type_bits(request_.a.type);
        auto& base = request_.base;
        const bool is_fixed = fix(base.m, m, C0_SIZE) && fix(base.n, n, C0_SIZE) && fix(base.k, k, c0);
        return is_fixed ? 0 : ascend_emu::refuse_setting("SetFixSplit");
    }
    // A buffer can only be made smaller.
    int32_t SetBufferSpace(int32_t l1 = kUnset, int32_t l0c = kUnset, int32_t ub = kUnset, int32_t table = kUnset) {
        auto& room = request_.room;
        const bool is_larger = l1 > room.l1 || l0c > room.l0c || ub > room.ub || table > room.bias_table;
        if (is_larger || std::min({l1, l0c, ub, table}) < kUnset) return ascend_emu::refuse_setting("SetBufferSpace");
        if (l1 != kUnset) room.l1 = l1 - l1 % C0_BYTE_SIZE;
        if (l0c != kUnset) room.l0c = l0c - l0c % C0_BYTE_SIZE;
        if (ub != kUnset) room.ub = ub - ub % C0_BYTE_SIZE;
        if (table != kUnset) room.bias_table = table;
        return 0;
    }
    int32_t SetTraverse(MatrixTraverse order) {
        request_.config.traverse = order;
        return 0;
    }
    // This replaces an earlier SetTraverse.
    void SetMatmulConfigParams(const MatmulConfigParams& config) { request_.config = config; }
    void SetMatmulConfigParams(int32_t config = 1, bool caches_ub = false,
                               ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse order = MatrixTraverse::NOSET, bool converts_in_ub = false) {
        request_.config = {config, caches_ub, schedule, order, converts_in_ub};
    }
    // The vendor's reference says of these two that they have no effect yet.
    int32_t SetSplitRange(int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1, int32_t = -1) {
        return 0;
    }
    int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }

    int32_t GetBaseM() const { return request_.base.m; }
    int32_t GetBaseN() const { return request_.base.n; }
    int32_t GetBaseK() const { return request_.base.k; }

    // A failure leaves `tiling` as it was. After a success, the base block counts as fixed in later calls.
    virtual int64_t GetTiling(::TCubeTiling& tiling) {
        const int64_t status = ascend_emu::tile_matmul(request_, result_);
        if (status == -1) return status;
        if (status == 0) request_.base = {result_.baseM, result_.baseN, result_.baseK};
        tiling = result_;
        return status;
    }
    int64_t GetTiling(optiling::TCubeTiling& tiling) {
        ::TCubeTiling plain;
        const int64_t status = GetTiling(plain);
        if (status != -1) tiling.assign(plain);
        return status;
    }

protected:
    static constexpr int32_t kUnset = ascend_emu::MatmulRequest::kUnset;

    static int32_t parts(int64_t whole, int32_t part) { return part ? (whole + part - 1) / part : 0; }
    bool fits_l1_halves() const { return ascend_emu::fits_l1_halves(request_, result_, whole_l1_); }

    ascend_emu::MatmulRequest request_;
    ::TCubeTiling result_;

private:
    static constexpr int32_t kBiasTableBytes = 1024;

    static PlatformInfo describe(const platform_ascendc::PlatformAscendC& platform) {
        using platform_ascendc::CoreMemType;
        PlatformInfo info;
        platform.GetCoreMemSize(CoreMemType::L1, info.l1Size);
        platform.GetCoreMemSize(CoreMemType::L0_A, info.l0ASize);
        platform.GetCoreMemSize(CoreMemType::L0_B, info.l0BSize);
        platform.GetCoreMemSize(CoreMemType::L0_C, info.l0CSize);
        platform.GetCoreMemSize(CoreMemType::UB, info.ubSize);
        return info;
    }
    static bool fix(int32_t& side, int32_t size, int32_t unit) {
        if (size == kUnset) return true;
        if (size % unit) return false;
        side = size;
        return true;
    }

    int64_t whole_l1_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
    bool EnableL1BankConflictOptimise() const { return fits_l1_halves(); }
};

// In this class and the next, a failure clears a plain structure.
class MultiCoreMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::GetTiling;
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t cores) {
        request_.cores = cores;
        return 0;
    }
    int32_t SetSingleShape(int32_t m = kUnset, int32_t n = kUnset, int32_t k = kUnset) {
        update(request_.share, m, n, k);
        return 0;
    }
    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) {
        update(request_.share_unit, m, n, k);
        return 0;
    }
    int32_t SetSingleRange(int32_t most_m = kUnset, int32_t most_n = kUnset, int32_t most_k = kUnset,
                           int32_t least_m = kUnset, int32_t least_n = kUnset, int32_t least_k = kUnset) {
        request_.most_share = {most_m, most_n, most_k};
        request_.least_share = {least_m, least_n, least_k};
        return 0;
    }
    void EnableMultiCoreSplitK(bool may_split) { request_.may_split_k = may_split; }
    void SetSplitK(bool may_split) { EnableMultiCoreSplitK(may_split); }

    int64_t GetTiling(::TCubeTiling& tiling) override { return MatmulApiTilingBase::GetTiling(tiling = {}); }
    int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
        m = result_.singleCoreM, n = result_.singleCoreN, k = result_.singleCoreK;
        return 0;
    }
    // The counts are for the shape given to SetShape. Without that call they are 0, as the vendor's are.
    int32_t GetCoreNum(int32_t& cores, int32_t& along_m, int32_t& along_n) const {
        cores = result_.usedCoreNum;
        along_m = parts(request_.shape.m, result_.singleCoreM);
        along_n = parts(request_.shape.n, result_.singleCoreN);
        return 0;
    }
    bool EnableL1BankConflictOptimise() const { return fits_l1_halves(); }

private:
    static void update(ascend_emu::MatmulRequest::Sizes& sizes, int32_t m, int32_t n, int32_t k) {
        if (m > 0) sizes.m = m;
        if (n > 0) sizes.n = n;
        if (k > 0) sizes.k = k;
    }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
public:
    using MatmulApiTilingBase::GetTiling;
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int64_t GetTiling(::TCubeTiling& tiling) override { return MatmulApiTilingBase::GetTiling(tiling = {}); }
    // No public setter spreads batches over cores.
    int32_t GetCoreNum(int32_t& cores, int32_t& along_m, int32_t& along_n, int32_t& along_batches_of_a,
                       int32_t& along_batches_of_b) const {
        cores = result_.usedCoreNum;
        along_m = parts(result_.M, result_.singleCoreM);
        along_n = parts(result_.N, result_.singleCoreN);
        along_batches_of_a = along_batches_of_b = 1;
        return 0;
    }
};

}  // namespace matmul_tiling

// These raise `sizes` to what the tiling needs, so that one structure can gather the needs of several.
inline int32_t MatmulGetTmpBufSizeV2(const ::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    sizes.ubSize = std::max({sizes.ubSize, tiling.shareUbSize, 2 * tiling.transLength});
    sizes.l1Size = std::max(sizes.l1Size, tiling.shareL1Size);
    sizes.l0cSize = std::max(sizes.l0cSize, tiling.shareL0CSize);
    return 0;
}
inline int32_t MatmulGetTmpBufSize(const optiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    ::TCubeTiling plain;
    tiling.SaveToBuffer(&plain, sizeof(plain));
    return MatmulGetTmpBufSizeV2(plain, sizes);
}
inline constexpr auto& MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto& MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;
inline constexpr auto& BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto& BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;
