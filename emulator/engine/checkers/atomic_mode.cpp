// The atomic mode outlives the kernel, and the next one that has no TPipe inherits it.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class AtomicMode : public Observer {
public:
    using Observer::Observer;

    void on_core_end(bool finished) override {
        if (finished && core_.settings.atomic != Atomic::None) core_.note("atomic-left-on", core_.atomic_site, kNoSite);
    }
};

const ObserverRegistration<AtomicMode> atomic_mode;

}  // namespace
}  // namespace ascend_emu
