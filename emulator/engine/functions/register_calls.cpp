// The engine's entry points for instructions on registers, as declared in functions.h.
#include "../core/entry_points.h"
#include "../options.h"
#include "../units/convert.h"

namespace ascend_emu {
namespace {

// A function that is put off only notes roughly where its accesses will be.
bool is_only_noted(Core& core, InnerSite& site, uint32_t address, uint64_t bytes, bool write) {
    if (core.function.is_put_off()) core.function.touch(site, address, bytes, write);
    return core.function.is_put_off();
}

void read_indices(Core& core, InnerSite& site, const Register& indices, Type type, int64_t* values) {
    core.registers.use(site, indices, {nullptr, 0, 0, 0}, 1);
    decode(type, indices.bytes, values, kRegisterBytes / size_of(type));
}

}  // namespace

Register& Register::operator=(const Register& other) {
    if (this == &other) return *this;
    std::memcpy(bytes, other.bytes, kRegisterBytes);
    history = other.history;
    if (is_tracking() && history.maker != kUnset) {
        const Type type = history.type == Type::None || bits_in(history.type) < 8 ? Type::U8 : history.type;
        const uint32_t lanes = kRegisterBytes / size_of(type);
        announce_move({}, in_register(bytes, type, lanes), in_register(other.bytes, type, lanes));
    }
    return *this;
}

void make_mask(const char* api, Predicate& mask, uint32_t width, uint32_t lanes, bool is_counted) {
    constexpr uint64_t kPatterns[] = {every_element(1), every_element(2), every_element(4), every_element(8)};
    const uint64_t pattern = kPatterns[__builtin_ctz(width)];
    for (uint32_t word = 0, bits = lanes * width; word < std::size(mask.words); ++word, bits -= std::min(bits, 64u))
        mask.words[word] = bits >= 64 ? pattern : pattern & ((uint64_t{1} << bits) - 1);
    VectorFunction& function = Core::here().function;
    mask.maker = function.is_open() ? function.site_here(api, Type::Bit).id : Register::kUnset;
    mask.width = width;
    mask.is_counted = is_counted;
}

void compute_register(const RegisterWork& work, Register& dst, const Register* a, const Register* b,
                      const Predicate* mask, uint64_t scalar) {
    Core& core = watched_core();
    InnerSite& site = core.function.site_here(work.api, work.result);
    if (!core.function.is_put_off()) core.registers.compute(site, work, dst, a, b, mask, scalar);
    dst.history.type = work.result;
}

void compare_registers(const RegisterWork& work, Predicate& dst, const Register& a, const Register* b,
                       const Predicate& mask, uint64_t scalar) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(work.api, work.source);
    if (!core.function.is_put_off()) core.registers.compare(site, work, dst, a, b, mask, scalar);
}

void pick_lanes(const char* api, Type type, Register& dst, const Register& a, const Register& b, const int16_t* picks) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(api, type);
    if (!core.function.is_put_off()) core.registers.pick(site, dst, a, b, picks);
    dst.history.type = type;
}

void set_register(const char* api, Type type, Register& dst, const uint8_t* bytes, const Register* a,
                  const Register* b) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(api, type);
    if (!core.function.is_put_off()) core.registers.set(site, dst, bytes, a, b);
    dst.history.type = type;
}

void load_register(const Transfer& transfer, Register& dst, uint32_t address, const Predicate* mask) {
    Core& core = watched_core();
    InnerSite& site = core.function.site_here(transfer.api, transfer.type);
    if (is_only_noted(core, site, address, transfer.count * transfer.ub_step + 1, false)) return;
    core.registers.load(site, transfer, dst, address, mask, nullptr);
    dst.history.type = transfer.type;
}

void store_register(const Transfer& transfer, uint32_t address, const Register& src, const Predicate* mask) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(transfer.api, transfer.type);
    if (is_only_noted(core, site, address, transfer.count * transfer.size, true)) return;
    core.registers.store(site, transfer, address, src, mask, nullptr);
}

void gather_register(const Transfer& transfer, Register& dst, uint32_t address, const Register& indices,
                     Type index_type, const Predicate& mask) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(transfer.api, transfer.type);
    if (is_only_noted(core, site, address, kRegisterBytes, false)) return;
    int64_t values[kRegisterBytes];
    read_indices(core, site, indices, index_type, values);
    core.registers.load(site, transfer, dst, address, &mask, values);
    dst.history.type = transfer.type;
}

void scatter_register(const Transfer& transfer, uint32_t address, const Register& src, const Register& indices,
                      Type index_type, const Predicate& mask) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(transfer.api, transfer.type);
    if (is_only_noted(core, site, address, options.ub_bytes - address, true)) return;
    int64_t values[kRegisterBytes];
    read_indices(core, site, indices, index_type, values);
    core.registers.store(site, transfer, address, src, &mask, values);
}

void store_unaligned(const char* api, Type type, const void* carry, uint32_t address, const Register& src,
                     uint32_t bytes) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(api, type);
    if (is_only_noted(core, site, address, bytes, true)) return;
    if (bytes > kRegisterBytes) unsupported("an unaligned store that moves on by more than a register");
    core.registers.store_unaligned(site, carry, address, src, bytes);
}

void flush_carry(const char* api, const void* carry, uint32_t address) {
    Core& core = Core::here();
    InnerSite& site = core.function.site_here(api, Type::U8);
    if (!core.function.is_put_off()) core.registers.flush_carry(site, carry, address);
}

void order_accesses(AccessKinds before, AccessKinds after) { Core::here().registers.order.barrier(before, after); }

SqueezeCounter& squeeze_counter() {
    static thread_local SqueezeCounter unused;
    Core& core = Core::here();
    return core.function.is_put_off() ? unused : core.registers.squeezed;
}

uint64_t squeezed_bytes() {
    Core& core = Core::here();
    if (!core.function.is_open()) acting_core().drain(Pipe::V);
    return core.registers.squeezed.total;
}

}  // namespace ascend_emu
