// A runtime for simpler's orchestration, which launches each task as it is submitted. The build puts this after the
// orchestration's file, whose own headers declare the types.
#pragma once

#include <dlfcn.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "ascend_emu/program_abi.h"
#include "ascend_emu/value.h"
#include "pto_orchestration_api.h"

namespace ascend_emu::scene {

// backends/cpu/worker/scenes/call.py has the same fields.
struct Argument {
    void* address;
    const uint32_t* shape;
    uint32_t axes, dtype;
};

// A function's words are its tensors and its scalars, and then the addresses of these two contexts. Their other fields
// serve transfers between chips.
constexpr int kContextWord = MAX_TENSOR_ARGS + MAX_SCALAR_ARGS;
struct BlockContext {
    int32_t block, blocks;
    uint64_t others[31];
};
struct CoreContext {
    int32_t lane;
    uint64_t others[31];
};

// What one run of the orchestration has made.
struct State {
    std::deque<ChipTensor> made;
    int64_t words[kContextWord] = {};  // of the running task
    uint32_t tasks = 0, launches = 0;
    std::string last_error;
};
inline State state;

inline std::string formatted(const char* format, va_list values) {
    char text[1024];
    std::vsnprintf(text, sizeof(text), format, values);
    return text;
}

inline void log_error(const char*, const char* format, ...) {
    va_list values;
    va_start(values, format);
    state.last_error = formatted(format, values);
    va_end(values);
}

inline void ignore_log(const char*, const char*, ...) {}

inline void report_fatal(PTO2Runtime*, int32_t, const char*, const char* format, ...) {
    va_list values;
    va_start(values, format);
    const std::string text = formatted(format, values);
    va_end(values);
    throw std::runtime_error("the orchestration reports a fatal error: " + text);
}

inline char* element_of(const ChipTensor& tensor, uint32_t axes, const uint32_t* indices) {
    const uint64_t offset = tensor.compute_flat_offset(indices, axes) * get_element_size(tensor.dtype);
    if (offset >= tensor.buffer.size) throw std::runtime_error("the orchestration reaches beyond a tensor");
    return reinterpret_cast<char*>(tensor.buffer.addr + offset);
}

inline uint64_t get_element(PTO2Runtime*, const ChipTensor& tensor, uint32_t axes, const uint32_t* indices) {
    uint64_t bits = 0;
    std::memcpy(&bits, element_of(tensor, axes, indices), get_element_size(tensor.dtype));
    return bits;
}

inline void set_element(PTO2Runtime*, const ChipTensor& tensor, uint32_t axes, const uint32_t* indices, uint64_t bits) {
    std::memcpy(element_of(tensor, axes, indices), &bits, get_element_size(tensor.dtype));
}

inline TaskOutputTensors make_outputs(PTO2Runtime*, const CoreTaskArgs& arguments) {
    if (arguments.has_error)
        throw std::runtime_error(std::string("the orchestration gives a task wrong arguments: ") + arguments.error_msg);
    TaskOutputTensors outputs;
    outputs.set_task_id(PTO2TaskId::make(0, state.tasks++));
    for (int32_t i = 0; i < arguments.tensor_count(); ++i) {
        if (arguments.tag(i) != TensorArgType::OUTPUT) continue;
        const TensorCreateInfo& wanted = arguments.tensor(i).create_info();
        const uint64_t bytes = wanted.buffer_size_bytes();
        void* const memory = allocate(bytes);
        if (!memory) out_of_memory(bytes);
        init_tensor_from_create_info(state.made.emplace_back(), wanted, memory, bytes);
        outputs.materialize_output(state.made.back());
    }
    return outputs;
}

inline bool holds(const CoreTaskPredicate& predicate) {
    if (predicate.op == PredicateOp::NONE) return true;
    const ChipTensor& tensor = *predicate.operand.tensor;
    DispatchPredicate test;
    test.addr = reinterpret_cast<uint64_t>(element_of(tensor, predicate.operand.ndims, predicate.operand.indices));
    test.target = predicate.target;
    test.elem_size = get_element_size(tensor.dtype);
    test.op = predicate.op;
    return test.pass();
}

// The two chips' runtimes name the count of blocks differently.
template <typename Launch>
auto blocks_of(const Launch& launch) -> decltype(launch.core_num()) {
    return launch.core_num();
}
template <typename Launch>
auto blocks_of(const Launch& launch) -> decltype(launch.block_num()) {
    return launch.block_num();
}

inline Task::Function function_of(int32_t id) {
    if (id == INVALID_KERNEL_ID) return nullptr;
    void* const found = dlsym(RTLD_DEFAULT, ("ascend_emu_task_function_" + std::to_string(id)).c_str());
    if (!found) throw std::runtime_error("no entry of `incores` has the func_id " + std::to_string(id));
    return reinterpret_cast<Task::Function>(found);
}

inline void enter(Task::Function function, int32_t block, int32_t blocks, int32_t lane) {
    BlockContext of_block{block, blocks, {}};
    CoreContext of_core{lane, {}};
    int64_t words[kContextWord + 2];
    std::memcpy(words, state.words, sizeof(state.words));
    words[kContextWord] = reinterpret_cast<int64_t>(&of_block);
    words[kContextWord + 1] = reinterpret_cast<int64_t>(&of_core);
    function(words);
}

inline TaskOutputTensors submit(PTO2Runtime* runtime, const MixedKernels& kernels, const CoreTaskArgs& arguments) {
    const TaskOutputTensors outputs = make_outputs(runtime, arguments);
    if (!holds(arguments.predicate())) return outputs;
    std::vector<Value> listed;
    int64_t* word = state.words;
    for (int32_t i = 0, made = 0; i < arguments.tensor_count(); ++i) {
        const bool is_new = arguments.tag(i) == TensorArgType::OUTPUT;
        const ChipTensor& tensor = is_new ? outputs.get_ref(made++) : arguments.tensor(i).ref();
        listed.push_back(box(reinterpret_cast<void*>(tensor.buffer.addr)));
        *word++ = reinterpret_cast<int64_t>(&tensor);
    }
    for (int32_t i = 0; i < arguments.scalar_count(); ++i) *word++ = arguments.scalar(i);

    std::string name = "task";
    for (const int32_t id : {kernels.aic_kernel_id, kernels.aiv0_kernel_id, kernels.aiv1_kernel_id})
        name += id == INVALID_KERNEL_ID ? "" : "_" + std::to_string(id);
    const Task task{name.c_str(),
                    static_cast<uint32_t>(blocks_of(arguments.launch_spec)),
                    function_of(kernels.aic_kernel_id),
                    {function_of(kernels.aiv0_kernel_id), function_of(kernels.aiv1_kernel_id)},
                    enter};
    set_listed_tensors(listed.data(), listed.size());
    ++state.launches;
    ascend_emu_launch_task(task);
    return outputs;
}

inline PTO2RuntimeOps operations() {
    PTO2RuntimeOps table{};
    table.submit_task = submit;
    table.alloc_tensors = table.submit_dummy_task = make_outputs;
    table.scope_begin = table.scope_end = table.orchestration_done = [](PTO2Runtime*) {};
    table.is_fatal = [](PTO2Runtime*) { return false; };
    table.report_fatal = report_fatal;
    table.log_error = log_error;
    table.log_warn = table.log_timing = table.log_info = table.log_debug = ignore_log;
    table.get_tensor_data = get_element;
    table.set_tensor_data = set_element;
    table.available_cluster_count = [](PTO2Runtime*) -> int32_t { return cube_cores(); };
    table.available_aiv_count = [](PTO2Runtime*) -> int32_t { return vector_cores(); };
    return table;
}

// Returns why the run has failed, or null.
inline const char* run(void (*orchestration)(const ChipTaskArgs&), const Argument* tensors, int32_t tensor_count,
                       const uint64_t* scalars, int32_t scalar_count) {
    static std::string failure;
    failure.clear();
    try {
        std::deque<ChipTensor> given;
        ChipTaskArgs arguments;
        for (const Argument* tensor = tensors; tensor < tensors + tensor_count; ++tensor) {
            given.push_back(
                make_tensor_external(tensor->address, tensor->shape, tensor->axes, DataType(tensor->dtype)));
            arguments.add_input(given.back());
        }
        arguments.add_scalars(scalars, scalar_count);
        orchestration(arguments);
        if (!state.launches && !state.last_error.empty()) failure = "the orchestration refuses: " + state.last_error;
    } catch (const std::exception& error) {
        failure = error.what();
    }
    for (const ChipTensor& tensor : state.made) release(reinterpret_cast<void*>(tensor.buffer.addr));
    state = {};
    return failure.empty() ? nullptr : failure.c_str();
}

}  // namespace ascend_emu::scene

extern "C" PTO2Runtime* framework_current_runtime() {
    static const PTO2RuntimeOps table = ascend_emu::scene::operations();
    static PTO2Runtime runtime{&table, {}};
    return &runtime;
}

void assert_impl(const char* condition, const char* file, int line) {
    throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + " asserts " + condition);
}

#define ASCEND_EMU_ORCHESTRATION(entry)                                                                           \
    extern "C" const char* ascend_emu_run_scene(const ascend_emu::scene::Argument* tensors, int32_t tensor_count, \
                                                const uint64_t* scalars, int32_t scalar_count) {                  \
        return ascend_emu::scene::run(entry, tensors, tensor_count, scalars, scalar_count);                       \
    }
