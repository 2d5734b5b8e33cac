// The emulated device has one card and one stream.
#pragma once

#include <c10/core/Stream.h>

#include "acl.h"

namespace c10_npu {

class NPUStream {
public:
    aclrtStream stream(bool = true) const { return nullptr; }
    operator aclrtStream() const { return stream(); }
    c10::Stream unwrap() const {
        return c10::Stream(c10::Stream::DEFAULT, c10::Device(c10::DeviceType::PrivateUse1, 0));
    }
    operator c10::Stream() const { return unwrap(); }
    c10::DeviceIndex device_index() const { return 0; }
    void synchronize() const {}
};

inline NPUStream getCurrentNPUStream(c10::DeviceIndex = -1) { return {}; }
inline NPUStream getDefaultNPUStream(c10::DeviceIndex = -1) { return {}; }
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
