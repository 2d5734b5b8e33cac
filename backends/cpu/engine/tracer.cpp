// Not a checker: records what each site did and the UB layout, and on request every transfer to or from GM.
#include <set>

#include "core.h"
#include "options.h"

namespace ascend_emu {
namespace {

constexpr size_t kTransferLimit = 200000;

class Tracer : public Observer {
public:
    using Observer::Observer;

    void on_step(const Core& core, const Step& step) override {
        if (step.site >= static_cast<SiteId>(uses_.size())) uses_.resize(step.site + 1);
        Use& use = uses_[step.site];
        if (use.executions++ == 0) describe(core, step, use.facts);
        for (const Access& access : step.accesses) {
            if (!access.global) continue;
            if (access.write) {
                written_.insert(access.owner.base);
                stored_bytes_ += access.region.bytes * access.region.count;
                storing_cores_.insert(core.index);
            }
            if (options.trace) add_transfer(core, step, access);
        }
    }

    // The fullest core's layout stands for the launch.
    void on_core_end(const Core& core) override {
        if (core.buffers.peak() <= peak_) return;
        peak_ = core.buffers.peak();
        layout_ = Json::array();
        for (const Buffers::Buffer& buffer : core.buffers.all()) {
            layout_.add(Json::object().add("site", buffer.site).add("slots", buffer.slots).add("bytes", buffer.bytes));
        }
    }

    void on_launch_end(Json& report) override {
        Json instructions = Json::array(), written = Json::array();
        for (Use& use : uses_) {
            if (use.executions) instructions.add(use.facts.add("executions", use.executions));
        }
        for (const uint64_t base : written_) written.add(base);
        report.add("storing_cores", storing_cores_.size()).add("stored_bytes", stored_bytes_);
        report.add("instructions", instructions).add("buffers", layout_).add("written", written);
        report.add("transfers", transfers_)
            .add("transfers_complete", options.trace && transfer_count_ <= kTransferLimit);
    }

private:
    struct Use {
        uint64_t executions = 0;
        Json facts = Json::object();
    };

    static void describe(const Core& core, const Step& step, Json& facts) {
        const Instruction& in = step.instruction;
        Json buffers = Json::array();
        for (const Operand* operand : {&in.dst, &in.a, &in.b}) buffers.add(core.buffers.site_of(operand->slot));
        facts.add("site", step.site).add("api", in.api).add("pipe", name_of(step.pipe)).add("buffers", buffers);
        facts.add("dtype", name_of(in.dst.type == Type::None ? in.a.type : in.dst.type));
        facts.add("approximated", is_approximated(in.op));
    }

    void add_transfer(const Core& core, const Step& step, const Access& access) {
        if (++transfer_count_ > kTransferLimit) return;
        const Region& region = access.region;
        Json row = Json::array();
        row.add(step.site).add(core.index).add(step.tile).add(access.write).add(access.owner.base);
        row.add(static_cast<int64_t>(region.address - access.owner.base)).add(region.bytes).add(region.step);
        transfers_.add(row.add(region.count));
    }

    std::vector<Use> uses_;
    std::set<uint64_t> written_;
    std::set<int64_t> storing_cores_;
    uint64_t peak_ = 0, stored_bytes_ = 0;
    Json layout_ = Json::array();
    Json transfers_ = Json::array();
    size_t transfer_count_ = 0;
};

const Registration<Tracer> tracer;

}  // namespace
}  // namespace ascend_emu
