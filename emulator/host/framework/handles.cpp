#include "ascend_emu_host/handles.h"

#include "../../engine/json.h"
#include "ascend_emu_host/opdev.h"
#include "operator_call.h"

namespace ascend_emu {
namespace {

template <typename Made, typename T>
Made* array_of(const T* values, uint64_t count, Attribute::Kind kind) {
    auto* made = new Made;
    made->values = Attribute::of(kind, values, count);
    made->type = data_type_of<T>();
    return made;
}

template <typename Made, typename T>
Made* list_of_handles(const T* const* items, uint64_t count) {
    auto* made = new Made;
    made->items.assign(items, items + count);
    return made;
}

aclnnStatus destroy(const Handle* handle) {
    delete handle;
    return OK;
}

// A list owns its members. Callers often destroy those as well, and the real library lets that pass.
template <typename T>
aclnnStatus destroy_if_live(const T* handle) {
    return Handle::is<T>(reinterpret_cast<uint64_t>(handle)) ? destroy(handle) : OK;
}

template <typename T>
aclnnStatus destroy_with_items(const List<T>* list) {
    if (list) std::for_each(list->items.begin(), list->items.end(), destroy_if_live<T>);
    return destroy(list);
}

// Calls `work` with a null pointer to the C++ type of such an element.
template <typename Work>
auto with_type(ge::DataType type, Work work) {
    switch (type) {
        case ge::DT_FLOAT: return work(static_cast<float*>(nullptr));
        case ge::DT_DOUBLE: return work(static_cast<double*>(nullptr));
        case ge::DT_BOOL: return work(static_cast<bool*>(nullptr));
        case ge::DT_INT8: return work(static_cast<int8_t*>(nullptr));
        case ge::DT_INT16: return work(static_cast<int16_t*>(nullptr));
        case ge::DT_INT32: return work(static_cast<int32_t*>(nullptr));
        case ge::DT_INT64: return work(static_cast<int64_t*>(nullptr));
        case ge::DT_UINT8: return work(static_cast<uint8_t*>(nullptr));
        case ge::DT_UINT16: return work(static_cast<uint16_t*>(nullptr));
        case ge::DT_UINT32: return work(static_cast<uint32_t*>(nullptr));
        case ge::DT_UINT64: return work(static_cast<uint64_t*>(nullptr));
        default: not_built((std::string("the host's conversion of ") + ge::facts_of(type).name).c_str());
    }
}

Json describe_tensor(const aclTensor& tensor) {
    tensor.address();
    Json strides = Json::array();
    for (const int64_t stride : tensor.strides) strides.add(stride);
    return describe(tensor.view).add("strides", strides);
}

}  // namespace

std::set<const Handle*>& Handle::live() {
    static auto* handles = new std::set<const Handle*>;
    return *handles;
}

long double load_element(const void* place, ge::DataType type) {
    if (type == ge::DT_FLOAT16) return half_to_float(*static_cast<const uint16_t*>(place));
    if (type == ge::DT_BF16) return bfloat_to_float(*static_cast<const uint16_t*>(place));
    return with_type(type, [&](auto* typed) -> long double {
        std::remove_pointer_t<decltype(typed)> value;
        std::memcpy(&value, place, sizeof(value));
        return value;
    });
}

void store_element(void* place, ge::DataType type, long double value) {
    if (type == ge::DT_FLOAT16 || type == ge::DT_BF16) {
        *static_cast<uint16_t*>(place) = type == ge::DT_BF16 ? to_bfloat(value) : to_half(value);
        return;
    }
    with_type(type, [&](auto* typed) {
        using T = std::remove_pointer_t<decltype(typed)>;
        // A whole number that does not fit wraps round, as it does in torch.
        const bool wraps = std::is_integral_v<T> && !std::is_same_v<T, bool> && value <= INT64_MAX;
        const T converted = wraps ? static_cast<T>(static_cast<int64_t>(value)) : static_cast<T>(value);
        std::memcpy(place, &converted, sizeof(converted));
    });
}

std::shared_ptr<void> device_memory(size_t bytes) {
    void* memory = allocate(bytes);
    if (!memory) out_of_memory(bytes);
    return {memory, release};
}

void copy_elements(const aclTensor& from, const aclTensor& to) {
    const int64_t from_size = ge::GetSizeByDataType(from.view.type), to_size = ge::GetSizeByDataType(to.view.type);
    const char* source = from.address();
    char* target = to.address();
    if (from.view.type == to.view.type && from.is_contiguous() && to.is_contiguous()) {
        std::memmove(target, source, to.view.GetSize());
        return;
    }
    const auto place_of = [](int64_t element, const aclTensor& tensor) {
        int64_t place = 0;
        for (size_t axis = tensor.strides.size(); axis--; element /= tensor.view.shape[axis])
            place += element % tensor.view.shape[axis] * tensor.strides[axis];
        return place;
    };
    for (int64_t element = 0, count = to.Size(); element < count; ++element) {
        const char* read = source + place_of(element, from) * from_size;
        char* written = target + place_of(element, to) * to_size;
        if (from.view.type == to.view.type) {
            std::memcpy(written, read, to_size);
        } else {
            store_element(written, to.view.type, load_element(read, from.view.type));
        }
    }
}

Json describe(const gert::Tensor& tensor) {
    Json shape = Json::array();
    for (size_t axis = 0; axis < tensor.shape.GetDimNum(); ++axis) shape.add(tensor.shape[axis]);
    Json described = Json::object().add("type", static_cast<int64_t>(tensor.type)).add("shape", shape);
    return described.add("address", reinterpret_cast<uint64_t>(tensor.data));
}

Json describe(const Attribute& attribute) {
    constexpr const char* kKinds[] = {"int", "float", "bool", "str", "int[]", "float[]", "bool[]"};
    Json bytes = Json::array();
    for (const char byte : attribute.values.bytes) bytes.add(static_cast<int64_t>(static_cast<uint8_t>(byte)));
    return Json::object().add("kind", kKinds[attribute.kind]).add("count", attribute.values.count).add("bytes", bytes);
}

}  // namespace ascend_emu

using namespace ascend_emu;

void op::ToContiguousStrides(const Shape& shape, Strides& strides) {
    strides.assign(shape.GetDimNum(), 1);
    for (size_t axis = strides.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
}

op::DataType op::PromoteType(DataType first, DataType second) {
    if (first == second) return first;
    const auto are = [&](DataType a, DataType b) { return std::minmax(first, second) == std::minmax(a, b); };
    if (are(ge::DT_INT8, ge::DT_UINT8)) return ge::DT_INT16;
    if (are(ge::DT_FLOAT16, ge::DT_BF16)) return ge::DT_FLOAT;
    if (are(ge::DT_DOUBLE, ge::DT_COMPLEX64)) return ge::DT_COMPLEX128;
    const DataType rising[] = {ge::DT_BOOL,  ge::DT_UINT8,  ge::DT_INT8,      ge::DT_INT16,
                               ge::DT_INT32, ge::DT_INT64,  ge::DT_FLOAT16,   ge::DT_BF16,
                               ge::DT_FLOAT, ge::DT_DOUBLE, ge::DT_COMPLEX64, ge::DT_COMPLEX128};
    const auto rank = [&](DataType type) { return std::find(std::begin(rising), std::end(rising), type); };
    const DataType* higher = std::max(rank(first), rank(second));
    return higher == std::end(rising) ? ge::DT_UNDEFINED : *higher;
}

void aclTensor::SetViewShape(const gert::Shape& shape) {
    view.shape = shape;
    op::Strides steps;
    op::ToContiguousStrides(shape, steps);
    strides = steps;
}

bool aclTensor::is_contiguous() const {
    int64_t expected = 1;
    for (size_t axis = strides.size(); axis--; expected *= view.shape[axis]) {
        if (view.shape[axis] > 1 && strides[axis] != expected) return IsEmpty();
    }
    return true;
}

char* aclTensor::address() const {
    if (is_temporary && !view.data) view.data = (memory = device_memory(view.GetSize())).get();
    return static_cast<char*>(const_cast<void*>(view.data));
}

aclTensor* aclOpExecutor::AllocTensor(const gert::Shape& shape, ge::DataType type, ge::Format format) {
    aclTensor* made = own(new aclTensor);
    made->SetViewShape(shape);
    made->view.type = type, made->view.format = format;
    made->is_temporary = true;
    return made;
}

aclTensor* aclOpExecutor::CreateView(const aclTensor* tensor, const gert::Shape& shape, int64_t offset) {
    char* storage = static_cast<char*>(tensor->GetStorageAddr());
    aclTensor* made = own(new aclTensor(*tensor));
    made->SetViewShape(shape);
    made->offset = offset;
    made->view.data = storage + ge::GetSizeInBytes(offset, made->view.type);
    return made;
}

aclTensor* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType type, const int64_t* strides,
                           int64_t offset, aclFormat format, const int64_t* stored_sizes, uint64_t stored_rank,
                           void* data) {
    auto* made = new aclTensor;
    made->SetViewShape(shape_of({sizes, sizes + rank}));
    made->view.type = op::ToOpDataType(type), made->view.format = op::ToOpFormat(format);
    made->SetStorageShape(shape_of({stored_sizes, stored_sizes + stored_rank}));
    made->offset = offset;
    made->view.data = static_cast<char*>(data) + ge::GetSizeInBytes(offset, made->view.type);
    if (strides) made->strides.assign(strides, strides + rank);
    return made;
}

aclScalar* aclCreateScalar(void* value, aclDataType type) {
    const int bytes = ge::GetSizeByDataType(op::ToOpDataType(type));
    if (!op::IsRealNumberType(op::ToOpDataType(type)) && type != ACL_BOOL) return nullptr;
    auto* made = new aclScalar;
    made->type = op::ToOpDataType(type);
    std::memcpy(&made->bits, value, bytes);
    return made;
}

aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count) {
    return array_of<aclIntArray>(values, count, Attribute::ListInt);
}
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t count) {
    return array_of<aclFloatArray>(values, count, Attribute::ListFloat);
}
aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t count) {
    return array_of<aclBoolArray>(values, count, Attribute::ListBool);
}
aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t count) {
    return list_of_handles<aclTensorList>(tensors, count);
}
aclScalarList* aclCreateScalarList(const aclScalar* const* scalars, uint64_t count) {
    return list_of_handles<aclScalarList>(scalars, count);
}

aclnnStatus aclDestroyTensor(const aclTensor* handle) { return destroy_if_live(handle); }
aclnnStatus aclDestroyScalar(const aclScalar* handle) { return destroy_if_live(handle); }
aclnnStatus aclDestroyIntArray(const aclIntArray* handle) { return destroy(handle); }
aclnnStatus aclDestroyFloatArray(const aclFloatArray* handle) { return destroy(handle); }
aclnnStatus aclDestroyBoolArray(const aclBoolArray* handle) { return destroy(handle); }
aclnnStatus aclDestroyTensorList(const aclTensorList* handle) { return destroy_with_items(handle); }
aclnnStatus aclDestroyScalarList(const aclScalarList* handle) { return destroy_with_items(handle); }

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* handle) { return destroy_if_live(handle); }

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) { return answer(&executor->is_repeatable, true); }
aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* count) { return answer(count, array->Size()); }
aclnnStatus aclGetTensorListSize(const aclTensorList* list, uint64_t* count) { return answer(count, list->Size()); }
aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* type) {
    return answer(type, op::ToAclDataType(tensor->view.type));
}
aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** sizes, uint64_t* rank) {
    *rank = tensor->view.shape.GetDimNum();
    std::copy_n(&tensor->view.shape[0], *rank, *sizes = new int64_t[*rank]);
    return OK;
}

// What a handle holds, as JSON, or `null` for a word that is no handle. The vendor's operators are computed from this.
extern "C" const char* ascend_emu_describe_handle(uint64_t word) {
    static std::string text;
    text = "null";
    if (Handle::is<aclTensor>(word)) text = describe_tensor(Handle::as<aclTensor>(word, "")).text();
    if (Handle::is<Array>(word)) text = describe(Handle::as<Array>(word, "").values).text();
    if (Handle::is<aclScalar>(word)) {
        const aclScalar& scalar = Handle::as<aclScalar>(word, "");
        text = describe(gert::Tensor{{}, scalar.type, ge::FORMAT_ND, scalar.GetData()}).text();
    }
    if (Handle::is<aclTensorList>(word)) {
        Json tensors = Json::array();
        for (const aclTensor* tensor : Handle::as<aclTensorList>(word, "").items) tensors.add(describe_tensor(*tensor));
        text = tensors.text();
    }
    return text.c_str();
}
