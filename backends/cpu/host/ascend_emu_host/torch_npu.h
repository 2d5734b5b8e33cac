// What host code uses of torch_npu. It queues a launch for another thread; here that runs at once.
#pragma once

#include <ATen/ATen.h>

#include <unistd.h>

#include <climits>
#include <functional>
#include <string>

#include "npu_stream.h"

#define ASCEND_LOGE(...) ((void)0)
#define ASCEND_LOGW(...) ((void)0)
#define ASCEND_LOGI(...) ((void)0)
#define ASCEND_LOGD(...) ((void)0)

// Its headers leave this name in the global namespace, and copies of its helpers rely on that.
using std::string;

namespace torch_npu::utils {

inline c10::DeviceType get_npu_device_type() { return c10::DeviceType::PrivateUse1; }
inline bool is_npu(const at::Tensor& tensor) { return tensor.defined() && tensor.device().is_privateuseone(); }

}  // namespace torch_npu::utils

namespace at_npu::native {

inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, at::IntArrayRef strides,
                            const at::TensorOptions& options = {}) {
    return at::for_blob(data, sizes).strides(strides).options(options).target_device(options.device()).make_tensor();
}
inline at::Tensor from_blob(void* data, at::IntArrayRef sizes, const at::TensorOptions& options = {}) {
    return at::for_blob(data, sizes).options(options).target_device(options.device()).make_tensor();
}

class OpCommand {
public:
    OpCommand& Name(const std::string&) { return *this; }
    OpCommand& SetCustomHandler(std::function<int()> handler) {
        handler_ = std::move(handler);
        return *this;
    }
    void Run() {
        if (!handler_) ascend_emu::not_built("an OpCommand without a custom handler");
        handler_();
    }
    static void RunOpApi(const std::string&, const std::function<int()>& handler, bool = false) { handler(); }

private:
    std::function<int()> handler_;
};

}  // namespace at_npu::native
