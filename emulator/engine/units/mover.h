// Moves elements within UB. Everything is read before anything is written, so a transpose works in place.
#pragma once

#include "convert.h"
#include "units.h"

namespace ascend_emu {

class Mover {
public:
    Mover(const Step& step, UnifiedBuffer& ub) : step_(step), ub_(ub) {}

    void move(const Element& to, const Element& from, uint32_t count) { add(to, from, count, count); }
    // One element to `count` places in a row.
    void spread(const Element& to, const Element& from, uint32_t count) { add(to, from, count, 1); }
    void commit();

private:
    struct Run {
        Span to, from;
        size_t staged;
    };

    void add(const Element& to, const Element& from, uint32_t count, uint32_t source_count);
    void announce_runs() const;

    const Step& step_;
    UnifiedBuffer& ub_;
    std::vector<Run> runs_;
    std::vector<uint8_t> staged_;
};

inline Element element_of(const Element& tensor, uint64_t address) {
    return {address, tensor.type, false, tensor.slot};
}

}  // namespace ascend_emu
