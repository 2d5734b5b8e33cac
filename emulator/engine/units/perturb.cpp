#include "convert.h"
#include "units.h"

namespace ascend_emu {

void perturb(const Step& step, LocalMemories& memory) {
    for (const Access& access : step.accesses) {
        if (!access.write || access.in_gm() || !is_real(access.type)) continue;
        const Region& region = access.region;
        const uint64_t size = size_of(access.type), per_run = region.bytes / size;
        for (uint64_t i = 0; i < per_run * region.count; ++i) {
            uint8_t* element = memory[access.space].at(region.address + i / per_run * region.step + i % per_run * size);
            float value;
            decode(access.type, element, &value, 1);
            value = 1.5f * value + 0.25f * static_cast<float>(1 + i % 5);
            encode(access.type, &value, element, 1);
        }
    }
}

}  // namespace ascend_emu
