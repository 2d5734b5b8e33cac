// Two cores touch the same bytes of GM, one of them writing, with no SyncAll between.
// Handshakes are not followed here: running the cores in another order shows whether they suffice.
#include "../core.h"

namespace ascend_emu {
namespace {

class CoreRace : public Observer {
public:
    using Observer::Observer;

    void on_step(const Core& core, const Step& step) override {
        for (const Access& access : step.accesses) {
            if (!access.global) continue;
            Tensor& tensor = tensors_[{access.owner.base, core.epoch}];
            tensor.written |= access.write;
            tensor.add({access.region, step.site, static_cast<int32_t>(core.index), step.tile, access.write,
                        step.atomic != Atomic::None});
        }
    }

    void on_launch_end(Json&) override {
        for (auto& [key, tensor] : tensors_) {
            if (tensor.written) sweep(key.first, tensor.runs());
        }
    }

private:
    struct Touch {
        Region region;
        SiteId site;
        int32_t core;
        uint32_t tile;
        bool write, atomic;
    };

    struct Tensor {
        std::vector<Touch> touches;
        bool written = false;

        // Scalar loops would otherwise leave an entry per element.
        void add(const Touch& touch) {
            for (size_t back = 1; back <= std::min<size_t>(touches.size(), 4) && touch.region.count == 1; ++back) {
                Touch& last = touches[touches.size() - back];
                if (last.site != touch.site || last.core != touch.core || last.write != touch.write) continue;
                if (last.atomic != touch.atomic || last.region.count != 1) continue;
                if (touch.region.address < last.region.address || touch.region.address > last.region.end()) continue;
                last.region.bytes = std::max(last.region.end(), touch.region.end()) - last.region.address;
                return;
            }
            touches.push_back(touch);
        }

        std::vector<Touch> runs() const {
            std::vector<Touch> flat;
            for (const Touch& touch : touches) {
                for (uint64_t run = 0; run < touch.region.count; ++run) {
                    flat.push_back(touch);
                    flat.back().region = {touch.region.address + run * touch.region.step, touch.region.bytes};
                }
            }
            std::stable_sort(flat.begin(), flat.end(),
                             [](const Touch& a, const Touch& b) { return a.region.address < b.region.address; });
            return flat;
        }
    };

    // Keeps, for each site, the two open runs of different cores that reach furthest: enough to
    // find a partner on another core for any later run.
    void sweep(uint64_t base, const std::vector<Touch>& runs) {
        std::map<std::pair<SiteId, bool>, std::array<const Touch*, 2>> open;
        for (const Touch& run : runs) {
            for (const auto& entry : open) {
                for (const Touch* other : entry.second) {
                    if (other && other->core != run.core && other->region.end() > run.region.address)
                        compare(base, *other, run);
                }
            }
            auto& [first, second] = open[{run.site, run.write}];
            if (!first || run.region.end() > first->region.end()) {
                if (first && first->core != run.core) second = first;
                first = &run;
            } else if (first->core != run.core && (!second || run.region.end() > second->region.end())) {
                second = &run;
            }
        }
    }

    void compare(uint64_t base, const Touch& a, const Touch& b) {
        if ((!a.write && !b.write) || (a.atomic && b.atomic)) return;
        const Touch &writer = b.write ? b : a, &other = b.write ? a : b;
        Json* facts = hazards_.note("core-race", writer.site, writer.core, writer.tile, other.site);
        if (!facts) return;
        facts->add("other_core", other.core).add("other_writes", other.write).add("allocation", base);
        facts->add("atomic", a.atomic || b.atomic).add("begin", static_cast<int64_t>(b.region.address - base));
        facts->add("bytes", std::min(a.region.end(), b.region.end()) - b.region.address);
    }

    std::map<std::pair<uint64_t, uint32_t>, Tensor> tensors_;  // by allocation and SyncAll epoch
};

const Registration<CoreRace> core_race;

}  // namespace
}  // namespace ascend_emu
