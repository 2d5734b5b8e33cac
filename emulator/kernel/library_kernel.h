// The kernels' helpers of the vendor's operator libraries.
#pragma once

#include "kernel_operator.h"

namespace Ops::Base {

// The sum is made in a wider type, without a sign, so that it cannot overflow.
template <typename T>
T CeilDiv(T value, T divisor) {
    using Wide = std::conditional_t<(sizeof(T) <= 2), uint32_t, uint64_t>;
    return static_cast<T>((static_cast<Wide>(value) + static_cast<Wide>(divisor) - 1) / static_cast<Wide>(divisor));
}
template <typename T>
T FloorDiv(T value, T divisor) {
    return value / divisor;
}
template <typename T>
T CeilAlign(T value, T unit) {
    return CeilDiv(value, unit) * unit;
}
template <typename T>
T FloorAlign(T value, T unit) {
    return value / unit * unit;
}
constexpr uint32_t GetUbBlockSize() { return ascend_emu::kBlockBytes; }
constexpr uint32_t GetVRegSize() { return ascend_emu::kRepeatBytes; }

}  // namespace Ops::Base
