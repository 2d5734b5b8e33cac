// torch_npu queues a launch for another thread; here it runs at once.
#pragma once

#include <ATen/ATen.h>

#include <functional>
#include <string>

#include "torch_npu/csrc/core/npu/DeviceUtils.h"

namespace at_npu::native {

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
