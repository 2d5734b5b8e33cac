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
    // An Index is an integer that no data went into: a count, an offset or a size.
    enum class Role : uint8_t { Load, Step, Sum, Extreme, Index };
    // What a statement makes. From 0 up, it is one of its operands that no watched statement had made.
    static constexpr int32_t kResult = -1, kArgument = -2;

    // An API call, or else a numbered statement of the kernel.
    struct Maker {
        Actor actor;
        int32_t statement = -1;
        int32_t part = kResult;

        int64_t key() const;
    };

    struct Value {
        double number;  // NaN where it is not known yet
        Role role;
        Type type;
        uint64_t source = 0;  // of a Load: its address in GM
    };

    ValueGraph();

    // Nothing is added to a full graph, whose values stay true of the time at which it filled.
    bool is_full() const;
    size_t size() const { return nodes_.size(); }
    Id add(const Maker& maker, const Value& value, const std::vector<Id>& operands,
           const std::vector<Id>& indices = {});
    Value& operator[](Id id) { return nodes_[id].value; }

    Id held_at(uint64_t address) const;
    void put(uint64_t address, uint64_t bytes, Id id);

    // Lists the values behind these, operands first, and the place of each root in that list. If there are too many,
    // the later roots are left out. Each maker is listed with its first value.
    Json describe(const std::vector<Id>& roots) const;

private:
    static constexpr uint64_t kPageBytes = 4096;
    struct Node {
        Value value;
        uint32_t first_operand, operands;
        uint64_t tile : 26, maker : 16, core : 22;
    };

    bool reach(Id root, std::vector<bool>& is_reached, size_t& count) const;

    std::vector<Node> nodes_;
    std::vector<Id> operands_;
    std::vector<std::pair<Maker, Id>> makers_;  // each with its first value
    std::unordered_map<int64_t, uint32_t> maker_numbers_;
    std::unordered_map<uint64_t, std::unique_ptr<std::array<Id, kPageBytes>>> pages_;
};

}  // namespace ascend_emu
