#include "taint.h"

#include <cmath>
#include <utility>

#include "../units/convert.h"

namespace ascend_emu {

Taint::Tag* Taint::tag_at(uint64_t address, bool create) {
    const uint64_t page = address / kPageBytes;
    if (page != last_page_ || (create && !last_tags_)) {
        wants_every_scalar |= create;
        if (create && !pages_[page]) pages_[page] = std::make_unique<Tag[]>(kPageBytes / 2);
        const auto found = pages_.find(page);
        last_page_ = page;
        last_tags_ = found == pages_.end() ? nullptr : found->second.get();
    }
    return last_tags_ ? last_tags_ + address % kPageBytes / 2 : nullptr;
}

bool Taint::has_pages(const Span& span) const {
    if (pages_.empty()) return false;
    return pages_.count(span.address() / kPageBytes) || pages_.count((span.address() + span.bytes() - 1) / kPageBytes);
}

void Taint::read(const Span& span, Tags& tags) {
    tags.count = span.count;
    tags.any = false;
    if (!has_pages(span)) return;
    for (uint32_t lane = 0; lane < span.count; ++lane) {
        const Tag* tag = tag_at(span.address_of(lane), false);
        if (tag && *tag) tags.set(lane, *tag);
    }
}

void Taint::write(const Span& span, const Tags& tags) {
    if (!tags.any && !has_pages(span)) return;
    uint64_t previous = 0;
    for (uint32_t lane = 0; lane < span.count; ++lane) {
        const uint64_t start = span.address_of(lane);
        // Lanes of less than two bytes share a tag, which is marked if any of them is.
        if (start / 2 == previous && !tags[lane]) continue;
        previous = start / 2;
        for (uint64_t at = start; at < start + size_of(span.type); at += 2) {
            if (Tag* tag = tag_at(at, tags[lane])) *tag = tags[lane];
        }
    }
}

// Returns the mark that every lane of a result gets: that of a fold's parts, or that of the scalar operand.
// A scalar is taken to come from a marked read if both are NaN or infinite.
inline Taint::Tag Taint::common_tag(const Flow& flow) {
    if (flow.kind == Flow::Fold) return std::exchange(folding_, 0);
    return flow.takes_scalar && !std::isfinite(flow.scalar()) ? scalar_real_ : 0;
}

// Returns the first mark among a lane's sources. A Select passes on only that of the source which it chose.
inline Taint::Tag Taint::inherited_tag(const Flow& flow, uint32_t lane, Tag common) const {
    const bool is_select = flow.op == Op::Select, chose_first = is_select && flow.values[2][lane] != 0;
    if (!is_select || chose_first) {
        if (const Tag first = sources_[0][lane]) return first;
    }
    if (!chose_first) {
        if (const Tag second = sources_[1][lane]) return second;
        if (common) return common;
    }
    return sources_[2][lane];
}

void Taint::on_flow(const Actor& actor, const Flow& flow) {
    bool inherits = false;
    for (int i = 0; i < 3; ++i) {
        sources_[i].any = false;
        if (!flow.from[i].at || flow.kind == Flow::Fold) continue;
        read(flow.from[i], sources_[i]);
        mark_source(actor, flow.from[i], flow.data ? flow.data : flow.from[i].at, sources_[i]);
        inherits |= sources_[i].any;
    }
    if (flow.kind == Flow::Part) {
        if (!inherits) return;
        for (uint32_t lane = 0; lane < flow.from[0].count && !folding_; ++lane) folding_ = sources_[0][lane];
        return;
    }

    const Tag common = common_tag(flow);
    result_.count = flow.to.count;
    result_.any = false;
    if (inherits || common) {
        for (uint32_t lane = 0; lane < flow.to.count; ++lane) {
            if (const Tag tag = inherited_tag(flow, lane, common)) result_.set(lane, tag);
        }
    }
    mark_result(actor, flow, result_);
    write(flow.to, result_);
}

void Taint::on_scalar_read(const Actor& actor, const Span& element, uint64_t bits) {
    read(element, result_);
    mark_source(actor, element, reinterpret_cast<const uint8_t*>(&bits), result_);
    wants_every_scalar |= result_.any;
    if (!result_.any) return;
    Tag& latest = is_real(element.type) ? scalar_real_ : scalar_integer_;
    latest = result_[0];
}

// An integer is taken to come from the reads just before it.
void Taint::on_scalar_write(const Actor& actor, const Span& element, uint64_t bits) {
    const float value = is_real(element.type) ? real_of(element.type, bits) : 0;
    const Tag tag = std::isfinite(value) ? std::exchange(scalar_integer_, 0) : scalar_real_;
    if (!tag && std::isfinite(value) && pages_.empty() && element.slot < 0) return;
    result_.count = 1;
    result_.any = false;
    if (tag) result_.set(0, tag);
    mark_result(actor, {Flow::Lanes, Op::Move, element, {}, {}, &value}, result_);
    write(element, result_);
}

void Taint::on_forget(const uint8_t* at, uint64_t bytes, Space) {
    const auto begin = reinterpret_cast<uint64_t>(at);
    for (uint64_t page = begin / kPageBytes; !pages_.empty() && page * kPageBytes < begin + bytes; ++page)
        pages_.erase(page);
    last_page_ = scalar_real_ = scalar_integer_ = 0;
}

// The answer has one entry for each site, with the facts of the first queried element that leads there.
void Taint::explain(const Query& query, Json& answer) {
    std::map<int64_t, uint64_t> elements;
    std::vector<const Origin*> firsts;
    for (uint64_t i = 0; i < query.count; ++i) {
        const Tag* tag = tag_at(query.addresses[i], false);
        if (tag && *tag && elements[origins_[*tag - 1].actor.site_key]++ == 0) firsts.push_back(&origins_[*tag - 1]);
    }
    Json list = Json::array();
    for (const Origin* first : firsts) {
        const Actor& actor = first->actor;
        Json entry = Json::object().add("site", actor.site_key).add("core", actor.core).add("tile", actor.tile);
        list.add(
            entry.add("elements", elements[actor.site_key]).add("facts", Json(first->facts).add("api", actor.api)));
    }
    answer.add(key_, list);
}

}  // namespace ascend_emu
