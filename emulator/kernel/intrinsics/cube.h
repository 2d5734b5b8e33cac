// Intrinsics: the cube
// Loads into L0, the product, and the ways out of L0C, with the registers that they read.
#pragma once

#include "../cube/fixpipe_950.h"
#include "../cube/image_loads.h"
#include "copies.h"

namespace __cce_scalar {
enum addr_cal_mode_t { inc, dec };
}
using __cce_scalar::addr_cal_mode_t;

namespace ascend_emu {

inline void set_feature_map(int number, uint64_t word) {
    CubeRegisters::FeatureMap& map = cube_registers().feature_maps[number];
    map.width = word;
    map.height = word >> 16;
    for (int side = 0; side < 4; ++side) map.padding[side] = word >> (32 + 8 * side);
}

inline void set_repetition(int number, uint64_t word) {
    CubeRegisters::Repetition& repetition = cube_registers().repetitions[number];
    repetition.stride = word;
    repetition.count = word >> 16;
    repetition.mode = word >> 24 & 1;
    repetition.dst_fractals = word >> 32;
    repetition.dst_row = word >> 48;
}

// The seventh argument turns the product of a single row off on Ascend 950, and aligns the depth on A2.
inline void multiply_at(const char* api, const Operand& sum, const Operand& a, const Operand& b,
                        AscendC::MmadParams params, bool seventh, bool scales) {
    if constexpr (!kOnCube) return;
    if (!scales && !can_multiply(sum.type, a.type, b.type)) refuse("mad of these types");
    (kOn950 ? params.disableGemv : params.kDirectionAlign) = seventh;
    // The address of the bias is in the upper half of that of the sum.
    Operand bias = bias_table(params), result = sum;
    bias.address = sum.address >> 32;
    result.address = static_cast<uint32_t>(sum.address);
    const MatrixWork work = mmad_work(result, a, b, params);
    multiply(api, scales ? with_microscales(api, work, a, b) : work, result, a, b, params.cmatrixInitVal, bias);
}

template <typename T>
Operand sums_at(T* pointer) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    const bool is_bare = static_cast<uint32_t>(address) < kCoreMemoryBytes && address >> 32 <= UINT16_MAX / 8;
    return is_bare ? Operand{{address, pointee_type<T>, Space::L0C}} : local_at(Space::L0C, pointer);
}

inline void store_sums_at(const char* api, const Operand& dst, const Operand& src, SumStore store, uint8_t relu) {
    if (relu > 1) unsupported("a leaky ReLU on the way out of L0C");
    if (!kOn950) store.pitch = pitch_in_elements(store.pitch, store.format, dst.type);
    store.relu = relu;
    store_sums(api, dst, src, {}, store);
}

constexpr AscendC::CO2Layout format_of(bool to_nd, bool to_dn) {
    return to_dn ? AscendC::CO2Layout::COLUMN_MAJOR : to_nd ? AscendC::CO2Layout::ROW_MAJOR : AscendC::CO2Layout::NZ;
}

}  // namespace ascend_emu

inline void set_fmatrix(uint64_t word) { ascend_emu::set_feature_map(0, word); }
inline void set_fmatrix_b(uint64_t word) { ascend_emu::set_feature_map(1, word); }
inline void set_l3d_rpt_b(uint64_t word) { ascend_emu::set_repetition(1, word); }
inline void set_padding_b(uint64_t bits) { ascend_emu::cube_registers().padding_bits[1] = bits; }

// A2 has only one of each of these two.
inline void set_l3d_rpt(uint64_t word) {
    ascend_emu::set_repetition(0, word);
    if (!ascend_emu::kOn950) set_l3d_rpt_b(word);
}

inline void set_padding(uint64_t bits) {
    ascend_emu::cube_registers().padding_bits[0] = bits;
    if (!ascend_emu::kOn950) set_padding_b(bits);
}

inline void set_nd_para(uint64_t word) { AscendC::SetFixpipeNz2ndFlag(word, word >> 16, word >> 32); }
inline void set_loop3_para(uint64_t word) { set_nd_para(word); }
inline void set_channel_para(uint64_t word) { ascend_emu::cube_registers().source_row_stride = word >> 48; }
inline void set_quant_pre(uint64_t word) { AscendC::SetFixpipePreQuantFlag(word); }

// The address of the scales counts 128 bytes.
inline void set_fpc(uint64_t word) {
    ascend_emu::cube_registers().quant_address = ascend_emu::field_of(word, 8, 8) * 128;
    if (word >> 63) ascend_emu::clear_unit_flags();
}

// Whatever the pointer's type, the value fills elements of its own.
#define ASCEND_EMU_FILL(name, space)                                                                           \
    template <typename T, typename U>                                                                          \
    void name(T* dst, int64_t shape, U value) {                                                                \
        using namespace ascend_emu;                                                                            \
        const bool fits = sizeof(U) == size_of(pointee_type<T>);                                               \
        fill_blocks(#name, retyped(local_at(Space::space, dst), fits ? pointee_type<T> : type_of<U>),          \
                    field_of(shape, 0, 15), field_of(shape, 16, 15), field_of(shape, 32, 15), bits_of(value)); \
    }
#define ASCEND_EMU_FILLS(name, space) ASCEND_EMU_FILL(name, space) ASCEND_EMU_FILL(name##_bf16, space)
ASCEND_EMU_FILLS(create_cbuf_matrix, L1)
ASCEND_EMU_FILLS(create_ca_matrix, L0A)
ASCEND_EMU_FILLS(create_cb_matrix, L0B)
#undef ASCEND_EMU_FILLS
#undef ASCEND_EMU_FILL

#define ASCEND_EMU_IMAGE_LOAD(name, space)                                                                             \
    template <typename T, typename U>                                                                                  \
    void name(T* dst, U* src, uint16_t kLength, uint16_t mLength, uint16_t kStart, uint16_t mStart, uint8_t stepW,     \
              uint8_t stepH, uint8_t sizeW, uint8_t sizeH, uint8_t dilationW, uint8_t dilationH, bool widerFilter,     \
              bool higherFilter, bool transposes, bool rightMap, uint16_t channels) {                                  \
        using namespace ascend_emu;                                                                                    \
        const uint8_t unused[AscendC::PAD_SIZE] = {};                                                                  \
        const AscendC::LoadData3DParamsV2<int> params(unused, 0, 0, channels, kLength, mLength, kStart, mStart, stepW, \
                                                      stepH, sizeW, sizeH, dilationW, dilationH, transposes, false, 0, \
                                                      widerFilter, higherFilter, rightMap);                            \
        if (kOnCube) ImageLoad(#name, local_at(Space::space, dst), l1_at(src), params).run();                          \
    }
ASCEND_EMU_IMAGE_LOAD(img2colv2_cbuf_to_ca, L0A)
ASCEND_EMU_IMAGE_LOAD(img2colv2_cbuf_to_cb, L0B)
#undef ASCEND_EMU_IMAGE_LOAD

#define ASCEND_EMU_PRODUCT(name, scales)                                                                             \
    template <typename T, typename U, typename S>                                                                    \
    void name(T* sum, U* a, S* b, uint16_t m, uint16_t k, uint16_t n, uint8_t unitFlag, bool seventh, bool fromBias, \
              bool fromZero) {                                                                                       \
        using namespace ascend_emu;                                                                                  \
        multiply_at(#name, sums_at(sum), local_at(Space::L0A, a), local_at(Space::L0B, b),                           \
                    {m, n, k, unitFlag, fromBias, fromZero}, seventh, scales);                                       \
    }
ASCEND_EMU_PRODUCT(mad, false)
#if ASCEND_EMU_950
ASCEND_EMU_PRODUCT(mad_mx, true)
#endif
#undef ASCEND_EMU_PRODUCT

// The two words pack the arguments of the longer forms.
template <typename T, typename U>
void copy_matrix_cc_to_gm(T* dst, U* src, uint64_t shape, uint64_t modes) {
    using namespace ascend_emu;
    const auto mode = static_cast<QuantMode_t>(field_of(modes, 34, 5) | field_of(modes, 29, 1) << 5);
    store_sums_at("copy_matrix_cc_to_gm", gm_at(dst), local_at(Space::L0C, src),
                  {format_of(modes >> 43 & 1, modes >> 62 & 1), static_cast<uint16_t>(shape >> 16),
                   static_cast<uint32_t>(field_of(shape, 4, 12)), static_cast<uint16_t>(modes), shape >> 32, mode,
                   false, (modes >> 42 & 1) != 0, static_cast<uint8_t>(field_of(modes, 32, 2))},
                  field_of(modes, 39, 3));
}

#if ASCEND_EMU_950
#define ASCEND_EMU_LOADS(name, space)                                                                                \
    template <typename T, typename U>                                                                                \
    void name(T* dst, U* src, uint16_t mStart, uint16_t kStart, uint8_t mLength, uint8_t kLength, int16_t srcHeight, \
              uint16_t dstHeight, bool transposes) {                                                                 \
        using namespace ascend_emu;                                                                                  \
        load_window(#name, local_at(Space::space, dst), l1_at(src),                                                  \
                    {mStart, kStart, mLength, kLength, srcHeight, dstHeight, transposes, 0});                        \
    }                                                                                                                \
    template <typename T, typename U>                                                                                \
    void name##_s4(T* dst, U* src, uint16_t mStart, uint16_t kStart, uint8_t mLength, uint8_t kLength,               \
                   int16_t srcHeight, uint16_t dstHeight, bool transposes) {                                         \
        using namespace ascend_emu;                                                                                  \
        load_window(#name "_s4", of_width(local_at(Space::space, dst), Type::I4), of_width(l1_at(src), Type::I4),    \
                    {mStart, kStart, mLength, kLength, srcHeight, dstHeight, transposes, 0});                        \
    }                                                                                                                \
    template <typename T>                                                                                            \
    void name##_mx(uint64_t dst, T* src, uint16_t xStart, uint16_t yStart, uint8_t xLength, uint8_t yLength,         \
                   uint16_t srcPitch, uint16_t dstPitch) {                                                           \
        using namespace ascend_emu;                                                                                  \
        load_microscales(#name "_mx", scale_buffer(Space::space, dst % kScaleBufferBytes), l1_at(src),               \
                         {xStart, yStart, xLength, yLength, srcPitch, dstPitch});                                    \
    }

// The arguments after `toNd` are for steps that public code leaves off, but for the last.
#define ASCEND_EMU_STORE_TAIL                                                                                          \
    uint8_t clips, uint8_t unitFlag, uint64_t mode, uint8_t relu, bool splitsChannels, bool toNd, uint64_t laterQuant, \
        uint8_t laterRelu, bool, bool, uint8_t elementwise, bool, bool, bool, bool, bool, bool toDn
#define ASCEND_EMU_STORE_BODY(name, to, receivers)                                                          \
    using namespace ascend_emu;                                                                             \
    if (clips || laterQuant || laterRelu || elementwise) unsupported(#name " with further steps");          \
    store_sums_at(#name, to(dst), local_at(Space::L0C, src),                                                \
                  {format_of(toNd, toDn), m, n, srcHeight, dstPitch, static_cast<QuantMode_t>(mode), false, \
                   splitsChannels, unitFlag, receivers},                                                    \
                  relu)
#define ASCEND_EMU_STORE(name, to)                                                                             \
    template <typename T, typename U>                                                                          \
    void name(T* dst, U* src, uint8_t, uint16_t n, uint16_t m, uint32_t dstPitch, uint16_t srcHeight, uint8_t, \
              ASCEND_EMU_STORE_TAIL) {                                                                         \
        ASCEND_EMU_STORE_BODY(name, to, SumStore::FirstLane);                                                  \
    }

template <typename T, typename U>
void copy_matrix_cc_to_ub(T* dst, U* src, uint8_t, uint16_t n, uint16_t m, uint32_t dstPitch, uint16_t srcHeight,
                          uint8_t split, bool secondLane, ASCEND_EMU_STORE_TAIL) {
    ASCEND_EMU_STORE_BODY(copy_matrix_cc_to_ub, ub_at, receivers_of({}, split, secondLane));
}
#else
#define ASCEND_EMU_LOADS(name, space)                                                                           \
    template <typename T, typename U>                                                                           \
    void name(T* dst, U* src, uint16_t start, uint8_t repeats, uint16_t srcStride, uint16_t dstGap, uint8_t,    \
              bool transposes, uint8_t falls) {                                                                 \
        using namespace ascend_emu;                                                                             \
        load_fractals(#name, local_at(Space::space, dst), l1_at(src),                                           \
                      {start, repeats, srcStride, 0, dstGap, transposes, falls});                               \
    }                                                                                                           \
    template <typename T, typename U>                                                                           \
    void name##_transpose(T* dst, U* src, uint16_t start, uint8_t repeats, uint16_t srcStride, uint16_t dstGap, \
                          bool falls, uint16_t fractalGap) {                                                    \
        using namespace ascend_emu;                                                                             \
        load_squares(#name "_transpose", local_at(Space::space, dst), l1_at(src),                               \
                     {start, repeats, srcStride, dstGap, fractalGap, falls});                                   \
    }

#define ASCEND_EMU_STORE(name, to)                                                                               \
    template <typename T, typename U>                                                                            \
    void name(T* dst, U* src, uint8_t, uint16_t n, uint16_t m, uint32_t dstPitch, uint16_t srcHeight,            \
              uint8_t unitFlag, uint64_t mode, uint8_t relu, bool splitsChannels, bool toNd) {                   \
        using namespace ascend_emu;                                                                              \
        store_sums_at(#name, to(dst), local_at(Space::L0C, src),                                                 \
                      {format_of(toNd, false), m, n, srcHeight, dstPitch, static_cast<QuantMode_t>(mode), false, \
                       splitsChannels, unitFlag},                                                                \
                      relu);                                                                                     \
    }
#endif

ASCEND_EMU_LOADS(load_cbuf_to_ca, L0A)
ASCEND_EMU_LOADS(load_cbuf_to_cb, L0B)
ASCEND_EMU_STORE(copy_matrix_cc_to_gm, gm_at)
ASCEND_EMU_STORE(copy_matrix_cc_to_cbuf, l1_at)
#undef ASCEND_EMU_LOADS
#undef ASCEND_EMU_STORE
#undef ASCEND_EMU_STORE_BODY
#undef ASCEND_EMU_STORE_TAIL
