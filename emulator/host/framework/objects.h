// What aclnn's handles point to.
#pragma once

#include <stdexcept>

#include "ascend_emu_host/aclnn.h"
#include "ascend_emu_host/op_def.h"

namespace ascend_emu {

struct Refusal : std::runtime_error {
    Refusal(aclnnStatus code, const std::string& reason) : std::runtime_error(reason), status(code) {}
    aclnnStatus status;
};

// Callers choose the types themselves, so an argument that is out of place must be refused and not followed.
struct Handle {
    Handle() { live().insert(this); }
    Handle(const Handle&) = delete;
    virtual ~Handle() { live().erase(this); }

    template <typename T>
    static bool is(uint64_t word) {
        const auto* handle = reinterpret_cast<const Handle*>(word);
        return live().count(handle) && dynamic_cast<const T*>(handle);
    }

    template <typename T>
    static const T& as(uint64_t word, const std::string& parameter) {
        if (is<T>(word)) return static_cast<const T&>(*reinterpret_cast<const Handle*>(word));
        if (!word) throw Refusal(ACLNN_ERR_PARAM_NULLPTR, parameter + " is null");
        throw Refusal(ACLNN_ERR_PARAM_INVALID,
                      "the argument for " + parameter + " has another type; aclnn takes inputs, attributes, outputs");
    }

private:
    static std::set<const Handle*>& live() {
        static auto* handles = new std::set<const Handle*>;
        return *handles;
    }
};

struct Array : Handle {
    Attribute values;
    ge::DataType type = ge::DT_UNDEFINED;
};

}  // namespace ascend_emu

struct aclTensor : ascend_emu::Handle {
    gert::Tensor view;
    std::vector<int64_t> strides;
};
struct aclScalar : ascend_emu::Handle {
    double real = 0;
    int64_t whole = 0;
};
struct aclIntArray : ascend_emu::Array {};
struct aclFloatArray : ascend_emu::Array {};
struct aclBoolArray : ascend_emu::Array {};
struct aclTensorList : ascend_emu::Handle {};
