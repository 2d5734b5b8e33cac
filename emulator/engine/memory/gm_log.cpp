#include "gm_log.h"

#include <array>
#include <queue>

#include "../options.h"

namespace ascend_emu {
namespace {

constexpr uint64_t kAccessLimit = 1u << 20;
constexpr uint64_t kTransferLimit = 200000;
constexpr size_t kRecentGmAccesses = 8;

Json row_of(const GmAccess& access, uint64_t allocation, uint32_t tile, const Region& part) {
    Json row = Json::array();
    row.add(access.site).add(access.core).add(tile).add(access.write).add(allocation);
    return row.add(static_cast<int64_t>(part.address - allocation)).add(part.bytes).add(part.step).add(part.count);
}

}  // namespace

bool GmLog::is_full() const { return size_ >= kAccessLimit; }

bool GmLog::extend(Tensor& tensor, const GmAccess& access) const {
    const Region& next = access.region;
    for (size_t back = 1; back <= std::min(tensor.accesses.size(), kRecentGmAccesses); ++back) {
        GmAccess& last = tensor.accesses[tensor.accesses.size() - back];
        if (last.site != access.site || last.core != access.core || last.interval != access.interval) continue;
        if (last.write != access.write || last.atomic != access.atomic || last.known != access.known) continue;
        Region& region = last.region;
        // Within an interval, the later time can only add suspects.
        const auto take_in = [&] {
            last.time = access.time;
            return true;
        };
        if (is_full() || (region.count == 1 && next.count == 1 && region.touches(next.address - 1, next.end() + 1))) {
            region = region.joined(next);
            return take_in();
        }
        if (region.covers(next)) return take_in();
        if (next.count != 1 || next.bytes != region.bytes || next.address < region.end()) return false;
        if (region.count == 1) region.step = next.address - region.address;
        if (next.address != region.address + region.count * region.step) return false;
        ++region.count;
        return take_in();
    }
    return false;
}

void GmLog::add(uint64_t allocation, const GmAccess& access, uint64_t stored_bytes) {
    Tensor& tensor = tensors_[allocation];
    tensor.stored_bytes += stored_bytes;
    tensor.written |= access.write;
    tensor.scalar |= access.scalar;
    if (std::exchange(tensor.last_core, access.core) != access.core) tensor.furthest = 0;
    is_further_ |= tensor.furthest && access.region.end() > tensor.furthest;
    tensor.furthest = std::max(tensor.furthest, access.region.end());
    if (access.write) stored_bytes_ += access.region.bytes * access.region.count;
    // A trace keeps each copy apart, for its tile.
    if ((!options.trace || size_ > kTransferLimit) && extend(tensor, access)) return;
    tensor.accesses.push_back(access);
    ++size_;
}

void GmLog::merge(const GmLog& later) {
    for (const auto& [allocation, other] : later.tensors_) {
        Tensor& tensor = tensors_[allocation];
        tensor.accesses.insert(tensor.accesses.end(), other.accesses.begin(), other.accesses.end());
        tensor.written |= other.written;
        tensor.scalar |= other.scalar;
        tensor.stored_bytes += other.stored_bytes;
    }
    size_ += later.size_;
    stored_bytes_ += later.stored_bytes_;
}

// A run of scalar stores is listed element by element while there is room, since each is a tile of its own.
Json GmLog::transfers() const {
    Json rows = Json::array();
    uint64_t room = kTransferLimit - size_;
    for (const auto& [allocation, tensor] : tensors_) {
        for (const GmAccess& access : tensor.accesses) {
            const Region& region = access.region;
            const uint64_t size = access.element_bytes, elements = region.bytes * region.count / size;
            if (!access.scalar || !access.write || elements > room) {
                rows.add(row_of(access, allocation, access.tile, region));
                continue;
            }
            room -= elements;
            for (uint64_t i = 0; i < elements; ++i) {
                const Region element{region.address + i * (region.count > 1 ? region.step : size), size};
                rows.add(row_of(access, allocation, access.tile + i, element));
            }
        }
    }
    return rows;
}

Json GmLog::stores_of(const std::set<int32_t>& cores) const {
    Json rows = Json::array();
    if (is_full()) return rows;
    uint64_t room = kTransferLimit;
    for (const auto& [allocation, tensor] : tensors_) {
        for (const GmAccess& access : tensor.accesses) {
            if (!access.write || !cores.count(access.core)) continue;
            if (room-- == 0) return rows;
            rows.add(row_of(access, allocation, access.tile, access.region));
        }
    }
    return rows;
}

void GmLog::describe(Json& report) const {
    Json written = Json::array();
    std::set<int32_t> storing_cores;
    bool has_atomics = false, stores_again = false;
    for (const auto& [allocation, tensor] : tensors_) {
        if (tensor.written) written.add(allocation);
        for (const GmAccess& access : tensor.accesses) {
            if (access.write) storing_cores.insert(access.core);
            has_atomics |= access.atomic;
        }
    }
    // Each core may end with a whole block.
    for (const auto& [allocation, tensor] : tensors_) {
        if (tensor.written)
            stores_again |=
                tensor.stored_bytes > allocation_near(allocation).bytes + kBlockBytes * storing_cores.size();
    }
    report.add("has_atomics", has_atomics).add("stores_again", stores_again);
    report.add("written", written).add("storing_cores", storing_cores.size()).add("stored_bytes", stored_bytes_);
    if (options.trace && size_ <= kTransferLimit) report.add("transfers", transfers());
}

// Runs are taken in order of address. For each site the two open runs of different cores that reach
// furthest are kept, which is enough to find a partner on another core for any later run.
void for_each_overlap(const std::vector<const GmAccess*>& accesses, uint64_t grain, const PairVisitor& visit) {
    struct Run {
        uint64_t begin = 0, end = 0;
        size_t access = 0;
        uint32_t number = 0;

        bool operator<(const Run& other) const { return std::tie(begin, access) > std::tie(other.begin, other.access); }
    };
    const auto run_of = [&](size_t access, uint32_t number) {
        const Region& region = accesses[access]->region;
        const uint64_t begin = region.address + number * region.step;
        return Run{begin / grain * grain, (begin + region.bytes + grain - 1) / grain * grain, access, number};
    };
    std::priority_queue<Run> pending;
    for (size_t access = 0; access < accesses.size(); ++access) pending.push(run_of(access, 0));

    std::map<std::pair<SiteId, bool>, std::array<Run, 2>> open;
    while (!pending.empty()) {
        const Run run = pending.top();
        const GmAccess& access = *accesses[run.access];
        pending.pop();
        if (run.number + 1 < access.region.count) pending.push(run_of(run.access, run.number + 1));
        for (const auto& entry : open) {
            for (const Run& other : entry.second) {
                if (other.end > run.begin)
                    visit(*accesses[other.access], access, {run.begin, std::min(other.end, run.end) - run.begin});
            }
        }
        auto& [first, second] = open[{access.site, access.write}];
        const bool same_core = first.end && accesses[first.access]->core == access.core;
        if (run.end > first.end) {
            if (!same_core) second = first;
            first = run;
        } else if (!same_core && run.end > second.end) {
            second = run;
        }
    }
}

}  // namespace ascend_emu
