// One vector core: the scalar unit that runs the user's C++, and the state that its calls act on.
#pragma once

#include <random>

#include "buffers.h"
#include "observer.h"
#include "ordering.h"
#include "pipes.h"
#include "units.h"

namespace ascend_emu {

class Launch;

class Core {
public:
    Core(Launch& launch, int64_t index, UnifiedBuffer& ub);

    void issue(const Instruction& instruction);
    void* scalar_access(const Operand& element, bool write);
    void set_flag(const Flag& flag, SiteId site);
    void wait_flag(const Flag& flag, SiteId site);
    void scalar_waits_for(Pipe pipe);
    void barrier_all();
    // Runs a pipe dry without promising any order to the core's other pipes.
    void drain(Pipe pipe) { pipes_.drain(pipe); }

    SiteId site_here();
    void note(const char* kind, SiteId other_site);
    // What would stop or hang the device ends the launch.
    [[noreturn]] void fault(const char* kind, SiteId site, const Json& facts, SiteId other_site = kNoSite);

    const Ordering& ordering() const { return ordering_; }

    const int64_t index;
    UnifiedBuffer& ub;
    Buffers buffers{*this};
    MaskRegister mask;
    Atomic atomic = Atomic::None;
    Type atomic_type = Type::None;
    uint64_t pad_value = 0x0001000100010001 * kDirt;
    void* tpipe = nullptr;
    uint32_t epoch = 0;  // how many times it has passed SyncAll

private:
    void begin_step(const Instruction& instruction, Pipe pipe);
    void fault_on_bad_addresses();
    void announce();
    bool held();
    void execute(const Step& step);
    void order_scalar_access(const Access& access);
    void* slow_scalar_access(const Operand& element, bool write);

    Launch& launch_;
    Ordering ordering_;
    Pipes pipes_;
    Step step_;
    std::vector<uint32_t> visits_;
    std::minstd_rand random_;
    // UB ranges that the scalar unit may touch unchecked until the next instruction is issued.
    Region quiet_[2][2];
    uint64_t polled_address_ = 0, polls_ = 0;
    alignas(8) uint8_t stray_element_[8];
};

}  // namespace ascend_emu
