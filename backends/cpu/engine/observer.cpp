#include "observer.h"

namespace ascend_emu {

Json* Hazards::note(const char* kind, SiteId site, int64_t core, int64_t tile, SiteId other_site) {
    Hazard*& known = known_[{kind, site, other_site}];
    if (known) {
        ++known->occurrences;
        return nullptr;
    }
    known = &hazards_.emplace_back(Hazard{kind, site, other_site, core, tile});
    return &known->facts;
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

std::vector<ObserverFactory>& observer_factories() {
    static std::vector<ObserverFactory> factories;
    return factories;
}

}  // namespace ascend_emu
