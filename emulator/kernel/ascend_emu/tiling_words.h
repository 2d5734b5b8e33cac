// What host and kernel share about the tilings of high-level calls
// Some tilings are opaque to their users. Ours hold a mark, the size of an element, and then the shape.
#pragma once

#include <cstdint>

namespace ascend_emu {
// Tells our words from a tiling in the vendor's layout, such as one read from a file.
constexpr uint32_t kTilingMark = 0x454c4954;
}  // namespace ascend_emu

namespace AscendC {
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
}
