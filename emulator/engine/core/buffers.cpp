#include "buffers.h"

#include "../options.h"
#include "core.h"

namespace ascend_emu {
namespace {

// The vendor's high-level calls leave this much of UB alone.
constexpr uint64_t kReservedTail = 128;

// No slot starts higher, so that an offset added to its 32-bit address cannot wrap round into the memory.
constexpr uint64_t kHighestSlotAddress = uint64_t{1} << 30;

uint64_t whole_blocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes; }

}  // namespace

// Every TPipe hands out UB from address 0 and event ids from 0, whether or not another is alive.
int32_t Buffers::open_pipe(void* tpipe) {
    if (current_ >= 0) core_.note("two-pipes", pools_[current_].site);
    reserved_ids_ = {};
    pools_.push_back({core_.site_here(), tpipe});
    current_ = static_cast<int32_t>(pools_.size() - 1);
    return current_;
}

void Buffers::close_pipe(int32_t pool) {
    for (SlotState& slot_state : slot_states_) await_release(slot_state);
    if (pool == current_) current_ = -1;
    if (pool >= 0 && pool < static_cast<int32_t>(pools_.size())) pools_[pool].closed = true;
}

int32_t Buffers::carve(int32_t parent, Space space, uint32_t bytes, int32_t shared_with) {
    PoolAllocator& allocator = core_.memories[space].allocator;
    uint64_t begin;
    if (shared_with < 0) {
        begin = take(parent, space, whole_blocks(bytes));
    } else {
        checked_pool(shared_with);
        begin = allocator.extent_of(shared_with).begin;
    }
    const auto pool = static_cast<int32_t>(pools_.size());
    pools_.push_back({core_.site_here(), nullptr});
    allocator.confine(pool, begin, whole_blocks(bytes));
    return pool;
}

// Buffers from before a Reset stay in the tables, so that old handles keep their meaning.
void Buffers::reset(int32_t handle) {
    Pool& pool = checked_pool(handle);
    for (int32_t index = 0; index < static_cast<int32_t>(buffers_.size()); ++index) {
        if (!buffers_[index].live || (buffers_[index].pool != handle && !pool.tpipe)) continue;
        await_frees(index);
        buffers_[index].live = false;
    }
    for (LocalMemory& memory : core_.memories) memory.allocator.reset(handle);
    if (pool.tpipe) reserved_ids_ = {};
}

Slot Buffers::spare() const {
    if (current_ < 0 && core_.traits.has(Space::UB)) {
        // Many high-level calls of Ascend 950 work in registers, and need none there.
        if (is_950()) unsupported("a high-level call without a TPipe or a scratch tensor");
        refuse("spare UB to hand out without a TPipe");
    }
    const LocalMemory& ub = core_.memories[Space::UB];
    const uint64_t end = options.ub_bytes - kReservedTail, top = std::min(ub.allocator.extent_of(current_).top, end);
    return {static_cast<uint32_t>(top), static_cast<uint32_t>(end - top), kUnknownSlot, Space::UB};
}

uint64_t Buffers::take(int32_t pool, Space space, uint64_t bytes) {
    const SiteId pool_site = checked_pool(pool).site;
    PoolAllocator& allocator = core_.memories[space].allocator;
    const uint64_t address = allocator.take(pool, bytes);
    if (const PoolAllocator::Extent extent = allocator.extent_of(pool); extent.top > extent.end) {
        if (Json* facts = core_.note("pool-over-capacity", pool_site))
            facts->add("allocated", extent.top - extent.begin).add("size", extent.end - extent.begin);
    }
    return address;
}

int32_t Buffers::init(int32_t pool, Space space, uint32_t slots, uint32_t bytes, int32_t depth) {
    const auto rounded = static_cast<uint32_t>(whole_blocks(bytes));
    const uint64_t start = take(pool, space, slots * whole_blocks(bytes));
    const auto first_slot = static_cast<uint32_t>(slot_states_.size());
    Buffer made{core_.site_here(), pool, space, start, first_slot, slots, rounded, depth};
    // A loop that makes or resets its TPipe each time round gets the same entries again.
    const auto old = std::find_if(buffers_.begin(), buffers_.end(), [&](const Buffer& other) {
        return other.site == made.site && other.space == space && other.address == start && other.slots == slots &&
               other.bytes == rounded && is_retired(other);
    });
    if (old != buffers_.end()) {
        made.first_slot = old->first_slot;
        *old = made;
        return static_cast<int32_t>(old - buffers_.begin());
    }
    if (slot_states_.size() + slots > INT16_MAX) unsupported("more than 32767 buffers in one kernel");
    const auto buffer = static_cast<int32_t>(buffers_.size());
    buffers_.push_back(made);
    for (uint64_t i = 0; i < slots; ++i) {
        const auto address = static_cast<uint32_t>(std::min<uint64_t>(start + i * rounded, kHighestSlotAddress));
        const Slot slot{address, rounded, static_cast<int16_t>(slot_states_.size()), space};
        slot_states_.push_back({slot, buffer, depth < 0});
    }
    return buffer;
}

// A queue that still has a tensor out is kept, for the leak to be reported.
bool Buffers::is_retired(const Buffer& buffer) const {
    if ((buffer.live && !pools_[buffer.pool].closed) || !buffer.queue.empty()) return false;
    const auto first = slot_states_.begin() + buffer.first_slot;
    const auto is_busy = [](const SlotState& slot_state) { return slot_state.in_use || slot_state.freed_by; };
    return buffer.depth < 0 || std::none_of(first, first + buffer.slots, is_busy);
}

// A TBuf that was never initialised faults only when used.
Slot Buffers::whole(int32_t buffer) {
    if (buffer < 0 || buffer >= static_cast<int32_t>(buffers_.size())) return kNoSlot;
    return slot_states_[buffers_[buffer].first_slot].slot;
}

Slot Buffers::alloc(int32_t handle) {
    Buffer& buffer = checked(handle);
    for (uint32_t tried = 0; tried < buffer.slots; ++tried) {
        SlotState& slot_state = slot_states_[buffer.first_slot + buffer.next];
        buffer.next = buffer.next + 1 == buffer.slots ? 0 : buffer.next + 1;
        if (slot_state.in_use) continue;
        slot_state.in_use = true;
        await_release(slot_state);
        core_.announce({QueueEvent::Alloc, handle, slot_state.slot.id});
        return slot_state.slot;
    }
    core_.fault("alloc-hang", core_.site_here(), Json::object().add("slots", buffer.slots), buffer.site);
}

void Buffers::free(int32_t buffer, int16_t slot, Pipe from, Pipe to) {
    SlotState& slot_state = checked_slot(buffer, slot);
    core_.announce({QueueEvent::Free, buffer, slot});
    if (!slot_state.in_use || buffers_[slot_state.buffer].depth < 0) return;
    slot_state.in_use = false;
    const int32_t id = lowest_free_id(from, to);
    if (id == kEventIds) excess_free = {core_.site_here(), from, to};
    slot_state.freed_by = raise(from, to, id, kQueueFlags + 2 * slot);
}

void Buffers::enqueue(int32_t handle, int16_t slot, Pipe from, Pipe to) {
    checked_slot(handle, slot);
    Buffer& buffer = checked(handle);
    core_.announce({QueueEvent::EnQue, handle, slot});
    const Queued queued{slot, raise(from, to, take_event_id(from, to, false), kQueueFlags + 2 * slot + 1)};
    if (buffer.depth == 0 || static_cast<int32_t>(buffer.queue.size()) < buffer.depth) {
        buffer.queue.push_back(queued);
    } else {
        buffer.queue.front() = queued;  // a full queue wraps round over its oldest entry
    }
}

Slot Buffers::dequeue(int32_t handle, int16_t slot, Pipe from, Pipe to) {
    Buffer& buffer = checked(handle);
    const auto found = std::find_if(buffer.queue.begin(), buffer.queue.end(),
                                    [slot](const Queued& queued) { return slot < 0 || queued.slot == slot; });
    if (found == buffer.queue.end()) {
        // A queue of depth 1 keeps its only entry, and hands it out again without a wait.
        if (buffer.depth != 1 || buffer.last_dequeued < 0 || !slot_states_[buffer.last_dequeued].in_use)
            core_.fault("empty-dequeue", core_.site_here(), Json::object(), buffer.site);
        core_.note("repeated-dequeue", buffer.site);
        return slot_states_[buffer.last_dequeued].slot;
    }
    const Queued queued = *found;
    if (queued.signal.flag.from != from || queued.signal.flag.to != to) {
        Json facts = Json::object().add("from", name_of(from)).add("to", name_of(to));
        facts.add("set_from", name_of(queued.signal.flag.from)).add("set_to", name_of(queued.signal.flag.to));
        core_.fault("dequeue-hang", core_.site_here(), facts, buffer.site);
    }
    buffer.queue.erase(found);
    buffer.last_dequeued = queued.slot;
    await(queued.signal);
    core_.announce({QueueEvent::DeQue, handle, queued.slot});
    return slot_states_[queued.slot].slot;
}

bool Buffers::has_idle(int32_t handle) {
    const auto first = slot_states_.begin() + checked(handle).first_slot;
    return std::any_of(first, first + checked(handle).slots,
                       [](const SlotState& slot_state) { return !slot_state.in_use; });
}

void Buffers::await_frees(int32_t handle) {
    const Buffer& buffer = checked(handle);
    for (uint32_t i = 0; i < buffer.slots; ++i) await_release(slot_states_[buffer.first_slot + i]);
}

int32_t Buffers::lowest_free_id(Pipe from, Pipe to) const {
    return __builtin_ctzll(~reserved_ids_[index_of(from)][index_of(to)] | uint64_t{1} << 63);
}

int32_t Buffers::take_event_id(Pipe from, Pipe to, bool reserve) {
    const int32_t id = lowest_free_id(from, to);
    if (id == kEventIds) {
        if (Json* facts = core_.note("events-exhausted", kNoSite))
            facts->add("from", name_of(from)).add("to", name_of(to));
    }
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
    for (const SlotState& slot_state : slot_states_) {
        if (slot_state.freed_by && matches(*slot_state.freed_by)) return &buffers_[slot_state.buffer];
    }
    for (const Buffer& buffer : buffers_) {
        for (const Queued& queued : buffer.queue) {
            if (matches(queued.signal)) return &buffer;
        }
    }
    return nullptr;
}

SiteId Buffers::site_at(Space space, uint64_t address) const {
    for (const SlotState& slot_state : slot_states_) {
        const Buffer& buffer = buffers_[slot_state.buffer];
        if (buffer.live && buffer.space == space && slot_state.region().touches(address, address + 1))
            return buffer.site;
    }
    return kNoSite;
}

int16_t Buffers::slot_at(const Region& region) const {
    int16_t found = kRawSlot;
    for (const SlotState& slot_state : slot_states_) {
        const Buffer& buffer = buffers_[slot_state.buffer];
        if (!buffer.live || buffer.space != Space::UB || !slot_state.region().covers({region.address, 1})) continue;
        if (slot_state.region().covers(region)) return slot_state.slot.id;
        found = slot_state.slot.id;
    }
    return found;
}

void Buffers::place(uint32_t address, uint32_t bytes) {
    const auto slot = static_cast<int16_t>(slot_states_.size());
    slot_states_.push_back({{address, bytes, slot, Space::UB}, static_cast<int32_t>(buffers_.size()), true});
    buffers_.push_back({core_.site_here(), -1, Space::UB, address, static_cast<uint32_t>(slot), 1, bytes, -1});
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
Buffers::SlotState& Buffers::checked_slot(int32_t buffer, int16_t slot) {
    const SiteId queue = checked(buffer).site;
    if (find_slot(slot)) return slot_states_[slot];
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

void Buffers::await_release(SlotState& slot_state) {
    if (slot_state.freed_by) await(*slot_state.freed_by);
    slot_state.freed_by.reset();
}

}  // namespace ascend_emu
