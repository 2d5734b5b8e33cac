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
