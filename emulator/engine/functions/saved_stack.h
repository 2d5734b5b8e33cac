// A point of execution that can be gone back to, with the part of the stack that it needs.
//
// Code finds its core by its stack, so the threads of SIMT and the functions that run late cannot have stacks of their
// own. They take turns on the core's, and what lies there is copied aside.
#pragma once

#include <cstdint>
#include <vector>

namespace ascend_emu {

class SavedStack {
public:
    // Saves the stack up to `top` and returns false. It returns once more, with true, after `resume`. The frames in
    // between must own nothing on the heap if both ways go on.
    bool save(const uint8_t* top);
    // Leaves the present point for good, unless that was saved too.
    [[noreturn]] void resume();

private:
    void copy_up_to(const uint8_t* top);
    [[noreturn]] void restore();

    void* place_[5];
    uint8_t* bottom_ = nullptr;
    std::vector<uint8_t> bytes_;
};

}  // namespace ascend_emu
