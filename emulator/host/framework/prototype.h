// An operator's definition, as it holds on the emulated chip.
#pragma once

#include <algorithm>

#include "ascend_emu_host/handles.h"
#include "ascend_emu_host/op_def.h"

namespace ascend_emu {

// aclnn takes a tensor in any plain format for ND. A parameter that lacks ND has the first format that it lists.
inline ge::Format plain_format(const ops::OpParamDef& parameter) {
    const auto& formats = parameter.formats;
    return formats.empty() || std::count(formats.begin(), formats.end(), ge::FORMAT_ND) ? ge::FORMAT_ND : formats[0];
}

struct Prototype {
    // An operator X whose parameters have versions is also called as XV1, XV2 and so on. Each takes more of them.
    static const Prototype* find(const std::string& name);
    static const Prototype& of(const std::string& name);

    const ops::OpParamDef& parameter(size_t index) const;
    size_t parameters() const { return definition->inputs.size() + definition->outputs.size(); }
    // The place of the input with this name, or -1. An output that bears an input's name is that same tensor.
    int input_named(const std::string& name) const;

    // A combination that lists FRACTAL_NZ for a parameter has that, and any other the plain format.
    ge::Format format_in(size_t combination, size_t index) const;

    const ops::OpDef* definition;
    uint32_t version;
    // Each has a type for every input and output. The kernel is built once for each.
    std::vector<std::vector<ge::DataType>> combinations;
    std::vector<size_t> positions;  // of each combination in the OpDef's lists
};

}  // namespace ascend_emu
