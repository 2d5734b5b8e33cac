// y = (a - b)^2, with plain buffers and events in place of queues.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t TILE_LENGTH = 1024;

class SquaredDiff {
public:
    __aicore__ inline void Init(GM_ADDR a, GM_ADDR b, GM_ADDR y, int64_t total, int64_t share) {
        int64_t start = GetBlockIdx() * share;
        length = total - start < share ? total - start : share;
        aGm.SetGlobalBuffer((__gm__ float*)a + start, length);
        bGm.SetGlobalBuffer((__gm__ float*)b + start, length);
        yGm.SetGlobalBuffer((__gm__ float*)y + start, length);
        pipe.InitBuffer(aBuf, TILE_LENGTH * sizeof(float));
        pipe.InitBuffer(bBuf, TILE_LENGTH * sizeof(float));
        pipe.InitBuffer(yBuf, TILE_LENGTH * sizeof(float));
    }

    __aicore__ inline void Process() {
        LocalTensor<float> a = aBuf.Get<float>();
        LocalTensor<float> b = bBuf.Get<float>();
        LocalTensor<float> y = yBuf.Get<float>();
        DataCopyPadExtParams<float> pad{false, 0, 0, 0};
        for (int64_t offset = 0; offset < length; offset += TILE_LENGTH) {
            int32_t count = length - offset < TILE_LENGTH ? length - offset : TILE_LENGTH;
            DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};

            DataCopyPad(a, aGm[offset], params, pad);
            DataCopyPad(b, bGm[offset], params, pad);
            SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
            WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);

            Sub(y, a, b, count);
            Mul(y, y, y, count);
            SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
            WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);

            SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
            WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
            DataCopyPad(yGm[offset], y, params);
        }
    }

private:
    TPipe pipe;
    TBuf<TPosition::VECCALC> aBuf, bBuf, yBuf;
    GlobalTensor<float> aGm, bGm, yGm;
    int64_t length;
};

extern "C" __global__ __aicore__ void squared_diff(GM_ADDR a, GM_ADDR b, GM_ADDR y, int64_t total, int64_t share) {
    SquaredDiff op;
    op.Init(a, b, y, total, share);
    op.Process();
}
