// An operator's definition, as it holds on the emulated chip.
#pragma once

#include "ascend_emu_host/handles.h"
#include "ascend_emu_host/op_def.h"

namespace ascend_emu {

struct Prototype {
    static const Prototype& of(const std::string& name);

    const ops::OpParamDef& parameter(size_t index) const;
    size_t parameters() const { return definition->inputs.size() + definition->outputs.size(); }
    // The place of the input with this name, or -1. An output that bears an input's name is that same tensor.
    int input_named(const std::string& name) const;

    const ops::OpDef* definition;
    // Each has a type for every input and output. The kernel is built once for each.
    std::vector<std::vector<ge::DataType>> combinations;
};

}  // namespace ascend_emu
