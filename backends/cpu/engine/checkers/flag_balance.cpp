// A flag is one bit: setting it twice is undefined, and one never awaited survives into the next kernel.
#include "../core.h"

namespace ascend_emu {
namespace {

class FlagBalance : public Observer {
public:
    using Observer::Observer;

    void on_flag(const Core& core, const Flag& flag, bool set, SiteId site) override {
        if (flag.id >= kQueueFlags) return;
        State& state = cores_[core.index].try_emplace(flag.key(), State{flag, site, 0}).first->second;
        if (set && state.balance > 0) report("flag-set-twice", core, flag, site, state.set_at);
        state.balance += set ? 1 : -1;
        if (set) state.set_at = site;
    }

    void on_core_end(const Core& core) override {
        for (const auto& entry : cores_[core.index]) {
            const State& state = entry.second;
            if (state.balance > 0) report("flag-left-set", core, state.flag, state.set_at, kNoSite);
        }
        cores_.erase(core.index);
    }

private:
    struct State {
        Flag flag;
        SiteId set_at;
        int64_t balance;
    };

    void report(const char* kind, const Core& core, const Flag& flag, SiteId site, SiteId other_site) {
        if (Json* facts = hazards_.note(kind, site, core.index, kNoTile, other_site)) {
            facts->add("from", name_of(flag.from)).add("to", name_of(flag.to)).add("id", flag.id);
        }
    }

    std::map<int64_t, std::map<int32_t, State>> cores_;
};

const Registration<FlagBalance> flag_balance;

}  // namespace
}  // namespace ascend_emu
