// How an operator registers its prototype, and its tiling and inference functions.
#pragma once

#include <deque>
#include <functional>

#include "contexts.h"
#include "log_macros.h"
#include "secure_c.h"
#include "tiling_data.h"

// Accepts and ignores what only steers the vendor's build or its graph compiler.
#define ASCEND_EMU_IGNORED(Class, name) \
    template <typename... Arguments>    \
    Class& name(const Arguments&...) {  \
        return *this;                   \
    }

namespace ascend_emu {

struct Functions {
    ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
    ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
    ge::graphStatus (*infer_type)(gert::InferDataTypeContext*) = nullptr;
    std::function<ge::graphStatus(gert::TilingParseContext*)> parse;
};

// These are kept by operator. IMPL_OP fills them in from files that never see the OpDef.
inline std::map<std::string, Functions> functions;

}  // namespace ascend_emu

namespace gert {

class OpImplRegister {
public:
    explicit OpImplRegister(const char* name) : functions_(ascend_emu::functions[name]) {}
    OpImplRegister& Tiling(ge::graphStatus (*function)(TilingContext*), size_t = 0) {
        functions_.tiling = function;
        return *this;
    }
    OpImplRegister& InferShape(ge::graphStatus (*function)(InferShapeContext*)) {
        functions_.infer_shape = function;
        return *this;
    }
    OpImplRegister& InferDataType(ge::graphStatus (*function)(InferDataTypeContext*)) {
        functions_.infer_type = function;
        return *this;
    }
    template <typename CompileInfo>
    OpImplRegister& TilingParse(ge::graphStatus (*function)(TilingParseContext*)) {
        functions_.parse = [function](TilingParseContext* context) {
            context->compile_info = std::make_shared<CompileInfo>();
            return function(context);
        };
        return *this;
    }
    // Only the passes of graph mode set such an attribute.
    template <typename... Default>
    OpImplRegister& PrivateAttr(const char*, const Default&...) {
        return *this;
    }
    OpImplRegister& InputsDataDependency(std::initializer_list<int32_t>) { return *this; }
    OpImplRegister& TilingInputsDataDependency(std::initializer_list<int32_t>) { return *this; }
    OpImplRegister& OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
    ASCEND_EMU_IGNORED(OpImplRegister, InferShapeRange)
    ASCEND_EMU_IGNORED(OpImplRegister, GenSimplifiedKey)

private:
    ascend_emu::Functions& functions_;
};

}  // namespace gert

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class DependScope { ALL, TILING };

class OpParamDef {
public:
    explicit OpParamDef(const char* own_name) : name(own_name) {}
    OpParamDef& ParamType(Option given) { return set(option, given); }
    OpParamDef& DataType(std::vector<ge::DataType> given) { return set(types, given); }
    OpParamDef& DataTypeList(std::vector<ge::DataType> given) { return DataType(given).set(combines_freely, true); }
    OpParamDef& Format(std::vector<ge::Format> given) { return set(formats, given); }
    OpParamDef& FormatList(std::vector<ge::Format> given) { return Format(given); }
    OpParamDef& UnknownShapeFormat(std::vector<ge::Format>) { return *this; }
    OpParamDef& AutoContiguous() { return set(auto_contiguous, true); }
    OpParamDef& IgnoreContiguous() { return set(takes_strides, true); }
    OpParamDef& ValueDepend(Option given, DependScope = DependScope::ALL) { return set(is_array, given != IGNORE); }
    OpParamDef& Scalar() { return set(is_scalar, true); }
    OpParamDef& ScalarList() { return set(is_scalar_list, true); }
    OpParamDef& InitValue(uint64_t) { return set(starts_at_zero, true); }
    OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL) {
        if (what == FollowType::ALL || what == FollowType::DTYPE) type_from = input;
        if (what == FollowType::ALL || what == FollowType::SHAPE) shape_from = input;
        return *this;
    }
    OpParamDef& Version(uint32_t given) { return set(version, given); }
    ASCEND_EMU_IGNORED(OpParamDef, To)
    ASCEND_EMU_IGNORED(OpParamDef, OutputShapeDependOnCompute)
    OpParamDef& DataTypeForBinQuery(std::vector<ge::DataType>) { return *this; }
    OpParamDef& FormatForBinQuery(std::vector<ge::Format>) { return *this; }
    OpParamDef& UnknownShapeFormatList(std::vector<ge::Format>) { return *this; }
    ASCEND_EMU_IGNORED(OpParamDef, Comment)

    std::string name, type_from, shape_from;
    Option option = REQUIRED;
    uint32_t version = 0;  // of the first aclnn function that takes it
    std::vector<ge::DataType> types;
    std::vector<ge::Format> formats;
    bool combines_freely = false, auto_contiguous = false, takes_strides = false, starts_at_zero = false;
    bool is_array = false, is_scalar = false, is_scalar_list = false;  // how aclnn takes it

private:
    template <typename T>
    OpParamDef& set(T& field, T value) {
        field = value;
        return *this;
    }
};

class OpAttrDef {
    using Attribute = ascend_emu::Attribute;

public:
    explicit OpAttrDef(const char* own_name) : name(own_name) {}
    OpAttrDef& AttrType(Option given) {
        option = given;
        return *this;
    }
    OpAttrDef& Int(int64_t value = 0) { return is(Attribute::Int, &value, 1); }
    OpAttrDef& Float(float value = 0) { return is(Attribute::Float, &value, 1); }
    OpAttrDef& Bool(bool value = false) { return is(Attribute::Bool, &value, 1); }
    OpAttrDef& String(const char* text = "") { return is(Attribute::String, text, std::strlen(text)); }
    OpAttrDef& ListInt(std::vector<int64_t> list = {}) { return is(Attribute::ListInt, list.data(), list.size()); }
    OpAttrDef& ListFloat(std::vector<float> list = {}) { return is(Attribute::ListFloat, list.data(), list.size()); }
    OpAttrDef& ListBool(std::vector<bool> list = {}) {
        return is(Attribute::ListBool, std::vector<char>(list.begin(), list.end()).data(), list.size());
    }
    OpAttrDef& Version(uint32_t given) {
        version = given;
        return *this;
    }
    ASCEND_EMU_IGNORED(OpAttrDef, Comment)

    std::string name;
    Option option = REQUIRED;
    uint32_t version = 0;
    Attribute fallback;

private:
    template <typename T>
    OpAttrDef& is(Attribute::Kind kind, const T* values, size_t count) {
        fallback = Attribute::of(kind, values, count);
        return *this;
    }
};

template <typename Definition>
Definition& named(std::deque<Definition>& definitions, const char* name) {
    for (Definition& definition : definitions) {
        if (definition.name == name) return definition;
    }
    return definitions.emplace_back(name);
}

// What one chip's configuration says of a parameter replaces what the operator says.
class OpAICoreConfig {
public:
    OpAICoreConfig(const char* = nullptr) {}
    OpParamDef& Input(const char* name) { return named(inputs, name); }
    OpParamDef& Output(const char* name) { return named(outputs, name); }
    ASCEND_EMU_IGNORED(OpAICoreConfig, DynamicCompileStaticFlag)
    ASCEND_EMU_IGNORED(OpAICoreConfig, DynamicFormatFlag)
    ASCEND_EMU_IGNORED(OpAICoreConfig, DynamicRankSupportFlag)
    ASCEND_EMU_IGNORED(OpAICoreConfig, DynamicShapeSupportFlag)
    ASCEND_EMU_IGNORED(OpAICoreConfig, NeedCheckSupportFlag)
    ASCEND_EMU_IGNORED(OpAICoreConfig, PrecisionReduceFlag)
    ASCEND_EMU_IGNORED(OpAICoreConfig, ExtendCfgInfo)

    std::deque<OpParamDef> inputs, outputs;
};

class OpAICoreDef {
public:
    explicit OpAICoreDef(const char* name) : functions_(name) {}
    OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) {
        functions_.Tiling(function);
        return *this;
    }
    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& config = {}) {
        configs[chip] = config;
        return *this;
    }
    ASCEND_EMU_IGNORED(OpAICoreDef, SetCheckSupport)
    ASCEND_EMU_IGNORED(OpAICoreDef, SetOpSelectFormat)

    std::map<std::string, OpAICoreConfig> configs;

private:
    gert::OpImplRegister functions_;
};

class OpDef {
public:
    explicit OpDef(const char* type) : op_type(type), core(type) {}
    virtual ~OpDef() = default;
    OpParamDef& Input(const char* name) { return named(inputs, name); }
    OpParamDef& Output(const char* name) { return named(outputs, name); }
    OpAttrDef& Attr(const char* name) { return named(attributes, name); }
    OpAICoreDef& AICore() { return core; }
    OpDef& SetInferShape(ge::graphStatus (*function)(gert::InferShapeContext*)) {
        gert::OpImplRegister(op_type).InferShape(function);
        return *this;
    }
    OpDef& SetInferDataType(ge::graphStatus (*function)(gert::InferDataTypeContext*)) {
        gert::OpImplRegister(op_type).InferDataType(function);
        return *this;
    }
    ASCEND_EMU_IGNORED(OpDef, SetInferShapeRange)
    ASCEND_EMU_IGNORED(OpDef, Comment)
    ASCEND_EMU_IGNORED(OpDef, FormatMatchMode)
    ASCEND_EMU_IGNORED(OpDef, EnableFallBack)

    const char* op_type;
    std::deque<OpParamDef> inputs, outputs;
    std::deque<OpAttrDef> attributes;
    OpAICoreDef core;
};

}  // namespace ops

namespace ascend_emu {
// Each is made when it is first needed, after the static tables that its constructor may read.
inline std::map<std::string, ops::OpDef* (*)()> definitions;
}  // namespace ascend_emu

#define OP_ADD(name, ...)                       \
    static const auto ascend_emu_added_##name = \
        ascend_emu::definitions[#name] = []() -> ops::OpDef* { return new name(#name); }
#define ASCEND_EMU_JOIN(first, second) first##second
#define ASCEND_EMU_IMPL(name, number) \
    static const gert::OpImplRegister ASCEND_EMU_JOIN(ascend_emu_impl_, number) = gert::OpImplRegister(#name)
#define IMPL_OP(name) ASCEND_EMU_IMPL(name, __COUNTER__)
#define IMPL_OP_OPTILING(name) IMPL_OP(name)
#define DEVICE_IMPL_OP_OPTILING(name) IMPL_OP(name)
#define IMPL_OP_INFERSHAPE(name) IMPL_OP(name)
