// The rounding error of each element, split by the site that made it: one plane of floats for each site.
// Added up and taken from the element, the planes give what it would be in about twice the precision.
#pragma once

#include <unordered_map>

#include "tracker.h"

namespace ascend_emu {

using PlaneSet = uint64_t;
constexpr int kMostPlanes = 64;

template <typename Visit>
void for_each_plane(PlaneSet planes, Visit visit) {
    for (; planes; planes &= planes - 1) visit(__builtin_ctzll(planes));
}

class ErrorPlanes {
    // A page holds kChunk elements of one size, so that a span lies in at most two pages.
    struct Page {
        PlaneSet planes = 0;  // the others are zero, whatever their memory holds
        std::vector<std::unique_ptr<float[]>> values;
    };

public:
    class View {
    public:
        PlaneSet planes() const { return (pages_[0] ? pages_[0]->planes : 0) | (pages_[1] ? pages_[1]->planes : 0); }
        // Returns `lanes` values, in place if they can be, and otherwise in `room`.
        const float* read(int plane, uint32_t lanes, float* room) const;

    private:
        friend class ErrorPlanes;
        Page* pages_[2] = {};
        uint32_t offset_ = 0, count_ = 0;
    };

    static bool can_hold(Type type) { return bits_in(type) == 16 || bits_in(type) == 32; }

    View view(const Span& span);
    // Replaces the span's planes. produce(plane, room) returns the values of one, and may read the old ones of that
    // plane.
    template <typename Produce>
    void write(const Span& span, PlaneSet planes, Produce produce) {
        alignas(64) float room[kChunk];
        const View place = prepare(span, planes != 0);
        for_each_plane(planes, [&](int plane) { put(place, plane, produce(plane, room), span.in_gm()); });
        for_each_plane(place.planes() & ~planes, [&](int plane) { put(place, plane, nullptr, span.in_gm()); });
    }
    void clear(const Span& span) {
        if (!pages_.empty()) write(span, 0, [](int, float* room) { return room; });
    }
    void forget(uint64_t address, uint64_t bytes);
    bool empty() const { return pages_.empty(); }
    uint64_t global_bytes() const { return global_bytes_; }

private:
    View find(uint64_t address, uint32_t size, uint32_t count, bool create);
    View prepare(const Span& span, bool create);
    void put(const View& place, int plane, const float* values, bool in_gm);

    std::unordered_map<uint64_t, Page> pages_;
    uint64_t global_bytes_ = 0;
};

}  // namespace ascend_emu
