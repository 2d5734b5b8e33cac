// Chooses how much of A and B is in L1 at a time. That gives stepM and stepN, and so the order of a core's blocks.
#include "product.h"

namespace ascend_emu::tiler {
namespace {

// A window that is only passing through L1 need not be deeper than about this many loads to L0.
constexpr Count kLoadsPerWindow = 32;
// A sparse B keeps half of its elements, and an index of two bits for each.
constexpr Count kSparseFractalBytes = kFractalBytes * 5 / 8;

struct RatedWindows {
    Windows windows;
    Count reads;  // strips of A and B that the core brings from GM

    Count blocks() const { return windows[kA].blocks + windows[kB].blocks; }
};

class WindowSearch {
public:
    WindowSearch(const Product& product, const Split& split, const Box& base)
        : product_(product), share_(split.share), base_(base), k_parts_(split.parts.k) {}

    // Of two equal plans, the one that keeps more in L1 wins.
    std::optional<Windows> run() const {
        std::optional<RatedWindows> best;
        for (const std::optional<RatedWindows>& next : {keep_neither(), keep(kA), keep(kB), keep_both()}) {
            if (!next) continue;
            if (!best || next->reads < best->reads || (next->reads == best->reads && next->blocks() >= best->blocks()))
                best = next;
        }
        if (!best) return std::nullopt;
        return best->windows;
    }

private:
    const Operand& operand(int side) const { return product_.operands[side]; }
    Count blocks(int side) const { return ceil_div(share_.outer[side], base_.outer[side]); }
    Count k_blocks() const { return ceil_div(share_.k, base_.k); }
    Count strips(int side) const { return operand(side).is_in_l1 ? 0 : share_.outer[side]; }
    Window whole(int side) const { return {blocks(side), k_blocks() * base_.k, 1}; }

    // The bytes of a window for each fractal along K, and in all.
    Count slice_bytes(int side, const Window& window) const {
        return window.blocks * base_.outer[side] * window.buffers * kFractalBytes;
    }
    Count bytes(int side, const Window& window) const {
        return slice_bytes(side, window) * ceil_to(window.k, product_.k_unit(side));
    }
    Count bias_bytes(const Window& of_b) const {
        return of_b.blocks * base_.outer[kB] * kRows * of_b.buffers * product_.bias_bytes;
    }
    Count column_bytes(const Window& of_b) const {
        return bias_bytes(of_b) + of_b.blocks * base_.outer[kB] * kRows * product_.scale_bytes;
    }

    // Float, and int8 that has to be turned, count double here.
    bool fits(const Windows& windows) const {
        Count used = column_bytes(windows[kB]);
        for (int side : kSides) {
            const Operand& own = operand(side);
            if (own.is_in_l1) continue;
            Count size = bytes(side, windows[side]);
            if (side == kB && product_.request.is_sparse) size = size / kFractalBytes * kSparseFractalBytes;
            used += own.is_float() || (own.bits == 8 && own.is_outer_contiguous) ? 2 * size : size;
        }
        return used <= product_.l1_bytes;
    }

    // An ND operand is kept only if that covers all of K, even the part that SetSingleShape left out.
    bool may_keep() const {
        const MatmulRequest& request = product_.request;
        if (request.a.format != CubeFormat::ND || request.b.format != CubeFormat::ND) return true;
        return ceil_div(product_.whole_k, product_.c0) <= k_parts_ * k_blocks() * base_.k;
    }

    Count enough_k_blocks(int side) const {
        return std::max(kLoadsPerWindow / load_instructions(base_),
                        ceil_div(kLoadsPerWindow, base_.outer[side] * base_.k));
    }
    // Returns a depth up to `fractals`, of at least `least` and at most `most` blocks, that divides the share evenly.
    Count even_depth(Count fractals, Count least, Count most) const {
        const Count count = std::max(least, std::min(std::min(fractals, share_.k) / base_.k, most));
        return divisor_up_to(k_blocks(), count) * base_.k;
    }
    Count depth_in(Count room, int side, const Window& window, Count least) const {
        const Count fractals = floor_to(room / slice_bytes(side, window), product_.k_unit(side));
        return even_depth(fractals, least, enough_k_blocks(side));
    }
    // Returns how many blocks like `one` fit in `room` and divide the share evenly.
    Count width_in(Count room, int side, const Window& one, Count bias_fractals) const {
        const Count bias = side == kB ? bias_fractals * base_.outer[kB] * kFractalBytes : 0;
        return divisor_up_to(blocks(side), room / (bytes(side, one) + bias));
    }

    std::optional<RatedWindows> keep_both() const {
        const Windows windows = {whole(kA), whole(kB)};
        if (!may_keep() || !fits(windows)) return std::nullopt;
        return RatedWindows{windows, strips(kA) + strips(kB)};
    }

    // The other operand passes through the rest of L1. The vendor does not try this when it is given no UB.
    std::optional<RatedWindows> keep(int kept) const {
        const int passing = other(kept);
        Windows windows;
        windows[kept] = whole(kept);
        Window& window = windows[passing] = {1, base_.k, 1};
        if (operand(passing).is_in_l1 || product_.request.room.ub == 0 || !may_keep() || !fits(windows))
            return std::nullopt;
        window.buffers = 2;
        if (!fits(windows)) window.buffers = 1;

        const Count room = product_.l1_bytes - (operand(kept).is_in_l1 ? 0 : bytes(kept, windows[kept]));
        window.k = depth_in(room - column_bytes(windows[kB]), passing, window, 0);
        const bool spans_k = window.k == share_.k;
        if (spans_k) {
            const Count bias = kept == kB ? bias_bytes(windows[kB]) : 0;
            window.blocks = width_in(room - bias, passing, window, product_.request.has_bias ? 1 : 0);
            if (window.blocks * base_.outer[passing] >= share_.outer[passing]) window.buffers = 1;
        }
        if (window.k == 0 || window.blocks == 0) return std::nullopt;
        return RatedWindows{windows, strips(kept) + share_.outer[passing] * (spans_k ? 1 : blocks(kept))};
    }

    std::optional<RatedWindows> keep_neither() const {
        if (operand(kA).is_in_l1 || operand(kB).is_in_l1) return std::nullopt;
        Windows windows = {Window{1, base_.k, 2}, Window{1, base_.k, 2}};
        // The buffers are judged with two fractals of B along K if all of K would fit, and with a block otherwise.
        Windows trial = {windows[kA], Window{1, 2, 2}};
        const bool is_tight =
            share_.outer[kA] != base_.outer[kA] && share_.k > base_.k && !fits({windows[kA], Window{1, share_.k, 2}});
        if (is_tight) trial = windows;
        for (int side : {kB, kA}) {
            if (!fits(trial)) windows[side].buffers = trial[side].buffers = 1;
        }
        if (base_.k != share_.k) deepen(windows);
        if (windows[kA].k == 0) return std::nullopt;

        const Windows a_first = widen(windows, kA), b_first = widen(windows, kB);
        const auto rereads = [&](int side, const Windows& with) {
            const int held = other(side);
            return share_.outer[side] * ceil_div(share_.outer[held], with[held].blocks * base_.outer[held]);
        };
        RatedWindows holding_a = {a_first, strips(kA) + rereads(kB, a_first)};
        RatedWindows holding_b = {b_first, strips(kB) + rereads(kA, b_first)};
        // Only a window that spans K can be wider than one block.
        const bool a_spans = windows[kA].k >= share_.k, b_spans = windows[kB].k >= share_.k;
        if (!a_spans && !b_spans) return RatedWindows{windows, rereads(kA, a_first) + rereads(kB, a_first)};
        if (!b_spans) holding_a.windows[kB].blocks = 1;
        if (!a_spans) holding_b.windows[kA].blocks = 1;
        return !b_spans || (a_spans && holding_a.reads < holding_b.reads) ? holding_a : holding_b;
    }

    // An operand whose rows lie along K gains most from depth, and gets it first.
    void deepen(Windows& windows) const {
        const bool a_gains = !operand(kA).is_outer_contiguous, b_gains = !operand(kB).is_outer_contiguous;
        const Count room = product_.l1_bytes - column_bytes(windows[kB]);
        if (a_gains || b_gains) {
            const int first = a_gains && (!b_gains || base_.outer[kA] > base_.outer[kB]) ? kA : kB;
            const int second = other(first);
            const Count first_slice = slice_bytes(first, windows[first]);
            const Count second_slice = slice_bytes(second, windows[second]) * caution(second);
            windows[first].k = even_depth((room - base_.k * second_slice) / first_slice, 1, k_blocks());
            const Count left = room - windows[first].k * first_slice;
            windows[second].k = even_depth(left / second_slice, 1, enough_k_blocks(second));
        } else if (const Window deep = {1, share_.k, windows[kB].buffers}; fits({windows[kA], deep})) {
            windows[kB] = deep;
            windows[kA].k = depth_in(room - bytes(kB, deep), kA, windows[kA], 1);
        } else {
            const Count slices = slice_bytes(kA, windows[kA]) + slice_bytes(kB, windows[kB]);
            const Count depth = std::min(floor_to(room / slices, base_.k), share_.k);
            const bool padding_overflows = ceil_to(depth, product_.k_unit(kA)) * slices > room;
            const Count most = std::max(enough_k_blocks(kA), enough_k_blocks(kB));
            windows[kA].k = windows[kB].k = even_depth(padding_overflows ? depth - 1 : depth, 0, most);
        }
        // One window has to be a whole number of the other.
        const int deeper = windows[kA].k > windows[kB].k ? kA : kB;
        const Count unit = windows[other(deeper)].k;
        Count& depth = windows[deeper].k;
        if (unit == 0 || depth % unit == 0) return;
        depth = floor_to(depth, unit);
        while (depth > unit && share_.k % depth) depth -= unit;
    }

    // Returns how many times its size the vendor reckons the operand that is deepened second. For types that can need
    // padding, that grows with the depth of the base block.
    Count caution(int side) const {
        const Operand& own = operand(side);
        if (own.is_float()) return side == kB || own.is_transposed ? ceil_to(base_.k, 2) : 1;
        if (!own.is_narrow()) return 1;
        return own.is_outer_contiguous ? base_.k * product_.c0 / kRows : side == kA ? base_.k : 1;
    }

    // Gives `first` as many blocks as fit beside one of the other operand, and that one the rest.
    Windows widen(Windows windows, int first) const {
        const Count bias_fractals = product_.request.has_bias ? ceil_div(product_.bias_bytes, 2) : 0;
        const Count bias = bias_fractals * base_.outer[kB] * kRowBytes * windows[kB].buffers;
        const Count scales = base_.outer[kB] * kRows * product_.scale_bytes;
        for (int side : {first, other(first)}) {
            Window beside = windows[other(side)];
            Count biases = 1;
            if (first == kB && side == kA) {
                beside.k = share_.k;
                biases = beside.blocks;
            }
            const Count room = product_.l1_bytes - bytes(other(side), beside) - biases * bias - scales;
            windows[side].blocks = std::max<Count>(1, width_in(room, side, windows[side], bias_fractals));
        }
        return windows;
    }

    const Product& product_;
    const Box share_, base_;
    const Count k_parts_;
};

}  // namespace

std::optional<Windows> choose_windows(const Product& product, const Split& split, const Box& base) {
    return WindowSearch(product, split, base).run();
}

}  // namespace ascend_emu::tiler
