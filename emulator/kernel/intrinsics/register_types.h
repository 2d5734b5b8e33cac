// Intrinsics: registers and their modes
// On Ascend 950 a mode is an argument whose type says what it is.
#pragma once

#include "../registers/calls.h"
#include "../registers/ways.h"
#include "pointers.h"

constexpr uint32_t CCE_VL = ascend_emu::kRegisterBytes;
constexpr uint32_t ELE_CNT_B8 = CCE_VL, ELE_CNT_B16 = CCE_VL / 2, ELE_CNT_B32 = CCE_VL / 4;

using vector_bool = ascend_emu::Predicate;
using vector_align = ascend_emu::CarryRegister;
using vector_address = ascend_emu::AddressRegister;
using vector_u8 = ascend_emu::Vector<uint8_t>;
using vector_s8 = ascend_emu::Vector<int8_t>;
using vector_u16 = ascend_emu::Vector<uint16_t>;
using vector_s16 = ascend_emu::Vector<int16_t>;
using vector_u32 = ascend_emu::Vector<uint32_t>;
using vector_s32 = ascend_emu::Vector<int32_t>;
using vector_u64 = ascend_emu::Vector<uint64_t>;
using vector_s64 = ascend_emu::Vector<int64_t>;
using vector_f16 = ascend_emu::Vector<half>;
using vector_bf16 = ascend_emu::Vector<bfloat16_t>;
using vector_f32 = ascend_emu::Vector<float>;
using vector_f8e4m3 = ascend_emu::Vector<float8_e4m3_t>;
using vector_f8e5m2 = ascend_emu::Vector<float8_e5m2_t>;
using vector_f8e8m0 = ascend_emu::Vector<float8_e8m0_t>;
using vector_hif8 = ascend_emu::Vector<hifloat8_t>;
using vector_f4e2m1x2 = ascend_emu::Vector<float4_e2m1x2_t>;
using vector_f4e1m2x2 = ascend_emu::Vector<float4_e1m2x2_t>;
using vector_s4x2 = ascend_emu::Vector<ascend_emu::Int4>;

// These two have the numbers of ascend_emu::LoadDist and StoreDist, and then those that only masks have.
// clang-format off
enum class Dist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_BDINTLV, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPK_B8, DIST_UNPK_B16, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
    DIST_UNPK_B32, DIST_DINTLV_B32, DIST_UNPK4_B8, DIST_US = 32, DIST_DS, DIST_PK
};
enum class DistVST {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_ONEPT_B8, DIST_ONEPT_B16, DIST_ONEPT_B32, DIST_PK_B16,
    DIST_PK_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_PK_B64, DIST_INTLV_B32, DIST_PK4_B32
};
// clang-format on
enum class ROUND { R, A, F, C, Z, O, H };
enum class Spr { SPR_AR = 74 };

namespace ascend_emu {

template <auto value>
using Tag = std::integral_constant<decltype(value), value>;

enum class Inactive { Unknown, Merged, Zeroed };
enum class Part : uint8_t { First, Second, Third, Fourth };
enum class End { Low, High };
enum class Direction { Rising, Falling };
enum class Counting { Off, On };
struct PostUpdate {};

struct Barrier {
    AccessKinds before, after;
};

template <typename Wanted, typename... Tags>
constexpr bool has_tag = (std::is_same_v<std::decay_t<Tags>, Wanted> || ...);

template <typename Value, typename Other>
constexpr Value value_of(Value otherwise, Other) {
    return otherwise;
}

template <typename Value, Value value>
constexpr Value value_of(Value, std::integral_constant<Value, value>) {
    return value;
}

// Returns what the tag of this kind says.
template <typename Value, typename... Tags>
constexpr Value tagged(Value otherwise, Tags... tags) {
    ((otherwise = value_of(otherwise, tags)), ...);
    return otherwise;
}

template <typename... Tags>
constexpr bool merges_by = has_tag<Tag<Inactive::Merged>, Tags...>;

}  // namespace ascend_emu

namespace __cce_simd {
using RoundRType = ascend_emu::Tag<ROUND::R>;
using RoundAType = ascend_emu::Tag<ROUND::A>;
using RoundFType = ascend_emu::Tag<ROUND::F>;
using RoundCType = ascend_emu::Tag<ROUND::C>;
using RoundZType = ascend_emu::Tag<ROUND::Z>;
using RoundOType = ascend_emu::Tag<ROUND::O>;
using RoundHType = ascend_emu::Tag<ROUND::H>;
}  // namespace __cce_simd
using namespace __cce_simd;

#define ASCEND_EMU_TAG(name, value) constexpr ascend_emu::Tag<value> name{};
#define ASCEND_EMU_EACH(MAKE, a, b, c, d) MAKE(a) MAKE(b) MAKE(c) MAKE(d)
#define ASCEND_EMU_LOAD(name) ASCEND_EMU_TAG(name, Dist::DIST_##name)
#define ASCEND_EMU_STORE(name) ASCEND_EMU_TAG(name, DistVST::DIST_##name)
#define ASCEND_EMU_ROUND(letter) ASCEND_EMU_TAG(ROUND_##letter, ROUND::letter)
#define ASCEND_EMU_PATTERN(name) ASCEND_EMU_TAG(PAT_##name, ascend_emu::MaskPattern::name)
// clang-format off
ASCEND_EMU_EACH(ASCEND_EMU_LOAD, NORM, BRC_B8, BRC_B16, BRC_B32)
ASCEND_EMU_EACH(ASCEND_EMU_LOAD, US_B8, US_B16, DS_B8, DS_B16)
ASCEND_EMU_EACH(ASCEND_EMU_LOAD, BDINTLV, DINTLV_B8, DINTLV_B16, DINTLV_B32)
ASCEND_EMU_EACH(ASCEND_EMU_LOAD, UNPK_B8, UNPK_B16, UNPK_B32, UNPK4_B8)
ASCEND_EMU_EACH(ASCEND_EMU_LOAD, BLK, E2B_B16, E2B_B32, US)
ASCEND_EMU_LOAD(DS) ASCEND_EMU_LOAD(PK)
ASCEND_EMU_EACH(ASCEND_EMU_STORE, NORM_B8, NORM_B16, NORM_B32, ONEPT_B8)
ASCEND_EMU_EACH(ASCEND_EMU_STORE, ONEPT_B16, ONEPT_B32, PK_B16, PK_B32)
ASCEND_EMU_EACH(ASCEND_EMU_STORE, PK_B64, INTLV_B8, INTLV_B16, INTLV_B32)
ASCEND_EMU_STORE(PK4_B32)
ASCEND_EMU_EACH(ASCEND_EMU_ROUND, R, A, F, C)
ASCEND_EMU_ROUND(Z) ASCEND_EMU_ROUND(O) ASCEND_EMU_ROUND(H)
ASCEND_EMU_EACH(ASCEND_EMU_PATTERN, ALL, ALLF, VL1, VL2)
ASCEND_EMU_EACH(ASCEND_EMU_PATTERN, VL3, VL4, VL8, VL16)
ASCEND_EMU_EACH(ASCEND_EMU_PATTERN, VL32, VL64, VL128, M3)
ASCEND_EMU_PATTERN(M4) ASCEND_EMU_PATTERN(H) ASCEND_EMU_PATTERN(Q)
ASCEND_EMU_TAG(MODE_UNKNOWN, ascend_emu::Inactive::Unknown)
ASCEND_EMU_TAG(MODE_MERGING, ascend_emu::Inactive::Merged)
ASCEND_EMU_TAG(MODE_ZEROING, ascend_emu::Inactive::Zeroed)
ASCEND_EMU_TAG(MODE_NO_STORED, ascend_emu::Counting::Off)
ASCEND_EMU_TAG(MODE_STORED, ascend_emu::Counting::On)
ASCEND_EMU_TAG(RS_DISABLE, ascend_emu::Saturation::Off)
ASCEND_EMU_TAG(RS_ENABLE, ascend_emu::Saturation::On)
ASCEND_EMU_TAG(PART_EVEN, ascend_emu::Part::First)
ASCEND_EMU_TAG(PART_ODD, ascend_emu::Part::Second)
ASCEND_EMU_TAG(PART_P0, ascend_emu::Part::First)
ASCEND_EMU_TAG(PART_P1, ascend_emu::Part::Second)
ASCEND_EMU_TAG(PART_P2, ascend_emu::Part::Third)
ASCEND_EMU_TAG(PART_P3, ascend_emu::Part::Fourth)
ASCEND_EMU_TAG(Bin_N0, ascend_emu::Part::First)
ASCEND_EMU_TAG(Bin_N1, ascend_emu::Part::Second)
ASCEND_EMU_TAG(LOWER, ascend_emu::End::Low)
ASCEND_EMU_TAG(HIGHER, ascend_emu::End::High)
ASCEND_EMU_TAG(POS_LOWEST, ascend_emu::End::Low)
ASCEND_EMU_TAG(POS_HIGHEST, ascend_emu::End::High)
ASCEND_EMU_TAG(INC_ORDER, ascend_emu::Direction::Rising)
ASCEND_EMU_TAG(DEC_ORDER, ascend_emu::Direction::Falling)
ASCEND_EMU_TAG(SPR_AR, Spr::SPR_AR)
#undef ASCEND_EMU_PATTERN
#undef ASCEND_EMU_ROUND
#undef ASCEND_EMU_STORE
#undef ASCEND_EMU_LOAD
#undef ASCEND_EMU_EACH
#undef ASCEND_EMU_TAG

constexpr ascend_emu::PostUpdate POST_UPDATE{};
// clang-format on

constexpr ascend_emu::Barrier VV_ALL{ascend_emu::kLoadsAndStores, ascend_emu::kLoadsAndStores},
    VST_VLD{ascend_emu::kStores, ascend_emu::kLoads}, VLD_VST{ascend_emu::kLoads, ascend_emu::kStores},
    VST_VST{ascend_emu::kStores, ascend_emu::kStores};
// These order the scalar accesses within a function, which the emulator keeps in order anyway.
constexpr ascend_emu::Barrier VS_ALL{}, VST_LD{}, VLD_ST{}, VST_ST{}, SV_ALL{}, ST_VLD{}, LD_VST{}, ST_VST{};

inline void mem_bar(ascend_emu::Barrier barrier) { ascend_emu::order_accesses(barrier.before, barrier.after); }
