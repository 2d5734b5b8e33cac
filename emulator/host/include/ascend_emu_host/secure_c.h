// The bounded forms of the C library's functions.
#pragma once

#include <cstdarg>

#include "acl.h"

using errno_t = int;
constexpr errno_t EOK = 0;

inline errno_t memset_s(void* to, size_t room, int value, size_t bytes) { return aclrtMemset(to, room, value, bytes); }
inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t bytes) {
    return aclrtMemcpy(to, room, from, bytes, ACL_MEMCPY_HOST_TO_HOST);
}
inline errno_t memmove_s(void* to, size_t room, const void* from, size_t bytes) {
    return memcpy_s(to, room, from, bytes);
}
inline errno_t strcpy_s(char* to, size_t room, const char* from) {
    return memcpy_s(to, room, from, std::strlen(from) + 1);
}
inline errno_t strncpy_s(char* to, size_t room, const char* from, size_t most) {
    const size_t length = strnlen(from, most);
    if (length >= room) return ACL_ERROR_INVALID_PARAM;
    to[length] = 0;
    return memcpy_s(to, room, from, length);
}
inline int vsnprintf_s(char* to, size_t room, size_t most, const char* format, va_list arguments) {
    const size_t limit = most < room ? most + 1 : room;
    const int length = std::vsnprintf(to, limit, format, arguments);
    return static_cast<size_t>(length) < limit ? length : -1;
}
inline int snprintf_s(char* to, size_t room, size_t most, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf_s(to, room, most, format, arguments);
    va_end(arguments);
    return length;
}
#define sprintf_s(to, room, ...) snprintf_s(to, room, room, __VA_ARGS__)
