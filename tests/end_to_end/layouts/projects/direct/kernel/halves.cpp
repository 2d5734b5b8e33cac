#include "kernel_operator.h"

using namespace AscendC;

// The sum and the difference of the two halves of each row.
template <typename T>
__global__ __aicore__ void halves(GM_ADDR x, GM_ADDR sum, GM_ADDR difference, uint32_t width) {
    GlobalTensor<T> xGm, sumGm, differenceGm;
    xGm.SetGlobalBuffer((__gm__ T*)x + GetBlockIdx() * 2 * width);
    sumGm.SetGlobalBuffer((__gm__ T*)sum + GetBlockIdx() * width);
    differenceGm.SetGlobalBuffer((__gm__ T*)difference + GetBlockIdx() * width);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    pipe.InitBuffer(inQueue, 1, 2 * width * sizeof(T));
    pipe.InitBuffer(outQueue, 1, 2 * width * sizeof(T));
    LocalTensor<T> in = inQueue.AllocTensor<T>();
    DataCopy(in, xGm, width);
    inQueue.EnQue(in);
    in = inQueue.DeQue<T>();
    LocalTensor<T> out = outQueue.AllocTensor<T>();
    Add(out, in, in[width], width);
    Sub(out[width], in, in[width], width);
    outQueue.EnQue(out);
    inQueue.FreeTensor(in);
    out = outQueue.DeQue<T>();
    DataCopy(sumGm, out, width);
    DataCopy(differenceGm, out[width], width);
    outQueue.FreeTensor(out);
}

void launch_halves(uint32_t rows, void* stream, uint8_t* x, uint8_t* sum, uint8_t* difference, uint32_t width) {
    halves<float><<<rows, nullptr, stream>>>(x, sum, difference, width);
}
