// Registers: types and functions
// Vector functions, registers, masks and the modes of their instructions.
#pragma once

#include "../basic/algorithms.h"
#include "../basic/reduce.h"
#include "../basic/system.h"
#include "calls.h"
#include "ways.h"

namespace AscendC {

constexpr uint32_t VECTOR_REG_WIDTH = ascend_emu::kRegisterBytes, VECTOR_REG_WIDTH_2XVL = 2 * VECTOR_REG_WIDTH;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }

enum class SpecialPurposeReg { AR };
template <SpecialPurposeReg = SpecialPurposeReg::AR>
int64_t GetSpr() {
    return ascend_emu::squeezed_bytes();
}
template <SpecialPurposeReg = SpecialPurposeReg::AR>
void ClearSpr() {
    const ascend_emu::FunctionScope scope("ClearSpr");
    ascend_emu::squeeze_counter() = {};
}

namespace Reg {

using ascend_emu::LoadDist, ascend_emu::MaskDist, ascend_emu::MaskPattern, ascend_emu::StoreDist;
using AscendC::ClearSpr, AscendC::GetSpr, AscendC::ReduceType;
using MaskReg = ascend_emu::Predicate;
using UnalignReg = ascend_emu::CarryRegister;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;
using AddrReg = ascend_emu::AddressRegister;

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
constexpr RegTrait RegTraitNumOne = {1}, RegTraitNumTwo = {2};

template <typename T, ASCEND_EMU_CONFIG(RegTrait) regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = ascend_emu::Vector<T>;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;

    RegTensor() {}
    operator RegType&() { return reg[0]; }

    RegType reg[REG_NUM];
};

template <typename R, ASCEND_EMU_CONFIG(RegTrait) other = RegTraitNumOne>
constexpr bool CheckRegTrait() {
    return R::REG_NUM == other.REG_NUM;
}

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class PairReduce { SUM };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
constexpr CastTrait castTrait = {};

#define ASCEND_EMU_SPECIFIC_MODE(name, ...)                  \
    struct name##SpecificMode {                              \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING;      \
        __VA_ARGS__ name##Algo algo = name##Algo::INTRINSIC; \
    };
ASCEND_EMU_SPECIFIC_MODE(Exp, )
ASCEND_EMU_SPECIFIC_MODE(Ln, )
ASCEND_EMU_SPECIFIC_MODE(Log, )
ASCEND_EMU_SPECIFIC_MODE(Log2, )
ASCEND_EMU_SPECIFIC_MODE(Log10, )
ASCEND_EMU_SPECIFIC_MODE(Div, bool precisionMode = false;)
ASCEND_EMU_SPECIFIC_MODE(Sqrt, bool precisionMode = false;)
#undef ASCEND_EMU_SPECIFIC_MODE

template <MemType from, MemType to>
void LocalMemBar() {
    constexpr ascend_emu::AccessKinds kKinds[] = {ascend_emu::kStores,         ascend_emu::kLoads,
                                                  ascend_emu::kNoAccesses,     ascend_emu::kNoAccesses,
                                                  ascend_emu::kLoadsAndStores, ascend_emu::kNoAccesses};
    ascend_emu::order_accesses(kKinds[static_cast<int>(from)], kKinds[static_cast<int>(to)]);
}

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC
