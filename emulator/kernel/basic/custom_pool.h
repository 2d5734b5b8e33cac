// Pools of a kernel's own
// EXTERN_IMPL_BUFPOOL makes a pool of a class, which then chooses the address of each buffer itself.
#pragma once

#include "pipe.h"

namespace ascend_emu {

// The engine's pools hand out UB back to back. So each buffer gets a pool of its own over the same bytes, in
// which what lies before the buffer is skipped.
template <uint32_t capacity>
class CustomPool {
public:
    void open(int32_t pool, uint32_t bytes) {
        handle = pool;
        bytes_ = bytes;
        address = begin_ = buffer_slot(init_buffer(pool, Space::UB, 1, 0, -1)).address;
    }
    int32_t place(uint32_t at, uint32_t slots, uint32_t bytes, int32_t depth) {
        if (handle < 0) unsupported("a buffer from a pool that has had no InitBufPool");
        if (at < begin_ || at % kBlockBytes || placed_ == capacity)
            unsupported("a buffer that starts before its pool or within a block, or that the pool has no handle for");
        const int32_t view = views_[placed_++] = carve_pool(handle, Space::UB, bytes_, handle);
        carve_pool(view, Space::UB, at - begin_, -1);
        return init_buffer(view, Space::UB, slots, bytes, depth);
    }
    void reset() {
        while (placed_) reset_pool(views_[--placed_]);
        address = begin_;
        buffers = 0;
    }

    int32_t handle = -1;
    uint32_t address = 0;  // this and the count are the kernel's to keep
    uint8_t buffers = 0;
    uint8_t tokens[capacity] = {};

private:
    uint32_t begin_ = 0, bytes_ = 0, placed_ = 0;
    int32_t views_[capacity] = {};
};

}  // namespace ascend_emu

namespace AscendC {
using TBufHandle = uint8_t*;
}

#define EXTERN_IMPL_BUFPOOL(Name, position, capacity)                                                                  \
public:                                                                                                                \
    void Init() { ascend_emu_pool = {}; }                                                                              \
    void Reset() { ascend_emu_pool.reset(); }                                                                          \
    AscendC::TBufHandle GetBufHandle(uint8_t index) { return ascend_emu_pool.tokens + index; }                         \
    uint32_t GetCurAddr() const { return ascend_emu_pool.address; }                                                    \
    void SetCurAddr(uint32_t address) { ascend_emu_pool.address = address; }                                           \
    uint8_t GetCurBufSize() const { return ascend_emu_pool.buffers; }                                                  \
    void SetCurBufSize(uint8_t buffers) { ascend_emu_pool.buffers = buffers; }                                         \
    void ascend_emu_open(int32_t pool, uint32_t bytes) { ascend_emu_pool.open(pool, bytes); }                          \
    int32_t ascend_emu_handle() const { return ascend_emu_pool.handle; }                                               \
    static constexpr ascend_emu::Space ascend_emu_space = ascend_emu::local_space_of(position);                        \
    static_assert(ascend_emu_space == ascend_emu::Space::UB, "not emulated: a pool of a kernel's own in cube memory"); \
    ascend_emu::CustomPool<capacity> ascend_emu_pool
