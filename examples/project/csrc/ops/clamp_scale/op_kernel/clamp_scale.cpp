// y = clamp(x, low, high) * scale
#include "kernel_operator.h"

constexpr int64_t TILE_LENGTH = 512;
constexpr int64_t BLOCK_ELEMENTS = 8;

extern "C" __global__ __aicore__ void clamp_scale(GM_ADDR x, GM_ADDR y, int64_t total, int64_t share, float low,
                                                  float high, float scale) {
    AscendC::GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x, total);
    yGm.SetGlobalBuffer((__gm__ float*)y, total);

    AscendC::TPipe pipe;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue;
    pipe.InitBuffer(inQueue, 2, TILE_LENGTH * sizeof(float));
    pipe.InitBuffer(outQueue, 2, TILE_LENGTH * sizeof(float));

    int64_t begin = AscendC::GetBlockIdx() * share;
    int64_t end = begin + share < total ? begin + share : total;
    for (int64_t offset = begin; offset < end; offset += TILE_LENGTH) {
        int32_t count = end - offset < TILE_LENGTH ? end - offset : TILE_LENGTH;
        int32_t wholeBlocks = (count + BLOCK_ELEMENTS - 1) / BLOCK_ELEMENTS * BLOCK_ELEMENTS;

        AscendC::LocalTensor<float> in = inQueue.AllocTensor<float>();
        AscendC::DataCopy(in, xGm[offset], wholeBlocks);
        inQueue.EnQue(in);

        in = inQueue.DeQue<float>();
        AscendC::LocalTensor<float> out = outQueue.AllocTensor<float>();
        AscendC::Maxs(out, in, low, count);
        AscendC::Mins(out, out, high, count);
        AscendC::Muls(out, out, scale, count);
        outQueue.EnQue(out);
        inQueue.FreeTensor(in);

        out = outQueue.DeQue<float>();
        AscendC::DataCopy(yGm[offset], out, count);
        outQueue.FreeTensor(out);
    }
}
