// Matmul: configuration
// Most of these options only choose how the device moves data. form.h refuses those that change results and that we
// lack.
#pragma once

#include <cstdint>

constexpr uint32_t SHARED_CO1_BUFFER_SIZE = 64 << 10;

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum class DecompressionMode { DECOMP_NONE };  // the others are for later chips
enum IterateMode : uint8_t {
    ITERATE_MODE_NORMAL = 1,
    ITERATE_MODE_ALL = 2,
    ITERATE_MODE_BATCH = 4,
    ITERATE_MODE_N_BATCH = 8,
    ITERATE_MODE_DEFAULT = 255,
};

// Kernels fill these structures by position and by designator, so the fields have the device's order.
struct MatmulConfig {
    bool doNorm = false, doBasicBlock = false, doMultiDataLoad = false;
    uint32_t basicM = 0, basicN = 0, basicK = 0;
    bool intrinsicsCheck = false, isNBatch = false, enVecND2NZ = false, doSpecialBasicBlock = false;
    uint32_t doMTE2Preload = 0;
    uint32_t singleCoreM = 0, singleCoreN = 0, singleCoreK = 0, stepM = 0, stepN = 0, baseMN = 0, singleCoreMN = 0;
    bool enUnitFlag = true, isPerTensor = false, hasAntiQuantOffset = false;
    bool doIBShareNorm = false, doSpecialMDL = false, enableInit = true;
    BatchMode batchMode = BatchMode::NONE;
    bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
    bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
    uint8_t iterateMode = ITERATE_MODE_DEFAULT;
    bool enableReuse = true, enableUBReuse = false, enableL1CacheUB = false, intraBlockPartSum = false;
    IterateOrder iterateOrder = IterateOrder::UNDEF;
    ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
    bool enableDoubleCache = false, isBiasBatch = true, enableStaticPadZeros = false, isPartialOutput = false;
    bool enableMixDualMaster = false, isA2B2Shared = false, isEnableChannelSplit = false;
    bool enableKdimReorderLoad = false, isCO1Shared = false;
    uint32_t sharedCO1BufferSize = SHARED_CO1_BUFFER_SIZE;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
    bool enableL1BankConflictOptimise = false, enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulShapeParams {
    uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};

struct MatmulQuantParams {
    bool isPerTensor, hasAntiQuantOffset;
};

struct MatmulBatchParams {
    bool isNBatch;
    BatchMode batchMode;
    bool isBiasBatch = true;
    BatchOutMode bmmOutMode = SINGLE_BATCH;
};

struct MatmulFuncParams {
    bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
    uint32_t doMTE2Preload;
    IterateOrder iterateOrder;
    ScheduleType scheduleType;
    bool enableReuse = true, enableUBReuse = false, isPartialOutput = false, isA2B2Shared = false;
    bool isEnableChannelSplit = false, enableKdimReorderLoad = false, enableL1BankConflictOptimise = false;
    bool enableRelu = false;
    DecompressionMode decompMode = DecompressionMode::DECOMP_NONE;
};

struct MatmulBiasParams {
    bool enableSetBias = true;
};

namespace ascend_emu {

constexpr MatmulConfig config_with(bool MatmulConfig::* method, bool takes_long_rows, bool is_n_batch,
                                   bool turns_on_vector, bool uses_unit_flag) {
    MatmulConfig config;
    config.*method = true;
    config.intrinsicsCheck = takes_long_rows;
    config.isNBatch = is_n_batch;
    config.enVecND2NZ = turns_on_vector;
    config.enUnitFlag = uses_unit_flag;
    config.enableUBReuse = true;
    return config;
}

constexpr void apply_to(MatmulConfig& config, const MatmulShapeParams& shape) {
    config.singleCoreM = shape.singleCoreM;
    config.singleCoreN = shape.singleCoreN;
    config.singleCoreK = shape.singleCoreK;
    config.basicM = shape.basicM;
    config.basicN = shape.basicN;
    config.basicK = shape.basicK;
}

constexpr void apply_to(MatmulConfig& config, const MatmulQuantParams& quant) {
    config.isPerTensor = quant.isPerTensor;
    config.hasAntiQuantOffset = quant.hasAntiQuantOffset;
}

constexpr void apply_to(MatmulConfig& config, const MatmulBatchParams& batch) {
    config.isNBatch = batch.isNBatch;
    config.batchMode = batch.batchMode;
    config.isBiasBatch = batch.isBiasBatch;
    config.bmmOutMode = batch.bmmOutMode;
}

constexpr void apply_to(MatmulConfig& config, const MatmulFuncParams& options) {
    config.doMTE2Preload = options.doMTE2Preload;
    config.enVecND2NZ = options.enVecND2NZ;
    config.enableDoubleCache = options.enableDoubleCache;
    config.enableKdimReorderLoad = options.enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = options.enableL1BankConflictOptimise;
    config.enableL1CacheUB = options.enableL1CacheUB;
    config.enableRelu = options.enableRelu;
    config.enableReuse = options.enableReuse;
    config.enableUBReuse = options.enableUBReuse;
    config.intrinsicsCheck = options.intrinsicsCheck;
    config.isA2B2Shared = options.isA2B2Shared;
    config.isEnableChannelSplit = options.isEnableChannelSplit;
    config.isPartialOutput = options.isPartialOutput;
    config.iterateOrder = options.iterateOrder;
    config.scheduleType = options.scheduleType;
}

constexpr void apply_to(MatmulConfig& config, const MatmulBiasParams& bias) {
    config.enableSetBias = bias.enableSetBias;
}

}  // namespace ascend_emu

constexpr MatmulConfig GetNormalConfig(bool longRows = false, bool nBatch = false, bool vecND2NZ = false,
                                       BatchMode batches = BatchMode::BATCH_LESS_THAN_L1, bool reuse = true,
                                       IterateOrder order = IterateOrder::UNDEF,
                                       ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool unitFlag = true,
                                       bool dualMaster = false, BatchOutMode batchOutput = SINGLE_BATCH) {
    MatmulConfig config = ascend_emu::config_with(&MatmulConfig::doNorm, longRows, nBatch, vecND2NZ, unitFlag);
    config.batchMode = batches;
    config.enableReuse = reuse;
    config.iterateOrder = order;
    config.scheduleType = schedule;
    config.enableMixDualMaster = dualMaster;
    config.bmmOutMode = batchOutput;
    return config;
}

constexpr MatmulConfig GetMDLConfig(bool longRows = false, bool nBatch = false, uint32_t preload = 0,
                                    bool vecND2NZ = false, bool perTensor = false, bool antiQuantOffset = false,
                                    bool unitFlag = false, bool reuse = true, bool ubReuse = true,
                                    bool l1CacheUB = false, bool dualMaster = false, bool reorderK = false,
                                    bool avoidBankConflicts = false) {
    MatmulConfig config = ascend_emu::config_with(&MatmulConfig::doMultiDataLoad, longRows, nBatch, vecND2NZ, unitFlag);
    ascend_emu::apply_to(config, MatmulQuantParams{perTensor, antiQuantOffset});
    config.doMTE2Preload = preload;
    config.enableReuse = reuse;
    config.enableUBReuse = ubReuse;
    config.enableL1CacheUB = l1CacheUB;
    config.enableMixDualMaster = dualMaster;
    config.enableKdimReorderLoad = reorderK;
    config.enableL1BankConflictOptimise = avoidBankConflicts;
    return config;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool longRows = false, bool nBatch = false, uint32_t preload = 0,
                                           bool vecND2NZ = false, bool perTensor = false,
                                           bool antiQuantOffset = false) {
    MatmulConfig config = GetMDLConfig(longRows, nBatch, preload, vecND2NZ, perTensor, antiQuantOffset);
    config.doMultiDataLoad = false;
    config.doSpecialMDL = true;
    return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, bool longRows = false, bool nBatch = false,
                                      BatchMode batches = BatchMode::BATCH_LESS_THAN_L1) {
    MatmulConfig config = ascend_emu::config_with(&MatmulConfig::doBasicBlock, longRows, nBatch, false, false);
    ascend_emu::apply_to(config, MatmulShapeParams{0, 0, 0, m, n, k});
    config.batchMode = batches;
    return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool longRows = false, bool nBatch = false, bool vecND2NZ = false,
                                            BatchMode batches = BatchMode::BATCH_LESS_THAN_L1, bool doubleCache = false,
                                            bool unitFlag = true) {
    MatmulConfig config = ascend_emu::config_with(&MatmulConfig::doIBShareNorm, longRows, nBatch, vecND2NZ, unitFlag);
    config.batchMode = batches;
    config.enableDoubleCache = doubleCache;
    return config;
}

constexpr MatmulConfig CFG_NORM = GetNormalConfig();
constexpr MatmulConfig CFG_MDL = GetMDLConfig();
constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();
constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);

template <MatmulConfigMode mode, typename... Params>
constexpr MatmulConfig GetMMConfig(const Params&... params) {
    constexpr MatmulConfig kDefaults[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
    MatmulConfig config = kDefaults[static_cast<int>(mode)];
    (ascend_emu::apply_to(config, params), ...);
    return config;
}

// A tiling that is known at compile time. A field of -1 is taken from the tiling that the object is given.
struct MatmulApiStaticTiling {
    int32_t usedCoreNum = -1;
    int32_t M = -1, N = -1, Ka = -1, Kb = -1;
    int32_t singleCoreM = -1, singleCoreN = -1, singleCoreK = -1;
    int32_t baseM = -1, baseN = -1, baseK = -1;
    int32_t depthA1 = -1, depthB1 = -1, stepM = -1, stepN = -1;
    int32_t isBias = -1, transLength = -1, iterateOrder = -1;
    int32_t shareMode = -1, shareL1Size = -1, shareL0CSize = -1, shareUbSize = -1;
    int32_t stepKa = -1, stepKb = -1, depthAL1CacheUB = -1, depthBL1CacheUB = -1;
    int32_t dbL0A = -1, dbL0B = -1, dbL0C = -1;
    int32_t ALayoutInfoB = -1, ALayoutInfoS = -1, ALayoutInfoN = -1, ALayoutInfoG = -1, ALayoutInfoD = -1;
    int32_t BLayoutInfoB = -1, BLayoutInfoS = -1, BLayoutInfoN = -1, BLayoutInfoG = -1, BLayoutInfoD = -1;
    int32_t CLayoutInfoB = -1, CLayoutInfoS1 = -1, CLayoutInfoN = -1, CLayoutInfoG = -1, CLayoutInfoS2 = -1;
    int32_t BatchNum = -1, mxTypePara = -1;
    MatmulConfig cfg = CFG_NORM;
};
