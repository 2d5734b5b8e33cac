// Boxes a launch or printf argument, so that its sender need not know the receiver's signature.
#pragma once

#include <type_traits>

#include "host_abi.h"

namespace ascend_emu {

template <typename T>
Value box(const T& argument) {
    Value value{};
    if constexpr (std::is_pointer_v<T> || std::is_array_v<T> || std::is_null_pointer_v<T>) {
        value.kind = Value::Pointer;
        value.pointer = argument;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        value.kind = std::is_unsigned_v<T> ? Value::Unsigned : Value::Signed;
        value.integer = static_cast<int64_t>(argument);
    } else if constexpr (std::is_convertible_v<T, double>) {
        value.kind = Value::Real;
        value.real = static_cast<double>(argument);
    } else {
        value.kind = Value::Bytes;
        value.pointer = &argument;
    }
    return value;
}

// Converts as the call to a generated launch function would.
template <typename T>
T unbox(const Value& value) {
    if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(const_cast<void*>(value.pointer));
    } else if constexpr (std::is_enum_v<T>) {
        return static_cast<T>(value.integer);
    } else if constexpr (std::is_convertible_v<T, double>) {
        if (value.kind == Value::Real) return static_cast<T>(value.real);
        if (value.kind == Value::Unsigned) return static_cast<T>(static_cast<uint64_t>(value.integer));
        return static_cast<T>(value.integer);
    } else {
        return *static_cast<const T*>(value.pointer);
    }
}

template <typename... Arguments>
uint32_t launch_with(const char* name, uint32_t blocks, const Arguments&... arguments) {
    const Value boxed[] = {box(arguments)..., Value{}};
    return launch(name, blocks, boxed, sizeof...(Arguments));
}

}  // namespace ascend_emu
