// The logging, checking and arithmetic helpers of the vendor's operator libraries.
#pragma once

#include <cstdarg>
#include <sstream>

#include "acl.h"
#include "contexts.h"

namespace ascend_emu {

// The first error of a call is the cause, and is passed on to its caller.
inline void log_error(const char* format, ...) {
    if (recent_error[0]) return;
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(recent_error, sizeof(recent_error), format, arguments);
    va_end(arguments);
}

}  // namespace ascend_emu

#define OP_LOGE(where, ...) ascend_emu::log_error(__VA_ARGS__)
#define OP_LOGW(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGD(...) ((void)0)
#define OPS_LOG_E OP_LOGE
#define OPS_LOG_W OP_LOGW
#define OPS_LOG_I OP_LOGI
#define OPS_LOG_D OP_LOGD
#define OPS_REPORT_VECTOR_INNER_ERR OP_LOGE
#define VECTOR_INNER_ERR_REPORT_TILIING OP_LOGE
#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) {                   \
            log;                           \
            leave;                         \
        }                                  \
    } while (false)
#define OP_TILING_CHECK OP_CHECK_IF
#define OPS_CHECK OP_CHECK_IF
#define OPS_ERR_IF OP_CHECK_IF
#define OP_CHECK OP_CHECK_IF
#define OPS_CHECK_NULL_WITH_CONTEXT_RET(context, pointer, result) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return result)
#define OPS_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OPS_CHECK_NULL_WITH_CONTEXT_RET(context, pointer, ge::GRAPH_FAILED)
#define OP_CHECK_NULL_WITH_CONTEXT OPS_CHECK_NULL_WITH_CONTEXT

using errno_t = int;
constexpr errno_t EOK = 0;
inline errno_t memset_s(void* to, size_t room, int value, size_t bytes) { return aclrtMemset(to, room, value, bytes); }
inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t bytes) {
    return aclrtMemcpy(to, room, from, bytes, ACL_MEMCPY_HOST_TO_HOST);
}

namespace Ops::Base {

template <typename T>
T FloorDiv(T value, T divisor) {
    return divisor == 0 ? value : value / divisor;
}
template <typename T>
T CeilDiv(T value, T divisor) {
    if (divisor == 0) return value;
    return value / divisor + (value % divisor != 0 && (value > 0) == (divisor > 0));
}
template <typename T>
T FloorAlign(T value, T unit) {
    return FloorDiv(value, unit) * unit;
}
template <typename T>
T CeilAlign(T value, T unit) {
    return CeilDiv(value, unit) * unit;
}

inline uint32_t GetUbBlockSize(const void*) { return 32; }
inline uint32_t GetAivCoreNum(const void*) { return ascend_emu::vector_cores(); }
inline bool IsRegbaseSocVersion(const void*) { return false; }
inline bool IsUnknownRank(const gert::Shape&) { return false; }
inline bool IsUnknownShape(const gert::Shape&) { return false; }

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
    static const gert::Shape one{1};
    return shape.IsScalar() ? one : shape;
}
inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    for (gert::Tensor& output : context->outputs) output.shape = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) {
    std::string text;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) text += (axis ? ", " : "") + std::to_string(shape[axis]);
    return "[" + text + "]";
}

}  // namespace Ops::Base
