// Ranks sites by their share of an output's rounding error. Each instruction passes on its sources' errors,
// times its slopes, and adds its own: the distance from its result to the function in double precision.
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "../shadows/error_planes.h"
#include "../shadows/product_errors.h"
#include "../units/arithmetic.h"
#include "../units/convert.h"
#include "../units/simd.h"

namespace ascend_emu {
namespace {

// Beyond this, GM keeps only each element's total error.
constexpr uint64_t kGlobalPlaneBytes = 96u << 20;
// A sum this much smaller than its terms has cancelled.
constexpr float kCancellation = 16;
// This plane takes the errors of sites beyond the last plane, and those totals.
constexpr int kOtherSites = 0;

using Errors = std::array<float, kMostPlanes>;

class RoundingShadow : public Tracker {
public:
    void on_flow(const Actor& actor, const Flow& flow) override {
        wants_every_scalar = true;
        if (flow.kind == Flow::Move) return move(flow.to, flow.from[0]);
        if (flow.kind == Flow::Part) return add_part(flow);
        if (flow.kind == Flow::Fold) return fold(actor, flow);
        if (flow.kind == Flow::Fill && flow.takes_scalar)
            return put_scalar(flow.to, follow_scalar(*flow.results, flow.to.type));
        if (flow.kind == Flow::Lanes && flow.results && flow.values[0] && !has_trait(flow.op, kStepFunction))
            return compute(actor, flow);
        memory_.clear(flow.to);
    }

    void on_product(const Actor& actor, const Product& product) override {
        wants_every_scalar = true;
        pass_errors_through(product, memory_, [&] { return plane_for(actor, product.sum.type, false); });
    }

    void on_scalar_read(const Actor&, const Span& element, uint64_t bits) override {
        if (memory_.empty() || !is_real(element.type)) return;
        const Single errors = errors_at(element);
        if (errors.planes)
            recent_[recent_count_++ % recent_.size()] = {real_of(element.type, bits), folded_lanes_, errors};
    }

    void on_scalar_write(const Actor&, const Span& element, uint64_t bits) override {
        if (!memory_.empty())
            put_scalar(element,
                       is_real(element.type) ? follow_scalar(real_of(element.type, bits), element.type) : Single{});
    }

    void on_forget(const uint8_t* at, uint64_t bytes, Space) override {
        memory_.forget(reinterpret_cast<uint64_t>(at), bytes);
    }

    // Every element with an error weighs the same.
    void explain(const Query& query, Json& answer) override {
        std::vector<double> shares(sites_.size());
        uint64_t counted = 0;
        for (uint64_t i = 0; i < query.count; ++i) {
            const Type type = query.size == 2 ? Type::F16 : query.size == 4 ? Type::F32 : Type::U8;
            const Single single = errors_at({reinterpret_cast<const uint8_t*>(query.addresses[i]), type, 1});
            double spread = query.errors[i] = 0;
            for_each_plane(single.planes & ~cancellations_,
                           [&](int plane) { query.errors[i] += single.errors[plane]; });
            for_each_plane(single.planes & ~cancellations_ & ~1,
                           [&](int plane) { spread += std::fabs(single.errors[plane]); });
            if (!(spread > 0) || std::isinf(spread)) continue;
            ++counted;
            for_each_plane(single.planes, [&](int plane) {
                shares[plane] += std::min(1.0, std::fabs(single.errors[plane]) / spread);
            });
        }
        Json list = Json::array();
        for (size_t plane = 1; plane < sites_.size(); ++plane) {
            if (!(shares[plane] > 0)) continue;
            const Site& site = sites_[plane];
            Json entry = Json::object()
                             .add("site", site.actor.site_key)
                             .add("api", site.actor.api)
                             .add("dtype", name_of(site.type));
            entry.add("share", shares[plane] / counted).add("cancels", (cancellations_ >> plane & 1) != 0);
            list.add(entry.add("accumulates", site.accumulates));
        }
        answer.add("rounding", list);
    }

private:
    struct Site {
        Actor actor;
        Type type = Type::None;
        bool accumulates = false;  // its own earlier errors come back to it
    };
    // The errors of one element, by plane.
    struct Single {
        PlaneSet planes = 0;
        Errors errors;
    };
    struct Read {
        float value = 0;
        uint64_t lanes = 0;  // of the last reduction before it
        Single errors;
    };

    int plane_for(const Actor& actor, Type type, bool cancellation) {
        const auto [known, is_new] = planes_.try_emplace({actor.site_key, cancellation}, kOtherSites);
        if (is_new && sites_.size() < kMostPlanes) {
            known->second = sites_.size();
            sites_.push_back({actor, type});
            if (cancellation) cancellations_ |= PlaneSet{1} << known->second;
        }
        return known->second;
    }

    Single errors_at(const Span& element) {
        const ErrorPlanes::View view = memory_.view(element);
        Single single;
        for_each_plane(view.planes(), [&](int plane) {
            if (*view.read(plane, 1, &single.errors[plane]) != 0) single.planes |= PlaneSet{1} << plane;
        });
        return single;
    }

    void put_scalar(const Span& to, const Single& single) {
        memory_.write(to, single.planes, [&](int plane, float* room) {
            std::fill_n(room, to.count, single.errors[plane]);
            return room;
        });
    }

    // The scalar unit's arithmetic is not seen. A scalar keeps the errors of a recent read only if it is
    // that value, or one of a few plain functions of it.
    Single follow_scalar(float scalar, Type type) const {
        const float tolerance = std::fabs(scalar) * (type == Type::F32   ? 0x1p-22f
                                                     : type == Type::F16 ? 0x1p-10f
                                                                         : 0x1p-7f);
        for (uint64_t age = 1; age <= std::min<uint64_t>(recent_count_, recent_.size()); ++age) {
            const Read& read = recent_[(recent_count_ - age) % recent_.size()];
            const float value = std::fabs(read.value), root = std::sqrt(value);
            const std::pair<float, float> candidates[] = {
                {value, 1}, {value / read.lanes, 1}, {1 / value, -1}, {root, 0.5f}, {1 / root, -0.5f}};
            for (const auto& [candidate, power] : candidates) {
                if (value == 0 || !(std::fabs(candidate - std::fabs(scalar)) <= tolerance)) continue;
                Single followed = read.errors;
                for_each_plane(followed.planes, [&, slope = power * scalar / read.value](int plane) {
                    followed.errors[plane] *= slope;
                });
                return followed;
            }
        }
        return {};
    }

    void total_of(const ErrorPlanes::View& view, uint32_t n, float* __restrict total) const {
        alignas(64) float room[kChunk];
        std::fill_n(total, n, 0.0f);
        for_each_plane(view.planes() & ~cancellations_, [&](int plane) {
            vectorised([=, errors = view.read(plane, n, room)] {
                for (size_t i = 0; i < n; ++i) total[i] += errors[i];
            });
        });
    }

    void move(const Span& to, const Span& from) {
        if (memory_.empty()) return;
        const ErrorPlanes::View source = memory_.view(from);
        if (to.in_gm() && source.planes() && memory_.global_bytes() > kGlobalPlaneBytes) {
            return memory_.write(to, PlaneSet{1} << kOtherSites, [&](int, float* room) {
                total_of(source, to.count, room);
                return room;
            });
        }
        memory_.write(to, source.planes(), [&](int plane, float* room) { return source.read(plane, to.count, room); });
    }

    void add_part(const Flow& flow) {
        const uint32_t n = flow.from[0].count;
        part_lanes_ += n;
        if (flow.op != Op::Add) return;
        part_sum_ += sum_of<double>(flow.values[0], n);
        const ErrorPlanes::View view = memory_.view(flow.from[0]);
        for_each_plane(view.planes(), [&](int plane) {
            if (!(parts_.planes >> plane & 1)) parts_.errors[plane] = 0;
            parts_.errors[plane] += sum_of<float>(view.read(plane, n, rooms_[0]), n);
        });
        parts_.planes |= view.planes();
    }

    template <typename Sum>
    static Sum sum_of(const float* values, size_t n) {
        return vectorised([=] {
            Sum sums[16] = {};
            for (size_t i = 0; i + 16 <= n; i += 16) {
                for (size_t j = 0; j < 16; ++j) sums[j] += values[i + j];
            }
            return std::accumulate(values + n / 16 * 16, values + n, std::accumulate(sums, sums + 16, Sum{0}));
        });
    }

    void fold(const Actor& actor, const Flow& flow) {
        if (!is_real(flow.to.type)) return memory_.clear(flow.to);
        Single result = flow.op == Op::Add ? parts_ : errors_at(flow.from[0]);
        const float own = flow.op == Op::Add ? *flow.results - part_sum_ : 0;
        if (own != 0 && std::isfinite(own)) {
            const int plane = plane_for(actor, flow.to.type, false);
            result.errors[plane] = own + (result.planes >> plane & 1 ? result.errors[plane] : 0);
            result.planes |= PlaneSet{1} << plane;
        }
        memory_.clear(flow.to);
        if (flow.results) put_scalar({flow.to.at, flow.to.type, 1}, result);
        folded_lanes_ = part_lanes_;
        parts_.planes = part_sum_ = part_lanes_ = 0;
    }

    // The slopes are secants and not derivatives, so that large errors too add up to the true difference.
    void find_slopes(const Flow& flow, const PlaneSet* planes) {
        const size_t n = flow.to.count;
        const Op op = flow.op;
        const float *a = flow.values[0], *b = flow.values[1], *c = flow.values[2];
        vectorised([=, ea = totals_[0], eb = totals_[1], ec = totals_[2], da = slopes_[0], db = slopes_[1],
                    dc = slopes_[2], exactly = exact_] {
            const auto each = [n](float* __restrict out, auto slope) {
                for (size_t i = 0; i < n; ++i) out[i] = slope(i);
            };
            if (op == Op::Add || op == Op::Sub || op == Op::Cast) {
                std::fill_n(da, n, 1.0f);
                std::fill_n(db, n, op == Op::Sub ? -1.0f : 1.0f);
            } else if (op == Op::Mul) {
                std::copy_n(b, n, da);
                each(db, [=](size_t i) { return a[i] - ea[i]; });
            } else if (op == Op::Div) {
                each(da, [=](size_t i) { return 1 / b[i]; });
                each(db, [=](size_t i) { return (ea[i] - a[i]) / (b[i] - eb[i]) * da[i]; });
            } else if (op == Op::Exp) {
                each(da, [=](size_t i) {
                    return static_cast<float>(exactly[i]) * (1 - ea[i] / 2 * (1 - ea[i] / 3 * (1 - ea[i] / 4)));
                });
            } else {
                find_secants(flow, planes, {a, b, c}, {ea, eb, ec}, {da, db, dc}, exactly);
            }
        });
    }

    __attribute__((noinline)) static void find_secants(const Flow& flow, const PlaneSet* planes,
                                                       std::array<const float*, 3> values,
                                                       std::array<const float*, 3> errors, std::array<float*, 3> slopes,
                                                       const double* exactly) {
        for (size_t i = 0; i < flow.to.count; ++i) {
            double point[3], result = exactly[i];
            for (int k = 0; k < 3; ++k) point[k] = values[k] ? values[k][i] : 0;
            for (int k = 0; k < 3; ++k) {
                if (!planes[k]) continue;
                // Errors that cancel still have shares, for which any small step will do.
                const double error =
                    std::fabs(errors[k][i]) > 1e-9 * std::fabs(point[k]) ? errors[k][i] : 1e-9 * point[k];
                point[k] -= error;
                const double moved = exact(flow.op, point[0], point[1], point[2]), slope = (result - moved) / error;
                slopes[k][i] = std::isfinite(slope) ? slope : 0;
                result = moved;
            }
        }
    }

    // Both return whether any lane has a value.
    bool find_own_errors(const Flow& flow) {
        exact(flow.op, flow.to.count, exact_, flow.values[0], flow.values[1], flow.values[2]);
        return vectorised([n = size_t{flow.to.count}, results = flow.results, exactly = exact_, own = own_] {
            int any = 0;
            for (size_t i = 0; i < n; ++i) {
                const float error = results[i] - exactly[i];
                own[i] = std::fabs(error) < INFINITY ? error : 0;
                any |= own[i] != 0;
            }
            return any != 0;
        });
    }

    bool find_cancelled_errors(const Flow& flow) {
        return vectorised([n = size_t{flow.to.count}, results = flow.results, a = flow.values[0], ea = totals_[0],
                           eb = totals_[1], sign = flow.op == Op::Sub ? -1.0f : 1.0f, cancelled = cancelled_] {
            int any = 0;
            for (size_t i = 0; i < n; ++i) {
                const float inherited = ea[i] + sign * eb[i];
                cancelled[i] = kCancellation * std::fabs(results[i]) < std::fabs(a[i]) ? inherited : 0;
                any |= cancelled[i] != 0;
            }
            return any != 0;
        });
    }

    void compute(const Actor& actor, const Flow& flow) {
        const size_t n = flow.to.count;
        const bool widens = flow.op == Op::Cast && flow.to.type == Type::F32,
                   adds = flow.op == Op::Add || flow.op == Op::Sub;
        const Single scalar = flow.takes_scalar ? follow_scalar(*flow.values[1], flow.from[0].type) : Single{};
        ErrorPlanes::View views[3];
        PlaneSet planes[3];
        for (int k = 0; k < 3; ++k) {
            views[k] = memory_.view(flow.from[k]);
            planes[k] = views[k].planes();
        }
        planes[1] |= scalar.planes;
        const PlaneSet inherited = planes[0] | planes[1] | planes[2];
        const int own = !widens && find_own_errors(flow) ? plane_for(actor, flow.to.type, false) : -1;
        if (inherited) {
            if (flow.op != Op::Cast) {
                for (int k = 0; k < 3 && flow.values[k]; ++k) total_of(views[k], n, totals_[k]);
            }
            for_each_plane(scalar.planes & ~cancellations_,
                           [&](int plane) { std::fill_n(totals_[1], n, totals_[1][0] + scalar.errors[plane]); });
            find_slopes(flow, planes);
        }
        int cancelling = inherited && adds && find_cancelled_errors(flow) ? plane_for(actor, flow.to.type, true) : -1;
        if (cancelling == kOtherSites) cancelling = -1;

        const PlaneSet added = (own < 0 ? 0 : PlaneSet{1} << own) | (cancelling < 0 ? 0 : PlaneSet{1} << cancelling);
        memory_.write(flow.to, inherited | added, [&](int plane, float* __restrict out) {
            bool is_first = true;
            for (int k = 0; k < 3; ++k) {
                if (!(planes[k] >> plane & 1)) continue;
                const float* errors = k == 1 && scalar.planes ? std::fill_n(rooms_[k], n, scalar.errors[plane]) - n
                                                              : views[k].read(plane, n, rooms_[k]);
                if (plane == own && errors[0] != 0) sites_[own].accumulates = true;
                vectorised([=, slopes = slopes_[k]] {
                    if (is_first) {
                        for (size_t i = 0; i < n; ++i) out[i] = slopes[i] * errors[i];
                    } else {
                        for (size_t i = 0; i < n; ++i) out[i] += slopes[i] * errors[i];
                    }
                });
                is_first = false;
            }
            const float* more = plane == own ? own_ : plane == cancelling ? cancelled_ : nullptr;
            if (is_first) return more;
            if (plane == own) {
                for (size_t i = 0; i < n; ++i) out[i] += more[i];
            }
            if (plane == cancelling) {
                for (size_t i = 0; i < n; ++i) out[i] = more[i] != 0 ? more[i] : out[i];
            }
            return static_cast<const float*>(out);
        });
    }

    ErrorPlanes memory_;
    std::vector<Site> sites_{1};  // by plane
    std::map<std::pair<int64_t, bool>, int> planes_;
    // These planes are no part of the total: they repeat the error that went through a cancellation at their site.
    PlaneSet cancellations_ = 0;
    std::array<Read, 4> recent_;
    uint64_t recent_count_ = 0;
    Single parts_{};
    double part_sum_ = 0;
    uint64_t part_lanes_ = 0, folded_lanes_ = 1;
    alignas(64) double exact_[kChunk];
    alignas(64) float own_[kChunk], cancelled_[kChunk], totals_[3][kChunk], slopes_[3][kChunk], rooms_[3][kChunk];
};

const TrackerRegistration<RoundingShadow> rounding_shadow;

}  // namespace
}  // namespace ascend_emu
