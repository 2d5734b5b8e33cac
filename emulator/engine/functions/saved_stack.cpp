#include "saved_stack.h"

#include <cstring>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ascend_emu {
namespace {

// The frames that put a stack back keep this far below it.
constexpr int64_t kRestoringMargin = 512;

void make_accessible([[maybe_unused]] const uint8_t* stack, [[maybe_unused]] size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(stack, bytes);
#endif
}

}  // namespace

__attribute__((noipa, no_sanitize_address)) bool SavedStack::save(const uint8_t* top) {
    if (__builtin_setjmp(place_)) return true;
    copy_up_to(top);
    return false;
}

__attribute__((noipa, no_sanitize_address)) void SavedStack::copy_up_to(const uint8_t* top) {
    bottom_ = static_cast<uint8_t*>(__builtin_frame_address(0));
    make_accessible(bottom_, top - bottom_);
    bytes_.assign(static_cast<const uint8_t*>(bottom_), top);
}

__attribute__((noipa, no_sanitize_address)) void SavedStack::resume() {
    const int64_t above = static_cast<uint8_t*>(__builtin_frame_address(0)) - bottom_;
    void* room = __builtin_alloca((above > 0 ? above : 0) + kRestoringMargin);
    asm volatile("" : : "r"(room) : "memory");
    restore();
}

__attribute__((noipa, no_sanitize_address)) void SavedStack::restore() {
    make_accessible(bottom_, bytes_.size());
    std::memcpy(bottom_, bytes_.data(), bytes_.size());
    __builtin_longjmp(place_, 1);
}

}  // namespace ascend_emu
