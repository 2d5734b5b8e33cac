// Tiling data and keys
// The macros with which a kernel reads what its host decided.
#pragma once

#include "ascend_emu/builtins.h"

namespace ascend_emu {

template <typename T>
T tiling_at(const void* address) {
    T tiling;
    read_tiling(&tiling, address, sizeof(T));
    return tiling;
}

// An OpDef's kernel is built for one key at a time, as the vendor's build does it.
#ifdef ASCEND_EMU_TILING_KEY
template <typename... Keys>
constexpr bool is_tiling_key(Keys... keys) {
    return ((ASCEND_EMU_TILING_KEY == static_cast<uint64_t>(keys)) || ...);
}
#define TILING_KEY_VAR ASCEND_EMU_TILING_KEY
#else
template <typename... Keys>
bool is_tiling_key(Keys... keys) {
    return ((tiling_key() == static_cast<uint64_t>(keys)) || ...);
}
#ifndef ASCEND_EMU_LISTS_KEYS
#define TILING_KEY_VAR (ascend_emu::tiling_key())
#endif
#endif

}  // namespace ascend_emu

#define REGISTER_TILING_DEFAULT(type) using AscendEmuTiling [[maybe_unused]] = type
#define __tiling_data_ptr__
#define REGISTER_NONE_TILING
#define REGISTER_TILING_FOR_TILINGKEY(condition, type)
#define GET_TILING_DATA_WITH_STRUCT(type, name, address) type name = ascend_emu::tiling_at<type>(address)
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(AscendEmuTiling, name, address)
#define GET_TILING_DATA_MEMBER(type, member, name, address)        \
    GET_TILING_DATA_WITH_STRUCT(type, ascend_emu_##name, address); \
    auto& name = ascend_emu_##name.member
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, address)       \
    GET_TILING_DATA_WITH_STRUCT(type, ascend_emu_##name, address); \
    type* name = &ascend_emu_##name
#define TILING_KEY_IS(key) (ascend_emu::is_tiling_key(key))
#define TILING_KEY_LIST(...) (ascend_emu::is_tiling_key(__VA_ARGS__))
