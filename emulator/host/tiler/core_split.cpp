// Divides a product among cores so that each runs few base blocks, and says how large a core's share is.
#include <cmath>
#include <limits>
#include <set>

#include "product.h"

namespace ascend_emu::tiler {
namespace {

// The block that splits are judged with has at most this many fractals across, in L0C, and in each of L0A and L0B.
constexpr Count kTypicalWidth = 16, kTypicalArea = 128, kTypicalOperand = 64;
// Rows of this many fractals are long enough to be copied efficiently.
constexpr Count kLongRow = 16;
// A product that fits L0 whole is cut only into pieces of this many fractals.
constexpr Count kTinyPiece = 32;
// The divisors of a length that could be a base block's side, and those that could be a window's.
constexpr Count kBlockDivisors = 64, kWindowDivisors = 128;
// A length up to this is one block, and needs no divisors.
constexpr Count kOneBlock = 8;
constexpr Count kLargestRoundLength = 2048;

// The vendor keeps some sizes in an int32, and shapes in common use overflow it.
Count wrapped(Count size) { return static_cast<int32_t>(size); }

// Returns the power of two toward which an awkward length is padded. The vendor sends 16 itself to the largest.
Count round_length(Count length) {
    if (length < kRows) return length;
    if (length == kRows) return kLargestRoundLength;
    Count power = kRows;
    while (power < length && power < kLargestRoundLength) power *= 2;
    return power;
}

Count count_divisors(Count whole, Count above, Count limit) {
    Count found = 0;
    for (Count divisor = above + 1; divisor <= limit; ++divisor) {
        if (whole % divisor == 0) ++found;
    }
    return found;
}

// Returns in how many ways the most divisible divisor in that range can be cut again.
Count ways_to_nest(Count whole, Count above, Count limit) {
    Count most = 0;
    for (Count divisor = above + 1; divisor <= limit; ++divisor) {
        if (whole % divisor == 0) most = std::max(most, count_divisors(divisor, 0, divisor));
    }
    return most;
}

// Two ways are what a prime has. A long axis needs more than that on each of two levels.
bool has_enough_ways(Count length, Count for_blocks, Count for_windows) {
    return for_blocks > 2 && (length <= kWindowDivisors || for_blocks + for_windows > 4);
}

// Returns a core's share, moved toward its share of `round` until base blocks can divide it.
Count divisible_share(Count length, Count round, Count parts) {
    const Count goal = ceil_div(round, parts);
    Count share = ceil_div(length, parts);
    while (share != goal && share > kOneBlock &&
           !has_enough_ways(share, ways_to_nest(share, 0, kBlockDivisors),
                            ways_to_nest(share, kBlockDivisors, kWindowDivisors)))
        share += share < goal ? 1 : -1;
    return share;
}

Box whole_box(const Product& product) {
    return {{product.operands[kA].fractals(), product.operands[kB].fractals()}, product.k_fractals()};
}

// Returns the lengths whose divisors are worth trying besides the true ones'. If K is split, only K has one.
Box round_box(const Product& product) {
    Box box = whole_box(product);
    if (!product.request.may_split_k) return {{round_length(box.outer[kA]), round_length(box.outer[kB])}, box.k};
    const Count small = count_divisors(box.k, 0, kBlockDivisors);
    const Count large = count_divisors(box.k, kBlockDivisors, kWindowDivisors);
    if (box.k > kBlockDivisors && !has_enough_ways(box.k, small, large)) box.k = round_length(box.k) / 2;
    return box;
}

Box parts_for(const Box& whole, const Box& share) {
    return {{ceil_div(whole.outer[kA], share.outer[kA]), ceil_div(whole.outer[kB], share.outer[kB])},
            ceil_div(whole.k, share.k)};
}

Box block_of(Count m, Count n, const Box& share) {
    return {{m, n}, std::min(share.k, kTypicalOperand / std::max(m, n))};
}

Box typical_block(const Box& share) {
    const Count n = std::min(kTypicalWidth, share.outer[kB]);
    return block_of(std::min({kTypicalWidth, share.outer[kA], kTypicalArea / n}), n, share);
}

// Returns the typical block, grown where a thin share leaves room in L0C.
Box filled_block(const Box& share) {
    const auto beside = [&](int side, Count across) {
        return std::min({share.outer[side], kTypicalArea / across, kTypicalOperand});
    };
    const Count n = beside(kB, beside(kA, std::min(kTypicalWidth, share.outer[kB])));
    return block_of(beside(kA, n), n, share);
}

// Returns how many strips of A and B all the cores read from GM. A strip is one fractal wide and spans a share of K.
Count strips_read(const Product& product, const Box& parts, const Box& share, Count strip_bytes) {
    const Pair whole = whole_box(product).outer;
    const Box block = typical_block(share);
    const Count l1 = product.l1_bytes;
    const auto read_once = [&](int side) { return whole[side] * parts.outer[other(side)]; };
    const auto read_for_each = [&](int side, Count held) { return whole[side] * ceil_div(whole[other(side)], held); };

    for (int side : kSides) {
        const Count passing = std::min(share.outer[other(side)], 2 * block.outer[other(side)]);
        if ((share.outer[side] + passing) * strip_bytes <= l1) return read_once(kA) + read_once(kB);
    }
    // No operand stays whole beside strips of the other. One may still keep some strips while blocks go past them.
    const auto fits_beside_blocks = [&](int kept, Count strips) {
        return wrapped(strips * strip_bytes + 2 * block.outer[other(kept)] * block.k * kFractalBytes) <= l1;
    };
    const auto read_keeping = [&](int kept) {
        const Count own = 2 * block.outer[kept] * strip_bytes;
        const Count spare = l1 - 2 * block.outer[other(kept)] * strip_bytes;
        return read_once(kept) +
               read_for_each(other(kept), block.outer[kept] * (spare >= own ? ceil_div(spare, own) : 1));
    };
    const bool can_keep_a = fits_beside_blocks(kA, 2 * block.outer[kA]);
    const bool can_keep_b = fits_beside_blocks(kB, 2 * block.outer[kB]);
    if (!can_keep_a && !can_keep_b) return read_for_each(kA, block.outer[kB]) + read_for_each(kB, block.outer[kA]);
    if (!can_keep_a && !fits_beside_blocks(kA, share.outer[kA])) return read_keeping(kB);
    // The vendor also takes B to fit if all that is read of it does, which in a large product it does by overflowing.
    if (!can_keep_b && !fits_beside_blocks(kB, read_for_each(kB, block.outer[kA]))) return read_keeping(kA);
    return std::min(read_keeping(kA), read_keeping(kB));
}

struct RatedSplit {
    Box parts;
    Count blocks = std::numeric_limits<Count>::max();
    Count reads = std::numeric_limits<Count>::max();
    bool cuts_rows_short = false;  // rows that were long before the split
    bool has_long_rows = false;
};

// Returns nothing if B is to be in L1 and a core's share of it cannot be.
std::optional<RatedSplit> rate_split(const Product& product, const Box& parts, const Box& round) {
    const Box whole = whole_box(product);
    Box share = parts_for(whole, parts);
    // A share of K that has been rounded down is judged at twice its size.
    share.k = round.k == whole.k ? whole.k / parts.k : round.k / parts.k * 2;
    if (product.operands[kB].is_in_l1) {
        const Box block = typical_block(share);
        const Count unit = std::max<Count>(1, ceil_div(product.request.share_unit.n, kRows));
        const Count bias = ceil_to(share.outer[kB], unit) * kRows * product.bias_bytes;
        const Count needed = room_for_b_in_l1(product, share) + block.outer[kA] * block.k * kFractalBytes + bias;
        if (share.outer[kB] < unit || needed > product.l1_bytes) return std::nullopt;
    }

    RatedSplit rated{parts};
    rated.blocks = parts_for(share, filled_block(share)).volume();
    rated.reads = strips_read(product, parts, share, whole.k / parts.k * kFractalBytes);
    if (product.request.may_split_k) rated.reads *= share.k;
    rated.has_long_rows = parts.volume() > 1;
    for (int side : kSides) {
        if (!product.operands[side].is_outer_contiguous || share.outer[side] >= kLongRow) continue;
        rated.has_long_rows = false;
        if (whole.outer[side] >= kLongRow) rated.cuts_rows_short = true;
    }
    return rated;
}

// This is no ordering, so the result depends on the sequence in which splits are met.
bool displaces(const Product& product, const RatedSplit& next, const RatedSplit& held) {
    if (product.operands[kA].is_outer_contiguous || product.operands[kB].is_outer_contiguous) {
        if (held.has_long_rows && next.cuts_rows_short) return false;
        if (!held.has_long_rows && !next.cuts_rows_short) return true;
    }
    if (next.blocks < held.blocks) return true;
    if (next.parts.volume() != held.parts.volume())
        return next.blocks == held.blocks && next.parts.volume() > held.parts.volume();
    return next.reads < held.reads || (next.reads == held.reads && next.parts.k < held.parts.k);
}

std::set<Count> even_cuts(Count length, Count round, Count cores, Count most) {
    std::set<Count> cuts;
    for (Count parts = 1; parts <= most; ++parts) {
        if (length % parts == 0 || round % parts == 0 || cores % parts == 0) cuts.insert(parts);
    }
    return cuts;
}

std::optional<Box> best_parts(const Product& product, const Box& round) {
    const Box whole = whole_box(product);
    const Count cores = product.cores;
    std::array<std::set<Count>, 2> cuts;
    // Besides the cuts that come out even, try those nearest to square shares.
    const float square = std::sqrt(static_cast<float>(whole.outer[kA]) / whole.outer[kB] * cores);
    const Pair near_square = {static_cast<Count>(std::ceil(square)), static_cast<Count>(std::ceil(cores / square))};
    for (int side : kSides) {
        cuts[side] = even_cuts(whole.outer[side], round.outer[side], cores, std::min(cores, whole.outer[side]));
        cuts[side].insert({near_square[side], std::max<Count>(1, cores / near_square[other(side)])});
    }
    const std::set<Count> k_cuts = even_cuts(whole.k, round.k, cores, product.request.may_split_k ? cores : 1);

    RatedSplit best;
    bool is_found = false;
    for (Count n : cuts[kB]) {
        for (Count m : cuts[kA]) {
            for (Count k : k_cuts) {
                if (m * n * k > cores) break;
                const std::optional<RatedSplit> rated = rate_split(product, {{m, n}, k}, round);
                if (!rated || !displaces(product, *rated, best)) continue;
                best = *rated;
                is_found = true;
            }
        }
    }
    if (!is_found) return std::nullopt;
    return best.parts;
}

// Returns the share of a product that has no more fractals of C than there are cores, and that fits L0 whole.
std::optional<Box> tiny_share(const Product& product, const Box& round) {
    const Box whole = whole_box(product);
    const MatmulRequest& request = product.request;
    if (whole.outer[kA] * whole.outer[kB] > std::min<Count>(product.cores, request.room.l0c / kSumFractalBytes))
        return std::nullopt;
    Box share = whole;
    for (int side : kSides) {
        const Count length = whole.outer[side];
        if (length * whole.k * kFractalBytes > request.room.l0a) return std::nullopt;
        if (request.may_split_k && length > kTinyPiece && length % kTinyPiece) return std::nullopt;
        share.outer[side] = std::min(length, kTinyPiece);
    }
    if (!request.may_split_k || whole.k <= kTinyPiece) return share;
    for (Count parts = 2; parts <= product.cores; ++parts) {
        if (whole.k % parts == 0) return Box{share.outer, ceil_div(round.k, parts)};
    }
    return share;
}

}  // namespace

std::optional<Split> split_by_blocks(const Product& product) {
    const Box whole = whole_box(product);
    if (product.cores == 1) {
        const auto padded = [](Count length) { return divisible_share(length, round_length(length), 1); };
        return Split{{}, {{padded(whole.outer[kA]), padded(whole.outer[kB])}, padded(whole.k)}};
    }
    const Box round = round_box(product);
    std::optional<Box> share = tiny_share(product, round);
    if (!share) {
        const std::optional<Box> parts = best_parts(product, round);
        if (!parts) return std::nullopt;
        share = Box{{}, ceil_div(whole.k % parts->k ? round.k : whole.k, parts->k)};
        for (int side : kSides)
            share->outer[side] = divisible_share(whole.outer[side], round.outer[side], parts->outer[side]);
        if (parts_for(whole, *share).volume() > product.cores) share = parts_for(whole, *parts);
    }
    return Split{parts_for(whole, *share), *share};
}

// Returns the bytes that are set aside for two buffers of a B that the kernel itself brings to L1.
Count room_for_b_in_l1(const Product& product, const Box& share) {
    const Count unit = std::max<Count>(1, ceil_div(product.request.share_unit.n, kRows));
    return 2 * ceil_to(share.outer[kB], unit) * share.k * kFractalBytes;
}

// Returns a share in whole bursts, or 0 if that would leave the last core without work. All are in elements.
Count burst_share(Count length, Count parts, Count burst) {
    if (parts == 1) return length;
    const Count share = ceil_to(ceil_div(length, parts), burst);
    return share < ceil_div(length, parts - 1) ? share : 0;
}

// What is divided among several cores is the length in whole fractals, so shares can add up to more than the matrix.
Box share_in_elements(const Product& product, const Box& parts) {
    const auto& [a, b] = product.operands;
    const MatmulRequest& request = product.request;
    Box share = {{ceil_div(a.length, parts.outer[kA]), ceil_div(b.length, parts.outer[kB])},
                 ceil_div(product.k, parts.k)};
    if (product.cores == 1) return share;

    // A store to GM counts as two loads.
    const auto [m, n] = share.outer;
    const Count loaded = wrapped(n * share.k * a.bits) + wrapped(m * share.k * b.bits);
    const bool is_mostly_output = 2 * wrapped(m * n) * matmul_type_bits(request.c.type) > loaded;
    const bool minds_bursts = is_open(product) || a.is_nz || b.is_nz;
    for (int side : kSides) {
        const Operand& operand = product.operands[side];
        const bool cuts_rows = operand.is_outer_contiguous || (side == kB && is_mostly_output);
        const Count length = operand.fractals() * kRows;
        const Count in_bursts = burst_share(length, parts.outer[side], operand.burst());
        const bool wants_bursts = (minds_bursts && cuts_rows) || request.c.format == CubeFormat::NZ;
        share.outer[side] = wants_bursts && in_bursts ? in_bursts : ceil_div(length, parts.outer[side]);
    }
    if (request.may_split_k) share.k = ceil_div(product.k_fractals(), parts.k) * product.c0;
    return share;
}

}  // namespace ascend_emu::tiler
