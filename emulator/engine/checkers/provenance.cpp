// Says where an element came from. Every flow is logged as ranges, and a query walks the log backwards.
// What the scalar unit stores is put down to the reads just before it, so an answer that rests on that is incomplete.
#include <cmath>
#include <map>
#include <utility>

#include "../shadows/tracker.h"
#include "../units/convert.h"

namespace ascend_emu {
namespace {

constexpr size_t kLogBytes = 96u << 20;
constexpr size_t kMostPendingReads = 1u << 16;
constexpr size_t kMostInputRanges = 4096;
// Scalars that wait in the scalar unit get addresses from here on, which no memory has.
constexpr uint64_t kLatches = uint64_t{1} << 60;

// Disjoint ranges of bytes.
class Ranges {
public:
    void add(uint64_t begin, uint64_t end) {
        auto next = first_reaching(begin - 1);
        for (; next != ends_.end() && next->first <= end; next = ends_.erase(next)) {
            begin = std::min(begin, next->first);
            end = std::max(end, next->second);
        }
        ends_.emplace_hint(next, begin, end);
    }
    // Removes the parts within [begin, end), and calls visit(begin, end) for each.
    template <typename Visit>
    void take(uint64_t begin, uint64_t end, Visit visit) {
        for (auto next = first_reaching(begin); next != ends_.end() && next->first < end;) {
            const auto [low, high] = *next;
            next = ends_.erase(next);
            if (low < begin) ends_.emplace(low, begin);
            if (high > end) ends_.emplace(end, high);
            visit(std::max(low, begin), std::min(high, end));
        }
    }
    const std::map<uint64_t, uint64_t>& all() const { return ends_; }

private:
    std::map<uint64_t, uint64_t>::iterator first_reaching(uint64_t address) {
        auto next = ends_.upper_bound(address);
        return next != ends_.begin() && std::prev(next)->second > address ? std::prev(next) : next;
    }

    std::map<uint64_t, uint64_t> ends_;
};

class Provenance : public Tracker {
public:
    // Memory that is reserved and never touched costs nothing, and the logs then need not move as they grow.
    Provenance() {
        entries_.reserve(kLogBytes / sizeof(Entry) + 1);
        sources_.reserve(kLogBytes / sizeof(Source) + kMostPendingReads + 2);
        wants_every_scalar = true;
    }

    void on_flow(const Actor& actor, const Flow& flow) override {
        latch_reads();
        if (flow.kind == Flow::Part) return gather(flow.from[0]);
        if (flow.kind == Flow::Fold) {
            append(actor, flow.to.address(), flow.to.bytes(), 1, gathered_.data(), gathered_.size(), false);
            return gathered_.clear();
        }
        // Lanes of less than a byte are taken a byte at a time.
        const uint32_t per_unit = std::max(1u, 8 / bits_in(flow.to.type));
        Source sources[4];
        size_t count = 0;
        for (const Span& from : flow.from) {
            if (!from.at) continue;
            const uint32_t bits = bits_in(from.type) * per_unit,
                           bytes = from.count > 1 ? (bits + 7) / 8 : size_of(from.type);
            sources[count++] = {from.address(), from.count > 1 ? static_cast<int32_t>(bits) : 0, bytes};
        }
        if (flow.takes_scalar) {
            if (const uint64_t latch = latch_of(actor, flow.scalar())) sources[count++] = {latch, 0, 1};
        }
        append(actor, flow.to.address(), size_of(flow.to.type), (flow.to.count + per_unit - 1) / per_unit, sources,
               count, false);
    }

    void on_scalar_read(const Actor&, const Span& element, uint64_t) override {
        read_real_ |= is_real(element.type);
        gather(element);
        has_reads_ = true;
    }

    void on_scalar_write(const Actor& actor, const Span& element, uint64_t) override {
        if (!has_reads_ && fresh_latch_) gathered_.push_back({std::exchange(fresh_latch_, 0), 0, 1});
        if (!continues_loop(actor, element))
            append(actor, element.address(), element.bytes(), 1, gathered_.data(), gathered_.size(), true);
        gathered_.clear();
        has_reads_ = read_real_ = false;
    }

    // A fresh tensor is for the host to fill, so a walk that reaches it has found an input.
    void on_forget(const uint8_t* at, uint64_t bytes, Space space) override {
        if (space == Space::GM) return;
        gathered_.clear();
        has_reads_ = read_real_ = false;
        fresh_latch_ = 0;
        append({}, reinterpret_cast<uint64_t>(at), kBlockBytes, bytes / kBlockBytes, nullptr, 0, false);
    }

    // The answer is for the first queried element only.
    void explain(const Query& query, Json& answer) override {
        if (is_full_ || query.count == 0) return;
        Ranges wanted;
        wanted.add(query.addresses[0], query.addresses[0] + query.size);
        Json steps = Json::array(), inputs = Json::array();
        std::map<int64_t, bool> seen;
        size_t source_end = sources_.size();
        bool is_guessed = false;
        for (auto entry = entries_.rbegin(); entry != entries_.rend(); source_end -= entry->sources, ++entry) {
            const auto reached = undo(*entry, source_end, wanted);
            is_guessed |= reached >= 0 && (entry->is_scalar || entry->address >= kLatches);
            if (reached < 0 || !entry->actor.site_key || !seen.emplace(entry->actor.site_key, true).second) continue;
            const Actor& actor = entry->actor;
            Json step = Json::object().add("site", actor.site_key).add("api", actor.api).add("core", actor.core);
            steps.add(step.add("tile", actor.tile + (entry->is_scalar ? reached : 0)));
        }
        size_t listed = 0;
        for (const auto& [begin, end] : wanted.all()) {
            const Allocation owner = allocation_near(begin);
            if (owner.base && listed++ < kMostInputRanges)
                inputs.add(
                    Json::array().add(owner.base).add(static_cast<int64_t>(begin - owner.base)).add(end - begin));
        }
        answer.add("provenance", Json::object()
                                     .add("steps", steps)
                                     .add("inputs", inputs)
                                     .add("complete", !is_guessed && listed <= kMostInputRanges));
    }

private:
    // Unit i of an entry comes from `bytes` bytes at address + i * step_bits / 8.
    struct Source {
        uint64_t address;
        int32_t step_bits;
        uint32_t bytes;
    };
    // `count` units of `size` bytes in a row. Its sources are the next `sources` in their own log.
    struct Entry {
        Actor actor;
        uint64_t address;
        uint32_t size, count, sources;
        bool is_scalar;
    };

    void gather(const Span& span) {
        for (size_t back = 1; back <= std::min<size_t>(gathered_.size(), 4); ++back) {
            Source& known = gathered_[gathered_.size() - back];
            if (span.address() < known.address || span.address() > known.address + known.bytes) continue;
            known.bytes = std::max<uint64_t>(known.bytes, span.address() + span.bytes() - known.address);
            return;
        }
        if (gathered_.size() >= kMostPendingReads) return;
        Source& source = gathered_.emplace_back();
        source.address = span.address();
        source.bytes = span.bytes();
    }

    // Memory may change before a scalar is used, so the reads are pinned down as soon as anything else happens.
    void latch_reads() {
        if (!has_reads_) return;
        if (read_real_) {
            if (fresh_latch_) gathered_.push_back({fresh_latch_, 0, 1});
            next_latch_ += 2;
            fresh_latch_ = next_latch_;
            append({}, fresh_latch_, 1, 1, gathered_.data(), gathered_.size(), false);
        }
        gathered_.clear();
        has_reads_ = read_real_ = false;
    }

    // A site that is given the same scalar as last time is taken to have the same source: for a constant, none.
    uint64_t latch_of(const Actor& actor, float scalar) {
        const auto [known, is_new] = scalars_.try_emplace(actor.site_key, scalar, 0);
        auto& [last, latch] = known->second;
        if (fresh_latch_ && (is_new || last != scalar)) latch = std::exchange(fresh_latch_, 0);
        last = scalar;
        return latch;
    }

    // Tells whether the new units carry on the last entry. A loop of single elements shows its strides with its second.
    bool extend(const Actor& actor, uint64_t address, uint32_t size, uint32_t units, const Source* sources,
                size_t count, bool is_scalar) {
        if (entries_.empty()) return false;
        const Entry& last = entries_.back();
        const uint64_t end = last.address + uint64_t{last.count} * last.size;
        if (address != end || size != last.size || count != last.sources || count > 4 ||
            actor.site_key != last.actor.site_key)
            return false;
        if (actor.core != last.actor.core || actor.tile != last.actor.tile + (is_scalar ? last.count : 0)) return false;
        const auto known = sources_.end() - count;
        const bool is_single = is_scalar || units == 1;
        int32_t steps[4];
        for (size_t i = 0; i < count; ++i) {
            const Source &old = known[i], &next = sources[i];
            const int64_t distance = next.address - old.address;
            steps[i] = is_single && last.count == 1 && std::llabs(distance) < 1 << 27 ? 8 * distance : old.step_bits;
            if (next.bytes != old.bytes || (!is_single && next.step_bits != old.step_bits)) return false;
            if (int64_t{steps[i]} * last.count / 8 != distance) return false;
            if (next.address < end && next.address + next.bytes > last.address) return false;
        }
        for (size_t i = 0; i < count; ++i) known[i].step_bits = steps[i];
        return true;
    }

    // Takes the short way through `extend`, for a loop of scalar stores whose strides are known.
    bool continues_loop(const Actor& actor, const Span& element) {
        if (entries_.empty() || is_full_) return false;
        Entry& last = entries_.back();
        const uint64_t count = last.count, end = last.address + count * last.size;
        if (element.address() != end || actor.site_key != last.actor.site_key || actor.core != last.actor.core)
            return false;
        if (actor.tile != last.actor.tile + count || count < 2 || gathered_.size() != last.sources) return false;
        const Source* known = sources_.data() + sources_.size() - last.sources;
        for (const Source& next : gathered_) {
            if (next.address != known->address + known->step_bits / 8 * count || next.bytes != known->bytes)
                return false;
            if (next.address < end && next.address + next.bytes > last.address) return false;
            ++known;
        }
        ++last.count;
        return true;
    }

    void append(const Actor& actor, uint64_t address, uint32_t size, uint32_t units, const Source* sources,
                size_t count, bool is_scalar) {
        if (is_full_) return;
        if (extend(actor, address, size, units, sources, count, is_scalar)) {
            entries_.back().count += units;
            return;
        }
        entries_.push_back({actor, address, size, units, static_cast<uint32_t>(count), is_scalar});
        sources_.insert(sources_.end(), sources, sources + count);
        is_full_ = entries_.size() * sizeof(Entry) + sources_.size() * sizeof(Source) > kLogBytes;
    }

    // Replaces what is wanted of the entry's destination by its sources. Returns the first such unit, or -1.
    int64_t undo(const Entry& entry, size_t source_end, Ranges& wanted) const {
        std::vector<std::pair<int64_t, int64_t>> units;
        wanted.take(
            entry.address, entry.address + uint64_t{entry.count} * entry.size, [&](uint64_t begin, uint64_t end) {
                units.emplace_back((begin - entry.address) / entry.size, (end - 1 - entry.address) / entry.size);
            });
        for (const auto& [first, last] : units) {
            for (size_t i = source_end - entry.sources; i < source_end; ++i) {
                const Source& source = sources_[i];
                const auto start = [&source](int64_t unit) { return source.address + unit * source.step_bits / 8; };
                const bool is_dense = source.step_bits >= 0 && source.step_bits <= 8 * int64_t{source.bytes};
                if (is_dense) {
                    wanted.add(start(first), start(last) + source.bytes);
                    continue;
                }
                for (int64_t unit = first; unit <= last; ++unit) wanted.add(start(unit), start(unit) + source.bytes);
            }
        }
        return units.empty() ? -1 : units[0].first;
    }

    std::vector<Entry> entries_;
    std::vector<Source> sources_;
    bool is_full_ = false;
    std::vector<Source> gathered_;  // the parts of a fold, or the scalar unit's reads
    bool has_reads_ = false, read_real_ = false;
    uint64_t next_latch_ = kLatches, fresh_latch_ = 0;
    std::map<int64_t, std::pair<float, uint64_t>> scalars_;  // by site: its last scalar, and that one's latch
};

const TrackerRegistration<Provenance> provenance;

}  // namespace
}  // namespace ascend_emu
