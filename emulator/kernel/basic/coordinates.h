// Layouts and coordinates
// On Ascend 950, a layout is a shape and its strides, as tuples that may be nested. It turns a coordinate into an
// offset.
#pragma once

#include "std.h"

namespace AscendC {

#define ASCEND_EMU_TUPLE(Name)                                   \
    template <typename... Parts>                                 \
    using Name = Std::tuple<Parts...>;                           \
    template <typename... Parts>                                 \
    constexpr Name<Parts...> Make##Name(const Parts&... parts) { \
        return {parts...};                                       \
    }
ASCEND_EMU_TUPLE(Shape)
ASCEND_EMU_TUPLE(Stride)
ASCEND_EMU_TUPLE(Coord)
#undef ASCEND_EMU_TUPLE

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool is_tuple = false;
template <typename... Parts>
constexpr bool is_tuple<std::tuple<Parts...>> = true;

template <typename Shape>
constexpr int64_t elements_in(const Shape& shape) {
    if constexpr (is_tuple<Shape>) {
        return std::apply([](const auto&... parts) { return (elements_in(parts) * ... * 1); }, shape);
    } else {
        return shape;
    }
}

// One number for several axes counts through them, the first one fastest.
template <size_t axis = 0, typename Coord, typename Shape, typename Stride>
constexpr int64_t offset_of(const Coord& coord, const Shape& shape, const Stride& stride) {
    if constexpr (!is_tuple<Shape>) {
        return int64_t(coord) * int64_t(stride);
    } else if constexpr (axis == std::tuple_size_v<Shape>) {
        return 0;
    } else if constexpr (is_tuple<Coord>) {
        return offset_of(std::get<axis>(coord), std::get<axis>(shape), std::get<axis>(stride)) +
               offset_of<axis + 1>(coord, shape, stride);
    } else {
        const int64_t size = elements_in(std::get<axis>(shape));
        const int64_t own = axis + 1 == std::tuple_size_v<Shape> ? coord : coord % size;
        return offset_of(own, std::get<axis>(shape), std::get<axis>(stride)) +
               offset_of<axis + 1>(coord / size, shape, stride);
    }
}

}  // namespace ascend_emu

namespace AscendC {

template <typename ShapeType, typename StrideType>
struct Layout {
    constexpr Layout(const ShapeType& shape = {}, const StrideType& stride = {}) : shape_(shape), stride_(stride) {}
    constexpr const ShapeType& GetShape() const { return shape_; }
    constexpr const StrideType& GetStride() const { return stride_; }
    constexpr int64_t GetSize() const { return ascend_emu::elements_in(shape_); }
    template <typename CoordType>
    constexpr int64_t operator()(const CoordType& coord) const {
        return ascend_emu::offset_of(coord, shape_, stride_);
    }

private:
    ShapeType shape_;
    StrideType stride_;
};

template <typename ShapeType, typename StrideType>
constexpr Layout<ShapeType, StrideType> MakeLayout(const ShapeType& shape, const StrideType& stride) {
    return {shape, stride};
}

template <typename CoordType, typename ShapeType, typename StrideType>
constexpr int64_t Crd2Idx(const CoordType& coord, const ShapeType& shape, const StrideType& stride) {
    return ascend_emu::offset_of(coord, shape, stride);
}
template <typename CoordType, typename ShapeType, typename StrideType>
constexpr int64_t Crd2Idx(const CoordType& coord, const Layout<ShapeType, StrideType>& layout) {
    return layout(coord);
}

}  // namespace AscendC
