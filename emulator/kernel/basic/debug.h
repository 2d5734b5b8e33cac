// Debugging
// printf, DumpTensor and assertions. ASCENDC_DUMP=0 removes them all.
#pragma once

#include "ascend_emu/program_abi.h"
#include "ascend_emu/value.h"
#include "tensor.h"

namespace ascend_emu {
#if defined(ASCENDC_DUMP) && ASCENDC_DUMP == 0
constexpr bool kDumps = false;
#else
constexpr bool kDumps = true;
#endif
}  // namespace ascend_emu

namespace AscendC {

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC };

struct ShapeInfo {
    ShapeInfo() {}
    ShapeInfo(uint8_t axes, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(axes, sizes, axes, sizes, format) {}
    ShapeInfo(uint8_t axes, const uint32_t sizes[], uint8_t originalAxes, const uint32_t originalSizes[],
              DataFormat format)
        : shapeDim(min(axes, 8)), originalShapeDim(min(originalAxes, 8)), dataFormat(format) {
        for (int axis = 0; axis < shapeDim; ++axis) shape[axis] = sizes[axis];
        for (int axis = 0; axis < originalShapeDim; ++axis) originalShape[axis] = originalSizes[axis];
    }
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[8] = {}, originalShape[8] = {};
    DataFormat dataFormat = DataFormat::ND;
};

inline int GetShapeSize(const ShapeInfo& info) {
    int elements = 1;
    for (int axis = 0; axis < info.shapeDim; ++axis) elements *= info.shape[axis];
    return elements;
}

template <typename... Arguments>
void printf(const char* format, const Arguments&... arguments) {
    if (!ascend_emu::is_on_core()) return (void)__builtin_printf(format, arguments..., 0);
    const ascend_emu::Value boxed[] = {ascend_emu::box(arguments)..., ascend_emu::Value{}};
    if (ascend_emu::kDumps) ascend_emu::print(format, boxed, sizeof...(Arguments));
}
template <typename... Arguments>
void PRINTF(const char* format, const Arguments&... arguments) {
    AscendC::printf(format, arguments...);
}

#define ASCEND_EMU_DUMP(Tensor)                                                                               \
    template <typename T>                                                                                     \
    void DumpTensor(const Tensor<T>& tensor, uint32_t desc, uint32_t count, const ShapeInfo& shape = {}) {    \
        if (ascend_emu::kDumps) ascend_emu::dump(tensor.operand(), desc, count, shape.shape, shape.shapeDim); \
    }                                                                                                         \
    template <typename T>                                                                                     \
    void DumpAccChkPoint(const Tensor<T>& tensor, uint32_t desc, uint32_t offset, uint32_t count) {           \
        DumpTensor(tensor[offset], desc, count);                                                              \
    }
ASCEND_EMU_DUMP(LocalTensor)
ASCEND_EMU_DUMP(GlobalTensor)
#undef ASCEND_EMU_DUMP

inline void Trap() { ascend_emu::trap(); }

}  // namespace AscendC

using AscendC::printf;

#define ascendc_assert(condition, ...) (ascend_emu::kDumps && !(condition) ? ascend_emu::trap() : void())

// The C library's assert calls this in place of its own function, so that one in a kernel faults at its line.
extern "C" [[noreturn]] inline void ascend_emu_assert_fail(const char* condition, const char* file, unsigned line,
                                                           const char*) noexcept {
    if (ascend_emu::is_on_core()) ascend_emu::trap();
    __builtin_printf("%s:%u: Assertion `%s' failed.\n", file, line, condition);
    __builtin_abort();
}
#define __assert_fail ascend_emu_assert_fail
#ifndef assert
#define assert(condition, ...) \
    (ascend_emu::kDumps && !(condition) ? ascend_emu_assert_fail(#condition, __FILE__, __LINE__, "") : void())
#endif
