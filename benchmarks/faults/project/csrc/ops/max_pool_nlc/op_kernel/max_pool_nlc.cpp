#include "kernel_operator.h"

using namespace AscendC;

struct PoolGeometry {
    int32_t inLen;
    int32_t outLen;
    int32_t chans;
    int32_t window;
    int32_t stride;
    int32_t pad;
    int32_t taskRows;
};

struct PoolTask {
    int64_t sample;
    int32_t outFirst;
    int32_t outRows;
    int32_t inFirst;
    int32_t inRows;
};

__aicore__ inline int32_t Clip(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : (value > high ? high : value);
}

class MaxPoolNlcKernel {
public:
    __aicore__ inline void Setup(GM_ADDR src, GM_ADDR dst, const PoolGeometry& geometry) {
        geo = geometry;
        rowPitch = (geo.chans + 15) / 16 * 16;
        srcGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(src));
        dstGlobal.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(dst));
        int32_t spanRows = (geo.taskRows - 1) * geo.stride + geo.window;
        pipe.InitBuffer(srcQue, 2, spanRows * rowPitch * sizeof(half));
        pipe.InitBuffer(dstQue, 2, geo.taskRows * rowPitch * sizeof(half));
    }

    __aicore__ inline void RunTask(int32_t taskId) {
        PoolTask task = Locate(taskId);
        MoveIn(task);
        Fold(task);
        MoveOut(task);
    }

private:
    __aicore__ inline PoolTask Locate(int32_t taskId) {
        int32_t tasksPerSample = (geo.outLen + geo.taskRows - 1) / geo.taskRows;
        PoolTask task;
        task.sample = taskId / tasksPerSample;
        task.outFirst = taskId % tasksPerSample * geo.taskRows;
        task.outRows = Clip(geo.outLen - task.outFirst, 0, geo.taskRows);
        int32_t top = task.outFirst * geo.stride - geo.pad;
        int32_t bottom = top + (task.outRows - 1) * geo.stride + geo.window;
        task.inFirst = Clip(top, 0, geo.inLen);
        task.inRows = Clip(bottom, 0, geo.inLen) - task.inFirst;
        return task;
    }

    __aicore__ inline void MoveIn(const PoolTask& task) {
        LocalTensor<half> rows = srcQue.AllocTensor<half>();
        DataCopyExtParams loadShape{static_cast<uint16_t>(task.inRows), static_cast<uint32_t>(geo.chans * sizeof(half)),
                                    0, 0, 0};
        DataCopyPadExtParams<half> loadPad{false, 0, 0, 0};
        DataCopyPad(rows, srcGlobal[(task.sample * geo.inLen + task.inFirst) * geo.chans], loadShape, loadPad);
        srcQue.EnQue(rows);
    }

    __aicore__ inline void Fold(const PoolTask& task) {
        LocalTensor<half> rows = srcQue.DeQue<half>();
        LocalTensor<half> pooled = dstQue.AllocTensor<half>();
        for (int32_t o = 0; o < task.outRows; ++o) {
            int32_t anchor = (task.outFirst + o) * geo.stride - geo.pad;
            int32_t lo = Clip(anchor, 0, geo.inLen) - task.inFirst;
            int32_t hi = Clip(anchor + geo.window, 0, geo.inLen) - task.inFirst;
            LocalTensor<half> best = pooled[o * rowPitch];
            Adds(best, rows[lo * rowPitch], static_cast<half>(0), geo.chans);
            for (int32_t r = lo + 1; r < hi; ++r) {
                Max(best, best, rows[r * rowPitch], geo.chans);
            }
        }
        dstQue.EnQue(pooled);
        srcQue.FreeTensor(rows);
    }

    __aicore__ inline void MoveOut(const PoolTask& task) {
        LocalTensor<half> pooled = dstQue.DeQue<half>();
        DataCopyExtParams storeShape{static_cast<uint16_t>(task.outRows),
                                     static_cast<uint32_t>(geo.chans * sizeof(half)), 0, 0, 0};
        DataCopyPad(dstGlobal[(task.sample * geo.outLen + task.outFirst) * geo.chans], pooled, storeShape);
        dstQue.FreeTensor(pooled);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, 1> srcQue;
    TQue<TPosition::VECOUT, 1> dstQue;
    GlobalTensor<half> srcGlobal;
    GlobalTensor<half> dstGlobal;
    PoolGeometry geo;
    int32_t rowPitch;
};

extern "C" __global__ __aicore__ void max_pool_nlc(GM_ADDR src, GM_ADDR dst, int32_t inLen, int32_t outLen,
                                                   int32_t chans, int32_t window, int32_t stride, int32_t pad,
                                                   int32_t taskRows, int32_t taskTotal, int32_t tasksEach) {
    MaxPoolNlcKernel pool;
    pool.Setup(src, dst, PoolGeometry{inLen, outLen, chans, window, stride, pad, taskRows});
    int32_t firstTask = GetBlockIdx() * tasksEach;
    int32_t endTask = Clip(firstTask + tasksEach, 0, taskTotal);
    for (int32_t taskId = firstTask; taskId < endTask; ++taskId) {
        pool.RunTask(taskId);
    }
}
