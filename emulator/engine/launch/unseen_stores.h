// Whether a kernel has raw pointers is judged from its text. This catches the stores that escape that judgement:
// it keeps both ends of every tensor, and looks afterwards for changes that the log shows no write to.
#pragma once

#include <vector>

#include "../memory/gm_log.h"

namespace ascend_emu {

class UnseenStores {
public:
    void watch(const std::vector<Value>& arguments);
    // Accepts a store of the engine's own, which the log leaves out.
    void ignore(const Region& region);
    bool happened(const GmLog& log);

private:
    struct Sample {
        uint64_t allocation, address;
        std::vector<uint8_t> bytes;

        void update(const Region& written);
    };

    std::vector<Sample> samples_;
};

}  // namespace ascend_emu
