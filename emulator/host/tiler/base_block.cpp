// Chooses the block that one Mmad computes, from the divisors of a core's share.
#include <functional>
#include <set>

#include "product.h"

namespace ascend_emu::tiler {
namespace {

// The side that is chosen first is sought near that of a square which fills L0C.
constexpr Count kSquareSide = 11;
constexpr Count kLongestSide = 64;
constexpr Count kLargestPower = 4096;
// Cycles to bring a fractal to L0A and to L0B, and the least that a load takes. Mmad takes one for each fractal.
constexpr Pair kLoadCycles = {2, 4};
constexpr Count kLeastLoadCycles = 6;

using Lengths = std::set<Count, std::greater<Count>>;

// Returns two divisors around `aim` of the length, and two of the power of two below it. At most one of each two
// is above `aim`, and none is above `limit`.
Lengths lengths_near(Count aim, Count length, Count limit) {
    Count power = 1;
    while (2 * power <= std::min(length, kLargestPower)) power *= 2;
    Lengths found;
    for (Count whole : {length, power}) {
        Count above = aim + 1;
        while (above <= limit && whole % above) ++above;
        const Count below = divisor_up_to(whole, aim);
        found.insert({below, above <= limit ? above : divisor_up_to(whole, below - 1)});
    }
    found.erase(0);
    return found;
}

struct RatedBlock {
    Box block;
    Count reads;         // strips of A and B that are brought to L0
    Count instructions;  // that load one block
    bool hides_loads;    // behind its own arithmetic

    Count weight() const { return block.volume() * block.outer[kA] * block.outer[kB]; }
};

// This is no ordering, so the result depends on the sequence in which blocks are met: the largest first.
bool displaces(const RatedBlock& next, const RatedBlock& held) {
    if (next.hides_loads != held.hides_loads) return next.hides_loads;
    if (next.reads != held.reads) return next.reads < held.reads;
    if (next.block.volume() == held.block.volume()) return next.instructions < held.instructions;
    return next.block.volume() > held.block.volume() && next.weight() >= held.weight();
}

class BlockSearch {
public:
    BlockSearch(const Product& product, const Box& share) : product_(product), share_(share) {
        const bool has_grid = product.has_schedule(ScheduleType::N_BUFFER_33);
        area_ = has_grid ? 2 * kLongestSide : product.request.room.l0c / kSumFractalBytes;
        for (int side : kSides) {
            const Operand& operand = product.operands[side];
            const Count buffers = operand.fixed_base * kRowBytes > operand.l0_bytes / 2 ? 1 : 2;
            const Count bytes = std::min(product.l1_bytes, operand.l0_bytes / buffers);
            room_[side] = operand.is_in_l1 ? kLongestSide : bytes / kFractalBytes;
        }
    }

    // The side of `first` is chosen freely, and the other takes what L0C has left.
    std::optional<Box> run(int first) const {
        const int second = other(first);
        std::optional<RatedBlock> best;
        Box block;
        for (Count length : sides(first, kSquareSide, kLongestSide)) {
            block.outer[first] = length;
            if (length > std::min(area_, room_[first])) continue;
            const Count left = std::min(area_ / length, room_[second]);
            for (Count second_length : sides(second, left, left)) {
                block.outer[second] = second_length;
                if (second_length > std::min(left, room_[first])) continue;
                for (Count depth : depths(block.outer)) {
                    block.k = depth;
                    if (!is_allowed(block)) continue;
                    const RatedBlock rated = rate(block);
                    if (!best || displaces(rated, *best)) best = rated;
                }
            }
        }
        if (!best) return std::nullopt;
        return best->block;
    }

private:
    // A side, fixed or not, may not exceed the share.
    Lengths sides(int side, Count aim, Count limit) const {
        const Operand& operand = product_.operands[side];
        const Count unit = side == kB && operand.is_narrow() ? 2 : 1;
        const Count length = ceil_to(share_.outer[side], unit);
        if (side == kB && product_.request.has_bias)
            limit = std::min(limit, product_.request.room.bias_table / (kRows * kSumBytes));
        Lengths found;
        if (operand.fixed_base != kUnset) {
            found.insert(operand.fixed_base / kRows);
        } else {
            for (Count near : lengths_near(std::min(aim, limit), length, limit)) found.insert(ceil_to(near, unit));
        }
        found.erase(found.begin(), found.lower_bound(length));
        return found;
    }

    // A float operand in NZ that has to be turned needs an even depth.
    std::vector<Count> depths(const Pair& outer) const {
        const Count most = std::min(room_[kA] / outer[kA], room_[kB] / outer[kB]);
        bool must_be_even = false;
        for (const Operand& operand : product_.operands)
            must_be_even = must_be_even || (operand.is_float() && operand.is_nz && operand.is_outer_contiguous);
        std::vector<Count> found;
        for (Count depth : lengths_near(most, share_.k, most)) {
            if (!must_be_even || depth % 2 == 0) {
                found.push_back(depth);
            } else if (depth == 1) {
                found.push_back(2);
            }
        }
        return found;
    }

    bool is_allowed(const Box& block) const {
        const Operand& b = product_.operands[kB];
        // A free width is at least 256 elements, or 128 floats, if the share is that wide.
        const Count full_width = b.is_float() ? kRows / 2 : kRows;
        if (b.fixed_base == kUnset && share_.outer[kB] >= full_width && block.outer[kB] < full_width) return false;

        Count in_l1 = block.outer[kB] * kRows * (product_.bias_bytes + product_.scale_bytes);
        for (int side : kSides) {
            const Operand& operand = product_.operands[side];
            if (!operand.is_in_l1) in_l1 += block.outer[side] * block.k * kFractalBytes;
            if (!operand.is_float() && !operand.is_narrow()) continue;
            // These types are padded in L0 when they are turned, and have to fit twice even so.
            const Count outer = ceil_to(block.outer[side], operand.is_narrow() && operand.is_outer_contiguous ? 2 : 1);
            if (2 * outer * ceil_to(block.k, product_.k_unit(side)) * kFractalBytes > operand.l0_bytes) return false;
        }
        return in_l1 <= product_.l1_bytes;
    }

    RatedBlock rate(const Box& block) const {
        Pair reread;
        Count load_cycles = 0;
        bool one_stays = false;
        for (int side : kSides) {
            reread[side] = share_.outer[side] * ceil_div(share_.outer[other(side)], block.outer[other(side)]);
            load_cycles += std::max(kLeastLoadCycles, block.outer[side] * block.k * kLoadCycles[side]);
            if (share_.outer[side] * share_.k * kFractalBytes <= product_.operands[side].l0_bytes) one_stays = true;
        }
        const auto [m, n] = share_.outer;
        Count reads = reread[kA] + reread[kB];
        if (block.k >= share_.k) reads = std::min(m + reread[kB], n + reread[kA]);
        if (one_stays) reads = m + n;
        return {block, reads, load_instructions(block), load_cycles < block.volume()};
    }

    const Product& product_;
    const Box share_;
    Count area_;  // the fractals that L0C holds
    Pair room_;   // and that one buffer of L0A and of L0B does
};

}  // namespace

std::optional<Box> choose_base(const Product& product, const Box& share) {
    const BlockSearch search(product, share);
    std::optional<Box> base = search.run(kB);
    if (!base) base = search.run(kA);
    if (base && product.request.is_sparse) base->k = sparse_depth(base->k);
    return base;
}

Count load_instructions(const Box& base) {
    return (base.k == 1 ? 1 : base.outer[kA]) + (base.outer[kB] == 1 ? 1 : base.k);
}

// One fractal of a sparse B goes with two of A.
Count sparse_depth(Count k) { return std::max<Count>(2, floor_to(k, 2)); }

}  // namespace ascend_emu::tiler
