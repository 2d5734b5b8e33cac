#include "buffers.h"

#include "core.h"

namespace ascend_emu {

// Buffers from before a Reset stay in the tables, so that old handles keep their meaning.
void Buffers::reset() {
    for (Piece& piece : pieces_) await_release(piece);
    top_ = 0;
    reserved_ids_ = {};
}

// Back to back in call order, with no check against the capacity: only an access faults.
int32_t Buffers::init(uint32_t slots, uint32_t bytes, int32_t depth, SiteId site) {
    const uint64_t rounded = (uint64_t{bytes} + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    const auto buffer = static_cast<int32_t>(buffers_.size());
    if (pieces_.size() + slots > INT16_MAX) unsupported("more than 32767 buffers in one kernel");
    buffers_.push_back(
        {site, static_cast<uint32_t>(pieces_.size()), slots, static_cast<uint32_t>(rounded), depth, 0, {}});
    for (uint32_t i = 0; i < slots; ++i, top_ += rounded) {
        const auto address = static_cast<uint32_t>(std::min<uint64_t>(top_, INT32_MAX / 2 + 1));
        pieces_.push_back(
            {{address, static_cast<uint32_t>(rounded), static_cast<int16_t>(pieces_.size())}, buffer, false, {}});
    }
    peak_ = std::max(peak_, top_);
    return buffer;
}

// A TBuf that was never initialised faults only when used.
Slot Buffers::whole(int32_t buffer) {
    if (buffer < 0 || buffer >= static_cast<int32_t>(buffers_.size())) return {0x7fff0000, 0, -1};
    return pieces_[buffers_[buffer].first_slot].slot;
}

Slot Buffers::alloc(int32_t handle) {
    Buffer& buffer = checked(handle);
    for (uint32_t tried = 0; tried < buffer.slots; ++tried) {
        Piece& piece = pieces_[buffer.first_slot + buffer.next];
        buffer.next = (buffer.next + 1) % buffer.slots;
        if (piece.in_use) continue;
        piece.in_use = true;
        await_release(piece);
        return piece.slot;
    }
    core_.fault("alloc-hang", core_.site_here(), Json::object().add("slots", buffer.slots), buffer.site);
}

void Buffers::free(int32_t buffer, int16_t slot, Pipe from, Pipe to) {
    Piece& piece = piece_of(buffer, slot);
    if (!piece.in_use) return core_.note("double-free", site_of(slot));
    piece.in_use = false;
    piece.freed_by = Flag{from, to, kQueueFlags + 2 * slot};
    core_.set_flag(*piece.freed_by, kNoSite);
}

void Buffers::enqueue(int32_t handle, int16_t slot, Pipe from, Pipe to) {
    piece_of(handle, slot);
    Buffer& buffer = checked(handle);
    const Flag flag{from, to, kQueueFlags + 2 * slot + 1};
    core_.set_flag(flag, kNoSite);
    if (static_cast<int32_t>(buffer.queue.size()) < buffer.depth) return buffer.queue.push_back({slot, flag});
    core_.note("queue-overflow", buffer.site);
    buffer.queue.front() = {slot, flag};
}

Slot Buffers::dequeue(int32_t handle) {
    Buffer& buffer = checked(handle);
    if (buffer.queue.empty()) core_.fault("empty-dequeue", core_.site_here(), Json::object(), buffer.site);
    const Queued queued = buffer.queue.front();
    buffer.queue.pop_front();
    core_.wait_flag(queued.flag, kNoSite);
    return pieces_[queued.slot].slot;
}

int32_t Buffers::take_event_id(Pipe from, Pipe to, bool reserve) {
    uint8_t& reserved = reserved_ids_[index_of(from)][index_of(to)];
    if (reserved == 0xff) core_.fault("events-exhausted", core_.site_here(), Json::object());
    const int32_t id = __builtin_ctz(~reserved);
    if (reserve) reserved |= 1 << id;
    return id;
}

void Buffers::release_event_id(Pipe from, Pipe to, int32_t id) {
    reserved_ids_[index_of(from)][index_of(to)] &= ~(1 << (id & 7));
}

Buffers::Buffer& Buffers::checked(int32_t buffer) {
    if (buffer >= 0 && buffer < static_cast<int32_t>(buffers_.size())) return buffers_[buffer];
    core_.fault("queue-not-initialised", core_.site_here(), Json::object());
}

// A handle names its own buffer, so passing it to another queue of the same kind works on the device too.
Buffers::Piece& Buffers::piece_of(int32_t buffer, int16_t slot) {
    if (piece(slot)) return pieces_[slot];
    core_.fault("foreign-tensor", core_.site_here(), Json::object(), checked(buffer).site);
}

void Buffers::await_release(Piece& piece) {
    if (piece.freed_by) core_.wait_flag(*piece.freed_by, kNoSite);
    piece.freed_by.reset();
}

}  // namespace ascend_emu
