// Every value that a core computes, each with the values that it was computed from.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "tracker.h"

namespace ascend_emu {

class ValueGraph {
public:
    using Id = uint32_t;
    static constexpr Id kNone = 0;
    enum class Role : uint8_t { Load, Step, Sum, Extreme };

    // An API call, or else a numbered statement of the kernel.
    struct Maker {
        int64_t site_key = 0;
        const char* api = "";
        int32_t statement = -1;
    };

    ValueGraph();

    // Nothing is added to a full graph, whose values stay true of the time at which it filled.
    bool is_full() const;
    // The value is NaN where it is not known yet.
    Id add(const Maker& maker, Role role, Type type, double value, const std::vector<Id>& operands);
    double& value_of(Id id) { return nodes_[id].value; }

    Id held_at(uint64_t address) const;
    void put(uint64_t address, uint64_t bytes, Id id);

    // Lists the values behind these, operands first, and the place of each root in that list. If there are too many,
    // the later roots are left out.
    Json describe(const std::vector<Id>& roots) const;

private:
    static constexpr uint64_t kPageBytes = 4096;
    struct Node {
        double value;
        uint32_t maker, first_operand, operands;
        Role role;
        Type type;
    };

    bool reach(Id root, std::vector<bool>& is_reached, size_t& count) const;

    std::vector<Node> nodes_;
    std::vector<Id> operands_;
    std::vector<Maker> makers_;
    std::unordered_map<int64_t, uint32_t> maker_numbers_;
    std::unordered_map<uint64_t, std::unique_ptr<std::array<Id, kPageBytes>>> pages_;
};

}  // namespace ascend_emu
