// What a high-level call does to the UB around its result.
// We compute in hidden memory, where the device works in the scratch and often in the destination. So that a kernel
// goes wrong here when it would there, each call states the bytes that the device overwrites, and which of its
// tensors may share a place. The vendor's pages forbid nearly all sharing, but its sequences survive much of it.
// All this is known only of A2. Ascend 950 works in registers, and gets no footprint.
#pragma once

#include <initializer_list>

#include "../basic/sequence.h"
#include "ascend_emu/scratch_sizes.h"

namespace ascend_emu {

// Bytes of one memory, in `runs` runs that start `step` apart.
struct ByteRange {
    Operand start;
    uint64_t bytes = 0;
    uint64_t step = 0;
    uint32_t runs = 1;

    uint64_t begin(uint32_t run = 0) const { return start.address + run * step; }
    bool overlaps(const ByteRange& other) const {
        if (bytes == 0 || other.bytes == 0 || start.space != other.start.space) return false;
        for (uint32_t run = 0; run < runs; ++run) {
            if (begin(run) < other.begin() + other.bytes && other.begin() < begin(run) + bytes) return true;
        }
        return false;
    }
};

// A scalar lies in no tensor, and so has no bytes.
inline ByteRange elements(const Operand& start, uint64_t count) {
    return {start, start.splat ? 0 : bytes_of(start.type, count)};
}

inline void clobber_between(const Sequence& sequence, Operand place, uint64_t begin, uint64_t end) {
    place.address = begin;
    if (begin < end && !kOn950) sequence.clobber(place, end - begin);
}

inline void clobber(const Sequence& sequence, const ByteRange& range, const ByteRange& spared = {}) {
    const bool is_solid = range.step <= range.bytes && range.runs;
    const uint64_t bytes = is_solid ? (range.runs - 1) * range.step + range.bytes : range.bytes;
    for (uint32_t run = 0; run < (is_solid ? 1 : range.runs); ++run) {
        const uint64_t begin = range.begin(run), end = begin + bytes;
        clobber_between(sequence, range.start, begin, min(end, spared.begin()));
        clobber_between(sequence, range.start, max(begin, spared.begin() + spared.bytes), end);
    }
}

// The overlaps that a call's sequence survives.
enum Survives : uint32_t {
    kNoOverlap = 0,
    kOnFirst = 1,   // dst starts at or before the first source
    kOnOthers = 2,  // the same, for its other sources
    kInPlace = kOnFirst | kOnOthers,
    kAnywhere = kInPlace | 4,  // dst is written only after all has been read
    kScratchOnSource = 8,      // the two start at the same byte
    kScratchOnDst = 16,        // the scratch starts at or after dst
    kStaged = kAnywhere | kScratchOnDst,
};

// What is left of that when a call takes several rounds, each of which reuses the scratch.
constexpr uint32_t in_rounds(uint32_t survives, bool has_several) {
    return has_several ? survives & kInPlace : survives;
}

// What one call overwrites beside its result. It is made before the call computes, and finished after.
class Footprint {
public:
    Footprint(const Sequence& sequence, uint32_t survives, const ByteRange& work, const ByteRange& dst,
              std::initializer_list<ByteRange> sources)
        : sequence_(sequence), work_(work), dst_(dst) {
        if (kOn950) return;
        for (const ByteRange& source : sources) {
            if (work.overlaps(source) && !(survives & kScratchOnSource && work.begin() == source.begin())) {
                overlapped(sequence.api(), "scratch", "source");
                clobber(sequence, work);
            }
            const bool in_place = survives & (&source == sources.begin() ? kOnFirst : kOnOthers);
            const bool is_safe = (survives & kAnywhere) == kAnywhere || (in_place && dst.begin() <= source.begin());
            if (is_safe || !dst.overlaps(source)) continue;
            overlapped(sequence.api(), "destination", "source");
            loses_source_ = true;
        }
        spares_dst_ = survives & kScratchOnDst && work.start.space == dst.start.space && work.begin() >= dst.begin();
        if (!spares_dst_ && work.overlaps(dst)) overlapped(sequence.api(), "scratch", "destination");
    }

    void finish() const {
        if (kOn950) return;
        clobber(sequence_, work_, spares_dst_ ? dst_ : ByteRange{});
        if (loses_source_) clobber(sequence_, dst_);
    }

private:
    const Sequence& sequence_;
    ByteRange work_, dst_;
    bool spares_dst_ = false, loses_source_ = false;
};

// On the device the number of elements in a round is then 0, and the call divides by it or never ends.
[[noreturn]] inline void lacks_scratch(const Sequence& sequence, uint32_t given, uint32_t needed) {
    char what[200];
    __builtin_snprintf(what, sizeof(what),
                       "way to run %s in %u bytes of scratch: it needs %u or more, in its scratch tensor and its "
                       "tiling or else in the UB above the last buffer",
                       sequence.api(), given, needed);
    refuse(what);
}

// Some calls set lane bits without setting the mode, so that in counter mode the bits are taken for a count.
inline void require_normal_mask(const Sequence& sequence) {
    if (kOn950 || !setting_of(Setting::CounterMask)) return;
    char what[100];
    __builtin_snprintf(what, sizeof(what), "way to run this %s in counter mode: call SetMaskNorm first",
                       sequence.api());
    refuse(what);
}

// How a lane-by-lane call shares out its scratch: in equal parts, each with a value for every element of a round.
struct ScratchPlan {
    uint32_t parts = 0;
    uint32_t survives = kInPlace;
    uint32_t value_bytes = sizeof(float);
    uint32_t written = parts;
    uint32_t granule = 32;   // a round's elements are a multiple of this
    uint32_t reserved = 0;   // bytes ahead of the parts
    bool is_packed = false;  // a short round's parts lie side by side

    constexpr ScratchPlan of_bytes(uint32_t bytes) const { return with(&ScratchPlan::value_bytes, bytes); }
    constexpr ScratchPlan writing(uint32_t count) const { return with(&ScratchPlan::written, count); }
    constexpr ScratchPlan in_multiples_of(uint32_t count) const { return with(&ScratchPlan::granule, count); }
    constexpr ScratchPlan after(uint32_t bytes) const { return with(&ScratchPlan::reserved, bytes); }
    constexpr ScratchPlan packed() const { return with(&ScratchPlan::is_packed, true); }

    uint32_t round(const Sequence& sequence, const Scratch& scratch) const {
        if (kOn950) return kUbBytes;
        const uint32_t least = reserved + parts * value_bytes * granule;
        if (scratch.bytes < least) lacks_scratch(sequence, scratch.bytes, least);
        return round_down((scratch.bytes - reserved) / value_bytes / parts, granule);
    }

    Footprint footprint(const Sequence& sequence, const Scratch& scratch, uint32_t count, const Operand& dst,
                        const Operand& a, const Operand& b = {}) const {
        const uint32_t most = parts ? round(sequence, scratch) : count, used = min(count, most);
        if (count > most && most * value_bytes % kBlockBytes)
            refuse("way to work in rounds on a scratch that is not a whole number of 32-byte blocks");
        const uint64_t pitch = value_bytes * (is_packed ? round_up(used, granule) : most);
        ByteRange work{scratch.place, written ? used * value_bytes : 0, pitch, written};
        work.start.address += reserved;
        // One part covers no more of the source than the first round has read.
        const uint32_t on_source = parts == 1 ? survives & kScratchOnSource : 0;
        return {sequence,
                in_rounds(survives, count > most) | on_source,
                work,
                elements(dst, count),
                {elements(a, count), elements(b, count)}};
    }

private:
    template <typename Field>
    constexpr ScratchPlan with(Field ScratchPlan::* field, Field value) const {
        ScratchPlan changed = *this;
        changed.*field = value;
        return changed;
    }
};

// A half is widened into the scratch and narrowed into dst at the very end.
constexpr ScratchPlan via_float(uint32_t parts, uint32_t also_survives = 0) { return {parts, kStaged | also_survives}; }

template <typename T>
constexpr ScratchPlan plan_for(const ScratchPlan& for_float, const ScratchPlan& for_half) {
    return sizeof(T) == 4 ? for_float : for_half;
}

}  // namespace ascend_emu
