// A flag is one bit. Setting it twice is undefined, and hangs the next PIPE_ALL barrier; one never
// awaited survives into the next kernel.
#include <utility>

#include "../core/core.h"

namespace ascend_emu {
namespace {

class FlagBalance : public Observer {
public:
    using Observer::Observer;

    void on_flag(const Flag& flag, bool set, SiteId site) override {
        State& state = flags_.try_emplace(flag.key(), State{flag, site, site, 0}).first->second;
        if (set && state.balance > 0) describe(flag, core_.note("flag-set-twice", site, state.set_at));
        if (const auto* queue = core_.buffers.holder_of(flag))
            describe(flag, core_.note("flag-of-queue", set ? site : state.set_at, queue->site));
        state.balance += set ? 1 : -1;
        if (set) state.set_before = std::exchange(state.set_at, site);
    }

    void on_barrier_all() override {
        for (const auto& [key, state] : flags_) {
            Json facts = Json::object();
            if (state.balance > 1 || (state.balance == 1 && core_.buffers.holder_of(state.flag)))
                core_.fault("flag-hang", state.set_at, *describe(state.flag, &facts), state.set_before);
        }
    }

    // A kernel that was cut short had no chance to wait.
    void on_core_end(bool finished) override {
        if (!finished) return;
        if (const SiteId mmad = core_.unit_flags.left_set(); mmad != kNoSite)
            core_.note("unit-flag-left", mmad, kNoSite);
        for (const auto& [key, state] : flags_) {
            if (state.balance > 0) describe(state.flag, core_.note("flag-left-set", state.set_at, kNoSite));
        }
    }

private:
    struct State {
        Flag flag;
        SiteId set_at, set_before;
        int64_t balance;
    };

    static Json* describe(const Flag& flag, Json* facts) {
        if (facts) facts->add("from", name_of(flag.from)).add("to", name_of(flag.to)).add("id", flag.id);
        return facts;
    }

    std::map<size_t, State> flags_;
};

const ObserverRegistration<FlagBalance> flag_balance;

}  // namespace
}  // namespace ascend_emu
