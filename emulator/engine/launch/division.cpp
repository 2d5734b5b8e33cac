#include "division.h"

#include <cstdint>

namespace ascend_emu {

#if defined(__x86_64__)
namespace {

// Counts the ModRM byte, and the SIB byte and the displacement that it calls for.
int operand_bytes(const uint8_t* operand) {
    const int mode = operand[0] >> 6, base = operand[0] & 7;
    if (mode == 3) return 1;
    const bool has_sib = base == 4, is_absolute = mode == 0 && (has_sib ? operand[1] & 7 : base) == 5;
    return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

}  // namespace

bool finish_division(mcontext_t& machine, bool other_result) {
    constexpr uint8_t kShortOperands = 0x66, kRex = 0x40, kRexWide = 0x48, kOfBytes = 0xf6, kOfWords = 0xf7;
    const auto* code = reinterpret_cast<const uint8_t*>(machine.gregs[REG_RIP]);
    uint64_t mask = UINT32_MAX;
    if (*code == kShortOperands) mask = UINT16_MAX, ++code;
    if ((*code & kRexWide) == kRexWide && (*code & 0xf0) == kRex) mask = UINT64_MAX;
    if ((*code & 0xf0) == kRex) ++code;
    if (*code != kOfBytes && *code != kOfWords) return false;

    if (*code == kOfBytes) mask = UINT8_MAX;
    const uint64_t quotient = other_result ? mask : 0, remainder = other_result ? 0 : machine.gregs[REG_RAX] & mask;
    if (*code == kOfBytes) {
        machine.gregs[REG_RAX] = remainder << 8 | quotient;
    } else {
        machine.gregs[REG_RAX] = quotient;
        machine.gregs[REG_RDX] = remainder;
    }
    machine.gregs[REG_RIP] = reinterpret_cast<greg_t>(code + 1 + operand_bytes(code + 1));
    return true;
}
#else
bool finish_division(mcontext_t&, bool) { return false; }
#endif

}  // namespace ascend_emu
