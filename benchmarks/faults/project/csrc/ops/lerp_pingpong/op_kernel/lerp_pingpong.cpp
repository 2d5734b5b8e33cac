// out = start + weight * (end - start)
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 1024;
constexpr uint32_t STAGES = 2;

extern "C" __global__ __aicore__ void lerp_pingpong(GM_ADDR start, GM_ADDR end, GM_ADDR out, float weight,
                                                    uint32_t numTiles, uint32_t tilesPerCore, uint32_t lastTileLen) {
    GlobalTensor<float> gStart, gEnd, gOut;
    gStart.SetGlobalBuffer((__gm__ float*)start);
    gEnd.SetGlobalBuffer((__gm__ float*)end);
    gOut.SetGlobalBuffer((__gm__ float*)out);

    TPipe pipe;
    TBuf<TPosition::VECCALC> bufStart, bufEnd, bufOut;
    pipe.InitBuffer(bufStart, STAGES * TILE * sizeof(float));
    pipe.InitBuffer(bufEnd, STAGES * TILE * sizeof(float));
    pipe.InitBuffer(bufOut, STAGES * TILE * sizeof(float));

    const uint32_t tileBegin = GetBlockIdx() * tilesPerCore;
    const uint32_t tileEnd = tileBegin + tilesPerCore < numTiles ? tileBegin + tilesPerCore : numTiles;

    // Both stages start out free.
    SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
    SetFlag<HardEvent::V_MTE2>(EVENT_ID1);
    SetFlag<HardEvent::MTE3_V>(EVENT_ID0);
    SetFlag<HardEvent::MTE3_V>(EVENT_ID1);

    uint32_t stage = 0;
    for (uint32_t t = tileBegin; t < tileEnd; t++) {
        const event_t ev = stage == 0 ? EVENT_ID0 : EVENT_ID1;
        const uint64_t pos = (uint64_t)t * TILE;
        const uint32_t len = t == numTiles - 1 ? lastTileLen : TILE;
        const DataCopyExtParams cp{1, (uint32_t)(len * sizeof(float)), 0, 0, 0};
        const DataCopyPadExtParams<float> pp{false, 0, 0, 0};
        LocalTensor<float> uStart = bufStart.Get<float>()[stage * TILE];
        LocalTensor<float> uEnd = bufEnd.Get<float>()[stage * TILE];
        LocalTensor<float> uOut = bufOut.Get<float>()[stage * TILE];

        WaitFlag<HardEvent::V_MTE2>(ev);
        DataCopyPad(uStart, gStart[pos], cp, pp);
        DataCopyPad(uEnd, gEnd[pos], cp, pp);
        SetFlag<HardEvent::MTE2_V>(ev);

        WaitFlag<HardEvent::MTE2_V>(ev);
        Sub(uEnd, uEnd, uStart, len);
        PipeBarrier<PIPE_V>();
        Muls(uEnd, uEnd, weight, len);
        PipeBarrier<PIPE_V>();
        WaitFlag<HardEvent::MTE3_V>(ev);
        Add(uOut, uStart, uEnd, len);
        SetFlag<HardEvent::V_MTE2>(ev);
        SetFlag<HardEvent::V_MTE3>(ev);

        WaitFlag<HardEvent::V_MTE3>(ev);
        DataCopyPad(gOut[pos], uOut, cp);
        SetFlag<HardEvent::MTE3_V>(ev);

        stage ^= 1;
    }

    // A flag left set would leak into the next kernel.
    WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE2>(EVENT_ID1);
    WaitFlag<HardEvent::MTE3_V>(EVENT_ID0);
    WaitFlag<HardEvent::MTE3_V>(EVENT_ID1);
}
