// The inference of shapes that the vendor's operator libraries share.
#pragma once

#include "library_utils.h"

namespace Ops::Base {

inline bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* both) {
    return ascend_emu::broadcast(*first, *second, *both);
}
inline bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* all) {
    gert::Shape joint;
    for (const gert::Shape* shape : shapes) {
        if (!shape || !ascend_emu::broadcast(joint, *shape, joint)) return false;
    }
    *all = joint;
    return true;
}

inline ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i)
        *context->GetOutputShape(i) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
    std::vector<const gert::Shape*> shapes;
    for (size_t i = 0; i < inputs; ++i) shapes.push_back(context->GetInputShape(i));
    return BroadcastShape(shapes, context->GetOutputShape(0)) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}
inline ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
    return InferShape4Broadcast(context, 2);
}

template <typename T>
ge::graphStatus reduced_shape(const gert::Shape& shape, const T* axes, int32_t count, bool keeps,
                              gert::Shape& reduced) {
    const auto rank = static_cast<int64_t>(shape.GetDimNum());
    std::set<int64_t> gone;
    for (int32_t i = 0; i < count; ++i) {
        if (!CheckAxisBounds(std::max<int64_t>(rank, 1), axes[i])) return ge::GRAPH_FAILED;
        gone.insert(axes[i] < 0 ? axes[i] + rank : axes[i]);
    }
    gert::Shape left;
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (keeps || !gone.count(axis)) left.AppendDim(gone.count(axis) ? 1 : shape[axis]);
    }
    reduced = left;
    return ge::GRAPH_SUCCESS;
}
template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* reduced) {
    return reduced_shape(*shape, axes, count, true, *reduced);
}
template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                          gert::Shape* reduced) {
    return reduced_shape(*shape, axes, count, false, *reduced);
}
template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* shape, const gert::Tensor* axes, int32_t count, bool keeps,
                           gert::Shape* reduced) {
    return reduced_shape(*shape, axes->GetData<T>(), count, keeps, *reduced);
}
// The second input has the axes, and the first attribute says whether they are kept.
inline ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
    gert::Shape axes;
    if (!GetConstIntToShape(context, 1, axes)) return ge::GRAPH_FAILED;
    const bool* keeps = context->GetAttrs()->GetBool(0);
    return reduced_shape(*context->GetInputShape(0), &axes[0], axes.GetDimNum(), keeps && *keeps,
                         *context->GetOutputShape(0));
}

}  // namespace Ops::Base
