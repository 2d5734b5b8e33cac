// y = ln(1 + exp(x))
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t TILE_LENGTH = 2048;
constexpr int32_t BUFFER_NUM = 2;

template <typename T>
class Softplus {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, int64_t total, int64_t share) {
        int64_t start = GetBlockIdx() * share;
        length = total - start < share ? total - start : share;
        xGm.SetGlobalBuffer((__gm__ T*)x + start, length);
        yGm.SetGlobalBuffer((__gm__ T*)y + start, length);
        pipe.InitBuffer(xQueue, BUFFER_NUM, TILE_LENGTH * sizeof(T));
        pipe.InitBuffer(yQueue, BUFFER_NUM, TILE_LENGTH * sizeof(T));
    }

    __aicore__ inline void Process() {
        for (int64_t offset = 0; offset < length; offset += TILE_LENGTH) {
            int32_t count = length - offset < TILE_LENGTH ? length - offset : TILE_LENGTH;
            CopyIn(offset, count);
            Compute(count);
            CopyOut(offset, count);
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t offset, int32_t count) {
        LocalTensor<T> x = xQueue.AllocTensor<T>();
        DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        DataCopyPad(x, xGm[offset], params, DataCopyPadExtParams<T>{false, 0, 0, 0});
        xQueue.EnQue(x);
    }

    __aicore__ inline void Compute(int32_t count) {
        LocalTensor<T> x = xQueue.DeQue<T>();
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        Exp(y, x, count);
        Adds(y, y, static_cast<T>(1.0f), count);
        Ln(y, y, count);
        yQueue.EnQue(y);
        xQueue.FreeTensor(x);
    }

    __aicore__ inline void CopyOut(int64_t offset, int32_t count) {
        LocalTensor<T> y = yQueue.DeQue<T>();
        DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        DataCopyPad(yGm[offset], y, params);
        yQueue.FreeTensor(y);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, BUFFER_NUM> xQueue;
    TQue<TPosition::VECOUT, BUFFER_NUM> yQueue;
    GlobalTensor<T> xGm, yGm;
    int64_t length;
};

extern "C" __global__ __aicore__ void softplus(GM_ADDR x, GM_ADDR y, int64_t total, int64_t share,
                                               int64_t elementSize) {
    if (elementSize == sizeof(half)) {
        Softplus<half> op;
        op.Init(x, y, total, share);
        op.Process();
    } else {
        Softplus<float> op;
        op.Init(x, y, total, share);
        op.Process();
    }
}
