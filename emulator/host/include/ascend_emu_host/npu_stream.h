// The emulated device has one card and one stream.
#pragma once

#include <c10/core/Stream.h>

#include "acl.h"
#include "task_queue.h"

namespace c10_npu {

class NPUStream {
public:
    aclrtStream stream(bool waits_for_queue = true, ascend_emu::SourceLine at = ascend_emu::SourceLine::here()) const {
        ascend_emu::task_queue::fetch_stream(waits_for_queue, at);
        return nullptr;
    }
    operator aclrtStream() const { return stream(); }
    c10::Device device() const { return c10::Device(c10::DeviceType::PrivateUse1, 0); }
    c10::Stream unwrap() const { return c10::Stream(c10::Stream::DEFAULT, device()); }
    operator c10::Stream() const { return unwrap(); }
    c10::DeviceIndex device_index() const { return 0; }
    void synchronize() const { ascend_emu::task_queue::drain(); }
};

inline NPUStream getCurrentNPUStream(c10::DeviceIndex = -1) { return {}; }
inline NPUStream getDefaultNPUStream(c10::DeviceIndex = -1) { return {}; }
inline aclrtStream getCurrentNPUStreamNoWait(c10::DeviceIndex = -1,
                                             ascend_emu::SourceLine at = ascend_emu::SourceLine::here()) {
    return NPUStream().stream(false, at);
}
inline bool npuSynchronizeDevice(bool = true) {
    ascend_emu::task_queue::drain();
    return true;
}
inline c10::DeviceIndex current_device() { return 0; }
inline void set_device(c10::DeviceIndex) {}
inline aclError GetDevice(int32_t* device) {
    *device = 0;
    return ACL_SUCCESS;
}

struct NPUGuard {
    template <typename Device>
    explicit NPUGuard(const Device&) {}
};
using OptionalNPUGuard = NPUGuard;

}  // namespace c10_npu
