// What the engine knows of each operation, apart from what it computes.
#pragma once

#include <iterator>

#include "ascend_emu/abi.h"

namespace ascend_emu {

// The operations of one family access memory alike (accesses.cpp), and one unit runs them (units/dispatch.cpp).
enum class Family : uint8_t {
    Copy,
    Lanes,
    Move,
    Fill,
    Clobber,
    Gather,
    GatherMask,
    Rearrange,
    Transpose,
    Sort,
    Merge,
    Reduce,
    Matrix,
    Function
};

enum OpTrait : uint8_t {
    kMasked = 1 << 0,          // The mask register chooses its lanes.
    kTwoSources = 1 << 1,      // Its second source is the operand `b`, or else the scalar.
    kAccumulates = 1 << 2,     // It reads its destination as a third source.
    kSaturates = 1 << 3,       // Its integer results obey the saturation mode.
    kSelects = 1 << 4,         // Each result is one of its sources, so it makes no new infinity.
    kStepFunction = 1 << 5,    // It has no slope by which to pass a rounding error on.
    kReadsByOffsets = 1 << 6,  // A tensor of offsets says what it reads, so that may be all of the source's buffer.
    kFlushes = 1 << 7,         // Ascend 950 takes and gives zeros for subnormal numbers.
};

struct OpRow {
    Op op;
    Family family;
    uint8_t traits = 0;
};

// clang-format off
constexpr OpRow kOperations[] = {
    {Op::Copy,            Family::Copy},
    {Op::Add,             Family::Lanes,      kMasked | kTwoSources | kSaturates},
    {Op::Sub,             Family::Lanes,      kMasked | kTwoSources | kSaturates},
    {Op::Mul,             Family::Lanes,      kMasked | kTwoSources | kSaturates},
    {Op::Div,             Family::Lanes,      kMasked | kTwoSources | kFlushes},
    {Op::Max,             Family::Lanes,      kMasked | kTwoSources | kSelects},
    {Op::Min,             Family::Lanes,      kMasked | kTwoSources | kSelects},
    {Op::LeakyRelu,       Family::Lanes,      kMasked | kTwoSources},
    {Op::MulAddDst,       Family::Lanes,      kMasked | kTwoSources | kAccumulates},
    {Op::FusedMulAdd,     Family::Lanes,      kMasked | kTwoSources | kAccumulates},
    {Op::And,             Family::Lanes,      kMasked | kTwoSources},
    {Op::Or,              Family::Lanes,      kMasked | kTwoSources},
    {Op::Xor,             Family::Lanes,      kMasked | kTwoSources},
    {Op::ShiftLeft,       Family::Lanes,      kMasked | kTwoSources},
    {Op::ShiftRight,      Family::Lanes,      kMasked | kTwoSources},
    {Op::Power,           Family::Lanes,      kMasked | kTwoSources},
    {Op::Fmod,            Family::Lanes,      kMasked | kTwoSources},
    {Op::Compare,         Family::Lanes,      kMasked | kTwoSources},
    {Op::Select,          Family::Lanes,      kMasked | kTwoSources | kSelects},
    {Op::Abs,             Family::Lanes,      kMasked},
    {Op::Relu,            Family::Lanes,      kMasked},
    {Op::Not,             Family::Lanes,      kMasked},
    {Op::Exp,             Family::Lanes,      kMasked | kFlushes},
    {Op::Ln,              Family::Lanes,      kMasked | kFlushes},
    {Op::Sqrt,            Family::Lanes,      kMasked | kFlushes},
    {Op::Rsqrt,           Family::Lanes,      kMasked | kFlushes},
    {Op::Reciprocal,      Family::Lanes,      kMasked | kFlushes},
    {Op::Cast,            Family::Lanes,      kMasked},
    {Op::Tanh,            Family::Lanes,      kMasked},
    {Op::Gelu,            Family::Lanes,      kMasked},
    {Op::FasterGelu,      Family::Lanes,      kMasked},
    {Op::Log2,            Family::Lanes,      kMasked},
    {Op::Sin,             Family::Lanes,      kMasked},
    {Op::Cos,             Family::Lanes,      kMasked},
    {Op::Tan,             Family::Lanes,      kMasked},
    {Op::Asin,            Family::Lanes,      kMasked},
    {Op::Acos,            Family::Lanes,      kMasked},
    {Op::Atan,            Family::Lanes,      kMasked},
    {Op::Sinh,            Family::Lanes,      kMasked},
    {Op::Cosh,            Family::Lanes,      kMasked},
    {Op::Asinh,           Family::Lanes,      kMasked},
    {Op::Acosh,           Family::Lanes,      kMasked},
    {Op::Atanh,           Family::Lanes,      kMasked},
    {Op::Erf,             Family::Lanes,      kMasked},
    {Op::Erfc,            Family::Lanes,      kMasked},
    {Op::Floor,           Family::Lanes,      kMasked | kStepFunction},
    {Op::Ceil,            Family::Lanes,      kMasked | kStepFunction},
    {Op::Trunc,           Family::Lanes,      kMasked | kStepFunction},
    {Op::Round,           Family::Lanes,      kMasked | kStepFunction},
    {Op::Frac,            Family::Lanes,      kMasked},
    {Op::Sign,            Family::Lanes,      kMasked | kStepFunction},
    {Op::Move,            Family::Move,       kMasked},
    {Op::Duplicate,       Family::Fill,       kMasked},
    {Op::Ramp,            Family::Fill,       kMasked},
    {Op::Clobber,         Family::Clobber},
    {Op::Brcb,            Family::Gather},
    {Op::Gather,          Family::Gather,     kMasked | kReadsByOffsets},
    {Op::GatherBlocks,    Family::Gather,     kReadsByOffsets},
    {Op::GatherMask,      Family::GatherMask},
    {Op::Rearrange,       Family::Rearrange},
    {Op::TransposeBlocks, Family::Transpose},
    {Op::Sort,            Family::Sort},
    {Op::Merge,           Family::Merge},
    {Op::ReducePair,      Family::Reduce,     kMasked},
    {Op::ReduceBlock,     Family::Reduce,     kMasked},
    {Op::ReduceRepeat,    Family::Reduce,     kMasked},
    {Op::ReduceAll,       Family::Reduce,     kMasked},
    {Op::MoveMatrix,      Family::Matrix},
    {Op::FillMatrix,      Family::Matrix},
    {Op::Mmad,            Family::Matrix},
    {Op::ConvertMatrix,   Family::Matrix},
    {Op::Function,        Family::Function},
};
// clang-format on

constexpr bool has_a_row_for_each_op() {
    for (size_t index = 0; index < std::size(kOperations); ++index) {
        if (static_cast<size_t>(kOperations[index].op) != index) return false;
    }
    return std::size(kOperations) == static_cast<size_t>(Op::Count);
}
static_assert(has_a_row_for_each_op(), "kOperations must list every Op, in the order of the enum");

constexpr Family family_of(Op op) { return kOperations[static_cast<int>(op)].family; }
constexpr bool has_trait(Op op, OpTrait trait) { return kOperations[static_cast<int>(op)].traits & trait; }

}  // namespace ascend_emu
