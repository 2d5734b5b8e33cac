#include "usage.h"

#include "../core/buffers.h"

namespace ascend_emu {

Usage::Use& Usage::use_of(SiteId site) {
    if (site >= static_cast<SiteId>(uses_.size())) uses_.resize(site + 1);
    if (uses_[site].executions == 0) order_.push_back(site);
    return uses_[site];
}

void Usage::count(const Step& step, const Buffers& buffers, uint64_t executions) {
    Use& use = use_of(step.site);
    use.executions += executions;
    if (use.executions > executions) return;
    const Instruction& in = step.instruction;
    Json sites = Json::array();
    for (const Operand* operand : {&in.dst, &in.a, &in.b}) sites.add(buffers.site_of(operand->slot));
    use.facts.add("site", step.site).add("api", in.api).add("pipe", name_of(step.pipe)).add("buffers", sites);
    use.facts.add("dtype", name_of(in.dst.type == Type::None ? in.a.type : in.dst.type));
    use.facts.add("approximated", in.approximated);
}

void Usage::offer_layout(const Buffers& buffers, Space space, uint64_t peak) {
    Layout& layout = layouts_[index_of(space)];
    if (peak <= layout.peak) return;
    layout = {peak, {}};
    for (const Buffers::Buffer& buffer : buffers.all()) {
        if (buffer.space != space) continue;
        Json entry = Json::object().add("site", buffer.site).add("address", buffer.address);
        layout.buffers.push_back(
            entry.add("slots", buffer.slots).add("bytes", buffer.bytes).add("space", name_of(space)));
    }
}

void Usage::merge(const Usage& later) {
    for (const SiteId site : later.order_) {
        Use& use = use_of(site);
        if (use.executions == 0) use.facts = later.uses_[site].facts;
        use.executions += later.uses_[site].executions;
    }
    for (int space = 0; space < kLocalSpaces; ++space) {
        if (later.layouts_[space].peak > layouts_[space].peak) layouts_[space] = later.layouts_[space];
    }
}

void Usage::describe(Json& report) const {
    Json instructions = Json::array();
    for (const SiteId site : order_)
        instructions.add(Json(uses_[site].facts).add("executions", uses_[site].executions));
    Json buffers = Json::array();
    for (const Layout& layout : layouts_) {
        for (const Json& buffer : layout.buffers) buffers.add(buffer);
    }
    report.add("instructions", instructions).add("buffers", buffers);
}

}  // namespace ascend_emu
