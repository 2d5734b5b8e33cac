#include "matrix_places.h"

namespace ascend_emu {

MatrixPlaces::Entry MatrixPlaces::at(const uint8_t* element) const {
    const auto address = reinterpret_cast<uint64_t>(element);
    const auto page = pages_.find(address / kPageBytes);
    return page == pages_.end() ? Entry{} : page->second[address % kPageBytes];
}

MatrixPlaces::Entry& MatrixPlaces::entry(const uint8_t* element) {
    const auto address = reinterpret_cast<uint64_t>(element);
    auto& page = pages_[address / kPageBytes];
    if (!page) page = std::make_unique<Entry[]>(kPageBytes);
    return page[address % kPageBytes];
}

Place MatrixPlaces::moved(const Place& from, uint32_t rows, uint32_t columns) const {
    const LaidOut& whole = matrices_[from.matrix];
    if (from.row + rows >= whole.rows || from.column + columns >= whole.columns) return {Place::kUnknown};
    return {from.matrix, static_cast<uint16_t>(from.row + rows), static_cast<uint16_t>(from.column + columns)};
}

const uint8_t* MatrixPlaces::find(const Place& place, uint16_t step, const uint8_t* begin, uint64_t bytes) const {
    for (const uint8_t* element = begin; element < begin + bytes; ++element) {
        if (const Entry there = at(element); there.place == place && there.step == step) return element;
    }
    return nullptr;
}

void MatrixPlaces::lay_out(int64_t site_key, const Matrix& to, uint32_t rows, uint32_t columns) {
    const uint32_t number = matrices_.size();
    matrices_.push_back({site_key, rows, columns, to.layout.columns.block_step / to.layout.columns.block});
    for (uint32_t row = 0; row < rows; ++row) {
        for (uint32_t column = 0; column < columns; ++column) {
            const Place place{number, static_cast<uint16_t>(row), static_cast<uint16_t>(column)};
            entry(to.element(to.layout.offset(row, column))) = {place};
        }
    }
}

void MatrixPlaces::load(int64_t site_key, const Matrix& to, const Matrix& from, uint32_t rows, uint32_t columns) {
    const uint16_t number = std::find(load_sites_.begin(), load_sites_.end(), site_key) - load_sites_.begin();
    if (number == load_sites_.size()) load_sites_.push_back(site_key);
    for (uint32_t row = 0; row < rows; ++row) {
        for (uint32_t column = 0; column < columns; ++column) {
            const Place place = at(from.element(from.layout.offset(row, column))).place;
            entry(to.element(to.layout.offset(row, column))) = {place, number, step_};
        }
    }
}

void MatrixPlaces::set(const uint8_t* at, uint64_t bytes, uint32_t matrix) {
    if (matrix == Place::kUnwritten && pages_.empty()) return;
    for (const uint8_t* const end = at + bytes; at < end;) {
        const auto address = reinterpret_cast<uint64_t>(at);
        const uint64_t count = std::min<uint64_t>(end - at, kPageBytes - address % kPageBytes);
        if (matrix != Place::kUnwritten || pages_.count(address / kPageBytes))
            std::fill_n(&entry(at), count, Entry{{matrix}});
        at += count;
    }
}

}  // namespace ascend_emu
