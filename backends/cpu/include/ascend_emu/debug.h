// printf, DumpTensor and Trap.
#pragma once

#include "tensor.h"
#include "value.h"

namespace AscendC {

template <typename... Arguments>
void printf(const char* format, const Arguments&... arguments) {
    const ascend_emu::Value boxed[] = {ascend_emu::box(arguments)..., ascend_emu::Value{}};
    ascend_emu::print(format, boxed, sizeof...(Arguments));
}
template <typename... Arguments>
void PRINTF(const char* format, const Arguments&... arguments) {
    AscendC::printf(format, arguments...);
}
template <typename T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t desc, uint32_t count) {
    ascend_emu::dump(tensor.operand(), desc, count);
}
template <typename T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t desc, uint32_t count) {
    ascend_emu::dump(tensor.operand(), desc, count);
}
inline void Trap() { ascend_emu::trap(); }

}  // namespace AscendC

using AscendC::printf;
