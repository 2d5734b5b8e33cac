// The ACL runtime. There is one card and one stream, and everything has finished by the time its call returns.
#pragma once

#include <time.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ascend_emu/float16.h"
#include "ascend_emu/program_abi.h"

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
using aclrtEvent = void*;
using aclFloat16 = uint16_t;
constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_NONE = 0;
constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;
constexpr aclError ACL_ERROR_REPEAT_INITIALIZE = 100002;
constexpr aclError ACL_ERROR_BAD_ALLOC = 200000;
constexpr aclError ACL_ERROR_INVALID_FILE = 100003, ACL_ERROR_API_NOT_SUPPORT = 200001,
                   ACL_ERROR_INVALID_DEVICE = 200002;
constexpr aclError ACL_ERROR_INTERNAL_ERROR = 500000, ACL_ERROR_FAILURE = 500001, ACL_ERROR_RT_FAILURE = 500003;
constexpr aclError ACL_RT_SUCCESS = 0;

enum aclLogLevel { ACL_DEBUG, ACL_INFO, ACL_WARNING, ACL_ERROR };
template <typename... Values>
void aclAppLog(aclLogLevel, const char*, const char*, uint32_t, const char*, const Values&...) {}

enum aclDataType {
    ACL_DT_UNDEFINED = -1,
    ACL_FLOAT,
    ACL_FLOAT16,
    ACL_INT8,
    ACL_INT32,
    ACL_UINT8,
    ACL_INT16 = 6,
    ACL_UINT16,
    ACL_UINT32,
    ACL_INT64,
    ACL_UINT64,
    ACL_DOUBLE,
    ACL_BOOL,
    ACL_STRING,
    ACL_COMPLEX64 = 16,
    ACL_COMPLEX128,
    ACL_BF16 = 27,
    ACL_INT4 = 29,
    ACL_UINT1,
    ACL_COMPLEX32 = 33,
    ACL_HIFLOAT8,
    ACL_FLOAT8_E5M2,
    ACL_FLOAT8_E4M3FN,
    ACL_FLOAT8_E8M0,
    ACL_FLOAT6_E3M2,
    ACL_FLOAT6_E2M3,
    ACL_FLOAT4_E2M1,
    ACL_FLOAT4_E1M2,
};
enum aclFormat {
    ACL_FORMAT_UNDEFINED = -1,
    ACL_FORMAT_NCHW,
    ACL_FORMAT_NHWC,
    ACL_FORMAT_ND,
    ACL_FORMAT_NC1HWC0,
    ACL_FORMAT_FRACTAL_Z,
    ACL_FORMAT_NC1HWC0_C04 = 12,
    ACL_FORMAT_HWCN = 16,
    ACL_FORMAT_NDHWC = 27,
    ACL_FORMAT_FRACTAL_NZ = 29,
    ACL_FORMAT_NCDHW,
    ACL_FORMAT_NDC1HWC0 = 32,
    ACL_FRACTAL_Z_3D,
    ACL_FORMAT_NC = 35,
    ACL_FORMAT_NCL = 47,
    ACL_FORMAT_FRACTAL_NZ_C0_16 = 50,
    ACL_FORMAT_FRACTAL_NZ_C0_32,
};
enum aclDeviceInfo { ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_VECTOR_CORE_NUM };
enum aclrtDevAttr {
    ACL_DEV_ATTR_AICORE_CORE_NUM = 101,
    ACL_DEV_ATTR_CUBE_CORE_NUM,
    ACL_DEV_ATTR_VECTOR_CORE_NUM = 201
};
enum aclrtRunMode { ACL_DEVICE, ACL_HOST };
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE
};

namespace ascend_emu {

template <typename T, typename Given>
aclError answer(T* place, Given given) {
    *place = given;
    return ACL_SUCCESS;
}

// What the framework last refused, for aclGetRecentErrMsg.
__attribute__((visibility("default"))) inline char recent_error[1024];

}  // namespace ascend_emu

inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
inline const char* aclGetRecentErrMsg() { return ascend_emu::recent_error; }
inline float aclFloat16ToFloat(aclFloat16 value) { return ascend_emu::half_to_float(value); }
inline aclFloat16 aclFloatToFloat16(float value) { return ascend_emu::to_half(value); }

inline aclError aclrtSetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtGetDevice(int32_t* device) { return ascend_emu::answer(device, 0); }
inline aclError aclrtGetDeviceCount(uint32_t* count) { return ascend_emu::answer(count, 1); }
inline aclError aclrtGetRunMode(aclrtRunMode* mode) { return ascend_emu::answer(mode, ACL_HOST); }
inline const char* aclrtGetSocName() { return ascend_emu::soc_name(); }
inline aclError aclGetDeviceCapability(uint32_t, aclDeviceInfo what, int64_t* value) {
    const bool is_cube = what == ACL_DEVICE_INFO_AI_CORE_NUM;
    return ascend_emu::answer(value, is_cube ? ascend_emu::cube_cores() : ascend_emu::vector_cores());
}
inline aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr what, int64_t* value) {
    return aclGetDeviceCapability(device, static_cast<aclDeviceInfo>(what == ACL_DEV_ATTR_VECTOR_CORE_NUM), value);
}

// Callers test these handles against null.
inline aclError aclrtCreateContext(aclrtContext* context, int32_t) { return ascend_emu::answer(context, context); }
inline aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtCreateStream(aclrtStream* stream) { return ascend_emu::answer(stream, stream); }
inline aclError aclrtDestroyStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return ACL_SUCCESS; }
using aclrtHostFunc = void (*)(void*);
inline aclError aclrtLaunchHostFunc(aclrtStream, aclrtHostFunc function, void* argument) {
    function(argument);
    return ACL_SUCCESS;
}
inline aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }

// Kernels hand this address to SetSyncBaseAddr. Callers test it against null, and nothing follows it.
inline aclError aclrtGetHardwareSyncAddr(void** address) { return ascend_emu::answer(address, address); }
using rtError_t = int32_t;
constexpr rtError_t RT_ERROR_NONE = 0;
// Programs also declare this one by hand.
extern "C" inline rtError_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* bytes) {
    *bytes = sizeof(*address);
    return ascend_emu::answer(address, reinterpret_cast<uint64_t>(address));
}
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
inline aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }

// No stream is ever being captured: an NPUGraph makes its calls again.
using aclmdlRI = void*;
enum aclmdlRICaptureStatus {
    ACL_MODEL_RI_CAPTURE_STATUS_NONE,
    ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE,
    ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED
};
inline aclError aclmdlRICaptureGetInfo(aclrtStream, aclmdlRICaptureStatus* status, aclmdlRI* model) {
    if (model) *model = nullptr;
    return ascend_emu::answer(status, ACL_MODEL_RI_CAPTURE_STATUS_NONE);
}

inline aclError aclrtCreateEvent(aclrtEvent* event) { return ascend_emu::answer(event, new timespec{}); }
inline aclError aclrtRecordEvent(aclrtEvent event, aclrtStream) {
    return clock_gettime(CLOCK_MONOTONIC, static_cast<timespec*>(event));
}
inline aclError aclrtSynchronizeEvent(aclrtEvent) { return ACL_SUCCESS; }
inline aclError aclrtStreamWaitEvent(aclrtStream, aclrtEvent) { return ACL_SUCCESS; }
inline aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
    const timespec &from = *static_cast<timespec*>(start), &to = *static_cast<timespec*>(end);
    return ascend_emu::answer(milliseconds, 1e3 * (to.tv_sec - from.tv_sec) + 1e-6 * (to.tv_nsec - from.tv_nsec));
}
inline aclError aclrtDestroyEvent(aclrtEvent event) {
    delete static_cast<timespec*>(event);
    return ACL_SUCCESS;
}

inline aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy) {
    if (bytes == 0) return ACL_ERROR_INVALID_PARAM;
    const auto hook = ascend_emu::program_hooks.allocate;
    *memory = hook ? hook(bytes) : ascend_emu::allocate(bytes);
    // Many callers ignore the status, and would crash for want of memory that a card has.
    if (!*memory) ascend_emu::out_of_memory(bytes);
    return ACL_SUCCESS;
}
inline aclError aclrtFree(void* memory) {
    if (!ascend_emu::program_hooks.allocate) ascend_emu::release(memory);
    return ACL_SUCCESS;
}
// Zeroed, as fresh pinned pages are. A program that uploads more than it has filled is then repeatable.
inline aclError aclrtMallocHost(void** memory, size_t bytes) {
    return (*memory = std::calloc(1, bytes)) ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}
inline aclError aclrtFreeHost(void* memory) {
    std::free(memory);
    return ACL_SUCCESS;
}

inline aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind) {
    if (bytes > room) return ACL_ERROR_INVALID_PARAM;
    if (bytes) std::memmove(to, from, bytes);
    if (bytes && ascend_emu::program_hooks.copied) ascend_emu::program_hooks.copied(to, from, bytes, kind);
    return ACL_SUCCESS;
}
inline aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind kind,
                                 aclrtStream) {
    return aclrtMemcpy(to, room, from, bytes, kind);
}
inline aclError aclrtMemset(void* to, size_t room, int32_t value, size_t bytes) {
    if (bytes > room) return ACL_ERROR_INVALID_PARAM;
    std::memset(to, value, bytes);
    return ACL_SUCCESS;
}
inline aclError aclrtMemsetAsync(void* to, size_t room, int32_t value, size_t bytes, aclrtStream) {
    return aclrtMemset(to, room, value, bytes);
}

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif
