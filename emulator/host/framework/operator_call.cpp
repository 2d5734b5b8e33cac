#include "operator_call.h"

#include "../runtime/notes.h"
#include "ascend_emu/value.h"
#include "hooks.h"

namespace ascend_emu {
namespace {

// All that a tiling function hands on to the kernel, as text to compare.
std::string decision_of(const Functions& own, gert::TilingContext context) {
    if ((own.parse && own.parse(&context)) || own.tiling(&context)) return "refused";
    const size_t bytes = std::min(context.tiling.GetDataSize(), context.tiling.GetCapacity());
    const Json launch = Json::array().add(context.key).add(context.blocks).add(context.workspaces[0]);
    return launch.text() + std::string(static_cast<const char*>(context.tiling.GetData()), bytes);
}

Attribute take_attribute(const ops::OpAttrDef& attribute, uint64_t word) {
    const Attribute::Kind kind = attribute.fallback.kind;
    const bool truth = word & 0xff;
    if (kind == Attribute::Int) return Attribute::of(kind, &word, 1);
    if (kind == Attribute::Bool) return Attribute::of(kind, &truth, 1);
    if (!word && attribute.option == ops::OPTIONAL) return attribute.fallback;
    if (kind != Attribute::String || !word) return Handle::as<Array>(word, attribute.name).values;
    const auto* text = reinterpret_cast<const char*>(word);
    return Attribute::of(kind, text, std::strlen(text));
}

std::vector<const aclTensor*> tensors_of(const ops::OpParamDef& parameter, uint64_t word) {
    if (parameter.option == ops::DYNAMIC) return Handle::as<aclTensorList>(word, parameter.name).items;
    return {&Handle::as<aclTensor>(word, parameter.name)};
}

}  // namespace

OperatorCall::OperatorCall(const char* name) : prototype(Prototype::of(name)), definition(*prototype.definition) {
    context.name = definition.op_type;
}

void OperatorCall::take_inputs_and_attributes(const uint64_t*& words, const double* reals) {
    for (const ops::OpParamDef& input : definition.inputs)
        context.inputs.push_back(take_input(input, input.version <= prototype.version ? *words++ : 0));
    size_t reals_taken = 0;
    for (const ops::OpAttrDef& attribute : definition.attributes) {
        if (attribute.version > prototype.version) {
            context.attributes.values.push_back(attribute.fallback);
            continue;
        }
        if (attribute.fallback.kind != Attribute::Float) {
            context.attributes.values.push_back(take_attribute(attribute, *words++));
            continue;
        }
        if (reals_taken == kMostReals) not_built("more than 8 real attributes");
        const float value = static_cast<float>(reals[reals_taken++]);
        context.attributes.values.push_back(Attribute::of(Attribute::Float, &value, 1));
    }
}

void OperatorCall::take_outputs(const uint64_t*& words) {
    for (const ops::OpParamDef& output : definition.outputs) {
        const int input = prototype.input_named(output.name);
        const uint64_t word = input < 0 ? *words++ : 0;
        std::vector<gert::Tensor>& tensors = context.outputs.emplace_back();
        if (input >= 0) {
            tensors = context.inputs[input];
        } else if (word || output.option != ops::OPTIONAL) {
            for (const aclTensor* tensor : tensors_of(output, word)) {
                tensor->address();
                tensors.push_back(tensor->view);
            }
        }
        // An output that is absent keeps its place.
        if (tensors.empty() && output.option != ops::DYNAMIC) tensors.emplace_back();
    }
}

bool OperatorCall::infer_outputs() {
    const Functions& own = functions[definition.op_type];
    const auto is_list = [](const ops::OpParamDef& parameter) { return parameter.option == ops::DYNAMIC; };
    const size_t first_list =
        std::find_if(definition.inputs.begin(), definition.inputs.end(), is_list) - definition.inputs.begin();
    for (const ops::OpParamDef& output : definition.outputs) {
        if (is_list(output) && first_list == context.inputs.size()) return false;
        context.outputs.emplace_back(is_list(output) ? context.inputs[first_list].size() : 1);
    }
    const size_t combination = matching_combination();
    bool is_known = true;
    for (size_t i = 0; i < context.outputs.size(); ++i) {
        const ops::OpParamDef& output = definition.outputs[i];
        const int model = prototype.input_named(output.shape_from.empty() ? output.name : output.shape_from);
        if (model >= 0 && !context.inputs[model].empty()) context.outputs[i] = context.inputs[model];
        for (gert::Tensor& tensor : context.outputs[i])
            tensor.type = prototype.combinations[combination][context.inputs.size() + i];
        is_known &= model >= 0 || own.infer_shape;
    }
    infer_shapes();
    infer(own.infer_type, "InferDataType failed");
    return is_known;
}

void OperatorCall::infer_shapes() { infer(functions[definition.op_type].infer_shape, "InferShape failed"); }

void OperatorCall::run_tiling(const std::vector<Misreading>& misreadings) {
    const Functions& own = functions[definition.op_type];
    const size_t combination = matching_combination();
    has_work_ = context.outputs.empty();
    for (size_t i = 0; i < prototype.parameters(); ++i) {
        const ops::OpParamDef& parameter = prototype.parameter(i);
        const bool is_input = i < context.inputs.size();
        std::vector<gert::Tensor>& tensors = is_input ? context.inputs[i] : context.outputs[i - context.inputs.size()];
        for (gert::Tensor& tensor : tensors) {
            has_work_ |= !is_input && tensor.GetShapeSize() != 0;
            const bool has_fractals = tensor.has_fractals();
            tensor.format = prototype.format_in(combination, i);
            if (has_fractals && tensor.format != ge::FORMAT_FRACTAL_NZ)
                not_built(("a tensor in FRACTAL_NZ for " + parameter.name + ", which the OpDef lists in another format")
                              .c_str());
        }
        const void* address = tensors.empty() ? nullptr : tensors[0].data;
        addresses_.push_back(parameter.option == ops::DYNAMIC ? table_of(tensors) : address);
    }
    if (!has_work_) return;
    if (!own.tiling) not_built((std::string("the tiling function of ") + definition.op_type).c_str());
    if (!misreadings.empty()) judge(misreadings, own);
    if ((own.parse && own.parse(&context)) || own.tiling(&context))
        throw Refusal(ACLNN_ERR_INNER_TILING_ERROR, "the tiling function refuses these inputs");
    find_kernel(combination);
    const size_t bytes = std::min(context.tiling.GetDataSize(), context.tiling.GetCapacity());
    tiling_ = std::memcpy(own_memory(bytes), context.tiling.GetData(), bytes);
}

void OperatorCall::launch_kernel(void* workspace) const {
    if (!has_work_) return;
    for (const auto& [strided, contiguous] : copies_) copy_elements(strided, contiguous);
    if (hooks.observe) hooks.observe(described().text().c_str());
    std::vector<Value> arguments, listed;
    for (const void* address : addresses_) arguments.push_back(box(address));
    arguments.insert(arguments.end(), {box(workspace), box(tiling_)});
    for (size_t i = 0; i < prototype.parameters(); ++i) {
        const ops::OpParamDef& parameter = prototype.parameter(i);
        const bool is_input = i < context.inputs.size();
        for (const gert::Tensor& tensor : is_input ? context.inputs[i] : context.outputs[i - context.inputs.size()]) {
            if (parameter.option == ops::DYNAMIC) listed.push_back(box(tensor.data));
            if (!is_input && context.needs_atomic && parameter.starts_at_zero && tensor.data)
                std::memset(const_cast<void*>(tensor.data), 0, tensor.GetSize());
        }
    }
    set_tiling_key(context.key);
    set_listed_tensors(listed.data(), listed.size());
    launch(kernel_.c_str(), context.blocks, arguments.data(), arguments.size());
}

char* OperatorCall::own_memory(size_t bytes) {
    return static_cast<char*>(owned_.emplace_back(device_memory(bytes)).get());
}

std::vector<gert::Tensor> OperatorCall::take_input(const ops::OpParamDef& input, uint64_t word) {
    if (!word && (input.option == ops::OPTIONAL || input.option == ops::DYNAMIC)) return {};
    if (input.is_scalar) return {from_scalars({&Handle::as<aclScalar>(word, input.name)}, input)};
    if (input.is_scalar_list) return {from_scalars(Handle::as<aclScalarList>(word, input.name).items, input)};
    // Newer toolkits generate a second function, which takes a tensor for such an input.
    if (input.is_array && !Handle::is<aclTensor>(word)) {
        const Array& array = Handle::as<Array>(word, input.name);
        gert::Tensor view{{static_cast<int64_t>(array.Size())}, array.type};
        view.data = std::memcpy(own_memory(view.GetSize()), array.values.values.GetData(), view.GetSize());
        return {view};
    }
    std::vector<gert::Tensor> views;
    for (const aclTensor* tensor : tensors_of(input, word)) views.push_back(as_the_kernel_takes(*tensor, input));
    return views;
}

gert::Tensor OperatorCall::as_the_kernel_takes(const aclTensor& tensor, const ops::OpParamDef& parameter) {
    tensor.address();
    // AutoContiguous on one input holds for all.
    const auto asks = [](const ops::OpParamDef& any) { return any.auto_contiguous; };
    if (tensor.is_contiguous() || parameter.takes_strides ||
        std::none_of(definition.inputs.begin(), definition.inputs.end(), asks)) {
        gert::Tensor view = tensor.view;
        view.strides = shape_of(tensor.strides), view.is_view = !tensor.is_contiguous();
        return view;
    }
    aclTensor contiguous(tensor);
    contiguous.SetViewShape(tensor.view.shape);
    contiguous.view.data = own_memory(tensor.view.GetSize());
    copies_.emplace_back(tensor, contiguous);
    return contiguous.view;
}

// A scalar takes the type that the OpDef lists for it beside that of the first input.
gert::Tensor OperatorCall::from_scalars(const std::vector<const aclScalar*>& scalars, const ops::OpParamDef& input) {
    gert::Tensor view{{}, input.types.at(0)};
    if (input.is_scalar_list) view.shape = {static_cast<int64_t>(scalars.size())};
    const gert::Tensor* first = context.GetInputTensor(0);
    for (const std::vector<ge::DataType>& types : prototype.combinations) {
        if (!first || types[0] != first->type) continue;
        view.type = types[context.inputs.size()];
        if (view.type == first->type) break;
    }
    char* memory = own_memory(view.GetSize());
    for (size_t i = 0; i < scalars.size(); ++i)
        store_element(memory + ge::GetSizeInBytes(i, view.type), view.type, scalars[i]->value());
    view.data = memory;
    return view;
}

// A parameter that is absent, or whose type is still to be inferred, goes with any. Of the combinations with these
// types, one that has the inputs' formats goes first.
size_t OperatorCall::matching_combination() const {
    std::vector<ge::DataType> given;
    for (const auto* side : {&context.inputs, &context.outputs}) {
        for (const auto& tensors : *side) given.push_back(tensors.empty() ? ge::DT_UNDEFINED : tensors[0].type);
    }
    const auto fits = [](ge::DataType own, ge::DataType listed) { return own == listed || own == ge::DT_UNDEFINED; };
    const auto has_formats = [&](size_t combination) {
        for (size_t i = 0; i < context.inputs.size(); ++i) {
            const bool is_listed = prototype.format_in(combination, i) == ge::FORMAT_FRACTAL_NZ;
            if (!context.inputs[i].empty() && is_listed != (context.inputs[i][0].format == ge::FORMAT_FRACTAL_NZ))
                return false;
        }
        return true;
    };
    std::vector<size_t> matching;
    for (size_t i = 0; i < prototype.combinations.size(); ++i) {
        if (std::equal(given.begin(), given.end(), prototype.combinations[i].begin(), fits)) matching.push_back(i);
    }
    const auto best = std::find_if(matching.begin(), matching.end(), has_formats);
    if (!matching.empty()) return best == matching.end() ? matching[0] : *best;
    std::string listed;
    for (size_t i = 0; i < given.size(); ++i) {
        if (given[i] != ge::DT_UNDEFINED) listed += " " + prototype.parameter(i).name + "=" + facts_of(given[i]).name;
    }
    throw Refusal(ACLNN_ERR_PARAM_INVALID, "the OpDef does not list the types" + listed);
}

// A misread attribute is an error if the tiling function decides otherwise for it, with the others as meant.
void OperatorCall::judge(const std::vector<Misreading>& misreadings, const Functions& own) const {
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

void OperatorCall::find_kernel(size_t combination) {
    KernelAnswer answer{};
    hooks.find_kernel(definition.op_type, combination, context.key, &answer);
    if (answer.problem) not_built(answer.problem);
    if (!answer.kernel) {
        Json facts = Json::object().add("operator", definition.op_type).add("key", context.key);
        note_host_hazard("no-kernel", facts.add("keys", answer.keys).add("ignored", answer.ignored));
        throw Refusal(ACLNN_ERR_RUNTIME_ERROR, "no kernel is built for the tiling key " + std::to_string(context.key));
    }
    kernel_ = answer.kernel;
}

// The kernel gets a list of tensors as a table in GM, in the form that kernel/basic/tensor_list.h describes.
const void* OperatorCall::table_of(const std::vector<gert::Tensor>& tensors) {
    std::vector<uint64_t> words(1);
    for (size_t i = 0; i < tensors.size(); ++i) {
        const gert::Shape shape = tensors[i].shape.IsScalar() ? gert::Shape{1} : tensors[i].shape;
        words.push_back(uint64_t{i} << 32 | shape.GetDimNum());
        words.insert(words.end(), &shape[0], &shape[0] + shape.GetDimNum());
    }
    words[0] = words.size() * sizeof(uint64_t);
    for (const gert::Tensor& tensor : tensors) words.push_back(reinterpret_cast<uint64_t>(tensor.data));
    const size_t bytes = words.size() * sizeof(uint64_t);
    return std::memcpy(own_memory(bytes), words.data(), bytes);
}

Json OperatorCall::described() const {
    const auto side = [](const std::vector<std::vector<gert::Tensor>>& parameters) {
        Json all = Json::array();
        for (const auto& tensors : parameters) {
            Json own = Json::array();
            for (const gert::Tensor& tensor : tensors) own.add(describe(tensor));
            all.add(own);
        }
        return all;
    };
    Json attributes = Json::array();
    for (const Attribute& attribute : context.attributes.values) attributes.add(describe(attribute));
    Json call = Json::object().add("name", definition.op_type).add("attributes", attributes);
    return call.add("inputs", side(context.inputs)).add("outputs", side(context.outputs));
}

template <typename Context>
void OperatorCall::infer(ge::graphStatus (*function)(Context*), const char* failure) {
    Context own{context};
    if (function && function(&own)) throw Refusal(ACLNN_ERR_INNER, failure);
    context.outputs = own.outputs;
}

}  // namespace ascend_emu
