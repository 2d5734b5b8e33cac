#ifndef COLUMN_SUM_TILING_H
#define COLUMN_SUM_TILING_H

#include <cstdint>

struct ColumnSumTiling {
    uint32_t rows;
    uint32_t cols;
    uint32_t stripCols;
    uint32_t stripCount;
    uint32_t tileRows;
};

#endif
