// The host's side of templated entries: which arguments exist, and the tiling key that each choice of them gets.
#pragma once

#include <stdexcept>

#include "ascend_emu/template_arguments.h"
#include "types.h"

namespace ascend_emu {

struct TemplateParameter {
    // The two kinds of whole numbers start with how their values are written.
    static TemplateParameter of_numbers(const char* name, uint32_t bits, std::vector<uint64_t> written) {
        TemplateParameter made{name, bits, {}, true};
        size_t at = 1;
        for (uint64_t ranges = written[0] == ASCENDC_TPL_UI_LIST ? 0 : written[at++]; ranges; --ranges, at += 2) {
            for (uint64_t value = written.at(at); value <= written.at(at + 1); ++value) made.values.push_back(value);
        }
        made.values.insert(made.values.end(), written.begin() + at, written.end());
        return made;
    }

    std::string name;
    uint32_t bits = 0;
    std::vector<uint64_t> values;
    bool is_indexed = false;  // the key holds a value's place in the list, and not the value
};
using TemplateChoice = std::vector<uint64_t>;

struct TemplateArguments {
    uint64_t key_of(const TemplateChoice& choice) const {
        uint64_t key = 0;
        uint32_t shift = 0;
        for (size_t i = 0; i < declared.size(); shift += declared[i++].bits) {
            const auto& values = declared[i].values;
            const uint64_t place = std::find(values.begin(), values.end(), choice[i]) - values.begin();
            key |= (declared[i].is_indexed ? place : choice[i]) << shift;
        }
        return key;
    }

    std::set<TemplateChoice> choices() const {
        std::set<TemplateChoice> all;
        for (const auto& selection : selections) {
            std::vector<TemplateChoice> begun(1);
            for (const TemplateParameter& parameter : declared) {
                std::vector<TemplateChoice> longer;
                for (const TemplateParameter& selected : selection) {
                    for (size_t i = 0; selected.name == parameter.name && i < selected.values.size(); ++i) {
                        for (const TemplateChoice& start : begun)
                            longer.emplace_back(start).push_back(selected.values[i]);
                    }
                }
                begun = longer;
            }
            all.insert(begun.begin(), begun.end());
        }
        return all;
    }

    // It takes a number of any type.
    struct Given {
        template <typename T>
        Given(T number) : value(static_cast<uint64_t>(number)) {}
        uint64_t value;
    };

    uint64_t checked_key(std::initializer_list<Given> values) const {
        TemplateChoice choice;
        for (const Given given : values) choice.push_back(given.value);
        if (choices().count(choice)) return key_of(choice);
        std::string listed;
        for (const uint64_t value : choice) listed += (listed.empty() ? "" : ", ") + std::to_string(value);
        throw std::invalid_argument("ASCENDC_TPL_SEL does not list the template arguments " + listed);
    }

    std::vector<TemplateParameter> declared;
    std::vector<std::vector<TemplateParameter>> selections;
};

inline std::map<std::string, const TemplateArguments*> template_arguments;

}  // namespace ascend_emu

// A file may declare the arguments and select among them in either order.
[[maybe_unused]] static ascend_emu::TemplateArguments ascend_emu_template;

#define ASCENDC_TPL_ARGS_DECL(op, ...)                                                     \
    static const auto& ascend_emu_declared = ascend_emu_template.declared = {__VA_ARGS__}; \
    static const auto* ascend_emu_listed = ascend_emu::template_arguments[#op] = &ascend_emu_template
#define ASCENDC_TPL_SEL(...) static const auto& ascend_emu_selections = ascend_emu_template.selections = {__VA_ARGS__}
#define ASCENDC_TPL_ARGS_SEL(...) \
    std::vector<ascend_emu::TemplateParameter> { __VA_ARGS__ }
#define ASCEND_EMU_PARAMETER(name, bits, ...) \
    ascend_emu::TemplateParameter { #name, bits, {__VA_ARGS__}, false }
#define ASCENDC_TPL_DTYPE_DECL(name, ...) ASCEND_EMU_PARAMETER(name, 8, __VA_ARGS__)
#define ASCENDC_TPL_BOOL_DECL(name, ...) ASCEND_EMU_PARAMETER(name, 1, __VA_ARGS__)
#define ASCENDC_TPL_UINT_DECL(name, bits, ...) ascend_emu::TemplateParameter::of_numbers(#name, bits, {__VA_ARGS__})
#define ASCENDC_TPL_UINT_SEL(name, ...) ASCENDC_TPL_UINT_DECL(name, 0, __VA_ARGS__)
#define ASCENDC_TPL_DATATYPE_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_DECL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_DTYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_DATATYPE_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_FORMAT_SEL ASCENDC_TPL_DTYPE_DECL
#define ASCENDC_TPL_BOOL_SEL ASCENDC_TPL_BOOL_DECL
// These are no arguments of the entry.
#define ASCENDC_TPL_KERNEL_TYPE_SEL(...) \
    ascend_emu::TemplateParameter {}
#define ASCENDC_TPL_DETERMINISTIC_SEL(...) \
    ascend_emu::TemplateParameter {}
#define ASCENDC_TPL_TILING_STRUCT_SEL(...) \
    ascend_emu::TemplateParameter {}

#define GET_TPL_TILING_KEY(...) ascend_emu_template.checked_key({__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__))
