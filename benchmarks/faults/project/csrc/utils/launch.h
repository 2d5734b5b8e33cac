#pragma once

#include <ATen/ATen.h>
#include <torch/library.h>

#include <algorithm>
#include <tuple>

#include "tiling/platform/platform_ascendc.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

inline void* KernelArgument(const at::Tensor& tensor) { return tensor.data_ptr(); }

template <typename T>
T KernelArgument(T value) {
    return value;
}

template <typename... Values>
auto KernelArguments(const Values&... values) {
    return std::make_tuple(KernelArgument(values)...);
}

#define EXEC_KERNEL_CMD(kernel, blocks, ...)                                                           \
    std::apply(                                                                                        \
        [&](auto... each) {                                                                            \
            ACLRT_LAUNCH_KERNEL(kernel)(blocks, c10_npu::getCurrentNPUStream().stream(true), each...); \
        },                                                                                             \
        KernelArguments(__VA_ARGS__))
