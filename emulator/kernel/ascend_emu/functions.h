// The boundary with the engine for the vector functions of Ascend 950: their registers, and the threads of SIMT.
#pragma once

#include "instruction.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

// What lies between these two is one step on V. It may run later than the code around it; see
// engine/functions/vector_function.h. Within a function they do nothing.
void begin_function(const char* api);
void end_function();

constexpr uint32_t kRegisterBytes = 256;

// A vector register is a variable of the kernel's. The engine notes in it where its value came from.
struct Register {
    static constexpr int32_t kUnset = -1;

    struct History {
        int32_t maker = kUnset;    // the site
        uint32_t newest_load = 0;  // the number of the latest load that the value depends on
        uint16_t lost_from = 0;    // from this byte on, a mask has cleared what the maker had gathered; 0 for none
        uint8_t spacing = 0;       // if not 0, narrower elements lie this many bytes apart
        Type type = Type::None;
    };

    Register() {}
    Register(const Register& other) { *this = other; }
    Register& operator=(const Register& other);

    uint8_t bytes[kRegisterBytes];
    History history;
};

// A mask has a bit for each byte of a register, and an element obeys that of its first byte.
struct Predicate {
    bool operator[](uint32_t bit) const { return words[bit / 64] >> (bit % 64) & 1; }
    void set(uint32_t bit, bool on) { words[bit / 64] |= uint64_t{on} << (bit % 64); }

    uint64_t words[kRegisterBytes / 64] = {};
    int32_t maker = Register::kUnset;
    uint8_t width = 0;        // of the elements that it was made for, if that is known
    bool is_counted = false;  // it was made from a number of elements
};

// A cast's own wish. The core's setting goes before it unless that is switched off.
enum class Saturation : uint8_t { Unsaid, Off, On };

// A lane operation, a Cast, a reduction, a Duplicate or a Ramp on registers.
struct RegisterWork {
    const char* api;
    Op op;
    Type result, source;
    Type second = Type::None;  // None where the scalar stands in
    bool merges = false;       // inactive lanes keep their value, and do not become zero
    bool keeps_subnormals = false;
    uint8_t part = 0;  // which of the narrow elements within a wide lane a Cast reads or writes
    Rounding rounding = Rounding::None;
    Saturation saturation = Saturation::Unsaid;
    Relation relation = Relation::EQ;
    Fold fold = Fold::Sum;
};

// Enables the first `lanes` elements of that width.
void make_mask(const char* api, Predicate& mask, uint32_t width, uint32_t lanes, bool is_counted);
// A null mask enables every lane. The mask of a Select chooses between its sources.
void compute_register(const RegisterWork& work, Register& dst, const Register* a, const Register* b,
                      const Predicate* mask, uint64_t scalar);
void compare_registers(const RegisterWork& work, Predicate& dst, const Register& a, const Register* b,
                       const Predicate& mask, uint64_t scalar);

// Lane i of the result is lane picks[i] of `a` and `b` laid end to end, or else one of these.
constexpr int16_t kZeroLane = -1, kKeptLane = -2;
void pick_lanes(const char* api, Type type, Register& dst, const Register& a, const Register& b, const int16_t* picks);
// Gives `dst` the bytes that the caller has computed from up to two registers.
void set_register(const char* api, Type type, Register& dst, const uint8_t* bytes, const Register* a,
                  const Register* b);

// Elements of `size` bytes that lie `ub_step` apart in UB, and `register_step` apart from the register's byte `first`.
// A mask is read where the elements lie in the register. Only a load or a scatter can leave gaps in UB.
struct Transfer {
    const char* api;
    Type type;
    uint16_t size, count;
    uint16_t first, register_step;
    uint32_t ub_step;
    uint16_t alignment;
    bool clears = true;  // whether a load sets the register's other bytes to zero
};
void load_register(const Transfer& transfer, Register& dst, uint32_t address, const Predicate* mask);
void store_register(const Transfer& transfer, uint32_t address, const Register& src, const Predicate* mask);
// Here each element's offset from the address, in units of `ub_step`, is in a lane of `indices`.
void gather_register(const Transfer& transfer, Register& dst, uint32_t address, const Register& indices,
                     Type index_type, const Predicate& mask);
void scatter_register(const Transfer& transfer, uint32_t address, const Register& src, const Register& indices,
                      Type index_type, const Predicate& mask);

// An unaligned store leaves the bytes after its last block boundary in a carry register, which is known by its address.
// They reach UB with the next store through that register, or with `flush_carry`.
void store_unaligned(const char* api, Type type, const void* carry, uint32_t address, const Register& src,
                     uint32_t bytes);
void flush_carry(const char* api, const void* carry, uint32_t address);

enum AccessKinds : uint8_t { kNoAccesses, kLoads, kStores, kLoadsAndStores };
void order_accesses(AccessKinds before, AccessKinds after);

// Squeeze counts bytes in the AR register. They are added to it by the store that follows.
struct SqueezeCounter {
    uint64_t total = 0, last = 0;
};
SqueezeCounter& squeeze_counter();
// Waits for the vector pipe, and returns the total.
uint64_t squeezed_bytes();

struct Triple {
    uint32_t x, y, z;
};
// These hold the numbers of the running thread.
extern __thread Triple threadIdx, blockDim, blockIdx, gridDim;

constexpr uint32_t kWarpThreads = 32, kMostThreads = 2048;

// Runs `body` once for each thread. A grid of no blocks stands for the launch's own.
void run_threads(Triple threads, Triple grid, void (*body)(const void*), const void* closure);
// Ends the launch if the running function has more threads than this.
void bound_threads(uint32_t most);
void sync_threads();
// Waits for the threads of the warp that come to the same call. Gives all their values, and returns a bit for each.
uint32_t exchange_in_warp(uint64_t value, uint64_t* values);
// Returns UB that all the threads share. The same key gives the same place.
void* shared_memory(const void* key, uint32_t bytes);

// Replaces an element of GM or UB in one step, and returns what it held. A sum of reals is rounded like other atomic
// additions.
using Combination = uint64_t (*)(uint64_t old, uint64_t operand, uint64_t compared);
uint64_t update_element(const char* api, Element element, Combination combine, uint64_t operand, uint64_t compared,
                        bool is_sum);

}  // namespace ascend_emu
#pragma GCC visibility pop
