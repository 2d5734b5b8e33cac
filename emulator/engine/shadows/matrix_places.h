// For each element in L1 and L0: the matrix that it belongs to, and its row and column there.
#pragma once

#include <unordered_map>

#include "../cube/matrices.h"
#include "tracker.h"

namespace ascend_emu {

// A matrix as one instruction has laid it out: a copy into L1, or an Mmad.
struct LaidOut {
    int64_t site_key = 0;
    uint32_t rows = 0, columns = 0;
    uint64_t height = 0;  // the lines from one column of fractals to the next
    bool is_stored = false;
};

struct Place {
    // Matrices are numbered from kFirstMatrix on, in the order in which they are laid out.
    static constexpr uint32_t kUnwritten = 0, kUnknown = 1, kFirstMatrix = 2;

    uint32_t matrix = kUnwritten;
    uint16_t row = 0, column = 0;

    bool is_known() const { return matrix >= kFirstMatrix; }
    bool operator==(const Place& other) const {
        return matrix == other.matrix && row == other.row && column == other.column;
    }
};

class MatrixPlaces {
public:
    struct Entry {
        Place place;
        uint16_t load = 0;  // see `site_of_load`
        uint16_t step = 0;  // the loads between two Mmads have the same
    };

    Entry at(const uint8_t* element) const;
    LaidOut& matrix(const Place& place) { return matrices_[place.matrix]; }
    // Returns the site of the load that has brought an element from L1, or 0.
    int64_t site_of_load(const Entry& entry) const { return load_sites_[entry.load]; }
    // Returns the place that many rows and columns on, which is unknown beyond the matrix's end.
    Place moved(const Place& from, uint32_t rows, uint32_t columns) const;
    // Returns where the loads of one step have put an element among these bytes, or null.
    const uint8_t* find(const Place& place, uint16_t step, const uint8_t* begin, uint64_t bytes) const;

    void lay_out(int64_t site_key, const Matrix& to, uint32_t rows, uint32_t columns);
    void load(int64_t site_key, const Matrix& to, const Matrix& from, uint32_t rows, uint32_t columns);
    void end_step() { ++step_; }
    void set(const uint8_t* at, uint64_t bytes, uint32_t matrix);

private:
    static constexpr uint64_t kPageBytes = 4096;

    Entry& entry(const uint8_t* element);

    std::unordered_map<uint64_t, std::unique_ptr<Entry[]>> pages_;
    std::vector<LaidOut> matrices_{Place::kFirstMatrix};
    std::vector<int64_t> load_sites_{0};
    uint16_t step_ = 0;
};

}  // namespace ascend_emu
