// EXEC_NPU_CMD, for bindings that come without the helper header that defines it.
#pragma once

#include <dlfcn.h>

#include "aclnn.h"
#include "torch_npu.h"

namespace ascend_emu {

// Makes aclnn's objects from torch's, and owns them for the length of a call.
class AclnnCall {
public:
    AclnnCall(const char* api, const char* written) : api_(api), written_(written) {}

    template <typename... Arguments>
    void operator()(const Arguments&... arguments) {
        uint64_t bytes = 0;
        aclOpExecutor* executor = nullptr;
        (add(arguments), ...);
        add(&bytes), add(&executor);
        check(plan_by_name({api_.c_str() + std::strlen("aclnn"), passed_.data(), passed_.size(), false, written_}));
        const auto options = at::TensorOptions(c10::DeviceType::PrivateUse1).dtype(at::kByte);
        const at::Tensor workspace = at::empty({static_cast<int64_t>(bytes)}, options);
        const task_queue::InTask task;
        check(ascend_emu_execute(workspace.data_ptr(), bytes, executor, nullptr));
    }

private:
    void check(aclnnStatus status) const {
        TORCH_CHECK(status == OK, "call ", api_, " failed with ", status, ": ", aclGetRecentErrMsg());
    }

    static aclDataType type_of(at::ScalarType type) {
        switch (type) {
            case at::kFloat: return ACL_FLOAT;
            case at::kHalf: return ACL_FLOAT16;
            case at::kBFloat16: return ACL_BF16;
            case at::kDouble: return ACL_DOUBLE;
            case at::kBool: return ACL_BOOL;
            case at::kByte: return ACL_UINT8;
            case at::kChar: return ACL_INT8;
            case at::kShort: return ACL_INT16;
            case at::kInt: return ACL_INT32;
            case at::kLong: return ACL_INT64;
            case at::kComplexFloat: return ACL_COMPLEX64;
            default: TORCH_CHECK(false, "aclnn has no type ", type);
        }
    }

    template <typename T>
    void own(T* made, aclnnStatus (*destroy)(const T*)) {
        owned_.emplace_back(made, destroy);
        passed_.push_back(Argument::of(made));
    }

    static aclTensor* made_from(const at::Tensor& tensor) {
        if (!tensor.defined()) return nullptr;
        return aclCreateTensor(tensor.sizes().data(), tensor.dim(), type_of(tensor.scalar_type()),
                               tensor.strides().data(), tensor.storage_offset(), ACL_FORMAT_ND, nullptr, 0,
                               tensor.storage().mutable_data());
    }
    static aclScalar* made_from(const at::Scalar& scalar) {
        double real = scalar.toDouble();
        int64_t whole = scalar.isFloatingPoint() ? 0 : scalar.toLong();
        return scalar.isFloatingPoint() ? aclCreateScalar(&real, ACL_DOUBLE) : aclCreateScalar(&whole, ACL_INT64);
    }

    void add(const at::Tensor& tensor) { own(made_from(tensor), aclDestroyTensor); }
    void add(const at::Scalar& scalar) { own(made_from(scalar), aclDestroyScalar); }
    void add(at::IntArrayRef list) { own(aclCreateIntArray(list.data(), list.size()), aclDestroyIntArray); }
    void add(at::ArrayRef<bool> list) { own(aclCreateBoolArray(list.data(), list.size()), aclDestroyBoolArray); }
    void add(at::TensorList tensors) {
        std::vector<aclTensor*> members;
        for (const at::Tensor& tensor : tensors) members.push_back(made_from(tensor));
        own(aclCreateTensorList(members.data(), members.size()), aclDestroyTensorList);
    }
    void add(at::ArrayRef<at::Scalar> scalars) {
        std::vector<aclScalar*> members;
        for (const at::Scalar& scalar : scalars) members.push_back(made_from(scalar));
        own(aclCreateScalarList(members.data(), members.size()), aclDestroyScalarList);
    }
    void add(at::ScalarType type) { passed_.push_back(Argument::of(type_of(type))); }
    void add(std::nullopt_t) { passed_.push_back(Argument::of(nullptr)); }
    template <typename T>
    void add(const std::optional<T>& optional) {
        if (optional) {
            add(*optional);
        } else {
            add(std::nullopt);
        }
    }
    template <typename T, typename = std::enable_if_t<std::is_scalar_v<T>>>
    void add(T plain) {
        passed_.push_back(Argument::of(plain));
    }

    const std::string api_;
    const char* written_;
    std::vector<Argument> passed_;
    std::vector<std::shared_ptr<const void>> owned_;
};

}  // namespace ascend_emu

#define EXEC_NPU_CMD(api, ...) ascend_emu::AclnnCall{#api, #__VA_ARGS__}(__VA_ARGS__)
