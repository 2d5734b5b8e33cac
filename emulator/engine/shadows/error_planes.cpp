#include "error_planes.h"

#include <cstring>

namespace ascend_emu {
namespace {

constexpr uint64_t page_key(uint64_t page, uint32_t size) { return 2 * page + (size == 4); }

void copy_or_zero(const float* from, uint32_t count, float* to) {
    if (from) {
        std::copy_n(from, count, to);
    } else {
        std::fill_n(to, count, 0.0f);
    }
}

}  // namespace

const float* ErrorPlanes::View::read(int plane, uint32_t lanes, float* room) const {
    const auto values = [plane](const Page* page) {
        return page && page->planes >> plane & 1 ? page->values[plane].get() : nullptr;
    };
    const float *first = values(pages_[0]), *second = values(pages_[1]);
    if (count_ == 1) {
        std::fill_n(room, lanes, first ? first[offset_] : 0);
        return room;
    }
    const uint32_t head = std::min(lanes, kChunk - offset_);
    if (first && head == lanes) return first + offset_;
    copy_or_zero(first ? first + offset_ : nullptr, head, room);
    copy_or_zero(second, lanes - head, room + head);
    return room;
}

ErrorPlanes::View ErrorPlanes::find(uint64_t address, uint32_t size, uint32_t count, bool create) {
    View view;
    view.offset_ = address / size % kChunk;
    view.count_ = count;
    for (uint32_t i = 0; i * kChunk < view.offset_ + count && i < 2; ++i) {
        const uint64_t key = page_key(address / size / kChunk + i, size);
        const auto found = create ? pages_.try_emplace(key).first : pages_.find(key);
        if (found != pages_.end()) view.pages_[i] = &found->second;
    }
    return view;
}

ErrorPlanes::View ErrorPlanes::view(const Span& span) {
    return span.at && can_hold(span.type) && !pages_.empty()
               ? find(span.address(), size_of(span.type), span.count, false)
               : View{};
}

// The same bytes may have held elements of the other size.
ErrorPlanes::View ErrorPlanes::prepare(const Span& span, bool create) {
    for (const uint32_t size : {2, 4}) {
        if (bits_in(span.type) == 8 * size) continue;
        const uint64_t end = (span.address() + span.bytes() + size - 1) / size;
        for (uint64_t element = span.address() / size; element < end; element += kChunk) {
            const View stale = find(element * size, size, std::min<uint64_t>(kChunk, end - element), false);
            for_each_plane(stale.planes(), [&](int plane) { put(stale, plane, nullptr, false); });
        }
    }
    return can_hold(span.type) ? find(span.address(), size_of(span.type), span.count, create) : View{};
}

void ErrorPlanes::put(const View& place, int plane, const float* values, bool in_gm) {
    const uint32_t head = std::min(place.count_, kChunk - place.offset_);
    for (int i = 0; i < 2; ++i) {
        Page* page = place.pages_[i];
        const uint32_t offset = i ? 0 : place.offset_, count = i ? place.count_ - head : head;
        const PlaneSet bit = PlaneSet{1} << plane;
        if (!page || (!values && !(page->planes & bit))) continue;
        if (!values) {
            if (count == kChunk) {
                page->planes &= ~bit;
            } else {
                std::fill_n(page->values[plane].get() + offset, count, 0.0f);
            }
            continue;
        }
        if (page->values.size() <= static_cast<size_t>(plane)) page->values.resize(plane + 1);
        auto& stored = page->values[plane];
        if (!stored) {
            stored.reset(new float[kChunk]);
            if (in_gm) global_bytes_ += kChunk * sizeof(float);
        }
        if (!(page->planes & bit) && count < kChunk) std::fill_n(stored.get(), kChunk, 0.0f);
        std::memmove(stored.get() + offset, values + i * head, count * sizeof(float));
        page->planes |= bit;
    }
}

void ErrorPlanes::forget(uint64_t address, uint64_t bytes) {
    for (const uint32_t size : {2, 4}) {
        for (uint64_t page = address / size / kChunk; !pages_.empty() && page * kChunk * size < address + bytes;
             ++page) {
            if (const auto found = pages_.find(page_key(page, size)); found != pages_.end()) found->second.planes = 0;
        }
    }
}

}  // namespace ascend_emu
