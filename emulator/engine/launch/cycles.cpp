#include "cycles.h"

#include <unwind.h>

#include "../core/core.h"
#include "../memory/hashing.h"

namespace ascend_emu {
namespace {

#if defined(__x86_64__)
// These are the numbers that DWARF gives to the registers which outlive a call.
constexpr int kKeptRegisters[] = {3, 6, 12, 13, 14, 15};
// A function may keep data this far below its stack pointer.
constexpr uint64_t kRedZoneBytes = 128;

uint64_t hash_registers(const ucontext_t& context) {
    const mcontext_t& machine = context.uc_mcontext;
    const uint64_t integers = hash_words(machine.gregs, &machine.gregs[REG_RIP + 1]);
    return hash_words(std::begin(machine.fpregs->_xmm), std::end(machine.fpregs->_xmm), integers);
}
#else
constexpr int kKeptRegisters[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79};
constexpr uint64_t kRedZoneBytes = 0;

// Linux puts the vector registers first in the reserved area.
uint64_t hash_registers(const ucontext_t& context) {
    constexpr size_t kVectorRecordBytes = 528;
    const mcontext_t& machine = context.uc_mcontext;
    return hash_words(machine.__reserved, machine.__reserved + kVectorRecordBytes,
                      hash_words(machine.regs, &machine.pstate));
}
#endif

// A counter that the callee advances has one value at the end of one call and at the start of the next, but in no
// third.
constexpr int kSightingsOfAnOuterFrame = 3;

struct Frame {
    uint64_t registers, stack_pointer;
};

// Returns the frames of the kernel's own code, innermost first.
std::vector<Frame> frames_within(const CodeRange& code) {
    struct Walk {
        const CodeRange& code;
        std::vector<Frame> frames;
    } walk{code, {}};
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* data) {
            Walk& found = *static_cast<Walk*>(data);
            uint64_t registers = _Unwind_GetIP(context);
            if (!found.code.contains(registers)) return found.frames.empty() ? _URC_NO_REASON : _URC_END_OF_STACK;
            for (const int number : kKeptRegisters) registers = hash_word(registers, _Unwind_GetGR(context, number));
            found.frames.push_back({registers, _Unwind_GetCFA(context)});
            return _URC_NO_REASON;
        },
        &walk);
    return walk.frames;
}

const uint8_t* bytes_at(uint64_t address) { return reinterpret_cast<const uint8_t*>(address); }

}  // namespace

void CycleFinder::sample(const Core& core, const CodeRange& code, const ucontext_t* interrupted) {
    ++samples_;
    if (has_come_round_) return;
    const LocalMemory& ub = core.memories[Space::UB];
    uint64_t data = hash_words(ub.at(0), ub.at(ub.size()), core.scalars.last_stored());
    data = hash_words(bytes_at(code.variables), bytes_at(code.variables_end), hash_word(data, core.cycle_readings));

    const std::vector<Frame> frames = frames_within(code);
    latest_.resize(frames.size());
    for (size_t depth = 0; depth < frames.size(); ++depth) {
        const bool is_innermost = depth + 1 == frames.size();
        Frame frame = frames[frames.size() - 1 - depth];
        if (is_innermost && interrupted) frame = {hash_registers(*interrupted), frame.stack_pointer - kRedZoneBytes};
        const uint64_t top = (frame.stack_pointer | (kCoreMemoryBytes - 1)) + 1;
        const uint64_t place = hash_words(bytes_at(frame.stack_pointer), bytes_at(top), frame.registers);
        // While one call is under way, all this may come round and the callee's own counters go on.
        const bool is_another_call = std::exchange(latest_[depth], frame.registers) != frame.registers;
        if (is_another_call || is_innermost)
            has_come_round_ |= ++sightings_[hash_word(place, data)] >= (is_innermost ? 2 : kSightingsOfAnOuterFrame);
    }
}

}  // namespace ascend_emu
