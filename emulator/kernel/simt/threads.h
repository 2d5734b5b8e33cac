// SIMT: threads
// Starting threads, their barriers, the exchanges within a warp, and atomic updates.
#pragma once

#include "../basic/atomics.h"
#include "../registers/calls.h"

using ascend_emu::blockDim, ascend_emu::blockIdx, ascend_emu::gridDim, ascend_emu::threadIdx;
constexpr int32_t warpSize = ascend_emu::kWarpThreads;

namespace ascend_emu {

inline uint32_t lane_in_warp() {
    return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % kWarpThreads;
}

// A thread whose source lies outside its part of the warp, or is not there, keeps its own value.
template <typename T>
ASCEND_EMU_AT_CALLER inline T shuffled(T value, int64_t source, int32_t width, bool may_be_in_an_earlier_part = false) {
    uint64_t values[kWarpThreads];
    const uint32_t present = exchange_in_warp(bits_of(value), values);
    const int64_t first = lane_in_warp() / width * width;
    const bool is_there =
        source >= (may_be_in_an_earlier_part ? 0 : first) && source < first + width && present >> source & 1;
    return is_there ? bits_as<T>(values[source]) : value;
}

template <typename T, typename Combine>
ASCEND_EMU_AT_CALLER inline T over_warp(T value, Combine combine) {
    uint64_t values[kWarpThreads];
    uint32_t present = exchange_in_warp(bits_of(value), values);
    T result = bits_as<T>(values[__builtin_ctz(present)]);
    while (present &= present - 1) result = static_cast<T>(combine(result, bits_as<T>(values[__builtin_ctz(present)])));
    return result;
}

ASCEND_EMU_AT_CALLER inline uint32_t ballot(bool vote) {
    return over_warp(uint32_t{vote} << lane_in_warp(), [](uint32_t a, uint32_t b) { return a | b; });
}

}  // namespace ascend_emu

// The C names, and then those in AscendC::Simt.
#define ASCEND_EMU_THREAD_CALLS(barrier, fence, all, any, votes, active, shfl, up, down, across, sum, most, least)    \
    inline void barrier() { ascend_emu::sync_threads(); }                                                             \
    inline void fence() {}                                                                                            \
    ASCEND_EMU_AT_CALLER inline int32_t all(int32_t vote) { return ascend_emu::ballot(!vote) == 0; }                  \
    ASCEND_EMU_AT_CALLER inline int32_t any(int32_t vote) { return ascend_emu::ballot(vote) != 0; }                   \
    ASCEND_EMU_AT_CALLER inline uint32_t votes(int32_t vote) { return ascend_emu::ballot(vote); }                     \
    ASCEND_EMU_AT_CALLER inline uint32_t active() { return ascend_emu::ballot(true); }                                \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T shfl(T value, int32_t lane, int32_t width = warpSize) {                             \
        return ascend_emu::shuffled(value, ascend_emu::lane_in_warp() / width * width + (lane & (width - 1)), width); \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T up(T value, uint32_t delta, int32_t width = warpSize) {                             \
        return ascend_emu::shuffled(value, int64_t{ascend_emu::lane_in_warp()} - delta, width);                       \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T down(T value, uint32_t delta, int32_t width = warpSize) {                           \
        return ascend_emu::shuffled(value, int64_t{ascend_emu::lane_in_warp()} + delta, width);                       \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T across(T value, int32_t bits, int32_t width = warpSize) {                           \
        return ascend_emu::shuffled(value, ascend_emu::lane_in_warp() ^ bits, width, true);                           \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T sum(T value) {                                                                      \
        return ascend_emu::over_warp(value, [](T a, T b) { return a + b; });                                          \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T most(T value) {                                                                     \
        return ascend_emu::over_warp(value, [](T a, T b) { return a < b ? b : a; });                                  \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T least(T value) {                                                                    \
        return ascend_emu::over_warp(value, [](T a, T b) { return b < a ? b : a; });                                  \
    }

ASCEND_EMU_THREAD_CALLS(asc_syncthreads, asc_threadfence, asc_all, asc_any, asc_ballot, asc_activemask, asc_shfl,
                        asc_shfl_up, asc_shfl_down, asc_shfl_xor, asc_reduce_add, asc_reduce_max, asc_reduce_min)
inline void asc_threadfence_block() {}
inline void __sync_workitems() { ascend_emu::sync_threads(); }

ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_add, sum)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_sub, difference)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_exch, exchange)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_max, larger)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_min, smaller)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_inc, next)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_dec, previous)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_and, both)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_or, either)
ASCEND_EMU_ATOMIC_UPDATE(asc_atomic_xor, differing)
ASCEND_EMU_ATOMIC_SWAP(asc_atomic_cas)

// The threads' cache is not modelled, so the hints change nothing.
#define ASCEND_EMU_HINTED(load, store)                                                \
    template <typename T>                                                             \
    ASCEND_EMU_AT_CALLER inline T load(T* address) {                                  \
        return *address;                                                              \
    }                                                                                 \
    template <typename T>                                                             \
    ASCEND_EMU_AT_CALLER inline void store(T* address, ascend_emu::Scalar<T> value) { \
        *address = value;                                                             \
    }
ASCEND_EMU_HINTED(asc_ldcg, asc_stcg)
ASCEND_EMU_HINTED(asc_ldca, asc_stwt)
#undef ASCEND_EMU_HINTED

namespace AscendC::Simt {

using Dim3 = dim3;

template <auto function, typename... Arguments>
ASCEND_EMU_AT_CALLER inline void VF_CALL(Dim3 threads, Arguments&&... arguments) {
    asc_vf_call<function>(threads, arguments...);
}

template <int32_t axis = 0>
uint32_t GetThreadIdx() {
    return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z;
}
template <int32_t axis = 0>
uint32_t GetThreadNum() {
    return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z;
}
inline uint32_t GetBlockIdx() { return ascend_emu::block_index(); }
inline uint32_t GetBlockNum() { return ascend_emu::block_count(); }
constexpr int32_t GetWarpSize() { return warpSize; }

ASCEND_EMU_THREAD_CALLS(ThreadBarrier, ThreadFence, WarpAllSync, WarpAnySync, WarpBallotSync, WarpActiveMask,
                        WarpShflSync, WarpShflUpSync, WarpShflDownSync, WarpShflXorSync, WarpReduceAddSync,
                        WarpReduceMaxSync, WarpReduceMinSync)
#undef ASCEND_EMU_THREAD_CALLS

using AscendC::AtomicAdd, AscendC::AtomicCas, AscendC::AtomicExch, AscendC::AtomicMax, AscendC::AtomicMin;
ASCEND_EMU_ATOMIC_UPDATE(AtomicSub, difference)
ASCEND_EMU_ATOMIC_UPDATE(AtomicInc, next)
ASCEND_EMU_ATOMIC_UPDATE(AtomicDec, previous)
ASCEND_EMU_ATOMIC_UPDATE(AtomicAnd, both)
ASCEND_EMU_ATOMIC_UPDATE(AtomicOr, either)
ASCEND_EMU_ATOMIC_UPDATE(AtomicXor, differing)

}  // namespace AscendC::Simt

// These are the compiler's own names.
namespace cce {

using ::dim3;

template <auto function, typename... Arguments>
ASCEND_EMU_AT_CALLER inline void async_invoke(dim3 threads, Arguments... arguments) {
    asc_vf_call<function>(threads, arguments...);
}

}  // namespace cce

ASCEND_EMU_ATOMIC_UPDATE(atomicAdd, sum)
ASCEND_EMU_ATOMIC_UPDATE(atomicMax, larger)
ASCEND_EMU_ATOMIC_UPDATE(atomicMin, smaller)
