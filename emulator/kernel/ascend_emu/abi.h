// The boundary between a user's kernel and the prebuilt engine.
// Every kernel includes this file, so it stays free of the heavy standard headers.
#pragma once

#include "host_abi.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

constexpr uint32_t kBlockBytes = 32;
constexpr uint32_t kRepeatBytes = 256;

// Above any real UB lies memory that only the emulator uses: the vector unit's result registers, then
// room for the intermediate values of high-level calls. No checker looks at it.
constexpr uint32_t kHidden = 256u << 10;
constexpr uint32_t kCompareRegister = kHidden;
constexpr uint32_t kSumRegister = kHidden + 32;
constexpr uint32_t kExtremeRegister = kHidden + 40;  // the value, and 4 bytes on, its index
constexpr uint32_t kKeptRegister = kHidden + 48;
constexpr uint32_t kMergedRegister = kHidden + 56;
constexpr uint32_t kCycleRegister = kHidden + 64;
constexpr uint32_t kHiddenWork = kHidden + 256;
constexpr uint32_t kHiddenEnd = kHidden + (1280u << 10);
constexpr int16_t kHiddenSlot = -2;
// Stands for the slot in an access through a raw pointer, whose buffer is not known.
constexpr int16_t kRawSlot = -3;
// Set in an address that a kernel must not use itself. No real address has this bit.
constexpr uint64_t kAddressMark = uint64_t{1} << 54;
// A core's memory is aligned to this, so the low bits of a `__ubuf__` pointer are its UB address.
constexpr uint64_t kCoreMemoryBytes = 4u << 20;

enum class Type : uint8_t { None, Bit, I4, Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64 };

constexpr uint8_t kTypeBits[] = {0, 1, 4, 8, 8, 8, 16, 16, 32, 32, 64, 64, 16, 16, 32, 64};
constexpr uint32_t bits_in(Type type) { return kTypeBits[static_cast<int>(type)]; }
constexpr uint64_t bytes_of(Type type, uint64_t elements) { return (elements * bits_in(type) + 7) / 8; }
constexpr uint32_t size_of(Type type) { return (bits_in(type) + 7) / 8; }

// `Cube` stands for every pipe that a vector core lacks; flags that name one do nothing there.
enum class Pipe : uint8_t { S, V, MTE2, MTE3, Cube, All };

// clang-format off
enum class Op : uint8_t {
    Copy,
    // Lane by lane. An operation that lacks its second source takes the scalar instead.
    Add, Sub, Mul, Div, Max, Min, LeakyRelu, MulAddDst, FusedMulAdd,
    And, Or, Xor, ShiftLeft, ShiftRight, Power, Fmod, Compare, Select,
    // Lane by lane, with one source.
    Abs, Relu, Not, Exp, Ln, Sqrt, Rsqrt, Reciprocal, Cast,
    Tanh, Gelu, FasterGelu, Log2, Sin, Cos, Tan, Asin, Acos, Atan,
    Sinh, Cosh, Asinh, Acosh, Atanh, Erf, Erfc, Floor, Ceil, Trunc, Round, Frac, Sign,
    // These place values without computing on them. Spoil leaves unspecified values behind.
    Move, Duplicate, Ramp, Spoil, Brcb, Gather, GatherBlocks, GatherMask, Rearrange, TransposeBlocks,
    Sort, Merge,
    // `mode` holds the Fold. The result covers a pair, a block, a repeat or all the repeats.
    ReducePair, ReduceBlock, ReduceRepeat, ReduceAll,
};
// clang-format on

enum class Fold : uint8_t { Sum, Max, Min };
enum class FoldResult : uint8_t { ValueIndex, IndexValue, Value, Index };
enum class Rounding : uint8_t { None, Rint, Floor, Ceil, Round, Trunc, Odd };
enum class Relation : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class Atomic : uint8_t { None, Add, Max, Min };

// One element of a tensor. Small enough to travel in registers.
struct Element {
    uint64_t address = 0;  // an offset into UB, or a pointer into GM
    Type type = Type::None;
    bool global = false;
    int16_t slot = -1;  // the UB allocation that the tensor came from, if known
};

struct Operand : Element {
    uint64_t block_step = kBlockBytes;
    uint64_t repeat_step = kRepeatBytes;  // for a copy, from the start of one burst to the next
    bool splat = false;                   // every lane reads the first element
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
    uint32_t dropped = 0;   // bytes asked for but lost to DataCopy's rounding down
    bool by_bytes = false;  // a DataCopyPad. Towards UB it fills each burst up to a whole block.
    bool has_value = false;
    uint8_t left = 0;
    uint8_t right = 0;
};

// What the instructions that rearrange need beyond their operands.
//   Rearrange:       rows, columns, then the row and column steps of dst and of the source, in elements
//   TransposeBlocks: 16 destination addresses, then 16 source addresses
//   Merge:           4 source addresses, then their 4 lengths
constexpr int kTableEntries = 32;

struct Instruction {
    Op op = Op::Copy;
    const char* api = "";
    Operand dst, a, b, c;
    Lanes lanes;
    uint64_t scalar = 0;  // raw bits, in the type of `a` (of `dst` where there is no `a`)
    uint8_t mode = 0;
    FoldResult result = FoldResult::Value;
    bool approximated = false;  // the device's result is known to differ from ours by more than rounding
    Burst burst = {};
    const uint32_t* table = nullptr;
};

struct Slot {
    uint32_t address = 0;
    uint32_t bytes = 0;
    int16_t id = -1;
};

// Settings of the core that later instructions obey.
enum class Setting : uint8_t {
    CounterMask,
    PadValue,
    AtomicMode,
    AtomicType,
    DeqScale,
    SaturateFloats,
    SaturateIntegers,
    SaturateCasts
};

enum class CoreMix : uint8_t { Undeclared, VectorOnly, VectorWithSync, OneToOne, OneToTwo };

struct Kernel {
    const char* name;
    uint32_t parameters;
    void (*run)(const Value* arguments);
    int32_t workspace_from_end;  // which argument HAVE_WORKSPACE redirects: 1 is the last, 0 none
    bool auto_sync;
    bool announces_pointers;  // whether the engine is told of its accesses through raw pointers
};

void register_kernel(const Kernel& kernel);

// The rest is called by kernels, on behalf of the running core.
void issue(const Instruction& instruction);
uint64_t load_element(Element element);
void store_element(Element element, uint64_t bits);
// These reach GM past the scalar cache.
uint64_t load_uncached(Element element);
void store_uncached(Element element, uint64_t bits);
// For a reference that the kernel may read or write. The engine sees which at its next entry.
void* lend_element(Element element);
void clean_cache(uint64_t address, bool whole);
// Copies from GM without a trace, as the tiling macros do.
void read_tiling(void* to, const void* from, size_t bytes);

void set_flag(Pipe from, Pipe to, int32_t id);
void wait_flag(Pipe from, Pipe to, int32_t id);
// A flag pair inside one of the vendor's calls.
void hidden_event(Pipe from, Pipe to);
void barrier(Pipe pipe);
void set_mask(const Lanes& mask);
void configure(Setting setting, uint64_t value);
uint64_t setting_of(Setting setting);

void declare_mix(CoreMix mix);
int64_t block_index();
int64_t block_count();
int64_t vector_cores_per_block();
uint64_t tiling_key();
uint8_t* ub_base();
uint8_t*& system_workspace();
void truncated(const char* field, uint64_t given, uint64_t kept);
// A high-level call writes one of its tensors while it still needs another that lies in the same place.
void overlapped(const char* api, const char* written, const char* needed);
[[noreturn]] void unsupported(const char* what);  // our gap
[[noreturn]] void refuse(const char* what);       // something that the device lacks
[[noreturn]] void trap();

// A pool is a TPipe's UB, or a part of it.
int32_t open_pipe(void* tpipe);
void close_pipe(int32_t pool);
void* current_tpipe();
int32_t carve_pool(int32_t parent, uint32_t bytes, int32_t shared_with);
void reset_pool(int32_t pool);
Slot spare_ub();
int32_t init_buffer(int32_t pool, uint32_t slots, uint32_t bytes, int32_t depth);  // depth < 0: a TBuf
Slot buffer_slot(int32_t buffer);
Slot alloc_tensor(int32_t buffer);
void free_tensor(int32_t buffer, int16_t slot, Pipe from, Pipe to);
void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
Slot dequeue(int32_t buffer, int16_t slot, Pipe from, Pipe to);  // slot < 0: the oldest
uint32_t queued_tensors(int32_t buffer);
bool has_idle_slot(int32_t buffer);
void await_frees(int32_t buffer);
int32_t take_event_id(Pipe from, Pipe to, bool reserve);
void release_event_id(Pipe from, Pipe to, int32_t id);

void sync_all(bool with_cube_cores);
void sync_all_through(Element workspace, int32_t cores);
void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id);
void cross_core_wait(uint16_t id);
void handshake(Element flag, bool set);

void print(const char* format, const Value* arguments, uint32_t count);
void dump(Element tensor, uint32_t desc, uint32_t count, const uint32_t* shape, uint32_t axes);

}  // namespace ascend_emu
#pragma GCC visibility pop
