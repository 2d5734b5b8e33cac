// The part of the ACL runtime that torch-extension operators call from their host code.
#pragma once

#include <cstdint>
#include <cstring>

#include "ascend_emu/host_abi.h"

using aclError = int;
using aclrtStream = void*;
constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_NONE = 0;
constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;

enum aclDeviceInfo { ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_VECTOR_CORE_NUM };

inline aclError aclGetDeviceCapability(uint32_t, aclDeviceInfo what, int64_t* value) {
    *value = what == ACL_DEVICE_INFO_AI_CORE_NUM ? ascend_emu::cube_cores() : ascend_emu::vector_cores();
    return ACL_SUCCESS;
}
inline const char* aclrtGetSocName() { return ascend_emu::soc_name(); }
// A launch has finished by the time it returns.
inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }

enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE
};

inline aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind) {
    if (bytes > room) return ACL_ERROR_INVALID_PARAM;
    if (bytes) std::memmove(to, from, bytes);
    return ACL_SUCCESS;
}
inline aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind,
                                 aclrtStream) {
    return aclrtMemcpy(to, room, from, bytes, kind);
}

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif
