#include "vector_function.h"

#include <utility>

#include "../core/entry_points.h"
#include "../memory/element_bits.h"

namespace ascend_emu {
namespace {

const uint8_t* top_of_stack() {
    const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    return reinterpret_cast<const uint8_t*>((frame | (kCoreMemoryBytes - 1)) + 1);
}

}  // namespace

__attribute__((noinline)) void VectorFunction::begin(const char* api) {
    if (depth_++) return;
    if (core_.place.kind == CoreKind::Cube) refuse("vector function on a cube core");
    // Up from here: the entry point, and the kernel's frame that has called it.
    const auto* entry_frame = *static_cast<const uint64_t* const*>(__builtin_frame_address(0));
    const auto* caller_frame = reinterpret_cast<const uint64_t*>(entry_frame[0]);
    core_.scalars.pause();
    const Core::FunctionStart begun = core_.begin_function(api);
    if (begun.must_wait) {
        later_ = std::make_shared<SavedStack>();
        is_held_ = begun.is_held;
        if (later_->save(top_of_stack())) depth_ = 1;
    }
    site_ = begun.site;
    actor_ = begun.actor;
    settings_ = begun.settings;
    caller_frame_ = caller_frame;
    start();
}

void VectorFunction::start() {
    ++number_;
    has_threads_ = false;
    ranges_.clear();
    ub_ = core_.memories[Space::UB].at(0);
    ub_bytes_ = core_.memories[Space::UB].size();
    core_.registers.begin_function();
}

void VectorFunction::end() {
    if (--depth_) return;
    finish_access();
    if (!is_put_off()) {
        core_.registers.end_function();
        check_buffers();
        log_ranges();
    }
    if (std::exchange(is_late_, false)) interrupted_.resume();
    Step step;
    step.instruction.op = Op::Function;
    step.instruction.api = actor_.api;
    step.actor = actor_;
    step.site = site_;
    step.body = std::move(later_);
    for (const Range& range : ranges_) step.accesses.push_back(range.access);
    core_.issue_function(step, step.body && is_held_);
}

void VectorFunction::run_late(const Step& step) {
    is_late_ = true;
    if (!interrupted_.save(top_of_stack())) step.body->resume();
}

InnerSite& VectorFunction::find_site(uint64_t key, const char* api, Type type) {
    if (!depth_) unsupported("an instruction on registers outside a function that is seen to be a vector function");
    InnerSite*& site = by_key_[key];
    if (!site) {
        const SiteId id = core_.site_here();
        site = &sites_.emplace_back(InnerSite{key, id, {core_.scheduler.key_of(id), api, core_.index}, type});
    }
    recent_[key >> (64 - kRecentBits)] = site;
    return *site;
}

void VectorFunction::report_usage() {
    for (const InnerSite& site : sites_) {
        Step step;
        step.instruction.api = site.actor.api;
        step.instruction.dst.type = site.type;
        step.site = site.id;
        core_.scheduler.usage.count(step, core_.buffers, site.executions);
    }
}

Json* VectorFunction::note(std::string_view kind, SiteId site, SiteId other_site) {
    return core_.scheduler.hazards.note(kind, site, core_.index, actor_.tile, other_site);
}

void VectorFunction::note_poison(InnerSite& site, Space space) {
    site.has_read_poison = true;
    if (Json* facts = note("poison-read", site.id)) facts->add("api", site.actor.api).add("space", name_of(space));
}

uint8_t* VectorFunction::touch_slowly(InnerSite& site, uint64_t address, uint64_t bytes, bool write) {
    const Access access{{address, bytes}, site.type, write, Space::UB, kRawSlot, {}};
    if (address + bytes > ub_bytes_) {
        if (is_put_off()) return ub_;
        core_.check_inner_access(site.id, site.actor, access);
    }
    site.function = number_;
    site.range = ranges_.size();
    ranges_.push_back({&site, access, core_.buffers.slot_at(access.region), false});
    return ub_ + address;
}

// Plain stores are logged one by one, and everything else by its range.
void VectorFunction::touch_gm(InnerSite& site, const Region& region, bool write, bool atomic) {
    const Allocation owner = core_.owner_of(region.address);
    const Access access{region, site.type, write, Space::GM, kRawSlot, owner};
    if (!Region{owner.base, owner.bytes}.covers(region)) {
        core_.check_inner_access(site.id, site.actor, access);
        core_.scheduler.cannot_be_undone();
        map_overrun(owner, region.address, region.bytes);
    }
    if (atomic) core_.scheduler.needs_other_cores();
    if (write) core_.scheduler.before_writing(owner, region);
    if (write && !atomic) core_.log_transfer(access, site.id, site.actor.tile, Pipe::V, false);

    const auto is_its_range = [&](const Range& range) {
        return range.site == &site && range.access.owner.base == owner.base;
    };
    if (site.function != number_ || !is_its_range(ranges_[site.range])) {
        site.function = number_;
        site.range = std::find_if(ranges_.begin(), ranges_.end(), is_its_range) - ranges_.begin();
        if (site.range == ranges_.size()) ranges_.push_back({&site, access, kRawSlot, atomic});
    }
    Region& known = ranges_[site.range].access.region;
    known = known.joined(region);
}

void VectorFunction::access(InnerSite& site, const Element& element, uint64_t bytes, bool write, bool atomic) {
    finish_access();
    if (is_put_off()) return;
    const uint8_t* place = reinterpret_cast<const uint8_t*>(element.address);
    if (element.in_gm()) {
        touch_gm(site, {element.address, bytes}, write, atomic);
    } else {
        if (site.function == number_ && ranges_[site.range].access.in_gm()) site.function = 0;
        place = touch(site, element.address, bytes, write);
    }
    const Span span{place, element.type, static_cast<uint32_t>(bytes / size_of(element.type)), element.space,
                    slot_of(site)};
    if (core_.threads.is_running()) core_.threads.note_access(site, span, write, atomic);
    if (!write || atomic) {
        if (!site.has_read_poison && holds_poison(place, bytes, element.type)) note_poison(site, element.space);
        for (uint32_t i = 0; i < span.count && is_tracking(); ++i) {
            const Span one{place + i * size_of(span.type), span.type, 1, span.space, span.slot};
            for (const auto& tracker : trackers())
                tracker->on_scalar_read(site.actor, one, read_bits(one.address(), size_of(one.type)));
        }
    }
    if (write && is_tracking()) {
        storing_site_ = &site;
        stored_ = span;
    }
}

void VectorFunction::finish_access() {
    const InnerSite* site = std::exchange(storing_site_, nullptr);
    for (uint32_t i = 0; site && i < stored_.count; ++i) {
        const Span one{stored_.at + i * size_of(stored_.type), stored_.type, 1, stored_.space, stored_.slot};
        for (const auto& tracker : trackers())
            tracker->on_scalar_write(site->actor, one, read_bits(one.address(), size_of(one.type)));
    }
}

// A load into a register has no mask, so the last one of a buffer may well read beyond it.
void VectorFunction::check_buffers() {
    for (const Range& range : ranges_) {
        if (range.slot < 0) continue;
        Access access = range.access;
        const Region home = core_.buffers.find_slot(range.slot)->region();
        const bool is_exact = access.write || has_threads_;
        if (access.region.address >= home.address &&
            access.region.end() <= home.end() + (is_exact ? 0 : 2 * kRegisterBytes))
            continue;
        access.slot = core_.buffers.slot_at(access.region);
        if (access.slot < 0 || !core_.buffers.find_slot(access.slot)->region().covers(access.region))
            access.slot = range.slot;
        core_.check_inner_access(range.site->id, range.site->actor, access);
    }
}

void VectorFunction::log_ranges() {
    for (const Range& range : ranges_) {
        if (range.access.in_gm() && (!range.access.write || range.atomic))
            core_.log_transfer(range.access, range.site->id, actor_.tile, Pipe::V, range.atomic);
    }
}

void begin_function(const char* api) { watched_core().function.begin(api); }
void end_function() { Core::here().function.end(); }

}  // namespace ascend_emu
