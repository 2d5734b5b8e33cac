#include "kernel_operator.h"

using namespace AscendC;

namespace {
constexpr int kChunk = 2048;
constexpr int kRowsPerStore = 8;
}  // namespace

struct RowMoments {
    TPipe pipe;
    TQue<QuePosition::VECIN, 2> chunkQ;
    TQue<QuePosition::VECOUT, 1> statsQ;
    TBuf<> scratch, partial;
    GlobalTensor<float> src, meanOut, varOut;
    int cols;
    int chunks;
    int lastChunk;

    __aicore__ inline void setup(GM_ADDR x, GM_ADDR mean, GM_ADDR var, int numCols) {
        cols = numCols;
        chunks = (cols + kChunk - 1) / kChunk;
        lastChunk = cols - (chunks - 1) * kChunk;
        src.SetGlobalBuffer((__gm__ float*)x);
        meanOut.SetGlobalBuffer((__gm__ float*)mean);
        varOut.SetGlobalBuffer((__gm__ float*)var);
        pipe.InitBuffer(chunkQ, 2, kChunk * sizeof(float));
        pipe.InitBuffer(statsQ, 1, 2 * kRowsPerStore * sizeof(float));
        pipe.InitBuffer(scratch, kChunk * sizeof(float));
        pipe.InitBuffer(partial, 32);
    }

    __aicore__ inline LocalTensor<float> fetch(int64_t row, int chunk, int len) {
        LocalTensor<float> buf = chunkQ.AllocTensor<float>();
        DataCopyPad(buf, src[row * cols + chunk * kChunk], {1, (uint32_t)(len * sizeof(float)), 0, 0, 0},
                    {false, 0, 0, 0.0f});
        chunkQ.EnQue(buf);
        return chunkQ.DeQue<float>();
    }

    __aicore__ inline float total(const LocalTensor<float>& values, int len) {
        LocalTensor<float> cell = partial.Get<float>();
        ReduceSum(cell, values, scratch.Get<float>(), len);
        return cell.GetValue(0);
    }

    __aicore__ inline void measure(int64_t row, float& mean, float& var) {
        float sum = 0.0f;
        for (int c = 0; c < chunks; ++c) {
            int len = c == chunks - 1 ? lastChunk : kChunk;
            LocalTensor<float> v = fetch(row, c, len);
            sum += total(v, len);
            chunkQ.FreeTensor(v);
        }
        mean = sum / cols;

        float squares = 0.0f;
        for (int c = 0; c < chunks; ++c) {
            int len = c == chunks - 1 ? lastChunk : kChunk;
            LocalTensor<float> v = fetch(row, c, len);
            Adds(v, v, -mean, len);
            PipeBarrier<PIPE_V>();
            Mul(v, v, v, len);
            PipeBarrier<PIPE_V>();
            squares += total(v, len);
            chunkQ.FreeTensor(v);
        }
        var = squares / cols;
    }

    __aicore__ inline void run(int64_t begin, int64_t end) {
        for (int64_t first = begin; first < end; first += kRowsPerStore) {
            int n = end - first < kRowsPerStore ? end - first : kRowsPerStore;
            LocalTensor<float> stats = statsQ.AllocTensor<float>();
            for (int i = 0; i < n; ++i) {
                float mean, var;
                measure(first + i, mean, var);
                stats.SetValue(i, mean);
                stats.SetValue(kRowsPerStore + i, var);
            }
            statsQ.EnQue(stats);
            stats = statsQ.DeQue<float>();
            DataCopyExtParams span{1, (uint32_t)(n * sizeof(float)), 0, 0, 0};
            DataCopyPad(meanOut[first], stats, span);
            DataCopyPad(varOut[first], stats[kRowsPerStore], span);
            statsQ.FreeTensor(stats);
        }
    }
};

extern "C" __global__ __aicore__ void row_moments(GM_ADDR x, GM_ADDR mean, GM_ADDR var, int64_t rows, int32_t cols) {
    int64_t core = GetBlockIdx();
    int64_t cores = GetBlockNum();
    RowMoments k;
    k.setup(x, mean, var, cols);
    k.run(rows * core / cores, rows * (core + 1) / cores);
}
