// The instructions on registers. They run as the kernel calls them, inside a vector function.
//
// A register lies on the core's stack, which hidden memory's addresses reach too. So what an instruction computes is
// left to the units of the memory-based ones, and only masks, layouts and the way to and from UB are here.
#pragma once

#include <map>

#include "../shadows/tracker.h"
#include "access_order.h"
#include "active_lanes.h"

namespace ascend_emu {

class RegisterUnit {
public:
    RegisterUnit(Core& core, VectorFunction& function) : order(function), core_(core), function_(function) {}

    void begin_function();
    void end_function();

    // These are in register_arithmetic.cpp.
    void compute(InnerSite& site, const RegisterWork& work, Register& dst, const Register* a, const Register* b,
                 const Predicate* mask, uint64_t scalar);
    void compare(InnerSite& site, const RegisterWork& work, Predicate& dst, const Register& a, const Register* b,
                 const Predicate& mask, uint64_t scalar);
    void pick(InnerSite& site, Register& dst, const Register& a, const Register& b, const int16_t* picks);
    void set(InnerSite& site, Register& dst, const uint8_t* bytes, const Register* a, const Register* b);

    // These are in register_transfers.cpp.
    void load(InnerSite& site, const Transfer& transfer, Register& dst, uint32_t address, const Predicate* mask,
              const int64_t* indices);
    void store(InnerSite& site, const Transfer& transfer, uint32_t address, const Register& src, const Predicate* mask,
               const int64_t* indices);
    void store_unaligned(InnerSite& site, const void* carry, uint32_t address, const Register& src, uint32_t bytes);
    void flush_carry(InnerSite& site, const void* carry, uint32_t address);

    // Checks a source. One that nothing has set is given the pattern of fresh memory.
    __attribute__((always_inline)) void use(InnerSite& site, const Register& source, const ActiveLanes& active,
                                            uint32_t width) {
        if (source.history.maker == Register::kUnset || source.history.lost_from)
            check_source(site, source, active, width);
    }
    __attribute__((always_inline)) void use(const InnerSite& site, const Predicate* mask, uint32_t width,
                                            const Register* source) {
        if (mask && mask->width != width && mask->width) check_width(site, *mask, width, source);
    }

    AccessOrder order;
    SqueezeCounter squeezed;

private:
    // The bytes of unaligned stores that have yet to reach UB.
    struct Carry {
        const InnerSite* site = nullptr;
        const Register* from = nullptr;
        uint32_t address = 0, count = 0;
        uint8_t bytes[kBlockBytes + kRegisterBytes];
    };

    void check_source(InnerSite& site, const Register& source, const ActiveLanes& active, uint32_t width);
    void check_width(const InnerSite& site, const Predicate& mask, uint32_t width, const Register* source);

    void compute_floats(const RegisterWork& work, Register& dst, const Register& a, const Register* b,
                        const ActiveLanes& active, uint64_t scalar);
    void compute_lanes(const InnerSite& site, const RegisterWork& work, Register& dst, const Register* a,
                       const Register* b, const Predicate* mask, const ActiveLanes& active, uint64_t scalar);
    void convert(const InnerSite& site, const RegisterWork& work, Register& dst, const Register& source,
                 const ActiveLanes& active);
    void reduce(const InnerSite& site, const RegisterWork& work, Register& dst, const Register& source,
                const ActiveLanes& active);
    void run(const InnerSite& site, const RegisterWork& work, const ActiveLanes& active, uint32_t lanes_per_bit = 1);
    Operand operand_at(const uint8_t* bytes, Type type) const;
    uint8_t* spare_register(uint32_t number) const;
    void clear(const InnerSite& site, uint8_t* bytes, uint32_t count, Type type) const;

    const uint8_t* read(InnerSite& site, const Register& into, uint32_t address, uint32_t bytes);
    void write(InnerSite& site, const Register& from, uint32_t address, const uint8_t* data, uint32_t bytes);
    void check_alignment(const InnerSite& site, uint32_t address, uint32_t alignment);
    void drop(Carry& carry);

    Core& core_;
    VectorFunction& function_;
    Step step_;
    SiteId last_compare_ = kNoSite;
    std::map<const void*, Carry> carries_;
};

// Copies `count` elements of `size` bytes that lie these many bytes apart, and shows the trackers.
void move_elements(const Actor& actor, Span to, uint32_t to_step, Span from, uint32_t from_step, uint32_t size,
                   uint32_t count);

inline Span in_register(const uint8_t* bytes, Type type, uint32_t count = 1) {
    return {bytes, type, count, Space::Hidden};
}

}  // namespace ascend_emu
