// DumpTensor for raw pointers.
#pragma once

#include "../../basic/debug.h"

// The pointer itself says which memory it is in.
#define ASCEND_EMU_DUMP(name)                                                                                   \
    template <typename T>                                                                                       \
    void name(T* pointer, uint32_t desc, uint32_t count) {                                                      \
        if (ascend_emu::kDumps) ascend_emu::dump(ascend_emu::element_behind(pointer), desc, count, nullptr, 0); \
    }
ASCEND_EMU_DUMP(asc_dump)
ASCEND_EMU_DUMP(asc_dump_gm)
ASCEND_EMU_DUMP(asc_dump_ubuf)
ASCEND_EMU_DUMP(asc_dump_l1buf)
ASCEND_EMU_DUMP(asc_dump_cbuf)
#undef ASCEND_EMU_DUMP

#if ASCEND_EMU_950
template <typename T, typename R, typename = typename R::RegType>
void asc_dump_reg(const R& lanes, uint32_t desc, uint32_t count) {
    AscendC::printf("DumpTensor: desc=%u, position=REG\n[", desc);
    for (uint32_t lane = 0; lane < min(count, ascend_emu::kRegisterBytes / sizeof(T)); ++lane) {
        const T value = reinterpret_cast<const T*>(&lanes)[lane];
        AscendC::printf(std::is_integral_v<T> ? "%s%d" : "%s%f", lane ? ", " : "", value);
    }
    AscendC::printf("]\n");
}

template <typename T, typename R, typename = typename R::RegType>
void asc_dump(const R& lanes, uint32_t desc, uint32_t count) {
    asc_dump_reg<T>(lanes, desc, count);
}
#endif
