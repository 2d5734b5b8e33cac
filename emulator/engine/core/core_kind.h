// The kinds of core, and the pipes and memories that each has. Launches start only vector cores so far.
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

constexpr CoreTraits traits_of(CoreKind kind) {
    if (kind == CoreKind::Vector)
        return {pipe_set({Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3}), space_set({Space::UB, Space::Hidden})};
    return {pipe_set({Pipe::S, Pipe::MTE2, Pipe::MTE3, Pipe::M, Pipe::MTE1, Pipe::FIX}),
            space_set({Space::L1, Space::L0A, Space::L0B, Space::L0C})};
}

constexpr bool has_cube_cores(CoreMix mix) { return mix == CoreMix::OneToOne || mix == CoreMix::OneToTwo; }

}  // namespace ascend_emu
