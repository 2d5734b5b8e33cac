// What a registered operator's tiling and inference functions are given.
#pragma once

#include <deque>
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

// How many tensors one input or output of the definition has, and where they begin among all that were given.
struct AnchorInstanceInfo {
    size_t GetInstanceNum() const { return count; }
    size_t GetInstanceStart() const { return start; }

    size_t start, count;
};

class ExtendedKernelContext {
public:
    // The tensors of each input or output: none for one that is absent, and any number for a dynamic one.
    using Parameters = std::vector<std::vector<Tensor>>;

    const char* GetNodeName() const { return name; }
    const char* GetNodeType() const { return name; }
    const RuntimeAttrs* GetAttrs() const { return &attributes; }
    size_t GetComputeNodeInputNum() const { return start_of(inputs, inputs.size()); }
    size_t GetComputeNodeOutputNum() const { return start_of(outputs, outputs.size()); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t index) const { return instances_of(inputs, index); }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t index) const { return instances_of(outputs, index); }

    // The node's own description answers much the same questions.
    const ExtendedKernelContext* GetComputeNodeInfo() const { return this; }
    size_t GetIrInputsNum() const { return inputs.size(); }
    size_t GetIrOutputsNum() const { return outputs.size(); }
    size_t GetInputsNum() const { return GetComputeNodeInputNum(); }
    size_t GetOutputsNum() const { return GetComputeNodeOutputNum(); }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t index) const { return GetIrInputInstanceInfo(index); }
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t index) const { return GetIrOutputInstanceInfo(index); }
    const Tensor* GetInputTdInfo(size_t index) const { return GetInputTensor(index); }
    const Tensor* GetOutputTdInfo(size_t index) const { return GetOutputDesc(index); }

    // The plain calls count the tensors that were given. The others count as the definition does.
    const Tensor* GetInputTensor(size_t index) const { return tensor_at(inputs, index); }
    const Tensor* GetDynamicInputTensor(size_t index, size_t member) const {
        return index < inputs.size() && member < inputs[index].size() ? &inputs[index][member] : nullptr;
    }
    const Tensor* GetOptionalInputTensor(size_t index) const { return GetDynamicInputTensor(index, 0); }
    const Tensor* GetRequiredInputTensor(size_t index) const { return GetOptionalInputTensor(index); }
    const Tensor* GetInputDesc(size_t index) const { return GetInputTensor(index); }
    const Tensor* GetDynamicInputDesc(size_t index, size_t member) const {
        return GetDynamicInputTensor(index, member);
    }
    const Tensor* GetOptionalInputDesc(size_t index) const { return GetOptionalInputTensor(index); }
    const Tensor* GetRequiredInputDesc(size_t index) const { return GetOptionalInputTensor(index); }
    const Tensor* GetOutputDesc(size_t index) const { return tensor_at(outputs, index); }

    const char* name = "";
    Parameters inputs, outputs;
    RuntimeAttrs attributes;
    mutable std::deque<AnchorInstanceInfo> instances_asked_for = {};

protected:
    Tensor* output_at(size_t index) { return const_cast<Tensor*>(GetOutputDesc(index)); }

private:
    static size_t start_of(const Parameters& parameters, size_t index) {
        size_t start = 0;
        for (size_t i = 0; i < index; ++i) start += parameters[i].size();
        return start;
    }
    static const Tensor* tensor_at(const Parameters& parameters, size_t index) {
        for (const auto& tensors : parameters) {
            if (index < tensors.size()) return &tensors[index];
            index -= tensors.size();
        }
        return nullptr;
    }
    const AnchorInstanceInfo* instances_of(const Parameters& parameters, size_t index) const {
        if (index >= parameters.size()) return nullptr;
        instances_asked_for.push_back({start_of(parameters, index), parameters[index].size()});
        return &instances_asked_for.back();
    }
};

class InferShapeContext : public ExtendedKernelContext {
public:
    const Shape* GetInputShape(size_t index) const { return shape_of(GetInputTensor(index)); }
    const Shape* GetDynamicInputShape(size_t index, size_t member) const {
        return shape_of(GetDynamicInputTensor(index, member));
    }
    const Shape* GetOptionalInputShape(size_t index) const { return shape_of(GetOptionalInputTensor(index)); }
    const Shape* GetRequiredInputShape(size_t index) const { return GetOptionalInputShape(index); }
    Shape* GetOutputShape(size_t index) { return output_at(index) ? &output_at(index)->shape : nullptr; }

private:
    static const Shape* shape_of(const Tensor* tensor) { return tensor ? &tensor->shape : nullptr; }
};

class InferDataTypeContext : public ExtendedKernelContext {
public:
    ge::DataType GetInputDataType(size_t index) const { return type_of(GetInputTensor(index)); }
    ge::DataType GetDynamicInputDataType(size_t index, size_t member) const {
        return type_of(GetDynamicInputTensor(index, member));
    }
    ge::DataType GetOptionalInputDataType(size_t index) const { return type_of(GetOptionalInputTensor(index)); }
    ge::DataType GetRequiredInputDataType(size_t index) const { return GetOptionalInputDataType(index); }
    ge::DataType GetOutputDataType(size_t index) const { return type_of(GetOutputDesc(index)); }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
        if (!output_at(index)) return ge::GRAPH_PARAM_INVALID;
        output_at(index)->type = type;
        return ge::GRAPH_SUCCESS;
    }

private:
    static ge::DataType type_of(const Tensor* tensor) { return tensor ? tensor->type : ge::DT_UNDEFINED; }
};

template <typename T>
class Range {
public:
    T* GetMin() const { return least_; }
    T* GetMax() const { return most_; }
    void SetMin(T* least) { least_ = least; }
    void SetMax(T* most) { most_ = most; }

private:
    T *least_ = nullptr, *most_ = nullptr;
};

// Only graph mode infers ranges, so no function that takes this is ever called.
class InferShapeRangeContext : public ExtendedKernelContext {
public:
    const Range<Shape>* GetInputShapeRange(size_t) const { return nullptr; }
    const Range<Shape>* GetOptionalInputShapeRange(size_t) const { return nullptr; }
    const Range<Tensor>* GetInputTensorRange(size_t) const { return nullptr; }
    Range<Shape>* GetOutputShapeRange(size_t) { return nullptr; }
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
    const char* GetCompiledJson() const { return "{}"; }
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
    const StorageShape* GetDynamicInputShape(size_t index, size_t member) const {
        return GetDynamicInputTensor(index, member);
    }
    bool InputIsView(size_t index) const { return GetInputTensor(index) && GetInputTensor(index)->is_view; }
    const Stride* GetInputStride(size_t index) const { return strides_of(GetInputTensor(index)); }
    const Stride* GetOptionalInputStride(size_t index) const { return strides_of(GetOptionalInputTensor(index)); }
    const Stride* GetRequiredInputStride(size_t index) const { return GetOptionalInputStride(index); }
    const StorageShape* GetOutputShape(size_t index) const { return GetOutputDesc(index); }
    template <typename T = void>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(compile_info.get());
    }

    ge::graphStatus SetBlockDim(uint32_t count) { return set(blocks, count); }
    ge::graphStatus SetSimdNumBlocks(uint32_t count) { return set(blocks, count); }
    uint32_t GetBlockDim() const { return blocks; }
    uint32_t GetSimdNumBlocks() const { return blocks; }
    ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetTilingCond(int32_t) { return ge::GRAPH_SUCCESS; }
    size_t GetWorkspaceNum() const { return 1; }
    ge::graphStatus SetTilingKey(uint64_t chosen) { return set(key, chosen); }
    uint64_t GetTilingKey() const { return key; }
    ge::graphStatus SetNeedAtomic(bool needs) { return set(needs_atomic, needs); }
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    int32_t GetDeterministic() const { return 0; }
    int32_t GetDeterministicLevel() const { return 0; }
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return SetLocalMemorySize(bytes); }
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
    static const Stride* strides_of(const Tensor* tensor) { return tensor ? &tensor->strides : nullptr; }
    template <typename T>
    static ge::graphStatus set(T& field, T value) {
        field = value;
        return ge::GRAPH_SUCCESS;
    }
};

}  // namespace gert
