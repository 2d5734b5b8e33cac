// y = leaky_relu(x, slope) * gate
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t TILE_LENGTH = 1024;
constexpr int32_t BUFFER_NUM = 2;

class LeakyGate {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR gate, GM_ADDR y, int64_t total, int64_t share, float slope) {
        int64_t start = GetBlockIdx() * share;
        length = total - start < share ? total - start : share;
        negativeSlope = slope;
        xGm.SetGlobalBuffer((__gm__ float*)x + start, length);
        gateGm.SetGlobalBuffer((__gm__ float*)gate + start, length);
        yGm.SetGlobalBuffer((__gm__ float*)y + start, length);
        pipe.InitBuffer(xQueue, BUFFER_NUM, TILE_LENGTH * sizeof(float));
        pipe.InitBuffer(gateQueue, BUFFER_NUM, TILE_LENGTH * sizeof(float));
        pipe.InitBuffer(yQueue, BUFFER_NUM, TILE_LENGTH * sizeof(float));
    }

    __aicore__ inline void Process() {
        int32_t tiles = (length + TILE_LENGTH - 1) / TILE_LENGTH;
        for (int32_t tile = 0; tile < tiles; tile++) {
            int32_t count = tile == tiles - 1 ? length - tile * TILE_LENGTH : TILE_LENGTH;
            CopyIn(tile, count);
            Compute(count);
            CopyOut(tile, count);
        }
    }

private:
    __aicore__ inline void CopyIn(int32_t tile, int32_t count) {
        LocalTensor<float> x = xQueue.AllocTensor<float>();
        LocalTensor<float> gate = gateQueue.AllocTensor<float>();
        DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
        DataCopyPadExtParams<float> pad{false, 0, 0, 0};
        DataCopyPad(x, xGm[tile * TILE_LENGTH], params, pad);
        DataCopyPad(gate, gateGm[tile], params, pad);
        xQueue.EnQue(x);
        gateQueue.EnQue(gate);
    }

    __aicore__ inline void Compute(int32_t count) {
        LocalTensor<float> x = xQueue.DeQue<float>();
        LocalTensor<float> gate = gateQueue.DeQue<float>();
        LocalTensor<float> y = yQueue.AllocTensor<float>();
        LeakyRelu(y, x, negativeSlope, count);
        Mul(y, y, gate, count);
        yQueue.EnQue(y);
        xQueue.FreeTensor(x);
        gateQueue.FreeTensor(gate);
    }

    __aicore__ inline void CopyOut(int32_t tile, int32_t count) {
        LocalTensor<float> y = yQueue.DeQue<float>();
        DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
        DataCopyPad(yGm[tile * TILE_LENGTH], y, params);
        yQueue.FreeTensor(y);
    }

    TPipe pipe;
    TQue<TPosition::VECIN, BUFFER_NUM> xQueue, gateQueue;
    TQue<TPosition::VECOUT, BUFFER_NUM> yQueue;
    GlobalTensor<float> xGm, gateGm, yGm;
    int64_t length;
    float negativeSlope;
};

extern "C" __global__ __aicore__ void leaky_gate(GM_ADDR x, GM_ADDR gate, GM_ADDR y, int64_t total, int64_t share,
                                                 float slope) {
    LeakyGate op;
    op.Init(x, gate, y, total, share, slope);
    op.Process();
}
