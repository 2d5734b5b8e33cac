// The standard library
// What AscendC::Std has of C++'s own library, and its additions.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "lanes.h"

namespace AscendC {
namespace Std {

using ::abs;
using ::max;
using ::min;
using ::sqrt;
using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_volatile, std::add_volatile_t;
using std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_rvalue_reference, std::add_rvalue_reference_t;
using std::add_pointer, std::add_pointer_t, std::remove_pointer, std::remove_pointer_t;
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::decay, std::decay_t, std::enable_if, std::enable_if_t;
using std::declval, std::forward, std::index_sequence, std::make_index_sequence, std::move;
using std::get, std::ignore, std::make_tuple, std::tie, std::tuple, std::tuple_element, std::tuple_size;
using std::is_array, std::is_array_v, std::is_pointer, std::is_pointer_v, std::is_reference, std::is_reference_v;
using std::is_base_of, std::is_base_of_v, std::is_convertible, std::is_convertible_v, std::is_same, std::is_same_v;
using std::is_const, std::is_const_v, std::is_void, std::is_void_v, std::tuple_size_v;
using std::is_floating_point, std::is_floating_point_v, std::is_integral, std::is_integral_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t;
using std::remove_reference, std::remove_reference_t, std::remove_volatile, std::remove_volatile_t;

template <typename A, typename B>
using IsSame = std::is_same<A, B>;
template <typename T>
using remove_cvref_t = std::remove_cv_t<std::remove_reference_t<T>>;
template <typename T, typename... Types>
constexpr bool is_one_of_v = ascend_emu::one_of<T, Types...>;

template <typename T, typename U>
constexpr auto ceil_division(const T& a, const U& b) {
    return (a + b - 1) / b;
}
template <typename T, typename U>
constexpr auto ceil_align(const T& a, const U& b) {
    return ceil_division(a, b) * b;
}

}  // namespace Std
}  // namespace AscendC
