// The toolkit's log, and its reports of errors. Only errors are kept, for the message of a call that is refused.
#pragma once

#include <cstdarg>
#include <string>
#include <vector>

#include "acl.h"

namespace ascend_emu {

// The first error of a call is the cause, and is passed on to its caller.
inline void keep_first_error(const char* format, va_list arguments) {
    if (!recent_error[0]) std::vsnprintf(recent_error, sizeof(recent_error), format, arguments);
}

inline void log_error(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    keep_first_error(format, arguments);
    va_end(arguments);
}

// Some libraries pass the place first, and others only the text.
inline void log_error(const std::string& text) { log_error("%s", text.c_str()); }

}  // namespace ascend_emu

#ifndef DLOG_DEBUG
#define DLOG_DEBUG 0
#define DLOG_INFO 1
#define DLOG_WARN 2
#define DLOG_ERROR 3
#endif
#define DLOG_NULL 4
#define DLOG_EVENT 16
#define RUN_LOG_MASK 0x01000000
#define DEBUG_LOG_MASK 0x00010000

// The modules that operators log under.
enum { SLOG, HCCL = 3, RUNTIME = 7, APP = 33, GE = 45, ASCENDCL = 48, AICPU = 36, OP = 63 };

extern "C" inline int32_t CheckLogLevel(int32_t, int32_t level) { return level == DLOG_ERROR; }
inline int32_t AlogCheckDebugLevel(uint32_t, int32_t level) { return level == DLOG_ERROR; }
inline int32_t dlog_getlevel(int32_t, int32_t*) { return DLOG_ERROR; }

extern "C" inline void DlogRecord(int32_t, int32_t level, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (level == DLOG_ERROR) ascend_emu::keep_first_error(format, arguments);
    va_end(arguments);
}

#define Dlog DlogRecord
#define DlogSub(module, part, level, ...) DlogRecord(module, level, __VA_ARGS__)
#define AlogRecord(module, type, level, ...) DlogRecord(module, level, __VA_ARGS__)
#define dlog_error(module, ...) ascend_emu::log_error(__VA_ARGS__)
#define dlog_warn(...) ((void)0)
#define dlog_info(...) ((void)0)
#define dlog_debug(...) ((void)0)
#define dlog_event(...) ((void)0)

#define REPORT_INNER_ERR_MSG(code, ...) ascend_emu::log_error(__VA_ARGS__)
#define REPORT_INNER_ERROR REPORT_INNER_ERR_MSG
#define REPORT_CALL_ERROR REPORT_INNER_ERR_MSG
#define REG_FORMAT_ERROR_MSG(...)
#define REPORT_INPUT_ERROR(...) ((void)0)
#define REPORT_PREDEFINED_ERR_MSG(...) ((void)0)
