// Registers: loads and stores
// Between UB and registers or masks. A pointer that is passed with POST_MODE_UPDATE moves on after the access.
#pragma once

#include "layouts.h"

namespace ascend_emu {

// Returns the address of an access with this offset, which either moves the pointer on or is added to it.
template <AscendC::Reg::PostLiteral post, typename T>
ASCEND_EMU_AT_CALLER inline uint32_t address_with(T*& pointer, int64_t bytes) {
    const uint32_t address = ub_address(pointer);
    if constexpr (post == AscendC::Reg::PostLiteral::POST_MODE_NORMAL) return address + bytes;
    advance(pointer, bytes);
    return address;
}

}  // namespace ascend_emu

namespace AscendC::Reg {

// The loops are given from the outermost in, each by its counter and its stride in elements.
template <typename T, typename... Outer>
AddrReg CreateAddrReg(uint16_t index, uint32_t stride, Outer... inner) {
    AddrReg made{0, static_cast<uint32_t>(stride * sizeof(T))};
    if constexpr (sizeof...(inner) > 0) made = CreateAddrReg<T>(inner...);
    made.bytes += index * stride * sizeof(T);
    return made;
}

#define ASCEND_EMU_FOR_REGISTER typename U, typename = ascend_emu::IfRegister<U>
#define ASCEND_EMU_ADDRESS(pointer) ascend_emu::ub_address(pointer)
#define ASCEND_EMU_MOVED(pointer, unit, count) ascend_emu::address_with<post>(pointer, int64_t{unit} * (count))

#define ASCEND_EMU_LOADS(api)                                                                                     \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, ASCEND_EMU_FOR_REGISTER>             \
    ASCEND_EMU_AT_CALLER inline void api(U& dst, T* src, AddrReg offset = {}) {                                   \
        ascend_emu::load_aligned<dist>(#api, dst, ASCEND_EMU_ADDRESS(src) + offset.bytes);                        \
    }                                                                                                             \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist = LoadDist::DIST_NORM,                    \
              ASCEND_EMU_FOR_REGISTER>                                                                            \
    ASCEND_EMU_AT_CALLER inline void api(U& dst, T*& src, int32_t stride) {                                       \
        ascend_emu::load_aligned<dist>(#api, dst, ASCEND_EMU_MOVED(src, sizeof(T), stride));                      \
    }                                                                                                             \
    template <typename T = DefaultType, LoadDist dist, ASCEND_EMU_FOR_REGISTER>                                   \
    void api(U& even, U& odd, T* src, AddrReg offset = {}) {                                                      \
        ascend_emu::load_aligned<dist>(#api, even, odd, ASCEND_EMU_ADDRESS(src) + offset.bytes);                  \
    }                                                                                                             \
    template <typename T = DefaultType, PostLiteral post, LoadDist dist, ASCEND_EMU_FOR_REGISTER>                 \
    void api(U& even, U& odd, T*& src, int32_t stride) {                                                          \
        ascend_emu::load_aligned<dist>(#api, even, odd, ASCEND_EMU_MOVED(src, sizeof(T), stride));                \
    }                                                                                                             \
    template <typename T = DefaultType, DataCopyMode, ASCEND_EMU_FOR_REGISTER>                                    \
    void api(U& dst, T* src, uint32_t blockStride, const MaskReg& mask) {                                         \
        ascend_emu::load_blocks(#api, dst, ASCEND_EMU_ADDRESS(src), blockStride, mask);                           \
    }                                                                                                             \
    template <typename T = DefaultType, DataCopyMode, PostLiteral post, ASCEND_EMU_FOR_REGISTER>                  \
    void api(U& dst, T*& src, uint32_t blockStride, uint32_t repeatStride, const MaskReg& mask) {                 \
        ascend_emu::load_blocks(#api, dst, ASCEND_EMU_MOVED(src, ONE_BLK_SIZE, repeatStride), blockStride, mask); \
    }                                                                                                             \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                    \
    void api(MaskReg& dst, T* src, AddrReg offset = {}) {                                                         \
        ascend_emu::load_mask(#api, dst, ASCEND_EMU_ADDRESS(src) + offset.bytes, dist);                           \
    }                                                                                                             \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                                  \
    void api(MaskReg& dst, T*& src, int32_t bytes) {                                                              \
        ascend_emu::load_mask(#api, dst, ASCEND_EMU_MOVED(src, 1, bytes), dist);                                  \
    }
ASCEND_EMU_LOADS(LoadAlign)
ASCEND_EMU_LOADS(DataCopy)
#undef ASCEND_EMU_LOADS

#define ASCEND_EMU_STORES(api)                                                                                     \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, ASCEND_EMU_FOR_REGISTER>            \
    ASCEND_EMU_AT_CALLER inline void api(T* dst, U& src, const MaskReg& mask) {                                    \
        ascend_emu::store_aligned<dist>(#api, ASCEND_EMU_ADDRESS(dst), src, mask);                                 \
    }                                                                                                              \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, ASCEND_EMU_FOR_REGISTER>            \
    ASCEND_EMU_AT_CALLER inline void api(T* dst, U& src, AddrReg offset, const MaskReg& mask) {                    \
        ascend_emu::store_aligned<dist>(#api, ASCEND_EMU_ADDRESS(dst) + offset.bytes, src, mask);                  \
    }                                                                                                              \
    template <typename T = DefaultType, PostLiteral post, StoreDist dist = StoreDist::DIST_NORM,                   \
              ASCEND_EMU_FOR_REGISTER>                                                                             \
    ASCEND_EMU_AT_CALLER inline void api(T*& dst, U& src, int32_t stride, const MaskReg& mask) {                   \
        ascend_emu::store_aligned<dist>(#api, ASCEND_EMU_MOVED(dst, sizeof(T), stride), src, mask);                \
    }                                                                                                              \
    template <typename T = DefaultType, StoreDist dist, ASCEND_EMU_FOR_REGISTER>                                   \
    void api(T* dst, U& a, U& b, const MaskReg&) {                                                                 \
        ascend_emu::store_aligned<dist>(#api, ASCEND_EMU_ADDRESS(dst), a, b);                                      \
    }                                                                                                              \
    template <typename T = DefaultType, StoreDist dist, ASCEND_EMU_FOR_REGISTER>                                   \
    void api(T* dst, U& a, U& b, AddrReg offset, const MaskReg&) {                                                 \
        ascend_emu::store_aligned<dist>(#api, ASCEND_EMU_ADDRESS(dst) + offset.bytes, a, b);                       \
    }                                                                                                              \
    template <typename T = DefaultType, DataCopyMode, ASCEND_EMU_FOR_REGISTER>                                     \
    void api(T* dst, U& src, uint32_t blockStride, const MaskReg& mask) {                                          \
        ascend_emu::store_blocks(#api, ASCEND_EMU_ADDRESS(dst), src, blockStride, mask);                           \
    }                                                                                                              \
    template <typename T = DefaultType, DataCopyMode, PostLiteral post, ASCEND_EMU_FOR_REGISTER>                   \
    void api(T*& dst, U& src, uint32_t blockStride, uint32_t repeatStride, const MaskReg& mask) {                  \
        ascend_emu::store_blocks(#api, ASCEND_EMU_MOVED(dst, ONE_BLK_SIZE, repeatStride), src, blockStride, mask); \
    }                                                                                                              \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                     \
    void api(T* dst, const MaskReg& src, AddrReg offset = {}) {                                                    \
        ascend_emu::store_mask(#api, ASCEND_EMU_ADDRESS(dst) + offset.bytes, src, dist);                           \
    }                                                                                                              \
    template <typename T, PostLiteral post, MaskDist dist = MaskDist::DIST_NORM>                                   \
    void api(T*& dst, const MaskReg& src, int32_t bytes) {                                                         \
        ascend_emu::store_mask(#api, ASCEND_EMU_MOVED(dst, 1, bytes), src, dist);                                  \
    }
ASCEND_EMU_STORES(StoreAlign)
ASCEND_EMU_STORES(DataCopy)
#undef ASCEND_EMU_STORES

#define ASCEND_EMU_UNALIGNED(Pre, Load, Store, Post)                                                                   \
    template <typename T>                                                                                              \
    void Pre(UnalignReg& carry, T* src, AddrReg offset = {}) {                                                         \
        ascend_emu::prime(carry, ASCEND_EMU_ADDRESS(src) + offset.bytes);                                              \
    }                                                                                                                  \
    template <typename T = DefaultType, ASCEND_EMU_FOR_REGISTER>                                                       \
    void Load(U& dst, UnalignReg& carry, T* src) {                                                                     \
        ascend_emu::load_unaligned(#Load, dst, carry, ASCEND_EMU_ADDRESS(src), VECTOR_REG_WIDTH);                      \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, ASCEND_EMU_FOR_REGISTER>     \
    void Load(U& dst, UnalignReg& carry, T*& src, uint32_t stride) {                                                   \
        ascend_emu::load_unaligned(#Load, dst, carry, ASCEND_EMU_ADDRESS(src), stride * sizeof(T));                    \
        if (post == PostLiteral::POST_MODE_UPDATE) src += stride;                                                      \
    }                                                                                                                  \
    template <typename T = DefaultType, ASCEND_EMU_FOR_REGISTER>                                                       \
    void Load(U& dst, UnalignReg& carry, T* src, AddrReg& offset, uint32_t stride) {                                   \
        ascend_emu::load_unaligned(#Load, dst, carry, ASCEND_EMU_ADDRESS(src) + offset.bytes, stride * sizeof(T));     \
        offset.bytes += stride * sizeof(T);                                                                            \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, ASCEND_EMU_FOR_REGISTER>     \
    void Store(T*& dst, U& src, UnalignReg& carry, uint32_t count) {                                                   \
        ascend_emu::store_through_carry(#Store, carry, ASCEND_EMU_ADDRESS(dst), src, count * sizeof(T));               \
        if (post == PostLiteral::POST_MODE_UPDATE) dst += count;                                                       \
    }                                                                                                                  \
    template <typename T, PostLiteral post = PostLiteral::POST_MODE_UPDATE>                                            \
    void Post(T*& dst, UnalignReg& carry, int32_t stride) {                                                            \
        ascend_emu::flush_carry(#Post, &carry, ASCEND_EMU_MOVED(dst, sizeof(T), stride));                              \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral = PostLiteral::POST_MODE_UPDATE, ASCEND_EMU_FOR_REGISTER>          \
    void Store(T* dst, U& src, UnalignReg& carry, AddrReg& offset) {                                                   \
        ascend_emu::store_through_carry(#Store, carry, ASCEND_EMU_ADDRESS(dst) + offset.bytes, src, offset.step);      \
        offset.bytes += offset.step;                                                                                   \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void Post(T* dst, UnalignReg& carry, AddrReg& offset) {                                                            \
        ascend_emu::flush_carry(#Post, &carry, ASCEND_EMU_ADDRESS(dst) + offset.bytes);                                \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral post = PostLiteral::POST_MODE_UPDATE, ASCEND_EMU_FOR_REGISTER>     \
    void Store(T* dst, U& src, UnalignReg& carry) {                                                                    \
        ascend_emu::store_squeezed(#Store, carry, ASCEND_EMU_ADDRESS(dst), src,                                        \
                                   post == PostLiteral::POST_MODE_UPDATE);                                             \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void Post(T* dst, UnalignReg& carry) {                                                                             \
        ascend_emu::flush_carry(#Post, &carry, ASCEND_EMU_ADDRESS(dst) + ascend_emu::squeeze_counter().total);         \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void Store(T*& dst, const MaskReg& src, UnalignReg& carry) {                                                       \
        ascend_emu::advance(dst,                                                                                       \
                            ascend_emu::store_mask_unaligned(#Store, carry, ASCEND_EMU_ADDRESS(dst), src, sizeof(T))); \
    }
ASCEND_EMU_UNALIGNED(LoadUnAlignPre, LoadUnAlign, StoreUnAlign, StoreUnAlignPost)
ASCEND_EMU_UNALIGNED(DataCopyUnAlignPre, DataCopyUnAlign, DataCopyUnAlign, DataCopyUnAlignPost)
#undef ASCEND_EMU_UNALIGNED

template <typename T = DefaultType, typename U>
void Load(U& dst, T* src) {
    UnalignReg carry;
    ascend_emu::prime(carry, ASCEND_EMU_ADDRESS(src));
    ascend_emu::load_unaligned("Load", dst, carry, ASCEND_EMU_ADDRESS(src), 0);
}
template <typename T = DefaultType, typename U>
void Store(T* dst, U& src, uint32_t count = VECTOR_REG_WIDTH / ascend_emu::lane_width<U>) {
    UnalignReg carry;
    ascend_emu::store_through_carry("Store", carry, ASCEND_EMU_ADDRESS(dst), src, count * sizeof(T));
    ascend_emu::flush_carry("Store", &carry, ASCEND_EMU_ADDRESS(dst + count));
}

// The indices of GatherB count bytes, and the others elements.
#define ASCEND_EMU_INDEXED(Gather, GatherB, Scatter)                                                   \
    template <typename T = DefaultType, typename U, typename S = DefaultType, typename D, typename I>  \
    void Gather(D& dst, U* base, I& indices, const MaskReg& mask) {                                    \
        ascend_emu::gather_elements(#Gather, dst, ASCEND_EMU_ADDRESS(base), sizeof(U), indices, mask); \
    }                                                                                                  \
    template <typename T = DefaultType, typename U, typename I>                                        \
    void GatherB(U& dst, T* base, I& indices, const MaskReg& mask) {                                   \
        ascend_emu::gather_blocks(#GatherB, dst, ASCEND_EMU_ADDRESS(base), indices, mask);             \
    }                                                                                                  \
    template <typename T = DefaultType, typename U = DefaultType, typename S, typename I>              \
    void Scatter(T* base, S& src, I& indices, const MaskReg& mask) {                                   \
        ascend_emu::scatter_elements(#Scatter, ASCEND_EMU_ADDRESS(base), src, indices, mask);          \
    }
ASCEND_EMU_INDEXED(Gather, GatherB, Scatter)
ASCEND_EMU_INDEXED(DataCopyGather, DataCopyGatherB, DataCopyScatter)
#undef ASCEND_EMU_INDEXED

#undef ASCEND_EMU_MOVED
#undef ASCEND_EMU_ADDRESS
#undef ASCEND_EMU_FOR_REGISTER

}  // namespace AscendC::Reg
