#include "prototype.h"

#include "ascend_emu_host/template_keys.h"
#include "operator_call.h"

namespace ascend_emu {
namespace {

void take_chip_configuration(ops::OpDef& definition) {
    auto& configs = definition.core.configs;
    const auto own = configs.count("ascend910b") ? configs.find("ascend910b") : configs.find("ascend910_93");
    if (own == configs.end()) return;
    for (const auto& input : own->second.inputs) definition.Input(input.name.c_str()) = input;
    for (const auto& output : own->second.outputs) definition.Output(output.name.c_str()) = output;
}

uint32_t newest_version(const ops::OpDef& definition) {
    uint32_t newest = 0;
    for (const auto& input : definition.inputs) newest = std::max(newest, input.version);
    for (const auto& attribute : definition.attributes) newest = std::max(newest, attribute.version);
    return newest;
}

// DataType lists go together by position, and a DataTypeList goes with everything.
void list_combinations(Prototype& prototype) {
    size_t positions = 1;
    for (size_t i = 0; i < prototype.parameters(); ++i) {
        if (!prototype.parameter(i).combines_freely)
            positions = std::max(positions, prototype.parameter(i).types.size());
    }
    for (size_t position = 0; position < positions; ++position) {
        std::vector<std::vector<ge::DataType>> begun(1);
        for (size_t i = 0; i < prototype.parameters(); ++i) {
            const ops::OpParamDef& own = prototype.parameter(i);
            const size_t followed = prototype.input_named(own.type_from);
            std::vector<std::vector<ge::DataType>> longer;
            for (const auto& start : begun) {
                std::vector<ge::DataType> types = followed < i ? std::vector{start[followed]} : own.types;
                if (!own.combines_freely && types.size() > 1) types = {types[std::min(position, types.size() - 1)]};
                for (const ge::DataType type : types) longer.emplace_back(start).push_back(type);
            }
            begun = longer;
        }
        prototype.combinations.insert(prototype.combinations.end(), begun.begin(), begun.end());
        prototype.positions.resize(prototype.combinations.size(), position);
    }
}

template <typename Values>
Json list_of(const Values& values) {
    Json list = Json::array();
    for (const auto value : values) list.add(static_cast<int64_t>(value));
    return list;
}

Json describe(const std::deque<ops::OpParamDef>& parameters) {
    Json list = Json::array();
    for (const ops::OpParamDef& parameter : parameters) {
        const char* form = parameter.is_scalar ? "scalar" : parameter.is_array ? "array" : "tensor";
        if (parameter.is_scalar_list) form = "scalars";
        if (parameter.option == ops::DYNAMIC) form = "tensors";
        Json one = Json::object().add("name", parameter.name).add("optional", parameter.option == ops::OPTIONAL);
        list.add(one.add("form", form));
    }
    return list;
}

Json describe(const std::deque<ops::OpAttrDef>& attributes) {
    Json list = Json::array();
    for (const ops::OpAttrDef& attribute : attributes) {
        Json one = ascend_emu::describe(attribute.fallback);
        list.add(one.add("name", attribute.name).add("optional", attribute.option == ops::OPTIONAL));
    }
    return list;
}

// Inner structures come before those that hold them.
void describe(const optiling::TilingDef& structure, Json& structures) {
    Json fields = Json::array();
    for (const auto& field : structure.fields) {
        if (field.nested) describe(structure.inner(field), structures);
        fields.add(Json::object().add("type", field.type).add("name", field.name).add("length", field.length));
    }
    structures.add(Json::object().add("name", structure.class_name).add("fields", fields));
}

Json describe(const Prototype& prototype) {
    const ops::OpDef& definition = *prototype.definition;
    Json combinations = Json::array(), chips = Json::array(), instances = Json::array();
    for (const auto& types : prototype.combinations) combinations.add(list_of(types));
    Json formats = Json::array();
    for (size_t combination = 0; combination < prototype.combinations.size(); ++combination) {
        Json own = Json::array();
        for (size_t i = 0; i < prototype.parameters(); ++i)
            own.add(static_cast<int64_t>(prototype.format_in(combination, i)));
        formats.add(own);
    }
    for (const auto& config : definition.core.configs) chips.add(config.first);
    // A project may name its template arguments after something other than the operator.
    const bool is_only = template_arguments.size() == 1 && definitions.size() == 1;
    const auto declared = is_only ? template_arguments.begin() : template_arguments.find(definition.op_type);
    const TemplateArguments arguments = declared == template_arguments.end() ? TemplateArguments{} : *declared->second;
    for (const TemplateChoice& choice : arguments.choices())
        instances.add(Json::object().add("key", arguments.key_of(choice)).add("values", list_of(choice)));
    Json described = Json::object().add("name", definition.op_type).add("chips", chips);
    described.add("inputs", describe(definition.inputs)).add("outputs", describe(definition.outputs));
    described.add("attributes", describe(definition.attributes)).add("combinations", combinations);
    return described.add("formats", formats).add("version", newest_version(definition)).add("instances", instances);
}

}  // namespace

const Prototype* Prototype::find(const std::string& name) {
    static std::map<std::string, Prototype> known;
    if (const auto found = known.find(name); found != known.end()) return &found->second;
    if (definitions.count(name)) {
        ops::OpDef* definition = definitions[name]();
        take_chip_configuration(*definition);
        Prototype& made = known[name] = {definition, 0, {}, {}};
        list_combinations(made);
        return &made;
    }
    const size_t suffix = name.rfind('V');
    if (suffix == std::string::npos || !definitions.count(name.substr(0, suffix))) return nullptr;
    const Prototype& first = of(name.substr(0, suffix));
    for (uint32_t version = 1; version <= newest_version(*first.definition); ++version) {
        if (name.substr(suffix + 1) == std::to_string(version))
            return &(known[name] = {first.definition, version, first.combinations, first.positions});
    }
    return nullptr;
}

const Prototype& Prototype::of(const std::string& name) {
    const Prototype* found = find(name);
    if (!found) not_built(("aclnn" + name).c_str());
    return *found;
}

const ops::OpParamDef& Prototype::parameter(size_t index) const {
    const size_t inputs = definition->inputs.size();
    return index < inputs ? definition->inputs[index] : definition->outputs[index - inputs];
}

ge::Format Prototype::format_in(size_t combination, size_t index) const {
    const ops::OpParamDef& own = parameter(index);
    const bool is_by_position = !own.combines_freely && own.formats.size() == own.types.size();
    const size_t position = positions[combination];
    if (is_by_position && position < own.formats.size() && own.formats[position] == ge::FORMAT_FRACTAL_NZ)
        return ge::FORMAT_FRACTAL_NZ;
    return plain_format(own);
}

int Prototype::input_named(const std::string& name) const {
    for (size_t i = 0; i < definition->inputs.size(); ++i) {
        if (definition->inputs[i].name == name) return i;
    }
    return -1;
}

}  // namespace ascend_emu

// Everything that the host code has registered, as JSON. The kernels are built from this.
extern "C" const char* ascend_emu_describe() {
    using namespace ascend_emu;
    Json operators = Json::array(), structures = Json::array(), classes = Json::object();
    for (const auto& entry : definitions) operators.add(describe(Prototype::of(entry.first)));
    for (const auto& [name, make] : tiling_classes) {
        const optiling::TilingDef& structure = *make();
        describe(structure, structures);
        classes.add(name.c_str(), structure.class_name);
    }
    static std::string text;
    text = Json::object().add("operators", operators).add("structures", structures).add("classes", classes).text();
    return text.c_str();
}
