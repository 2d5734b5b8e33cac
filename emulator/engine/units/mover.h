// Moves elements within a core. Everything is read before anything is written, so a transpose works in place.
#pragma once

#include "convert.h"
#include "units.h"

namespace ascend_emu {

class Mover {
public:
    Mover(const Step& step, LocalMemories& memory) : step_(step), memory_(memory) {}

    void move(const Element& to, const Element& from, uint32_t count) { add(to, from, count, count); }
    // Copies one element to `count` places in a row.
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
    LocalMemories& memory_;
    std::vector<Run> runs_;
    std::vector<uint8_t> staged_;
};

inline Element element_of(const Element& tensor, uint64_t address) {
    return {address, tensor.type, tensor.space, tensor.slot};
}

}  // namespace ascend_emu
