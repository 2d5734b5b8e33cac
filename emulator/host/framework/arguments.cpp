// EXEC_NPU_CMD makes a function type from its arguments, and nothing compares that with the real one. On x86-64 and
// aarch64, reals then fill one sequence of registers, and all else another. So a real in the wrong place among the
// others is harmless, and so is one too many. Any other miscount shifts the outputs.
#include "arguments.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include "../runtime/notes.h"

namespace ascend_emu {
namespace {

// This is the figure of aarch64, the usual host of a card.
// Later words go on the stack, where an int leaves half of its slot as it was.
constexpr size_t kWordRegisters = 8;
constexpr uint64_t kLowHalf = 0xffffffff, kStaleHalf = uint64_t{0xffff} << 32;
// What a missing real is taken to have meant, where it has no default other than the 0 that it is read as.
constexpr float kAnyReal = 0.75f;
// The places for the workspace's size and for the executor.
constexpr size_t kTrailingWords = 2;

const char* const kAttributeTypes[] = {"int64_t",      "double",         "bool",         "char*",
                                       "aclIntArray*", "aclFloatArray*", "aclBoolArray*"};

struct Parameter {
    bool is_real() const { return type == "double"; }

    std::string name, type;
    int attribute = -1;
};

const char* type_of(const ops::OpParamDef& parameter) {
    if (parameter.option == ops::DYNAMIC) return "aclTensorList*";
    if (parameter.is_scalar_list) return "aclScalarList*";
    return parameter.is_scalar ? "aclScalar*" : parameter.is_array ? "array" : "aclTensor*";
}

std::vector<Parameter> parameters_of(const Prototype& prototype) {
    const ops::OpDef& definition = *prototype.definition;
    std::vector<Parameter> all;
    for (const ops::OpParamDef& input : definition.inputs) {
        if (input.version <= prototype.version) all.push_back({input.name, type_of(input)});
    }
    int index = 0;
    for (const ops::OpAttrDef& attribute : definition.attributes) {
        if (attribute.version <= prototype.version)
            all.push_back({attribute.name, kAttributeTypes[attribute.fallback.kind], index});
        ++index;
    }
    for (const ops::OpParamDef& output : definition.outputs) {
        if (prototype.input_named(output.name) < 0) all.push_back({output.name, type_of(output)});
    }
    return all;
}

std::string type_of(const Argument& argument) {
    if (argument.is_real()) return argument.bytes == sizeof(float) ? "float" : "double";
    if (argument.kind == Argument::Integer)
        return argument.bytes == sizeof(int64_t) ? "int64_t" : argument.bytes == 1 ? "bool" : "int";
    const uint64_t word = argument.word;
    if (Handle::is<aclTensor>(word)) return "aclTensor*";
    if (Handle::is<aclScalar>(word)) return "aclScalar*";
    if (Handle::is<aclIntArray>(word)) return "aclIntArray*";
    if (Handle::is<aclFloatArray>(word)) return "aclFloatArray*";
    if (Handle::is<aclBoolArray>(word)) return "aclBoolArray*";
    if (Handle::is<aclTensorList>(word)) return "aclTensorList*";
    if (Handle::is<aclScalarList>(word)) return "aclScalarList*";
    return word ? "char*" : "nullptr";
}

// Zero is zero in any type. Whether a parameter may be null is the operator's to say.
bool suits(const Parameter& parameter, const Argument& argument) {
    if (argument.word == 0) return true;
    if (parameter.type == "int64_t" || parameter.type == "bool") return argument.kind == Argument::Integer;
    if (parameter.type == "array") return Handle::is<Array>(argument.word) || Handle::is<aclTensor>(argument.word);
    return parameter.type == type_of(argument);
}

template <typename T>
Attribute attribute_of(Attribute::Kind kind, T value) {
    return Attribute::of(kind, &value, 1);
}

class Receiver {
public:
    Receiver(const Prototype& prototype, const Call& call)
        : definition_(*prototype.definition),
          call_(call),
          parameters_(parameters_of(prototype)),
          given_(call.arguments, call.arguments + call.count - std::min(call.count, kTrailingWords)) {}

    Received receive() {
        if (call_.is_declared) convert_as_declared();
        std::vector<size_t> words, reals;
        for (size_t i = 0; i < given_.size(); ++i) (given_[i].is_real() ? reals : words).push_back(i);
        const auto is_word = [](const Parameter& parameter) { return !parameter.is_real(); };
        const size_t word_count = std::count_if(parameters_.begin(), parameters_.end(), is_word);
        if (word_count + kTrailingWords > kMostWords) not_built("an operator with more than 46 parameters");
        if (parameters_.size() - word_count > kMostReals) not_built("more than 8 real attributes");
        if (words.size() != word_count || call_.count < kTrailingWords) refuse("count", facts());

        size_t word = 0, real = 0;
        for (const Parameter& parameter : parameters_) {
            if (!parameter.is_real()) {
                received_.words[word] = take_word(parameter, words[word], word >= kWordRegisters);
                ++word;
            } else {
                received_.reals[real] = real < reals.size() ? take_real(parameter, reals[real]) : miss_real(parameter);
                ++real;
            }
        }
        for (size_t i = given_.size(); i < call_.count; ++i) received_.words[word++] = call_.arguments[i].word;
        return received_;
    }

private:
    // With the generated header, the compiler converts each number to its parameter's type.
    void convert_as_declared() {
        if (given_.size() != parameters_.size()) refuse("count", facts());
        for (size_t i = 0; i < given_.size(); ++i) {
            Argument& argument = given_[i];
            if (argument.kind == Argument::Pointer || parameters_[i].attribute < 0) continue;
            const auto whole = static_cast<int64_t>(argument.word);
            const double real = argument.is_real() ? argument.real : whole;
            if (parameters_[i].is_real()) {
                argument = Argument::of(real);
            } else if (parameters_[i].type == "bool") {
                argument = Argument::of(real != 0);
            } else {
                argument = Argument::of(argument.is_real() ? static_cast<int64_t>(real) : whole);
            }
        }
    }

    uint64_t take_word(const Parameter& parameter, size_t position, bool is_on_stack) {
        const Argument& argument = given_[position];
        if (!suits(parameter, argument)) refuse("type", facts(parameter).add("position", position));
        const uint64_t meant = argument.word;
        const auto misread = [&](const char* cause, Attribute::Kind kind, auto wanted, auto read) {
            const Json more = facts(parameter).add("position", position).add("meant", wanted).add("read", read);
            received_.misreadings.push_back({cause, static_cast<size_t>(parameter.attribute),
                                             attribute_of(kind, wanted), attribute_of(kind, read), false, more});
        };
        if (parameter.type == "bool" && meant && !(meant & 0xff)) misread("wide-truth", Attribute::Bool, true, false);
        if (parameter.type != "int64_t" || argument.bytes == sizeof(int64_t)) return meant;
        // Writing the low half of a register clears the high half.
        const uint64_t low = meant & kLowHalf;
        if (low != meant) {
            misread("negative-int", Attribute::Int, static_cast<int64_t>(meant), static_cast<int64_t>(low));
        } else if (is_on_stack) {
            misread("int-on-stack", Attribute::Int, static_cast<int64_t>(meant),
                    static_cast<int64_t>(low | kStaleHalf));
        }
        return low;
    }

    // A float fills the low half of the register, and the double that is read from there is next to 0.
    double take_real(const Parameter& parameter, size_t position) {
        const Argument& argument = given_[position];
        if (argument.bytes != sizeof(float)) return argument.real;
        const auto meant = static_cast<float>(argument.real);
        return lose_real("float", parameter, meant, facts(parameter).add("position", position).add("meant", meant));
    }

    double miss_real(const Parameter& parameter) {
        const Attribute& fallback = definition_.attributes[parameter.attribute].fallback;
        const float usual = *static_cast<const float*>(fallback.pointer());
        return lose_real("missing-real", parameter, usual != 0 ? usual : kAnyReal, facts(parameter));
    }

    double lose_real(const char* cause, const Parameter& parameter, float meant, const Json& more) {
        received_.misreadings.push_back({cause, static_cast<size_t>(parameter.attribute),
                                         attribute_of(Attribute::Float, meant), attribute_of(Attribute::Float, 0.0f),
                                         true, more});
        return 0;
    }

    Json facts(const Parameter& concerned = {}) const {
        Json takes = Json::array(), given = Json::array(), all = Json::object();
        for (const Parameter& parameter : parameters_) takes.add(Json::array().add(parameter.type).add(parameter.name));
        for (const Argument& argument : given_) given.add(type_of(argument));
        all.add("operator", definition_.op_type).add("takes", takes).add("given", given);
        return all.add("written", call_.written).add("parameter", concerned.name);
    }

    [[noreturn]] static void refuse(const char* cause, Json more) {
        note_host_hazard("wrong-argument", more.add("cause", cause));
        throw Refusal(ACLNN_ERR_PARAM_INVALID, "the arguments are not the OpDef's inputs, attributes and outputs");
    }

    const ops::OpDef& definition_;
    const Call& call_;
    const std::vector<Parameter> parameters_;
    std::vector<Argument> given_;  // without the trailing words
    Received received_;
};

// Copies of torch_npu's helper make the call from a template, whose symbol spells out the function type that it uses.
std::vector<std::string> types_used_by(const void* caller) {
    Dl_info symbol;
    if (!dladdr(caller, &symbol) || !symbol.dli_sname) return {};
    const std::unique_ptr<char, void (*)(void*)> readable(
        abi::__cxa_demangle(symbol.dli_sname, nullptr, nullptr, nullptr), std::free);
    const std::string name = readable ? readable.get() : "", last = "aclOpExecutor**";
    const size_t end = name.find(last + ")");
    const size_t opening = end == std::string::npos ? end : name.rfind(")(", end);
    if (opening == std::string::npos) return {};
    std::vector<std::string> types;
    for (size_t at = opening + 2; at < end; at += types.back().size() + 2)
        types.push_back(name.substr(at, name.find(", ", at) - at));
    types.push_back(last);
    return types;
}

std::optional<Argument> word_as(const std::string& type, uint64_t word) {
    if (type.back() == '*' || type == "decltype(nullptr)") return Argument::of(reinterpret_cast<void*>(word));
    if (type == "bool" || type == "unsigned char") return Argument::of(static_cast<uint8_t>(word));
    if (type == "signed char") return Argument::of(static_cast<int8_t>(word));
    if (type == "short") return Argument::of(static_cast<int16_t>(word));
    if (type == "unsigned short") return Argument::of(static_cast<uint16_t>(word));
    if (type == "int" || type == "aclDataType") return Argument::of(static_cast<int32_t>(word));
    if (type == "unsigned int") return Argument::of(static_cast<uint32_t>(word));
    if (type == "long" || type == "unsigned long" || type == "long long") return Argument::of(word);
    return std::nullopt;
}

float low_half_of(double real) {
    float narrow;
    std::memcpy(&narrow, &real, sizeof(narrow));
    return narrow;
}

}  // namespace

Received receive(const Prototype& prototype, const Call& call) { return Receiver(prototype, call).receive(); }

Received receive_unchecked(const Call& call) {
    Received received;
    size_t word = 0, real = 0;
    for (const Argument* argument = call.arguments; argument < call.arguments + call.count; ++argument) {
        if (word == kMostWords || real > kMostReals - argument->is_real())
            not_built("an operator with so many parameters");
        if (argument->is_real()) {
            received.reals[real++] = argument->real;
        } else {
            received.words[word++] = argument->word;
        }
    }
    return received;
}

std::vector<Argument> arguments_from(const void* caller, const uint64_t* words, const double* reals) {
    static thread_local std::map<const void*, std::vector<std::string>> known;
    const auto [entry, is_new] = known.try_emplace(caller);
    if (is_new) entry->second = types_used_by(caller);
    std::vector<Argument> arguments;
    size_t word = 0, real = 0;
    for (const std::string& type : entry->second) {
        if (type == "float" || type == "double") {
            if (real == kMostReals) not_built("more than 8 real attributes");
            const double value = reals[real++];
            arguments.push_back(type == "float" ? Argument::of(low_half_of(value)) : Argument::of(value));
        } else if (const auto argument = word < kMostWords ? word_as(type, words[word++]) : std::nullopt) {
            arguments.push_back(*argument);
        } else {
            return {};
        }
    }
    return arguments;
}

}  // namespace ascend_emu
