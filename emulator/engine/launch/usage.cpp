#include "usage.h"

#include "../core/buffers.h"

namespace ascend_emu {

Usage::Use& Usage::use_of(SiteId site) {
    if (site >= static_cast<SiteId>(uses_.size())) uses_.resize(site + 1);
    if (uses_[site].executions == 0) order_.push_back(site);
    return uses_[site];
}

void Usage::count(const Step& step, const Buffers& buffers) {
    Use& use = use_of(step.site);
    if (use.executions++) return;
    const Instruction& in = step.instruction;
    Json sites = Json::array();
    for (const Operand* operand : {&in.dst, &in.a, &in.b}) sites.add(buffers.site_of(operand->slot));
    use.facts.add("site", step.site).add("api", in.api).add("pipe", name_of(step.pipe)).add("buffers", sites);
    use.facts.add("dtype", name_of(in.dst.type == Type::None ? in.a.type : in.dst.type));
    use.facts.add("approximated", in.approximated);
}

void Usage::offer_layout(const Buffers& buffers, uint64_t ub_peak) {
    if (ub_peak <= peak_) return;
    peak_ = ub_peak;
    layout_ = Json::array();
    for (const Buffers::Buffer& buffer : buffers.all()) {
        if (buffer.space != Space::UB) continue;
        Json entry = Json::object().add("site", buffer.site).add("address", buffer.address);
        layout_.add(entry.add("slots", buffer.slots).add("bytes", buffer.bytes));
    }
}

void Usage::merge(const Usage& later) {
    for (const SiteId site : later.order_) {
        Use& use = use_of(site);
        if (use.executions == 0) use.facts = later.uses_[site].facts;
        use.executions += later.uses_[site].executions;
    }
    if (later.peak_ > peak_) {
        peak_ = later.peak_;
        layout_ = later.layout_;
    }
}

void Usage::describe(Json& report) const {
    Json instructions = Json::array();
    for (const SiteId site : order_)
        instructions.add(Json(uses_[site].facts).add("executions", uses_[site].executions));
    report.add("instructions", instructions).add("buffers", layout_);
}

}  // namespace ascend_emu
