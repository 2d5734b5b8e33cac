// The kinds of core, the pipes and memories that each has, and how many of each a launch starts.
#pragma once

#include "../memory/spaces.h"
#include "pipes.h"

namespace ascend_emu {

enum class CoreKind : uint8_t { Vector, Cube };

struct CoreTraits {
    PipeSet pipes;
    SpaceSet spaces;

    constexpr bool has(Pipe pipe) const { return pipes >> index_of(pipe) & 1; }
    constexpr bool has(Space space) const { return spaces >> index_of(space) & 1; }
};

constexpr uint32_t cubes_in(CoreMix mix) { return mix >= CoreMix::CubeOnly ? 1 : 0; }
constexpr uint32_t lanes_in(CoreMix mix) {
    if (mix == CoreMix::CubeOnly || mix == CoreMix::CubeWithSync) return 0;
    return mix == CoreMix::OneToTwo ? 2 : 1;
}
constexpr bool is_mixed(CoreMix mix) { return cubes_in(mix) && lanes_in(mix); }

// A vector core beside a cube core has L1 here, since a client of a Matmul object may ask for buffers in it (TSCM).
constexpr CoreTraits traits_of(CoreKind kind, CoreMix mix) {
    if (kind == CoreKind::Cube) {
        return {pipe_set({Pipe::S, Pipe::MTE2, Pipe::MTE3, Pipe::M, Pipe::MTE1, Pipe::FIX}),
                space_set({Space::L1, Space::L0A, Space::L0B, Space::L0C, Space::Bias, Space::Quant, Space::Hidden})};
    }
    const SpaceSet own = space_set({Space::UB, Space::Hidden});
    return {pipe_set({Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3}), is_mixed(mix) ? own | space_set({Space::L1}) : own};
}

// In reports a core goes by its GetBlockIdx. The cube cores of a mixed kernel are told apart by having this added, as
// in core/cores.py.
constexpr int32_t kCubeBesideVectors = 1 << 20;

// Where a core stands in its launch. A block's cube core and its vector cores, the lanes, are a group.
struct CorePlace {
    CoreKind kind;
    CoreMix mix;
    int32_t block, lane;

    int32_t block_index() const { return kind == CoreKind::Cube ? block : block * lanes_in(mix) + lane; }
    int32_t number() const {
        return block_index() + (kind == CoreKind::Cube && is_mixed(mix) ? kCubeBesideVectors : 0);
    }
    CorePlace own_cube() const { return {CoreKind::Cube, mix, block, 0}; }
    CorePlace own_lane(int32_t other) const { return {CoreKind::Vector, mix, block, other}; }

    // Counts the cores of a launch group by group, each with its cube core first.
    static CorePlace nth(CoreMix mix, uint32_t position) {
        const uint32_t group = cubes_in(mix) + lanes_in(mix);
        const int32_t block = position / group, lane = position % group - cubes_in(mix);
        return lane < 0 ? CorePlace{CoreKind::Cube, mix, block, 0} : CorePlace{CoreKind::Vector, mix, block, lane};
    }
};

}  // namespace ascend_emu
