// The engine executes and announces; checkers watch and report. A checker is one file under checkers/,
// which registers any of three things: an Observer of each core, an Audit of a launch's accesses to GM,
// and a Tracker (shadows/tracker.h) of individual elements.
#pragma once

#include <memory>
#include <vector>

#include "../core/ordering.h"
#include "../launch/hazards.h"
#include "../memory/gm_log.h"

namespace ascend_emu {

class Core;

struct QueueEvent {
    enum Kind { Alloc, Free, EnQue, DeQue } kind;
    int32_t buffer;  // the queue that was called
    int16_t slot;
};

class Observer {
public:
    explicit Observer(Core& core) : core_(core) {}
    virtual ~Observer() = default;

    // This is called before the step runs. A scalar access is announced the first time that its site touches a
    // buffer or tensor after any other call, whenever it leaves it, and the first time that it reads poison.
    virtual void on_step(const Step&) {}
    // This is called for an access inside a vector function that may have left its tensor or buffer. The function as a
    // whole is announced when it ends.
    virtual void on_stray_access(const Step&) {}
    // Another core of the group is about to write to a memory of this one.
    virtual void on_write_from_group(const Access&) {}
    // This is called for the kernel's own flags, and not for those of queues.
    virtual void on_flag(const Flag&, bool /*set*/, SiteId) {}
    virtual void on_barrier_all() {}
    // This is called before the queue acts, except for Alloc and DeQue, which know their slot only afterwards.
    virtual void on_queue(const QueueEvent&) {}
    virtual void on_core_end(bool /*finished*/) {}

protected:
    Core& core_;
};

using ObserverFactory = std::unique_ptr<Observer> (*)(Core&);
using Audit = void (*)(const GmLog&, Hazards&);

template <typename Entry>
std::vector<Entry>& registered() {
    static std::vector<Entry> entries;
    return entries;
}

template <typename T>
struct ObserverRegistration {
    ObserverRegistration() {
        registered<ObserverFactory>().push_back(
            [](Core& core) -> std::unique_ptr<Observer> { return std::make_unique<T>(core); });
    }
};

struct AuditRegistration {
    explicit AuditRegistration(Audit audit) { registered<Audit>().push_back(audit); }
};

}  // namespace ascend_emu
