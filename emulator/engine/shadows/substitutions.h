// Values that are put right in mid-run, to see whether the output follows.
#pragma once

#include <vector>

#include "../units/convert.h"

namespace ascend_emu {

class Substitutions {
public:
    void add(int64_t maker, double original, double replacement) {
        wanted_.push_back({maker, static_cast<float>(original), replacement});
    }

    // Replaces the number if that is wanted of this maker, and tells whether it did.
    bool in_place(int64_t maker, double& number) const {
        for (const Wanted& wanted : wanted_) {
            if (wanted.maker != maker || wanted.original != static_cast<float>(number)) continue;
            number = wanted.replacement;
            return true;
        }
        return false;
    }

    // The unit has yet to store its own result there, so the replacement waits for the next statement.
    void in_memory(int64_t maker, double& number, Type type, uint64_t address) {
        if (in_place(maker, number)) pending_.push_back({address, type, static_cast<float>(number)});
    }

    void write_pending() {
        for (const Pending& store : pending_) {
            auto* const bytes = reinterpret_cast<uint8_t*>(store.address);
            const auto whole = static_cast<int64_t>(is_real(store.type) ? 0 : store.number);
            is_real(store.type) ? encode(store.type, &store.number, bytes, 1) : encode(store.type, &whole, bytes, 1);
        }
        pending_.clear();
    }

private:
    struct Wanted {
        int64_t maker;
        float original;
        double replacement;
    };
    struct Pending {
        uint64_t address;
        Type type;
        float number;
    };

    std::vector<Wanted> wanted_;
    std::vector<Pending> pending_;
};

}  // namespace ascend_emu
