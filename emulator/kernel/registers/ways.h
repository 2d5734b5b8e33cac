// The ways between UB and registers, which the register API and the intrinsics share.
#pragma once

#include "predicates.h"

namespace ascend_emu {

// These three have the device's numbers.
// clang-format off
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_BDINTLV, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_BLK, DIST_E2B_B16,
    DIST_E2B_B32, DIST_UNPACK_B32, DIST_DINTLV_B32, DIST_UNPACK4_B8, DIST_SPLT4CHN_B8, DIST_SPLT2CHN_B8,
    DIST_SPLT2CHN_B16
};
enum class StoreDist {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
    DIST_PACK_B16, DIST_PACK_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_PACK_B64, DIST_INTLV_B32, DIST_PACK4_B32,
    DIST_MRG4CHN_B8, DIST_MRG2CHN_B8, DIST_MRG2CHN_B16, DIST_NORM
};
// clang-format on
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = 1 };

// As many elements as fit the register.
constexpr Transfer spaced(const char* api, Type type, uint32_t size, uint32_t register_step, uint32_t ub_step,
                          uint32_t alignment = kBlockBytes) {
    return {api,
            type,
            static_cast<uint16_t>(size),
            static_cast<uint16_t>(kRegisterBytes / register_step),
            0,
            static_cast<uint16_t>(register_step),
            ub_step,
            static_cast<uint16_t>(alignment)};
}

constexpr uint32_t element_bytes(LoadDist dist) {
    switch (dist) {
        case LoadDist::DIST_BRC_B16:
        case LoadDist::DIST_US_B16:
        case LoadDist::DIST_DS_B16:
        case LoadDist::DIST_DINTLV_B16:
        case LoadDist::DIST_UNPACK_B16:
        case LoadDist::DIST_E2B_B16: return 2;
        case LoadDist::DIST_BRC_B32:
        case LoadDist::DIST_E2B_B32:
        case LoadDist::DIST_UNPACK_B32:
        case LoadDist::DIST_DINTLV_B32: return 4;
        case LoadDist::DIST_BLK:
        case LoadDist::DIST_BDINTLV: return kBlockBytes;
        default: return 1;
    }
}

// Loads each element for `copies` lanes in a row.
inline void load_repeated(const char* api, Type type, Register& dst, uint32_t address, uint32_t size, uint32_t copies,
                          uint32_t alignment) {
    load_register(spaced(api, type, size, size * copies, size, alignment), dst, address, nullptr);
    pick(api, size == size_of(type) ? type : unsigned_type(size), dst, dst, dst,
         [=](uint32_t lane) { return lane / copies * copies; });
}

inline void load_deinterleaved(const char* api, Type type, Register& even, Register& odd, uint32_t address,
                               uint32_t size) {
    load_register(spaced(api, type, size, size, 2 * size), even, address, nullptr);
    load_register(spaced(api, type, size, size, 2 * size, size), odd, address + size, nullptr);
}

template <LoadDist dist, typename D>
__attribute__((always_inline)) inline void load_aligned(const char* api, D& holder, uint32_t address) {
    using L = LoadDist;
    constexpr Type type = placed_type<D>;
    constexpr uint32_t size = dist == L::DIST_NORM ? size_of(type) : element_bytes(dist);
    Register& dst = register_of(holder);
    if constexpr (is_pair<D>) {
        load_deinterleaved(api, unsigned_type(lane_width<D>), dst, register_of(holder, 1), address, lane_width<D>);
    } else if constexpr (dist == L::DIST_NORM) {
        load_register(spaced(api, type, size, size, size), dst, address, nullptr);
    } else if constexpr (dist <= L::DIST_BRC_B32 || dist == L::DIST_BLK) {
        load_register(spaced(api, type, size, size, 0, size), dst, address, nullptr);
    } else if constexpr (dist <= L::DIST_US_B16) {
        load_repeated(api, type, dst, address, size, 2, kBlockBytes);
    } else if constexpr (dist <= L::DIST_DS_B16) {
        load_register(spaced(api, type, size, size, 2 * size), dst, address, nullptr);
    } else if constexpr (dist == L::DIST_E2B_B16 || dist == L::DIST_E2B_B32) {
        load_repeated(api, type, dst, address, size, kBlockBytes / size, 8 * size);
    } else if constexpr (dist == L::DIST_UNPACK_B8 || dist == L::DIST_UNPACK_B16 || dist == L::DIST_UNPACK_B32) {
        load_register(spaced(api, type, size, 2 * size, size), dst, address, nullptr);
    } else if constexpr (dist == L::DIST_UNPACK4_B8) {
        load_register(spaced(api, type, size, 4, size), dst, address, nullptr);
    } else {
        unsupported("a load of one register with this distribution");
    }
}

template <LoadDist dist, typename D>
void load_aligned(const char* api, D& even, D& odd, uint32_t address) {
    load_deinterleaved(api, placed_type<D>, register_of(even), register_of(odd), address, element_bytes(dist));
}

// The interleaving stores have no mask.
inline void store_interleaved(const char* api, Type type, uint32_t address, const Register& a, const Register& b,
                              uint32_t size) {
    Register parts[2];
    interleave(api, size == size_of(type) ? type : unsigned_type(size), parts[0], parts[1], a, b);
    for (int part = 0; part < 2; ++part)
        store_register(spaced(api, type, size, size, size), address + part * kRegisterBytes, parts[part], nullptr);
}

template <StoreDist dist, typename R>
__attribute__((always_inline)) inline void store_aligned(const char* api, uint32_t address, const R& holder,
                                                         const Predicate& mask) {
    using S = StoreDist;
    constexpr Type type = placed_type<R>;
    constexpr int number = static_cast<int>(dist);
    Unpaired<R> source(api, holder);
    if constexpr (dist == S::DIST_NORM || (dist <= S::DIST_NORM_B32 && size_of(type) == 8)) {
        constexpr uint32_t size = size_of(type);
        for (int part = 0; part < source.kParts; ++part) {
            const Predicate& active = source.part_of(mask, part);
            store_register(spaced(api, type, size, size, size), address + part * kRegisterBytes, source[part], &active);
        }
    } else if constexpr (dist <= S::DIST_NORM_B32) {
        store_register(spaced(api, type, 1 << number, 1 << number, 1 << number), address, source[0], &mask);
    } else if constexpr (dist <= S::DIST_FIRST_ELEMENT_B32) {
        constexpr uint16_t size = 1 << (number - static_cast<int>(S::DIST_FIRST_ELEMENT_B8));
        store_register({api, type, size, 1, 0, size, size, size}, address, source[0], nullptr);
    } else if constexpr (dist == S::DIST_PACK_B16 || dist == S::DIST_PACK_B32 || dist == S::DIST_PACK_B64) {
        constexpr uint32_t size = dist == S::DIST_PACK_B16 ? 1 : dist == S::DIST_PACK_B32 ? 2 : 4;
        store_register(spaced(api, type, size, 2 * size, size), address, source[0], &mask);
    } else if constexpr (dist == S::DIST_PACK4_B32) {
        store_register(spaced(api, type, 1, 4, 1), address, source[0], &mask);
    } else {
        unsupported("a store of one register with this distribution");
    }
}

template <StoreDist dist, typename R>
void store_aligned(const char* api, uint32_t address, const R& a, const R& b) {
    const uint32_t size = dist == StoreDist::DIST_INTLV_B8 ? 1 : dist == StoreDist::DIST_INTLV_B16 ? 2 : 4;
    store_interleaved(api, placed_type<R>, address, register_of(a), register_of(b), size);
}

template <typename D>
void load_blocks(const char* api, D& dst, uint32_t address, uint32_t block_stride, const Predicate& mask) {
    load_register(spaced(api, placed_type<D>, kBlockBytes, kBlockBytes, block_stride * kBlockBytes), register_of(dst),
                  address, &mask);
}

template <typename R>
void store_blocks(const char* api, uint32_t address, const R& source, uint32_t block_stride, const Predicate& mask) {
    constexpr uint16_t size = size_of(placed_type<R>);
    for (uint16_t first = 0; first < kRegisterBytes; first += kBlockBytes) {
        store_register({api, placed_type<R>, size, kBlockBytes / size, first, size, size, kBlockBytes},
                       address + first * block_stride, register_of(source), &mask);
    }
}

// Bytes go to or come from every second lane, and so do halves if their indices have 32 bits.
template <typename R, typename I>
constexpr Transfer indexed(const char* api, uint32_t element) {
    const uint32_t size = is_pair<R> ? lane_width<R> : element;
    const uint32_t step = lane_width<R> > lane_width<I> ? lane_width<R> : lane_width<I>;
    return spaced(api, is_pair<R> ? unsigned_type(size) : placed_type<R>, size, step, element, 1);
}

template <typename I>
constexpr Type index_type = unsigned_type(lane_width<I>);

template <typename D, typename I>
void gather_elements(const char* api, D& dst, uint32_t address, uint32_t element, const I& indices,
                     const Predicate& mask) {
    const Register kept = register_of(indices);
    for (int half = 0; half <= is_pair<D>; ++half)
        gather_register(indexed<D, I>(api, element), register_of(dst, half), address + half * lane_width<D>, kept,
                        index_type<I>, mask);
}

template <typename R, typename I>
void scatter_elements(const char* api, uint32_t address, const R& source, const I& indices, const Predicate& mask) {
    for (int half = 0; half <= is_pair<R>; ++half) {
        scatter_register(indexed<R, I>(api, sizeof(LaneOf<R>)), address + half * lane_width<R>,
                         register_of(source, half), register_of(indices), index_type<I>, mask);
    }
}

// The indices count bytes.
template <typename D, typename I>
void gather_blocks(const char* api, D& dst, uint32_t address, const I& indices, const Predicate& mask) {
    const Register kept = register_of(indices);
    gather_register(spaced(api, placed_type<D>, kBlockBytes, kBlockBytes, 1), register_of(dst), address, kept,
                    Type::U32, mask);
}

inline void prime(CarryRegister& carry, uint32_t address) { carry.block = address / kBlockBytes; }

// The bytes up to the first block boundary come from the carry register, which then moves on by `advance` bytes.
template <typename D>
void load_unaligned(const char* api, D& dst, CarryRegister& carry, uint32_t address, uint32_t advance) {
    constexpr uint32_t size = size_of(placed_type<D>);
    Transfer transfer = spaced(api, placed_type<D>, size, size, size, 1);
    if (address % kBlockBytes && carry.block != address / kBlockBytes) {
        broke_contract("unprimed-load", api,
                       carry.block == CarryRegister::kUnprimed ? "was never primed" : "was primed for another address");
        if (carry.block == CarryRegister::kUnprimed) {
            transfer.first = kBlockBytes - address % kBlockBytes;
            transfer.count -= transfer.first / size;
        }
    }
    Unpaired<D> result(api, dst);
    for (int part = 0; part < result.kParts; ++part)
        load_register(transfer, result[part], address + transfer.first + part * kRegisterBytes, nullptr);
    result.put_back();
    prime(carry, address + advance);
}

template <typename R>
void store_through_carry(const char* api, CarryRegister& carry, uint32_t address, const R& holder, uint32_t bytes) {
    Unpaired<R> source(api, holder);
    const uint32_t first = is_pair<R> && bytes > kRegisterBytes ? kRegisterBytes : bytes;
    store_unaligned(api, placed_type<R>, &carry, address, source[0], first);
    if (bytes > first) store_unaligned(api, placed_type<R>, &carry, address + first, source[1], bytes - first);
}

template <typename R>
void store_squeezed(const char* api, CarryRegister& carry, uint32_t address, const R& source, bool advances) {
    SqueezeCounter& counter = squeeze_counter();
    store_through_carry(api, carry, address + counter.total, source, counter.last);
    if (advances) counter.total += counter.last;
}

inline void load_mask(const char* api, Predicate& dst, uint32_t address, MaskDist dist) {
    const uint16_t bytes = dist == MaskDist::DIST_US ? 16 : dist == MaskDist::DIST_DS ? 64 : 32;
    Register loaded;
    load_register({api, Type::U8, 1, bytes, 0, 1, 1, bytes < kBlockBytes ? bytes : uint16_t{kBlockBytes}}, loaded,
                  address, nullptr);
    if (dist != MaskDist::DIST_DS) {
        dst = spread_bits(loaded.bytes, dist == MaskDist::DIST_US ? 2 : 1);
        return;
    }
    dst = mask_from([&](uint32_t bit) { return loaded.bytes[bit / 4] >> (bit % 4 * 2) & 1; });
}

// Returns every `width`-th bit of a mask, side by side.
inline Register bits_of_mask(const char* api, const Predicate& mask, uint32_t width) {
    const Predicate kept = mask_from([&](uint32_t bit) { return bit * width < kRegisterBytes && mask[bit * width]; });
    Register bits;
    set_lanes<uint8_t>(api, bits, nullptr, nullptr,
                       [&](uint32_t byte) { return byte < kBlockBytes ? kept.words[byte / 8] >> (byte % 8 * 8) : 0; });
    bits.history.newest_load = UINT32_MAX;  // what a mask depends on is not followed
    return bits;
}

inline void store_mask(const char* api, uint32_t address, const Predicate& mask, MaskDist dist) {
    const uint16_t width = dist == MaskDist::DIST_PACK ? 2 : 1, bytes = kBlockBytes / width;
    store_register({api, Type::U8, 1, bytes, 0, 1, 1, bytes}, address, bits_of_mask(api, mask, width), nullptr);
}

// Returns how many bytes it stores.
inline uint32_t store_mask_unaligned(const char* api, CarryRegister& carry, uint32_t address, const Predicate& mask,
                                     uint32_t width) {
    store_unaligned(api, Type::U8, &carry, address, bits_of_mask(api, mask, width), kBlockBytes / width);
    return kBlockBytes / width;
}

template <typename T>
__attribute__((always_inline)) inline void advance(T*& pointer, int64_t bytes) {
    pointer = reinterpret_cast<T*>(reinterpret_cast<uint64_t>(pointer) + bytes);
}

}  // namespace ascend_emu
