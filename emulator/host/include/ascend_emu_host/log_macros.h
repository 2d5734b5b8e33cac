// The logging and checking macros of operator libraries. A library's own definition of one replaces ours.
#pragma once

#include <sstream>

#include "device_log.h"
#include "secure_c.h"

// Host code reads headers of kernels that open with a using-directive for this.
namespace AscendC {}

namespace ascend_emu {

template <typename... Values>
void log_invalid(const Values&... values) {
    std::ostringstream text;
    ((text << ' ' << values), ...);
    log_error("invalid:%s", text.str().c_str());
}

}  // namespace ascend_emu

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define OP_LOGE(where, ...) ascend_emu::log_error(__VA_ARGS__)
#define OP_LOGW(...) ((void)0)
#define OP_LOGI(...) ((void)0)
#define OP_LOGD(...) ((void)0)
#define OP_EVENT(...) ((void)0)
#define ASCEND_EMU_LOG_ERROR(where, ...) ascend_emu::log_error(__VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT ASCEND_EMU_LOG_ERROR
#define D_OP_LOGE(...) ascend_emu::log_error("%s", #__VA_ARGS__)  // some versions take an error code, and some none
#define OpLogSub(module, level, where, ...) DlogRecord(module, level, __VA_ARGS__)
#define D_OP_LOGW(...) ((void)0)
#define D_OP_LOGI(...) ((void)0)
#define D_OP_LOGD(...) ((void)0)
#define OPS_LOG_E ASCEND_EMU_LOG_ERROR
#define OPS_LOG_W(...) ((void)0)
#define OPS_LOG_I(...) ((void)0)
#define OPS_LOG_D(...) ((void)0)
#define OPS_REPORT_VECTOR_INNER_ERR ASCEND_EMU_LOG_ERROR
#define VECTOR_INNER_ERR_REPORT_TILIING ASCEND_EMU_LOG_ERROR
#define ASCEND_EMU_CHECK(condition, log, leave) \
    do {                                        \
        if (condition) {                        \
            log;                                \
            leave;                              \
        }                                       \
    } while (false)
#define OP_CHECK_IF ASCEND_EMU_CHECK
#define OP_TILING_CHECK ASCEND_EMU_CHECK
#define OPS_CHECK ASCEND_EMU_CHECK
#define OPS_ERR_IF ASCEND_EMU_CHECK
#define OPS_LOG_E_IF(condition, where, leave, ...) \
    ASCEND_EMU_CHECK(condition, ascend_emu::log_error(__VA_ARGS__), leave)
// These are often written with no semicolon.
#define OPS_LOG_E_IF_NULL(where, pointer, leave)       \
    if ((pointer) == nullptr) {                        \
        ascend_emu::log_error("%s is null", #pointer); \
        leave;                                         \
    }
#define OPS_CHECK_NULL_WITH_CONTEXT_RET(context, pointer, result) OPS_LOG_E_IF_NULL(context, pointer, return result)
#define OPS_CHECK_NULL_WITH_CONTEXT(context, pointer) OPS_LOG_E_IF_NULL(context, pointer, return ge::GRAPH_FAILED)
#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) OPS_LOG_E_IF_NULL(context, pointer, return ge::GRAPH_FAILED)

// Each of these takes the operator, the parameter, its value, and what is wrong with that.
#define ASCEND_EMU_INVALID(where, ...) ascend_emu::log_invalid(__VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_DTYPE ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_FORMAT ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_LISTSIZE ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPE ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPEDIM ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPESIZE ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_STRIDE ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_TENSORNUM ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_VALUE ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_ATTR ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_ATTR_SIZE ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_INPUT ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE ASCEND_EMU_INVALID
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE ASCEND_EMU_INVALID
