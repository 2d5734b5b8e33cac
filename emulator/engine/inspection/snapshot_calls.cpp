// The engine's entry points for snapshots, as declared in snapshot.h. They only read, and no checker is told of them.
#include <cstring>
#include <stdexcept>

#include "../core/entry_points.h"
#include "ascend_emu/program_abi.h"
#include "ascend_emu/snapshot.h"
#include "inspection.h"

namespace ascend_emu {
namespace {

constexpr uint64_t kMostElements = 1 << 24;
// Other visits show which step of the reference the line computes, where the wanted one has gone wrong.
constexpr uint64_t kSampledElements = 64, kSampledVisitsPerCore = 32, kSampledVisits = 1024;

struct Visit {
    int32_t core;
    uint64_t number;
    bool is_whole;
};
Visit running_visit;

Type type_named(const char* name) {
    static const std::map<std::string_view, Type> of_aten = {
        {"Bool", Type::Bool},     {"Char", Type::I8},   {"Byte", Type::U8},  {"Short", Type::I16},
        {"Int", Type::I32},       {"Long", Type::I64},  {"Half", Type::F16}, {"Float", Type::F32},
        {"BFloat16", Type::BF16}, {"Double", Type::F64}};
    if (!name) return Type::None;
    if (const auto found = of_aten.find(name); found != of_aten.end()) return found->second;
    for (uint8_t number = 0; number < sizeof(kTypeBits); ++number) {
        if (std::strcmp(name, name_of(static_cast<Type>(number))) == 0) return static_cast<Type>(number);
    }
    return Type::None;
}

// Adds a snapshot with room for the elements that are to be kept.
Snapshot& add_snapshot(int32_t number, Type type, const char* place, uint64_t elements) {
    Snapshot snapshot{number, running_visit.core, running_visit.number, running_visit.is_whole, type, place, elements};
    snapshot.bytes->resize(bytes_of(type, std::min(elements, snapshot.is_whole ? kMostElements : kSampledElements)));
    return Inspection::current.snapshots.emplace_back(std::move(snapshot));
}

void copy_into(Snapshot& snapshot, const void* first) {
    std::copy_n(static_cast<const uint8_t*>(first), snapshot.bytes->size(), snapshot.bytes->data());
}

// Returns the count if it is known and fits, and otherwise as many elements as there is room for.
uint64_t count_within(uint64_t bytes, Type type, uint64_t count) {
    const uint64_t room = bytes * 8 / bits_in(type);
    return count ? std::min(count, room) : room;
}

void snapshot_global(int32_t number, Type type, uint64_t address, uint64_t count) {
    const Allocation owner = allocation_near(address);
    const uint64_t room = address - owner.base < owner.bytes ? owner.base + owner.bytes - address : 0;
    Snapshot& snapshot = add_snapshot(number, type, name_of(Space::GM), count_within(room, type, count));
    if (room) read_global(owner, address, snapshot.bytes->data(), snapshot.bytes->size());
    snapshot.is_early = is_on_core() && Core::here().has_work_queued();
}

void snapshot_local(int32_t number, const Element& first, uint64_t count) {
    const Core& core = Core::here();
    const LocalMemory& memory = core.memories[first.space];
    if (!core.traits.has(first.space)) return;  // the line is for the other kind of core
    const uint64_t room = first.address < memory.size() ? memory.size() - first.address : 0;
    Snapshot& snapshot = add_snapshot(number, first.type, name_of(first.space), count_within(room, first.type, count));
    if (room) copy_into(snapshot, memory.at(first.address));
    snapshot.is_early = core.has_work_queued();
    snapshot.start = first;
    const auto& views = Inspection::current.views;
    if (const auto view = views.find({core.index, first.space, first.address}); view != views.end())
        snapshot.view = view->second;
}

bool is_aimed_at(const Core& core, uint64_t visit) {
    Inspection& inspection = Inspection::current;
    if (visit != inspection.aim->visit) return false;
    if (inspection.aim->core >= 0) return core.place.block_index() == inspection.aim->core;
    return inspection.first_cores.emplace(core.place.kind == CoreKind::Cube, core.index).second;
}

}  // namespace

bool begin_visit() {
    Inspection& inspection = Inspection::current;
    if (!inspection.aim) return false;
    Core* core = is_on_core() ? &watched_core() : nullptr;
    if (core && core->function.is_put_off()) return false;  // it comes this way again when the function runs
    const int32_t index = core ? core->index : kHost;
    const uint64_t visit = inspection.visits[index]++;
    const bool is_whole = core ? is_aimed_at(*core, visit) : visit == inspection.aim->visit;
    if (!is_whole && (visit >= kSampledVisitsPerCore || inspection.sampled_visits++ >= kSampledVisits)) return false;
    if (core && !core->function.is_open()) core->scalars.pause();
    running_visit = {index, visit, is_whole};
    return true;
}

void end_visit() {
    if (running_visit.core == kHost && running_visit.is_whole && Inspection::current.aim->ends_the_call)
        throw std::runtime_error("the line has been reached");
}

void snapshot_numbers(int32_t number, const char* type, const void* first, uint64_t count, bool is_scalar) {
    copy_into(add_snapshot(number, type_named(type), is_scalar ? "scalar" : "array", count), first);
}

void snapshot_shape(const int64_t* sizes, uint64_t axes) {
    Inspection::current.snapshots.back().shape.assign(sizes, sizes + axes);
}

void snapshot_tensor(int32_t number, const Element& first, uint64_t count) {
    if (first.in_gm()) return snapshot_global(number, first.type, real_address(first.address), count);
    snapshot_local(number, first, count);
}

// A pointer into UB reaches to the end of the buffer in which it lies.
void snapshot_pointer(int32_t number, const char* type_name, const volatile void* pointer) {
    const Type type = type_named(type_name);
    const uint64_t address = real_address(reinterpret_cast<uint64_t>(pointer));
    if (type == Type::None) return snapshot_numbers(number, nullptr, nullptr, 0);
    for (int index = 0; is_on_core() && index < index_of(Space::Hidden); ++index) {
        const Core& core = Core::here();
        const auto space = static_cast<Space>(index);
        const uint64_t offset = address - reinterpret_cast<uint64_t>(core.memories.own_base_of(space));
        if (offset >= core.memories[space].size()) continue;
        const auto* slot = space == Space::UB ? core.buffers.find_slot(core.buffers.slot_at({offset, 1})) : nullptr;
        const uint64_t count = slot ? count_within(slot->region().end() - offset, type, 0) : 0;
        return snapshot_local(number, {offset, type, space}, count);
    }
    if (const Allocation owner = allocation_near(address); address - owner.base < owner.bytes)
        return snapshot_global(number, type, address, 0);
    snapshot_numbers(number, nullptr, nullptr, 0);
}

void snapshot_tile(int32_t number, const char* type_name, const char* memory, const volatile void* pointer,
                   int64_t rows, int64_t columns, bool is_row_major) {
    const Type type = type_named(type_name);
    for (int index = 0; type != Type::None && is_on_core() && index < index_of(Space::Hidden); ++index) {
        const auto space = static_cast<Space>(index);
        if (std::strcmp(memory, name_of(space)) != 0) continue;
        uint64_t address = real_address(reinterpret_cast<uint64_t>(pointer));
        if (address >= kCoreMemoryBytes)
            address -= reinterpret_cast<uint64_t>(Core::here().memories.own_base_of(space));
        if (!Core::here().traits.has(space)) return;  // the line is for the other kind of core
        snapshot_local(number, {address, type, space}, rows * columns);
        if (is_row_major) Inspection::current.snapshots.back().shape = {rows, columns};
        return;
    }
    snapshot_numbers(number, nullptr, nullptr, 0);
}

void snapshot_register(int32_t number, const char* type_name, const Register& value) {
    Type type = type_name ? type_named(type_name) : value.history.type;
    if (type == Type::None) type = Type::U8;
    copy_into(add_snapshot(number, type, "register", count_within(kRegisterBytes, type, 0)), value.bytes);
}

void snapshot_mask(int32_t number, const Predicate& mask) {
    const uint32_t width = std::max<uint32_t>(mask.width, 1);
    Snapshot& snapshot = add_snapshot(number, Type::Bool, "register", kRegisterBytes / width);
    for (uint32_t lane = 0; lane < snapshot.bytes->size(); ++lane) (*snapshot.bytes)[lane] = mask[lane * width];
}

}  // namespace ascend_emu
