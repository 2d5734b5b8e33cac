// What a core's TPipe manages: the buffers in its local memories, the queues, and the pool of event ids.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "../checkers/observer.h"

namespace ascend_emu {

class Buffers {
public:
    // A queue's flag, and the hardware id that it occupies until it is awaited.
    struct Signal {
        Flag flag;
        int32_t event_id;
    };
    // One of the equal parts of a buffer. A TBuf has one, which is always in use.
    struct SlotState {
        Slot slot;
        int32_t buffer;
        bool in_use = false;
        std::optional<Signal> freed_by = {};  // set by FreeTensor, awaited by the next AllocTensor

        Region region() const { return {slot.address, slot.bytes}; }
    };
    struct Queued {
        int16_t slot;
        Signal signal;
    };
    // What one InitBuffer call made.
    struct Buffer {
        SiteId site;
        int32_t pool;
        Space space;
        uint64_t address;
        uint32_t first_slot, slots, bytes;
        int32_t depth;     // negative for a TBuf; 0 for a queue without a limit
        bool live = true;  // false once its pool is reset
        uint32_t next = 0;
        std::vector<Queued> queue = {};
        int16_t last_dequeued = -1;
    };

    struct ExcessFree {
        SiteId site;
        Pipe from, to;
    };

    explicit Buffers(Core& core) : core_(core) {}

    int32_t open_pipe(void* tpipe);
    void close_pipe(int32_t pool);
    void* tpipe() const { return current_ < 0 ? nullptr : pools_[current_].tpipe; }
    bool is_pipe(int32_t pool) { return checked_pool(pool).tpipe; }
    int32_t carve(int32_t parent, Space space, uint32_t bytes, int32_t shared_with);
    void reset(int32_t pool);
    Slot spare() const;

    int32_t init(int32_t pool, Space space, uint32_t slots, uint32_t bytes, int32_t depth);
    // Makes a TBuf in UB that belongs to no pool.
    void place(uint32_t address, uint32_t bytes);
    Slot whole(int32_t buffer);
    Slot alloc(int32_t buffer);
    void free(int32_t buffer, int16_t slot, Pipe from, Pipe to);
    void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
    Slot dequeue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
    uint32_t queued(int32_t buffer) { return checked(buffer).queue.size(); }
    bool has_idle(int32_t buffer);
    void await_frees(int32_t buffer);

    int32_t take_event_id(Pipe from, Pipe to, bool reserve);
    void release_event_id(Pipe from, Pipe to, int32_t id);
    // Returns the queue whose pending flag has this hardware id, if there is one.
    const Buffer* holder_of(const Flag& flag) const;

    const std::vector<Buffer>& all() const { return buffers_; }
    const std::vector<SlotState>& slot_states() const { return slot_states_; }
    const SlotState* find_slot(int16_t slot) const {
        return slot >= 0 && slot < static_cast<int>(slot_states_.size()) ? &slot_states_[slot] : nullptr;
    }
    // These return the InitBuffer call behind a slot, or behind an address.
    SiteId site_of(int16_t slot) const { return find_slot(slot) ? buffers_[find_slot(slot)->buffer].site : kNoSite; }
    SiteId site_at(Space space, uint64_t address) const;
    // Returns a slot in UB that holds the whole region, or else one that holds its start.
    int16_t slot_at(const Region& region) const;

    std::optional<ExcessFree> excess_free;  // a FreeTensor that found no event id, until a checker takes it

private:
    // Its extent in each memory is with that memory's allocator.
    struct Pool {
        SiteId site;
        void* tpipe;  // null for a TBufPool
        bool closed = false;
    };

    Pool& checked_pool(int32_t pool);
    uint64_t take(int32_t pool, Space space, uint64_t bytes);
    bool is_retired(const Buffer& buffer) const;
    Buffer& checked(int32_t buffer);
    SlotState& checked_slot(int32_t buffer, int16_t slot);
    int32_t lowest_free_id(Pipe from, Pipe to) const;
    Signal raise(Pipe from, Pipe to, int32_t id, int32_t spare_id);
    void await(const Signal& signal);
    void await_release(SlotState& slot_state);

    Core& core_;
    std::vector<Pool> pools_;
    int32_t current_ = -1;
    std::vector<Buffer> buffers_;
    std::vector<SlotState> slot_states_;
    std::array<std::array<uint64_t, kPipes>, kPipes> reserved_ids_{};  // by an event's two pipes: a bit for each id
};

}  // namespace ascend_emu
