#include "data_cache.h"

#include <algorithm>
#include <cstring>

namespace ascend_emu {

void DataCache::Line::evict() {
    if (address && (dirty || data != as_loaded)) std::memcpy(reinterpret_cast<void*>(address), data.data(), kLineBytes);
    address = last_use = 0;
    dirty = false;
}

DataCache::Place DataCache::find(uint64_t address, bool write) {
    const uint64_t start = address - address % kLineBytes;
    Set& set = set_of(address);
    auto line = std::find_if(set.begin(), set.end(), [start](const Line& way) { return way.address == start; });
    const bool missed = line == set.end();
    if (missed) {
        line = std::min_element(set.begin(), set.end(),
                                [](const Line& a, const Line& b) { return a.last_use < b.last_use; });
        line->evict();
        line->address = start;
        std::memcpy(line->data.data(), reinterpret_cast<const void*>(start), kLineBytes);
        line->as_loaded = line->data;
    }
    line->last_use = ++uses_;
    line->dirty |= write;
    return {line->data.data() + address % kLineBytes, missed};
}

void DataCache::clean(uint64_t address) {
    for (Line& line : set_of(address)) {
        if (line.address == address - address % kLineBytes) line.evict();
    }
}

void DataCache::clean_all() {
    for (Set& set : sets_) {
        for (Line& line : set) line.evict();
    }
}

}  // namespace ascend_emu
