// Core and system
// Core identity, kernel types, the workspace, the scalar cache and small utilities.
#pragma once

#include "lanes.h"

enum KernelMetaType {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
};

namespace ascend_emu {
constexpr CoreMix mix_of(KernelMetaType type) {
    constexpr CoreMix kMixes[] = {CoreMix::VectorOnly,   CoreMix::CubeOnly, CoreMix::VectorWithSync,
                                  CoreMix::CubeWithSync, CoreMix::OneToOne, CoreMix::OneToTwo};
    return kMixes[type];
}

template <typename T>
constexpr bool whole_number = one_of<T, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>;
}  // namespace ascend_emu

#define KERNEL_TASK_TYPE_DEFAULT(type) ascend_emu::declare_mix(ascend_emu::mix_of(type))
#define KERNEL_TASK_TYPE(key, type) \
    (ascend_emu::is_tiling_key(key) ? ascend_emu::declare_mix(ascend_emu::mix_of(type), true) : void())
#define ASCEND_IS_AIV constexpr(!ascend_emu::kOnCube)
#define ASCEND_IS_AIC constexpr(ascend_emu::kOnCube)
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
// Compiled out of device builds.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)

namespace AscendC {

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr uint16_t ONE_BLK_SIZE = ascend_emu::kBlockBytes;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = ascend_emu::kRepeatBytes;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr int32_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr int32_t MAX_REPEAT_TIMES = 255;
constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr int32_t K_MAX_DIM = 8;
constexpr uint32_t TOTAL_UB_SIZE = ascend_emu::kUbBytes;

inline int64_t GetBlockIdx() { return ascend_emu::block_index(); }
inline int64_t GetBlockNum() { return ascend_emu::block_count(); }
inline int64_t GetSubBlockNum() { return ascend_emu::cores_per_block(); }
inline int64_t GetSubBlockIdx() { return GetBlockIdx() % GetSubBlockNum(); }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

inline void SetSysWorkspaceForce(GM_ADDR workspace) {
    if (!ascend_emu::system_workspace()) ascend_emu::note_unprepared_workspace();
    ascend_emu::system_workspace() = workspace;
}
inline void SetSysWorkspace(GM_ADDR workspace) {
    if (!ascend_emu::system_workspace()) SetSysWorkspaceForce(workspace);
}
// The device ignores the argument, even if nothing has set the system workspace.
inline GM_ADDR GetUserWorkspace(GM_ADDR) {
    const auto system = reinterpret_cast<uint64_t>(ascend_emu::system_workspace());
    return reinterpret_cast<GM_ADDR>(system + ascend_emu::kSystemWorkspaceBytes);
}

// This only fetches instructions ahead of time.
inline void ICachePreLoad(int64_t) {}

inline void InitSocState() {
    SetMaskNorm();
    ResetMask();
    ascend_emu::configure(ascend_emu::Setting::AtomicMode, 0);
}

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine extent, DcciDst target = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor) {
    if (target == DcciDst::CACHELINE_ALL || target == DcciDst::CACHELINE_OUT)
        ascend_emu::clean_cache(tensor.operand().address, extent == CacheLine::ENTIRE_DATA_CACHE);
}
// The scalar unit reaches UB without a cache.
template <typename T, CacheLine extent, DcciDst target>
void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}

template <typename T>
ASCEND_EMU_AT_CALLER inline T ReadGmByPassDCache(T* address) {
    ASCEND_EMU_REQUIRE(ReadGmByPassDCache, whole_number, std::remove_cv_t<T>);
    return ascend_emu::bits_as<std::remove_cv_t<T>>(ascend_emu::load_uncached(
        {reinterpret_cast<uint64_t>(address), ascend_emu::type_of<T>, ascend_emu::Space::GM}));
}
template <typename T>
ASCEND_EMU_AT_CALLER inline void WriteGmByPassDCache(T* address, T value) {
    ASCEND_EMU_REQUIRE(WriteGmByPassDCache, whole_number, T);
    ascend_emu::store_uncached({reinterpret_cast<uint64_t>(address), ascend_emu::type_of<T>, ascend_emu::Space::GM},
                               ascend_emu::bits_of(value));
}

// Counts the core's own readings, and no time: it rises, and every run of a kernel sees the same values.
inline int64_t GetSystemCycle() { return ascend_emu::next_cycle(); }

struct AscendCUtils {
    static int32_t GetBitSize(int32_t bytes) { return bytes * 8; }
    static int32_t GetC0Size() { return ONE_BLK_SIZE; }
    static int32_t GetC0Count(int32_t elementBytes) { return ONE_BLK_SIZE / elementBytes; }
    static int32_t GetDefaultBlockNum() { return DEFAULT_BLK_NUM; }
    static int64_t GetRsvdCnt() { return ascend_emu::read_register<int64_t>(ascend_emu::kKeptRegister); }
    template <typename T, bool isSetMask = true, typename... Mask>
    static void SetMask(Mask... mask) {
        if (isSetMask) SetVectorMask<T>(mask...);
    }
    template <typename T>
    static void SetMaskCount() {
        set_mask_count();
    }
    template <typename T>
    static void SetMaskNorm() {
        set_mask_norm();
    }
    static void ResetMask() { AscendC::ResetMask(); }
    static void SetOverflow(uint64_t toInfinity) {
        ascend_emu::configure(ascend_emu::Setting::SaturateFloats, !toInfinity);
    }
};

template <typename A, typename B>
struct IsSameType : std::is_same<A, B> {};
template <typename T>
struct SizeOfBits : std::integral_constant<uint32_t, std::is_same_v<T, int4b_t> ? 4 : sizeof(T) * 8> {};
template <bool condition, typename A, typename B>
struct Conditional : std::conditional<condition, A, B> {};

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }
inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }
template <int bit>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit ? value : ~value) - 1;
}
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<bit>(value);
}
template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<bit>(value);
}

// This tells the toolkit's own memory check of a buffer. Ours knows every buffer already.
template <typename T>
void OOMCheckAddrRange(T*, uint64_t) {}
// This restrains only the compiler.
inline void Barrier() {}

}  // namespace AscendC

constexpr uint64_t sbitset0(uint64_t value, int64_t bit) { return value & ~(uint64_t{1} << (bit & 63)); }
constexpr uint64_t sbitset1(uint64_t value, int64_t bit) { return value | uint64_t{1} << (bit & 63); }
inline void icache_preload(int64_t) {}
// These are templates so that a kernel's own functions of the same names go first.
template <typename = void>
int64_t clz(uint64_t value) {
    return AscendC::CountLeadingZero(value);
}
template <typename = void>
int64_t bcnt0(uint64_t value) {
    return AscendC::GetBitCount<0>(value);
}
template <typename = void>
int64_t bcnt1(uint64_t value) {
    return AscendC::GetBitCount<1>(value);
}
template <typename = void>
int64_t sff0(uint64_t value) {
    return AscendC::GetSFFValue<0>(value);
}
template <typename = void>
int64_t sff1(uint64_t value) {
    return AscendC::GetSFFValue<1>(value);
}

constexpr int32_t g_coreType = ascend_emu::kOnCube ? AscendC::AIC : AscendC::AIV;
inline GM_ADDR GetSysWorkSpacePtr() { return ascend_emu::system_workspace(); }

namespace AscendC {
using ::GetSysWorkSpacePtr;
}
