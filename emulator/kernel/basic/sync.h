// Synchronisation
// Events between the pipes of a core, and synchronisation between cores.
#pragma once

#include "copy.h"
#include "system.h"
#include "tensor.h"

namespace AscendC {

using TEventID = int8_t;

// An event's value is its source pipe times 16 plus its destination pipe.
#define ASCEND_EMU_EVENT(from, to) from##_##to = PIPE_##from * 16 + PIPE_##to
#define ASCEND_EMU_EVENTS(a, b) ASCEND_EMU_EVENT(a, b), ASCEND_EMU_EVENT(b, a)
enum class HardEvent : uint8_t {
    ASCEND_EMU_EVENTS(MTE2, V),
    ASCEND_EMU_EVENTS(MTE3, V),
    ASCEND_EMU_EVENTS(MTE2, MTE3),
    ASCEND_EMU_EVENTS(S, V),
    ASCEND_EMU_EVENTS(S, MTE2),
    ASCEND_EMU_EVENTS(S, MTE3),
    ASCEND_EMU_EVENT(V, V),
    ASCEND_EMU_EVENTS(MTE2, MTE1),
    ASCEND_EMU_EVENTS(MTE3, MTE1),
    ASCEND_EMU_EVENTS(MTE1, M),
    ASCEND_EMU_EVENTS(MTE1, V),
    ASCEND_EMU_EVENTS(MTE2, M),
    ASCEND_EMU_EVENTS(M, V),
    ASCEND_EMU_EVENTS(M, FIX),
    ASCEND_EMU_EVENTS(MTE2, FIX),
    ASCEND_EMU_EVENTS(MTE1, FIX),
    ASCEND_EMU_EVENTS(S, FIX),
    ASCEND_EMU_EVENT(M, S),
    ASCEND_EMU_EVENT(FIX, MTE3),
    ASCEND_EMU_EVENT(FIX, FIX),
};
#undef ASCEND_EMU_EVENTS
#undef ASCEND_EMU_EVENT

}  // namespace AscendC

namespace ascend_emu {
constexpr Pipe source_of(AscendC::HardEvent event) {
    return pipe_of(static_cast<pipe_t>(static_cast<int>(event) / 16));
}
constexpr Pipe target_of(AscendC::HardEvent event) {
    return pipe_of(static_cast<pipe_t>(static_cast<int>(event) % 16));
}

inline void handshake(const AscendC::GlobalTensor<int32_t>& flags, int32_t block, int32_t event, bool set) {
    handshake(flags[(block_count() * cores_per_block() * event + block) * (kBlockBytes / sizeof(int32_t))].operand(),
              set);
}

inline void set_flag_in_mode(uint8_t mode, pipe_t pipe, uint16_t id) {
    cross_core_set(mode, pipe_of(pipe), id % (mode == kPairMode ? 2 * kCrossCoreFlags : kCrossCoreFlags));
}

// On A2 a wait holds up the whole core, whatever pipe it names.
inline void await_flag_in_mode(const char* api, uint8_t mode, pipe_t pipe, uint16_t id) {
    const bool is_of_a_pair = kOn950 && mode == kPairMode;
    cross_core_wait(is_of_a_pair ? kPairFlags + id % (2 * kCrossCoreFlags) : id % kCrossCoreFlags, api,
                    kOn950 ? pipe_of(pipe) : Pipe::S);
}

inline int32_t next_in_ring(int64_t block) {
    if (cores_per_block() > 1) unsupported("cores that take turns in a kernel with two vector cores per block");
    return (block + 1) % block_count();
}
}  // namespace ascend_emu

namespace AscendC {

template <HardEvent event>
inline void SetFlag(int32_t id) {
    ascend_emu::set_flag(ascend_emu::source_of(event), ascend_emu::target_of(event), id);
}
template <HardEvent event>
inline void WaitFlag(int32_t id) {
    ascend_emu::wait_flag(ascend_emu::source_of(event), ascend_emu::target_of(event), id);
}
template <pipe_t pipe>
inline void PipeBarrier() {
    static_assert(pipe != PIPE_S, "the device has no PipeBarrier<PIPE_S>");
    pipe_barrier(pipe);
}

template <pipe_t from, pipe_t to>
struct TQueSync {
    void SetFlag(TEventID id) const { set_flag(from, to, id); }
    void WaitFlag(TEventID id) const { wait_flag(from, to, id); }
};

template <bool isAIVOnly = true>
inline void SyncAll() {
    ascend_emu::sync_all(!isAIVOnly);
}
template <bool isAIVOnly = true>
inline void SyncAll(const GlobalTensor<int32_t>& workspace, const LocalTensor<int32_t>& scratch,
                    int32_t usedCores = 0) {
    // The device polls a copy of the workspace in the scratch.
    const uint64_t bytes = (usedCores ? usedCores : GetBlockNum()) * ONE_BLK_SIZE;
    ascend_emu::barrier(ascend_emu::Pipe::All);
    compute(ascend_emu::Op::Clobber, "SyncAll", {ascend_emu::Lanes::Register, bytes / sizeof(int32_t), 0, 1},
            scratch.operand());
    ascend_emu::sync_all_through(workspace.operand(), usedCores);
}
template <uint8_t modeId, pipe_t pipe>
inline void CrossCoreSetFlag(uint16_t flagId) {
    static_assert(modeId <= 2 || (ascend_emu::kOn950 && modeId == ascend_emu::kPairMode),
                  ASCEND_EMU_CHIP " has no cross-core flags in this mode");
    ascend_emu::set_flag_in_mode(modeId, pipe, flagId);
}
template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
inline void CrossCoreWaitFlag(uint16_t flagId) {
    ascend_emu::await_flag_in_mode("CrossCoreWaitFlag", modeId, pipe, flagId);
}
// These are the older names of the two, between a cube core and its vector cores.
template <pipe_t pipe>
inline void NotifyEvent(uint16_t flagId) {
    CrossCoreSetFlag<2, pipe>(flagId);
}
template <pipe_t pipe = PIPE_S>
inline void WaitEvent(uint16_t flagId) {
    ascend_emu::await_flag_in_mode("WaitEvent", 2, pipe, flagId);
}
// The device needs this address for its cross-core flags.
inline void SetSyncBaseAddr(uint64_t) {}

template <bool isAIVOnly = true>
inline void IBSet(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>&, int32_t blockIdx, int32_t eventID) {
    ascend_emu::handshake(flags, blockIdx, eventID, true);
}
template <bool isAIVOnly = true>
inline void IBWait(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>&, int32_t blockIdx, int32_t eventID) {
    ascend_emu::handshake(flags, blockIdx, eventID, false);
}

// The cores pass one turn round a ring, through a flag in 32 bytes of GM for each. Core 0 has it first.
inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>& scratch) {
    ascend_emu::barrier(ascend_emu::Pipe::All);
    if (GetBlockIdx() != 0) return;
    const char* api = "InitDetermineComputeWorkspace";
    const uint32_t bytes = GetBlockNum() * ONE_BLK_SIZE;
    compute(ascend_emu::Op::Duplicate, api, ascend_emu::first(bytes / sizeof(int32_t)), scratch.operand());
    ascend_emu::hidden_event(ascend_emu::Pipe::V, ascend_emu::Pipe::MTE3);
    issue(copy_of(api, flags.operand(), scratch.operand(), 1, bytes));
    ascend_emu::handshake(flags, 0, 0, true);
}
inline void WaitPreBlock(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>&) {
    ascend_emu::handshake(flags, GetBlockIdx(), 0, false);
}
inline void NotifyNextBlock(const GlobalTensor<int32_t>& flags, const LocalTensor<int32_t>&) {
    ascend_emu::handshake(flags, ascend_emu::next_in_ring(GetBlockIdx()), 0, true);
}

#if ASCEND_EMU_950
using MutexID = uint8_t;
constexpr MutexID MAX_MUTEXID = 27;

struct Mutex {
    template <pipe_t pipe>
    static void Lock(MutexID id) {
        ascend_emu::lock_mutex(ascend_emu::pipe_of(pipe), id);
    }
    template <pipe_t pipe>
    static void Unlock(MutexID id) {
        ascend_emu::unlock_mutex(ascend_emu::pipe_of(pipe), id);
    }
};

inline MutexID AllocMutexID() {
    uint32_t& allocated = ascend_emu::copy_registers().allocated_mutexes;
    const MutexID id = __builtin_ctz(~allocated);
    if (id > MAX_MUTEXID) ascend_emu::refuse("more than 28 mutexes to allocate");
    allocated |= 1u << id;
    return id;
}
inline void ReleaseMutexID(MutexID id) { ascend_emu::copy_registers().allocated_mutexes &= ~(1u << id); }
#endif

enum class MemDsbT { ALL, DDR, UB, SEQ };

// Waits for the scalar unit's accesses. Here those to GM end in order anyway, and only a store to UB can be late.
template <MemDsbT memory>
inline void DataSyncBarrier() {
    if (memory != MemDsbT::ALL && memory != MemDsbT::UB) return;
    ascend_emu::hidden_event(ascend_emu::Pipe::S, ascend_emu::Pipe::V);
    ascend_emu::hidden_event(ascend_emu::Pipe::S, ascend_emu::Pipe::MTE2);
    ascend_emu::hidden_event(ascend_emu::Pipe::S, ascend_emu::Pipe::MTE3);
}

// These act only within a SuperKernel. A kernel that is launched by itself overlaps no other.
template <bool force = false>
inline void WaitPreTaskEnd() {}
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX, bool force = false>
inline void SetNextTaskStart() {}

}  // namespace AscendC
