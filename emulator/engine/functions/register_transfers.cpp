// The ways between registers and UB.
#include "../core/core.h"
#include "../options.h"
#include "../units/convert.h"
#include "register_unit.h"

namespace ascend_emu {
namespace {

template <uint32_t kSize>
void copy_spaced(uint8_t* to, uint32_t to_step, const uint8_t* from, uint32_t from_step, uint32_t count) {
    for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, kSize);
}

// Returns the type in which the trackers are shown pieces of this size.
Type shown_as(Type type, uint32_t bytes) {
    if (bits_in(type) >= 8 && bytes % size_of(type) == 0) return type;
    return bytes % 4 == 0 ? Type::U32 : bytes % 2 == 0 ? Type::U16 : Type::U8;
}

void announce_elements(const Actor& actor, Span to, uint32_t to_step, Span from, uint32_t from_step, uint32_t size,
                       uint32_t count) {
    if (to_step == size && from_step == size) size *= std::exchange(count, 1);
    to.type = from.type = shown_as(to.type, size);
    to.count = from.count = size / size_of(to.type);
    for (; count; --count, to.at += to_step, from.at += from_step) announce_move(actor, to, from);
}

void copy_elements(uint8_t* to, uint32_t to_step, const uint8_t* from, uint32_t from_step, uint32_t size,
                   uint32_t count) {
    if (to_step == size && from_step == size) return void(std::memcpy(to, from, size * count));
    switch (size) {
        case 1: return copy_spaced<1>(to, to_step, from, from_step, count);
        case 2: return copy_spaced<2>(to, to_step, from, from_step, count);
        case 4: return copy_spaced<4>(to, to_step, from, from_step, count);
        case 8: return copy_spaced<8>(to, to_step, from, from_step, count);
        default:
            for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, size);
    }
}

// A block is loaded if any of its bits is set.
bool is_wanted(const Transfer& transfer, const Predicate* mask, uint32_t byte) {
    if (!mask) return true;
    return transfer.size == kBlockBytes ? static_cast<uint32_t>(mask->words[byte / 64] >> (byte % 64)) : (*mask)[byte];
}

}  // namespace

void move_elements(const Actor& actor, Span to, uint32_t to_step, Span from, uint32_t from_step, uint32_t size,
                   uint32_t count) {
    copy_elements(const_cast<uint8_t*>(to.at), to_step, from.at, from_step, size, count);
    if (is_tracking()) announce_elements(actor, to, to_step, from, from_step, size, count);
}

void RegisterUnit::begin_function() { order.begin_function(); }

void RegisterUnit::end_function() {
    for (auto& [key, carry] : carries_) drop(carry);
    carries_.clear();
}

void RegisterUnit::drop(Carry& carry) {
    if (!carry.count) return;
    if (Json* facts = function_.note("unflushed-store", carry.site->id))
        facts->add("api", carry.site->actor.api).add("bytes", carry.count);
    carry.count = 0;
}

inline void RegisterUnit::check_alignment(const InnerSite& site, uint32_t address, uint32_t alignment) {
    if (!(address & (alignment - 1))) return;
    Json facts = Json::object().add("api", site.actor.api).add("address", address).add("alignment", alignment);
    core_.fault("ub-misaligned", site.id, facts.add("space", name_of(Space::UB)),
                core_.buffers.site_at(Space::UB, address));
}

inline const uint8_t* RegisterUnit::read(InnerSite& site, const Register& into, uint32_t address, uint32_t bytes) {
    const uint8_t* place = function_.touch(site, address, bytes, false);
    if (!site.has_read_poison && holds_poison(place, bytes, site.type)) function_.note_poison(site, Space::UB);
    return order.load(site, into, address, place, bytes);
}

inline void RegisterUnit::write(InnerSite& site, const Register& from, uint32_t address, const uint8_t* data,
                                uint32_t bytes) {
    order.store(site, from, address, function_.touch(site, address, bytes, true), data, bytes);
}

void RegisterUnit::load(InnerSite& site, const Transfer& transfer, Register& dst, uint32_t address,
                        const Predicate* mask, const int64_t* indices) {
    const uint32_t size = transfer.size, step = transfer.register_step;
    const auto take = [&](uint32_t from, uint32_t first, uint32_t count) {
        uint8_t* to = dst.bytes + transfer.first + first * step;
        const uint8_t* found = read(site, dst, from, (count - 1) * transfer.ub_step + size);
        copy_elements(to, step, found, transfer.ub_step, size, count);
        if (!is_tracking()) return;
        const Span in_ub{core_.memories[Space::UB].at(from), site.type, 1, Space::UB, function_.slot_of(site)};
        announce_elements(site.actor, in_register(to, site.type), step, in_ub, transfer.ub_step, size, count);
    };
    const bool is_one_piece = !mask && !indices && transfer.ub_step <= 2 * size;
    if (is_one_piece || mask) check_alignment(site, address, transfer.alignment);
    if (transfer.clears && (!is_one_piece || size * transfer.count != kRegisterBytes))
        clear(site, dst.bytes, kRegisterBytes, site.type);
    if (is_one_piece) take(address, 0, transfer.count);
    for (uint32_t i = 0; i < transfer.count && !is_one_piece; ++i) {
        if (!is_wanted(transfer, mask, transfer.first + i * step)) continue;
        const uint32_t from = address + (indices ? indices[i] : i) * transfer.ub_step;
        if (size == kBlockBytes) check_alignment(site, from, kBlockBytes);
        take(from, i, 1);
    }
    dst.history = {site.id, order.loads(), 0, static_cast<uint8_t>(step > size ? step : 0)};
}

void RegisterUnit::store(InnerSite& site, const Transfer& transfer, uint32_t address, const Register& src,
                         const Predicate* mask, const int64_t* indices) {
    const uint32_t size = transfer.size, step = transfer.register_step;
    const ActiveLanes active(mask, transfer.first, step, transfer.count);
    if (!active.extent()) return;
    check_alignment(site, address, transfer.alignment);
    use(site, src, active, step);
    use(site, mask, step, &src);
    const auto give = [&](uint32_t to, uint32_t first, uint32_t count) {
        const uint8_t* from = src.bytes + transfer.first + first * step;
        uint8_t packed[kRegisterBytes];
        if (step != size) copy_elements(packed, size, from, step, size, count);
        write(site, src, to, step == size ? from : packed, count * size);
        if (!is_tracking()) return;
        const Span in_ub{core_.memories[Space::UB].at(to), site.type, 1, Space::UB, function_.slot_of(site)};
        announce_elements(site.actor, in_ub, size, in_register(from, site.type), step, size, count);
    };
    active.for_each_run(true, [&](uint32_t first, uint32_t count) {
        if (!indices) return give(address + first * size, first, count);
        for (uint32_t i = first; i < first + count; ++i) give(address + indices[i] * transfer.ub_step, i, 1);
    });
}

void RegisterUnit::store_unaligned(InnerSite& site, const void* key, uint32_t address, const Register& src,
                                   uint32_t bytes) {
    Carry& carry = carries_[key];
    if (carry.address + carry.count != address) drop(carry);
    if (!carry.count) carry.address = address;
    carry.site = &site;
    carry.from = &src;
    const uint32_t size = size_of(site.type);
    use(site, src, {nullptr, 0, 0, bytes / size}, size);
    move_elements(site.actor, in_register(carry.bytes + carry.count, site.type), 1, in_register(src.bytes, site.type),
                  1, 1, bytes);
    carry.count += bytes;
    const uint32_t boundary = (address + bytes) / kBlockBytes * kBlockBytes;
    if (boundary > carry.address) flush_carry(site, key, boundary);
}

// Writes what the carry register holds below this address.
void RegisterUnit::flush_carry(InnerSite& site, const void* key, uint32_t address) {
    Carry& carry = carries_[key];
    if (!carry.count || address <= carry.address || address > carry.address + carry.count + kBlockBytes) return;
    const uint32_t bytes = std::min(address - carry.address, carry.count);
    const Type type = carry.site->type;
    write(site, *carry.from, carry.address, carry.bytes, bytes);
    carry.count -= bytes;
    if (is_tracking()) {
        const Span in_ub{core_.memories[Space::UB].at(carry.address), type, 1, Space::UB, function_.slot_of(site)};
        announce_elements(carry.site->actor, in_ub, 1, in_register(carry.bytes, type), 1, 1, bytes);
    }
    std::memmove(carry.bytes, carry.bytes + bytes, carry.count);
    if (is_tracking() && carry.count)
        announce_elements(carry.site->actor, in_register(carry.bytes, type), 1, in_register(carry.bytes + bytes, type),
                          1, 1, carry.count);
    carry.address += bytes;
}

}  // namespace ascend_emu
