// The engine executes and announces; observers watch and report. A new checker is one file under
// checkers/ that subclasses Observer and declares a Registration.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "json.h"
#include "ordering.h"
#include "step.h"

namespace ascend_emu {

class Core;

// One entry per kind and pair of sites, however many cores and tiles run into it.
class Hazards {
public:
    struct Hazard {
        std::string kind;
        SiteId site, other_site;
        int64_t core, tile;
        uint64_t occurrences = 1;
        Json facts = Json::object();
    };

    // The place for the facts of a first occurrence; null for a repeat.
    Json* note(const char* kind, SiteId site, int64_t core, int64_t tile = kNoTile, SiteId other_site = kNoSite);
    Json to_json() const;

private:
    std::deque<Hazard> hazards_;
    std::map<std::tuple<std::string, SiteId, SiteId>, Hazard*> known_;
};

class Observer {
public:
    explicit Observer(Hazards& hazards) : hazards_(hazards) {}
    virtual ~Observer() = default;

    // Scalar accesses to GM are steps too. Those to UB are announced only when they leave their buffer.
    virtual void on_step(const Core&, const Step&) {}
    virtual void on_flag(const Core&, const Flag&, bool /*set*/, SiteId) {}
    virtual void on_core_end(const Core&) {}
    virtual void on_launch_end(Json& /*report*/) {}

protected:
    Hazards& hazards_;
};

using ObserverFactory = std::unique_ptr<Observer> (*)(Hazards&);
std::vector<ObserverFactory>& observer_factories();

template <typename T>
struct Registration {
    Registration() {
        observer_factories().push_back(
            [](Hazards& hazards) -> std::unique_ptr<Observer> { return std::make_unique<T>(hazards); });
    }
};

}  // namespace ascend_emu
