// Stands in for pybind11, as far as bindings of operators use it: free functions of tensors and numbers.
#pragma once

#include <ATen/ATen.h>

#include "ascend_emu/host_abi.h"
#include "ascend_emu_host/binding.h"

namespace pybind11 {

struct tuple {
    std::vector<at::Tensor> tensors;
};
template <typename... Tensors>
tuple make_tuple(const Tensors&... tensors) {
    return {{tensors...}};
}

struct none {};
struct gil_scoped_release {};
template <typename Guard>
struct call_guard {};

struct arg {
    explicit arg(const char* own_name) : name(own_name) {}
    template <typename T>
    arg& operator=(const T& value) {
        if constexpr (std::is_same_v<T, none> || std::is_null_pointer_v<T>) {
            fallback = c10::IValue();
        } else {
            fallback = c10::IValue(value);
        }
        return *this;
    }

    const char* name;
    std::optional<c10::IValue> fallback;
};

namespace detail {

// Each C++ type has its name in a schema, and a value that holds the argument and converts to the type.
template <typename T, typename = void>
struct Kind {
    // A module is shared by many operators, so a type that is not emulated stops only the calls that have it.
    static std::string name() { return "Any"; }
    static T read(const c10::IValue&) { ascend_emu::not_built("this type in a pybind11 binding"); }
};

#define ASCEND_EMU_KIND(condition, schema, getter)                 \
    template <typename T>                                          \
    struct Kind<T, std::enable_if_t<condition>> {                  \
        static std::string name() { return schema; }               \
        static T read(const c10::IValue& value) { return getter; } \
    };
ASCEND_EMU_KIND((std::is_same_v<T, at::Tensor>), "Tensor", value.toTensor())
ASCEND_EMU_KIND((std::is_same_v<T, at::Scalar>), "Scalar", value.toScalar())
ASCEND_EMU_KIND((std::is_same_v<T, at::ScalarType>), "ScalarType", value.toScalarType())
ASCEND_EMU_KIND((std::is_same_v<T, std::string>), "str", value.toStringRef())
ASCEND_EMU_KIND((std::is_same_v<T, std::string_view>), "str", value.toStringRef())
ASCEND_EMU_KIND((std::is_same_v<T, const char*>), "str", value.toStringRef().c_str())
ASCEND_EMU_KIND((std::is_same_v<T, bool>), "bool", value.toScalar().toBool())
ASCEND_EMU_KIND((std::is_integral_v<T> && !std::is_same_v<T, bool>), "int", value.toScalar().toLong())
ASCEND_EMU_KIND(std::is_floating_point_v<T>, "float", value.toScalar().toDouble())
#undef ASCEND_EMU_KIND

template <typename T>
struct Kind<std::vector<T>> {
    static std::string name() { return Kind<T>::name() + "[]"; }
    static std::vector<T> read(const c10::IValue& value) {
        std::vector<T> list;
        for (const c10::IValue& item : value.toListRef()) list.push_back(Kind<T>::read(item));
        return list;
    }
};
template <typename T>
struct Kind<c10::ArrayRef<T>> : Kind<std::vector<T>> {};

template <typename T>
struct Kind<std::optional<T>> {
    static std::string name() { return Kind<T>::name() + "?"; }
    static auto read(const c10::IValue& value) {
        return value.isNone() ? std::nullopt : std::optional(Kind<T>::read(value));
    }
};

// torch has one type for all integers, and one for all reals.
template <typename T>
auto widened(const T& value) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
        return static_cast<int64_t>(value);
    } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<double>(value);
    } else {
        return value;
    }
}
template <typename T>
auto widened(const std::vector<T>& values) {
    std::vector<decltype(widened(std::declval<T>()))> list;
    for (const T& value : values) list.push_back(widened(value));
    return list;
}

template <typename T>
c10::IValue boxed(const T& value) {
    if constexpr (std::is_constructible_v<c10::IValue, decltype(widened(value))>) {
        return c10::IValue(widened(value));
    } else {
        ascend_emu::not_built("this type in a pybind11 binding");
    }
}

template <typename T>
struct Result {
    static std::string name() { return Kind<T>::name(); }
    static std::vector<c10::IValue> box(const T& result) { return {boxed(result)}; }
};
template <>
struct Result<void> {
    static std::string name() { return "()"; }
};
template <>
struct Result<tuple> {
    static std::string name() { return "Tensor[]"; }
    static std::vector<c10::IValue> box(const tuple& result) { return {c10::IValue(result.tensors)}; }
};
template <typename First, typename... Rest>
struct Result<std::tuple<First, Rest...>> {
    static std::string name() {
        return (("(" + Kind<std::decay_t<First>>::name()) + ... + (", " + Kind<std::decay_t<Rest>>::name())) + ")";
    }
    static std::vector<c10::IValue> box(const std::tuple<First, Rest...>& result) {
        return std::apply([](const auto&... parts) { return std::vector{boxed(parts)...}; }, result);
    }
};

template <typename Returned, typename... Parameters, size_t... I>
std::vector<c10::IValue> call(Returned (*function)(Parameters...), [[maybe_unused]] std::vector<c10::IValue>& stack,
                              std::index_sequence<I...>) {
    // They are passed as lvalues, for parameters such as `at::Tensor&`.
    [[maybe_unused]] auto held = std::make_tuple(Kind<std::decay_t<Parameters>>::read(stack[I])...);
    if constexpr (std::is_void_v<Returned>) {
        function(std::get<I>(held)...);
        return {};
    } else {
        return Result<std::decay_t<Returned>>::box(function(std::get<I>(held)...));
    }
}

}  // namespace detail

class module_ {
public:
    explicit module_(const char* name) : name_(name) {}
    std::string& doc() { return doc_; }

    template <typename Function, typename... Extras>
    module_& def(const char* name, Function function, const Extras&... extras) {
        ascend_emu::BoundFunction bound = describe(+function);
        bound.module = name_, bound.name = name;
        [[maybe_unused]] size_t named = 0;
        (annotate(bound, named, extras), ...);
        ascend_emu::bind(bound);
        return *this;
    }

private:
    template <typename Returned, typename... Parameters>
    static ascend_emu::BoundFunction describe(Returned (*function)(Parameters...)) {
        ascend_emu::BoundFunction bound;
        bound.result = detail::Result<std::decay_t<Returned>>::name();
        bound.parameters = {{detail::Kind<std::decay_t<Parameters>>::name(), "", std::nullopt}...};
        bound.call = [function](std::vector<c10::IValue>& stack) {
            stack = detail::call(function, stack, std::index_sequence_for<Parameters...>{});
        };
        return bound;
    }
    template <typename Extra>
    static void annotate(ascend_emu::BoundFunction& bound, size_t& named, const Extra& extra) {
        if constexpr (std::is_same_v<Extra, arg>) {
            ascend_emu::BoundParameter& parameter = bound.parameters.at(named++);
            parameter.name = extra.name, parameter.fallback = extra.fallback;
        }
    }

    std::string name_, doc_;
};
using module = module_;

}  // namespace pybind11

namespace py = pybind11;

#define ASCEND_EMU_TEXT(name) #name
#define PYBIND11_MODULE(name, variable)                  \
    static void ascend_emu_define(pybind11::module_&);   \
    static const bool ascend_emu_is_defined = [] {       \
        pybind11::module_ module(ASCEND_EMU_TEXT(name)); \
        ascend_emu_define(module);                       \
        return true;                                     \
    }();                                                 \
    void ascend_emu_define(pybind11::module_& variable)
