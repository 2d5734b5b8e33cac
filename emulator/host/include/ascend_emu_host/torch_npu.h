// What host code uses of torch_npu.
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

// Its headers leave these names in the global namespace, and bindings rely on that.
using std::string, std::vector;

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

class CalcuOpUtil {};  // which bindings name out of habit
struct NpuUtils {
    static bool check_match(const at::Tensor* tensor) { return tensor->is_contiguous(); }
    static at::Tensor format_contiguous(const at::Tensor& tensor) { return tensor.contiguous(); }
};

class OpCommand {
public:
    using Handler = std::function<int()>;
    using SourceLine = ascend_emu::SourceLine;

    OpCommand& Name(const std::string& name) {
        name_ = name;
        return *this;
    }
    OpCommand& SetCustomHandler(Handler handler, SourceLine at = SourceLine::here()) {
        handler_ = std::move(handler);
        at_ = at;
        return *this;
    }
    // With these, and no handler, it runs one of the vendor's operators through the graph engine.
    template <typename Value, typename... More>
    OpCommand& Input(const Value&, const More&...) {
        return *this;
    }
    OpCommand& Input() { return *this; }
    template <typename... More>
    OpCommand& Output(const at::Tensor&, const More&...) {
        return *this;
    }
    template <typename Value>
    OpCommand& Attr(const std::string&, const Value&) {
        return *this;
    }
    void Run() {
        if (!handler_) ascend_emu::not_built(("the vendor's operator " + name_).c_str());
        ascend_emu::task_queue::run_handler(handler_, at_);
    }
    OpCommand& Sync() {
        ascend_emu::task_queue::drain();
        return *this;
    }
    static void RunOpApi(const std::string&, const Handler& handler, bool waits = false,
                         SourceLine at = SourceLine::here()) {
        ascend_emu::task_queue::run_handler(handler, at);
        if (waits) ascend_emu::task_queue::drain();
    }
    static void RunOpApiV2(const std::string& name, const Handler& handler, bool waits = false,
                           SourceLine at = SourceLine::here()) {
        RunOpApi(name, handler, waits, at);
    }

private:
    std::string name_;
    Handler handler_;
    SourceLine at_{};
};

}  // namespace at_npu::native
