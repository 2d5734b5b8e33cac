// The vendor's operators that only move or convert elements, and the checks that aclnn functions share.
// framework/layout_operators.cpp computes them on the host, unless the project has its own.
#pragma once

#include "opdev.h"

namespace l0op {

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor);
const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* y, aclOpExecutor* executor);
const aclTensor* Cast(const aclTensor* x, op::DataType type, aclOpExecutor* executor);
const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor);
const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);
const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor = nullptr);
const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor);
const aclTensor* Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes,
                       aclOpExecutor* executor);

}  // namespace l0op

#define ASCEND_EMU_REQUIRE_THAT(condition, leave) OP_CHECK(condition, OP_LOGE(0, "%s does not hold", #condition), leave)
#define ASCEND_EMU_RANK(tensor) (tensor)->GetViewShape().GetDimNum()
#define OP_CHECK_NULL(pointer, leave) ASCEND_EMU_REQUIRE_THAT((pointer) != nullptr, leave)
#define OP_CHECK_COMM_INPUT(size, executor) CHECK_RET((size) && (executor), ACLNN_ERR_PARAM_NULLPTR)
#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, types, leave) \
    ASCEND_EMU_REQUIRE_THAT(op::CheckType((tensor)->GetDataType(), types), leave)
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, type, leave) ASCEND_EMU_REQUIRE_THAT((tensor)->GetDataType() == (type), leave)
#define OP_CHECK_DTYPE_NOT_SAME(first, second, leave) OP_CHECK_DTYPE_NOT_MATCH(first, (second)->GetDataType(), leave)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(from, to, leave) ASCEND_EMU_REQUIRE_THAT(op::CanCast(from, to), leave)
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, leave) \
    ASCEND_EMU_REQUIRE_THAT(op::CheckBroadcastShape((tensor)->GetViewShape(), shape), leave)
#define OP_CHECK_BROADCAST(first, second, leave) OP_CHECK_BROADCAST_WITH_SHAPE(first, (second)->GetViewShape(), leave)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(first, second, both, leave) \
    ASCEND_EMU_REQUIRE_THAT(op::BroadcastInferShape((first)->GetViewShape(), (second)->GetViewShape(), both), leave)
#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, leave) \
    ASCEND_EMU_REQUIRE_THAT((tensor)->GetViewShape() == (shape), leave)
#define OP_CHECK_SHAPE_NOT_EQUAL(first, second, leave) \
    OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(first, (second)->GetViewShape(), leave)
#define OP_CHECK_WRONG_DIMENSION(tensor, rank, leave) ASCEND_EMU_REQUIRE_THAT(ASCEND_EMU_RANK(tensor) == (rank), leave)
#define OP_CHECK_MAX_DIM(tensor, rank, leave) ASCEND_EMU_REQUIRE_THAT(ASCEND_EMU_RANK(tensor) <= (rank), leave)
#define OP_CHECK_MIN_DIM(tensor, rank, leave) ASCEND_EMU_REQUIRE_THAT(ASCEND_EMU_RANK(tensor) >= (rank), leave)
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE(failed, leave, ...) \
    ASCEND_EMU_CHECK(failed, OP_LOGE(0, __VA_ARGS__), leave)
#define OP_CHECK_INFERSHAPE OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE
