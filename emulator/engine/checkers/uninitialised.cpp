// Reads of memory that nothing has written, known by the poison that it still holds. Most are harmless, such as
// computing on padding: a run with other poison shows which reach an output, and the taint where they began.
#include "../core/core.h"
#include "../launch/core_scheduler.h"
#include "../shadows/taint.h"
#include "../units/convert.h"

namespace ascend_emu {
namespace {

class DirtyReads : public Observer {
public:
    explicit DirtyReads(Core& core) : Observer(core), is_clean_(core.ub.size() / kBlockBytes) {}

    void on_step(const Step& step) override {
        for (const Access& access : step.accesses) {
            const Region& region = access.region;
            if (access.global) {
                // What a copy loads is looked at when it is used.
                const bool is_used = step.is_atomic() || (step.pipe == Pipe::S && !access.write);
                if (is_used && is_dirty_in_gm(access)) report(step, access);
            } else if (!access.write) {
                if (is_dirty_in_ub(access)) report(step, access);
            } else if (step.pipe == Pipe::MTE2 || step.instruction.op == Op::Spoil) {
                mark(region.address / kBlockBytes, blocks_up_to(region.end()), false);
            } else if (region.count == 1 && is_lane_op(step.instruction.op) &&
                       step.coverage.is_dense(step.instruction.dst)) {
                mark(blocks_up_to(region.address), region.end() / kBlockBytes, true);
            }
        }
    }

private:
    static uint64_t blocks_up_to(uint64_t end) { return (end + kBlockBytes - 1) / kBlockBytes; }

    void mark(uint64_t first, uint64_t end, bool clean) {
        if (first < end) std::memset(&is_clean_[first], clean, end - first);
    }

    static bool is_dirty_in_gm(const Access& access) {
        const Region& region = access.region;
        if (!Region{access.owner.base, access.owner.padded}.covers(region)) return true;
        return holds_poison(reinterpret_cast<const uint8_t*>(region.address), region.bytes, access.type);
    }

    bool is_dirty_in_ub(const Access& access) {
        const Region& region = access.region;
        const uint64_t first = region.address / kBlockBytes;
        if (!std::memchr(&is_clean_[first], false, blocks_up_to(region.end()) - first)) return false;
        for (uint64_t run = 0, at = region.address; run < region.count; ++run, at += region.step) {
            if (holds_poison(core_.ub.at(at), region.bytes, access.type)) return true;
            mark(blocks_up_to(at), (at + region.bytes) / kBlockBytes, true);
        }
        return false;
    }

    void report(const Step& step, const Access& access) {
        if (Json* facts = core_.note("poison-read", step, core_.buffers.site_of(access.slot)))
            facts->add("api", step.instruction.api).add("global", access.global);
    }

    std::vector<uint8_t> is_clean_;  // by block; where it is not set, the bytes themselves tell
};

class PoisonTaint : public Taint {
public:
    PoisonTaint() : Taint("uninitialised") {}

private:
    void mark_source(const Actor& actor, const Span& span, const uint8_t* data, Tags& tags) override {
        const uint32_t size = size_of(span.type);
        if (span.slot == kHiddenSlot) return;
        if (span.count == 1 ? std::memcmp(data, &kPoison, size) != 0 : !holds_poison(data, span.bytes(), span.type))
            return;
        for (uint32_t lane = 0; lane < span.count; ++lane) {
            const uint64_t byte = span.address_of(lane) - span.address();
            // A single byte counts only with its neighbour, or one in 256 of any data would.
            const uint64_t from = size > 1 ? byte : byte - byte % 2, width = std::max(size, 2u);
            if (tags[lane] || from + width > span.bytes() || std::memcmp(data + from, &kPoison, width) != 0) continue;
            tags.set(lane,
                     origin(actor, span.slot, 1, [&](Json& facts) { describe(span, span.address_of(lane), facts); }));
        }
    }

    void mark_result(const Actor& actor, const Flow& flow, Tags& tags) override {
        if (flow.op != Op::Spoil) return;
        const Tag tag =
            origin(actor, 0, 1, [&](Json& facts) { describe(flow.to, flow.to.address(), facts.add("scratch", true)); });
        for (uint32_t lane = 0; lane < flow.to.count; ++lane) tags.set(lane, tag);
    }

    static void describe(const Span& span, uint64_t address, Json& facts) {
        facts.add("global", span.global);
        if (span.global) {
            const Allocation owner = allocation_near(address);
            facts.add("begin", static_cast<int64_t>(address - owner.base)).add("size", owner.bytes);
            return;
        }
        Core& core = Core::here();
        const uint64_t offset = address % kCoreMemoryBytes;
        const auto* piece = core.buffers.piece(span.slot);
        const SiteId buffer = piece ? core.buffers.site_of(span.slot) : core.buffers.site_at(offset);
        facts.add("begin", static_cast<int64_t>(offset - (piece ? piece->slot.address : 0)));
        if (buffer != kNoSite) facts.add("buffer", core.crew.key_of(buffer));
    }
};

const ObserverRegistration<DirtyReads> dirty_reads;
const TrackerRegistration<PoisonTaint> poison_taint;

}  // namespace
}  // namespace ascend_emu
