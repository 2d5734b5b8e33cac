#include "inspection.h"

#include <cstring>

#include "../units/convert.h"

namespace ascend_emu {
namespace {

template <typename Wide>
std::vector<uint8_t> widened(const Snapshot& snapshot, uint64_t count) {
    std::vector<Wide> values(count);
    if (count) decode(snapshot.type, snapshot.bytes->data(), values.data(), count);
    const auto* first = reinterpret_cast<const uint8_t*>(values.data());
    return {first, first + count * sizeof(Wide)};
}

// Turns the elements into a type that numpy has, and returns its name.
const char* widen(Snapshot& snapshot) {
    const uint64_t count = snapshot.bytes->size() * 8 / bits_in(snapshot.type);
    if (snapshot.type == Type::F64 || snapshot.type == Type::U64) return name_of(snapshot.type);
    const bool is_fraction = is_real(snapshot.type) || is_small_real(snapshot.type);
    *snapshot.bytes = is_fraction ? widened<float>(snapshot, count) : widened<int64_t>(snapshot, count);
    return is_fraction ? "float32" : "int64";
}

// Rearranges widened elements row by row. Does nothing if the matrix reaches past those that were kept.
bool unpack(Snapshot& snapshot, uint64_t size) {
    const MatrixView& view = *snapshot.view;
    const uint64_t kept = snapshot.bytes->size() / size;
    if (view.type != snapshot.type || !view.rows || !view.columns) return false;
    std::vector<uint8_t> plain(uint64_t{view.rows} * view.columns * size);
    for (uint32_t row = 0; row < view.rows; ++row) {
        for (uint32_t column = 0; column < view.columns; ++column) {
            const uint64_t offset = view.layout.offset(row, column);
            if (offset >= kept) return false;
            std::memcpy(&plain[(uint64_t{row} * view.columns + column) * size], &(*snapshot.bytes)[offset * size],
                        size);
        }
    }
    *snapshot.bytes = std::move(plain);
    snapshot.shape = {view.rows, view.columns};
    snapshot.elements = uint64_t{view.rows} * view.columns;
    return true;
}

Json described(Snapshot& snapshot) {
    Json entry = Json::object().add("number", snapshot.number).add("core", snapshot.core).add("visit", snapshot.visit);
    entry.add("is_whole", snapshot.is_whole).add("dtype", name_of(snapshot.type));
    if (snapshot.type == Type::None) return entry;
    const std::string_view held_as = widen(snapshot);
    entry.add("is_unpacked", snapshot.view && unpack(snapshot, held_as == "float32" ? 4 : 8));
    Json shape = Json::array();
    for (const int64_t size : snapshot.shape) shape.add(size);
    entry.add("place", snapshot.place).add("elements", snapshot.elements).add("shape", shape);
    entry.add("is_early", snapshot.is_early).add("held_as", held_as);
    return entry.add("address", reinterpret_cast<uint64_t>(snapshot.bytes->data()))
        .add("bytes", snapshot.bytes->size());
}

}  // namespace

Inspection Inspection::current;

Json Inspection::describe() {
    Json counts = Json::array(), entries = Json::array();
    for (const auto& [core, count] : visits) counts.add(Json::array().add(core).add(count));
    for (Snapshot& snapshot : snapshots) entries.add(described(snapshot));
    return Json::object().add("visits", counts).add("snapshots", entries);
}

}  // namespace ascend_emu

#pragma GCC visibility push(default)

extern "C" void ascend_emu_begin_inspection(int32_t core, uint64_t visit, bool ends_the_call) {
    ascend_emu::Inspection::current = {};
    ascend_emu::Inspection::current.aim = {core, visit, ends_the_call};
}

// Returns what the line has shown, as a JSON object that is valid until the next call.
extern "C" const char* ascend_emu_end_inspection() {
    static std::string text;
    ascend_emu::Inspection::current.aim.reset();
    text = ascend_emu::Inspection::current.describe().text();
    return text.c_str();
}

#pragma GCC visibility pop
