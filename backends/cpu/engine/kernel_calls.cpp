// The engine's entry points for kernel code, as declared in abi.h.
#include <cstring>

#include "launch.h"
#include "options.h"
#include "watchdog.h"

namespace ascend_emu {
namespace {

Launch& this_launch() {
    if (Watchdog::expired())
        Launch::current->interrupt(SIGVTALRM, 0, reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
    return *Launch::current;
}

Core& this_core() { return this_launch().core(); }

}  // namespace

void issue(const Instruction& instruction) { this_core().issue(instruction); }
void* scalar_access(const Operand& element, bool write) { return this_core().scalar_access(element, write); }
void set_flag(Pipe from, Pipe to, int32_t id) { this_core().set_flag({from, to, id & 7}, this_core().site_here()); }
void wait_flag(Pipe from, Pipe to, int32_t id) { this_core().wait_flag({from, to, id & 7}, this_core().site_here()); }
void scalar_waits_for(Pipe pipe) { this_core().scalar_waits_for(pipe); }

// Each pipe runs its own instructions in order here, so a barrier on one pipe adds nothing.
void barrier(Pipe pipe) {
    if (pipe == Pipe::All) this_core().barrier_all();
}

void set_mask(const Lanes& mask) { this_core().mask.set(mask); }
void set_counter_mode(bool counter) { this_core().mask.counter = counter; }
void set_pad_value(uint64_t bits) { this_core().pad_value = bits; }

void set_atomic(Atomic mode, Type type) {
    this_core().atomic = mode;
    this_core().atomic_type = type;
}

int64_t block_index() { return this_core().index; }
int64_t block_count() { return this_launch().blocks; }
uint8_t* ub_base() { return this_core().ub.at(0); }
uint8_t*& system_workspace() { return this_launch().system_workspace; }
void*& current_tpipe() { return this_core().tpipe; }

void unsupported(const char* what) {
    this_core().fault("unsupported", this_core().site_here(), Json::object().add("what", what));
}
void trap() { this_core().fault("trap", this_core().site_here(), Json::object()); }

void reset_pipe() {
    this_core().buffers.reset();
    this_core().mask = {};
    this_core().atomic = Atomic::None;
}

int32_t init_buffer(uint32_t slots, uint32_t bytes, int32_t depth) {
    return this_core().buffers.init(slots, bytes, depth, this_core().site_here());
}
Slot buffer_slot(int32_t buffer) { return this_core().buffers.whole(buffer); }
Slot alloc_tensor(int32_t buffer) { return this_core().buffers.alloc(buffer); }
void free_tensor(int32_t buffer, int16_t slot, Pipe from, Pipe to) { this_core().buffers.free(buffer, slot, from, to); }
void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to) { this_core().buffers.enqueue(buffer, slot, from, to); }
Slot dequeue(int32_t buffer) { return this_core().buffers.dequeue(buffer); }
uint32_t queued_tensors(int32_t buffer) { return this_core().buffers.queued(buffer); }
int32_t take_event_id(Pipe from, Pipe to, bool reserve) { return this_core().buffers.take_event_id(from, to, reserve); }
void release_event_id(Pipe from, Pipe to, int32_t id) { this_core().buffers.release_event_id(from, to, id); }

void sync_all(int32_t cores) {
    Launch& launch = this_launch();
    this_core().barrier_all();
    const uint64_t party = cores > 0 ? cores : launch.blocks;
    const uint64_t complete = (launch.sync_all_arrivals++ / party + 1) * party;
    launch.wait_until("SyncAll", [&launch, complete] { return launch.sync_all_arrivals >= complete; });
    ++this_core().epoch;
}

void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id) {
    if (pipe < Pipe::Cube) this_core().drain(pipe);
    if (pipe == Pipe::All) this_core().barrier_all();
    Launch::CrossCoreFlag& flag = this_launch().cross_core_flags[id & 15];
    flag.mode = mode;
    ++flag.sets[block_index()];
}

// Mode 0 joins all the vector cores, mode 1 the two of one group.
void cross_core_wait(uint16_t id) {
    Launch::CrossCoreFlag& flag = this_launch().cross_core_flags[id & 15];
    const int64_t self = block_index(), blocks = block_count();
    const uint32_t round = ++flag.waits[self];
    this_launch().wait_until("CrossCoreWaitFlag", [&flag, self, blocks, round] {
        const int64_t first = flag.mode == 1 ? self & ~1 : 0,
                      end = flag.mode == 1 ? std::min(first + 2, blocks) : blocks;
        for (int64_t core = first; core < end; ++core) {
            if (flag.sets[core] < round) return false;
        }
        return true;
    });
}

// IBSet waits for 0 and writes 1; IBWait waits for 1 and writes 0. A workspace left dirty hangs both.
void handshake(const Operand& flag, bool set) {
    this_core().barrier_all();
    const Allocation owner = allocation_near(flag.address);
    const int32_t awaited = set ? 0 : 1, written = 1 - awaited;
    this_launch().wait_until(set ? "IBSet" : "IBWait", [=] {
        int32_t value;
        read_global(owner, flag.address, reinterpret_cast<uint8_t*>(&value), sizeof(value));
        return value == awaited;
    });
    write_global(owner, flag.address, reinterpret_cast<const uint8_t*>(&written), sizeof(written));
}

}  // namespace ascend_emu
