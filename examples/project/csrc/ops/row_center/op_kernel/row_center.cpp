// Subtracts from each row its mean.
#include "kernel_operator.h"

using namespace AscendC;

class RowCenter {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, int64_t columns, int64_t baseRows, int64_t longCores) {
        int64_t core = GetBlockIdx();
        int64_t firstRow = 0;
        if (core < longCores) {
            rowCount = baseRows + 1;
            firstRow = core * (baseRows + 1);
        } else {
            rowCount = baseRows;
            firstRow = core * baseRows;
        }
        width = columns;
        xGm.SetGlobalBuffer((__gm__ float*)x + firstRow * columns, rowCount * columns);
        yGm.SetGlobalBuffer((__gm__ float*)y + firstRow * columns, rowCount * columns);
        pipe.InitBuffer(xQueue, 2, columns * sizeof(float));
        pipe.InitBuffer(yQueue, 2, columns * sizeof(float));
        pipe.InitBuffer(sumBuf, 32);
        pipe.InitBuffer(workBuf, 1024);
    }

    __aicore__ inline void Process(float inverseColumns) {
        DataCopyExtParams oneRow{1, static_cast<uint32_t>(width * sizeof(float)), 0, 0, 0};
        for (int64_t row = 0; row < rowCount; row++) {
            LocalTensor<float> x = xQueue.AllocTensor<float>();
            DataCopyPad(x, xGm[row * width], oneRow, DataCopyPadExtParams<float>{false, 0, 0, 0});
            xQueue.EnQue(x);

            Center(inverseColumns);

            LocalTensor<float> y = yQueue.DeQue<float>();
            DataCopyPad(yGm[row * width], y, oneRow);
            yQueue.FreeTensor(y);
        }
    }

private:
    __aicore__ inline void Center(float inverseColumns) {
        LocalTensor<float> x = xQueue.DeQue<float>();
        LocalTensor<float> y = yQueue.AllocTensor<float>();
        LocalTensor<float> sum = sumBuf.Get<float>();
        ReduceSum(sum, x, workBuf.Get<float>(), width);
        float mean = sum.GetValue(0) * inverseColumns;
        Adds(y, x, -mean, width);
        yQueue.EnQue(y);
        xQueue.FreeTensor(x);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    TBuf<TPosition::VECCALC> sumBuf, workBuf;
    GlobalTensor<float> xGm, yGm;
    int64_t rowCount;
    int32_t width;
};

extern "C" __global__ __aicore__ void row_center(GM_ADDR x, GM_ADDR y, int64_t columns, int64_t baseRows,
                                                 int64_t longCores, float inverseColumns) {
    RowCenter op;
    op.Init(x, y, columns, baseRows, longCores);
    op.Process(inverseColumns);
}
