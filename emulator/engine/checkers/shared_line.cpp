// A line of a core's scalar cache is also touched by another core or by a copy, and one of the two writes.
// SyncAll does not help here. Flushes are not followed: a run with the cache on shows whether they suffice.
#include "../memory/data_cache.h"
#include "observer.h"

namespace ascend_emu {
namespace {

void find_shared_lines(const GmLog& log, Hazards& hazards) {
    for (const auto& [allocation, tensor] : log.tensors()) {
        if (!tensor.written || !tensor.scalar) continue;
        std::vector<const GmAccess*> accesses;
        for (const GmAccess& access : tensor.accesses) accesses.push_back(&access);
        for_each_overlap(
            accesses, kLineBytes, [&, base = allocation](const GmAccess& a, const GmAccess& b, const Region& line) {
                if ((!a.write && !b.write) || (!a.scalar && !b.scalar) || (a.scalar && b.scalar && a.core == b.core))
                    return;
                const bool blames_b = b.scalar && (b.write || !a.scalar);
                const GmAccess &cached = blames_b ? b : a, &other = blames_b ? a : b;
                Json* facts = hazards.note("shared-line", cached.site, cached.core, cached.tile, other.site);
                if (!facts) return;
                facts->add("writes", cached.write).add("other_core", other.core).add("other_writes", other.write);
                facts->add("other_scalar", other.scalar)
                    .add("allocation", base)
                    .add("begin", static_cast<int64_t>(line.address - base));
            });
    }
}

const AuditRegistration shared_line(find_shared_lines);

}  // namespace
}  // namespace ascend_emu
