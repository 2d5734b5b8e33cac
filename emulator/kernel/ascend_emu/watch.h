// What instrument/rewrite/watches.py puts around a kernel's statements, so that the engine sees its C++ scalars.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ascend_emu {

template <bool Brain>
struct Float16;

#pragma GCC visibility push(default)
struct SeenScalar {
    const void* address;
    double value;
    bool is_real;
    void (*assign)(const void* address, double value);
};

void begin_statement(int32_t number);
void use_scalar(const SeenScalar& scalar);
void define_scalar(const SeenScalar& scalar);
void enter_function();
void take_argument(const SeenScalar& scalar);
void give_result(const SeenScalar& scalar);
void leave_function();
void enter_branch();
void decide_branch(bool may_return);
void choose_scalar(const SeenScalar& scalar);
void leave_branch();
#pragma GCC visibility pop

template <typename T, typename Through = T>
void assign_to(const void* address, double value) {
    *static_cast<T*>(const_cast<void*>(address)) = static_cast<T>(static_cast<Through>(value));
}

// The source does not always tell a number from an object, so objects may be given too. They show no address.
template <typename T>
inline void show(void (*viewer)(const SeenScalar&), const T& variable) {
    if constexpr (std::is_same_v<T, Float16<false>> || std::is_same_v<T, Float16<true>>) {
        viewer({&variable, static_cast<float>(variable), true, assign_to<T, float>});
    } else if constexpr (std::is_arithmetic_v<T> && !std::is_volatile_v<T>) {
        viewer({&variable, static_cast<double>(variable), std::is_floating_point_v<T>, assign_to<T>});
    } else {
        viewer({});
    }
}

template <typename... Operands>
inline void watch(int32_t statement, const Operands&... operands) {
    begin_statement(statement);
    (show(use_scalar, operands), ...);
}

template <typename... Variables>
inline void watch_results(const Variables&... variables) {
    (show(define_scalar, variables), ...);
}

template <typename T>
inline T watch_returned(T value) {
    show(give_result, value);
    return value;
}

struct WatchedCall {
    template <typename... Parameters>
    explicit WatchedCall(int, const Parameters&... parameters) {
        enter_function();
        (show(take_argument, parameters), ...);
    }
    ~WatchedCall() { leave_function(); }
};

// Lives as long as an `if` runs.
struct WatchedBranch {
    WatchedBranch() { enter_branch(); }
    ~WatchedBranch() { leave_branch(); }

    bool decides(bool may_return, bool condition) const {
        decide_branch(may_return);
        return condition;
    }
    // Takes the variables that either side assigns, since the condition has a part in them whichever side ran.
    template <typename... Variables>
    void chooses(const Variables&... variables) const {
        (show(choose_scalar, variables), ...);
    }
};

}  // namespace ascend_emu
