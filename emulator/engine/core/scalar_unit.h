// GetValue, SetValue and raw pointers. Some kernels do all their work through these, so each call site keeps a cursor:
// a window within which its accesses need no further check, and the run of GM that it has touched so far. Where there
// are many accesses, the kernel is let make them itself: see Windows in abi.h, and launch/read_only.h.
#pragma once

#include <memory>
#include <vector>

#include "../memory/data_cache.h"
#include "../memory/element_bits.h"
#include "step.h"

namespace ascend_emu {

class Core;

class ScalarUnit {
public:
    explicit ScalarUnit(Core& core);

    // `caller` is the return address into the kernel.
    __attribute__((always_inline)) uint64_t load(Element element, uint64_t caller) {
        Cursor& cursor = cursor_for(element, caller);
        if (watched_ || !is_open(cursor, element, caller)) return load_slowly(element, caller, kNoSite);
        const uint64_t bits = read_bits(cursor.origin + element.address, cursor.size);
        if (bits == cursor.poison) return load_slowly(element, caller, kNoSite);
        advance(cursor, element);
        return bits;
    }
    __attribute__((always_inline)) void store(Element element, uint64_t bits, uint64_t caller) {
        Cursor& cursor = cursor_for(element, caller);
        last_stored_ = bits;
        if (watched_ || cursor.can_be_late || !is_open(cursor, element, caller))
            return store_slowly(element, bits, caller, kNoSite);
        write_bits(cursor.origin + element.address, cursor.size, bits);
        advance(cursor, element);
    }
    // In UB, a site's first reference opens its window for writing and shows the checkers what the site does.
    // Its later ones have nothing to add.
    __attribute__((always_inline)) void* reference(Element element, uint64_t caller) {
        Cursor& cursor = cursor_for(element, caller + 1);
        if (element.in_gm() || always_watched_ || !has_auto_sync_ || !is_open(cursor, element, caller + 1))
            return note_reference(reference_slowly(element, caller));
        const uint64_t place = cursor.origin + element.address;
        if (read_bits(place, cursor.size) == cursor.poison) return note_reference(reference_slowly(element, caller));
        ++*cursor.visits;
        return note_reference(reinterpret_cast<void*>(place));
    }
    // Tells whether the kernel holds a reference to this place, whose use is no raw access.
    bool is_referenced(uint64_t place) const {
        return std::find(recent_references_.begin(), recent_references_.end(), place) != recent_references_.end();
    }

    // The kernel is about to load or store `count` elements itself, through a raw pointer.
    __attribute__((always_inline)) void announce_raw(Element element, uint32_t count, bool write, uint64_t caller) {
        Cursor& cursor = cursor_for(element, caller);
        if (watched_ || count > 1 || !is_open(cursor, element, caller) ||
            (write ? !element.in_gm() : read_bits(cursor.origin + element.address, cursor.size) == cursor.poison))
            return announce_raw_slowly(element, count, write, caller);
        advance(cursor, element);
    }
    bool awaits_raw_store() const {
        return !substitutions_.empty() && substitutions_.back().purpose == Substitution::Store;
    }
    void flush_raw() {
        if (!substitutions_.empty()) undo_substitutions();
    }

    // Any other call may change what is safe, and so closes every window.
    void pause() {
        flush_raw();
        recent_references_ = {};
        if (!references_.empty() || !unordered_stores_.empty()) flush();
        for (Window* window : open_windows_) window->length = 0;
        open_windows_.clear();
        ++version_;
    }
    // Lets the kernel go on by itself in the buffer of an access that it has just made, if that is safe.
    __attribute__((always_inline)) void offer_window(const Element& element, bool write, uint64_t caller) {
        if (++ub_accesses_ > kAccessesBeforeWindows && has_windows_) open_window(element, write, caller);
    }
    // Hands the open runs to the log.
    void close_runs();
    void clean_cache();
    void clean_cache(uint64_t address);
    // Returns a count that grows with every store to GM.
    uint64_t gm_stores() const;
    // Returns the bytes of the stores to a tensor that the log does not have yet.
    uint64_t unlogged_stores(uint64_t allocation) const;
    bool holds_stores() const { return holds_stores_; }
    // Returns the value of the latest store that the engine was told of.
    uint64_t last_stored() const { return last_stored_; }
    // Tells whether any site is further into its tensor than at all earlier calls.
    bool has_reached_further();

private:
    struct Cursor {
        uint64_t key = 0, version = 0;
        uint64_t begin = 0, length = 0;  // where an element may start
        uint64_t origin = 0;             // of a local memory in the host's; 0 for GM
        uint64_t poison = 0;
        uint64_t exponent = 0;
        int64_t site_key = 0;
        uint32_t* visits = nullptr;
        uint64_t next = 0, stride = 0;  // the run is first, first + stride, ... up to but without next
        uint64_t first = 0, allocation = 0, furthest = 0;
        uint32_t size = 0, first_tile = 0, closed_runs = 0;
        SiteId site = kNoSite;
        bool write = false, is_hull = false;
        bool can_be_late = false;  // it stores to UB, and no event orders that
        bool is_clean = false;     // the checkers had nothing to say when its window was opened
    };
    // An element that operator() has handed to the kernel. A change of its bits shows that it was written.
    struct ElementReference {
        Element element;
        uint64_t place, bits, caller;
        SiteId site;
        bool noted;
    };
    // The scalar stores of one site since the last other call, which no automatic event orders.
    struct UnorderedStores {
        SiteId site;
        Space space;
        Region region;
    };
    // A raw access cannot be redirected to the cache, held back or dropped. So the memory under it is changed for a
    // moment: a load finds there what the scalar unit would have read, and a store is picked up from there afterwards.
    // Either way, what memory really holds is put back before the engine or another core can look.
    struct Substitution {
        enum Purpose { Load, Store, PossibleStore } purpose;
        Element element;
        uint64_t place, caller;
        SiteId site;
        uint64_t real, shown;
    };
    static constexpr int kCursorBits = 7, kProbes = 16;
    // A core with fewer accesses to UB would gain only microseconds.
    static constexpr uint64_t kAccessesBeforeWindows = 2048;

    static uint64_t key_of(const Element& element, uint64_t caller) {
        const uint32_t buffer = index_of(element.space) << 16 | static_cast<uint16_t>(element.slot);
        const uint64_t tensor = element.in_gm() ? element.address / kAllocationSpacing : buffer;
        return (caller + (tensor << 44)) * 0x9e3779b97f4a7c15;
    }
    // An unrolled loop has dozens of sites, and two that shared a cursor would close each other's window every time.
    __attribute__((always_inline)) Cursor& cursor_for(const Element& element, uint64_t caller) {
        const uint64_t key = key_of(element, caller), home = key >> (64 - kCursorBits);
        Cursor* cursor = &cursors_[home];
        if (__builtin_expect(cursor->key == key, true)) return *cursor;
        for (; cursor != &cursors_[home + kProbes]; ++cursor) {
            if (cursor->key == key || cursor->key == 0) return *cursor;
        }
        return cursors_[home];
    }
    bool is_open(const Cursor& cursor, const Element& element, uint64_t caller) const {
        return cursor.key == key_of(element, caller) && cursor.version == version_ &&
               element.address - cursor.begin < cursor.length;
    }
    void advance(Cursor& cursor, const Element& element) {
        if (element.in_gm() && element.address != cursor.next) {
            leave_run(cursor, element.address);
        } else {
            cursor.next += cursor.stride;
        }
        ++*cursor.visits;
    }

    void* note_reference(void* place) {
        recent_references_[reference_count_++ % recent_references_.size()] = reinterpret_cast<uint64_t>(place);
        return place;
    }
    static uint64_t bytes_stored_in_run(const Cursor& cursor);
    void open_window(const Element& element, bool write, uint64_t caller);
    uint64_t origin_of(const Element& element) const;
    bool lacks_events(const Element& element) const;
    void announce_raw_slowly(Element element, uint32_t count, bool write, uint64_t caller);
    void announce_raw_load(Element element, uint32_t count, uint64_t caller);
    void announce_raw_store(Element element, uint32_t count, uint64_t caller);
    bool is_outside_tensor(const Element& element);
    void substitute(Substitution substitution);
    void undo_substitutions();

    // `site` is given for a reference or a raw store, whose own call has returned by now.
    uint64_t load_slowly(Element element, uint64_t caller, SiteId site);
    void store_slowly(Element element, uint64_t bits, uint64_t caller, SiteId site);
    void* reference_slowly(Element element, uint64_t caller);
    uint64_t read_register(const Element& element);
    Cursor& open(const Element& element, bool write, uint64_t caller, SiteId site);
    uint64_t place_of(const Cursor& cursor, const Element& element);
    uint64_t place_in_gm(const Cursor& cursor, const Element& element);
    void track(const Cursor& cursor, const Element& element, uint64_t bits) const;
    void leave_run(Cursor& cursor, uint64_t address);
    void close_run(Cursor& cursor);
    void note_unordered_store(SiteId site, const Element& element);
    void flush_references(size_t keep);
    void flush();

    Core& core_;
    uint64_t version_ = 1;
    // These tell whether every access needs more than its window: for trackers, the cache, references or late stores.
    bool watched_, always_watched_;
    const bool holds_stores_, has_auto_sync_, has_cache_;
    bool has_windows_;
    Windows& windows_;
    std::vector<Window*> open_windows_;
    uint64_t ub_accesses_ = 0, last_stored_ = 0;
    Cursor cursors_[(1 << kCursorBits) + kProbes];
    std::vector<uint32_t*> store_counters_;
    std::unique_ptr<DataCache> cache_;
    uint64_t misses_ = 0;
    std::vector<ElementReference> references_;
    std::array<uint64_t, 4> recent_references_{};
    uint32_t reference_count_ = 0;
    std::vector<Substitution> substitutions_, undone_;
    std::vector<UnorderedStores> unordered_stores_;
    Region held_;
    uint64_t outside_element_ = 0;
};

}  // namespace ascend_emu
