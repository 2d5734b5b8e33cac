// The lanes of a register that a mask enables.
#pragma once

#include "../core/step.h"

namespace ascend_emu {

// Returns a word of a mask that enables every element of this width, up to 8 bytes.
constexpr uint64_t every_element(uint32_t width) { return ~uint64_t{0} / ((uint64_t{1} << width) - 1); }

// `count` elements, which obey the bits `first`, `first + step` and so on. A null mask enables all.
class ActiveLanes {
public:
    __attribute__((always_inline)) ActiveLanes(const Predicate* mask, uint32_t first, uint32_t step, uint32_t count)
        : mask_(mask), first_(first), step_(step), count_(count), prefix_(count), extent_(count) {
        if (mask && !enables_a_whole_register()) measure();
    }

    bool operator[](uint32_t lane) const {
        return lane < prefix_ || (lane < extent_ && (*mask_)[first_ + lane * step_]);
    }
    bool all() const { return prefix_ == count_; }
    bool is_prefix() const { return prefix_ == extent_; }
    uint32_t count() const { return count_; }
    // Returns one more than the highest active lane.
    uint32_t extent() const { return extent_; }

    // Returns a bit for each of the 128 lanes from `lane` on.
    LaneMask bits_from(uint32_t lane) const {
        if (is_prefix()) return first_lanes(prefix_ > lane ? prefix_ - lane : 0);
        LaneMask bits = 0;
        for (uint32_t i = lane; i < extent_ && i < lane + kMaxLanes; ++i) bits |= LaneMask{(*this)[i]} << (i - lane);
        return bits;
    }

    // Calls visit(first lane, lanes) for each run of lanes that are active, or else for each that is not.
    template <typename Visit>
    void for_each_run(bool active, Visit visit) const {
        if (is_prefix()) {
            if (active ? prefix_ : count_ - prefix_) active ? visit(0, prefix_) : visit(prefix_, count_ - prefix_);
            return;
        }
        for (uint32_t lane = 0; lane < count_; ++lane) {
            const uint32_t first = lane;
            while (lane < count_ && (*this)[lane] == active) ++lane;
            if (lane > first) visit(first, lane - first);
        }
    }

private:
    __attribute__((always_inline)) bool enables_a_whole_register() const {
        constexpr uint64_t kWanted[] = {0,
                                        every_element(1),
                                        every_element(2),
                                        ~uint64_t{0},
                                        every_element(4),
                                        ~uint64_t{0},
                                        ~uint64_t{0},
                                        ~uint64_t{0},
                                        every_element(8)};
        const uint64_t wanted = step_ <= 8 ? kWanted[step_] << (first_ & (step_ - 1)) : ~uint64_t{0};
        return (mask_->words[0] & mask_->words[1] & mask_->words[2] & mask_->words[3] & wanted) == wanted;
    }

    // Tells whether the enabled lanes are the first ones, as those of a count are. That takes no loop over lanes.
    bool measure_prefix() {
        if (step_ == 0 || step_ > 8 || step_ & (step_ - 1) || first_ >= step_) return false;
        const uint64_t wanted = every_element(step_) << first_;
        uint32_t lanes = 0;
        bool has_ended = false;
        for (const uint64_t word : mask_->words) {
            const uint64_t on = word & wanted, off = ~word & wanted;
            if (on && (has_ended || (off && on > (off & -off)))) return false;
            if (!has_ended) lanes += (off ? __builtin_ctzll(off) : 64) >> __builtin_ctz(step_);
            has_ended |= off != 0;
        }
        prefix_ = extent_ = std::min(lanes, count_);
        return true;
    }

    void measure() {
        if (measure_prefix()) return;
        prefix_ = extent_ = 0;
        for (uint32_t lane = 0; lane < count_; ++lane) {
            if (!(*mask_)[first_ + lane * step_]) continue;
            prefix_ += prefix_ == lane;
            extent_ = lane + 1;
        }
    }

    const Predicate* mask_;
    uint32_t first_, step_, count_, prefix_, extent_;
};

}  // namespace ascend_emu
