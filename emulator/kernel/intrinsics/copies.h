// Intrinsics: copies
// Bursts between GM, UB and L1. A gap lies between two bursts, and a stride leads from the start of one to the next.
#pragma once

#include "../basic/copy.h"
#include "../cube/nz_copies.h"
#include "../cube/other_chips.h"
#include "pointers.h"

namespace ascend_emu {

template <typename T>
Operand l1_at(T* pointer) {
    return local_at(Space::L1, pointer);
}

// Bursts whose stride is their length follow each other without padding.
inline void copy_strided(const char* api, const Operand& dst, const Operand& src, uint32_t count, Burst burst,
                         uint64_t src_stride, uint64_t dst_stride) {
    Instruction copy = copy_of(api, dst, retyped(src, dst.type), count, burst.bytes);
    burst.count = copy.parameters.burst.count;
    burst.by_bytes = true;
    burst.is_compact = (src.in_gm() ? dst_stride : src_stride) == burst.bytes && !burst.left && !burst.right;
    copy.parameters = burst;
    copy.a.repeat_step = src_stride;
    copy.dst.repeat_step = dst_stride;
    copy.scalar = setting_of(Setting::PadValue);
    issue_copy(copy);
}

}  // namespace ascend_emu

// Lengths and gaps count blocks.
#define ASCEND_EMU_COPY(name, to, from)                                                                    \
    template <typename T, typename U>                                                                      \
    void name(T* dst, U* src, uint8_t, uint16_t count, uint16_t blocks, uint16_t srcGap, uint16_t dstGap,  \
              pad_t padding = PAD_NONE) {                                                                  \
        using namespace ascend_emu;                                                                        \
        if (padding != PAD_NONE) unsupported(#name " with padding");                                       \
        copy_blocks(to(dst), retyped(from(src), pointee_type<T>), {count, blocks, srcGap, dstGap}, #name); \
    }
ASCEND_EMU_COPY(copy_gm_to_ubuf, ub_at, gm_at)
ASCEND_EMU_COPY(copy_ubuf_to_gm, gm_at, ub_at)
ASCEND_EMU_COPY(copy_ubuf_to_ubuf, ub_at, ub_at)
ASCEND_EMU_COPY(copy_gm_to_cbuf, l1_at, gm_at)
#if ASCEND_EMU_950
ASCEND_EMU_COPY(copy_ubuf_to_cbuf, l1_at, ub_at)
#else
ASCEND_EMU_COPY(copy_cbuf_to_gm, gm_at, l1_at)
#endif
#undef ASCEND_EMU_COPY

inline void set_mov_pad_val(uint64_t bits) {
    if (!ascend_emu::kOnCube) ascend_emu::configure(ascend_emu::Setting::PadValue, bits);
}

template <typename Table, typename T>
void copy_cbuf_to_bt(Table dst, T* src, uint16_t widens, uint16_t count, uint16_t length, uint16_t srcGap,
                     uint16_t dstGap) {
    using namespace ascend_emu;
    if constexpr (!kOnCube) return;
    const Operand table{{address_in(Space::Bias, (uint64_t)dst), pointee_type<T>, Space::Bias}};
    const AscendC::DataCopyParams params{count, length, srcGap, dstGap};
    if (widens || table.type == Type::BF16)
        return widen_bias("copy_cbuf_to_bt", retyped(table, Type::F32), l1_at(src), params);
    copy_blocks(table, l1_at(src), params, "copy_cbuf_to_bt");
}

template <typename T, typename U>
void copy_cbuf_to_fbuf(T* dst, U* src, uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap) {
    using namespace ascend_emu;
    copy_blocks(retyped(local_at(Space::Quant, dst), Type::U64), retyped(l1_at(src), Type::U64),
                {count, length, srcGap, dstGap}, "copy_cbuf_to_fbuf");
}

#if ASCEND_EMU_950
template <typename T, typename U>
void copy_ubuf_to_ubuf(T* dst, U* src, uint16_t count, uint16_t blocks, uint16_t srcGap, uint16_t dstGap) {
    copy_ubuf_to_ubuf(dst, src, 0, count, blocks, srcGap, dstGap);
}

template <typename T, typename U>
void copy_cbuf_to_ubuf(T* dst, U* src, bool secondLane, uint16_t count, uint16_t blocks, uint16_t srcGap,
                       uint16_t dstGap) {
    using namespace ascend_emu;
    Instruction copy =
        copy_of("copy_cbuf_to_ubuf", ub_at(dst), retyped(l1_at(src), pointee_type<T>), count, blocks * kBlockBytes);
    copy.dst.repeat_step += dstGap * kBlockBytes;
    copy.a.repeat_step += srcGap * kBlockBytes;
    copy.lane = secondLane;
    issue(copy);
}

inline void set_pad_val_outtoub(uint64_t bits) { set_mov_pad_val(bits); }

inline void set_pad_val_outtol1(uint64_t bits) {
    if (ascend_emu::kOnCube) ascend_emu::configure(ascend_emu::Setting::PadValue, bits);
}

// Lengths and strides count bytes, and the padding elements.
#define ASCEND_EMU_COPY_IN(name, to)                                                                               \
    template <typename T, typename U>                                                                              \
    void name(T* dst, U* src, uint8_t, uint32_t count, uint32_t bytes, uint8_t left, uint8_t right, bool hasValue, \
              uint8_t, uint64_t srcStride, uint32_t dstStride) {                                                   \
        using namespace ascend_emu;                                                                                \
        copy_strided(#name, to(dst), gm_at(src), count, {0, bytes, 0, true, hasValue, left, right}, srcStride,     \
                     dstStride);                                                                                   \
    }
ASCEND_EMU_COPY_IN(copy_gm_to_ubuf_align_v2, ub_at)
ASCEND_EMU_COPY_IN(copy_gm_to_cbuf_align_v2, l1_at)
#undef ASCEND_EMU_COPY_IN

template <typename T, typename U>
void copy_ubuf_to_gm_align_v2(T* dst, U* src, uint8_t, uint32_t count, uint32_t bytes, uint8_t, uint64_t dstStride,
                              uint32_t srcStride) {
    using namespace ascend_emu;
    copy_strided("copy_ubuf_to_gm_align_v2", gm_at(dst), ub_at(src), count, {0, bytes}, srcStride, dstStride);
}

// A stride in GM takes the low 40 bits, and the other one the bits above them.
#define ASCEND_EMU_LOOP_STRIDE(name, way, loop, in_gm, in_core)                \
    inline void name(uint64_t strides) {                                       \
        ascend_emu::CopyLoops& loops = ascend_emu::copy_registers().way;       \
        loops.in_gm##_strides[loop] = ascend_emu::field_of(strides, 0, 40);    \
        loops.in_core##_strides[loop] = ascend_emu::field_of(strides, 40, 21); \
    }
#define ASCEND_EMU_LOOPS(route, way, in_gm, in_core)                                                   \
    inline void set_loop_size_##route(uint64_t sizes) {                                                \
        for (int loop = 0; loop < 2; ++loop)                                                           \
            ascend_emu::copy_registers().way.sizes[loop] = ascend_emu::field_of(sizes, 21 * loop, 21); \
    }                                                                                                  \
    ASCEND_EMU_LOOP_STRIDE(set_loop1_stride_##route, way, 0, in_gm, in_core)                           \
    ASCEND_EMU_LOOP_STRIDE(set_loop2_stride_##route, way, 1, in_gm, in_core)
ASCEND_EMU_LOOPS(outtoub, into_ub, source, destination)
ASCEND_EMU_LOOPS(outtol1, into_l1, source, destination)
ASCEND_EMU_LOOPS(ubtoout, into_gm, destination, source)
#undef ASCEND_EMU_LOOPS
#undef ASCEND_EMU_LOOP_STRIDE

// Its four fields are the number of matrices, and in blocks the strides of rows, of columns of fractals and of
// matrices.
inline void set_mte2_nz_para(uint64_t strides) { ascend_emu::cube_registers().nz_strides = strides; }

#define ASCEND_EMU_INTO_NZ(name, is_dn)                                                                        \
    template <typename T, typename U>                                                                          \
    void name(T* dst, U* src, uint8_t, uint64_t pitchBytes, uint8_t, uint16_t rows, uint32_t columns,          \
              uint64_t matrixBytes, bool smallLines) {                                                         \
        using namespace ascend_emu;                                                                            \
        if (smallLines) unsupported(#name " into lines of four elements");                                     \
        const uint64_t strides = cube_registers().nz_strides, size = size_of(pointee_type<T>);                 \
        copy_into_nz(#name, l1_at(dst), gm_at(src),                                                            \
                     AscendC::Nd2NzParams(strides, rows, columns, matrixBytes / size, pitchBytes / size,       \
                                          strides >> 32, strides >> 16, (strides >> 48) * kBlockBytes / size), \
                     is_dn);                                                                                   \
    }
ASCEND_EMU_INTO_NZ(copy_gm_to_cbuf_multi_nd2nz, false)
ASCEND_EMU_INTO_NZ(copy_gm_to_cbuf_multi_dn2nz, true)
#undef ASCEND_EMU_INTO_NZ
#else
// These take the arguments of DataCopyPad, and of DataCopy into NZ.
#define ASCEND_EMU_PADDED(name, to, from, width)                                                                     \
    template <typename T, typename U>                                                                                \
    void name(T* dst, U* src, uint8_t, uint16_t count, uint32_t bytes, uint8_t left, uint8_t right, uint32_t srcGap, \
              uint32_t dstGap) {                                                                                     \
        using namespace ascend_emu;                                                                                  \
        const Operand result = of_width(to(dst), Type::width);                                                       \
        copy_padded(#name, result, retyped(from(src), result.type),                                                  \
                    AscendC::DataCopyExtParams{count, bytes, srcGap, dstGap, 0},                                     \
                    AscendC::DataCopyPadParams{false, left, right, 0});                                              \
    }
#define ASCEND_EMU_COPIES_OF(bits, into_nz)                                                                           \
    ASCEND_EMU_PADDED(copy_gm_to_ubuf_align_b##bits, ub_at, gm_at, U##bits)                                           \
    ASCEND_EMU_PADDED(copy_ubuf_to_gm_align_b##bits, gm_at, ub_at, U##bits)                                           \
    template <typename T, typename U>                                                                                 \
    void into_nz(T* dst, U* src, uint8_t, uint16_t matrices, uint16_t rows, uint16_t columns,                         \
                 uint16_t srcMatrixStride, uint16_t srcPitch, uint16_t dstHeight, uint16_t dstRowStride,              \
                 uint16_t dstMatrixStride) {                                                                          \
        using namespace ascend_emu;                                                                                   \
        const Operand result = of_width(l1_at(dst), Type::U##bits);                                                   \
        copy_into_nz(#into_nz, result, retyped(gm_at(src), result.type),                                              \
                     {matrices, rows, columns, srcMatrixStride, srcPitch, dstHeight, dstRowStride, dstMatrixStride}); \
    }
ASCEND_EMU_COPIES_OF(8, copy_gm_to_cbuf_multi_nd2nz_b8)
ASCEND_EMU_COPIES_OF(16, copy_gm_to_cbuf_multi_nd2nz_b16)
ASCEND_EMU_COPIES_OF(32, copy_gm_to_cbuf_multi_nd2nz_b32s)
#undef ASCEND_EMU_COPIES_OF
#undef ASCEND_EMU_PADDED
#endif
