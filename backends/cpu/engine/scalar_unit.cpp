#include "scalar_unit.h"

#include "core.h"
#include "crew.h"
#include "options.h"
#include "shadows/tracker.h"

namespace ascend_emu {
namespace {

// A site that reads in more pieces than this is logged as one range from its lowest to its highest address.
constexpr uint32_t kMostReadRuns = 256;
// With the cache on, cores advance together, as on the device: they take turns at each miss at first, then less often.
constexpr uint64_t kCloseTurns = 1024, kMissesPerTurn = 64;
constexpr uint64_t kNoDirt = ~kDirt;

Region common_part(const Region& a, const Region& b) {
    const uint64_t begin = std::max(a.address, b.address), end = std::min(a.end(), b.end());
    return {begin, end > begin ? end - begin : 0};
}

// Bits that are all set in dirt and, for the real types, in NaN and the infinities.
uint64_t exponent_of(Type type) {
    if (type == Type::F16) return 0x7c00;
    if (type == Type::BF16) return 0x7f80;
    return type == Type::F32 ? 0x7f800000 : kDirt >> (64 - 8 * size_of(type));
}

}  // namespace

ScalarUnit::ScalarUnit(Core& core)
    : core_(core),
      holds_stores_(!core.auto_sync && static_cast<Hold>(options.hold) == Hold::Pipe && options.hold_key == 0) {
    watched_ = always_watched_ = options.cache || !core.auto_sync || is_tracking();
}

ScalarUnit::Cursor& ScalarUnit::open(const Element& element, bool write, uint64_t caller, SiteId site) {
    Cursor& cursor = cursor_for(element, caller);
    const uint64_t allocation = element.global ? core_.owner_of(element.address).base : 0;
    const bool is_new = cursor.key != key_of(element, caller) || cursor.allocation != allocation;
    if (site == kNoSite) site = is_new || cursor.version != version_ ? core_.site_here() : cursor.site;
    if (is_new || site != cursor.site) {
        close_run(cursor);
        const uint32_t size = size_of(element.type);
        cursor = {key_of(element, caller)};
        cursor.origin = element.global ? 0 : reinterpret_cast<uint64_t>(core_.ub.at(0));
        cursor.dirt = kDirt >> (64 - 8 * size);
        cursor.exponent = exponent_of(element.type);
        cursor.site_key = core_.crew.key_of(site);
        cursor.visits = &core_.visits_of(site);
        cursor.allocation = allocation, cursor.size = size, cursor.site = site, cursor.write = write;
        const bool is_counted = std::count(store_counters_.begin(), store_counters_.end(), cursor.visits);
        if (write && element.global && !is_counted) store_counters_.push_back(cursor.visits);
    }
    const Access& access = core_.check_scalar(element, write, site);
    const auto* piece = core_.buffers.piece(element.slot);
    Region window = element.global ? Region{allocation, access.owner.bytes} : Region{0, core_.ub.size()};
    if (piece) window = common_part(window, piece->region());
    window = common_part(window, core_.ordering().quiet_range(access));
    if (write && element.global) window = common_part(window, core_.crew.before_writing(access.owner, access.region));
    cursor.begin = window.address;
    cursor.length = window.covers(access.region) ? window.bytes - cursor.size + 1 : 0;
    cursor.version = version_;
    return cursor;
}

inline uint64_t ScalarUnit::place_of(const Cursor& cursor, const Element& element) {
    const bool is_direct = !element.global || (element.address - cursor.begin < cursor.length && !options.cache);
    return is_direct ? cursor.origin + element.address : place_in_gm(cursor, element);
}

uint64_t ScalarUnit::place_in_gm(const Cursor& cursor, const Element& element) {
    if (element.address - cursor.begin >= cursor.length) {
        const Allocation& owner = core_.owner_of(element.address);
        stray_element_ = dirt();
        if (!Region{owner.base, owner.padded}.covers({element.address, cursor.size}))
            return reinterpret_cast<uint64_t>(&stray_element_);
    }
    if (!options.cache) return element.address;
    if (!cache_) cache_ = std::make_unique<DataCache>();
    const DataCache::Place place = cache_->find(element.address, cursor.write);
    if (place.missed && (++misses_ < kCloseTurns || misses_ % kMissesPerTurn == 0)) core_.crew.yield();
    return reinterpret_cast<uint64_t>(place.element);
}

inline void ScalarUnit::track(const Cursor& cursor, const Element& element, uint64_t bits) const {
    const Actor actor{cursor.site_key, cursor.write ? "SetValue" : "GetValue", core_.index, *cursor.visits};
    const Span span{reinterpret_cast<uint8_t*>(cursor.origin + element.address), element.type, 1, element.global,
                    element.slot};
    const bool is_plain = (bits & cursor.exponent) != cursor.exponent && element.address - cursor.begin < cursor.length;
    for (const auto& tracker : trackers()) {
        if (is_plain && !tracker->wants_every_scalar) continue;
        cursor.write ? tracker->on_scalar_write(actor, span, bits) : tracker->on_scalar_read(actor, span, bits);
    }
}

// The hardware makes the scalar unit wait for a result register, but promises no order beyond that.
uint64_t ScalarUnit::read_register(const Element& element) {
    core_.drain(Pipe::V);
    const uint8_t* place = core_.ub.at(element.address);
    const uint64_t bits = read_bits(reinterpret_cast<uint64_t>(place), size_of(element.type));
    for (const auto& tracker : trackers())
        tracker->on_scalar_read({}, {place, element.type, 1, false, kHiddenSlot}, bits);
    return bits;
}

uint64_t ScalarUnit::load_slowly(Element element, uint64_t caller, SiteId site) {
    if (!loans_.empty() && site == kNoSite) settle_loans(0);
    if (element.slot == kHiddenSlot) return read_register(element);
    Cursor& cursor = cursor_for(element, caller);
    const bool was_open = is_open(cursor, element, caller);
    if (!was_open) open(element, false, caller, site);
    if (holds_stores_ && !element.global && held_.touches(element.address, element.address + cursor.size)) {
        core_.drain(Pipe::S);
        held_ = {};
    }
    const uint64_t bits = read_bits(place_of(cursor, element), cursor.size);
    if (bits == cursor.dirt) {
        if (was_open) core_.check_scalar(element, false, cursor.site);
        cursor.dirt = kNoDirt;
    }
    if (is_tracking()) track(cursor, element, bits);
    advance(cursor, element);
    return bits;
}

void ScalarUnit::store_slowly(Element element, uint64_t bits, uint64_t caller, SiteId site) {
    if (!loans_.empty() && site == kNoSite) settle_loans(0);
    Cursor& cursor = cursor_for(element, caller);
    if (!is_open(cursor, element, caller)) open(element, true, caller, site);
    const Region bytes{element.address, cursor.size};
    if (!core_.auto_sync && !element.global) note_unordered_store(cursor.site, bytes);
    if (holds_stores_ && !element.global) {
        held_ = held_.bytes ? held_.joined(bytes) : bytes;
        core_.hold_scalar_store(element, bits);
    } else {
        write_bits(place_of(cursor, element), cursor.size, bits);
    }
    if (is_tracking()) track(cursor, element, bits);
    advance(cursor, element);
}

// A loan counts as a read, and as a write once it has been one. But the wait that a write needs cannot
// be made up for afterwards, so in UB, with automatic events, it is made now.
void* ScalarUnit::lend_slowly(Element element, uint64_t caller) {
    settle_loans(1);
    const bool as_write = !element.global && core_.auto_sync;
    Cursor& cursor = cursor_for(element, caller + as_write);
    if (!is_open(cursor, element, caller + as_write)) open(element, as_write, caller + as_write, kNoSite);
    if (element.global) core_.crew.before_writing(core_.owner_of(element.address), {element.address, cursor.size});
    if (holds_stores_) core_.drain(Pipe::S);
    const uint64_t place = place_of(cursor, element);
    loans_.push_back({element, place, read_bits(place, cursor.size), caller, cursor.site, false});
    watched_ = true;
    return reinterpret_cast<void*>(place);
}

// The latest `keep` loans stay under watch: in swap(t(i), t(j)), the first is written after the second is made.
void ScalarUnit::settle_loans(size_t keep) {
    for (Loan& loan : loans_) {
        const uint64_t bits = read_bits(loan.place, size_of(loan.element.type));
        if (bits != loan.bits) {
            store_slowly(loan.element, bits, loan.caller + 1, loan.site);
        } else if (!loan.noted) {
            load_slowly(loan.element, loan.caller, loan.site);
        }
        loan.bits = bits;
        loan.noted = true;
    }
    loans_.erase(loans_.begin(), loans_.end() - std::min(keep, loans_.size()));
    watched_ = always_watched_ || !loans_.empty();
}

void ScalarUnit::note_unordered_store(SiteId site, const Region& region) {
    for (auto& [known_site, known] : unordered_stores_) {
        if (known_site != site || !known.touches(region.address - std::min(region.address, uint64_t{kRepeatBytes}),
                                                 region.end() + kRepeatBytes))
            continue;
        known = known.joined(region);
        return;
    }
    unordered_stores_.emplace_back(site, region);
}

void ScalarUnit::settle() {
    settle_loans(0);
    for (const auto& [site, region] : unordered_stores_) core_.record_scalar_stores(site, region);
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
        cursor.is_hull = (!cursor.write && ++cursor.closed_runs > kMostReadRuns) || core_.crew.gm_log.is_full();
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
    core_.crew.gm_log.add(cursor.allocation, {region, cursor.site, core_.index, cursor.first_tile, core_.epoch,
                                              static_cast<uint8_t>(cursor.size), cursor.write, false, true});
    cursor.first = cursor.next = 0;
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
        if (cursor.allocation && cursor.next > cursor.furthest && cursor.next - cursor.begin <= cursor.length)
            cursor.furthest = cursor.next, is_further = true;
    }
    return is_further;
}

uint64_t ScalarUnit::global_stores() const {
    uint64_t total = 0;
    for (const uint32_t* counter : store_counters_) total += *counter;
    return total;
}

}  // namespace ascend_emu
