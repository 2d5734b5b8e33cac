// Buffers and queues
// TPipe, queues and scratch buffers. Their state lives in the engine; these are handles.
#pragma once

#include "sync.h"

namespace ascend_emu {

// The positions alone pick a queue's events, whatever the kernel does with the tensor.
constexpr AscendC::HardEvent queue_event(AscendC::TPosition from, AscendC::TPosition to) {
    using AscendC::HardEvent, AscendC::Hardware;
    const Hardware source = GetPhyType(from), target = GetPhyType(to);
    if (source == Hardware::L0C) return HardEvent::M_FIX;
    if (source == Hardware::L1) return target == Hardware::FIXBUF ? HardEvent::MTE1_FIX : HardEvent::MTE1_M;
    if (source == Hardware::GM && target == Hardware::UB) return HardEvent::MTE2_V;
    if (source == Hardware::GM) return target == Hardware::L1 ? HardEvent::MTE2_MTE1 : HardEvent::MTE2_M;
    if (target == Hardware::GM) return HardEvent::V_MTE3;
    return target == Hardware::L1 ? HardEvent::MTE3_MTE1 : HardEvent::MTE2_MTE3;
}

// A queue between two positions has its buffers at this one.
constexpr AscendC::TPosition buffer_position(AscendC::TPosition from, AscendC::TPosition to) {
    const bool is_outward = GetPhyType(to) == AscendC::Hardware::GM || GetPhyType(from) == AscendC::Hardware::L0C;
    return is_outward ? from : to;
}

// These two give the ends of a TQue, which names only where its buffers are.
constexpr AscendC::TPosition queue_source(AscendC::TPosition position) {
    using AscendC::TPosition;
    if (position == TPosition::A2) return TPosition::A1;
    if (position == TPosition::B2) return TPosition::B1;
    if (position == TPosition::C2 || position == TPosition::C2PIPE2GM) return TPosition::C1;
    const bool is_loaded = position == TPosition::VECIN || GetPhyType(position) == AscendC::Hardware::L1;
    return is_loaded ? TPosition::GM : position;
}
constexpr AscendC::TPosition queue_target(AscendC::TPosition position) {
    const bool is_stored = position == AscendC::TPosition::VECOUT || position == AscendC::TPosition::CO1;
    return is_stored ? AscendC::TPosition::GM : position;
}

class Pool;

// What queues and buffers share: a handle, and the calls by which a kernel's own pool gives them their UB.
class Handle {
public:
    void InitStartBufHandle(uint8_t*, uint8_t slots, uint32_t bytes) { slots_ = slots, bytes_ = bytes; }
    template <typename Owner>
    void InitBufHandle(Owner* owner, uint32_t index, uint8_t*, uint32_t address, uint32_t bytes) {
        if (index == 0) buffer_ = owner->ascend_emu_pool.place(address, slots_, bytes_, depth_);
        if (index >= slots_ || bytes != bytes_ || address != buffer_slot(buffer_).address + index * bytes ||
            (index && bytes % kBlockBytes))
            unsupported("a queue whose buffers are not of one size and back to back");
    }

protected:
    explicit Handle(int32_t depth) : depth_(depth) {}

    friend class Pool;
    int32_t buffer_ = -1;

private:
    int32_t depth_;
    uint32_t slots_ = 0, bytes_ = 0;
};

}  // namespace ascend_emu

namespace AscendC {

// A queue may be given one of these for its mask. It spares the device bookkeeping, and changes no result.
struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind : public ascend_emu::Handle {
    static constexpr TPosition kPosition = ascend_emu::buffer_position(src, dst);
    static constexpr HardEvent kEvent = ascend_emu::queue_event(src, dst);

public:
    TQueBind() : Handle(depth) {}
    template <typename T>
    LocalTensor<T> AllocTensor() {
        return LocalTensor<T>(ascend_emu::alloc_tensor(buffer_), kPosition);
    }
    // With depth 0, tensors are passed in place.
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor) {
        static_assert(depth == 0, "the device has AllocTensor in place only for a queue of depth 0");
        tensor = AllocTensor<T>();
    }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor) {
        static_assert(depth == 0, "the device has DeQue in place only for a queue of depth 0");
        ascend_emu::dequeue(buffer_, tensor.operand().slot, ascend_emu::source_of(kEvent),
                            ascend_emu::target_of(kEvent));
    }
    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor) {
        ascend_emu::free_tensor(buffer_, tensor.operand().slot, ascend_emu::target_of(kEvent),
                                ascend_emu::source_of(kEvent));
    }
    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        return EnQue<src, dst, T>(tensor);
    }
    template <TPosition from, TPosition to, typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        constexpr HardEvent event = ascend_emu::queue_event(from, to);
        ascend_emu::enqueue(buffer_, tensor.operand().slot, ascend_emu::source_of(event), ascend_emu::target_of(event));
        return true;
    }
    template <typename T>
    LocalTensor<T> DeQue() {
        return DeQue<src, dst, T>();
    }
    template <TPosition from, TPosition to, typename T>
    LocalTensor<T> DeQue() {
        constexpr HardEvent event = ascend_emu::queue_event(from, to);
        return LocalTensor<T>(ascend_emu::dequeue(buffer_, ascend_emu::kUnknownSlot, ascend_emu::source_of(event),
                                                  ascend_emu::target_of(event)),
                              kPosition);
    }
    int32_t GetTensorCountInQue() { return ascend_emu::queued_tensors(buffer_); }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasIdleBuffer() { return ascend_emu::has_idle_slot(buffer_); }
    void FreeAllEvent() { ascend_emu::await_frees(buffer_); }
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<ascend_emu::queue_source(position), ascend_emu::queue_target(position), depth, mask> {};

template <TPosition source, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<source, TPosition::TSCM, depth, mask>;

template <TPosition position = TPosition::LCM>
class TBuf : public ascend_emu::Handle {
public:
    TBuf() : Handle(-1) {}
    template <typename T>
    LocalTensor<T> Get() const {
        return LocalTensor<T>(ascend_emu::buffer_slot(buffer_), position);
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t elements) const {
        return GetWithOffset<T>(elements, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t byteOffset) const {
        const ascend_emu::Slot slot = ascend_emu::buffer_slot(buffer_);
        const auto bytes = static_cast<uint32_t>(ascend_emu::bytes_for<T>(elements));
        return LocalTensor<T>({slot.address + byteOffset, bytes, slot.id, slot.space}, position);
    }
    // A TBuf has a queue's methods, without their events.
    template <typename T>
    LocalTensor<T> AllocTensor() const {
        return Get<T>();
    }
    template <typename T>
    void EnQue(const LocalTensor<T>&) const {}
    template <typename T>
    LocalTensor<T> DeQue() const {
        return Get<T>();
    }
    template <typename T>
    void FreeTensor(const LocalTensor<T>&) const {}
};

}  // namespace AscendC

namespace ascend_emu {

// What TPipe and TBufPool share: memory that is handed out back to back.
class Pool {
public:
    template <AscendC::TPosition src, AscendC::TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(AscendC::TQueBind<src, dst, depth, mask>& queue, uint8_t num, uint32_t bytes) {
        take_handles(num);
        queue.buffer_ = init_buffer(pool_, local_space_of(buffer_position(src, dst)), num, bytes, depth);
        return true;
    }
    template <AscendC::TPosition position>
    bool InitBuffer(AscendC::TBuf<position>& buffer, uint32_t bytes) {
        take_handles(1);
        buffer.buffer_ = init_buffer(pool_, local_space_of(position), 1, bytes, -1);
        return true;
    }
    template <typename Part>
    bool InitBufPool(Part& part, uint32_t bytes) {
        part.ascend_emu_open(carve_pool(pool_, Part::ascend_emu_space, bytes, -1), bytes);
        return true;
    }
    template <typename Part, typename Shared>
    bool InitBufPool(Part& part, uint32_t bytes, Shared& shared) {
        part.ascend_emu_open(carve_pool(pool_, Part::ascend_emu_space, bytes, shared.ascend_emu_handle()), bytes);
        return true;
    }
    void Reset() {
        reset_pool(pool_);
        handles_ = 0;
    }

    // A kernel's own pool has these two as well; see custom_pool.h.
    void ascend_emu_open(int32_t pool, uint32_t) { pool_ = pool; }
    int32_t ascend_emu_handle() const { return pool_; }

protected:
    Pool(uint32_t most_handles, const char* excess) : most_handles_(most_handles), excess_(excess) {}

    int32_t pool_ = -1;
    uint32_t handles_ = 0;

private:
    // The device keeps one for each buffer in an array, and writes past its end unchecked.
    void take_handles(uint32_t count) {
        handles_ += count;
        if (handles_ > most_handles_) refuse(excess_);
    }

    uint32_t most_handles_;
    const char* excess_;
};

}  // namespace ascend_emu

namespace AscendC {

template <TPosition position, uint32_t bufferCount = 4>
class TBufPool : public ascend_emu::Pool {
public:
    static constexpr ascend_emu::Space ascend_emu_space = ascend_emu::local_space_of(position);

    TBufPool()
        : Pool(bufferCount, "room in a TBufPool for more buffers than its second template argument, by default 4") {}
};

#ifndef QBUF_MAX_LEN
#define QBUF_MAX_LEN 64
#endif

class TPipe : public ascend_emu::Pool {
public:
    TPipe() : Pool(QBUF_MAX_LEN, "room in a TPipe for more than 64 buffers") { Init(); }
    ~TPipe() { Destroy(); }
    void Init() {
        DestroyWithoutPipeAll();
        pool_ = ascend_emu::open_pipe(this);
        handles_ = 0;
        for (int32_t id = 0; id < kPrimedIds; ++id) SetFlag<HardEvent::M_MTE1>(AllocEventID<HardEvent::M_MTE1>());
    }
    void Destroy() {
        if (pool_ < 0) return;
        DestroyWithoutPipeAll();
        ascend_emu::barrier(ascend_emu::Pipe::All);
    }
    void DestroyWithoutPipeAll() {
        if (pool_ < 0) return;
        ascend_emu::close_pipe(pool_);
        pool_ = -1;
        for (int32_t id = 0; id < kPrimedIds; ++id) {
            WaitFlag<HardEvent::M_MTE1>(id);
            ReleaseEventID<HardEvent::M_MTE1>(id);
        }
    }

    TEventID FetchEventID(HardEvent event) { return take(event, false); }
    template <HardEvent event>
    TEventID FetchEventID() {
        return take(event, false);
    }
    template <HardEvent event>
    TEventID AllocEventID() {
        return take(event, true);
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id) {
        ascend_emu::release_event_id(ascend_emu::source_of(event), ascend_emu::target_of(event), id);
    }

private:
    // On a cube core, a TPipe keeps these flags set for as long as it lives. The vendor's Matmul relies on that.
    static constexpr int32_t kPrimedIds = ascend_emu::kOnCube ? 3 : 0;

    static TEventID take(HardEvent event, bool reserve) {
        return ascend_emu::take_event_id(ascend_emu::source_of(event), ascend_emu::target_of(event), reserve);
    }
};

template <typename T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor) {
    tensor = LocalTensor<T>(ascend_emu::spare_ub());
    return tensor.GetSize() > 0;
}

// This is for kernels that lay out a memory themselves, without a TPipe.
template <Hardware memory = Hardware::UB>
class LocalMemAllocator {
public:
    explicit LocalMemAllocator(uint32_t address = 0) : top_(address) {}
    uint32_t GetCurAddr() const { return top_; }
    template <class T>
    LocalTensor<T> Alloc(uint32_t elements) {
        const LocalTensor<T> tensor(ascend_emu::position_in(ascend_emu::space_of(memory)), top_, elements);
        top_ += tensor.GetLength();
        return tensor;
    }
    template <class T, uint32_t elements>
    LocalTensor<T> Alloc() {
        return Alloc<T>(elements);
    }
    template <TPosition, class T>
    LocalTensor<T> Alloc(uint32_t elements) {
        return Alloc<T>(elements);
    }
    template <TPosition, class T, uint32_t elements>
    LocalTensor<T> Alloc() {
        return Alloc<T>(elements);
    }

private:
    uint32_t top_;
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(ascend_emu::current_tpipe()); }

namespace AscendC {
using ::GetTPipePtr;
}
