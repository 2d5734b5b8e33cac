// What a caller can tell the Matmul tiler, and the one function through which the tiler answers.
#pragma once

#include <cstdint>

#include "kernel_tiling/kernel_tiling.h"

namespace matmul_tiling {

// Up to DT_UINT2 these have the numbers of ge::DataType, and callers cast one to the other.
enum class DataType : int32_t {
    DT_FLOAT,
    DT_FLOAT16,
    DT_INT8,
    DT_INT32,
    DT_UINT8,
    DT_INT16 = 6,
    DT_UINT16,
    DT_UINT32,
    DT_INT64,
    DT_UINT64,
    DT_DOUBLE,
    DT_BOOL,
    DT_STRING,
    DT_DUAL_SUB_INT8,
    DT_DUAL_SUB_UINT8,
    DT_COMPLEX64,
    DT_COMPLEX128,
    DT_QINT8,
    DT_QINT16,
    DT_QINT32,
    DT_QUINT8,
    DT_QUINT16,
    DT_RESOURCE,
    DT_STRING_REF,
    DT_DUAL,
    DT_VARIANT,
    DT_BF16,
    DT_UNDEFINED,
    DT_INT4,
    DT_UINT1,
    DT_INT2,
    DT_UINT2,
    DT_BFLOAT16,
    DT_HIFLOAT8,
    DT_FLOAT8_E4M3FN,
    DT_FLOAT8_E5M2,
    DT_FLOAT4_E2M1,
    DT_FLOAT8_E8M0,
    DT_FLOAT4_E1M2,
    DT_MAX
};

enum class TPosition : int32_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    SPM,
    TSCM,
    MAX,
    LCM = VECCALC,
    SHM = SPM
};

enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct MatmulConfigParams {
    MatmulConfigParams(int32_t config = 1, bool caches_ub = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                       MatrixTraverse order = MatrixTraverse::NOSET, bool converts_in_ub = false)
        : mmConfigType(config),
          enableL1CacheUB(caches_ub),
          scheduleType(schedule),
          traverse(order),
          enVecND2NZ(converts_in_ub) {}

    int32_t mmConfigType;  // 0 for the Norm template and 1 for MDL
    bool enableL1CacheUB;  // this and enVecND2NZ do nothing on A2 and A3
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;
};

}  // namespace matmul_tiling

namespace ascend_emu {

struct MatmulRequest {
    static constexpr int32_t kUnset = -1;

    struct Matrix {
        matmul_tiling::TPosition position = matmul_tiling::TPosition::GM;
        matmul_tiling::CubeFormat format = matmul_tiling::CubeFormat::ND;
        matmul_tiling::DataType type = matmul_tiling::DataType::DT_FLOAT;
        bool is_transposed = false;
    };
    struct Sizes {
        int32_t m = kUnset, n = kUnset, k = kUnset;
    };
    struct Bytes {
        int32_t l1 = 0, l0a = 0, l0b = 0, l0c = 0, ub = 0, bias_table = 0;
    };

    Matrix a, b, c, bias;
    Sizes shape;  // of the whole product
    Sizes share;  // of one core's part
    Sizes base;   // of one Mmad
    Sizes share_unit, least_share, most_share;
    Bytes room;
    int32_t cores = 1;
    matmul_tiling::MatmulConfigParams config;
    bool has_bias = false, has_scale_vector = false, is_sparse = false, may_split_k = false;
    bool has_plain_batches = false;  // which need not be in L1 all at once
    ::TCubeTiling passed_on;         // the original shape and the layouts, which the tiler only copies
};

#pragma GCC visibility push(default)
// Returns what GetTiling does. Unless that is -1, `tiling` is filled.
int64_t tile_matmul(const MatmulRequest& request, ::TCubeTiling& tiling);
// Notes that a setter refuses its arguments, which hardly any host code checks. Returns its -1.
int32_t refuse_setting(const char* setter);
// Tells whether the two buffers of each operand can lie in different halves of an L1 of that size.
bool fits_l1_halves(const MatmulRequest& request, const ::TCubeTiling& tiling, int64_t l1_bytes);
// A type that Matmul does not have on A2 and A3 ends the run.
int64_t matmul_type_bits(matmul_tiling::DataType type);
#pragma GCC visibility pop

}  // namespace ascend_emu
