#include "access_order.h"

#include <cstring>

#include "../options.h"

namespace ascend_emu {

void AccessOrder::begin_function() {
    if (writer_of_.empty()) writer_of_.resize(options.ub_bytes);
    if (static_cast<Hold>(options.hold) == Hold::Stores) earlier_.resize(options.ub_bytes);
    barrier(kLoadsAndStores, kLoadsAndStores);
}

// A later store nearly always depends on a later load, so a barrier before loads is taken to order both.
void AccessOrder::barrier(AccessKinds before, AccessKinds after) {
    if (before & kLoads) ordered_loads_ = loads_;
    if (!(before & kStores)) return;
    if (after != kStores) return forget_stores();
    for (Writer& writer : writers_) writer.is_before_stores = true;
}

void AccessOrder::forget_stores() {
    for (const Region& region : stored_) std::memset(&writer_of_[region.address], 0, region.bytes);
    stored_.clear();
    writers_.clear();
    begin_ = UINT64_MAX;
    end_ = 0;
}

bool AccessOrder::has_writers(uint32_t address, uint32_t bytes) const {
    if (address >= end_ || address + bytes <= begin_) return false;
    uint8_t any = 0;
    const uint8_t* numbers = &writer_of_[address];
    for (size_t i = 0; i < bytes; ++i) any |= numbers[i];
    return any;
}

bool AccessOrder::is_held(uint8_t number) const {
    return !earlier_.empty() && number && writers_[number - 1].site->actor.site_key == options.hold_key;
}

bool AccessOrder::races(uint8_t number, const InnerSite& site, const Register& used, bool write) {
    if (!number) return false;
    const Writer& writer = writers_[number - 1];
    if (writer.from == &used || (write && (writer.is_before_stores || writer.site == &site))) return false;
    if (Json* facts = function_.note("register-race", site.id, writer.site->id))
        facts->add("api", site.actor.api).add("earlier_api", writer.site->actor.api).add("write", write);
    return true;
}

const uint8_t* AccessOrder::load_among_stores(const InnerSite& site, const Register& into, uint32_t address,
                                              const uint8_t* place, uint32_t bytes) {
    if (!has_writers(address, bytes)) return place;
    bool overtakes = false;
    for (uint32_t i = 0, last = 0; i < bytes; ++i) {
        const uint8_t number = writer_of_[address + i];
        if (number != last) overtakes = races(number, site, into, false) && is_held(number);
        last = number;
        seen_[i] = overtakes ? earlier_[address + i] : place[i];
    }
    return seen_;
}

// With more writers than there are numbers, the last stands for the rest.
uint8_t AccessOrder::number_of(const InnerSite& site, const Register& from) {
    for (size_t number = writers_.size(); number; --number) {
        const Writer& writer = writers_[number - 1];
        if (writer.site == &site && writer.from == &from && !writer.is_before_stores) return number;
    }
    if (writers_.size() == UINT8_MAX) writers_.pop_back();
    writers_.push_back({&site, &from, false});
    return writers_.size();
}

// Loads are taken to end in order, so a value vouches for all up to the latest that it depends on.
void AccessOrder::check_earlier_loads(const InnerSite& site, const Register& from, const Region& region) {
    const uint32_t ordered = std::max(ordered_loads_, from.history.newest_load);
    for (uint32_t number = loads_; number > ordered && loads_ - number < recent_loads_.size(); --number) {
        const Load& load = recent_loads_[number % recent_loads_.size()];
        if (load.into == &from || load.region.address != region.address) continue;
        if (Json* facts = function_.note("store-may-overtake", site.id, load.site->id))
            facts->add("api", site.actor.api).add("earlier_api", load.site->actor.api);
    }
}

void AccessOrder::store(const InnerSite& site, const Register& from, uint32_t address, uint8_t* place,
                        const uint8_t* data, uint32_t bytes) {
    check_earlier_loads(site, from, {address, bytes});
    const uint8_t own = number_of(site, from);
    if (!has_writers(address, bytes) && !is_held(own)) {
        std::memcpy(place, data, bytes);
        std::memset(&writer_of_[address], own, bytes);
    } else {
        bool is_overtaken = false;
        for (uint32_t i = 0, last = 0; i < bytes; ++i) {
            uint8_t& number = writer_of_[address + i];
            if (number != last) is_overtaken = races(number, site, from, true) && is_held(number);
            last = number;
            if (is_overtaken) continue;
            if (is_held(own) && !is_held(number)) earlier_[address + i] = place[i];
            place[i] = data[i];
            number = own;
        }
    }
    if (!stored_.empty() && stored_.back().end() == address) {
        stored_.back().bytes += bytes;
    } else {
        stored_.push_back({address, bytes});
    }
    begin_ = std::min<uint64_t>(begin_, address);
    end_ = std::max<uint64_t>(end_, address + bytes);
}

}  // namespace ascend_emu
