// What a hand-written aclnn function is made of: checks of its arguments, and launches that it adds to an executor.
#pragma once

#include <variant>

#include "handles.h"
#include "library_half.h"
#include "log_macros.h"
#include "secure_c.h"

using namespace std;

#pragma GCC visibility push(default)
namespace op {

using Shape = gert::Shape;
using DataType = ge::DataType;
using Format = ge::Format;
using platform_ascendc::SocVersion;

// Unlike std::vector, it has `data()` for truth values too.
template <typename T, size_t = 0, typename Base = std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>>
struct FVector : Base {
    using Base::Base;
    FVector() = default;
    FVector(const Base& values) : Base(values) {}
};
using Strides = FVector<int64_t>;
using ShapeVector = FVector<int64_t>;
constexpr uint64_t MAX_DIM_NUM = Shape::kMaxDimNum;
enum CoreType { AI_CORE, AI_CPU };

inline ge::AscendString ToString(DataType type) { return ge::facts_of(type).name; }
inline ge::AscendString ToString(Format format) { return ge::TypeUtils::FormatToAscendString(format); }
inline ge::AscendString ToString(const Shape& shape) { return ascend_emu::text_of(shape).c_str(); }
inline ge::AscendString ToString(const Strides& strides) { return ToString(ascend_emu::shape_of(strides)); }
inline ge::AscendString ToString(SocVersion) { return ascend_emu::soc_name(); }
inline ge::AscendString ToString(const std::initializer_list<DataType>& types) {
    std::string text;
    for (const DataType type : types) text += (text.empty() ? "" : ", ") + std::string(ge::facts_of(type).name);
    return text.c_str();
}

inline bool CheckType(DataType type, const std::initializer_list<DataType>& types) {
    return std::count(types.begin(), types.end(), type);
}
inline size_t TypeSize(DataType type) { return ge::GetSizeByDataType(type); }
constexpr DataType ToOpDataType(aclDataType type) {
    return type == ACL_DT_UNDEFINED ? ge::DT_UNDEFINED : static_cast<DataType>(type);
}
inline aclDataType ToAclDataType(DataType type) { return static_cast<aclDataType>(type); }
inline bool IsComplexType(DataType type) {
    return CheckType(type, {ge::DT_COMPLEX32, ge::DT_COMPLEX64, ge::DT_COMPLEX128});
}
inline bool IsFloatingType(DataType type) {
    return CheckType(type, {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16, ge::DT_DOUBLE});
}
inline bool IsIntegralType(DataType type, bool with_bool = false) {
    return (with_bool && type == ge::DT_BOOL) ||
           CheckType(type, {ge::DT_INT8, ge::DT_INT16, ge::DT_INT32, ge::DT_INT64, ge::DT_UINT8, ge::DT_UINT16,
                            ge::DT_UINT32, ge::DT_UINT64});
}
inline bool IsRealNumberType(DataType type) { return IsFloatingType(type) || IsIntegralType(type); }
inline bool IsNumberType(DataType type) { return IsRealNumberType(type) || IsComplexType(type); }
inline bool IsBasicType(DataType type) { return IsNumberType(type) || type == ge::DT_BOOL; }
// Both follow torch's rules.
inline bool CanCast(DataType from, DataType to) {
    if (IsComplexType(from) && !IsComplexType(to)) return false;
    return !(IsFloatingType(from) && IsIntegralType(to)) && (to != ge::DT_BOOL || from == to);
}
DataType PromoteType(DataType first, DataType second);

inline ShapeVector ToShapeVector(const Shape& shape) { return {&shape[0], &shape[0] + shape.GetDimNum()}; }
inline void ToShape(const ShapeVector& sizes, Shape& shape) { shape = ascend_emu::shape_of(sizes); }
inline void ToShape(const int64_t* sizes, uint64_t rank, Shape& shape) { ToShape({sizes, sizes + rank}, shape); }
void ToContiguousStrides(const Shape& shape, Strides& strides);
inline bool BroadcastInferShape(const Shape& first, const Shape& second, Shape& both) {
    return ascend_emu::broadcast(first, second, both);
}
inline bool CheckBroadcastShape(const Shape& first, const Shape& second) {
    Shape both;
    return BroadcastInferShape(first, second, both);
}
inline bool IsContiguous(const aclTensor* tensor) { return !tensor || tensor->is_contiguous(); }
inline bool Validate(const aclTensor* tensor) { return tensor && tensor->offset >= 0; }
inline bool IsPrivateFormat(Format format) {
    const Format blocked[] = {ge::FORMAT_NC1HWC0,  ge::FORMAT_FRACTAL_Z,    ge::FORMAT_FRACTAL_NZ,
                              ge::FORMAT_NDC1HWC0, ge::FORMAT_FRACTAL_Z_3D, ge::FORMAT_NC1HWC0_C04};
    return std::count(std::begin(blocked), std::end(blocked), format);
}
inline Format ToOpFormat(aclFormat format) { return static_cast<Format>(format); }
inline aclFormat ToAclFormat(Format format) { return static_cast<aclFormat>(format); }
using ge::GetPrimaryFormat;

struct PlatformInfo {
    // Unlike a tiling function, these tell an Atlas A3 from an A2.
    SocVersion GetSocVersion() const {
        return std::strstr(ascend_emu::soc_name(), "910_93") ? SocVersion::ASCEND910_93 : SocVersion::ASCEND910B;
    }
    std::string GetSocLongVersion() const { return ascend_emu::soc_name(); }
    NpuArch GetCurNpuArch() const { return NpuArch::DAV_2201; }
    int64_t GetBlockSize() const { return 32; }
    uint32_t GetCubeCoreNum() const { return ascend_emu::cube_cores(); }
    uint32_t GetVectorCoreNum() const { return ascend_emu::vector_cores(); }
    fe::PlatFormInfos* GetPlatformInfos() const { return &fe::the_platform; }
};
inline const PlatformInfo& GetCurrentPlatformInfo() {
    static const PlatformInfo platform;
    return platform;
}

namespace internal {
struct AicpuTaskSpace {
    template <typename... Arguments>
    explicit AicpuTaskSpace(const Arguments&...) {}
};
}  // namespace internal

}  // namespace op

namespace ascend_emu {

// The arguments of one launch, as OP_INPUT, OP_OUTPUT and OP_ATTR list them.
struct LaunchArguments {
    enum Role { Inputs, Outputs, Attributes, Ignored };

    template <Role role, typename... Values>
    static LaunchArguments of(const Values&... values) {
        LaunchArguments made;
        if constexpr (role == Attributes) {
            (made.add_attribute(values), ...);
        } else if constexpr (role != Ignored) {
            ((role == Inputs ? made.inputs : made.outputs).push_back(tensors_in(values)), ...);
        }
        return made;
    }
    static LaunchArguments joined(std::initializer_list<LaunchArguments> parts);

    std::vector<std::vector<const aclTensor*>> inputs, outputs;
    // The OpDef says which type each has. One that is absent takes its default.
    std::vector<std::variant<std::monostate, long double, Attribute>> attributes;

private:
    static std::vector<const aclTensor*> tensors_in(std::nullptr_t) { return {}; }
    static std::vector<const aclTensor*> tensors_in(const aclTensor* tensor) {
        return tensor ? std::vector{tensor} : tensors_in(nullptr);
    }
    static std::vector<const aclTensor*> tensors_in(const aclTensorList* list) {
        return list ? list->items : tensors_in(nullptr);
    }

    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
    void add_attribute(T number) {
        attributes.emplace_back(static_cast<long double>(number));
    }
    void add_attribute(const aclScalar* scalar) { add_attribute(scalar->value()); }
    void add_attribute(const std::string& text) {
        attributes.emplace_back(Attribute::of(Attribute::String, text.data(), text.size()));
    }
    void add_attribute(const Array* array) {
        attributes.emplace_back();
        if (array) attributes.back() = array->values;
    }
};

aclnnStatus add_launch(const char* name, aclOpExecutor* executor, const LaunchArguments& arguments);
aclnnStatus infer_shapes(const char* name, const LaunchArguments& arguments);

}  // namespace ascend_emu

namespace op {

// Some functions spell out what the macros below do.
using OpArgContext = ascend_emu::LaunchArguments;
template <typename... Parts>
std::unique_ptr<OpArgContext> GetOpArgContext(const Parts&... parts) {
    return std::make_unique<OpArgContext>(OpArgContext::joined({parts...}));
}

}  // namespace op

inline aclnnStatus CreatAiCoreKernelLauncher(const char* name, uint32_t, aclOpExecutor* executor,
                                             const std::unique_ptr<op::OpArgContext>& arguments) {
    return ascend_emu::add_launch(name, executor, *arguments);
}

class UniqueExecutor {
public:
    aclOpExecutor* get() const { return executor_.get(); }
    aclOpExecutor* operator->() const { return get(); }
    void ReleaseTo(aclOpExecutor** place) { *place = executor_.release(); }

private:
    std::unique_ptr<aclOpExecutor> executor_ = std::make_unique<aclOpExecutor>();
};

inline aclnnStatus CommonOpExecutorRun(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream stream) {
    return ascend_emu_execute(workspace, bytes, executor, stream);
}
#pragma GCC visibility pop

#define CREATE_EXECUTOR() (ascend_emu::recent_error[0] = 0, UniqueExecutor())
#define ASCEND_EMU_ARGUMENTS(role, ...) ascend_emu::LaunchArguments::of<ascend_emu::LaunchArguments::role>(__VA_ARGS__)
#define OP_INPUT(...) ASCEND_EMU_ARGUMENTS(Inputs, __VA_ARGS__)
#define OP_OUTPUT(...) ASCEND_EMU_ARGUMENTS(Outputs, __VA_ARGS__)
#define OP_ATTR(...) ASCEND_EMU_ARGUMENTS(Attributes, __VA_ARGS__)
#define OP_OPTION(...) ASCEND_EMU_ARGUMENTS(Ignored, )
#define OP_ATTR_NAMES(...) ASCEND_EMU_ARGUMENTS(Ignored, )
#define OP_MODE(...) ASCEND_EMU_ARGUMENTS(Ignored, )
#define OP_OUTSHAPE(...) (ascend_emu::not_built("an output whose shape the kernel decides"), OP_MODE())
#define ADD_TO_LAUNCHER_LIST_AICORE(name, ...) \
    ascend_emu::add_launch(#name, executor, ascend_emu::LaunchArguments::joined({__VA_ARGS__}))
#define ADD_TO_LAUNCHER_LIST_AICPU(name, ...) (ascend_emu::not_built("the AI CPU kernel of " #name), OK)
#define INFER_SHAPE(name, ...) ascend_emu::infer_shapes(#name, ascend_emu::LaunchArguments::joined({__VA_ARGS__}))

// These serve the profiler and the cache of executors.
#define OP_TYPE_REGISTER(name) \
    inline uint32_t name##OpTypeId() { return 0; }
#define L0_DFX(...) ((void)0)
#define L2_DFX_PHASE_1(...) ((void)0)
#define L2_DFX_PHASE_2(...) ((void)0)

// Here the first argument of OP_CHECK is what must hold, and the logs that are no errors name no place.
#undef OP_CHECK
#define OP_CHECK(condition, log, leave) ASCEND_EMU_CHECK(!(condition), log, leave)
#define CHECK_RET(condition, result) OP_CHECK(condition, OP_LOGE(0, "%s does not hold", #condition), return result)
#define CHECK_COND(condition, result, ...) OP_CHECK(condition, OP_LOGE(0, __VA_ARGS__), return result)
#define OP_CHECK_NOTNULL(pointer) CHECK_RET((pointer) != nullptr, ACLNN_ERR_INNER_NULLPTR)
#define OP_CHECK_NO_RETURN(condition, log) OP_CHECK(condition, log, )
#define CHECK_RET_CODE(call, ...)                                            \
    do {                                                                     \
        const aclnnStatus ascend_emu_status = call;                          \
        CHECK_COND(ascend_emu_status == OK, ascend_emu_status, __VA_ARGS__); \
    } while (false)
