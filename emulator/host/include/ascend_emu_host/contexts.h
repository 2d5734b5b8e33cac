// What a registered operator's tiling and inference functions are given.
#pragma once

#include <optional>

#include "platform.h"
#include "types.h"

namespace ascend_emu {

// Held as the framework holds it: an integer in 64 bits, a real number as a float. Nothing checks the reader's type.
struct Attribute {
    enum Kind { Int, Float, Bool, String, ListInt, ListFloat, ListBool };

    template <typename T>
    static Attribute of(Kind kind, const T* values, size_t count) {
        Attribute made{kind, {}};
        made.values.count = count;
        made.values.bytes.assign(reinterpret_cast<const char*>(values), reinterpret_cast<const char*>(values + count));
        // Ends a string, and pads a value that is read as a wider type.
        made.values.bytes.resize(made.values.bytes.size() + sizeof(int64_t));
        return made;
    }
    const void* pointer() const { return kind >= ListInt ? &values : values.GetData(); }

    Kind kind = Int;
    gert::ContinuousVector values;
};

}  // namespace ascend_emu

namespace gert {

class RuntimeAttrs {
public:
    size_t GetAttrNum() const { return values.size(); }
    template <typename T>
    const T* GetAttrPointer(size_t index) const {
        return index < values.size() ? static_cast<const T*>(values[index].pointer()) : nullptr;
    }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }

    std::vector<ascend_emu::Attribute> values;
};

class ExtendedKernelContext {
public:
    const char* GetNodeName() const { return name; }
    const char* GetNodeType() const { return name; }
    const RuntimeAttrs* GetAttrs() const { return &attributes; }
    size_t GetComputeNodeOutputNum() const { return outputs.size(); }
    size_t GetComputeNodeInputNum() const {
        return inputs.size() - std::count(inputs.begin(), inputs.end(), std::nullopt);
    }

    // The plain calls count the inputs that were given. The others count as the definition does.
    const Tensor* GetInputTensor(size_t index) const {
        for (const auto& input : inputs) {
            if (input && index-- == 0) return &*input;
        }
        return nullptr;
    }
    const Tensor* GetOptionalInputTensor(size_t index) const {
        return index < inputs.size() && inputs[index] ? &*inputs[index] : nullptr;
    }
    const Tensor* GetRequiredInputTensor(size_t index) const { return GetOptionalInputTensor(index); }
    const Tensor* GetInputDesc(size_t index) const { return GetInputTensor(index); }
    const Tensor* GetOptionalInputDesc(size_t index) const { return GetOptionalInputTensor(index); }
    const Tensor* GetRequiredInputDesc(size_t index) const { return GetOptionalInputTensor(index); }
    const Tensor* GetOutputDesc(size_t index) const { return index < outputs.size() ? &outputs[index] : nullptr; }

    const char* name = "";
    std::vector<std::optional<Tensor>> inputs;
    std::vector<Tensor> outputs;
    RuntimeAttrs attributes;
};

class InferShapeContext : public ExtendedKernelContext {
public:
    const Shape* GetInputShape(size_t index) const { return shape_of(GetInputTensor(index)); }
    const Shape* GetOptionalInputShape(size_t index) const { return shape_of(GetOptionalInputTensor(index)); }
    const Shape* GetRequiredInputShape(size_t index) const { return GetOptionalInputShape(index); }
    Shape* GetOutputShape(size_t index) { return index < outputs.size() ? &outputs[index].shape : nullptr; }

private:
    static const Shape* shape_of(const Tensor* tensor) { return tensor ? &tensor->shape : nullptr; }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    ge::DataType GetInputDataType(size_t index) const { return type_of(GetInputTensor(index)); }
    ge::DataType GetOptionalInputDataType(size_t index) const { return type_of(GetOptionalInputTensor(index)); }
    ge::DataType GetRequiredInputDataType(size_t index) const { return GetOptionalInputDataType(index); }
    ge::DataType GetOutputDataType(size_t index) const { return type_of(GetOutputDesc(index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
        if (index >= outputs.size()) return ge::GRAPH_PARAM_INVALID;
        outputs[index].type = type;
        return ge::GRAPH_SUCCESS;
    }

private:
    static ge::DataType type_of(const Tensor* tensor) { return tensor ? tensor->type : ge::DT_UNDEFINED; }
};

class TilingData {
public:
    void* GetData() { return bytes_.data(); }
    size_t GetCapacity() const { return bytes_.size(); }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    template <typename T>
    ge::graphStatus Append(const T& value) {
        if (size_ + sizeof(T) > GetCapacity()) return ge::GRAPH_FAILED;
        std::memcpy(&bytes_[size_], &value, sizeof(T));
        size_ += sizeof(T);
        return ge::GRAPH_SUCCESS;
    }

private:
    std::vector<char> bytes_ = std::vector<char>(64 << 10);
    size_t size_ = 0;
};

class TilingParseContext : public ExtendedKernelContext {
public:
    fe::PlatFormInfos* GetPlatformInfo() const { return &fe::the_platform; }
    template <typename T>
    T* GetCompiledInfo() {
        return static_cast<T*>(compile_info.get());
    }

    std::shared_ptr<void> compile_info;
};

class TilingContext : public TilingParseContext {
public:
    const StorageShape* GetInputShape(size_t index) const { return GetInputTensor(index); }
    const StorageShape* GetOptionalInputShape(size_t index) const { return GetOptionalInputTensor(index); }
    const StorageShape* GetRequiredInputShape(size_t index) const { return GetOptionalInputTensor(index); }
    const StorageShape* GetOutputShape(size_t index) const { return GetOutputDesc(index); }
    template <typename T = void>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(compile_info.get());
    }

    ge::graphStatus SetBlockDim(uint32_t count) { return set(blocks, count); }
    ge::graphStatus SetSimdNumBlocks(uint32_t count) { return set(blocks, count); }
    uint32_t GetBlockDim() const { return blocks; }
    ge::graphStatus SetTilingKey(uint64_t chosen) { return set(key, chosen); }
    uint64_t GetTilingKey() const { return key; }
    ge::graphStatus SetNeedAtomic(bool needs) { return set(needs_atomic, needs); }
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    int32_t GetDeterministic() const { return 0; }
    size_t* GetWorkspaceSizes(size_t count) { return count <= std::size(workspaces) ? workspaces : nullptr; }
    TilingData* GetRawTilingData() { return &tiling; }
    template <typename T>
    T* GetTilingData() {
        if (sizeof(T) > tiling.GetCapacity()) return nullptr;
        tiling.SetDataSize(sizeof(T));
        return static_cast<T*>(tiling.GetData());
    }

    uint32_t blocks = 0;
    uint64_t key = 0;
    bool needs_atomic = false;
    size_t workspaces[16] = {};
    TilingData tiling;

private:
    template <typename T>
    static ge::graphStatus set(T& field, T value) {
        field = value;
        return ge::GRAPH_SUCCESS;
    }
};

}  // namespace gert
