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
            CodeRange range{library->dlpi_addr};
            range.library = library->dlpi_name;
            uint64_t read_only_end = 0;
            for (int i = 0; i < library->dlpi_phnum; ++i) {
                const auto& segment = library->dlpi_phdr[i];
                const uint64_t begin = library->dlpi_addr + segment.p_vaddr, end = begin + segment.p_memsz;
                if (segment.p_type == PT_GNU_RELRO) read_only_end = end;
                if (segment.p_type != PT_LOAD) continue;
                range.segments.push_back({begin, segment.p_memsz, segment.p_memsz});
                if (wanted.address >= begin && wanted.address < end) range.end = end;
                if (segment.p_flags & PF_W) {
                    range.variables = begin;
                    range.variables_end = end;
                }
            }
            range.variables = std::clamp(read_only_end, range.variables, range.variables_end);
            if (range.end) wanted.found = range;
            return static_cast<int>(range.end != 0);
        },
        &search);
    return search.found;
}

// On x86-64 and aarch64 alike, a frame starts with the caller's frame pointer and the return address.
__attribute__((no_sanitize_address)) void walk_frames(uint64_t frame, uint64_t stack_begin, uint64_t stack_end,
                                                      const CodeRange& code, CallStack& call_stack) {
    call_stack.salt = code.salt;
    while (call_stack.depth < kMaxFrames && frame >= stack_begin && frame + 16 <= stack_end && frame % 8 == 0) {
        const auto* words = reinterpret_cast<const uint64_t*>(frame);
        // One byte back from the return address lies inside the call itself.
        if (code.contains(words[1])) call_stack.offsets[call_stack.depth++] = words[1] - 1 - code.base;
        if (words[0] <= frame) break;
        frame = words[0];
    }
}

SiteId Sites::intern(const CallStack& call_stack) {
    std::lock_guard lock(mutex_);
    const auto [found, added] = by_key_.try_emplace(call_stack.key(), static_cast<SiteId>(call_stacks_.size()));
    if (added) call_stacks_.push_back(call_stack);
    return found->second;
}

}  // namespace ascend_emu
