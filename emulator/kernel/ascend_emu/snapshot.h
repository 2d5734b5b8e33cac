// What instrument/rewrite/snapshots.py puts at a line of kernel or host code, so that the engine sees its values.
// The types that it can show are known by their members, since host code has none of the kernel's headers.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ascend_emu {

struct Element;
struct Predicate;
struct Register;
template <bool Brain>
struct Float16;

#pragma GCC visibility push(default)
// Counts a visit of the line, and tells whether its values are wanted.
bool begin_visit();
void end_visit();

// Each of these takes the number of an expression. A type goes by its name in numpy or in ATen.
// With no type, the expression is nothing that can be shown.
void snapshot_numbers(int32_t number, const char* type, const void* first, uint64_t count, bool is_scalar = false);
void snapshot_shape(const int64_t* sizes, uint64_t axes);                    // of the numbers that were given last
void snapshot_tensor(int32_t number, const Element& first, uint64_t count);  // a count of 0 is unknown
void snapshot_pointer(int32_t number, const char* type, const volatile void* first);
// A tile's pointer may be a bare address, so its memory is named.
void snapshot_tile(int32_t number, const char* type, const char* memory, const volatile void* first, int64_t rows,
                   int64_t columns, bool is_row_major);
void snapshot_register(int32_t number, const char* type, const Register& value);
void snapshot_mask(int32_t number, const Predicate& mask);
#pragma GCC visibility pop

namespace snapshots {

template <typename T>
constexpr const char* type_name() {
    constexpr const char* integers[2][4] = {{"uint8", "uint16", "uint32", "uint64"},
                                            {"int8", "int16", "int32", "int64"}};
    if constexpr (std::is_enum_v<T>)
        return type_name<std::underlying_type_t<T>>();
    else if constexpr (std::is_same_v<T, Float16<false>>)
        return "float16";
    else if constexpr (std::is_same_v<T, Float16<true>>)
        return "bfloat16";
    else if constexpr (std::is_same_v<T, bool>)
        return "bool";
    else if constexpr (std::is_same_v<T, float>)
        return "float32";
    else if constexpr (std::is_same_v<T, double>)
        return "float64";
    else if constexpr (!std::is_integral_v<T>)
        return nullptr;
    else
        return sizeof(T) > 8 ? nullptr : integers[std::is_signed_v<T>][__builtin_ctz(sizeof(T)) % 4];
}

template <typename Pointer>
constexpr const char* element_type = type_name<std::remove_cv_t<std::remove_pointer_t<Pointer>>>();

// Of the overloads that fit, that with the highest rank is taken.
template <int kRank>
struct Rank : Rank<kRank - 1> {};
template <>
struct Rank<0> {};

// LocalTensor and GlobalTensor
template <typename T>
auto take(int32_t number, const T& tensor, Rank<6>) -> decltype(tensor.operand(), void()) {
    snapshot_tensor(number, tensor.operand(), tensor.GetSize());
}

// RegTensor
template <typename T>
auto take(int32_t number, const T& value, Rank<5>) -> decltype(T::REG_NUM, void()) {
    snapshot_register(number, type_name<typename T::ActualT>(), value.reg[0]);
}

template <typename TileType>
constexpr const char* memory_of(TileType tile) {
    if (tile == TileType::Vec) return "UB";
    if (tile == TileType::Mat) return "L1";
    if (tile == TileType::Left) return "L0A";
    if (tile == TileType::Right) return "L0B";
    return tile == TileType::Acc ? "L0C" : "";
}

// A tile of PTO
template <typename T>
auto take(int32_t number, const T& tile, Rank<4>) -> decltype(T::Loc, T::RowStride, void()) {
    const auto* first = const_cast<T&>(tile).data();
    snapshot_tile(number, element_type<decltype(first)>, memory_of(T::Loc), first, T::Rows, T::Cols,
                  T::RowStride == T::Cols && !T::isBoxedLayout);
}

// A GlobalTensor of PTO
template <typename T>
auto take(int32_t number, const T& tensor, Rank<4>) -> decltype(T::layout, const_cast<T&>(tensor).data(), void()) {
    const auto* first = const_cast<T&>(tensor).data();
    snapshot_pointer(number, element_type<decltype(first)>, first);
}

// at::Tensor
template <typename T>
auto take(int32_t number, const T& tensor, Rank<3>) -> decltype(tensor.scalar_type(), void()) {
    if (!tensor.defined()) return snapshot_numbers(number, nullptr, nullptr, 0);
    const auto plain = tensor.cpu().contiguous();
    snapshot_numbers(number, toString(plain.scalar_type()), plain.data_ptr(), plain.numel());
    snapshot_shape(plain.sizes().data(), plain.dim());
}

// gert::Shape
template <typename T>
auto take(int32_t number, const T& shape, Rank<2>) -> decltype(shape.GetDim(shape.GetDimNum()), void()) {
    constexpr uint64_t kMostAxes = 32;
    int64_t sizes[kMostAxes];
    uint64_t axes = 0;
    for (; axes < kMostAxes && axes < static_cast<uint64_t>(shape.GetDimNum()); ++axes)
        sizes[axes] = shape.GetDim(axes);
    snapshot_numbers(number, "int64", sizes, axes);
}

// std::vector, std::array and at::IntArrayRef
template <typename T>
auto take(int32_t number, const T& items, Rank<1>) -> decltype(items.data() + items.size(), void()) {
    snapshot_numbers(number, element_type<decltype(items.data())>, items.data(), items.size());
}

template <typename T>
void take(int32_t number, const T& value, Rank<0>) {
    using Plain = std::remove_cv_t<T>;
    if constexpr (std::is_array_v<Plain>) {
        using Item = std::remove_all_extents_t<Plain>;
        snapshot_numbers(number, element_type<Item*>, &value, sizeof(value) / sizeof(Item));
    } else if constexpr (std::is_pointer_v<Plain> && std::is_convertible_v<Plain, const volatile void*>) {
        snapshot_pointer(number, element_type<Plain>, value);
    } else if constexpr (std::is_same_v<Plain, Predicate>) {
        snapshot_mask(number, value);
    } else if constexpr (std::is_convertible_v<const T*, const Register*>) {
        snapshot_register(number, type_name<typename T::ActualT>(), value);
    } else if constexpr (type_name<Plain>() != nullptr) {
        const Plain copy = value;
        snapshot_numbers(number, type_name<Plain>(), &copy, 1, true);
    } else {
        snapshot_numbers(number, nullptr, nullptr, 0);
    }
}

}  // namespace snapshots

template <typename T>
void snapshot(int32_t number, const T& value) {
    snapshots::take(number, value, snapshots::Rank<6>{});
}

// A field of the host's tiling classes is read through its getter. Each reader fits only an object that it can read.
template <typename T, typename AsMember, typename ByGetter>
void snapshot_field(T&& object, AsMember as_member, ByGetter by_getter) {
    if constexpr (std::is_invocable_v<AsMember, T&>)
        as_member(object);
    else
        by_getter(object);
}

}  // namespace ascend_emu
