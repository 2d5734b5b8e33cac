// The vector function that a core is in. To the core's other pipes it is one step on V, with a range of memory for each
// access inside it.
//
// Its body is the kernel's own code, and runs inline whenever V has nothing else to do. Otherwise, as under a schedule
// that holds V back, the kernel passes through the body without effect, which gives it the scalar results. The stack is
// saved before that, and when the step's turn comes the body runs from there.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "../core/step.h"
#include "../json.h"
#include "saved_stack.h"

namespace ascend_emu {

class Core;

// A chain of calls from the start of a function to an instruction or an access inside it.
struct InnerSite {
    uint64_t key;
    SiteId id;
    Actor actor;
    Type type;
    uint64_t executions = 0;
    uint32_t function = 0,
             range = 0;  // the number of the last function in which it accessed memory, and its range there
    bool has_read_poison = false;
};

class VectorFunction {
public:
    explicit VectorFunction(Core& core) : core_(core) {}

    void begin(const char* api);
    void end();
    // Runs the body of a step that was put off.
    void run_late(const Step& step);
    // Hands over what was counted for the launch's report.
    void report_usage();

    bool is_open() const { return depth_ > 0; }
    // Tells whether the body is being passed through without effect.
    bool is_put_off() const { return later_ != nullptr; }
    const Settings& settings() const { return settings_; }

    // The function turns out to be one of SIMT. If it is put off, there is no telling which bytes of UB it will touch.
    void note_threads(InnerSite& site) {
        has_threads_ = true;
        if (is_put_off()) touch(site, 0, ub_bytes_, true);
    }

    // This must be inlined into the entry point that the kernel has called.
    __attribute__((always_inline)) InnerSite& site_here(const char* api, Type type) {
        uint64_t key = actor_.site_key;
        for (auto* frame = static_cast<const uint64_t*>(__builtin_frame_address(0)); frame && frame <= caller_frame_;
             frame = reinterpret_cast<const uint64_t*>(frame[0]))
            key = (key ^ frame[1]) * 0x9e3779b97f4a7c15;
        InnerSite* site = recent_[key >> (64 - kRecentBits)];
        if (!site || site->key != key || !depth_) site = &find_site(key, api, type);
        ++site->executions;
        site->actor.tile = actor_.tile;
        return *site;
    }

    // Adds bytes of UB to the site's range, and returns where they lie. It faults if they are not all there.
    __attribute__((always_inline)) uint8_t* touch(InnerSite& site, uint64_t address, uint64_t bytes, bool write) {
        if (site.function != number_ || address + bytes > ub_bytes_) return touch_slowly(site, address, bytes, write);
        Region& region = ranges_[site.range].access.region;
        region = region.joined({address, bytes});
        return ub_ + address;
    }
    // Returns the buffer in which the site's range began.
    int16_t slot_of(const InnerSite& site) const { return ranges_[site.range].slot; }
    void note_poison(InnerSite& site, Space space);
    Json* note(std::string_view kind, SiteId site, SiteId other_site = kNoSite);

    // The function is about to access an element through a raw pointer.
    void access(InnerSite& site, const Element& element, uint64_t bytes, bool write, bool atomic = false);
    // Shows the trackers the last such store, which has taken place by now.
    void finish_access();

private:
    struct Range {
        const InnerSite* site;
        Access access;
        int16_t slot;
        bool atomic;
    };
    static constexpr int kRecentBits = 9;

    void start();
    InnerSite& find_site(uint64_t key, const char* api, Type type);
    uint8_t* touch_slowly(InnerSite& site, uint64_t address, uint64_t bytes, bool write);
    void touch_gm(InnerSite& site, const Region& region, bool write, bool atomic);
    void check_buffers();
    void log_ranges();

    Core& core_;
    uint32_t depth_ = 0, number_ = 0;
    SiteId site_ = kNoSite;
    Actor actor_;
    Settings settings_;
    const uint64_t* caller_frame_ = nullptr;
    uint8_t* ub_ = nullptr;
    uint64_t ub_bytes_ = 0;
    std::vector<Range> ranges_;

    std::shared_ptr<SavedStack> later_;
    bool is_held_ = false, is_late_ = false, has_threads_ = false;
    SavedStack interrupted_;  // by a body that runs late

    std::deque<InnerSite> sites_;
    std::map<uint64_t, InnerSite*> by_key_;
    InnerSite* recent_[1 << kRecentBits] = {};
    const InnerSite* storing_site_ = nullptr;
    Span stored_;
};

}  // namespace ascend_emu
