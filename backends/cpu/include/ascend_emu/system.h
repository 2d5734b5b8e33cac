// Core identity, kernel types, the workspace and small scalar utilities.
#pragma once

#include "builtins.h"

enum KernelMetaType {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
};

#define KERNEL_TASK_TYPE_DEFAULT(type)                                       \
    if ((type) != KERNEL_TYPE_AIV_ONLY && (type) != KERNEL_TYPE_MIX_AIV_1_0) \
    ascend_emu::unsupported(#type ", which runs on cube cores")
#define REGISTER_TILING_DEFAULT(type)
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
// Compiled out of device builds.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)

namespace AscendC {

constexpr uint32_t ONE_BLK_SIZE = ascend_emu::kBlockBytes;
constexpr uint32_t ONE_REPEAT_BYTE_SIZE = ascend_emu::kRepeatBytes;
constexpr int32_t DEFAULT_REPEAT_STRIDE = 8;
constexpr int32_t MAX_REPEAT_TIMES = 255;

inline int64_t GetBlockIdx() { return ascend_emu::block_index(); }
inline int64_t GetBlockNum() { return ascend_emu::block_count(); }
inline int64_t GetSubBlockIdx() { return 0; }
inline int64_t GetSubBlockNum() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

inline void SetSysWorkspace(GM_ADDR workspace) { ascend_emu::system_workspace() = workspace; }
inline GM_ADDR GetSysWorkSpacePtr() { return ascend_emu::system_workspace(); }
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) {
    GM_ADDR system = ascend_emu::system_workspace();
    return (system ? system : workspace) + ascend_emu::kSystemWorkspaceBytes;
}

template <typename A, typename B>
struct IsSameType : std::is_same<A, B> {};

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
inline float ToFloat(const bfloat16_t& value) { return value; }
inline bfloat16_t ToBfloat16(const float& value) { return value; }

}  // namespace AscendC
