// v' = momentum * v + g + decay * w
// w' = w - lr * v'
#include "kernel_operator.h"

using AscendC::GlobalTensor;
using AscendC::HardEvent;
using AscendC::LocalTensor;
using AscendC::SetFlag;
using AscendC::WaitFlag;

constexpr uint32_t STEP = 2048;

class MomentumSgd {
public:
    __aicore__ inline void Bind(GM_ADDR w, GM_ADDR g, GM_ADDR v, GM_ADDR wNew, GM_ADDR vNew, int64_t origin) {
        gmW.SetGlobalBuffer((__gm__ float*)w + origin);
        gmG.SetGlobalBuffer((__gm__ float*)g + origin);
        gmV.SetGlobalBuffer((__gm__ float*)v + origin);
        gmWNew.SetGlobalBuffer((__gm__ float*)wNew + origin);
        gmVNew.SetGlobalBuffer((__gm__ float*)vNew + origin);
        pipe.InitBuffer(arena, 5 * STEP * sizeof(float));
        ubW = arena.Get<float>();
        ubG = ubW[STEP];
        ubV = ubW[2 * STEP];
        ubWNew = ubW[3 * STEP];
        ubVNew = ubW[4 * STEP];
    }

    __aicore__ inline void Update(int64_t length, float lr, float momentum, float decay) {
        this->lr = lr;
        this->momentum = momentum;
        this->decay = decay;
        SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
        SetFlag<HardEvent::MTE3_V>(EVENT_ID0);
        int64_t fullSteps = length / STEP;
        uint32_t rest = length % STEP;
        for (int64_t i = 0; i < fullSteps; ++i) {
            Step(i * STEP, STEP);
        }
        if (rest > 0) {
            Step(fullSteps * STEP, rest);
        }
        // A flag that nobody waits for would survive into the next kernel.
        WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
        WaitFlag<HardEvent::MTE3_V>(EVENT_ID0);
    }

private:
    __aicore__ inline void Step(int64_t pos, uint32_t n) {
        const AscendC::DataCopyExtParams span{1, n * static_cast<uint32_t>(sizeof(float)), 0, 0, 0};
        const AscendC::DataCopyPadExtParams<float> plain{false, 0, 0, 0};

        WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
        AscendC::DataCopyPad(ubW, gmW[pos], span, plain);
        AscendC::DataCopyPad(ubG, gmG[pos], span, plain);
        AscendC::DataCopyPad(ubV, gmV[pos], span, plain);
        SetFlag<HardEvent::MTE2_V>(EVENT_ID0);

        WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
        AscendC::Axpy(ubG, ubW, decay, n);
        AscendC::Muls(ubV, ubV, momentum, n);
        WaitFlag<HardEvent::MTE3_V>(EVENT_ID0);
        AscendC::Add(ubVNew, ubV, ubG, n);
        AscendC::Muls(ubWNew, ubVNew, lr, n);
        AscendC::Sub(ubWNew, ubW, ubWNew, n);
        SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
        SetFlag<HardEvent::V_MTE3>(EVENT_ID0);

        WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
        AscendC::DataCopyPad(gmVNew[pos], ubVNew, span);
        AscendC::DataCopyPad(gmWNew[pos], ubWNew, span);
        SetFlag<HardEvent::MTE3_V>(EVENT_ID0);
    }

    AscendC::TPipe pipe;
    AscendC::TBuf<AscendC::TPosition::VECCALC> arena;
    GlobalTensor<float> gmW, gmG, gmV, gmWNew, gmVNew;
    LocalTensor<float> ubW, ubG, ubV, ubWNew, ubVNew;
    float lr, momentum, decay;
};

extern "C" __global__ __aicore__ void momentum_sgd(GM_ADDR w, GM_ADDR g, GM_ADDR v, GM_ADDR wNew, GM_ADDR vNew,
                                                   int64_t share, int64_t lastShare, float lr, float momentum,
                                                   float decay) {
    const int64_t me = AscendC::GetBlockIdx();
    const int64_t length = me == AscendC::GetBlockNum() - 1 ? lastShare : share;
    MomentumSgd sgd;
    sgd.Bind(w, g, v, wNew, vNew, me * share);
    sgd.Update(length, lr, momentum, decay);
}
