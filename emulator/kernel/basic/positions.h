// Positions
// The logical places of tensors, and the memories behind them.
#pragma once

#include "ascend_emu/builtins.h"

namespace AscendC {

// clang-format off
enum class TPosition : int32_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, SPM, TSCM, C2PIPE2GM, C2PIPE2LOCAL, MAX,
    LCM = VECCALC, SHM = SPM
};
// clang-format on
using QuePosition = TPosition;
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

constexpr Hardware GetPhyType(TPosition position) {
    switch (position) {
        case TPosition::GM:
        case TPosition::CO2: return Hardware::GM;
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::SPM:
        case TPosition::TSCM: return Hardware::L1;
        case TPosition::A2: return Hardware::L0A;
        case TPosition::B2: return Hardware::L0B;
        case TPosition::CO1: return Hardware::L0C;
        case TPosition::C2: return Hardware::BIAS;
        case TPosition::C2PIPE2GM: return Hardware::FIXBUF;
        default: return Hardware::UB;
    }
}

}  // namespace AscendC

namespace ascend_emu {

// The tensors that our own calls keep in hidden memory have this position.
constexpr auto kHiddenPosition = static_cast<AscendC::TPosition>(static_cast<int>(AscendC::TPosition::MAX) + 1);

constexpr Space space_of(AscendC::Hardware memory) {
    constexpr Space kSpaces[] = {Space::GM,  Space::UB,  Space::L1,   Space::L0A,
                                 Space::L0B, Space::L0C, Space::Bias, Space::Quant};
    return kSpaces[static_cast<int>(memory)];
}

// A local tensor with a position in GM, or with none, is taken to be in UB.
constexpr Space local_space_of(AscendC::TPosition position) {
    if (position == kHiddenPosition) return Space::Hidden;
    const Space space = space_of(AscendC::GetPhyType(position));
    return space == Space::GM ? Space::UB : space;
}

struct SpacesByPosition {
    constexpr SpacesByPosition() : spaces() {
        for (int position = 0; position <= UINT8_MAX; ++position)
            spaces[position] = local_space_of(static_cast<AscendC::TPosition>(position));
    }

    Space spaces[UINT8_MAX + 1];
};
constexpr SpacesByPosition kSpacesByPosition;

// Every access of a tensor asks for this, so it is looked up.
__attribute__((always_inline)) constexpr Space local_space_at(uint8_t position) {
    return kSpacesByPosition.spaces[position];
}

constexpr AscendC::TPosition position_in(Space space) {
    using AscendC::TPosition;
    constexpr TPosition kPositions[] = {TPosition::VECCALC,   TPosition::A1,   TPosition::A2,
                                        TPosition::B2,        TPosition::CO1,  TPosition::C2,
                                        TPosition::C2PIPE2GM, kHiddenPosition, TPosition::GM};
    return kPositions[static_cast<int>(space)];
}

// A core's memories lie one after another, in the order of their spaces. Any other pointer is into GM.
template <typename T>
Element element_behind(const T* pointer) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    const auto start_of = [](int space) { return reinterpret_cast<uint64_t>(base_of(static_cast<Space>(space))); };
    if (address - start_of(0) >= kCoreMemoryBytes) return {address, type_of<T>, Space::GM};
    int space = static_cast<int>(Space::Quant);
    while (address < start_of(space)) --space;
    return {address - start_of(space), type_of<T>, static_cast<Space>(space)};
}

}  // namespace ascend_emu
