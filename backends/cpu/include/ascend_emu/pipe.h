// TPipe, queues and scratch buffers. Their state lives in the engine; these are handles.
#pragma once

#include "sync.h"

namespace ascend_emu {

// The positions alone pick a queue's events, whatever the kernel does with the tensor.
constexpr AscendC::HardEvent queue_event(AscendC::TPosition from, AscendC::TPosition to) {
    if (from == AscendC::TPosition::GM && to == AscendC::TPosition::VECIN) return AscendC::HardEvent::MTE2_V;
    if (from == AscendC::TPosition::VECOUT && to == AscendC::TPosition::GM) return AscendC::HardEvent::V_MTE3;
    return AscendC::HardEvent::MTE2_MTE3;
}

constexpr bool in_cube_memory(AscendC::TPosition position) {
    return position > AscendC::TPosition::GM && position < AscendC::TPosition::VECIN;
}

}  // namespace ascend_emu

namespace AscendC {

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind {
    static_assert(!ascend_emu::in_cube_memory(src) && !ascend_emu::in_cube_memory(dst),
                  "not emulated: a queue in cube memory (A1, B1, CO1 and the like)");
    static_assert(depth > 0, "not emulated: the in-place queue API (depth 0)");
    static constexpr HardEvent kEvent = ascend_emu::queue_event(src, dst);

public:
    template <typename T>
    LocalTensor<T> AllocTensor() {
        return LocalTensor<T>(ascend_emu::alloc_tensor(buffer_));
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
        return LocalTensor<T>(ascend_emu::dequeue(buffer_));
    }
    template <TPosition from, TPosition to, typename T>
    LocalTensor<T> DeQue() {
        return DeQue<T>();
    }
    int32_t GetTensorCountInQue() { return ascend_emu::queued_tensors(buffer_); }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }

private:
    friend class TPipe;
    int32_t buffer_ = -1;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                             position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
    static_assert(!ascend_emu::in_cube_memory(position),
                  "not emulated: a buffer in cube memory (A1, B1, CO1 and the like)");

public:
    template <typename T>
    LocalTensor<T> Get() const {
        return LocalTensor<T>(ascend_emu::buffer_slot(buffer_));
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t elements) const {
        return GetWithOffset<T>(elements, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t byteOffset) const {
        const ascend_emu::Slot slot = ascend_emu::buffer_slot(buffer_);
        return LocalTensor<T>({slot.address + byteOffset, static_cast<uint32_t>(elements * sizeof(T)), slot.id});
    }

private:
    friend class TPipe;
    int32_t buffer_ = -1;
};

class TPipe {
public:
    TPipe() { Init(); }
    ~TPipe() { Destroy(); }
    void Init() {
        ascend_emu::current_tpipe() = this;
        ascend_emu::reset_pipe();
    }
    void Reset() { ascend_emu::reset_pipe(); }
    void Destroy() { ascend_emu::barrier(ascend_emu::Pipe::All); }

    template <TPosition src, TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<src, dst, depth, mask>& queue, uint8_t num, uint32_t bytes) {
        queue.buffer_ = ascend_emu::init_buffer(num, bytes, depth);
        return true;
    }
    template <TPosition position>
    bool InitBuffer(TBuf<position>& buffer, uint32_t bytes) {
        buffer.buffer_ = ascend_emu::init_buffer(1, bytes, -1);
        return true;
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
    static TEventID take(HardEvent event, bool reserve) {
        return ascend_emu::take_event_id(ascend_emu::source_of(event), ascend_emu::target_of(event), reserve);
    }
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(ascend_emu::current_tpipe()); }

namespace AscendC {
using ::GetTPipePtr;
}
