// The two-step aclnn interface through which a registered operator is called. framework/ implements it.
#pragma once

#include <type_traits>

#include "acl.h"

using aclnnStatus = int32_t;
constexpr aclnnStatus OK = 0, ACLNN_SUCCESS = 0, ACLNN_ERR_PARAM_NULLPTR = 161001, ACLNN_ERR_PARAM_INVALID = 161002;
constexpr aclnnStatus ACLNN_ERR_RUNTIME_ERROR = 361001, ACLNN_ERR_INNER = 561000, ACLNN_ERR_INNER_TILING_ERROR = 561002;
constexpr aclnnStatus ACLNN_ERR_INNER_INFERSHAPE_ERROR = 561001, ACLNN_ERR_INNER_FIND_KERNEL_ERROR = 561003;
constexpr aclnnStatus ACLNN_ERR_INNER_CREATE_EXECUTOR = 561101, ACLNN_ERR_INNER_NULLPTR = 561103;
constexpr aclnnStatus ACLNN_ERR_INNER_STATIC_WORKSPACE_INVALID = 561116;

struct aclOpExecutor;
struct aclTensor;
struct aclScalar;
struct aclIntArray;
struct aclFloatArray;
struct aclBoolArray;
struct aclTensorList;
struct aclScalarList;

#define ACLNN_API __attribute__((visibility("default")))

#pragma GCC visibility push(default)
extern "C" {

aclTensor* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType type, const int64_t* strides,
                           int64_t offset, aclFormat, const int64_t* storage_sizes, uint64_t storage_rank, void* data);
aclScalar* aclCreateScalar(void* value, aclDataType type);
aclIntArray* aclCreateIntArray(const int64_t* values, uint64_t count);
aclFloatArray* aclCreateFloatArray(const float* values, uint64_t count);
aclBoolArray* aclCreateBoolArray(const bool* values, uint64_t count);
aclTensorList* aclCreateTensorList(const aclTensor* const* tensors, uint64_t count);
aclScalarList* aclCreateScalarList(const aclScalar* const* scalars, uint64_t count);
aclnnStatus aclDestroyScalarList(const aclScalarList*);
aclnnStatus aclDestroyTensor(const aclTensor*);
aclnnStatus aclDestroyScalar(const aclScalar*);
aclnnStatus aclDestroyIntArray(const aclIntArray*);
aclnnStatus aclDestroyFloatArray(const aclFloatArray*);
aclnnStatus aclDestroyBoolArray(const aclBoolArray*);
aclnnStatus aclDestroyTensorList(const aclTensorList*);
aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* count);
aclnnStatus aclGetTensorListSize(const aclTensorList* list, uint64_t* count);
aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* type);
// The caller frees the sizes with delete[].
aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** sizes, uint64_t* rank);

// An executor serves one run and is then gone, unless it has been made repeatable.
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor);
inline aclnnStatus aclDestroyOpExecutor(aclOpExecutor* executor) { return aclDestroyAclOpExecutor(executor); }
inline aclnnStatus aclnnInit(const char*) { return OK; }
inline aclnnStatus aclnnFinalize() { return OK; }

// The two steps of any operator. Its arguments come as the calling convention sorts them: the real numbers apart.
aclnnStatus ascend_emu_plan(const char* name, const uint64_t* words, const double* reals);
aclnnStatus ascend_emu_execute(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream);
}
#pragma GCC visibility pop

namespace ascend_emu {

constexpr size_t kMostWords = 48, kMostReals = 8;

// One argument of aclnn<Op>GetWorkspaceSize, with as much of its type as the calling convention sees.
struct Argument {
    enum Kind : uint8_t { Pointer, Integer, Real };

    template <typename T>
    static Argument of(T value) {
        if constexpr (std::is_floating_point_v<T>) {
            return {Real, sizeof(T), 0, static_cast<double>(value)};
        } else {
            return {std::is_integral_v<T> || std::is_enum_v<T> ? Integer : Pointer, sizeof(T), (uint64_t)value, 0};
        }
    }
    bool is_real() const { return kind == Real; }

    Kind kind;
    uint8_t bytes;
    uint64_t word;
    double real;
};

struct Call {
    const char* name;
    const Argument* arguments;
    size_t count;
    bool is_declared;     // by the generated header, so that a compiler would convert the arguments
    const char* written;  // the arguments' source text, if it is known
};

#pragma GCC visibility push(default)
// The first step, with the arguments checked against the OpDef.
aclnnStatus plan(const Call& call);
// The same, unless the project has written that first step by hand. Its own function is then called.
aclnnStatus plan_by_name(const Call& call);
// The same, for code at `caller` that has found the operator with dlsym.
aclnnStatus plan_for(const void* caller, const char* name, const uint64_t* words, const double* reals);
#pragma GCC visibility pop

template <typename... Arguments>
aclnnStatus plan_with(const char* name, Arguments... arguments) {
    const Argument all[] = {Argument::of(arguments)...};
    return plan({name, all, sizeof...(Arguments), true, ""});
}

// On x86-64 and aarch64 these take the registers and stack slots that the words and reals of any shorter list would.
// One function can thus serve callers that find it with dlsym and give it a type of their own.
#define ASCEND_EMU_EIGHT(type, x) type x##0, type x##1, type x##2, type x##3, type x##4, type x##5, type x##6, type x##7
#define ASCEND_EMU_WORDS(type)                                                                                  \
    ASCEND_EMU_EIGHT(type, a), ASCEND_EMU_EIGHT(type, b), ASCEND_EMU_EIGHT(type, c), ASCEND_EMU_EIGHT(type, d), \
        ASCEND_EMU_EIGHT(type, e), ASCEND_EMU_EIGHT(type, f)
#define ASCEND_EMU_EXPORT_OPERATOR(name)                                                                               \
    extern "C" void ascend_emu_generated_aclnn##name() {}                                                              \
    extern "C" aclnnStatus aclnn##name##GetWorkspaceSize(ASCEND_EMU_WORDS(uint64_t), ASCEND_EMU_EIGHT(double, real)) { \
        const uint64_t words[] = {ASCEND_EMU_WORDS()};                                                                 \
        const double reals[] = {ASCEND_EMU_EIGHT(, real)};                                                             \
        return ascend_emu::plan_for(__builtin_return_address(0), #name, words, reals);                                 \
    }                                                                                                                  \
    extern "C" aclnnStatus aclnn##name(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream stream) { \
        return ascend_emu_execute(workspace, bytes, executor, stream);                                                 \
    }

// What the generated header aclnn_<operator>.h declares.
#define ASCEND_EMU_DECLARE_OPERATOR(name)                               \
    template <typename... Arguments>                                    \
    aclnnStatus aclnn##name##GetWorkspaceSize(Arguments... arguments) { \
        return ascend_emu::plan_with(#name, arguments...);              \
    }                                                                   \
    extern "C" aclnnStatus aclnn##name(void*, uint64_t, aclOpExecutor*, aclrtStream);

}  // namespace ascend_emu
