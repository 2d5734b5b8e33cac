// A step is an instruction once issued: its mask resolved, its call site and its memory accesses known.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "../memory/global_memory.h"
#include "../memory/spaces.h"
#include "operations.h"
#include "pipes.h"

namespace ascend_emu {

using SiteId = int32_t;
constexpr SiteId kNoSite = -1;
constexpr int64_t kNoTile = -1;
constexpr uint32_t kMaxLanes = 128;
// A repeat of Sort takes this many scores. Each becomes an entry of the score and its index.
constexpr uint32_t kSortedPerRepeat = 32;
constexpr uint64_t kSortedEntryBytes = 8;

const char* name_of(Type type);

constexpr const char* scalar_api(const Element& element, bool write) {
    if (element.slot == kRawSlot) return write ? "A raw store" : "A raw load";
    return write ? "SetValue" : "GetValue";
}

constexpr bool is_real(Type type) {
    return type == Type::F16 || type == Type::BF16 || type == Type::F32 || type == Type::F64;
}

constexpr bool is_unsigned(Type type) {
    return type == Type::Bool || type == Type::U8 || type == Type::U16 || type == Type::U32 || type == Type::U64;
}

using LaneMask = unsigned __int128;
constexpr LaneMask first_lanes(uint64_t count) {
    return count >= kMaxLanes ? ~LaneMask{0} : (LaneMask{1} << count) - 1;
}
constexpr bool is_prefix(LaneMask mask) { return (mask & (mask + 1)) == 0; }

// Returns one more than the highest active lane.
inline uint32_t extent_of(LaneMask mask) {
    const uint64_t high = static_cast<uint64_t>(mask >> 64), low = static_cast<uint64_t>(mask);
    if (high) return 128 - __builtin_clzll(high);
    return low ? 64 - __builtin_clzll(low) : 0;
}

// The active lanes of each repeat of a vector instruction.
struct Coverage {
    uint32_t lanes = 0;  // per repeat
    uint32_t repeats = 0;
    LaneMask mask = 0;
    LaneMask last_mask = 0;  // a total count leaves the last repeat partly used

    LaneMask at(uint32_t repeat) const { return repeat + 1 == repeats ? last_mask : mask; }
    uint64_t extent() const { return repeats ? uint64_t{repeats - 1} * lanes + extent_of(last_mask) : 0; }
    // Tells whether the active lanes of this operand lie one after another in memory.
    bool is_dense(const Operand& operand) const {
        if (!is_prefix(last_mask) || (repeats > 1 && mask != first_lanes(lanes))) return false;
        if (operand.type == Type::None || operand.splat) return true;
        return operand.block_step == kBlockBytes &&
               (repeats == 1 || operand.repeat_step == bytes_of(operand.type, lanes));
    }
};

struct Access {
    Region region;
    Type type = Type::None;
    bool write = false;
    Space space = Space::UB;
    int16_t slot = kUnknownSlot;
    Allocation owner;  // for GM

    bool in_gm() const { return space == Space::GM; }
};

// The core's settings, which an instruction takes with it when it is issued.
struct Settings {
    Atomic atomic = Atomic::None;
    Type atomic_type = Type::F32;
    bool saturate_floats = false;
    bool saturate_integers = false;
    bool saturate_casts = true;
    bool casts_choose_saturation = false;  // those between registers, in place of the two settings above
    uint16_t deq_scale = 0x3c00;           // 1, as a half
};

// The execution of a call that did something. The site's key means the same in every launch.
struct Actor {
    int64_t site_key = 0;
    const char* api = "";
    int32_t core = 0;
    uint32_t tile = 0;  // how often this core had reached the site before
};

class SavedStack;

struct Step {
    Instruction instruction;
    Coverage coverage;
    Actor actor;
    Settings settings;
    Pipe pipe = Pipe::V;
    SiteId site = kNoSite;
    bool keeps_float32 = false;
    std::vector<Access> accesses;
    std::vector<uint32_t> block_addresses;  // a copy of a transposition's, since a held step outlives its call
    MatrixWork matrix;                      // likewise
    std::shared_ptr<SavedStack> body;       // of a vector function that is to run later

    uint32_t destination_block(int block) const { return block_addresses[block]; }
    uint32_t source_block(int block) const { return block_addresses[Transposition::kBlocks + block]; }
    bool is_atomic() const { return settings.atomic != Atomic::None && pipe != Pipe::S && instruction.dst.in_gm(); }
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

// Fills in the step's accesses, reads before writes. `kept` is how many elements a GatherMask keeps.
void find_accesses(Step& step, uint64_t kept);

void find_matrix_accesses(Step& step);

// Tells whether a later repeat reads from this source what an earlier one wrote, which the device does not allow.
bool reads_earlier_repeat(const Step& step, const Operand& source);

// Returns the first lane that reads from this source what an earlier repeat wrote.
uint64_t first_dependent_lane(const Step& step, const Operand& source);

// Returns how many bytes a reduction writes for one repeat.
uint32_t fold_bytes(const Instruction& instruction, uint32_t active_lanes);

}  // namespace ascend_emu
