#include "mutexes.h"

#include "entry_points.h"

namespace ascend_emu {

Mutexes::Mutex& Mutexes::checked(int32_t id) {
    if (id < 0 || id >= kMutexIds) refuse("mutex with an id above 31");
    return mutexes_[id];
}

void Mutexes::misuse(const char* kind, Pipe pipe, int32_t id) {
    core_.fault(kind, core_.site_here(), Json::object().add("pipe", name_of(pipe)).add("id", id),
                mutexes_[id].locked_at);
}

void Mutexes::lock(Pipe pipe, int32_t id) {
    Mutex& mutex = checked(id);
    if (!core_.traits.has(pipe)) return;
    if (mutex.holders & pipe_set({pipe})) misuse("locked-twice", pipe, id);
    const SiteId site = core_.site_here();
    if (mutex.last != Pipe::All) core_.wait_flag({mutex.last, pipe, kMutexFlags + id}, site);
    mutex = {pipe, mutex.holders | pipe_set({pipe}), site};
}

void Mutexes::unlock(Pipe pipe, int32_t id) {
    Mutex& mutex = checked(id);
    if (!core_.traits.has(pipe)) return;
    if (!(mutex.holders & pipe_set({pipe}))) misuse("not-locked", pipe, id);
    mutex.holders &= ~pipe_set({pipe});
    core_.set_flag({pipe, pipe, kMutexFlags + id}, kNoSite);
}

void lock_mutex(Pipe pipe, int32_t id) { acting_core().mutexes.lock(pipe, id); }
void unlock_mutex(Pipe pipe, int32_t id) { acting_core().mutexes.unlock(pipe, id); }

}  // namespace ascend_emu
