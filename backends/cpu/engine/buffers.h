// What a core's TPipe manages: the layout of UB, the queues, and the pool of event ids.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "ordering.h"

namespace ascend_emu {

class Core;

class Buffers {
public:
    struct Piece {
        Slot slot;
        int32_t buffer;
        bool in_use = false;
        std::optional<Flag> freed_by;  // set by FreeTensor, awaited by the next AllocTensor
    };
    struct Queued {
        int16_t slot;
        Flag flag;
    };
    struct Buffer {
        SiteId site;
        uint32_t first_slot, slots, bytes;
        int32_t depth;
        uint32_t next = 0;
        std::deque<Queued> queue;
    };

    explicit Buffers(Core& core) : core_(core) {}

    void reset();
    int32_t init(uint32_t slots, uint32_t bytes, int32_t depth, SiteId site);
    Slot whole(int32_t buffer);
    Slot alloc(int32_t buffer);
    void free(int32_t buffer, int16_t slot, Pipe from, Pipe to);
    void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
    Slot dequeue(int32_t buffer);
    uint32_t queued(int32_t buffer) { return checked(buffer).queue.size(); }
    int32_t take_event_id(Pipe from, Pipe to, bool reserve);
    void release_event_id(Pipe from, Pipe to, int32_t id);

    const std::vector<Buffer>& all() const { return buffers_; }
    const Piece* piece(int16_t slot) const {
        return slot >= 0 && slot < static_cast<int>(pieces_.size()) ? &pieces_[slot] : nullptr;
    }
    // The InitBuffer call behind a slot.
    SiteId site_of(int16_t slot) const { return piece(slot) ? buffers_[piece(slot)->buffer].site : kNoSite; }
    uint64_t peak() const { return peak_; }

private:
    Buffer& checked(int32_t buffer);
    Piece& piece_of(int32_t buffer, int16_t slot);
    void await_release(Piece& piece);

    Core& core_;
    std::vector<Buffer> buffers_;
    std::vector<Piece> pieces_;
    uint64_t top_ = 0, peak_ = 0;
    std::array<std::array<uint8_t, 6>, 6> reserved_ids_{};
};

}  // namespace ascend_emu
