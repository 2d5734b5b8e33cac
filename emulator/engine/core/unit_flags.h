// The bits by which an Mmad and a Fixpipe wait for each other without an event, if both ask for that.
//
// Each fractal of L0C has one. An Mmad waits until it is clear and a Fixpipe until it is set, and with UnitFlag::Flip
// each then turns it over. A flip is taken as setting a flag, and the first instruction that needs it waits for that.
#pragma once

#include <vector>

#include "step.h"

namespace ascend_emu {

class Core;

class UnitFlags {
public:
    explicit UnitFlags(Core& core) : core_(core) {}

    // These are called before and after a step that uses the bits is queued.
    void await(const Step& step);
    void flip(const Step& step);
    void clear() { bits_.clear(); }
    // Returns an Mmad whose bits no Fixpipe has cleared, if there is one.
    SiteId left_set() const;

private:
    struct Bit {
        bool is_set = false;
        uint64_t flip = 0;  // the number of the last, among those of its pipe
        SiteId site = kNoSite;
    };
    // The flips of one pipe.
    struct Flips {
        uint64_t made = 0, awaited = 0;
    };

    template <typename Visit>
    void for_each_bit(const Step& step, Visit visit);

    Core& core_;
    std::vector<Bit> bits_;
    Flips sets_, clears_;
};

}  // namespace ascend_emu
