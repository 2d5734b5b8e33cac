// Two cores touch the same bytes of GM, one of them writing, with no SyncAll between.
// Handshakes are not followed here: running the cores in another order shows whether they suffice.
#include "observer.h"

namespace ascend_emu {
namespace {

void find_core_races(const GmLog& log, Hazards& hazards) {
    for (const auto& [allocation, tensor] : log.tensors()) {
        if (!tensor.written) continue;
        std::map<uint32_t, std::vector<const GmAccess*>> by_epoch;
        for (const GmAccess& access : tensor.accesses) by_epoch[access.epoch].push_back(&access);
        for (const auto& entry : by_epoch) {
            for_each_overlap(
                entry.second, 1, [&, base = allocation](const GmAccess& a, const GmAccess& b, const Region& shared) {
                    if (a.core == b.core || (!a.write && !b.write) || (a.atomic && b.atomic)) return;
                    const GmAccess &writer = b.write ? b : a, &other = b.write ? a : b;
                    Json* facts = hazards.note("core-race", writer.site, writer.core, writer.tile, other.site);
                    if (!facts) return;
                    facts->add("other_core", other.core).add("other_writes", other.write).add("allocation", base);
                    facts->add("atomic", a.atomic || b.atomic)
                        .add("begin", static_cast<int64_t>(shared.address - base));
                    facts->add("bytes", shared.bytes);
                });
        }
    }
}

const AuditRegistration core_race(find_core_races);

}  // namespace
}  // namespace ascend_emu
