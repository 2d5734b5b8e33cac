// The boundary between a user's kernel and the prebuilt engine.
// Every kernel includes this file, so it stays free of the heavy standard headers.
#pragma once

#include "functions.h"
#include "host_abi.h"
#include "matrix.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

// Hidden memory starts with the vector unit's result registers. These are their addresses.
constexpr uint32_t kCompareRegister = 0;
constexpr uint32_t kSumRegister = 32;
constexpr uint32_t kExtremeRegister = 40;  // holds the value, and 4 bytes on, its index
constexpr uint32_t kKeptRegister = 48;
constexpr uint32_t kMergedRegister = 56;
constexpr uint32_t kAddressRegisters = 64;  // four, each of eight addresses of 4 bytes
// The rest of it is room for the intermediate values of high-level calls.
constexpr uint32_t kHiddenWork = 256;
constexpr uint32_t kHiddenBytes = 1600u << 10;
// After that come the indices of a sparse matrix or the microscales of L0, and then the sums of Matmul objects.
constexpr uint32_t kSparseIndices = kHiddenBytes;
constexpr uint32_t kHiddenSumBytes = 128u << 10;
constexpr uint32_t kHiddenSums = kSparseIndices + kHiddenSumBytes;
constexpr uint32_t kHiddenSumCount = 12;
// Last comes a ring that stands for the system workspace, through which a Matmul's client passes tensors in UB.
constexpr uint32_t kStagingRing = kHiddenSums + kHiddenSumCount * kHiddenSumBytes;
constexpr uint32_t kStagingBytes = 512u << 10;

// This bit is set in an address that a kernel must not use itself. No real address has it.
constexpr uint64_t kAddressMark = uint64_t{1} << 54;
// Takes the mark off an address. For the marks, see engine/launch/undo.h and Unqualified in builtins.h.
constexpr uint64_t real_address(uint64_t address) { return address & ~kAddressMark; }
// A core's memory is aligned to this and starts with UB, so the low bits of a `__ubuf__` pointer are its UB address.
constexpr uint64_t kCoreMemoryBytes = 8u << 20;

// Fresh memory reads as NaN in half, bfloat16 and float alike.
constexpr uint64_t kPoison = 0x7fd77fd77fd77fd7;

// The addresses in UB at which an element of one buffer may be read, or written, without telling the engine. The engine
// opens a window where it has found nothing to report, and closes them all at the kernel's next call of any other kind.
struct Window {
    uint32_t begin, length;

    bool holds(uint32_t address) const { return address - begin < length; }
};
struct Windows {
    static constexpr uint64_t kOffset = (5u << 20) + 64;  // in a core's memory
    static constexpr int kSlots = 256;

    Window& of(bool write, uint32_t element_bytes, int16_t slot) {
        return all[write][__builtin_ctz(element_bytes)][static_cast<uint8_t>(slot)];
    }

    Window all[2][4][kSlots];
};

// An element of GM, and how many elements from the start of its tensor may from now on be read without telling the
// engine. See engine/launch/read_only.h.
struct Loaded {
    uint64_t bits, readable;
};

// One buffer of a queue or a TBuf, or the part of it that a tensor covers.
struct Slot {
    uint32_t address = 0;
    uint32_t bytes = 0;
    int16_t id = kUnknownSlot;
    Space space = Space::UB;
};

// A tensor that was never assigned lies outside UB, so that its first use faults.
constexpr Slot kNoSlot{0x7fff0000, 0};

// The settings of a core that later instructions obey.
enum class Setting : uint8_t {
    CounterMask,
    PadValue,
    AtomicMode,
    AtomicType,
    DeqScale,
    SaturateFloats,
    SaturateIntegers,
    SaturateCasts,
    CastsChooseSaturation,
    OtherControlBits
};

// The cores that a kernel asks for in each block. The last two count cube cores to vector cores. A kernel that neither
// declares a type nor has work for the cube gets vector cores.
enum class CoreMix : uint8_t { Undeclared, VectorOnly, VectorWithSync, CubeOnly, CubeWithSync, OneToOne, OneToTwo };

// Cross-core flags with these ids are none of the kernel's own.
constexpr uint16_t kCrossCoreFlags = 16;
enum OwnCrossCoreFlag : uint16_t {
    kSyncAllFlag = kCrossCoreFlags,
    kSyncAllGroupFlag,
    kSoftSyncAllFlag,
    kMatmulQuitFlag,
    kMatmulStartFlag,
    kMatmulDoneFlag,
};
// The flags of mode 4 have counters of their own, from this id on. A cube core has a set of them for each lane.
constexpr uint16_t kPairFlags = 2 * kCrossCoreFlags;
constexpr uint8_t kPairMode = 4;
constexpr int32_t kMutexIds = 32;

// The settings that later copies between GM and a local memory obey: two loops around each. Strides count bytes.
struct CopyLoops {
    uint32_t sizes[2] = {1, 1};
    uint64_t source_strides[2] = {}, destination_strides[2] = {};
};
struct CopyRegisters {
    CopyLoops into_ub, into_gm, into_l1;
    uint32_t allocated_mutexes = 0;  // a bit for each
};

struct Kernel {
    const char* name;
    uint32_t parameters;
    void (*run)(const Value* arguments);
    int32_t workspace_from_end;  // which argument HAVE_WORKSPACE redirects: 1 is the last, 0 none
    bool auto_sync;
    bool announces_pointers;    // whether the engine is told of its accesses through raw pointers
    const bool* loads_scalars;  // whether its library has a GetValue of a GlobalTensor
    // The same source as compiled for a cube core, if it has been. `closure` is what a direct launch captured.
    void (*run_on_cube)(const Value* arguments, const void* closure) = nullptr;
    const void* closure = nullptr;
    CoreMix mix = CoreMix::Undeclared;  // unless it declares a type
};

void register_kernel(const Kernel& kernel);

// The rest is called by kernels, on behalf of the running core.
// A core passes over an instruction that is for the other kind.
void issue(const Instruction& instruction);
// Any core runs this one. The build looks for calls of it, to tell whether a kernel has work for the cube.
void issue_cube_work(const Instruction& instruction);
CubeRegisters& cube_registers();
CopyRegisters& copy_registers();
void clear_unit_flags();
// Returns the address of a hidden sum. After kHiddenSumCount of them, the first comes again.
uint32_t take_hidden_sum();
// From now on, this vector core's copies into L1 are made for it by its cube core.
void become_matmul_client();
// Notes that the kernel sets its system workspace itself, so that no launch wrapper has cleared it for messages.
void note_unprepared_workspace();
// Orders what a client issues next on the FIX pipe as a message to its cube core would be.
void post_to_cube();
// Takes bytes of the ring, and returns how many had been taken before. That is their place, modulo its size.
uint64_t take_staging(uint32_t bytes);
// A notice tells a client that all its work so far is done. This returns its number.
uint32_t send_notice();
void await_notice(uint32_t number);
// Tells whether the other vector core of the block gave the same value in its call of this number, or has yet to.
constexpr uint64_t kAnyValue = 0;  // it agrees with all
bool lanes_agree(uint64_t value);
// Across a call that may throw, the compiler would keep no loop's sum in a register.
uint64_t load_element(Element element) noexcept;
Loaded load_global(Element element, uint64_t tensor_address) noexcept asm("ascend_emu_load_global");
void store_element(Element element, uint64_t bits) noexcept;
// These two reach GM past the scalar cache.
uint64_t load_uncached(Element element);
void store_uncached(Element element, uint64_t bits);
// Returns a place that the kernel may read or write. The engine sees which it did at its next entry.
void* reference_element(Element element);
void clean_cache(uint64_t address, bool whole);
// Copies from GM without a trace, as the tiling macros do.
void read_tiling(void* to, const void* from, size_t bytes);

void set_flag(Pipe from, Pipe to, int32_t id);
void wait_flag(Pipe from, Pipe to, int32_t id);
// Sets and awaits a flag, as the inside of one of the vendor's calls does.
void hidden_event(Pipe from, Pipe to);
// Awaits the flag that the last such call has set, and sets it again. That is the event of a double buffer.
void lagging_event(Pipe from, Pipe to);
// Keeps a pipe's later instructions behind its earlier ones, even if only our own calls use that pipe on this core.
void hidden_barrier(Pipe pipe);
void barrier(Pipe pipe);
void lock_mutex(Pipe pipe, int32_t id);
void unlock_mutex(Pipe pipe, int32_t id);
void set_mask(const Lanes& mask);
// Returns the low or the high word of the mask register.
uint64_t mask_word(bool high);
void configure(Setting setting, uint64_t value);
uint64_t setting_of(Setting setting);

// A type that is declared for this tiling key goes before the default.
void declare_mix(CoreMix mix, bool is_for_key = false);
CoreMix core_mix();
int64_t block_index();
int64_t block_count();
// Returns how many cores of this core's kind a block has.
int64_t cores_per_block();
uint64_t tiling_key();
// Returns 1 at a core's first call, and one more at each later one.
int64_t next_cycle();
// Returns where a memory of this core lies in the host's address space.
uint8_t* base_of(Space space);
uint8_t*& system_workspace();
// Notes that a value did not fit its field of the instruction.
void truncated(const char* field, uint64_t given, uint64_t kept);
// Notes that a high-level call writes one of its tensors while it still needs another that lies in the same place.
void overlapped(const char* api, const char* written, const char* needed);
// Notes a call against the API's rules, of which the vendor says only that its results are wrong.
void broke_contract(const char* kind, const char* api, const char* what);
// Ends the launch at something that the emulator lacks.
[[noreturn]] void unsupported(const char* what);
// Ends the launch at something that the device lacks.
[[noreturn]] void refuse(const char* what);
// Ends the launch at a call of a Matmul object that waits for what will never come.
[[noreturn]] void never_answered(const char* api, const char* why);
[[noreturn]] void trap();

// A pool is what buffers are taken from. A TPipe is one that spans each local memory, and others are carved from it.
int32_t open_pipe(void* tpipe);
void close_pipe(int32_t pool);
void* current_tpipe();
// With a pool as `shared_with`, the new one starts where that does, and takes nothing from its parent.
int32_t carve_pool(int32_t parent, Space space, uint32_t bytes, int32_t shared_with);
void reset_pool(int32_t pool);
// Returns the UB above the last buffer.
Slot spare_ub();
// A negative `depth` makes a TBuf, and any other a queue.
int32_t init_buffer(int32_t pool, Space space, uint32_t slots, uint32_t bytes, int32_t depth);
Slot buffer_slot(int32_t buffer);
Slot alloc_tensor(int32_t buffer);
void free_tensor(int32_t buffer, int16_t slot, Pipe from, Pipe to);
void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
// A negative `slot` takes the oldest tensor.
Slot dequeue(int32_t buffer, int16_t slot, Pipe from, Pipe to);
uint32_t queued_tensors(int32_t buffer);
bool has_idle_slot(int32_t buffer);
void await_frees(int32_t buffer);
int32_t take_event_id(Pipe from, Pipe to, bool reserve);
void release_event_id(Pipe from, Pipe to, int32_t id);

void sync_all(bool with_cube_cores);
void sync_all_through(Element workspace, int32_t cores);
void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id);
// `api` names the call if it never returns. A wait on S holds up the whole core.
void cross_core_wait(uint16_t id, const char* api, Pipe pipe = Pipe::S);
void handshake(Element flag, bool set);

void print(const char* format, const Value* arguments, uint32_t count);
void dump(Element tensor, uint32_t desc, uint32_t count, const uint32_t* shape, uint32_t axes);

}  // namespace ascend_emu
#pragma GCC visibility pop
