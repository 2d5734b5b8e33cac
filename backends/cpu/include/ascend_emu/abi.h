// The boundary between code compiled from a user's project and the prebuilt engine.
// Every kernel includes this file, so it stays free of the heavy standard headers.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace ascend_emu {

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kRepeatBytes = 256;
constexpr uint64_t kSystemWorkspaceBytes = 16u << 20;

enum class Type : uint8_t { None, Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64 };

constexpr uint32_t size_of(Type type) {
    constexpr uint8_t sizes[] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    return sizes[static_cast<int>(type)];
}

// `Cube` stands for every pipe that a vector core lacks; flags that name one do nothing there.
enum class Pipe : uint8_t { S, V, MTE2, MTE3, Cube, All };

// clang-format off
enum class Op : uint8_t {
    Copy,
    // Lane by lane. An operation that lacks its second source takes the scalar instead.
    Add, Sub, Mul, Div, Max, Min, LeakyRelu,
    MulAddDst, FusedMulAdd, Abs, Relu, Exp, Ln, Sqrt, Rsqrt, Reciprocal,
    Sigmoid, Silu, Tanh, Ceil,
    Cast, Duplicate, Compare, Select, Gather, Brcb,
    // `mode` holds the Fold. The result covers a pair, a block, a repeat or all the repeats.
    ReducePair, ReduceBlock, ReduceRepeat, ReduceAll,
};
// clang-format on

enum class Fold : uint8_t { Sum, Max, Min };
enum class FoldResult : uint8_t { ValueIndex, IndexValue, Value, Index };
enum class Rounding : uint8_t { None, Rint, Floor, Ceil, Round, Trunc, Odd };
enum class Relation : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class Atomic : uint8_t { None, Add, Max, Min };

struct Operand {
    uint64_t address = 0;  // an offset into UB, or a pointer into GM
    Type type = Type::None;
    bool global = false;
    int16_t slot = -1;  // the UB allocation that the tensor came from, if known
    uint64_t block_step = kBlockBytes;
    uint64_t repeat_step = kRepeatBytes;  // for a copy, from the start of one burst to the next
};

struct Lanes {
    enum Kind : uint8_t { Count, Prefix, Bits, Register };
    Kind kind = Count;
    uint64_t low = 0;  // the count, the length of the prefix, or the low mask word
    uint64_t high = 0;
    uint32_t repeats = 0;
};

struct Burst {
    uint32_t count = 0;
    uint32_t bytes = 0;
    uint32_t dropped = 0;  // bytes asked for but lost to DataCopy's rounding down
    bool padded = false;   // a DataCopyPad towards UB, which fills each burst up to a whole block
    bool has_value = false;
    uint8_t left = 0;
    uint8_t right = 0;
};

struct Instruction {
    Op op = Op::Copy;
    const char* api = "";
    Operand dst, a, b, c;
    Lanes lanes;
    Burst burst;
    uint64_t scalar = 0;  // raw bits, in the type of `a` (of `dst` where there is no `a`)
    uint8_t mode = 0;
    FoldResult result = FoldResult::Value;
};

// A launch or printf argument.
struct Value {
    enum Kind : uint8_t { Signed, Unsigned, Real, Pointer, Bytes };
    Kind kind;
    union {
        int64_t integer;
        double real;
        const void* pointer;
    };
};

struct Slot {
    uint32_t address = 0;
    uint32_t bytes = 0;
    int16_t id = -1;
};

struct Kernel {
    const char* name;
    uint32_t parameters;
    void (*run)(const Value* arguments);
    int32_t workspace_from_end;  // which argument HAVE_WORKSPACE redirects: 1 is the last, 0 none
    bool auto_sync;
};

// Called by kernels, on behalf of the running core.
void issue(const Instruction& instruction);
void* scalar_access(const Operand& element, bool write);
void set_flag(Pipe from, Pipe to, int32_t id);
void wait_flag(Pipe from, Pipe to, int32_t id);
void barrier(Pipe pipe);
void scalar_waits_for(Pipe pipe);
void set_mask(const Lanes& mask);
void set_counter_mode(bool counter);
void set_atomic(Atomic mode, Type type);
void set_pad_value(uint64_t bits);
int64_t block_index();
int64_t block_count();
uint8_t* ub_base();
uint8_t*& system_workspace();
[[noreturn]] void unsupported(const char* what);
[[noreturn]] void trap();

void reset_pipe();
int32_t init_buffer(uint32_t slots, uint32_t bytes, int32_t depth);  // depth < 0: a TBuf
Slot buffer_slot(int32_t buffer);
Slot alloc_tensor(int32_t buffer);
void free_tensor(int32_t buffer, int16_t slot, Pipe from, Pipe to);
void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
Slot dequeue(int32_t buffer);
uint32_t queued_tensors(int32_t buffer);
int32_t take_event_id(Pipe from, Pipe to, bool reserve);
void release_event_id(Pipe from, Pipe to, int32_t id);
void*& current_tpipe();

void sync_all(int32_t cores);
void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id);
void cross_core_wait(uint16_t id);
void handshake(const Operand& flag, bool set);

void print(const char* format, const Value* arguments, uint32_t count);
void dump(const Operand& tensor, uint32_t desc, uint32_t count);

// Called by host code.
void register_kernel(const Kernel& kernel);
uint32_t launch(const char* name, uint32_t blocks, const Value* arguments, uint32_t count);
void* allocate(size_t bytes);
void release(void* memory);
uint32_t vector_cores();
uint32_t cube_cores();
uint64_t ub_capacity();
const char* soc_name();
[[noreturn]] void not_built(const char* what);

// The alternative in force in a build that holds many candidate edits; 0 is the original code.
extern int32_t choice;

}  // namespace ascend_emu
#pragma GCC visibility pop
