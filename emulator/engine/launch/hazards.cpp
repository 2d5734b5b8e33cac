#include "hazards.h"

namespace ascend_emu {

Json* Hazards::note(std::string_view kind, SiteId site, int64_t core, int64_t tile, SiteId other_site) {
    ++occurrences_;
    const auto [known, is_new] = known_.try_emplace({site, other_site, kind}, hazards_.size());
    if (is_new) return &hazards_.emplace_back(Hazard{kind, site, other_site, core, tile}).facts;
    ++hazards_[known->second].occurrences;
    return nullptr;
}

void Hazards::merge(const Hazards& later) {
    for (const Hazard& hazard : later.hazards_) {
        const auto [known, is_new] = known_.try_emplace({hazard.site, hazard.other_site, hazard.kind}, hazards_.size());
        if (is_new) {
            hazards_.push_back(hazard);
        } else {
            hazards_[known->second].occurrences += hazard.occurrences;
        }
    }
}

bool Hazards::has(std::string_view kind) const {
    return std::any_of(hazards_.begin(), hazards_.end(), [kind](const Hazard& hazard) { return hazard.kind == kind; });
}

Json Hazards::to_json() const {
    Json list = Json::array();
    for (const Hazard& hazard : hazards_) {
        Json entry = Json::object();
        entry.add("kind", hazard.kind).add("site", hazard.site).add("other_site", hazard.other_site);
        entry.add("core", hazard.core).add("tile", hazard.tile).add("occurrences", hazard.occurrences);
        list.add(entry.add("facts", hazard.facts));
    }
    return list;
}

}  // namespace ascend_emu
