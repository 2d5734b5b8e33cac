#include "matmul_service.h"

#include "entry_points.h"

namespace ascend_emu {

void MatmulService::order(Pipe from, Pipe to) {
    core_.set_flag({from, to, kHiddenFlag}, kNoSite);
    core_.wait_flag({from, to, kHiddenFlag}, kNoSite);
}

// A message is a store on MTE3 behind a barrier. The client waits for the one before it to have left.
void MatmulService::post() {
    core_.lagging_event(Pipe::MTE3, Pipe::S);
    order(Pipe::S, Pipe::MTE3);
    core_.fence(Pipe::MTE3);
    order(Pipe::MTE3, Pipe::FIX);
    core_.fence(Pipe::FIX);
}

// From UB the data first goes to the workspace on MTE3, so the source is free once that pipe has moved on.
void MatmulService::copy_into_l1(const Instruction& instruction) {
    const Space source = instruction.a.space;
    if (instruction.dst.space != Space::L1 || (source != Space::GM && source != Space::UB)) return;
    if (source == Space::UB) order(Pipe::V, Pipe::MTE3);
    post();
    core_.issue(instruction);
    if (source == Space::UB) order(Pipe::FIX, Pipe::MTE3);
}

// No checker looks at the ring, so nothing may be left to read it when it starts over. That promises the kernel no
// order.
uint64_t MatmulService::take_staging(uint32_t bytes) {
    if (staged_ % kStagingBytes + bytes >= kStagingBytes) {
        staged_ += kStagingBytes - staged_ % kStagingBytes;
        for (const Pipe pipe : {Pipe::MTE3, Pipe::FIX, Pipe::MTE2}) core_.drain(pipe);
    }
    staged_ += bytes;
    return staged_ - bytes;
}

uint32_t MatmulService::send_notice() {
    core_.set_flag({Pipe::FIX, Pipe::S, kNoticeFlag}, kNoSite);
    return sent_++;
}

// The cube core serves a client's messages in order, so a notice vouches for all earlier ones.
void MatmulService::await_notice(uint32_t number) {
    for (; awaited_ <= number; ++awaited_) core_.wait_flag({Pipe::FIX, Pipe::S, kNoticeFlag}, kNoSite);
}

// The vendor's queues of messages and rings for UB, one for each vector core, reach this far into the system workspace.
constexpr uint64_t kMessageBytes = 10u << 20;

void become_matmul_client() {
    Core& core = Core::here();
    if (core.matmul_service.has_unprepared_workspace)
        unsupported("a Matmul client without HAVE_WORKSPACE or __kfc_workspace__, which probably hangs a device");
    const uint64_t workspace = real_address(reinterpret_cast<uint64_t>(core.system_workspace));
    const Allocation& owner = core.owner_of(workspace);
    if (!Region{owner.base, owner.bytes}.covers({workspace, kMessageBytes})) {
        broke_contract("matmul-contract", "REGIST_MATMUL_OBJ",
                       "its messages overrun the system workspace, which is smaller than GetLibApiWorkSpaceSize");
    }
    core.matmul_service.has_client = true;
}

void note_unprepared_workspace() { Core::here().matmul_service.has_unprepared_workspace = true; }
void post_to_cube() { acting_core().matmul_service.post(); }
uint64_t take_staging(uint32_t bytes) { return acting_core().matmul_service.take_staging(bytes); }
uint32_t send_notice() { return acting_core().matmul_service.send_notice(); }
void await_notice(uint32_t number) { acting_core().matmul_service.await_notice(number); }

bool lanes_agree(uint64_t value) {
    Core& core = Core::here();
    LaneValues& unmatched = core.scheduler.lane_values[core.place.block];
    if (unmatched.values.empty() || unmatched.lane == core.place.lane) {
        unmatched.lane = core.place.lane;
        unmatched.values.push_back(value);
        return true;
    }
    const uint64_t other = unmatched.values.front();
    unmatched.values.pop_front();
    return other == value || other == kAnyValue || value == kAnyValue;
}

void never_answered(const char* api, const char* why) {
    Core::here().fault("matmul-hang", Core::here().site_here(), Json::object().add("api", api).add("why", why));
}

}  // namespace ascend_emu
