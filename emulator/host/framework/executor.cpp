// The two steps of an aclnn call, for generated functions, for hand-written ones, and for the vendor's own operators.
#include <dlfcn.h>

#include <array>
#include <tuple>

#include "ascend_emu_host/opdev.h"
#include "hooks.h"
#include "operator_call.h"

namespace ascend_emu {
namespace {

template <typename Work>
aclnnStatus guarded(Work work) {
    recent_error[0] = 0;
    aclnnStatus status = ACLNN_ERR_INNER;
    std::string reason;
    try {
        work();
        return OK;
    } catch (const Refusal& refusal) {
        status = refusal.status;
        reason = refusal.what();
    } catch (const std::exception& error) {
        reason = error.what();
    }
    if (recent_error[0]) reason += std::string(": ") + recent_error;
    std::snprintf(recent_error, sizeof(recent_error), "%s", reason.c_str());
    if (hooks.note_refusal) hooks.note_refusal(recent_error);
    return status;
}

// Where a hand-written function wraps the generated one, that one is named aclnnInner<Op>.
const char* op_def_of(const char* name) {
    const std::string inner = "Inner";
    if (Prototype::find(name)) return name;
    return !inner.compare(0, inner.size(), name, inner.size()) && Prototype::find(name + inner.size())
               ? name + inner.size()
               : nullptr;
}

template <typename T, size_t count>
std::array<T, count> as_array(const T (&values)[count]) {
    std::array<T, count> copied;
    std::copy_n(values, count, copied.begin());
    return copied;
}

// The last two words are the places for the size of the workspace and for the executor.
void hand_over(const uint64_t* words, uint64_t workspace_bytes, std::function<void(void*)> step) {
    auto* executor = new aclOpExecutor;
    executor->steps.push_back(std::move(step));
    *reinterpret_cast<uint64_t*>(words[0]) = workspace_bytes;
    *reinterpret_cast<aclOpExecutor**>(words[1]) = executor;
}

void plan_op_def(const char* name, const uint64_t* words, const double* reals, const std::vector<Misreading>& misread) {
    const auto call = std::make_shared<OperatorCall>(name);
    call->take_inputs_and_attributes(words, reals);
    call->take_outputs(words);
    call->run_tiling(misread);
    hand_over(words, call->context.workspaces[0], [call](void* workspace) { call->launch_kernel(workspace); });
}

void plan_vendor_operator(const char* name, const uint64_t* words, const double* reals) {
    uint64_t plan = 0;
    const int32_t taken = hooks.plan_vendor(name, words, reals, &plan);
    if (taken < 0) not_built((std::string("aclnn") + name).c_str());
    hand_over(words + taken, 0, [plan](void*) {
        if (const char* problem = hooks.run_vendor(plan)) throw std::runtime_error(problem);
    });
}

Attribute attribute_from(const ops::OpAttrDef& definition,
                         const std::variant<std::monostate, long double, Attribute>& given) {
    if (const auto* whole = std::get_if<Attribute>(&given)) return *whole;
    const auto* number = std::get_if<long double>(&given);
    if (!number) return definition.fallback;
    const Attribute::Kind kind = definition.fallback.kind;
    const auto of = [kind](auto value) { return Attribute::of(kind, &value, 1); };
    if (kind == Attribute::Float) return of(static_cast<float>(*number));
    return kind == Attribute::Bool ? of(*number != 0) : of(static_cast<int64_t>(*number));
}

// With `allocates`, each of the executor's tensors now gets its memory.
std::shared_ptr<OperatorCall> call_from(const char* name, const LaunchArguments& given, bool allocates) {
    const auto call = std::make_shared<OperatorCall>(name);
    const auto views = [allocates](const auto& parameters, size_t count) {
        std::vector<std::vector<gert::Tensor>> all(count);
        if (parameters.size() > count) throw Refusal(ACLNN_ERR_INNER, "the launch has more tensors than the OpDef");
        for (size_t i = 0; i < parameters.size(); ++i) {
            for (const aclTensor* tensor : parameters[i]) {
                if (allocates) tensor->address();
                all[i].push_back(tensor->view);
                all[i].back().strides = shape_of(tensor->strides), all[i].back().is_view = !tensor->is_contiguous();
            }
        }
        return all;
    };
    const ops::OpDef& definition = call->definition;
    call->context.inputs = views(given.inputs, definition.inputs.size());
    call->context.outputs = views(given.outputs, definition.outputs.size());
    for (auto& output : call->context.outputs) {
        if (output.empty()) output.emplace_back();
    }
    auto attributes = given.attributes;
    attributes.resize(definition.attributes.size());
    for (size_t i = 0; i < attributes.size(); ++i)
        call->context.attributes.values.push_back(attribute_from(definition.attributes[i], attributes[i]));
    return call;
}

}  // namespace

LaunchArguments LaunchArguments::joined(std::initializer_list<LaunchArguments> parts) {
    LaunchArguments all;
    for (const LaunchArguments& part : parts) {
        all.inputs.insert(all.inputs.end(), part.inputs.begin(), part.inputs.end());
        all.outputs.insert(all.outputs.end(), part.outputs.begin(), part.outputs.end());
        all.attributes.insert(all.attributes.end(), part.attributes.begin(), part.attributes.end());
    }
    return all;
}

aclnnStatus add_launch(const char* name, aclOpExecutor* executor, const LaunchArguments& arguments) {
    return guarded([&] {
        const auto call = call_from(name, arguments, true);
        call->run_tiling({});
        const size_t bytes = call->context.workspaces[0];
        executor->steps.push_back(
            [call, bytes](void*) { call->launch_kernel(bytes ? call->own_memory(bytes) : nullptr); });
    });
}

aclnnStatus infer_shapes(const char* name, const LaunchArguments& arguments) {
    return guarded([&] {
        const auto call = call_from(name, arguments, false);
        if (!functions[name].infer_shape) not_built((std::string("the InferShape of ") + name).c_str());
        call->infer_shapes();
        for (size_t i = 0; i < arguments.outputs.size(); ++i) {
            for (size_t j = 0; j < arguments.outputs[i].size(); ++j)
                const_cast<aclTensor*>(arguments.outputs[i][j])->SetViewShape(call->context.outputs[i][j].shape);
        }
    });
}

aclnnStatus plan(const Call& call) {
    return guarded([&] {
        if (const char* name = op_def_of(call.name)) {
            const Received received = receive(Prototype::of(name), call);
            return plan_op_def(name, received.words, received.reals, received.misreadings);
        }
        const Received received = receive_unchecked(call);
        plan_vendor_operator(call.name, received.words, received.reals);
    });
}

aclnnStatus plan_by_name(const Call& call) {
    const std::string name = std::string("aclnn") + call.name;
    if (dlsym(RTLD_DEFAULT, ("ascend_emu_generated_" + name).c_str())) return plan(call);
    using FirstStep = aclnnStatus (*)(ASCEND_EMU_WORDS(uint64_t), ASCEND_EMU_EIGHT(double, real));
    const auto own = reinterpret_cast<FirstStep>(dlsym(RTLD_DEFAULT, (name + "GetWorkspaceSize").c_str()));
    if (!own) return plan(call);
    std::vector<Argument> arguments(call.arguments, call.arguments + call.count);
    for (Argument& argument : arguments) {
        // A float travels in the low half of its register.
        const float narrow = argument.real;
        if (argument.is_real() && argument.bytes == sizeof(narrow))
            std::memcpy(&(argument.real = 0), &narrow, sizeof(narrow));
    }
    const Received received = receive_unchecked({call.name, arguments.data(), call.count, false, ""});
    return std::apply(own, std::tuple_cat(as_array(received.words), as_array(received.reals)));
}

aclnnStatus plan_for(const void* caller, const char* name, const uint64_t* words, const double* reals) {
    std::vector<Argument> arguments;
    if (const aclnnStatus status = guarded([&] { arguments = arguments_from(caller, words, reals); })) return status;
    if (arguments.empty()) return ascend_emu_plan(name, words, reals);
    return plan({name, arguments.data(), arguments.size(), false, ""});
}

}  // namespace ascend_emu

using namespace ascend_emu;

aclnnStatus ascend_emu_plan(const char* name, const uint64_t* words, const double* reals) {
    return guarded([&] {
        if (const char* op_def = op_def_of(name)) return plan_op_def(op_def, words, reals, {});
        plan_vendor_operator(name, words, reals);
    });
}

aclnnStatus ascend_emu_execute(void* workspace, uint64_t, aclOpExecutor* given, aclrtStream) {
    return guarded([&] {
        if (!Handle::is<aclOpExecutor>(reinterpret_cast<uint64_t>(given)))
            throw Refusal(ACLNN_ERR_PARAM_NULLPTR, "the executor is null, or has been used up");
        const std::unique_ptr<aclOpExecutor> used_up(given->is_repeatable ? nullptr : given);
        for (const auto& step : given->steps) step(workspace);
    });
}

extern "C" {

// Serves a call with no binding. Gives the tensors of each output as JSON, or `null` if only the caller can know.
aclnnStatus ascend_emu_infer(const char* name, const uint64_t* words, const double* reals, const char** answer) {
    return guarded([&] {
        static std::string text;
        OperatorCall call(name);
        call.take_inputs_and_attributes(words, reals);
        const bool is_known = call.infer_outputs();
        Json outputs = Json::array();
        for (const auto& output : call.context.outputs) {
            Json tensors = Json::array();
            for (const gert::Tensor& tensor : output) tensors.add(describe(tensor));
            outputs.add(tensors);
        }
        *answer = (text = is_known ? outputs.text() : "null").c_str();
    });
}

const char* ascend_emu_recent_error() { return recent_error; }
Hooks* ascend_emu_hooks() { return &hooks; }

// The host's library is linked with --wrap=dlopen. It stands for the vendor's library and for every package's own.
void* __wrap_dlopen(const char* path, int mode) {
    const auto open = reinterpret_cast<void* (*)(const char*, int)>(dlsym(RTLD_DEFAULT, "dlopen"));
    const std::string name = path ? path : "", file = name.substr(name.rfind('/') + 1);
    if (file.find("opapi") == std::string::npos && file != "libnnopbase.so") return open(path, mode);
    Dl_info own;
    dladdr(reinterpret_cast<void*>(ascend_emu_hooks), &own);
    return open(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}
}
