// Each is a copy between two views. They are weak, since a project may build one of these operators itself.
#include "ascend_emu_host/layout_operators.h"

#include "hooks.h"
#include "operator_call.h"

namespace ascend_emu {
namespace {

gert::Shape shape_from(const aclIntArray* sizes) {
    return shape_of({sizes->GetData(), sizes->GetData() + sizes->Size()});
}

const aclTensor* add_copy(const char* name, const aclTensor& from, const aclTensor* to, aclOpExecutor* executor) {
    to->address();
    executor->steps.push_back([name, from = aclTensor(from), to = aclTensor(*to)](void*) {
        if (name) hooks.note_vendor(name);
        copy_elements(from, to);
    });
    return to;
}

// Returns a contiguous copy of a view. With no name it is only a matter of layout, and is not told as an operator.
const aclTensor* copy_of(const char* name, const aclTensor& view, ge::DataType type, aclOpExecutor* executor) {
    return add_copy(name, view, executor->AllocTensor(view.view.shape, type, view.view.format), executor);
}

aclTensor* view_of(const aclTensor* x, const gert::Shape& shape, aclOpExecutor* executor) {
    return executor->CreateView(x, shape, x->offset);
}

const aclTensor* broadcast_copy(const char* name, const aclTensor* x, const gert::Shape& shape,
                                aclOpExecutor* executor) {
    gert::Shape both;
    if (!x || !broadcast(x->view.shape, shape, both) || (both != shape && x->Size() != 1)) return nullptr;
    aclTensor* view = view_of(x, shape, executor);
    for (size_t back = 1; back <= view->strides.size(); ++back) {
        const size_t rank = x->strides.size();
        const bool is_repeated = back > rank || x->view.shape[rank - back] == 1;
        view->strides[view->strides.size() - back] = is_repeated ? 0 : x->strides[rank - back];
    }
    return copy_of(name, *view, x->view.type, executor);
}

const aclTensor* contiguous_form(const aclTensor* x, aclOpExecutor* executor) {
    if (!x || x->is_contiguous()) return x;
    x->address();
    return copy_of(nullptr, *x, x->view.type, executor);
}

const aclTensor* reshaped(const aclTensor* x, gert::Shape shape, aclOpExecutor* executor) {
    if (!x) return nullptr;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape[axis] == -1 && shape.GetShapeSize()) shape[axis] = x->Size() / -shape.GetShapeSize();
    }
    return shape.GetShapeSize() == x->Size() ? view_of(contiguous_form(x, executor), shape, executor) : nullptr;
}

const aclTensor* with_axes(const aclTensor* x, const std::set<int64_t>& axes, aclOpExecutor* executor) {
    const int64_t rank = x->strides.size() + axes.size();
    gert::Shape shape;
    for (int64_t axis = 0, own = 0; axis < rank; ++axis)
        shape.AppendDim(axes.count(axis) || axes.count(axis - rank) ? 1 : x->view.shape[own++]);
    return reshaped(x, shape, executor);
}

const aclTensor* without_axes(const aclTensor* x, const std::set<int64_t>& axes, aclOpExecutor* executor) {
    const int64_t rank = x->strides.size();
    gert::Shape shape;
    for (int64_t axis = 0; axis < rank; ++axis) {
        const bool is_chosen = axes.empty() || axes.count(axis) || axes.count(axis - rank);
        if (!is_chosen || x->view.shape[axis] != 1) shape.AppendDim(x->view.shape[axis]);
    }
    return reshaped(x, shape, executor);
}

std::set<int64_t> set_of(const aclIntArray* axes) { return {axes->GetData(), axes->GetData() + axes->Size()}; }

}  // namespace
}  // namespace ascend_emu

#define REPLACEABLE __attribute__((weak)) const aclTensor*

namespace l0op {

using namespace ascend_emu;

REPLACEABLE Contiguous(const aclTensor* x, aclOpExecutor* executor) { return contiguous_form(x, executor); }

REPLACEABLE ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor) {
    if (!x || !y || x->Size() != y->Size() || x->view.type != y->view.type) return nullptr;
    x->address();
    return add_copy(nullptr, *x, y, executor);
}

REPLACEABLE Cast(const aclTensor* x, op::DataType type, aclOpExecutor* executor) {
    if (!x || x->view.type == type) return x;
    x->address();
    return copy_of("Cast", *x, type, executor);
}

REPLACEABLE Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor) {
    return reshaped(x, shape, executor);
}
REPLACEABLE Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor) {
    return reshaped(x, shape_from(shape), executor);
}
REPLACEABLE UnsqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor) {
    return with_axes(x, set_of(axes), executor);
}
REPLACEABLE UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor) {
    return with_axes(x, {axis}, executor);
}
REPLACEABLE SqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor) {
    return without_axes(x, set_of(axes), executor);
}
REPLACEABLE SqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor) {
    return without_axes(x, {axis}, executor);
}

REPLACEABLE ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor*) {
    if (x) x->view.format = format;
    return x;
}

REPLACEABLE Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor) {
    const int64_t rank = x->strides.size();
    if (order->Size() != x->strides.size()) return nullptr;
    aclTensor* view = view_of(x, x->view.shape, executor);
    for (int64_t axis = 0; axis < rank; ++axis) {
        const int64_t from = ((*order)[axis] + rank) % rank;
        view->view.shape[axis] = x->view.shape[from], view->strides[axis] = x->strides[from];
    }
    return copy_of("Transpose", *view, x->view.type, executor);
}

REPLACEABLE Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes, aclOpExecutor* executor) {
    if (starts->Size() != x->strides.size() || sizes->Size() != x->strides.size()) return nullptr;
    gert::Shape shape = shape_from(sizes);
    int64_t offset = x->offset;
    for (size_t axis = 0; axis < x->strides.size(); ++axis) {
        if (shape[axis] < 0) shape[axis] = x->view.shape[axis] - (*starts)[axis];
        offset += (*starts)[axis] * x->strides[axis];
    }
    return copy_of("Slice", *executor->CreateView(x, shape, shape, x->strides, offset), x->view.type, executor);
}

REPLACEABLE BroadcastTo(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor) {
    return broadcast_copy("BroadcastTo", x, shape_from(shape), executor);
}
REPLACEABLE Fill(const aclTensor*, const aclTensor* value, const aclIntArray* shape, aclOpExecutor* executor) {
    return broadcast_copy("Fill", value, shape_from(shape), executor);
}
REPLACEABLE ZerosLike(const aclTensor* x, aclOpExecutor* executor) {
    const int zero = 0;
    return broadcast_copy("ZerosLike", executor->ConvertToTensor(&zero, 1, x->view.type), x->view.shape, executor);
}

}  // namespace l0op

#undef REPLACEABLE
