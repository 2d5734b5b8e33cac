// What aclnn's handles point to. Hand-written aclnn functions see inside them, through these methods.
#pragma once

#include <complex>
#include <functional>
#include <stdexcept>

#include "aclnn.h"
#include "contexts.h"
#include "library_half.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

struct Refusal : std::runtime_error {
    Refusal(aclnnStatus code, const std::string& reason) : std::runtime_error(reason), status(code) {}
    aclnnStatus status;
};

// Callers choose the types themselves, so an argument that is out of place must be refused and not followed.
struct Handle {
    Handle() { live().insert(this); }
    Handle(const Handle&) : Handle() {}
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
    static std::set<const Handle*>& live();
};

struct Array : Handle {
    uint64_t Size() const { return values.values.count; }

    Attribute values;
    ge::DataType type = ge::DT_UNDEFINED;
};

template <typename T>
struct TypedArray : Array {
    const T* GetData() const { return static_cast<const T*>(values.values.GetData()); }
    T& operator[](uint64_t index) const { return const_cast<T*>(GetData())[index]; }
    ge::AscendString ToString() const { return "an array"; }
};

template <typename T>
struct List : Handle {
    uint64_t Size() const { return items.size(); }
    const T* const* GetData() const { return items.data(); }
    T* operator[](uint64_t index) const { return const_cast<T*>(items[index]); }

    std::vector<const T*> items;
};

// Any element as a number, and back. A long double holds every value of every type.
long double load_element(const void* place, ge::DataType type);
void store_element(void* place, ge::DataType type, long double value);

}  // namespace ascend_emu

struct aclTensor : ascend_emu::Handle {
    const gert::Shape& GetViewShape() const { return view.shape; }
    const gert::Shape& GetStorageShape() const { return view.GetStorageShape(); }
    const gert::Shape& GetOriginalShape() const { return view.shape; }
    const std::vector<int64_t>& GetViewStrides() const { return strides; }
    int64_t GetViewOffset() const { return offset; }
    int64_t GetStorageOffset() const { return 0; }
    ge::DataType GetDataType() const { return view.type; }
    ge::Format GetViewFormat() const { return view.has_fractals() ? view_format : view.format; }
    ge::Format GetStorageFormat() const { return view.format; }
    ge::Format GetOriginalFormat() const { return view.format; }
    int64_t Size() const { return view.GetShapeSize(); }
    int64_t Numel() const { return Size(); }
    bool IsEmpty() const { return Size() == 0; }
    void* GetData() const { return address(); }
    void* GetStorageAddr() const { return address() - ge::GetSizeInBytes(offset, view.type); }
    ge::AscendString ToString() const { return ascend_emu::text_of(view.shape).c_str(); }

    void SetViewShape(const gert::Shape& shape);
    void SetViewStrides(const std::vector<int64_t>& given) { strides = given; }
    void SetDataType(ge::DataType type) { view.type = type; }
    void SetViewFormat(ge::Format format) { (view.has_fractals() ? view_format : view.format) = format; }
    void SetStorageFormat(ge::Format format) { view.format = format; }
    void SetOriginalFormat(ge::Format format) { view.format = view.has_fractals() ? view.format : format; }
    // A tensor in a plain format is stored in its own shape.
    void SetStorageShape(const gert::Shape& shape) const {
        if (view.format == ge::FORMAT_FRACTAL_NZ && !shape.IsScalar()) view.set_fractal_shape(shape);
    }
    void SetOriginalShape(const gert::Shape&) const {}

    bool is_contiguous() const;
    // A tensor that an executor has made gets its memory on first use, since its shape may be inferred until then.
    char* address() const;

    mutable gert::Tensor view;
    std::vector<int64_t> strides;
    int64_t offset = 0;                              // in elements; `view.data` includes it
    ge::Format view_format = ge::FORMAT_FRACTAL_NZ;  // counts only if its storage is in fractals
    bool is_temporary = false;
    mutable std::shared_ptr<void> memory;
};

struct aclScalar : ascend_emu::Handle {
    ge::DataType GetDataType() const { return type; }
    const void* GetData() const { return &bits; }
    uint64_t Size() const { return ge::GetSizeByDataType(type); }
    ge::AscendString ToString() const { return std::to_string(value()).c_str(); }
    long double value() const { return ascend_emu::load_element(&bits, type); }

    float ToFloat() const { return value(); }
    double ToDouble() const { return value(); }
    bool ToBool() const { return value() != 0; }
    int8_t ToInt8() const { return ToInt64(); }
    int16_t ToInt16() const { return ToInt64(); }
    int32_t ToInt32() const { return ToInt64(); }
    int64_t ToInt64() const { return value(); }
    uint8_t ToUint8() const { return ToInt64(); }
    uint16_t ToUint16() const { return ToInt64(); }
    uint32_t ToUint32() const { return ToInt64(); }
    uint64_t ToUint64() const { return value() < 0 ? ToInt64() : static_cast<uint64_t>(value()); }
    Ops::Base::fp16_t ToFp16() const { return ToDouble(); }
    Ops::Base::bfloat16 ToBf16() const { return ToDouble(); }
    std::complex<float> ToComplex64() const { return ToFloat(); }
    std::complex<double> ToComplex128() const { return ToDouble(); }
    template <typename T>
    bool CheckOverflows() const {
        using Limits = std::numeric_limits<T>;
        if constexpr (std::is_arithmetic_v<T>) {
            if (!std::isfinite(value())) return !Limits::has_infinity;
            return value() < Limits::lowest() || value() > Limits::max();
        }
        return false;
    }

    ge::DataType type = ge::DT_UNDEFINED;
    uint64_t bits = 0;
};

struct aclIntArray : ascend_emu::TypedArray<int64_t> {};
struct aclFloatArray : ascend_emu::TypedArray<float> {};
struct aclBoolArray : ascend_emu::TypedArray<bool> {};
struct aclTensorList : ascend_emu::List<aclTensor> {};
struct aclScalarList : ascend_emu::List<aclScalar> {};

// The steps of one aclnn call, which its first function plans and its second runs, and the objects that they need.
struct aclOpExecutor : ascend_emu::Handle {
    aclTensor* AllocTensor(const gert::Shape& shape, ge::DataType type, ge::Format format = ge::FORMAT_ND);
    aclTensor* AllocTensor(const gert::Shape&, const gert::Shape& shape, ge::DataType type, ge::Format format,
                           ge::Format) {
        return AllocTensor(shape, type, format);
    }
    aclTensor* AllocTensor(ge::DataType type, ge::Format format, ge::Format) { return AllocTensor({}, type, format); }
    aclTensor* CreateView(const aclTensor* tensor, const gert::Shape& shape, int64_t offset);
    aclTensor* CreateView(const aclTensor* tensor, const gert::Shape& shape, const gert::Shape&,
                          const std::vector<int64_t>& strides, int64_t offset) {
        aclTensor* view = CreateView(tensor, shape, offset);
        view->strides = strides;
        return view;
    }
    aclIntArray* AllocIntArray(const int64_t* values, uint64_t count) { return own(aclCreateIntArray(values, count)); }
    aclFloatArray* AllocFloatArray(const float* values, uint64_t count) {
        return own(aclCreateFloatArray(values, count));
    }
    aclBoolArray* AllocBoolArray(const bool* values, uint64_t count) { return own(aclCreateBoolArray(values, count)); }
    aclTensorList* AllocTensorList(const aclTensor* const* tensors, uint64_t count) {
        return own(aclCreateTensorList(tensors, count));
    }
    aclScalar* AllocScalar(const void* value, ge::DataType type) {
        return own(aclCreateScalar(const_cast<void*>(value), static_cast<aclDataType>(type)));
    }
    template <typename T>
    aclScalar* AllocScalar(T value) {
        if constexpr (std::is_same_v<T, Ops::Base::fp16_t>) return AllocScalar(&value, ge::DT_FLOAT16);
        if constexpr (std::is_same_v<T, Ops::Base::bfloat16>) return AllocScalar(&value, ge::DT_BF16);
        return AllocScalar(&value, ascend_emu::data_type_of<T>());
    }

    template <typename T>
    const aclTensor* ConvertToTensor(const T* values, uint64_t count, ge::DataType type) {
        aclTensor* tensor = AllocTensor({static_cast<int64_t>(count)}, type);
        for (uint64_t i = 0; i < count; ++i)
            ascend_emu::store_element(tensor->address() + ge::GetSizeInBytes(i, type), type, values[i]);
        return tensor;
    }
    template <typename T>
    const aclTensor* ConvertToTensor(const ascend_emu::TypedArray<T>* array, ge::DataType type) {
        return array ? ConvertToTensor(array->GetData(), array->Size(), type) : nullptr;
    }
    const aclTensor* ConvertToTensor(const aclScalar* scalar, ge::DataType type) {
        const long double value = scalar ? scalar->value() : 0;
        return scalar ? ConvertToTensor(&value, 1, type) : nullptr;
    }

    // Each step has memory of its own, but for an operator that is called by its generated functions.
    uint64_t GetWorkspaceSize() const { return 0; }
    void AbandonCache(bool = false) {}

    template <typename T>
    T* own(T* handle) {
        handles.emplace_back(handle);
        return handle;
    }

    bool is_repeatable = false;
    std::vector<std::function<void(void* workspace)>> steps;
    std::vector<std::unique_ptr<const ascend_emu::Handle>> handles;
};
#pragma GCC visibility pop
