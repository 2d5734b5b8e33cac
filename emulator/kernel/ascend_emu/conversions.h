// What instrument/rewrite/conversions.py puts around a value that goes into a narrower type, in kernel or host code.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ascend_emu {

#pragma GCC visibility push(default)
// Notes that the conversion with this number has changed a value. It joins the report of the next launch to end.
void note_lossy(int32_t conversion, double given, int64_t kept);
#pragma GCC visibility pop

// Returns the value as it is, for the user's own code to convert.
template <typename Target, typename T>
constexpr const T& bound_for(int32_t conversion, const T& value) {
    if constexpr (std::is_integral_v<Target> && (std::is_same_v<T, float> || std::is_same_v<T, double>)) {
        const bool has_fraction = value > -1e15 && value < 1e15 && static_cast<int64_t>(value) != value;
        if (has_fraction) note_lossy(conversion, value, static_cast<Target>(static_cast<int64_t>(value)));
    } else if constexpr (std::is_integral_v<Target> && std::is_integral_v<T> && sizeof(T) > sizeof(Target)) {
        const auto kept = static_cast<Target>(value);
        const bool is_all_ones = kept == static_cast<Target>(-1) && (value & (static_cast<uint64_t>(value) + 1)) == 0;
        if (static_cast<T>(kept) != value && !is_all_ones) note_lossy(conversion, static_cast<double>(value), kept);
    }
    return value;
}

}  // namespace ascend_emu
