#include "objects.h"

namespace {

using ascend_emu::Attribute;

template <typename Made, typename T>
Made* array_of(const T* values, uint64_t count, Attribute::Kind kind, ge::DataType type) {
    auto* made = new Made;
    made->values = Attribute::of(kind, values, count);
    made->type = type;
    return made;
}

template <typename T>
aclScalar* scalar_of(T value) {
    auto* made = new aclScalar;
    made->real = static_cast<double>(value);
    made->whole = static_cast<int64_t>(value);
    return made;
}

aclnnStatus destroy(const ascend_emu::Handle* handle) {
    delete handle;
    return OK;
}

}  // namespace

aclTensor* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType type, const int64_t* strides,
                           int64_t offset, aclFormat, const int64_t*, uint64_t, void* data) {
    auto* made = new aclTensor;
    for (uint64_t axis = 0; axis < rank; ++axis) made->view.shape.AppendDim(sizes[axis]);
    made->view.type = static_cast<ge::DataType>(type);
    made->view.data = static_cast<char*>(data) + ge::GetSizeInBytes(offset, made->view.type);
    if (strides) made->strides.assign(strides, strides + rank);
    return made;
}

aclScalar* aclCreateScalar(void* value, aclDataType type) {
    switch (type) {
        case ACL_DOUBLE: return scalar_of(*static_cast<double*>(value));
        case ACL_FLOAT: return scalar_of(*static_cast<float*>(value));
        case ACL_FLOAT16: return scalar_of(aclFloat16ToFloat(*static_cast<aclFloat16*>(value)));
        case ACL_INT64: return scalar_of(*static_cast<int64_t*>(value));
        case ACL_INT32: return scalar_of(*static_cast<int32_t*>(value));
        case ACL_BOOL: return scalar_of(*static_cast<bool*>(value));
        default: return nullptr;
    }
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) {
    return array_of<aclIntArray>(values, count, Attribute::ListInt, ge::DT_INT64);
}
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t count) {
    return array_of<aclFloatArray>(values, count, Attribute::ListFloat, ge::DT_FLOAT);
}
aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t count) {
    return array_of<aclBoolArray>(values, count, Attribute::ListBool, ge::DT_BOOL);
}
aclTensorList* aclCreateTensorList(const aclTensor* const*, uint64_t) { return new aclTensorList; }

aclnnStatus aclDestroyTensor(const aclTensor* handle) { return destroy(handle); }
aclnnStatus aclDestroyScalar(const aclScalar* handle) { return destroy(handle); }
aclnnStatus aclDestroyIntArray(const aclIntArray* handle) { return destroy(handle); }
aclnnStatus aclDestroyFloatArray(const aclFloatArray* handle) { return destroy(handle); }
aclnnStatus aclDestroyBoolArray(const aclBoolArray* handle) { return destroy(handle); }
aclnnStatus aclDestroyTensorList(const aclTensorList* handle) { return destroy(handle); }
