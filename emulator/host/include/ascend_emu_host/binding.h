// A function of a pybind11 module becomes an operator of torch, so that its calls can be recorded like any other's.
#pragma once

#include <ATen/core/ivalue.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ascend_emu {

struct BoundParameter {
    std::string type, name;  // the type as a schema writes it
    std::optional<c10::IValue> fallback;
};

struct BoundFunction {
    std::string module, name, result;
    std::vector<BoundParameter> parameters;
    std::function<void(std::vector<c10::IValue>&)> call;  // replaces the arguments with the results
};

// Implemented by the device, since each binding would take seconds to compile it.
void bind(const BoundFunction& function);

}  // namespace ascend_emu
