#include "column_sum_tiling.h"
#include "kernel_operator.h"

namespace ColumnSum {
using namespace AscendC;

constexpr uint32_t BLOCK_FLOATS = 8;

class Kernel {
public:
    __aicore__ inline void Init(GM_ADDR matrix, GM_ADDR sums, GM_ADDR tilingGm, TPipe& pipe) {
        auto* source = reinterpret_cast<__gm__ ColumnSumTiling*>(tilingGm);
        tiling.rows = source->rows;
        tiling.cols = source->cols;
        tiling.stripCols = source->stripCols;
        tiling.stripCount = source->stripCount;
        tiling.tileRows = source->tileRows;
        matrixGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(matrix));
        sumsGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(sums), tiling.cols);
        pipe.InitBuffer(tileQueue, 2, tiling.tileRows * tiling.stripCols * sizeof(float));
        pipe.InitBuffer(sumQueue, 1, tiling.stripCols * sizeof(float));
    }

    __aicore__ inline void Process() {
        for (uint32_t strip = GetBlockIdx(); strip < tiling.stripCount; strip += GetBlockNum()) {
            uint32_t col = strip * tiling.stripCols;
            SumStrip(col, Smaller(tiling.stripCols, tiling.cols - col));
        }
    }

private:
    __aicore__ static inline uint32_t Smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }

    __aicore__ inline void SumStrip(uint32_t col, uint32_t width) {
        LocalTensor<float> acc = sumQueue.AllocTensor<float>();
        Duplicate(acc, 0.0f, width);
        for (uint32_t row = 0; row < tiling.rows; row += tiling.tileRows) {
            uint32_t height = Smaller(tiling.tileRows, tiling.rows - row);
            LoadTile(row, col, height, width);
            Accumulate(acc, height, width);
        }
        sumQueue.EnQue(acc);
        acc = sumQueue.DeQue<float>();
        DataCopyPad(sumsGm[col], acc, DataCopyExtParams{1, static_cast<uint32_t>(width * sizeof(float)), 0, 0, 0});
        sumQueue.FreeTensor(acc);
    }

    __aicore__ inline void LoadTile(uint64_t row, uint32_t col, uint32_t height, uint32_t width) {
        LocalTensor<float> tile = tileQueue.AllocTensor<float>();
        DataCopyExtParams copy;
        copy.blockCount = height;
        copy.blockLen = width * sizeof(float);
        copy.srcStride = (tiling.cols - width) * sizeof(float);
        copy.dstStride = 0;
        DataCopyPadExtParams<float> noPad{false, 0, 0, 0};
        DataCopyPad(tile, matrixGm[row * tiling.cols + col], copy, noPad);
        tileQueue.EnQue(tile);
    }

    __aicore__ inline void Accumulate(const LocalTensor<float>& acc, uint32_t height, uint32_t width) {
        LocalTensor<float> tile = tileQueue.DeQue<float>();
        uint32_t pitch = (width + BLOCK_FLOATS - 1) / BLOCK_FLOATS * BLOCK_FLOATS;
        for (uint32_t i = 0; i < height; ++i) {
            Add(acc, acc, tile[i * pitch], width);
            PipeBarrier<PIPE_V>();
        }
        tileQueue.FreeTensor(tile);
    }

    ColumnSumTiling tiling;
    GlobalTensor<float> matrixGm;
    GlobalTensor<float> sumsGm;
    TQue<QuePosition::VECIN, 2> tileQueue;
    TQue<QuePosition::VECOUT, 1> sumQueue;
};

}  // namespace ColumnSum

extern "C" __global__ __aicore__ void column_sum(GM_ADDR matrix, GM_ADDR sums, GM_ADDR tilingGm) {
    AscendC::TPipe pipe;
    ColumnSum::Kernel kernel;
    kernel.Init(matrix, sums, tilingGm, pipe);
    kernel.Process();
}
