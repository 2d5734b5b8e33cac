// The record that every call of the kernel API becomes, and the parts of the machine that it names.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
namespace ascend_emu {

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kRepeatBytes = 256;

// The memory that an address counts in. All but GM are local to a core.
// `Bias` is the table that an Mmad starts from, and `Quant` the buffer of Fixpipe's scales. `Hidden` holds what no
// kernel can address: registers, and the intermediate values of our high-level calls. No checker looks at it.
enum class Space : uint8_t { UB, L1, L0A, L0B, L0C, Bias, Quant, Hidden, GM };

// The pipes are in the order of core/pipes.py. `All` is no pipe, and stands for every one in a barrier.
enum class Pipe : uint8_t { S, V, MTE2, MTE3, M, MTE1, FIX, All };

// clang-format off
enum class Type : uint8_t {
    None, Bit, I4, Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64,
    // See small_reals.h.
    F8E4M3, F8E5M2, F8E8M0, HiF8, F4E2M1, F4E1M2
};
// clang-format on

constexpr uint8_t kTypeBits[] = {0, 1, 4, 8, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 64, 8, 8, 8, 8, 4, 4};
constexpr uint32_t bits_in(Type type) { return kTypeBits[static_cast<int>(type)]; }
constexpr uint64_t bytes_of(Type type, uint64_t elements) { return (elements * bits_in(type) + 7) / 8; }
constexpr uint32_t size_of(Type type) { return (bits_in(type) + 7) / 8; }

// Each operation has a row in engine/core/operations.h, which is all that the engine classes it by.
// clang-format off
enum class Op : uint8_t {
    Copy,
    // These work lane by lane. One that lacks its second source takes the scalar instead.
    Add, Sub, Mul, Div, Max, Min, LeakyRelu, MulAddDst, FusedMulAdd,
    And, Or, Xor, ShiftLeft, ShiftRight, Power, Fmod, Compare, Select,
    // These work lane by lane on one source.
    Abs, Relu, Not, Exp, Ln, Sqrt, Rsqrt, Reciprocal, Cast,
    Tanh, Gelu, FasterGelu, Log2, Sin, Cos, Tan, Asin, Acos, Atan,
    Sinh, Cosh, Asinh, Acosh, Atanh, Erf, Erfc, Floor, Ceil, Trunc, Round, Frac, Sign,
    // These place values without computing on them. Clobber leaves unspecified values behind.
    Move, Duplicate, Ramp, Clobber, Brcb, Gather, GatherBlocks, GatherMask, Rearrange, TransposeBlocks,
    Sort, Merge,
    // Each result of these covers a pair, a block, a repeat or all the repeats.
    ReducePair, ReduceBlock, ReduceRepeat, ReduceAll,
    // These work on matrices, as matrix.h describes them.
    MoveMatrix, FillMatrix, Mmad, ConvertMatrix,
    // This is a whole vector function, as functions.h describes it.
    Function,
    // This is no operation, and stays last.
    Count
};
// clang-format on

enum class Fold : uint8_t { Sum, Max, Min };
enum class FoldResult : uint8_t { ValueIndex, IndexValue, Value, Index };
enum class Rounding : uint8_t { None, Rint, Floor, Ceil, Round, Trunc, Odd };
enum class Relation : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class Atomic : uint8_t { None, Add, Max, Min };

// An access whose tensor came from no queue or TBuf has one of these for its slot.
constexpr int16_t kUnknownSlot = -1;
constexpr int16_t kRawSlot = -3;  // it goes through a raw pointer

// One element of a tensor. It is small enough to travel in registers.
struct Element {
    uint64_t address = 0;  // an offset into a local memory, or a pointer into GM
    Type type = Type::None;
    Space space = Space::UB;
    int16_t slot = kUnknownSlot;  // the buffer that the tensor came from

    bool in_gm() const { return space == Space::GM; }
    bool starts_with(const Element& other) const { return space == other.space && address == other.address; }
};

struct Operand : Element {
    uint64_t block_step = kBlockBytes;
    uint64_t repeat_step = kRepeatBytes;  // for a copy, from the start of one burst to the next
    bool splat = false;                   // every lane reads the first element
};

// The lanes that a vector instruction covers, as its call gave them.
struct Lanes {
    enum Kind : uint8_t { Count, Prefix, Bits, Register };
    Kind kind = Count;
    uint64_t low = 0;  // the count, the length of the prefix, or the low mask word
    uint64_t high = 0;
    uint32_t repeats = 0;
};

// The parameters of Copy.
struct Burst {
    uint32_t count = 0;
    uint32_t bytes = 0;
    uint32_t dropped = 0;   // bytes asked for but lost to DataCopy's rounding down
    bool by_bytes = false;  // a DataCopyPad. Towards UB it fills each burst up to a whole block.
    bool has_value = false;
    uint8_t left = 0;
    uint8_t right = 0;
    bool is_compact = false;  // only the last burst is filled up
};

// The parameters of the four reductions.
struct Reduction {
    Fold fold = Fold::Sum;
    FoldResult result = FoldResult::Value;
};

// The parameters of ShiftRight.
struct RightShift {
    bool rounds;
};

// The parameters of GatherMask.
struct KeptPattern {
    uint8_t builtin;  // 1 to 7, or 0 to take the bits from the operand `c`
};

// The parameters of Sort.
struct Sorting {
    bool across_repeats;  // otherwise each 32 entries are sorted by themselves
};

// The parameters of Merge. The lists lie in the space of the destination.
struct Merging {
    static constexpr int kLists = 4;
    uint32_t starts[kLists];
    uint32_t lengths[kLists];
    bool stops_when_one_ends;
};

// The parameters of Rearrange, in elements:
// dst[row * dst_row + column * dst_column] = src[row * src_row + column * src_column]
struct Rearrangement {
    uint32_t rows, columns;
    uint32_t dst_row, dst_column;
    uint32_t src_row, src_column;
};

// The parameters of TransposeBlocks.
struct Transposition {
    static constexpr int kBlocks = 16;
    // The addresses of the destination's blocks come first, and then the source's. They last until `issue` returns.
    const uint32_t* addresses;
    bool dst_high_half, src_high_half;
};

struct MatrixWork;

// What an instruction needs beyond its operands. Its operation says which member that is.
union Parameters {
    // The default serves an operation that has none, and gives a Cast Rounding::None.
    constexpr Parameters() : merging{} {}
    constexpr Parameters(Burst value) : burst(value) {}
    constexpr Parameters(Rounding value) : rounding(value) {}
    constexpr Parameters(Relation value) : relation(value) {}
    constexpr Parameters(Reduction value) : reduction(value) {}
    constexpr Parameters(RightShift value) : right_shift(value) {}
    constexpr Parameters(KeptPattern value) : pattern(value) {}
    constexpr Parameters(Sorting value) : sorting(value) {}
    constexpr Parameters(Merging value) : merging(value) {}
    constexpr Parameters(Rearrangement value) : rearrangement(value) {}
    constexpr Parameters(Transposition value) : transposition(value) {}
    constexpr Parameters(const MatrixWork* value) : matrix(value) {}

    Burst burst;
    Rounding rounding;  // of Cast
    Relation relation;  // of Compare
    Reduction reduction;
    RightShift right_shift;
    KeptPattern pattern;
    Sorting sorting;
    Merging merging;
    Rearrangement rearrangement;
    Transposition transposition;
    const MatrixWork* matrix;  // it lasts until `issue` returns
};

struct Instruction {
    Op op = Op::Copy;
    const char* api = "";
    Operand dst, a, b, c;
    Lanes lanes;
    uint64_t scalar = 0;  // raw bits, in the type of `a` (of `dst` where there is no `a`)
    Parameters parameters = {};
    bool approximated = false;      // the device's result is known to differ from ours by more than rounding
    bool keeps_subnormals = false;  // where Ascend 950 would otherwise flush them
    uint8_t lane = 0;               // the vector core in whose UB a cube core's destination lies
    bool is_precise = false;        // a function is computed by a method that is right up to rounding
};

}  // namespace ascend_emu
#pragma GCC visibility pop
