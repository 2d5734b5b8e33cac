// A step is an instruction once issued: its mask resolved, its call site and its memory accesses known.
#pragma once

#include <algorithm>
#include <vector>

#include "ascend_emu/abi.h"
#include "../memory/global_memory.h"

namespace ascend_emu {

using SiteId = int32_t;
constexpr SiteId kNoSite = -1;
constexpr int64_t kNoTile = -1;
constexpr int kPipes = 4;
constexpr uint32_t kMaxLanes = 128;

constexpr int index_of(Pipe pipe) { return static_cast<int>(pipe); }
const char* name_of(Pipe pipe);
const char* name_of(Type type);

constexpr const char* scalar_api(const Element& element, bool write) {
    if (element.slot == kRawSlot) return write ? "A raw store" : "A raw load";
    return write ? "SetValue" : "GetValue";
}

constexpr bool is_real(Type type) { return type >= Type::F16; }
constexpr bool is_lane_op(Op op) { return op >= Op::Add && op < Op::Move; }
constexpr bool has_second_source(Op op) { return op >= Op::Add && op < Op::Abs; }
constexpr bool accumulates(Op op) { return op == Op::MulAddDst || op == Op::FusedMulAdd; }
constexpr bool is_reduction(Op op) { return op >= Op::ReducePair; }
constexpr bool obeys_mask(Op op) { return op < Op::Spoil || op == Op::Gather || is_reduction(op); }

using LaneMask = unsigned __int128;
constexpr LaneMask first_lanes(uint64_t count) {
    return count >= kMaxLanes ? ~LaneMask{0} : (LaneMask{1} << count) - 1;
}
constexpr bool is_prefix(LaneMask mask) { return (mask & (mask + 1)) == 0; }

// One more than the highest active lane.
inline uint32_t extent_of(LaneMask mask) {
    const uint64_t high = static_cast<uint64_t>(mask >> 64), low = static_cast<uint64_t>(mask);
    return high ? 128 - __builtin_clzll(high) : low ? 64 - __builtin_clzll(low) : 0;
}

struct Coverage {
    uint32_t lanes = 0;  // per repeat
    uint32_t repeats = 0;
    LaneMask mask = 0;
    LaneMask last_mask = 0;  // a total count leaves the last repeat partly used

    LaneMask at(uint32_t repeat) const { return repeat + 1 == repeats ? last_mask : mask; }
    uint64_t extent() const { return repeats ? uint64_t{repeats - 1} * lanes + extent_of(last_mask) : 0; }
    // Whether the active lanes of this operand lie one after another in memory.
    bool is_dense(const Operand& operand) const {
        if (!is_prefix(last_mask) || (repeats > 1 && mask != first_lanes(lanes))) return false;
        if (operand.type == Type::None || operand.splat) return true;
        return operand.block_step == kBlockBytes &&
               (repeats == 1 || operand.repeat_step == bytes_of(operand.type, lanes));
    }
};

// `count` runs of `bytes`, starting `step` apart.
struct Region {
    uint64_t address = 0;
    uint64_t bytes = 0;
    uint64_t step = 0;
    uint32_t count = 1;

    uint64_t end() const { return address + (count - 1) * step + bytes; }
    bool touches(uint64_t begin, uint64_t finish) const {
        if (finish <= address || begin >= end()) return false;
        if (count == 1 || begin < address + bytes) return true;
        return address + ((begin - address - bytes) / step + 1) * step < finish;
    }
    bool overlaps(const Region& other) const {
        if (other.end() <= address || other.address >= end()) return false;
        if (other.count < count) return other.overlaps(*this);
        for (uint64_t run = 0; run < count; ++run) {
            if (other.touches(address + run * step, address + run * step + bytes)) return true;
        }
        return false;
    }
    bool covers(const Region& other) const {
        if (count == 1) return address <= other.address && other.end() <= end();
        return address == other.address && step == other.step && bytes >= other.bytes && count >= other.count;
    }
    // The smallest single run that holds both.
    Region joined(const Region& other) const {
        const uint64_t begin = std::min(address, other.address);
        return {begin, std::max(end(), other.end()) - begin};
    }
};

struct Access {
    Region region;
    Type type = Type::None;
    bool write = false;
    bool global = false;
    int16_t slot = -1;
    Allocation owner;  // for GM
};

// The core's settings, which an instruction takes with it when it is issued.
struct Settings {
    Atomic atomic = Atomic::None;
    Type atomic_type = Type::F32;
    bool saturate_floats = false;
    bool saturate_integers = false;
    bool saturate_casts = true;
    uint16_t deq_scale = 0x3c00;  // 1, as a half
};

// Who did something. The site's key means the same in every launch.
struct Actor {
    int64_t site_key = 0;
    const char* api = "";
    int32_t core = 0;
    uint32_t tile = 0;  // how often this core had reached the site before
};

struct Step {
    Instruction instruction;
    Coverage coverage;
    Actor actor;
    Settings settings;
    Pipe pipe = Pipe::V;
    SiteId site = kNoSite;
    bool widened = false;
    std::vector<Access> accesses;
    std::vector<uint32_t> table;

    bool is_atomic() const { return pipe == Pipe::MTE3 && settings.atomic != Atomic::None; }
};

// The vector unit's mask register.
struct MaskRegister {
    LaneMask bits = ~LaneMask{0};
    bool counter = false;
    int64_t length = -1;  // that the bits were made from, if any

    void set(const Lanes& lanes);
    // Works out a vector instruction's coverage, with the effect that the call has on the register.
    Coverage resolve(Instruction& instruction);
};

// Reads come before writes. `kept` is how many elements a GatherMask keeps.
void find_accesses(Step& step, uint64_t kept);

// Whether a later repeat reads from this source what an earlier one wrote, which the device does not allow.
bool feeds_itself(const Step& step, const Operand& source);

// The first lane that reads from this source what an earlier repeat wrote.
uint64_t first_fed_lane(const Step& step, const Operand& source);

// How many bytes a reduction writes for one repeat.
uint32_t fold_bytes(const Instruction& instruction, uint32_t active_lanes);

}  // namespace ascend_emu
