// What instructions compute from registers into registers.
#include <cmath>

#include "../core/core.h"
#include "../options.h"
#include "../units/arithmetic.h"
#include "../units/convert.h"
#include "register_unit.h"

namespace ascend_emu {
namespace {

constexpr uint32_t kFloatLanes = kRegisterBytes / sizeof(float);
// The spare registers in hidden memory.
constexpr uint32_t kStaged = 0, kChoices = 1;

// Elements of 4 bits go in pairs, so the lane that holds them is twice that of their 16-bit counterparts.
uint32_t lane_bytes(const RegisterWork& work) {
    if (family_of(work.op) == Family::Reduce) return size_of(work.source);
    const bool has_pairs = bits_in(work.result) == 4 || bits_in(work.source) == 4;
    return std::max(size_of(work.result), size_of(work.source)) * (has_pairs ? 2 : 1);
}

bool gathers(const RegisterWork& work, const Register& dst, const Register* a, const Register* b) {
    const bool folds = work.op == Op::Add || work.op == Op::Max || work.op == Op::Min;
    return work.op == Op::MulAddDst || (folds && b && (a == &dst) != (b == &dst));
}

// Returns one more than the first byte of an inactive lane that is not zero, or 0 if there is none.
uint16_t first_lost_byte(const Register& dst, const ActiveLanes& active, uint32_t width) {
    static constexpr uint8_t kZeros[kRegisterBytes] = {};
    uint16_t lost = 0;
    active.for_each_run(false, [&](uint32_t first, uint32_t count) {
        const uint8_t* const run = dst.bytes + first * width;
        if (lost || std::memcmp(run, kZeros, count * width) == 0) return;
        const uint8_t* const byte = std::find_if(run, run + count * width, [](uint8_t value) { return value; });
        lost = (byte - dst.bytes) / width * width + 1;
    });
    return lost;
}

uint64_t identity_of(Fold fold, Type type) {
    if (fold == Fold::Sum) return 0;
    uint64_t bits = 0;
    if (is_real(type)) {
        const float extreme = fold == Fold::Max ? -INFINITY : INFINITY;
        encode(type, &extreme, reinterpret_cast<uint8_t*>(&bits), 1);
        return bits;
    }
    const uint64_t least = is_unsigned(type) ? 0 : uint64_t{1} << (bits_in(type) - 1);
    return fold == Fold::Max ? least : least - 1;
}

}  // namespace

void RegisterUnit::check_source(InnerSite& site, const Register& source, const ActiveLanes& active, uint32_t width) {
    const Register::History history = source.history;
    if (history.maker != Register::kUnset) {
        if (active.extent() * width < history.lost_from) return;
        if (Json* facts = function_.note("lanes-zeroed", history.maker, site.id))
            facts->add("api", site.actor.api).add("lane", (history.lost_from - 1) / width);
        return;
    }
    fill_with_poison(const_cast<uint8_t*>(source.bytes), kRegisterBytes);
    function_.note_poison(site, Space::Hidden);
    if (Json* facts = function_.note("unset-register", site.id)) facts->add("api", site.actor.api);
}

// A mask for wider elements is right for values that lie that far apart.
void RegisterUnit::check_width(const InnerSite& site, const Predicate& mask, uint32_t width, const Register* source) {
    if (mask.width < width ? !mask.is_counted : source && source->history.spacing >= mask.width) return;
    if (mask.maker == Register::kUnset) return;
    if (Json* facts = function_.note("mask-width", mask.maker, site.id))
        facts->add("api", site.actor.api).add("made_for", 8 * mask.width).add("used_for", 8 * width);
}

Operand RegisterUnit::operand_at(const uint8_t* bytes, Type type) const {
    if (!bytes) return {};
    const uint64_t address = core_.memories[Space::Hidden].address_of(reinterpret_cast<uint64_t>(bytes));
    return {{address, type, Space::Hidden}, kBlockBytes, bytes_of(type, kMaxLanes)};
}

// No high-level call keeps a value in hidden memory across a vector function.
uint8_t* RegisterUnit::spare_register(uint32_t number) const {
    return core_.memories.register_at(kHiddenWork + number * kRegisterBytes);
}

void RegisterUnit::clear(const InnerSite& site, uint8_t* bytes, uint32_t count, Type type) const {
    std::memset(bytes, 0, count);
    if (bits_in(type) < 8 || count % size_of(type)) type = Type::U8;
    if (is_tracking()) announce_fill(site.actor, Op::Duplicate, in_register(bytes, type, count / size_of(type)));
}

// Runs the step whose operands have been filled in. Bytes take two repeats, since a mask has only 128 lanes.
void RegisterUnit::run(const InnerSite& site, const RegisterWork& work, const ActiveLanes& active,
                       uint32_t lanes_per_bit) {
    if (!active.extent()) return;
    Instruction& in = step_.instruction;
    in.op = work.op;
    in.api = work.api;
    in.keeps_subnormals = work.keeps_subnormals;
    step_.actor = site.actor;
    step_.settings = function_.settings();
    if (step_.settings.casts_choose_saturation && work.op == Op::Cast)
        step_.settings.saturate_floats = step_.settings.saturate_casts = work.saturation != Saturation::Off;
    LaneMask low = active.bits_from(0);
    if (lanes_per_bit == 2) {
        const LaneMask pairs = std::exchange(low, 0);
        for (uint32_t pair = 0; pair < active.extent(); ++pair) low |= (pairs >> pair & 1) * 3 << (2 * pair);
    }
    step_.coverage = {std::min(active.count() * lanes_per_bit, kMaxLanes), 1, low, low};
    if (active.extent() > kMaxLanes) step_.coverage = {kMaxLanes, 2, low, active.bits_from(kMaxLanes)};
    run_step(step_, core_.memories);
    if (options.perturbed_key != site.actor.site_key) return;
    const Region written{in.dst.address,
                         bytes_of(in.dst.type, family_of(in.op) == Family::Reduce ? 1 : active.extent())};
    step_.accesses.assign(1, {written, in.dst.type, true, Space::Hidden, kUnknownSlot, {}});
    perturb(step_, core_.memories);
}

// Most instructions are on floats, which need no conversion.
inline void RegisterUnit::compute_floats(const RegisterWork& work, Register& dst, const Register& a, const Register* b,
                                         const ActiveLanes& active, uint64_t scalar) {
    alignas(64) float repeated_scalar[kFloatLanes], results[kFloatLanes];
    const auto floats = [](const Register& source) { return reinterpret_cast<const float*>(source.bytes); };
    const float* second = b ? floats(*b) : nullptr;
    if (!b && has_trait(work.op, kTwoSources))
        second = std::fill_n(repeated_scalar, kFloatLanes, bits_as<float>(scalar)) - kFloatLanes;
    Instruction& in = step_.instruction;
    in.op = work.op;
    in.dst.type = Type::F32;
    in.keeps_subnormals = work.keeps_subnormals;
    calculate(in, kFloatLanes, results, floats(a), second, floats(dst));
    if (active.all()) return void(std::memcpy(dst.bytes, results, kRegisterBytes));
    if (!work.merges) std::memset(dst.bytes, 0, kRegisterBytes);
    active.for_each_run(true, [&](uint32_t first, uint32_t count) {
        std::memcpy(dst.bytes + first * sizeof(float), results + first, count * sizeof(float));
    });
}

void RegisterUnit::compute_lanes(const InnerSite& site, const RegisterWork& work, Register& dst, const Register* a,
                                 const Register* b, const Predicate* mask, const ActiveLanes& active, uint64_t scalar) {
    Instruction& in = step_.instruction;
    in.dst = operand_at(dst.bytes, work.result);
    in.a = operand_at(a ? a->bytes : nullptr, work.source);
    in.b = operand_at(b ? b->bytes : nullptr, work.second);
    in.c = {};
    in.scalar = scalar;
    in.parameters = work.op == Op::Cast ? Parameters(work.rounding) : Parameters();
    if (work.op == Op::Select) {
        // The bits of the latest Compare still lie there, with their shadows.
        uint8_t* choices = spare_register(kChoices);
        if (mask->maker != last_compare_) clear(site, choices, kBlockBytes, Type::U8);
        const LaneMask bits[] = {active.bits_from(0), active.bits_from(kMaxLanes)};
        std::memcpy(choices, bits, sizeof(bits));
        in.c = operand_at(choices, Type::Bit);
        return run(site, work, {nullptr, 0, 0, active.count()});
    }
    run(site, work, active);
    if (work.merges) return;
    const uint32_t width = size_of(work.result);
    active.for_each_run(false, [&](uint32_t first, uint32_t count) {
        clear(site, dst.bytes + first * width, count * width, work.result);
    });
}

// A cast moves nothing between lanes. The narrow elements lie in one part of each wide lane.
void RegisterUnit::convert(const InnerSite& site, const RegisterWork& work, Register& dst, const Register& source,
                           const ActiveLanes& active) {
    const bool widens = bits_in(work.result) > bits_in(work.source);
    const Type narrow = widens ? work.source : work.result, moved = bits_in(narrow) < 8 ? Type::U8 : narrow;
    const uint32_t width = lane_bytes(work), size = size_of(narrow), part = work.part * size;
    uint8_t* staged = spare_register(kStaged);
    Instruction& in = step_.instruction;
    in.dst = operand_at(widens ? dst.bytes : staged, work.result);
    in.a = operand_at(widens ? staged : source.bytes, work.source);
    in.b = in.c = {};
    in.parameters = work.rounding;
    if (widens)
        move_elements(site.actor, in_register(staged, moved), size, in_register(source.bytes + part, moved), width,
                      size, active.count());
    run(site, work, active, bits_in(narrow) < 8 ? 2 : 1);
    if (!work.merges) {
        const ActiveLanes none(nullptr, 0, 0, 0);
        if (!widens) clear(site, dst.bytes, kRegisterBytes, work.result);
        (widens ? active : none).for_each_run(false, [&](uint32_t first, uint32_t count) {
            clear(site, dst.bytes + first * width, count * width, work.result);
        });
    }
    if (widens) return;
    active.for_each_run(true, [&](uint32_t first, uint32_t count) {
        move_elements(site.actor, in_register(dst.bytes + first * width + part, moved), width,
                      in_register(staged + first * size, moved), size, size, count);
    });
}

// A result whose lanes are all inactive is the identity.
void RegisterUnit::reduce(const InnerSite& site, const RegisterWork& work, Register& dst, const Register& source,
                          const ActiveLanes& active) {
    uint8_t* staged = spare_register(kStaged);
    const uint32_t size = size_of(work.result);
    clear(site, staged, kRegisterBytes, work.result);
    const uint64_t identity = identity_of(work.fold, work.result);
    for (uint32_t i = 0; i < (work.op == Op::ReduceBlock ? kRegisterBytes / kBlockBytes : 1); ++i)
        std::memcpy(staged + i * size, &identity, size);
    Instruction& in = step_.instruction;
    in.dst = operand_at(staged, work.result);
    in.a = operand_at(source.bytes, work.source);
    in.b = in.c = {};
    const bool has_index = work.op == Op::ReduceRepeat && work.fold != Fold::Sum;
    in.parameters = Reduction{work.fold, has_index ? FoldResult::ValueIndex : FoldResult::Value};
    run(site, work, active);
    move_elements(site.actor, in_register(dst.bytes, work.result), size, in_register(staged, work.result), size, size,
                  kRegisterBytes / size);
}

void RegisterUnit::compute(InnerSite& site, const RegisterWork& work, Register& dst, const Register* a,
                           const Register* b, const Predicate* mask, uint64_t scalar) {
    const bool is_cast = work.op == Op::Cast && bits_in(work.result) != bits_in(work.source);
    const bool widens = is_cast && bits_in(work.result) > bits_in(work.source);
    const uint32_t width = lane_bytes(work);
    const ActiveLanes active(mask, widens ? work.part * size_of(work.source) : 0, width,
                             kRegisterBytes >> __builtin_ctz(width));
    Register::History made{site.id};
    const auto take = [&](const Register* source) {
        if (!source) return;
        use(site, *source, active, width);
        made.newest_load = std::max(made.newest_load, source->history.newest_load);
        made.spacing = std::max(made.spacing, source->history.spacing);
    };
    take(a);
    take(b);
    if (has_trait(work.op, kAccumulates)) take(&dst);
    if (work.merges && dst.history.maker == Register::kUnset) fill_with_poison(dst.bytes, kRegisterBytes);
    if (!is_cast) use(site, mask, width, a);
    if (!active.all() && !work.merges && gathers(work, dst, a, b)) {
        made.lost_from = first_lost_byte(dst, active, width);
        if (dst.history.lost_from && !made.lost_from) made.lost_from = dst.history.lost_from;
    }

    const bool is_plain = work.source == Type::F32 && work.result == Type::F32 && family_of(work.op) == Family::Lanes &&
                          work.op != Op::Select && work.op != Op::Cast;
    if (is_plain && !is_tracking() && !options.perturbed_key) {
        compute_floats(work, dst, *a, b, active, scalar);
    } else if (is_cast) {
        convert(site, work, dst, *a, active);
        made.spacing = widens ? 0 : width;
    } else if (family_of(work.op) == Family::Reduce) {
        reduce(site, work, dst, *a, active);
    } else {
        compute_lanes(site, work, dst, a, b, mask, active, scalar);
    }
    dst.history = made;
}

void RegisterUnit::compare(InnerSite& site, const RegisterWork& work, Predicate& dst, const Register& a,
                           const Register* b, const Predicate& mask, uint64_t scalar) {
    const uint32_t width = size_of(work.source), lanes = kRegisterBytes / width;
    const ActiveLanes active(&mask, 0, width, lanes);
    use(site, a, active, width);
    if (b) use(site, *b, active, width);
    use(site, &mask, width, &a);
    uint8_t* choices = spare_register(kChoices);
    Instruction& in = step_.instruction;
    in.dst = operand_at(choices, Type::Bit);
    in.a = operand_at(a.bytes, work.source);
    in.b = operand_at(b ? b->bytes : nullptr, work.source);
    in.c = {};
    in.scalar = scalar;
    in.parameters = work.relation;
    run(site, work, {nullptr, 0, 0, lanes});
    Predicate result;
    for (uint32_t lane = 0; lane < active.extent(); ++lane)
        result.set(lane * width, active[lane] && choices[lane / 8] >> (lane % 8) & 1);
    result.maker = last_compare_ = site.id;
    result.width = width;
    dst = result;
}

void RegisterUnit::pick(InnerSite& site, Register& dst, const Register& a, const Register& b, const int16_t* picks) {
    const Type type = bits_in(site.type) < 8 ? Type::U8 : site.type;
    const uint32_t size = size_of(type), lanes = kRegisterBytes / size;
    uint8_t* staged = spare_register(kStaged);
    Register::History made{site.id};
    for (uint32_t lane = 0; lane < lanes; ++lane) {
        if (picks[lane] == kZeroLane) {
            clear(site, staged + lane * size, size, type);
            continue;
        }
        const uint32_t picked = picks[lane] == kKeptLane ? lane : picks[lane];
        const Register& source = picks[lane] == kKeptLane ? dst : picked < lanes ? a : b;
        if (source.history.maker == Register::kUnset) {
            fill_with_poison(staged + lane * size, size);
            function_.note_poison(site, Space::Hidden);
            continue;
        }
        made.newest_load = std::max(made.newest_load, source.history.newest_load);
        move_elements(site.actor, in_register(staged + lane * size, type), size,
                      in_register(source.bytes + (picked & (lanes - 1)) * size, type), size, size, 1);
    }
    move_elements(site.actor, in_register(dst.bytes, type), size, in_register(staged, type), size, size, lanes);
    made.spacing = sizeof(uint64_t);  // nothing more is known of where its values lie
    dst.history = made;
}

void RegisterUnit::set(InnerSite& site, Register& dst, const uint8_t* bytes, const Register* a, const Register* b) {
    const uint32_t lanes = kRegisterBytes / size_of(site.type);
    Flow flow{a ? Flow::Lanes : Flow::Fill, a ? Op::Xor : Op::Ramp, in_register(dst.bytes, site.type, lanes)};
    Register::History made{site.id};
    int number = 0;
    for (const Register* source : {a, b}) {
        if (!source) continue;
        use(site, *source, {nullptr, 0, 0, 0}, 1);
        made.newest_load = std::max(made.newest_load, source->history.newest_load);
        flow.from[number++] = in_register(source->bytes, site.type, lanes);
    }
    announce(site.actor, flow);
    std::memcpy(dst.bytes, bytes, kRegisterBytes);
    dst.history = made;
}

}  // namespace ascend_emu
