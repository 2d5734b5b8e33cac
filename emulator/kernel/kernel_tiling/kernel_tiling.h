// Tiling structures of high-level calls
// The fields that give the shape and the rows of a round matter here. The others follow from those, and are
// kept as room so that the structures have the device's size.
#pragma once

#include <cstdint>

// The plan of a matrix product. Hosts and kernels read and edit every field, so all have the vendor's names.
struct TCubeTiling {
    int32_t usedCoreNum = 0;
    int32_t M = 0, N = 0, Ka = 0, Kb = 0;
    int32_t singleCoreM = 0, singleCoreN = 0, singleCoreK = 0;
    int32_t baseM = 0, baseN = 0, baseK = 0;
    int32_t depthA1 = 0, depthB1 = 0, stepM = 0, stepN = 0;
    int32_t isBias = 0, transLength = 0, iterateOrder = 0;
    int32_t shareMode = 0, shareL1Size = 0, shareL0CSize = 0, shareUbSize = 0;
    int32_t batchM = 0, batchN = 0, singleBatchM = 0, singleBatchN = 0;
    int32_t stepKa = 0, stepKb = 0, depthAL1CacheUB = 0, depthBL1CacheUB = 0;
    int32_t dbL0A = 0, dbL0B = 0, dbL0C = 0;
    int32_t ALayoutInfoB = 0, ALayoutInfoS = 0, ALayoutInfoN = 0, ALayoutInfoG = 0, ALayoutInfoD = 0;
    int32_t BLayoutInfoB = 0, BLayoutInfoS = 0, BLayoutInfoN = 0, BLayoutInfoG = 0, BLayoutInfoD = 0;
    int32_t CLayoutInfoB = 0, CLayoutInfoS1 = 0, CLayoutInfoN = 0, CLayoutInfoG = 0, CLayoutInfoS2 = 0;
    int32_t BatchNum = 0, mxTypePara = 0;
};
static_assert(sizeof(TCubeTiling) == 50 * sizeof(int32_t));

struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0;
    uint32_t outMaxM = 0, outMaxK = 0, outMaxSize = 0, splitM = 0;
    uint32_t room[9] = {};
};

struct LogSoftMaxTiling : SoftMaxTiling {};

struct RmsNormTiling {
    uint32_t bLength = 0, sLength = 0, hLength = 0, originalHLength = 0;
    float reciprocalOfHLength = 0;
    uint32_t mainBshLength = 0, mainBsLength = 0, mainBsLengthAlign = 0, loopRound = 0;
    uint32_t inputTailPos = 0, tailBshLength = 0, tailBsLength = 0;
};

struct LayerNormTiling {
    uint32_t bLength = 0, sLength = 0, hLength = 0, originalHLength = 0;
    uint32_t room[8] = {};
    uint32_t oneTmpSize = 0;
    uint32_t more_room[13] = {};
};

// Only the host's helpers fill these; see ascend_emu/tiling_words.h.
struct ConfusionTransposeTiling {
    uint32_t words[18] = {};
};

struct PadTiling {
    uint32_t words[20] = {};
};

struct UnPadTiling {
    uint32_t words[8] = {};
};

struct TopkTiling {
    uint32_t words[28] = {};
};

// Collective communication is not emulated. An operator that does none may still have these in its tiling data.
struct Mc2InitTiling {
    uint8_t room[64] = {};
};

struct Mc2CcTiling {
    uint8_t room[512] = {};
};

namespace AscendC::tiling {
using ::ConfusionTransposeTiling;
using ::LayerNormTiling;
using ::LogSoftMaxTiling;
using ::Mc2CcTiling;
using ::Mc2InitTiling;
using ::PadTiling;
using ::RmsNormTiling;
using ::SoftMaxTiling;
using ::TCubeTiling;
using ::TopkTiling;
using ::UnPadTiling;
}  // namespace AscendC::tiling
