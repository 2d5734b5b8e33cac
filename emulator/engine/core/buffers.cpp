#include "buffers.h"

#include "core.h"

namespace ascend_emu {
namespace {

// The vendor's high-level calls leave this much of UB alone.
constexpr uint64_t kReservedTail = 128;

uint64_t whole_blocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes; }

}  // namespace

// Every TPipe hands out UB from address 0 and event ids from 0, whether or not another is alive.
int32_t Buffers::open_pipe(void* tpipe) {
    if (current_ >= 0) core_.note("two-pipes", pools_[current_].site);
    reserved_ids_ = {};
    pools_.push_back({0, 0, UINT64_MAX, core_.site_here(), tpipe});
    return current_ = static_cast<int32_t>(pools_.size() - 1);
}

void Buffers::close_pipe(int32_t pool) {
    for (Piece& piece : pieces_) await_release(piece);
    if (pool == current_) current_ = -1;
    if (pool >= 0 && pool < static_cast<int32_t>(pools_.size())) pools_[pool].closed = true;
}

int32_t Buffers::carve(int32_t parent, uint32_t bytes, int32_t shared_with) {
    const uint64_t begin = shared_with < 0 ? take(parent, whole_blocks(bytes)) : checked_pool(shared_with).begin;
    pools_.push_back({begin, begin, begin + whole_blocks(bytes), core_.site_here(), nullptr});
    return static_cast<int32_t>(pools_.size() - 1);
}

// Buffers from before a Reset stay in the tables, so that old handles keep their meaning.
void Buffers::reset(int32_t handle) {
    Pool& pool = checked_pool(handle);
    for (int32_t index = 0; index < static_cast<int32_t>(buffers_.size()); ++index) {
        if (!buffers_[index].live || (buffers_[index].pool != handle && !pool.tpipe)) continue;
        await_frees(index);
        buffers_[index].live = false;
    }
    pool.top = pool.begin;
    if (pool.tpipe) reserved_ids_ = {};
}

Slot Buffers::spare() const {
    if (current_ < 0) refuse("spare UB to hand out without a TPipe");
    const uint64_t end = core_.ub.size() - kReservedTail, top = std::min(pools_[current_].top, end);
    return {static_cast<uint32_t>(top), static_cast<uint32_t>(end - top), -1};
}

// Back to back in call order, with no check against the capacity: only an access faults.
uint64_t Buffers::take(int32_t handle, uint64_t bytes) {
    Pool& pool = checked_pool(handle);
    pool.top += bytes;
    peak_ = std::max(peak_, pool.top);
    if (Json* facts = pool.top > pool.end ? core_.note("pool-over-capacity", pool.site) : nullptr)
        facts->add("allocated", pool.top - pool.begin).add("size", pool.end - pool.begin);
    return pool.top - bytes;
}

int32_t Buffers::init(int32_t pool, uint32_t slots, uint32_t bytes, int32_t depth) {
    const auto rounded = static_cast<uint32_t>(whole_blocks(bytes));
    const uint64_t start = take(pool, slots * whole_blocks(bytes));
    Buffer made{core_.site_here(), pool, start, static_cast<uint32_t>(pieces_.size()), slots, rounded, depth};
    // A loop that makes or resets its TPipe each time round gets the same entries again.
    const auto old = std::find_if(buffers_.begin(), buffers_.end(), [&](const Buffer& other) {
        return other.site == made.site && other.address == start && other.slots == slots && other.bytes == rounded &&
               is_retired(other);
    });
    if (old != buffers_.end()) {
        made.first_slot = old->first_slot;
        *old = made;
        return static_cast<int32_t>(old - buffers_.begin());
    }
    if (pieces_.size() + slots > INT16_MAX) unsupported("more than 32767 buffers in one kernel");
    const auto buffer = static_cast<int32_t>(buffers_.size());
    buffers_.push_back(made);
    for (uint64_t i = 0; i < slots; ++i) {
        const auto address = static_cast<uint32_t>(std::min<uint64_t>(start + i * rounded, INT32_MAX / 2 + 1));
        pieces_.push_back({{address, rounded, static_cast<int16_t>(pieces_.size())}, buffer, depth < 0});
    }
    return buffer;
}

// A queue that still has a tensor out is kept, for the leak to be reported.
bool Buffers::is_retired(const Buffer& buffer) const {
    if ((buffer.live && !pools_[buffer.pool].closed) || !buffer.queue.empty()) return false;
    const auto first = pieces_.begin() + buffer.first_slot;
    const auto is_busy = [](const Piece& piece) { return piece.in_use || piece.freed_by; };
    return buffer.depth < 0 || std::none_of(first, first + buffer.slots, is_busy);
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
        buffer.next = buffer.next + 1 == buffer.slots ? 0 : buffer.next + 1;
        if (piece.in_use) continue;
        piece.in_use = true;
        await_release(piece);
        core_.announce({QueueEvent::Alloc, handle, piece.slot.id});
        return piece.slot;
    }
    core_.fault("alloc-hang", core_.site_here(), Json::object().add("slots", buffer.slots), buffer.site);
}

void Buffers::free(int32_t buffer, int16_t slot, Pipe from, Pipe to) {
    Piece& piece = piece_of(buffer, slot);
    core_.announce({QueueEvent::Free, buffer, slot});
    if (!piece.in_use || buffers_[piece.buffer].depth < 0) return;
    piece.in_use = false;
    const int32_t id = lowest_free_id(from, to);
    if (id == kEventIds) excess_free = {core_.site_here(), from, to};
    piece.freed_by = raise(from, to, id, kQueueFlags + 2 * slot);
}

void Buffers::enqueue(int32_t handle, int16_t slot, Pipe from, Pipe to) {
    piece_of(handle, slot);
    Buffer& buffer = checked(handle);
    core_.announce({QueueEvent::EnQue, handle, slot});
    const Queued queued{slot, raise(from, to, take_event_id(from, to, false), kQueueFlags + 2 * slot + 1)};
    if (buffer.depth == 0 || static_cast<int32_t>(buffer.queue.size()) < buffer.depth)
        return buffer.queue.push_back(queued);
    buffer.queue.front() = queued;
}

Slot Buffers::dequeue(int32_t handle, int16_t slot, Pipe from, Pipe to) {
    Buffer& buffer = checked(handle);
    const auto found = std::find_if(buffer.queue.begin(), buffer.queue.end(),
                                    [slot](const Queued& queued) { return slot < 0 || queued.slot == slot; });
    if (found == buffer.queue.end()) core_.fault("empty-dequeue", core_.site_here(), Json::object(), buffer.site);
    const Queued queued = *found;
    if (queued.signal.flag.from != from || queued.signal.flag.to != to) {
        Json facts = Json::object().add("from", name_of(from)).add("to", name_of(to));
        facts.add("set_from", name_of(queued.signal.flag.from)).add("set_to", name_of(queued.signal.flag.to));
        core_.fault("dequeue-hang", core_.site_here(), facts, buffer.site);
    }
    buffer.queue.erase(found);
    await(queued.signal);
    core_.announce({QueueEvent::DeQue, handle, queued.slot});
    return pieces_[queued.slot].slot;
}

bool Buffers::has_idle(int32_t handle) {
    const auto first = pieces_.begin() + checked(handle).first_slot;
    return std::any_of(first, first + checked(handle).slots, [](const Piece& piece) { return !piece.in_use; });
}

void Buffers::await_frees(int32_t handle) {
    const Buffer& buffer = checked(handle);
    for (uint32_t i = 0; i < buffer.slots; ++i) await_release(pieces_[buffer.first_slot + i]);
}

int32_t Buffers::lowest_free_id(Pipe from, Pipe to) const {
    return __builtin_ctzll(~reserved_ids_[index_of(from)][index_of(to)] | uint64_t{1} << 63);
}

int32_t Buffers::take_event_id(Pipe from, Pipe to, bool reserve) {
    const int32_t id = lowest_free_id(from, to);
    if (Json* facts = id == kEventIds ? core_.note("events-exhausted", kNoSite) : nullptr)
        facts->add("from", name_of(from)).add("to", name_of(to));
    if (reserve) reserved_ids_[index_of(from)][index_of(to)] |= uint64_t{1} << id;
    return id;
}

void Buffers::release_event_id(Pipe from, Pipe to, int32_t id) {
    reserved_ids_[index_of(from)][index_of(to)] &= ~(uint64_t{1} << (id & 63));
}

const Buffers::Buffer* Buffers::holder_of(const Flag& flag) const {
    if (!(reserved_ids_[index_of(flag.from)][index_of(flag.to)] >> flag.id & 1)) return nullptr;
    const auto matches = [&](const Signal& signal) {
        return signal.flag.from == flag.from && signal.flag.to == flag.to && signal.event_id == flag.id;
    };
    for (const Piece& piece : pieces_) {
        if (piece.freed_by && matches(*piece.freed_by)) return &buffers_[piece.buffer];
    }
    for (const Buffer& buffer : buffers_) {
        for (const Queued& queued : buffer.queue) {
            if (matches(queued.signal)) return &buffer;
        }
    }
    return nullptr;
}

SiteId Buffers::site_at(uint64_t address) const {
    for (const Piece& piece : pieces_) {
        if (buffers_[piece.buffer].live && piece.region().touches(address, address + 1))
            return buffers_[piece.buffer].site;
    }
    return kNoSite;
}

Buffers::Pool& Buffers::checked_pool(int32_t pool) {
    if (pool >= 0 && pool < static_cast<int32_t>(pools_.size())) return pools_[pool];
    core_.fault("pool-not-initialised", core_.site_here(), Json::object());
}

Buffers::Buffer& Buffers::checked(int32_t buffer) {
    if (buffer >= 0 && buffer < static_cast<int32_t>(buffers_.size())) return buffers_[buffer];
    core_.fault("queue-not-initialised", core_.site_here(), Json::object());
}

// A handle names its own buffer, so passing it to another queue of the same kind works on the device too.
Buffers::Piece& Buffers::piece_of(int32_t buffer, int16_t slot) {
    const SiteId queue = checked(buffer).site;
    if (piece(slot)) return pieces_[slot];
    core_.fault("foreign-tensor", core_.site_here(), Json::object(), queue);
}

// The flag is the hardware's, so a manual wait with the same id takes whichever signal came first.
Buffers::Signal Buffers::raise(Pipe from, Pipe to, int32_t id, int32_t spare_id) {
    reserved_ids_[index_of(from)][index_of(to)] |= uint64_t{1} << id;
    const Signal signal{{from, to, id < kEventIds ? id : spare_id}, id};
    core_.set_flag(signal.flag, kNoSite);
    return signal;
}

void Buffers::await(const Signal& signal) {
    core_.wait_flag(signal.flag, kNoSite);
    release_event_id(signal.flag.from, signal.flag.to, signal.event_id);
}

void Buffers::await_release(Piece& piece) {
    if (piece.freed_by) await(*piece.freed_by);
    piece.freed_by.reset();
}

}  // namespace ascend_emu
