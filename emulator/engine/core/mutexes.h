// The mutexes of Ascend 950. A Lock holds its pipe up until the Unlock before it has executed, so each pair is a flag
// from the pipe that had the mutex to the one that takes it.
#pragma once

#include <array>

#include "ordering.h"

namespace ascend_emu {

class Core;

class Mutexes {
public:
    explicit Mutexes(Core& core) : core_(core) {}

    void lock(Pipe pipe, int32_t id);
    void unlock(Pipe pipe, int32_t id);

private:
    struct Mutex {
        Pipe last = Pipe::All;  // that has locked it
        PipeSet holders = 0;
        SiteId locked_at = kNoSite;
    };

    Mutex& checked(int32_t id);
    void misuse(const char* kind, Pipe pipe, int32_t id);

    Core& core_;
    std::array<Mutex, kMutexIds> mutexes_;
};

}  // namespace ascend_emu
