#include "scalar_unit.h"

#include "../launch/core_scheduler.h"
#include "../options.h"
#include "../shadows/tracker.h"
#include "core.h"

namespace ascend_emu {
namespace {

// A site that reads in more pieces than this is logged as one range from its lowest to its highest address.
constexpr uint32_t kMostReadRuns = 256;
// With the cache on, cores advance together, as on the device: they take turns at each miss at first, then less often.
// A line that is loaded to be written always ends a turn, so that the others may load it too.
constexpr uint64_t kCloseTurns = 1024, kMissesPerTurn = 64;
constexpr uint64_t kNoPoison = ~kPoison;

Region common_part(const Region& a, const Region& b) {
    const uint64_t begin = std::max(a.address, b.address), end = std::min(a.end(), b.end());
    return {begin, end > begin ? end - begin : 0};
}

// Returns bits that are all set in poison and, for the real types, in NaN and the infinities.
uint64_t exponent_of(Type type) {
    if (type == Type::F16) return 0x7c00;
    if (type == Type::BF16) return 0x7f80;
    return type == Type::F32 ? 0x7f800000 : kPoison >> (64 - 8 * size_of(type));
}

}  // namespace

ScalarUnit::ScalarUnit(Core& core)
    : core_(core),
      holds_stores_(static_cast<Hold>(options.hold) == Hold::Pipe && options.hold_key == index_of(Pipe::S)),
      has_auto_sync_(core.auto_sync),
      has_cache_(core.scheduler.launch.has_cache),
      windows_(*new (core.memories[Space::UB].at(Windows::kOffset)) Windows{}) {
    watched_ = always_watched_ = has_cache_ || holds_stores_ || is_tracking();
    // A trace lists every site.
    has_windows_ =
        !holds_stores_ && !is_tracking() && !options.trace && !core.scheduler.launch.kernel.announces_pointers;
}

// Any site may use the window, so it is opened only where the checkers would say nothing of any. The ids of slots
// must not be taken for each other, nor for that of a tensor without one.
void ScalarUnit::open_window(const Element& element, bool write, uint64_t caller) {
    const Cursor& cursor = cursor_for(element, caller);
    if (element.space != Space::UB || !core_.buffers.find_slot(element.slot)) return;
    if (core_.buffers.slot_states().size() >= static_cast<uint8_t>(kRawSlot)) return;
    if (!is_open(cursor, element, caller) || !cursor.is_clean || cursor.can_be_late) return;
    Window& window = windows_.of(write, cursor.size, element.slot);
    if (!window.length) open_windows_.push_back(&window);
    window = {static_cast<uint32_t>(cursor.begin), static_cast<uint32_t>(cursor.length)};
}

// Returns what to add to the element's address to reach it in the host's memory.
inline uint64_t ScalarUnit::origin_of(const Element& element) const {
    return element.in_gm() ? 0 : reinterpret_cast<uint64_t>(core_.memories.at(element, 0));
}

// The compiler finds what depends on a scalar access from the tensor calls, and a raw pointer makes none.
inline bool ScalarUnit::lacks_events(const Element& element) const {
    return !has_auto_sync_ || element.slot == kRawSlot;
}

ScalarUnit::Cursor& ScalarUnit::open(const Element& element, bool write, uint64_t caller, SiteId site) {
    Cursor& cursor = cursor_for(element, caller);
    const uint64_t allocation = element.in_gm() ? core_.owner_of(element.address).base : 0;
    const bool is_new = cursor.key != key_of(element, caller) || cursor.allocation != allocation;
    if (site == kNoSite) site = is_new || cursor.version != version_ ? core_.site_here() : cursor.site;
    if (is_new || site != cursor.site) {
        close_run(cursor);
        const uint32_t size = size_of(element.type);
        cursor = {key_of(element, caller)};
        cursor.origin = origin_of(element);
        cursor.poison = kPoison >> (64 - 8 * size);
        cursor.exponent = exponent_of(element.type);
        cursor.site_key = core_.scheduler.key_of(site);
        cursor.visits = &core_.visits_of(site);
        cursor.allocation = allocation;
        cursor.size = size;
        cursor.site = site;
        cursor.write = write;
        cursor.can_be_late = write && !element.in_gm() && lacks_events(element);
        const bool is_counted = std::count(store_counters_.begin(), store_counters_.end(), cursor.visits);
        if (write && element.in_gm() && !is_counted) store_counters_.push_back(cursor.visits);
    }
    const uint64_t noted_before = core_.scheduler.hazards.occurrences();
    const Access& access = core_.check_scalar(element, write, site);
    cursor.is_clean = core_.scheduler.hazards.occurrences() == noted_before;
    const auto* slot_state = core_.buffers.find_slot(element.slot);
    Region window =
        element.in_gm() ? Region{allocation, access.owner.bytes} : Region{0, core_.memories[element.space].size()};
    if (slot_state) window = common_part(window, slot_state->region());
    window = common_part(window, core_.ordering().quiet_range(access));
    if (write && element.in_gm())
        window = common_part(window, core_.scheduler.before_writing(access.owner, access.region));
    cursor.begin = window.address;
    cursor.length = window.covers(access.region) ? window.bytes - cursor.size + 1 : 0;
    cursor.version = version_;
    return cursor;
}

inline uint64_t ScalarUnit::place_of(const Cursor& cursor, const Element& element) {
    const bool is_direct = !element.in_gm() || (element.address - cursor.begin < cursor.length && !has_cache_);
    return is_direct ? cursor.origin + element.address : place_in_gm(cursor, element);
}

uint64_t ScalarUnit::place_in_gm(const Cursor& cursor, const Element& element) {
    if (element.address - cursor.begin >= cursor.length) {
        const Allocation& owner = core_.owner_of(element.address);
        outside_element_ = poison();
        if (!Region{owner.base, owner.padded}.covers({element.address, cursor.size}))
            return reinterpret_cast<uint64_t>(&outside_element_);
    }
    if (!has_cache_) return element.address;
    if (!cache_) cache_ = std::make_unique<DataCache>();
    const DataCache::Place place = cache_->find(element.address, cursor.write);
    if (place.missed && (cursor.write || ++misses_ < kCloseTurns || misses_ % kMissesPerTurn == 0))
        core_.scheduler.yield();
    return reinterpret_cast<uint64_t>(place.element);
}

inline void ScalarUnit::track(const Cursor& cursor, const Element& element, uint64_t bits) const {
    const Actor actor{cursor.site_key, scalar_api(element, cursor.write), core_.index, *cursor.visits};
    const Span span{reinterpret_cast<uint8_t*>(cursor.origin + element.address), element.type, 1, element.space,
                    element.slot};
    const bool is_plain = (bits & cursor.exponent) != cursor.exponent && element.address - cursor.begin < cursor.length;
    for (const auto& tracker : trackers()) {
        if (is_plain && !tracker->wants_every_scalar) continue;
        if (cursor.write) {
            tracker->on_scalar_write(actor, span, bits);
        } else {
            tracker->on_scalar_read(actor, span, bits);
        }
    }
}

// The hardware makes the scalar unit wait for a result register, but promises no order beyond that.
uint64_t ScalarUnit::read_register(const Element& element) {
    core_.drain(Pipe::V);
    const Span span = core_.memories.span(element, element.address, 1);
    const uint64_t bits = read_bits(span.address(), size_of(element.type));
    for (const auto& tracker : trackers()) tracker->on_scalar_read({}, span, bits);
    return bits;
}

uint64_t ScalarUnit::load_slowly(Element element, uint64_t caller, SiteId site) {
    flush_raw();
    if (!references_.empty() && site == kNoSite) flush_references(0);
    if (element.space == Space::Hidden) return read_register(element);
    Cursor& cursor = cursor_for(element, caller);
    const bool was_open = is_open(cursor, element, caller);
    if (!was_open) open(element, false, caller, site);
    if (holds_stores_ && !element.in_gm() && held_.touches(element.address, element.address + cursor.size)) {
        core_.drain(Pipe::S);
        held_ = {};
    }
    const uint64_t bits = read_bits(place_of(cursor, element), cursor.size);
    if (bits == cursor.poison) {
        if (was_open) core_.check_scalar(element, false, cursor.site);
        cursor.poison = kNoPoison;
    }
    if (is_tracking()) track(cursor, element, bits);
    advance(cursor, element);
    return bits;
}

void ScalarUnit::store_slowly(Element element, uint64_t bits, uint64_t caller, SiteId site) {
    flush_raw();
    if (!references_.empty() && site == kNoSite) flush_references(0);
    Cursor& cursor = cursor_for(element, caller);
    if (!is_open(cursor, element, caller)) open(element, true, caller, site);
    const Region bytes{element.address, cursor.size};
    if (cursor.can_be_late) note_unordered_store(cursor.site, element);
    if (holds_stores_ && cursor.can_be_late) {
        held_ = held_.bytes ? held_.joined(bytes) : bytes;
        core_.hold_scalar_store(element, bits);
    } else {
        if (holds_stores_ && !element.in_gm()) core_.drain(Pipe::S);
        write_bits(place_of(cursor, element), cursor.size, bits);
    }
    if (is_tracking()) track(cursor, element, bits);
    advance(cursor, element);
}

// A reference counts as a read, and as a write once it has been one. But the wait that a write needs cannot
// be made up for afterwards, so in UB, with automatic events, it is made now.
void* ScalarUnit::reference_slowly(Element element, uint64_t caller) {
    flush_raw();
    flush_references(1);
    const bool as_write = !element.in_gm() && has_auto_sync_;
    Cursor& cursor = cursor_for(element, caller + as_write);
    if (!is_open(cursor, element, caller + as_write)) open(element, as_write, caller + as_write, kNoSite);
    if (element.in_gm())
        core_.scheduler.before_writing(core_.owner_of(element.address), {element.address, cursor.size});
    if (holds_stores_) core_.drain(Pipe::S);
    const uint64_t place = place_of(cursor, element);
    references_.push_back({element, place, read_bits(place, cursor.size), caller, cursor.site, false});
    watched_ = true;
    return reinterpret_cast<void*>(place);
}

// The latest `keep` references stay under watch: in swap(t(i), t(j)), the first is written after the second is made.
void ScalarUnit::flush_references(size_t keep) {
    for (ElementReference& reference : references_) {
        const uint64_t bits = read_bits(reference.place, size_of(reference.element.type));
        if (bits != reference.bits) {
            store_slowly(reference.element, bits, reference.caller + 1, reference.site);
        } else if (!reference.noted) {
            load_slowly(reference.element, reference.caller, reference.site);
        }
        reference.bits = bits;
        reference.noted = true;
    }
    references_.erase(references_.begin(), references_.end() - std::min(keep, references_.size()));
    watched_ = always_watched_ || !references_.empty();
}

void ScalarUnit::announce_raw_slowly(Element element, uint32_t count, bool write, uint64_t caller) {
    if (write) {
        announce_raw_store(element, count, caller);
    } else {
        announce_raw_load(element, count, caller);
    }
}

// The copy of a structure announces its store, then its load, and only then takes place. So the store before a load
// may be still to come, and stays under watch.
void ScalarUnit::announce_raw_load(Element element, uint32_t count, uint64_t caller) {
    const uint32_t size = size_of(element.type);
    const uint64_t origin = origin_of(element);
    const Region read{origin + element.address, uint64_t{count} * size};
    const bool follows_a_store = awaits_raw_store();
    flush_raw();
    // Other cores may run during a load, so nothing is substituted until the last.
    std::vector<Substitution> differing;
    for (; count; --count, element.address += size) {
        const uint64_t bits = load_slowly(element, caller, kNoSite), place = origin + element.address;
        if (is_outside_tensor(element) || has_cache_)
            differing.push_back({Substitution::Load, element, place, caller, kNoSite, 0, bits});
    }
    if (follows_a_store) {
        for (Substitution store : undone_) {
            store.purpose = Substitution::PossibleStore;
            if (!read.touches(store.place, store.place + size_of(store.element.type))) substitute(store);
        }
    }
    for (const Substitution& load : differing) {
        if (read_bits(load.place, size) != load.shown) substitute(load);
    }
}

void ScalarUnit::announce_raw_store(Element element, uint32_t count, uint64_t caller) {
    flush_raw();
    if (!references_.empty()) flush_references(0);
    for (const uint32_t size = size_of(element.type); count; --count, element.address += size) {
        Cursor& cursor = cursor_for(element, caller);
        if (!is_open(cursor, element, caller)) open(element, true, caller, kNoSite);
        const uint64_t place = cursor.origin + element.address;
        if (is_outside_tensor(element) || always_watched_) {
            substitute({Substitution::Store, element, place, caller, cursor.site, 0, read_bits(place, size)});
            continue;
        }
        if (!element.in_gm()) note_unordered_store(cursor.site, element);
        advance(cursor, element);
    }
}

// Tells whether an element of GM lies beyond its tensor's padding, and then makes sure that the host can reach it.
bool ScalarUnit::is_outside_tensor(const Element& element) {
    if (!element.in_gm()) return false;
    const Allocation& owner = core_.owner_of(element.address);
    if (Region{owner.base, owner.padded}.covers({element.address, size_of(element.type)})) return false;
    core_.scheduler.cannot_be_undone();
    map_overrun(owner, element.address, size_of(element.type));
    return true;
}

void ScalarUnit::substitute(Substitution substitution) {
    const uint32_t size = size_of(substitution.element.type);
    substitution.real = read_bits(substitution.place, size);
    write_bits(substitution.place, size, substitution.shown);
    substitutions_.push_back(substitution);
    watched_ = true;
}

// Other cores may run during a store, so all of memory is put back before the first.
void ScalarUnit::undo_substitutions() {
    undone_.clear();
    std::swap(substitutions_, undone_);
    for (auto substitution = undone_.rbegin(); substitution != undone_.rend(); ++substitution) {
        const uint32_t size = size_of(substitution->element.type);
        const uint64_t found = read_bits(substitution->place, size);
        if (substitution->purpose == Substitution::PossibleStore && found != substitution->shown)
            substitution->purpose = Substitution::Store;
        substitution->shown = found;
        write_bits(substitution->place, size, substitution->real);
    }
    watched_ = always_watched_ || !references_.empty();
    for (const Substitution& store : undone_) {
        if (store.purpose == Substitution::Store) store_slowly(store.element, store.shown, store.caller, store.site);
    }
}

// A store within a repeat's bytes of the site's earlier ones joins their range.
void ScalarUnit::note_unordered_store(SiteId site, const Element& element) {
    const Region region{element.address, size_of(element.type)};
    const uint64_t near_begin = region.address - std::min(region.address, uint64_t{kRepeatBytes});
    for (UnorderedStores& known : unordered_stores_) {
        if (known.site != site || known.space != element.space) continue;
        if (!known.region.touches(near_begin, region.end() + kRepeatBytes)) continue;
        known.region = known.region.joined(region);
        return;
    }
    unordered_stores_.push_back({site, element.space, region});
}

void ScalarUnit::flush() {
    flush_references(0);
    for (const auto& [site, space, region] : unordered_stores_) core_.record_scalar_stores(site, space, region);
    unordered_stores_.clear();
}

void ScalarUnit::leave_run(Cursor& cursor, uint64_t address) {
    if (!cursor.write) core_.polling.note_read(address);
    const bool is_dense = cursor.stride == cursor.size;
    if (cursor.first) {
        if (is_dense ? address - cursor.first < cursor.next - cursor.first : address + cursor.stride == cursor.next)
            return;
        if (cursor.is_hull || (is_dense && address + cursor.size == cursor.first)) {
            cursor.first = std::min(cursor.first, address);
            cursor.next = std::max(cursor.next, address + cursor.size);
            return;
        }
        if (is_dense && cursor.next == cursor.first + cursor.size && address > cursor.next) {
            cursor.stride = address - cursor.first;
            cursor.next = address + cursor.stride;
            return;
        }
        close_run(cursor);
        cursor.is_hull = (!cursor.write && ++cursor.closed_runs > kMostReadRuns) || core_.scheduler.gm_log.is_full();
    }
    cursor.first = address;
    cursor.stride = cursor.size;
    cursor.next = address + cursor.size;
    cursor.first_tile = *cursor.visits;
}

void ScalarUnit::close_run(Cursor& cursor) {
    if (!cursor.first) return;
    const uint64_t span = cursor.next - cursor.first;
    const Region region = cursor.stride == cursor.size ? Region{cursor.first, span}
                                                       : Region{cursor.first, cursor.size, cursor.stride,
                                                                static_cast<uint32_t>(span / cursor.stride)};
    GmAccess logged{region,
                    cursor.site,
                    core_.index,
                    cursor.first_tile,
                    core_.interval,
                    core_.known_to(Pipe::S),
                    core_.interval + 1,
                    Pipe::S};
    logged.element_bytes = cursor.size;
    logged.write = cursor.write;
    logged.scalar = true;
    core_.scheduler.gm_log.add(cursor.allocation, logged, bytes_stored_in_run(cursor));
    cursor.first = cursor.next = 0;
}

uint64_t ScalarUnit::bytes_stored_in_run(const Cursor& cursor) {
    return cursor.write && cursor.first ? uint64_t{*cursor.visits - cursor.first_tile} * cursor.size : 0;
}

uint64_t ScalarUnit::unlogged_stores(uint64_t allocation) const {
    uint64_t bytes = 0;
    for (const Cursor& cursor : cursors_) {
        if (cursor.allocation == allocation) bytes += bytes_stored_in_run(cursor);
    }
    return bytes;
}

void ScalarUnit::close_runs() {
    for (Cursor& cursor : cursors_) close_run(cursor);
}

void ScalarUnit::clean_cache() {
    if (cache_) cache_->clean_all();
}

void ScalarUnit::clean_cache(uint64_t address) {
    if (cache_) cache_->clean(address);
}

bool ScalarUnit::has_reached_further() {
    bool is_further = false;
    for (Cursor& cursor : cursors_) {
        if (cursor.allocation && cursor.next > cursor.furthest && cursor.next - cursor.begin <= cursor.length) {
            cursor.furthest = cursor.next;
            is_further = true;
        }
    }
    return is_further;
}

uint64_t ScalarUnit::gm_stores() const {
    uint64_t total = 0;
    for (const uint32_t* counter : store_counters_) total += *counter;
    return total;
}

}  // namespace ascend_emu
