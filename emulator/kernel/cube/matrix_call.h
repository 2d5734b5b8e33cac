// Matrices
// The constants of the cube's layouts, and what its calls share.
#pragma once

#include "../basic/sync.h"

namespace AscendC {

constexpr uint32_t BLOCK_CUBE = ascend_emu::kFractalLines;
constexpr int32_t CUBE_MAX_SIZE = BLOCK_CUBE * BLOCK_CUBE;
constexpr int32_t DEFAULT_C0_SIZE = ascend_emu::kBlockBytes;
constexpr int32_t BYTE_PER_FRACTAL = ascend_emu::kFractalBytes;
constexpr uint8_t PAD_SIZE = 4;

}  // namespace AscendC

namespace ascend_emu {

// The vendor's calls for the cube do nothing on a vector core.
inline void issue_on_cube(Op op, const char* api, const MatrixWork& work, const Operand& dst, const Operand& a = {},
                          const Operand& b = {}, const Operand& c = {}, uint64_t scalar = 0) {
    if constexpr (kOnCube) issue_cube_work({op, api, dst, a, b, c, {}, scalar, &work});
}

constexpr bool is_in_l0(const Element& tensor) { return tensor.space == Space::L0A || tensor.space == Space::L0B; }

// Returns the work of a load into L1 or L0, with its pipe and its alignments.
inline MatrixWork load_into(const Element& dst, const Element& src, uint32_t rows, uint32_t columns) {
    MatrixWork work;
    work.pipe = src.in_gm() || dst.space == Space::L1 ? Pipe::MTE2 : Pipe::MTE1;
    if (src.type != Type::None && src.space == Space::UB) work.pipe = Pipe::MTE3;
    work.rows = rows;
    work.columns = columns;
    work.dst_alignment = is_in_l0(dst) ? kFractalBytes : kBlockBytes;
    work.source_alignment = kBlockBytes;
    return work;
}

// Returns the operand that many bytes on, with its matrices this far apart.
inline Operand matrices_at(Operand operand, uint64_t bytes, uint64_t step = 0) {
    operand.address += bytes;
    operand.repeat_step = step;
    return operand;
}

}  // namespace ascend_emu
