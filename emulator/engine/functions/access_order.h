// Within a vector function only registers order the accesses to UB. Two on the same bytes need a LocalMemBar between
// them, unless they use the same register or the value that is stored depends on the load.
//
// Each byte that has been stored since the last barrier has the number of its writer. In a run that holds one site's
// stores back, the accesses that race with them go first.
#pragma once

#include <array>
#include <vector>

#include "vector_function.h"

namespace ascend_emu {

class AccessOrder {
public:
    explicit AccessOrder(VectorFunction& function) : function_(function) {}

    void begin_function();
    void barrier(AccessKinds before, AccessKinds after);

    // Returns the bytes that the load finds, which stay valid until the next call.
    const uint8_t* load(const InnerSite& site, const Register& into, uint32_t address, const uint8_t* place,
                        uint32_t bytes) {
        recent_loads_[++loads_ % recent_loads_.size()] = {{address, bytes}, &site, &into};
        if (address >= end_ || address + bytes <= begin_) return place;
        return load_among_stores(site, into, address, place, bytes);
    }
    void store(const InnerSite& site, const Register& from, uint32_t address, uint8_t* place, const uint8_t* data,
               uint32_t bytes);
    // Returns the number of the latest load.
    uint32_t loads() const { return loads_; }

private:
    struct Writer {
        const InnerSite* site;
        const Register* from;
        bool is_before_stores;  // by a barrier that says nothing of loads
    };
    struct Load {
        Region region;
        const InnerSite* site;
        const Register* into;
    };

    const uint8_t* load_among_stores(const InnerSite& site, const Register& into, uint32_t address,
                                     const uint8_t* place, uint32_t bytes);
    bool has_writers(uint32_t address, uint32_t bytes) const;
    bool races(uint8_t number, const InnerSite& site, const Register& used, bool write);
    bool is_held(uint8_t number) const;
    uint8_t number_of(const InnerSite& site, const Register& from);
    void check_earlier_loads(const InnerSite& site, const Register& from, const Region& region);
    void forget_stores();

    VectorFunction& function_;
    std::vector<Writer> writers_;               // number 1 is the first
    std::vector<uint8_t> writer_of_, earlier_;  // by address; the latter is what held stores have overwritten
    std::vector<Region> stored_;
    uint64_t begin_ = UINT64_MAX, end_ = 0;  // of those together
    std::array<Load, 16> recent_loads_{};
    uint32_t loads_ = 0, ordered_loads_ = 0;
    uint8_t seen_[2 * kRegisterBytes];
};

}  // namespace ascend_emu
