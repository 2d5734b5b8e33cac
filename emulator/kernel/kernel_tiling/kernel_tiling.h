// Tiling structures of high-level calls
// The fields that give the shape and the rows of a round matter here. The others follow from those, and are
// kept as room so that the structures have the device's size.
#pragma once

#include <cstdint>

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
using ::TopkTiling;
using ::UnPadTiling;
}  // namespace AscendC::tiling
