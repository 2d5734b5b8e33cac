// A core's part in its vector functions; see functions/vector_function.h.
#include "../launch/core_scheduler.h"
#include "../options.h"
#include "core.h"

namespace ascend_emu {

Core::FunctionStart Core::begin_function(const char* api) {
    Instruction whole;
    whole.op = Op::Function;
    whole.api = api;
    begin_step(whole, Pipe::V, site_here());
    ++visits_of(step_.site);
    FunctionStart start{step_.site, step_.actor, settings, should_hold(), false};
    fence(Pipe::V);
    if (start.is_held && options.stall) scheduler.give_way();
    start.must_wait = start.is_held || !pipes_.is_idle(Pipe::V);
    return start;
}

void Core::issue_function(const Step& step, bool is_held) {
    step_ = step;
    announce();
    if (scheduler.launch.shares_local_memories()) share_with_group();
    ordering_.record(step_);
    step_.body = nullptr;
    if (step.body) return pipes_.submit(step, is_held);
    add_to_timeline(step);
}

// This may be in the middle of another instruction's issue.
void Core::run_function(const Step& step) {
    const Step issuing = step_;
    function.run_late(step);
    step_ = issuing;
}

void Core::check_inner_access(SiteId site, const Actor& actor, const Access& access) {
    step_.instruction = {};
    step_.instruction.api = actor.api;
    step_.pipe = Pipe::V;
    step_.site = site;
    step_.actor = actor;
    step_.accesses.assign(1, access);
    fault_on_bad_addresses();
    for (const auto& observer : observers_) observer->on_stray_access(step_);
}

// It goes past the scalar cache.
void Core::check_scalar_atomic(const Element& element) {
    const SiteId site = site_here();
    const Access access = check_scalar(element, true, site);
    if (!access.in_gm()) return;
    scheduler.needs_other_cores();
    scheduler.cannot_be_undone();
    map_overrun(access.owner, element.address, size_of(element.type));
    log_transfer(access, site, visits_of(site)++, Pipe::S, true);
}

}  // namespace ascend_emu
