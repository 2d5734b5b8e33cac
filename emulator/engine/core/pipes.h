// The pipes of a core, and which of them carries data from one memory to another.
#pragma once

#include <initializer_list>
#include <iterator>

#include "ascend_emu/abi.h"

namespace ascend_emu {

constexpr int index_of(Pipe pipe) { return static_cast<int>(pipe); }

constexpr int kPipes = index_of(Pipe::All);
constexpr const char* kPipeNames[] = {"S", "V", "MTE2", "MTE3", "M", "MTE1", "FIX"};
static_assert(std::size(kPipeNames) == kPipes);

constexpr const char* name_of(Pipe pipe) { return pipe == Pipe::All ? "ALL" : kPipeNames[index_of(pipe)]; }

// A set of pipes has one bit for each, by its index.
using PipeSet = uint32_t;

constexpr PipeSet pipe_set(std::initializer_list<Pipe> pipes) {
    PipeSet set = 0;
    for (const Pipe pipe : pipes) set |= 1u << index_of(pipe);
    return set;
}

struct Route {
    Space from, to;
    Pipe pipe;
};

// clang-format off
constexpr Route kRoutes[] = {
    {Space::GM,  Space::UB,  Pipe::MTE2},
    {Space::UB,  Space::GM,  Pipe::MTE3},
    {Space::UB,  Space::UB,  Pipe::V},
    {Space::GM,  Space::L1,  Pipe::MTE2},
    {Space::GM,  Space::L0A, Pipe::MTE2},
    {Space::GM,  Space::L0B, Pipe::MTE2},
    {Space::L1,  Space::L0A, Pipe::MTE1},
    {Space::L1,  Space::L0B, Pipe::MTE1},
    {Space::L1,  Space::Bias,  Pipe::MTE1},
    {Space::L1,  Space::Quant, Pipe::FIX},
    {Space::L1,  Space::GM,  Pipe::MTE3},
    {Space::L0C, Space::L1,  Pipe::FIX},
    {Space::L0C, Space::GM,  Pipe::FIX},
    {Space::L0C, Space::UB,  Pipe::FIX},
    {Space::UB,  Space::L1,  Pipe::MTE3},
    {Space::L1,  Space::UB,  Pipe::MTE1},
};
// clang-format on

// Returns the pipe that copies between two spaces. Only a tensor that was never constructed names a pair that has
// none, and that copy faults on its address before the pipe matters.
constexpr Pipe pipe_between(Space from, Space to) {
    for (const Route& route : kRoutes) {
        if (route.from == from && route.to == to) return route.pipe;
    }
    return Pipe::V;
}

}  // namespace ascend_emu
