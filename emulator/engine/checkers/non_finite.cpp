// Finds the first instruction to make a NaN or an infinity. The mark lasts as long as the value stays one.
#include <cmath>

#include "../shadows/taint.h"
#include "../units/simd.h"

namespace ascend_emu {
namespace {

// Each keeps its own operands, so that those reported belong to an element that reached the output.
constexpr uint32_t kOriginsPerSite = 8192;

class NonFinite : public Taint {
public:
    NonFinite() : Taint("non_finite") {}

    void on_flow(const Actor& actor, const Flow& flow) override {
        if (flow.kind == Flow::Part) parts_finite_ = parts_finite_ && all_finite(flow.values[0], flow.from[0].count);
        Taint::on_flow(actor, flow);
        if (flow.kind == Flow::Fold) parts_finite_ = true;
    }

private:
    void mark_result(const Actor& actor, const Flow& flow, Tags& tags) override {
        if (flow.kind == Flow::Move || flow.kind == Flow::Fill) return;
        const uint32_t count = flow.kind == Flow::Fold ? 1 : flow.to.count;
        if (!flow.results || all_finite(flow.results, count)) {
            tags.any = false;
            return;
        }
        for (uint32_t lane = 0; lane < count; ++lane) {
            const float result = flow.results[lane];
            if (std::isfinite(result)) {
                tags.set(lane, 0);
            } else if (!tags[lane] && is_made_here(flow, lane, result)) {
                tags.set(lane, origin(actor, 0, kOriginsPerSite, [&](Json& facts) { describe(flow, lane, facts); }));
            }
        }
    }

    static bool all_finite(const float* values, size_t count) {
        if (count == 1) return std::isfinite(*values);
        return vectorised([=] {
            int finite = 1;
            for (size_t i = 0; i < count; ++i) finite &= std::fabs(values[i]) < INFINITY;
            return finite != 0;
        });
    }

    // An infinity that came in with the inputs, or as a constant to compare with or to select, is nobody's doing.
    bool is_made_here(const Flow& flow, uint32_t lane, float result) const {
        if (flow.kind == Flow::Fold) return parts_finite_;
        if (has_trait(flow.op, kSelects)) return false;
        for (int i = 0; i < 3; ++i) {
            if (!flow.values[i] || (i == 1 && flow.takes_scalar)) continue;
            if (std::isnan(result) ? std::isnan(flow.values[i][lane]) : !std::isfinite(flow.values[i][lane]))
                return false;
        }
        return true;
    }

    static void describe(const Flow& flow, uint32_t lane, Json& facts) {
        Json operands = Json::array();
        for (const float* values : flow.values) {
            if (values) operands.add(values[lane]);
        }
        facts.add("operands", operands).add("result", flow.results[lane]).add("dtype", name_of(flow.to.type));
    }

    bool parts_finite_ = true;
};

const TrackerRegistration<NonFinite> non_finite;

}  // namespace
}  // namespace ascend_emu
