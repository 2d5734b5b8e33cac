// What the checkers found: one entry per kind and pair of sites, however many cores and tiles run into it.
#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <tuple>

#include "../core/step.h"
#include "../json.h"

namespace ascend_emu {

class Hazards {
public:
    // Returns the place for the facts of a first occurrence, and null for a repeat. `kind` must be a literal.
    Json* note(std::string_view kind, SiteId site, int64_t core, int64_t tile = kNoTile, SiteId other_site = kNoSite);
    // Takes in the hazards of later cores.
    void merge(const Hazards& later);
    bool has(std::string_view kind) const;
    // Returns how often anything has been noted here.
    uint64_t occurrences() const { return occurrences_; }
    Json to_json() const;

private:
    struct Hazard {
        std::string_view kind;
        SiteId site, other_site;
        int64_t core, tile;
        uint64_t occurrences = 1;
        Json facts = Json::object();
    };

    std::deque<Hazard> hazards_;
    std::map<std::tuple<SiteId, SiteId, std::string_view>, size_t> known_;
    uint64_t occurrences_ = 0;
};

}  // namespace ascend_emu
