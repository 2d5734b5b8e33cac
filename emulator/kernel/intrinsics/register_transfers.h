// Intrinsics: between UB and registers
// An offset counts elements, and for a mask bytes. With POST_UPDATE it is added to the pointer afterwards.
#pragma once

#include "register_types.h"

namespace ascend_emu {

template <typename Pointer, typename... Tags>
__attribute__((always_inline)) inline uint32_t offset_address(Pointer& pointer, int64_t bytes, Tags...) {
    const uint32_t address = ub_address(pointer);
    if constexpr (!has_tag<PostUpdate, Tags...>) {
        return address + bytes;
    } else {
        advance(pointer, bytes);
        return address;
    }
}

template <typename Pointer>
constexpr int64_t kPointeeBytes = sizeof(*std::declval<Pointer>());

template <typename Pointer>
constexpr int64_t offset_bytes(int64_t elements) {
    return elements * kPointeeBytes<Pointer>;
}

template <typename Pointer>
constexpr int64_t offset_bytes(AddressRegister offset) {
    return offset.bytes;
}

constexpr MaskDist mask_dist(Dist dist) {
    return dist == Dist::DIST_NORM ? MaskDist::DIST_NORM
           : dist == Dist::DIST_DS ? MaskDist::DIST_DS
                                   : MaskDist::DIST_US;
}

}  // namespace ascend_emu

#define ASCEND_EMU_ON(...)                                                                                   \
    template <typename R, typename P, __VA_ARGS__ typename... Tags,                                          \
              typename = std::enable_if_t<ascend_emu::is_register<R> && std::is_pointer_v<std::decay_t<P>>>> \
    ASCEND_EMU_AT_CALLER inline void
#define ASCEND_EMU_ADDRESS ascend_emu::offset_address(pointer, ascend_emu::offset_bytes<P>(offset), tags...)

#define ASCEND_EMU_ALIGNED(load, store, Offset)                                                                     \
    ASCEND_EMU_ON(Dist dist, )                                                                                      \
    load(R& dst, P&& pointer, Offset offset, std::integral_constant<Dist, dist>, Tags... tags) {                    \
        ascend_emu::load_aligned<static_cast<ascend_emu::LoadDist>(dist)>(#load, dst, ASCEND_EMU_ADDRESS);          \
    }                                                                                                               \
    ASCEND_EMU_ON(Dist dist, )                                                                                      \
    load(R& even, R& odd, P&& pointer, Offset offset, std::integral_constant<Dist, dist>, Tags... tags) {           \
        ascend_emu::load_aligned<static_cast<ascend_emu::LoadDist>(dist)>(#load, even, odd, ASCEND_EMU_ADDRESS);    \
    }                                                                                                               \
    ASCEND_EMU_ON(DistVST dist, )                                                                                   \
    store(const R& src, P&& pointer, Offset offset, std::integral_constant<DistVST, dist>, const vector_bool& mask, \
          Tags... tags) {                                                                                           \
        ascend_emu::store_aligned<static_cast<ascend_emu::StoreDist>(dist)>(#store, ASCEND_EMU_ADDRESS, src, mask); \
    }                                                                                                               \
    ASCEND_EMU_ON(DistVST dist, )                                                                                   \
    store(const R& a, const R& b, P&& pointer, Offset offset, std::integral_constant<DistVST, dist>,                \
          const vector_bool&, Tags... tags) {                                                                       \
        ascend_emu::store_aligned<static_cast<ascend_emu::StoreDist>(dist)>(#store, ASCEND_EMU_ADDRESS, a, b);      \
    }
ASCEND_EMU_ALIGNED(vlds, vsts, int32_t)
ASCEND_EMU_ALIGNED(vld, vst, vector_address)
#undef ASCEND_EMU_ALIGNED

// `strides` has that of the blocks in its upper half, and that of the repeats in its lower.
ASCEND_EMU_ON() vsldb(R& dst, P&& pointer, uint32_t strides, const vector_bool& mask, Tags... tags) {
    using namespace ascend_emu;
    load_blocks("vsldb", dst, offset_address(pointer, static_cast<int16_t>(strides) * int64_t{kBlockBytes}, tags...),
                strides >> 16, mask);
}

ASCEND_EMU_ON() vsstb(const R& src, P&& pointer, uint32_t strides, const vector_bool& mask, Tags... tags) {
    using namespace ascend_emu;
    store_blocks("vsstb", offset_address(pointer, static_cast<int16_t>(strides) * int64_t{kBlockBytes}, tags...), src,
                 strides >> 16, mask);
}

#define ASCEND_EMU_GATHER(name)                                                                              \
    ASCEND_EMU_ON(typename I, ) name(R& dst, P base, const I& indices, const vector_bool& mask) {            \
        ascend_emu::gather_elements(#name, dst, ascend_emu::ub_address(base), sizeof(*base), indices, mask); \
    }
ASCEND_EMU_GATHER(vgather2)
ASCEND_EMU_GATHER(vgather2_bc)
#undef ASCEND_EMU_GATHER

ASCEND_EMU_ON(typename I, ) vgatherb(R& dst, P base, const I& indices, const vector_bool& mask) {
    ascend_emu::gather_blocks("vgatherb", dst, ascend_emu::ub_address(base), indices, mask);
}

ASCEND_EMU_ON(typename I, ) vscatter(const R& src, P base, const I& indices, const vector_bool& mask) {
    ascend_emu::scatter_elements("vscatter", ascend_emu::ub_address(base), src, indices, mask);
}

template <typename T>
void vldas(vector_align& carry, T* pointer) {
    ascend_emu::prime(carry, ascend_emu::ub_address(pointer));
}

ASCEND_EMU_ON()
vldus(R& dst, vector_align& carry, P&& pointer,
      uint32_t offset = ascend_emu::kRegisterBytes / ascend_emu::kPointeeBytes<P>, Tags... tags) {
    using namespace ascend_emu;
    load_unaligned("vldus", dst, carry, ub_address(pointer), offset_bytes<P>(offset));
    ASCEND_EMU_ADDRESS;
}

ASCEND_EMU_ON() vstus(vector_align& carry, uint32_t offset, const R& src, P&& pointer, Tags... tags) {
    using namespace ascend_emu;
    store_through_carry("vstus", carry, ub_address(pointer), src, offset_bytes<P>(offset));
    ASCEND_EMU_ADDRESS;
}

template <typename P, typename... Tags>
void vstas(vector_align& carry, P&& pointer, int32_t offset, Tags... tags) {
    ascend_emu::flush_carry("vstas", &carry, ASCEND_EMU_ADDRESS);
}

ASCEND_EMU_ON() vstur(vector_align& carry, const R& src, P pointer, Tags...) {
    using namespace ascend_emu;
    store_squeezed("vstur", carry, ub_address(pointer), src, has_tag<PostUpdate, Tags...>);
}

template <typename T>
void vstar(vector_align& carry, T* pointer) {
    ascend_emu::flush_carry("vstar", &carry, ascend_emu::ub_address(pointer) + ascend_emu::squeeze_counter().total);
}
#undef ASCEND_EMU_ADDRESS
#undef ASCEND_EMU_ON

template <typename P, typename... Tags>
void plds(vector_bool& dst, P&& pointer, int32_t bytes, Dist dist, Tags... tags) {
    ascend_emu::load_mask("plds", dst, ascend_emu::offset_address(pointer, bytes, tags...),
                          ascend_emu::mask_dist(dist));
}

template <typename P, typename... Tags>
void psts(const vector_bool& src, P&& pointer, int32_t bytes, Dist dist, Tags... tags) {
    ascend_emu::store_mask("psts", ascend_emu::offset_address(pointer, bytes, tags...), src,
                           ascend_emu::mask_dist(dist));
}

template <typename T>
void pstu(vector_align& carry, const vector_bool& src, T*& pointer) {
    using namespace ascend_emu;
    advance(pointer, store_mask_unaligned("pstu", carry, ub_address(pointer), src, sizeof(T)));
}

template <typename Register>
void sprclr(Register) {
    const ascend_emu::FunctionScope scope("sprclr");
    ascend_emu::squeeze_counter() = {};
}

template <typename T>
void sprsts(Spr, T* pointer, int32_t bytes) {
    using namespace ascend_emu;
    vector_u32 total;
    fill_register("sprsts", total, squeeze_counter().total, nullptr);
    store_aligned<StoreDist::DIST_FIRST_ELEMENT_B32>("sprsts", ub_address(pointer) + bytes, total, Predicate{});
}

inline int64_t get_ar() { return ascend_emu::squeezed_bytes(); }
