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
    for (uint32_t lane = 0, count = has_pages(span) ? span.count : 0; lane < count; ++lane) {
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
        for (uint32_t lane = 0; inherits && !folding_ && lane < flow.from[0].count; ++lane)
            folding_ = sources_[0][lane];
        return;
    }

    // A scalar operand is taken to come from a marked read if both are NaN or infinite.
    const float scalar = !flow.takes_scalar ? 0 : flow.kind == Flow::Fill ? *flow.results : *flow.values[1];
    const Tag common = flow.kind == Flow::Fold ? std::exchange(folding_, 0) : std::isfinite(scalar) ? 0 : scalar_real_;
    result_.count = flow.to.count;
    result_.any = false;
    for (uint32_t lane = 0; (inherits || common) && lane < flow.to.count; ++lane) {
        Tag first = sources_[0][lane], second = sources_[1][lane] ? sources_[1][lane] : common;
        if (flow.op == Op::Select) (flow.values[2][lane] != 0 ? second : first) = 0;
        if (const Tag tag = first ? first : second ? second : sources_[2][lane]) result_.set(lane, tag);
    }
    mark_result(actor, flow, result_);
    write(flow.to, result_);
}

void Taint::on_scalar_read(const Actor& actor, const Span& element, uint64_t bits) {
    read(element, result_);
    mark_source(actor, element, reinterpret_cast<const uint8_t*>(&bits), result_);
    wants_every_scalar |= result_.any;
    if (result_.any) (is_real(element.type) ? scalar_real_ : scalar_integer_) = result_[0];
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

void Taint::on_forget(const uint8_t* at, uint64_t bytes, bool) {
    const auto begin = reinterpret_cast<uint64_t>(at);
    for (uint64_t page = begin / kPageBytes; !pages_.empty() && page * kPageBytes < begin + bytes; ++page)
        pages_.erase(page);
    last_page_ = scalar_real_ = scalar_integer_ = 0;
}

// One entry for each site, with the facts of the first queried element that leads there.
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
