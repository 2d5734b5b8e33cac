// A core that keeps reading one place in GM may be waiting for another core, which must then get its turn.
// If its registers, stack and UB come round unchanged, it is certain to go on until another core acts.
#pragma once

#include <cstdint>

namespace ascend_emu {

class Core;

class Polling {
public:
    explicit Polling(Core& core) : core_(core) {}

    // The place that is watched moves on at growing intervals, so a loop over several flags is seen too.
    void note_read(uint64_t address, uint32_t weight = 1) {
        if (address == watched_) {
            repeats_ += weight;
            others_ = 0;
            due_ = repeats_ >= interval_;
        } else if (++others_ >= switch_after_) {
            watch(address);
        }
    }
    void note_copy(uint64_t address) { note_read(address, 64); }
    // Notes something that another core could notice.
    void note_effect() { ++effects_; }

    bool is_due() const { return due_; }
    // This must be called straight from the kernel's call, so that no frame of the engine's is part of the state.
    __attribute__((always_inline)) void yield_if_polling() {
        scrub_stack();
        compare(machine_state());
    }

private:
    static constexpr uint64_t kFirstInterval = 1024;

    void watch(uint64_t address);
    static void scrub_stack();
    static uint64_t machine_state();
    void compare(uint64_t state);

    Core& core_;
    bool due_ = false;
    uint64_t watched_ = 0, repeats_ = 0, interval_ = kFirstInterval, others_ = 0, switch_after_ = 1;
    uint64_t effects_ = 0, effects_at_sample_ = 0, effects_at_turn_ = 0;
    uint64_t state_ = 0, ub_state_ = 0;
    uint32_t samples_ = 0;
};

}  // namespace ascend_emu
