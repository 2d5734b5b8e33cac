// Tiling structures of high-level calls
// Only the fields that give the shape matter here. The others steer the vendor's own loops, and are
// kept as room so that the structures have the device's size.
#pragma once

#include <cstdint>

struct SoftMaxTiling {
    uint32_t srcM = 0, srcK = 0, srcSize = 0;
    uint32_t room[13] = {};
};

struct LogSoftMaxTiling : SoftMaxTiling {};

struct RmsNormTiling {
    uint32_t bLength = 0, sLength = 0, hLength = 0, originalHLength = 0;
    uint32_t room[8] = {};
};

struct LayerNormTiling {
    uint32_t bLength = 0, sLength = 0, hLength = 0, originalHLength = 0;
    uint32_t room[22] = {};
};

namespace AscendC::tiling {
using ::LayerNormTiling;
using ::LogSoftMaxTiling;
using ::RmsNormTiling;
using ::SoftMaxTiling;
}  // namespace AscendC::tiling
