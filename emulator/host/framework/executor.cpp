// One call of a registered operator: its arguments are checked, its own tiling runs, and its kernel is launched.
#include "../runtime/notes.h"
#include "arguments.h"
#include "ascend_emu/value.h"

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
    return status;
}

template <typename T>
void put(void* place, T value) {
    std::memcpy(place, &value, sizeof(value));
}

void put_as(void* place, ge::DataType type, const aclScalar& scalar) {
    if (type == ge::DT_FLOAT) return put(place, static_cast<float>(scalar.real));
    if (type == ge::DT_DOUBLE) return put(place, scalar.real);
    if (type == ge::DT_FLOAT16) return put(place, to_half(scalar.real));
    if (type == ge::DT_BF16) return put(place, to_bfloat(scalar.real));
    std::memcpy(place, &scalar.whole, ge::GetSizeByDataType(type));
}

bool is_contiguous(const aclTensor& tensor) {
    int64_t expected = 1;
    for (size_t axis = tensor.strides.size(); axis--; expected *= tensor.view.shape[axis]) {
        if (tensor.view.shape[axis] > 1 && tensor.strides[axis] != expected) return false;
    }
    return true;
}

void gather(const aclTensor& tensor, char* to) {
    const int64_t size = ge::GetSizeByDataType(tensor.view.type);
    for (int64_t element = 0; element < tensor.view.GetShapeSize(); ++element) {
        int64_t offset = 0, rest = element;
        for (size_t axis = tensor.strides.size(); axis--; rest /= tensor.view.shape[axis])
            offset += rest % tensor.view.shape[axis] * tensor.strides[axis];
        std::memcpy(to + element * size, tensor.view.GetData<char>() + offset * size, size);
    }
}

// All that a tiling function hands on to the kernel, as text to compare.
std::string decision_of(const Functions& own, gert::TilingContext context) {
    if ((own.parse && own.parse(&context)) || own.tiling(&context)) return "refused";
    const size_t bytes = std::min(context.tiling.GetDataSize(), context.tiling.GetCapacity());
    const Json launch = Json::array().add(context.key).add(context.blocks).add(context.workspaces[0]);
    return launch.text() + std::string(static_cast<const char*>(context.tiling.GetData()), bytes);
}

}  // namespace
}  // namespace ascend_emu

using namespace ascend_emu;

struct aclOpExecutor {
    aclOpExecutor(const char* name, const uint64_t* given_words, const double* given_reals)
        : prototype(Prototype::of(name)), definition(*prototype.definition), words(given_words), reals(given_reals) {
        context.name = definition.op_type;
        for (const ops::OpParamDef& input : definition.inputs) context.inputs.push_back(take_input(input));
        for (const ops::OpAttrDef& attribute : definition.attributes)
            context.attributes.values.push_back(take_attribute(attribute));
    }

    void take_outputs() {
        for (const ops::OpParamDef& output : definition.outputs) {
            const int input = prototype.input_named(output.name);
            const uint64_t word = input < 0 ? *words++ : 0;
            if (input >= 0 || (!word && output.option == ops::OPTIONAL)) {
                context.outputs.push_back(input < 0 ? gert::Tensor{} : context.inputs[input].value_or(gert::Tensor{}));
            } else {
                context.outputs.push_back(Handle::as<aclTensor>(word, output.name).view);
            }
        }
    }

    // Returns false if the operator says nothing of its outputs' shapes.
    bool infer_outputs() {
        const Functions& own = functions[definition.op_type];
        context.outputs.resize(definition.outputs.size());
        const size_t combination = matching_combination();
        bool is_known = true;
        for (size_t i = 0; i < context.outputs.size(); ++i) {
            const ops::OpParamDef& output = definition.outputs[i];
            const int model = prototype.input_named(output.shape_from.empty() ? output.name : output.shape_from);
            context.outputs[i].type = prototype.combinations[combination][context.inputs.size() + i];
            if (model >= 0 && context.inputs[model]) context.outputs[i].shape = context.inputs[model]->shape;
            is_known &= model >= 0 || own.infer_shape;
        }
        infer(own.infer_shape, "InferShape failed");
        infer(own.infer_type, "InferDataType failed");
        return is_known;
    }

    void run_tiling(const std::vector<Misreading>& misreadings) {
        const Functions& own = functions[definition.op_type];
        kernel = std::string(definition.op_type) + "@" + std::to_string(matching_combination());
        const auto is_empty = [](const gert::Tensor& output) { return output.GetShapeSize() == 0; };
        has_work = !std::all_of(context.outputs.begin(), context.outputs.end(), is_empty) || context.outputs.empty();
        if (!has_work) return;
        if (!own.tiling) not_built((std::string("the tiling function of ") + definition.op_type).c_str());
        if (!misreadings.empty()) judge(misreadings, own);
        if ((own.parse && own.parse(&context)) || own.tiling(&context))
            throw Refusal(ACLNN_ERR_INNER_TILING_ERROR, "the tiling function refuses these inputs");
        const std::string key = std::to_string(context.key);
        require_kernel_for(key);
        if (tiling_classes.count(definition.op_type + ("_" + key))) kernel += "#" + key;
        const size_t bytes = std::min(context.tiling.GetDataSize(), context.tiling.GetCapacity());
        tiling = std::memcpy(device_memory(bytes), context.tiling.GetData(), bytes);
    }

    void launch_kernel(void* workspace) const {
        std::vector<Value> arguments;
        for (const auto& input : context.inputs) arguments.push_back(box(input ? input->data : nullptr));
        for (size_t i = 0; i < context.outputs.size(); ++i) {
            const gert::Tensor& output = context.outputs[i];
            if (context.needs_atomic && definition.outputs[i].starts_at_zero && output.data)
                std::memset(const_cast<void*>(output.data), 0, output.GetSize());
            arguments.push_back(box(output.data));
        }
        arguments.insert(arguments.end(), {box(workspace), box(tiling)});
        set_tiling_key(context.key);
        launch(kernel.c_str(), context.blocks, arguments.data(), arguments.size());
    }

    const Prototype& prototype;
    const ops::OpDef& definition;
    const uint64_t* words;  // those not yet taken
    const double* reals;
    gert::TilingContext context;
    bool has_work = false;

private:
    // A misread attribute is an error if the tiling function decides otherwise for it, with the others as meant.
    void judge(const std::vector<Misreading>& misreadings, const Functions& own) const {
        gert::TilingContext meant = context;
        for (const Misreading& one : misreadings) meant.attributes.values[one.attribute] = one.meant;
        const std::string right = decision_of(own, meant);
        for (const Misreading& one : misreadings) {
            gert::TilingContext misread = meant;
            misread.attributes.values[one.attribute] = one.read;
            const Json facts = Json(one.facts).add("cause", one.cause);
            if (decision_of(own, misread) != right) {
                note_host_hazard("wrong-argument", facts);
            } else if (one.is_always_wrong) {
                note_host_hazard("idle-wrong-argument", facts);
            }
        }
    }

    void require_kernel_for(const std::string& key) const {
        for (const BuiltKeys* built = built_keys(); built->kernel; ++built) {
            if (built->kernel != kernel || std::strstr(built->keys, (" " + key + " ").c_str())) continue;
            Json facts = Json::object().add("operator", definition.op_type).add("key", context.key);
            note_host_hazard("no-kernel", facts.add("keys", built->keys).add("ignored", built->ignored));
            throw Refusal(ACLNN_ERR_RUNTIME_ERROR, "no kernel is built for the tiling key " + key);
        }
    }

    char* device_memory(size_t bytes) {
        void* memory = allocate(bytes);
        if (!memory) out_of_memory(bytes);
        return static_cast<char*>(owned.emplace_back(memory, release).get());
    }

    std::optional<gert::Tensor> take_input(const ops::OpParamDef& input) {
        const uint64_t word = *words++;
        if (input.option == ops::DYNAMIC) not_built("an input with a varying number of tensors");
        if (!word && input.option == ops::OPTIONAL) return std::nullopt;
        gert::Tensor view;
        if (input.is_scalar) {
            const gert::Tensor* first = context.GetInputTensor(0);
            const bool is_alike = first && std::count(input.types.begin(), input.types.end(), first->type);
            view.type = is_alike ? first->type : input.types.at(0);
            char* memory = device_memory(view.GetSize());
            put_as(memory, view.type, Handle::as<aclScalar>(word, input.name));
            view.data = memory;
        } else if (input.is_array) {
            const Array& array = Handle::as<Array>(word, input.name);
            view.type = array.type, view.shape = {static_cast<int64_t>(array.values.values.count)};
            view.data = std::memcpy(device_memory(view.GetSize()), array.values.values.GetData(), view.GetSize());
        } else {
            const aclTensor& tensor = Handle::as<aclTensor>(word, input.name);
            view = tensor.view;
            // AutoContiguous on one input holds for all.
            const auto asks = [](const ops::OpParamDef& any) { return any.auto_contiguous; };
            if (!is_contiguous(tensor) && !input.takes_strides &&
                std::any_of(definition.inputs.begin(), definition.inputs.end(), asks)) {
                char* memory = device_memory(view.GetSize());
                gather(tensor, memory);
                view.data = memory;
            }
        }
        view.format = input.formats.empty() ? ge::FORMAT_ND : input.formats[0];
        return view;
    }

    Attribute take_attribute(const ops::OpAttrDef& attribute) {
        const Attribute::Kind kind = attribute.fallback.kind;
        if (kind == Attribute::Float) {
            if (reals_taken == kMostReals) not_built("more than 8 real attributes");
            const float value = static_cast<float>(reals[reals_taken++]);
            return Attribute::of(kind, &value, 1);
        }
        const uint64_t word = *words++;
        const bool truth = word & 0xff;
        if (kind == Attribute::Int) return Attribute::of(kind, &word, 1);
        if (kind == Attribute::Bool) return Attribute::of(kind, &truth, 1);
        if (!word && attribute.option == ops::OPTIONAL) return attribute.fallback;
        if (kind != Attribute::String || !word) return Handle::as<Array>(word, attribute.name).values;
        const auto* text = reinterpret_cast<const char*>(word);
        return Attribute::of(kind, text, std::strlen(text));
    }

    // A parameter that is absent, or whose type is still to be inferred, goes with any.
    size_t matching_combination() const {
        std::vector<ge::DataType> given;
        for (const auto& input : context.inputs) given.push_back(input ? input->type : ge::DT_UNDEFINED);
        for (const gert::Tensor& output : context.outputs) given.push_back(output.type);
        const auto fits = [](ge::DataType own, ge::DataType listed) {
            return own == listed || own == ge::DT_UNDEFINED;
        };
        for (size_t i = 0; i < prototype.combinations.size(); ++i) {
            if (std::equal(given.begin(), given.end(), prototype.combinations[i].begin(), fits)) return i;
        }
        std::string listed;
        for (size_t i = 0; i < given.size(); ++i) {
            if (given[i] != ge::DT_UNDEFINED)
                listed += " " + prototype.parameter(i).name + "=" + facts_of(given[i]).name;
        }
        throw Refusal(ACLNN_ERR_PARAM_INVALID, "the OpDef does not list the types" + listed);
    }

    template <typename Context>
    void infer(ge::graphStatus (*function)(Context*), const char* failure) {
        Context own{context};
        if (function && function(&own)) throw Refusal(ACLNN_ERR_INNER, failure);
        context.outputs = own.outputs;
    }

    std::vector<std::shared_ptr<void>> owned;
    size_t reals_taken = 0;
    std::string kernel;
    const void* tiling = nullptr;
};

static void make_executor(const char* name, const uint64_t* words, const double* reals,
                          const std::vector<Misreading>& misreadings) {
    auto executor = std::make_unique<aclOpExecutor>(name, words, reals);
    executor->take_outputs();
    executor->run_tiling(misreadings);
    *reinterpret_cast<uint64_t*>(executor->words[0]) = executor->context.workspaces[0];
    auto* place = reinterpret_cast<aclOpExecutor**>(executor->words[1]);
    *place = executor.release();
}

aclnnStatus ascend_emu_plan(const char* name, const uint64_t* words, const double* reals) {
    return guarded([&] { make_executor(name, words, reals, {}); });
}

aclnnStatus ascend_emu::plan(const Call& call) {
    return guarded([&] {
        const Received received = receive(Prototype::of(call.name), call);
        make_executor(call.name, received.words, received.reals, received.misreadings);
    });
}

aclnnStatus ascend_emu::plan_for(const void* caller, const char* name, const uint64_t* words, const double* reals) {
    std::vector<Argument> arguments;
    if (const aclnnStatus status = guarded([&] { arguments = arguments_from(caller, words, reals); })) return status;
    if (arguments.empty()) return ascend_emu_plan(name, words, reals);
    return plan({name, arguments.data(), arguments.size(), false, ""});
}

aclnnStatus ascend_emu_execute(void* workspace, uint64_t, aclOpExecutor* given, aclrtStream) {
    const std::unique_ptr<aclOpExecutor> executor(given);
    return guarded([&] {
        if (!executor) throw Refusal(ACLNN_ERR_PARAM_NULLPTR, "the executor is null");
        if (executor->has_work) executor->launch_kernel(workspace);
    });
}

// Serves a call with no binding. Gives the type and shape of each output as JSON, or `null` if only the caller can
// know.
extern "C" aclnnStatus ascend_emu_infer(const char* name, const uint64_t* words, const double* reals,
                                        const char** answer) {
    return guarded([&] {
        static std::string text;
        aclOpExecutor executor(name, words, reals);
        const bool is_known = executor.infer_outputs();
        Json outputs = Json::array();
        for (const gert::Tensor& output : executor.context.outputs) {
            Json one = Json::array().add(static_cast<int64_t>(output.type));
            for (size_t axis = 0; axis < output.shape.GetDimNum(); ++axis) one.add(output.shape[axis]);
            outputs.add(one);
        }
        *answer = (text = is_known ? outputs.text() : "null").c_str();
    });
}

extern "C" const char* ascend_emu_recent_error() { return recent_error; }
