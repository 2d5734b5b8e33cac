#include "sites.h"

#include <link.h>

namespace ascend_emu {

CodeRange CodeRange::around(const void* function) {
    struct Search {
        uint64_t address;
        CodeRange found;
    } search{reinterpret_cast<uint64_t>(function), {}};
    dl_iterate_phdr(
        [](dl_phdr_info* library, size_t, void* data) {
            auto& wanted = *static_cast<Search*>(data);
            for (int i = 0; i < library->dlpi_phnum; ++i) {
                const auto& segment = library->dlpi_phdr[i];
                const uint64_t begin = library->dlpi_addr + segment.p_vaddr, end = begin + segment.p_memsz;
                if (segment.p_type != PT_LOAD || wanted.address < begin || wanted.address >= end) continue;
                wanted.found = {library->dlpi_addr, end};
                return 1;
            }
            return 0;
        },
        &search);
    return search.found;
}

// On x86-64 and aarch64 alike, a frame starts with the caller's frame pointer and the return address.
__attribute__((no_sanitize_address)) void walk_frames(uint64_t frame, uint64_t stack_begin, uint64_t stack_end,
                                                      const CodeRange& code, Chain& chain) {
    while (chain.depth < kMaxFrames && frame >= stack_begin && frame + 16 <= stack_end && frame % 8 == 0) {
        const auto* words = reinterpret_cast<const uint64_t*>(frame);
        // One byte back from the return address lies inside the call itself.
        if (code.contains(words[1])) chain.offsets[chain.depth++] = words[1] - 1 - code.base;
        if (words[0] <= frame) break;
        frame = words[0];
    }
}

SiteId Sites::intern(const Chain& chain) {
    uint64_t hash = 0;
    for (int i = 0; i < chain.depth; ++i) hash = (hash ^ (hash >> 29) ^ chain.offsets[i]) * 0x9e3779b97f4a7c15;
    const auto key = static_cast<int64_t>(hash >> 1);
    const auto [found, added] = by_key_.try_emplace(key, static_cast<SiteId>(sites_.size()));
    if (added) sites_.push_back({chain, key});
    return found->second;
}

}  // namespace ascend_emu
