// The accesses of one core to one memory that a later instruction could still race with. See core/ordering.h.
//
// They are filed by the buffer that they went through, and each file knows the range that its accesses span. That is
// only an index, by which a search passes over most files: an access that has left its buffer is found all the same.
#pragma once

#include <array>
#include <vector>

#include "../core/step.h"

namespace ascend_emu {

struct PastAccess {
    Region region;
    uint64_t time;  // how many instructions its pipe had been given, this one included
    SiteId site;
    Pipe pipe;
    bool write, atomic;
};

// The reads, or the writes, of one pipe through one buffer.
struct AccessFile {
    uint64_t latest = 0;           // the time of the last
    uint64_t begin = 0, end = 0;   // of the range that they span
    std::vector<PastAccess> past;  // the oldest first

    bool spans_any_of(const Region& region) const { return region.address < end && begin < region.end(); }

    template <typename Visit>
    void for_each_after(uint64_t time, Visit visit) const {
        for (auto access = past.rbegin(); access != past.rend() && access->time > time; ++access) visit(*access);
    }
    void add(const PastAccess& access, uint64_t ended);
};

class AccessHistory {
public:
    // The accesses of its pipe up to the time `ended` can race with nothing any more, and may be dropped.
    __attribute__((always_inline)) void add(const Step& step, const Access& access, uint64_t time, uint64_t ended) {
        pipes_ |= pipe_set({step.pipe});
        std::vector<AccessFile>& files = files_[index_of(step.pipe)][access.write];
        const size_t number = access.slot < 0 ? 0 : 1 + access.slot % kMostFiles;
        if (number >= files.size()) files.resize(number + 1);
        AccessFile& file = files[number];
        // A loop mostly goes over the same place again.
        if (PastAccess* last = file.latest ? &file.past.back() : nullptr;
            last && last->region == access.region && last->atomic == step.is_atomic()) {
            last->time = file.latest = time;
            last->site = step.site;
            return;
        }
        file.add({access.region, time, step.site, step.pipe, access.write, step.is_atomic()}, ended);
    }

    // Returns the pipes that have ever accessed this memory.
    PipeSet pipes() const { return pipes_; }

    // Calls visit(file) for each file with a read, or with a write, that a pipe made after `time`.
    template <typename Visit>
    void for_each_file_after(int pipe, bool write, uint64_t time, Visit visit) const {
        for (const AccessFile& file : files_[pipe][write]) {
            if (file.latest > time) visit(file);
        }
    }

private:
    static constexpr int kMostFiles = 64;

    PipeSet pipes_ = 0;
    std::array<std::array<std::vector<AccessFile>, 2>, kPipes> files_;  // by pipe, then reads and writes
};

inline void AccessFile::add(const PastAccess& access, uint64_t ended) {
    // A file that nothing ever orders loses its older half at this length, so that a long loop stays cheap.
    constexpr size_t kLongestFile = 8192;
    // Only this many of the latest entries are searched for one that the new access covers.
    constexpr size_t kRecentAccesses = 8;

    const uint64_t first = access.region.address, last = access.region.end();
    if (latest <= ended) {
        past.clear();
        begin = first;
        end = last;
    }
    // Whatever races with a covered access also races with the one that covers it, unless only that is atomic.
    const auto is_covered = [&](const PastAccess& earlier) {
        return earlier.region.address - first < last - first && access.region.covers(earlier.region) &&
               earlier.atomic == access.atomic;
    };
    past.erase(std::remove_if(past.end() - std::min(past.size(), kRecentAccesses), past.end(), is_covered), past.end());
    if (past.size() >= kLongestFile) past.erase(past.begin(), past.begin() + kLongestFile / 2);
    past.push_back(access);
    latest = access.time;
    begin = std::min(begin, first);
    end = std::max(end, last);
}

}  // namespace ascend_emu
