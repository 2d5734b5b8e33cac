#include "polling.h"

#include <csetjmp>

#include "../launch/core_scheduler.h"
#include "../memory/hashing.h"
#include "core.h"

namespace ascend_emu {
namespace {

constexpr uint64_t kLongestInterval = 1u << 18;
constexpr uint64_t kLatestSwitch = 512;
constexpr uint32_t kMostSamples = 8;

__attribute__((noinline)) uint64_t hash_callers() {
    const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    return hash_words(reinterpret_cast<void*>(frame), reinterpret_cast<void*>((frame | (kCoreMemoryBytes - 1)) + 1));
}

}  // namespace

void Polling::watch(uint64_t address) {
    watched_ = address;
    repeats_ = others_ = samples_ = 0;
    interval_ = kFirstInterval;
    switch_after_ = std::min(2 * switch_after_, kLatestSwitch);
}

// The engine's earlier frames left counters behind, which would show through the gaps in the next ones.
__attribute__((noinline, no_sanitize_address)) void Polling::scrub_stack() {
    volatile uint64_t words[256];
    for (auto& word : words) word = 0;
}

// setjmp puts the registers that outlive a call on the stack.
__attribute__((noinline, no_sanitize_address)) uint64_t Polling::machine_state() {
    std::jmp_buf registers = {};
    _setjmp(registers);
    return hash_callers();
}

__attribute__((noinline)) void Polling::compare(uint64_t state) {
    due_ = false;
    const LocalMemory& memory = core_.memories[Space::UB];
    const uint64_t effects = effects_ + core_.scalars.gm_stores();
    // UB is large, so it is compared only once everything else has come round.
    const bool came_round = samples_++ > 0 && effects == effects_at_sample_ && state == state_;
    const uint64_t ub_state = came_round ? hash_words(memory.at(0), memory.at(memory.size())) : 0;
    const bool is_stuck = came_round && ub_state == ub_state_;
    if (samples_ == 1) {
        state_ = state;
        effects_at_sample_ = effects;
    }
    if (samples_ == 1 || came_round) ub_state_ = ub_state;
    if (!is_stuck && samples_ < kMostSamples) return;

    // A loop that merely reuses one value does not give way until it has gone on for long.
    const bool had_no_effect = effects == effects_at_turn_, is_long = interval_ == kLongestInterval;
    repeats_ = samples_ = 0;
    effects_at_turn_ = effects;
    interval_ = is_stuck ? 1 : std::min(std::max(2 * interval_, kFirstInterval), kLongestInterval);
    if (!is_stuck && !had_no_effect && !is_long) return;
    core_.drain(Pipe::MTE3);
    if (is_stuck) {
        core_.scheduler.spin(watched_, had_no_effect);
    } else {
        core_.scheduler.yield();
    }
}

}  // namespace ascend_emu
