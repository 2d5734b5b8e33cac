// Element types, formats, shapes and tensors, as tiling and inference functions see them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ge {

using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
constexpr Status SUCCESS = GRAPH_SUCCESS, FAILED = GRAPH_FAILED;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;

enum DataType {
    DT_FLOAT,
    DT_FLOAT16,
    DT_INT8,
    DT_INT32,
    DT_UINT8,
    DT_INT16 = 6,
    DT_UINT16,
    DT_UINT32,
    DT_INT64,
    DT_UINT64,
    DT_DOUBLE,
    DT_BOOL,
    DT_STRING,
    DT_DUAL_SUB_INT8,
    DT_DUAL_SUB_UINT8,
    DT_COMPLEX64,
    DT_COMPLEX128,
    DT_QINT8,
    DT_QINT16,
    DT_QINT32,
    DT_QUINT8,
    DT_QUINT16,
    DT_RESOURCE,
    DT_STRING_REF,
    DT_DUAL,
    DT_VARIANT,
    DT_BF16,
    DT_UNDEFINED,
    DT_INT4,
    DT_UINT1,
    DT_INT2,
    DT_UINT2,
    DT_COMPLEX32,
    DT_HIFLOAT8,
    DT_FLOAT8_E5M2,
    DT_FLOAT8_E4M3FN,
    DT_FLOAT8_E8M0,
    DT_FLOAT6_E3M2,
    DT_FLOAT6_E2M3,
    DT_FLOAT4_E2M1,
    DT_FLOAT4_E1M2,
    DT_HIFLOAT4,
    DT_MAX,
};
enum Format {
    FORMAT_NCHW,
    FORMAT_NHWC,
    FORMAT_ND,
    FORMAT_NC1HWC0,
    FORMAT_FRACTAL_Z,
    FORMAT_C1HWNC0 = 9,
    FORMAT_NC1HWC0_C04 = 12,
    FORMAT_FRACTAL_Z_C04,
    FORMAT_CHWN,
    FORMAT_HWCN = 16,
    FORMAT_NDHWC = 27,
    FORMAT_FRACTAL_NZ = 29,
    FORMAT_NCDHW,
    FORMAT_DHWCN,
    FORMAT_NDC1HWC0,
    FORMAT_FRACTAL_Z_3D,
    FORMAT_CN,
    FORMAT_NC,
    FORMAT_DHWNC,
    FORMAT_RESERVED = 40,
    FORMAT_ALL,
    FORMAT_NULL,
    FORMAT_NCL = 47,
    FORMAT_FRACTAL_NZ_C0_16 = 50,
    FORMAT_FRACTAL_NZ_C0_32,
    FORMAT_END = 55,
    FORMAT_MAX = 0xff,
};
enum UnknowShapeOpType { DEPEND_IN_SHAPE = 1, DEPEND_CONST_VALUE, DEPEND_SHAPE_RANGE, DEPEND_COMPUTE };

class AscendString {
public:
    AscendString(const char* text = "") : text_(text ? text : "") {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

// A size above this is one in bits.
constexpr int32_t kDataTypeSizeBitOffset = 1000;

struct TypeFacts {
    const char* name;
    int bytes;
};

inline TypeFacts facts_of(DataType type) {
    switch (type) {
        case DT_FLOAT: return {"DT_FLOAT", 4};
        case DT_FLOAT16: return {"DT_FLOAT16", 2};
        case DT_BF16: return {"DT_BF16", 2};
        case DT_DOUBLE: return {"DT_DOUBLE", 8};
        case DT_INT8: return {"DT_INT8", 1};
        case DT_UINT8: return {"DT_UINT8", 1};
        case DT_BOOL: return {"DT_BOOL", 1};
        case DT_INT16: return {"DT_INT16", 2};
        case DT_UINT16: return {"DT_UINT16", 2};
        case DT_INT32: return {"DT_INT32", 4};
        case DT_UINT32: return {"DT_UINT32", 4};
        case DT_INT64: return {"DT_INT64", 8};
        case DT_UINT64: return {"DT_UINT64", 8};
        case DT_COMPLEX64: return {"DT_COMPLEX64", 8};
        case DT_COMPLEX32: return {"DT_COMPLEX32", 4};
        case DT_COMPLEX128: return {"DT_COMPLEX128", 16};
        case DT_HIFLOAT8: return {"DT_HIFLOAT8", 1};
        case DT_FLOAT8_E5M2: return {"DT_FLOAT8_E5M2", 1};
        case DT_FLOAT8_E4M3FN: return {"DT_FLOAT8_E4M3FN", 1};
        case DT_FLOAT8_E8M0: return {"DT_FLOAT8_E8M0", 1};
        case DT_INT4: return {"DT_INT4", kDataTypeSizeBitOffset + 4};
        case DT_UINT1: return {"DT_UINT1", kDataTypeSizeBitOffset + 1};
        default: return {"DT_UNDEFINED", -1};
    }
}

inline int GetSizeByDataType(DataType type) { return facts_of(type).bytes; }
inline int64_t GetSizeInBytes(int64_t elements, DataType type) {
    const int size = GetSizeByDataType(type);
    return size > kDataTypeSizeBitOffset ? (elements * (size - kDataTypeSizeBitOffset) + 7) / 8 : elements * size;
}
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& bytes) {
        bytes = std::max(GetSizeByDataType(type), 0);
        return bytes > 0;
    }
    static std::string DataTypeToSerialString(DataType type) { return facts_of(type).name; }
    static std::string FormatToSerialString(Format format) { return format == FORMAT_ND ? "ND" : "another format"; }
    static AscendString DataTypeToAscendString(DataType type) { return facts_of(type).name; }
    static AscendString FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }
};

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& sizes) : sizes_(sizes) {}
    size_t GetDimNum() const { return sizes_.size(); }
    int64_t GetDim(size_t axis) const { return axis < sizes_.size() ? sizes_[axis] : 0; }
    std::vector<int64_t> GetDims() const { return sizes_; }
    int64_t GetShapeSize() const {
        int64_t elements = !sizes_.empty();
        for (const int64_t size : sizes_) elements *= size;
        return elements;
    }

private:
    std::vector<int64_t> sizes_;
};

}  // namespace ge

namespace gert {

class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& sizes) {
        for (const int64_t size : sizes) AppendDim(size);
    }
    bool operator==(const Shape& other) const {
        return std::equal(sizes_, sizes_ + rank_, other.sizes_, other.sizes_ + other.rank_);
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }
    int64_t& operator[](size_t axis) { return sizes_[axis]; }
    const int64_t& operator[](size_t axis) const { return sizes_[axis]; }

    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = rank; }
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { rank_ = 0; }
    // An axis past the rank reads as 0, and setting one raises the rank.
    int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? sizes_[axis] : kInvalidDimValue; }
    void SetDim(size_t axis, int64_t size) {
        if (axis >= kMaxDimNum) return;
        sizes_[axis] = size;
        rank_ = std::max(rank_, axis + 1);
    }
    Shape& AppendDim(int64_t size) {
        SetDim(rank_, size);
        return *this;
    }
    int64_t GetShapeSize() const {
        int64_t elements = 1;
        for (size_t axis = 0; axis < rank_; ++axis) elements *= sizes_[axis];
        return elements;
    }

private:
    size_t rank_ = 0;
    int64_t sizes_[kMaxDimNum] = {};
};

class Stride : public Shape {
public:
    Stride(const Shape& strides = {}) : Shape(strides) {}
    int64_t GetStride(size_t axis) const { return GetDim(axis); }
};

struct ExpandDimsType {};

struct StorageFormat {
    StorageFormat(ge::Format given, ge::Format stored, const ExpandDimsType&) : origin(given), storage(stored) {}
    ge::Format GetOriginFormat() const { return origin; }
    ge::Format GetStorageFormat() const { return storage; }

    ge::Format origin, storage;
};

// In the ND format a tensor is stored in its own shape, so one class answers for all three. Only one in FRACTAL_NZ,
// or one that the user's own code describes, is stored otherwise.
class Tensor {
public:
    Tensor() = default;
    Tensor(const Shape& sizes, ge::DataType element, ge::Format layout = ge::FORMAT_ND, const void* address = nullptr)
        : shape(sizes), type(element), format(layout), data(address) {}
    Tensor(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
        : shape(origin), stored_shape_(storage) {}
    Tensor(const Tensor& shapes, const StorageFormat& formats, ge::DataType element)
        : shape(shapes.shape),
          type(element),
          format(formats.origin),
          stored_shape_(shapes.stored_shape_),
          stored_format_(formats.storage) {}

    void SetDataType(ge::DataType element) { type = element; }
    void SetOriginFormat(ge::Format layout) { format = layout; }
    void SetStorageFormat(ge::Format layout) { stored_format_ = layout; }
    const Shape& GetOriginShape() const { return shape; }
    const Shape& GetStorageShape() const { return stored_shape_ ? *stored_shape_ : shape; }
    Shape& MutableOriginShape() { return shape; }
    Shape& MutableStorageShape() { return stored_shape_ ? *stored_shape_ : shape; }
    const Tensor& GetShape() const { return *this; }
    // The GetShape of a StorageShape is its original shape.
    operator const Shape&() const { return shape; }
    size_t GetDimNum() const { return shape.GetDimNum(); }
    int64_t GetDim(size_t axis) const { return shape.GetDim(axis); }
    const Tensor& GetFormat() const { return *this; }
    ge::DataType GetDataType() const { return type; }
    ge::Format GetOriginFormat() const { return has_fractals() ? ge::FORMAT_ND : format; }
    ge::Format GetStorageFormat() const { return stored_format_.value_or(format); }
    int64_t GetShapeSize() const { return shape.GetShapeSize(); }
    size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), type); }
    const void* GetAddr() const { return data; }
    template <typename T>
    const T* GetData() const {
        return static_cast<const T*>(data);
    }
    bool has_fractals() const { return stored_shape_ && format == ge::FORMAT_FRACTAL_NZ; }
    void set_fractal_shape(const Shape& stored) { stored_shape_ = stored; }
    // Only a StorageShape can be compared.
    bool operator==(const Tensor& other) const { return shape == other.shape; }
    bool operator!=(const Tensor& other) const { return !(*this == other); }

    Shape shape;
    ge::DataType type = ge::DT_UNDEFINED;
    ge::Format format = ge::FORMAT_ND;
    const void* data = nullptr;
    Stride strides = {};
    bool is_view = false;  // it is not contiguous

private:
    std::optional<Shape> stored_shape_;
    std::optional<ge::Format> stored_format_;
};
using StorageShape = Tensor;
using CompileTimeTensorDesc = Tensor;

class ContinuousVector {
public:
    size_t GetSize() const { return count; }
    const void* GetData() const { return bytes.data(); }

    size_t count = 0;
    std::vector<char> bytes;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    const T* GetData() const { return reinterpret_cast<const T*>(bytes.data()); }
};

}  // namespace gert

namespace ascend_emu {

inline gert::Shape shape_of(const std::vector<int64_t>& sizes) {
    gert::Shape shape;
    for (const int64_t size : sizes) shape.AppendDim(size);
    return shape;
}

inline std::string text_of(const gert::Shape& shape) {
    std::string text;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) text += (axis ? ", " : "") + std::to_string(shape[axis]);
    return "[" + text + "]";
}

// Returns false if the two shapes do not broadcast. `both` may be one of them.
inline bool broadcast(const gert::Shape& first, const gert::Shape& second, gert::Shape& both) {
    const bool is_first_longer = first.GetDimNum() >= second.GetDimNum();
    gert::Shape longer = is_first_longer ? first : second;
    const gert::Shape& shorter = is_first_longer ? second : first;
    for (size_t axis = 0; axis < shorter.GetDimNum(); ++axis) {
        int64_t& size = longer[longer.GetDimNum() - shorter.GetDimNum() + axis];
        if (size == 1) size = shorter[axis];
        if (size != shorter[axis] && shorter[axis] != 1) return false;
    }
    both = longer;
    return true;
}

template <typename T>
constexpr ge::DataType data_type_of() {
    if (std::is_same_v<T, bool>) return ge::DT_BOOL;
    if (std::is_floating_point_v<T>) return sizeof(T) == sizeof(float) ? ge::DT_FLOAT : ge::DT_DOUBLE;
    if (sizeof(T) == 1) return std::is_signed_v<T> ? ge::DT_INT8 : ge::DT_UINT8;
    if (sizeof(T) == 2) return std::is_signed_v<T> ? ge::DT_INT16 : ge::DT_UINT16;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? ge::DT_INT32 : ge::DT_UINT32;
    return std::is_signed_v<T> ? ge::DT_INT64 : ge::DT_UINT64;
}

}  // namespace ascend_emu
