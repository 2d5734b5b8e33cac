#include "thread_races.h"

namespace ascend_emu {

void ThreadRaces::note(uint32_t thread, const InnerSite& site, const Span& span, bool write, bool atomic) {
    const Toucher own{static_cast<uint16_t>(thread), static_cast<uint16_t>(site.id)};
    const auto is_another = [thread](const Toucher& other) {
        return other.thread != kNobody && other.thread != thread;
    };
    for (uint64_t at = span.address(), end = at + span.bytes(); at < end;) {
        const Page fresh{static_cast<uint32_t>(cells_.size()),
                         static_cast<uint32_t>(__builtin_ctz(size_of(span.type)))};
        const auto [page, is_new] = pages_.try_emplace(at / kPageBytes, fresh);
        const uint32_t shift = page->second.shift;
        if (is_new) cells_.resize(cells_.size() + (kPageBytes >> shift));
        Cell& cell = cells_[page->second.first_cell + (at % kPageBytes >> shift)];
        at = ((at >> shift) + 1) << shift;

        if (is_another(cell.writer) && !(atomic && cell.is_atomic))
            report(cell.writer, true, thread, site, span, write);
        if (!write) {
            cell.readers[is_another(cell.readers[0])] = own;
            continue;
        }
        for (const Toucher& reader : cell.readers) {
            if (is_another(reader)) report(reader, false, thread, site, span, write);
        }
        cell.writer = own;
        cell.is_atomic = atomic;
    }
}

// The hazard is put at the store, or at the later of two.
void ThreadRaces::report(const Toucher& other, bool other_writes, uint32_t thread, const InnerSite& site,
                         const Span& span, bool write) {
    Json* facts =
        write ? function_.note("thread-race", site.id, other.site) : function_.note("thread-race", other.site, site.id);
    if (!facts) return;
    facts->add("thread", write ? thread : other.thread).add("other_thread", write ? other.thread : thread);
    facts->add("other_writes", write && other_writes).add("space", name_of(span.space));
    facts->add("allocation", span.in_gm() ? allocation_near(span.address()).base : 0);
}

void ThreadRaces::forget() {
    if (cells_.empty()) return;
    pages_.clear();
    cells_.clear();
}

}  // namespace ascend_emu
