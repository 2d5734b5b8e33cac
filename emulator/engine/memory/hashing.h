// A hash of memory, by which a state is known again.
#pragma once

#include <cstdint>

namespace ascend_emu {

constexpr uint64_t hash_word(uint64_t hash, uint64_t word) { return (hash ^ (hash >> 32) ^ word) * 0x9e3779b97f4a7c15; }

// It also reads the gaps of a stack.
__attribute__((no_sanitize_address)) inline uint64_t hash_words(const void* begin, const void* end, uint64_t hash = 0) {
    using Word __attribute__((may_alias, aligned(1))) = uint64_t;
    for (auto* word = static_cast<const Word*>(begin); word + 1 <= end; ++word) hash = hash_word(hash, *word);
    return hash;
}

}  // namespace ascend_emu
