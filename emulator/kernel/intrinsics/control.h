// Intrinsics: modes and synchronisation
// The control register, flags between cores, and the scalar unit's ways to GM.
#pragma once

#include "../basic/atomics.h"
#include "../basic/control_word.h"
#include "../basic/sync.h"
#include "pointers.h"

inline int64_t get_ctrl() { return ascend_emu::control_word(); }
inline void set_ctrl(uint64_t word) { ascend_emu::set_control_word(word); }
inline uint64_t get_imm(uint64_t value) { return value; }
[[noreturn]] inline void trap() { ascend_emu::trap(); }
inline int64_t get_sys_cnt() { return ascend_emu::next_cycle(); }

#define ASCEND_EMU_ATOMIC(name, field, bits, value) \
    inline void name() { ascend_emu::set_control_bits(ascend_emu::field, bits, value); }
ASCEND_EMU_ATOMIC(set_atomic_none, kAtomicTypeBits, 3, 0)
ASCEND_EMU_ATOMIC(set_atomic_f32, kAtomicTypeBits, 3, 1)
ASCEND_EMU_ATOMIC(set_atomic_f16, kAtomicTypeBits, 3, 2)
ASCEND_EMU_ATOMIC(set_atomic_s16, kAtomicTypeBits, 3, 3)
ASCEND_EMU_ATOMIC(set_atomic_s32, kAtomicTypeBits, 3, 4)
ASCEND_EMU_ATOMIC(set_atomic_s8, kAtomicTypeBits, 3, 5)
ASCEND_EMU_ATOMIC(set_atomic_bf16, kAtomicTypeBits, 3, 6)
ASCEND_EMU_ATOMIC(set_atomic_add, kAtomicModeBits, 2, 0)
ASCEND_EMU_ATOMIC(set_atomic_max, kAtomicModeBits, 2, 1)
ASCEND_EMU_ATOMIC(set_atomic_min, kAtomicModeBits, 2, 2)
#undef ASCEND_EMU_ATOMIC

inline void set_ffts_base_addr(uint64_t) {}

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    ascend_emu::set_flag_in_mode(ascend_emu::field_of(message, 4, 2), pipe, ascend_emu::field_of(message, 8, 4));
}

inline void wait_flag_dev(int64_t id) { ascend_emu::await_flag_in_mode("wait_flag_dev", 0, PIPE_S, id); }

#if ASCEND_EMU_950
inline void wait_flag_dev(pipe_t pipe, int64_t id) { ascend_emu::await_flag_in_mode("wait_flag_dev", 0, pipe, id); }
inline void set_intra_block(pipe_t pipe, uint64_t id) { ascend_emu::set_flag_in_mode(ascend_emu::kPairMode, pipe, id); }

inline void wait_intra_block(pipe_t pipe, uint64_t id) {
    ascend_emu::await_flag_in_mode("wait_intra_block", ascend_emu::kPairMode, pipe, id);
}

inline void get_buf(pipe_t pipe, uint8_t id, bool = false) { ascend_emu::lock_mutex(ascend_emu::pipe_of(pipe), id); }
inline void rls_buf(pipe_t pipe, uint8_t id, bool = false) { ascend_emu::unlock_mutex(ascend_emu::pipe_of(pipe), id); }
#endif

enum cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum dcci_dst_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };

inline void dcci(const volatile void* pointer, uint64_t extent, uint64_t target = CACHELINE_OUT) {
    if (target == CACHELINE_ALL || target == CACHELINE_OUT)
        ascend_emu::clean_cache(reinterpret_cast<uint64_t>(pointer), extent == ENTIRE_DATA_CACHE);
}

inline void dsb(mem_dsb_t memory) {
    if (memory == DSB_ALL || memory == DSB_UB) AscendC::DataSyncBarrier<AscendC::MemDsbT::UB>();
}

// The offsets count bytes.
template <typename T>
ASCEND_EMU_AT_CALLER inline T ld_dev(T* address, int16_t offset) {
    return AscendC::ReadGmByPassDCache(address + offset / int{sizeof(T)});
}

template <typename T>
ASCEND_EMU_AT_CALLER inline void st_dev(ascend_emu::Scalar<T> value, T* address, int16_t offset) {
    AscendC::WriteGmByPassDCache(address + offset / int{sizeof(T)}, value);
}

// The sum is the only operation, and the pointer gives the type.
enum atomic_type_t { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum atomic_op_t { ATOMIC_SUM };

inline void set_st_atomic_cfg(atomic_type_t, atomic_op_t) {}

template <typename T>
ASCEND_EMU_AT_CALLER inline void st_atomic(ascend_emu::Scalar<T> value, T* address) {
    ascend_emu::update<T, ascend_emu::Updates<T>::sum>("st_atomic", address, value, value, true);
}
