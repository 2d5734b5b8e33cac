#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void scale_shift(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace,
                                                  GM_ADDR tiling) {
    GET_TILING_DATA(data, tiling);
    GlobalTensor<DTYPE_X> xGm, biasGm, yGm;
    xGm.SetGlobalBuffer((__gm__ DTYPE_X*)x);
    biasGm.SetGlobalBuffer((__gm__ DTYPE_X*)bias);
    yGm.SetGlobalBuffer((__gm__ DTYPE_Y*)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 2> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    pipe.InitBuffer(inQueue, 2, data.split.tileLength * sizeof(DTYPE_X));
    pipe.InitBuffer(outQueue, 1, data.split.tileLength * sizeof(DTYPE_Y));
    for (uint32_t tile = GetBlockIdx(); tile < data.tiles; tile += GetBlockNum()) {
        const uint32_t start = tile * data.split.tileLength;
        const uint32_t count = min(data.split.total - start, data.split.tileLength);
        const DataCopyExtParams bytes{1, static_cast<uint32_t>(count * sizeof(DTYPE_X)), 0, 0, 0};
        LocalTensor<DTYPE_X> in = inQueue.AllocTensor<DTYPE_X>();
        DataCopyPad(in, xGm[start], bytes, {});
        inQueue.EnQue(in);
        in = inQueue.DeQue<DTYPE_X>();
        LocalTensor<DTYPE_Y> out = outQueue.AllocTensor<DTYPE_Y>();
        Muls(out, in, static_cast<DTYPE_Y>(data.factors[0]), count);
        Adds(out, out, static_cast<DTYPE_Y>(data.factors[1]), count);
        inQueue.FreeTensor(in);
        if (TILING_KEY_IS(1)) {
            outQueue.EnQue(out);
        } else if (TILING_KEY_IS(2)) {
            LocalTensor<DTYPE_X> more = inQueue.AllocTensor<DTYPE_X>();
            DataCopyPad(more, biasGm[start], bytes, {});
            inQueue.EnQue(more);
            more = inQueue.DeQue<DTYPE_X>();
            Add(out, out, more, count);
            inQueue.FreeTensor(more);
            outQueue.EnQue(out);
        }
        out = outQueue.DeQue<DTYPE_Y>();
        DataCopyPad(yGm[start], out, bytes);
        outQueue.FreeTensor(out);
    }
}
