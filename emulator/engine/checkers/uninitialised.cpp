// Finds reads of memory that nothing has written, by the poison that it still holds. Most are harmless, such as
// computing on padding: a run with other poison shows which reach an output, and the taint where they began.
#include "../core/core.h"
#include "../launch/core_scheduler.h"
#include "../shadows/taint.h"
#include "../units/convert.h"

namespace ascend_emu {
namespace {

// Remembers the blocks of a local memory that are known to hold no poison. Elsewhere the bytes themselves must tell.
class CleanBlocks {
public:
    void cover(const LocalMemory& memory) { is_clean_.resize(memory.size() / kBlockBytes); }

    bool has_all(uint64_t begin, uint64_t end) const {
        const uint64_t first = begin / kBlockBytes;
        return !std::memchr(&is_clean_[first], false, blocks_up_to(end) - first);
    }
    // Only the blocks that lie wholly within the range become clean.
    void add(uint64_t begin, uint64_t end) { set(blocks_up_to(begin), end / kBlockBytes, true); }
    void remove(uint64_t begin, uint64_t end) { set(begin / kBlockBytes, blocks_up_to(end), false); }

private:
    static uint64_t blocks_up_to(uint64_t end) { return (end + kBlockBytes - 1) / kBlockBytes; }

    void set(uint64_t first, uint64_t end, bool clean) {
        if (first < end) std::memset(&is_clean_[first], clean, end - first);
    }

    std::vector<uint8_t> is_clean_;
};

class PoisonReads : public Observer {
public:
    explicit PoisonReads(Core& core) : Observer(core) {
        for (int index = 0; index < kLocalSpaces; ++index) {
            const auto space = static_cast<Space>(index);
            if (space != Space::Hidden) clean_[index].cover(core.memories[space]);
        }
    }

    void on_step(const Step& step) override {
        const Op op = step.instruction.op;
        for (const Access& access : step.accesses) {
            const Region& region = access.region;
            // A vector function has looked at what it read.
            if (op == Op::Function && (access.in_gm() || !access.write)) continue;
            if (access.in_gm()) {
                // What a copy loads is looked at when it is used.
                const bool is_used =
                    access.write ? step.is_atomic() : step.pipe == Pipe::S || op == Op::Mmad || op == Op::ConvertMatrix;
                if (is_used && reads_poison_in_gm(access)) report(step, access);
                continue;
            }
            CleanBlocks& clean = clean_[local_index_of(access.space)];
            if (!access.write) {
                if (op != Op::MoveMatrix && reads_poison(access, clean)) report(step, access);
            } else if (op == Op::Mmad && region.count == 1) {
                clean.add(region.address, region.end());
            } else if (step.pipe == Pipe::MTE2 || op == Op::Clobber || op == Op::MoveMatrix || op == Op::Function ||
                       access.space != Space::UB) {
                clean.remove(region.address, region.end());
            } else if (region.count == 1 && family_of(op) == Family::Lanes &&
                       step.coverage.is_dense(step.instruction.dst)) {
                clean.add(region.address, region.end());
            }
        }
    }

    void on_write_from_group(const Access& access) override {
        clean_[local_index_of(access.space)].remove(access.region.address, access.region.end());
    }

private:
    static bool reads_poison_in_gm(const Access& access) {
        const Region& region = access.region;
        if (!Region{access.owner.base, access.owner.padded}.covers(region)) return true;
        for (uint64_t run = 0, at = region.address; run < region.count; ++run, at += region.step) {
            if (holds_poison(reinterpret_cast<const uint8_t*>(at), region.bytes, access.type)) return true;
        }
        return false;
    }

    bool reads_poison(const Access& access, CleanBlocks& clean) {
        const Region& region = access.region;
        if (clean.has_all(region.address, region.end())) return false;
        for (uint64_t run = 0, at = region.address; run < region.count; ++run, at += region.step) {
            if (holds_poison(core_.memories[access.space].at(at), region.bytes, access.type)) return true;
            clean.add(at, at + region.bytes);
        }
        return false;
    }

    void report(const Step& step, const Access& access) {
        if (Json* facts = core_.note("poison-read", step, core_.buffers.site_of(access.slot)))
            facts->add("api", step.instruction.api).add("space", name_of(access.space));
    }

    std::array<CleanBlocks, kLocalSpaces> clean_;
};

class PoisonTaint : public Taint {
public:
    PoisonTaint() : Taint("uninitialised") {}

private:
    void mark_source(const Actor& actor, const Span& span, const uint8_t* data, Tags& tags) override {
        const uint32_t size = size_of(span.type);
        if (span.space == Space::Hidden) return;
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
        if (flow.op != Op::Clobber) return;
        const Tag tag =
            origin(actor, 0, 1, [&](Json& facts) { describe(flow.to, flow.to.address(), facts.add("scratch", true)); });
        for (uint32_t lane = 0; lane < flow.to.count; ++lane) tags.set(lane, tag);
    }

    static void describe(const Span& span, uint64_t address, Json& facts) {
        facts.add("space", name_of(span.space));
        if (span.in_gm()) {
            const Allocation owner = allocation_near(address);
            facts.add("begin", static_cast<int64_t>(address - owner.base)).add("size", owner.bytes);
            facts.add("allocation", owner.base).add("write", false);
            return;
        }
        Core& core = Core::here();
        const uint64_t offset = core.memories[span.space].address_of(address);
        const auto* slot_state = core.buffers.find_slot(span.slot);
        const SiteId buffer = slot_state ? core.buffers.site_of(span.slot) : core.buffers.site_at(span.space, offset);
        facts.add("begin", static_cast<int64_t>(offset - (slot_state ? slot_state->slot.address : 0)));
        if (buffer != kNoSite) facts.add("buffer", core.scheduler.key_of(buffer));
    }
};

const ObserverRegistration<PoisonReads> poison_reads;
const TrackerRegistration<PoisonTaint> poison_taint;

}  // namespace
}  // namespace ascend_emu
