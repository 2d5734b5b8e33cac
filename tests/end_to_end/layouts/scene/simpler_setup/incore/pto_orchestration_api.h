// The least of simpler's interface that our runtime and the scene beside this need: flat tensors of floats.
#pragma once

#include <cstdint>
#include <vector>

constexpr int MAX_TENSOR_ARGS = 8, MAX_SCALAR_ARGS = 4, INVALID_KERNEL_ID = -1;
enum class DataType { FLOAT32 };
enum class TensorArgType { INPUT, OUTPUT };
enum class PredicateOp { NONE };

inline uint64_t get_element_size(DataType) { return sizeof(float); }

struct ChipTensor {
    uint64_t compute_flat_offset(const uint32_t* indices, uint32_t) const { return indices[0]; }

    struct {
        uint64_t addr, size;
    } buffer;
    DataType dtype;
};

struct TensorCreateInfo {
    uint64_t buffer_size_bytes() const { return bytes; }

    uint64_t bytes;
};

inline ChipTensor make_tensor_external(void* address, const uint32_t* shape, uint32_t, DataType dtype) {
    return {{reinterpret_cast<uint64_t>(address), shape[0] * sizeof(float)}, dtype};
}

inline void init_tensor_from_create_info(ChipTensor& tensor, const TensorCreateInfo&, void* address, uint64_t bytes) {
    tensor = {{reinterpret_cast<uint64_t>(address), bytes}, DataType::FLOAT32};
}

struct CoreTaskPredicate {
    PredicateOp op;
    struct {
        const ChipTensor* tensor;
        uint32_t ndims, indices[1];
    } operand;
    int64_t target;
};

struct DispatchPredicate {
    bool pass() const { return true; }

    uint64_t addr, target, elem_size;
    PredicateOp op;
};

struct CoreTaskArgs {
    struct Entry {
        const ChipTensor& ref() const { return *given; }
        const TensorCreateInfo& create_info() const { return wanted; }

        const ChipTensor* given;
        TensorCreateInfo wanted;
    };

    void add_input(const ChipTensor& tensor) { entries.push_back({&tensor, {}}); }
    void add_output(const TensorCreateInfo& wanted) { entries.push_back({nullptr, wanted}); }
    void add_scalars(const uint64_t* words, int count) { scalars.assign(words, words + count); }
    int32_t tensor_count() const { return entries.size(); }
    int32_t scalar_count() const { return scalars.size(); }
    const Entry& tensor(int at) const { return entries[at]; }
    uint64_t scalar(int at) const { return scalars[at]; }
    TensorArgType tag(int at) const { return entries[at].given ? TensorArgType::INPUT : TensorArgType::OUTPUT; }
    CoreTaskPredicate predicate() const { return {}; }

    std::vector<Entry> entries;
    std::vector<uint64_t> scalars;
    struct {
        int block_num() const { return 1; }
    } launch_spec;
    bool has_error = false;
    const char* error_msg = "";
};
using ChipTaskArgs = CoreTaskArgs;

struct PTO2TaskId {
    static PTO2TaskId make(int, uint32_t) { return {}; }
};

struct TaskOutputTensors {
    void set_task_id(PTO2TaskId) {}
    void materialize_output(const ChipTensor& tensor) { made.push_back(&tensor); }
    const ChipTensor& get_ref(int at) const { return *made[at]; }

    std::vector<const ChipTensor*> made;
};

struct MixedKernels {
    int32_t aic_kernel_id, aiv0_kernel_id, aiv1_kernel_id;
};

struct PTO2Runtime;
struct PTO2RuntimeOps {
    using Make = TaskOutputTensors (*)(PTO2Runtime*, const CoreTaskArgs&);
    using Mark = void (*)(PTO2Runtime*);
    using Log = void (*)(const char*, const char*, ...);
    using Count = int32_t (*)(PTO2Runtime*);

    TaskOutputTensors (*submit_task)(PTO2Runtime*, const MixedKernels&, const CoreTaskArgs&);
    Make alloc_tensors, submit_dummy_task;
    Mark scope_begin, scope_end, orchestration_done;
    bool (*is_fatal)(PTO2Runtime*);
    void (*report_fatal)(PTO2Runtime*, int32_t, const char*, const char*, ...);
    Log log_error, log_warn, log_timing, log_info, log_debug;
    uint64_t (*get_tensor_data)(PTO2Runtime*, const ChipTensor&, uint32_t, const uint32_t*);
    void (*set_tensor_data)(PTO2Runtime*, const ChipTensor&, uint32_t, const uint32_t*, uint64_t);
    Count available_cluster_count, available_aiv_count;
};

struct PTO2Runtime {
    const PTO2RuntimeOps* ops;
    int mode;
};
extern "C" PTO2Runtime* framework_current_runtime();
