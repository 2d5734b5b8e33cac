#include "kernel_operator.h"

namespace SiluGradNs {
using namespace AscendC;

template <typename DType>
class SiluGrad {
    static constexpr bool NEEDS_CAST = !IsSameType<DType, float>::value;

public:
    __aicore__ inline void Init(GM_ADDR dy, GM_ADDR x, GM_ADDR dx, int64_t numel, uint32_t tileElems) {
        mNumel = numel;
        mTileElems = tileElems;
        mDyGm.SetGlobalBuffer((__gm__ DType*)dy, numel);
        mXGm.SetGlobalBuffer((__gm__ DType*)x, numel);
        mDxGm.SetGlobalBuffer((__gm__ DType*)dx, numel);
        mPipe.InitBuffer(mDyQueue, 2, tileElems * sizeof(DType));
        mPipe.InitBuffer(mXQueue, 2, tileElems * sizeof(DType));
        mPipe.InitBuffer(mDxQueue, 2, tileElems * sizeof(DType));
        mPipe.InitBuffer(mSigmoidBuf, tileElems * sizeof(float));
        mPipe.InitBuffer(mSlopeBuf, tileElems * sizeof(float));
        if constexpr (NEEDS_CAST) {
            mPipe.InitBuffer(mWideBuf, 2 * tileElems * sizeof(float));
        }
    }

    __aicore__ inline void Run(uint32_t tileCount) {
        for (uint32_t tile = GetBlockIdx(); tile < tileCount; tile += GetBlockNum()) {
            int64_t first = static_cast<int64_t>(tile) * mTileElems;
            uint32_t len = tile + 1 == tileCount ? mNumel - first : mTileElems;
            Load(first, len);
            Calc(len);
            Store(first, len);
        }
    }

private:
    __aicore__ inline void Load(int64_t first, uint32_t len) {
        DataCopyExtParams burst = {1, static_cast<uint32_t>(len * sizeof(DType)), 0, 0, 0};
        DataCopyPadExtParams<DType> noPad = {false, 0, 0, 0};
        auto dyUb = mDyQueue.AllocTensor<DType>();
        DataCopyPad(dyUb, mDyGm[first], burst, noPad);
        mDyQueue.EnQue(dyUb);
        auto xUb = mXQueue.AllocTensor<DType>();
        DataCopyPad(xUb, mXGm[first], burst, noPad);
        mXQueue.EnQue(xUb);
    }

    __aicore__ inline void Gradient(LocalTensor<float> out, LocalTensor<float> dy, LocalTensor<float> x, uint32_t len) {
        auto sig = mSigmoidBuf.Get<float>();
        auto slope = mSlopeBuf.Get<float>();
        Muls(slope, x, -1.0f, len);
        Exp(slope, slope, len);
        Adds(slope, slope, 1.0f, len);
        Duplicate(sig, 1.0f, len);
        Div(sig, sig, slope, len);

        Muls(slope, sig, -1.0f, len);
        Adds(slope, slope, 1.0f, len);
        Mul(slope, slope, x, len);
        Adds(slope, slope, 1.0f, len);
        Mul(slope, slope, sig, len);
        Mul(out, dy, slope, len);
    }

    __aicore__ inline void Calc(uint32_t len) {
        auto dyUb = mDyQueue.DeQue<DType>();
        auto xUb = mXQueue.DeQue<DType>();
        auto dxUb = mDxQueue.AllocTensor<DType>();
        if constexpr (NEEDS_CAST) {
            auto dyWide = mWideBuf.Get<float>();
            auto xWide = dyWide[mTileElems];
            Cast(dyWide, dyUb, RoundMode::CAST_NONE, len);
            Cast(xWide, xUb, RoundMode::CAST_NONE, len);
            Gradient(dyWide, dyWide, xWide, len);
            Cast(dxUb, dyWide, RoundMode::CAST_RINT, len);
        } else {
            Gradient(dxUb, dyUb, xUb, len);
        }
        mDyQueue.FreeTensor(dyUb);
        mXQueue.FreeTensor(xUb);
        mDxQueue.EnQue(dxUb);
    }

    __aicore__ inline void Store(int64_t first, uint32_t len) {
        auto dxUb = mDxQueue.DeQue<DType>();
        DataCopyExtParams burst = {1, static_cast<uint32_t>(len * sizeof(DType)), 0, 0, 0};
        DataCopyPad(mDxGm[first], dxUb, burst);
        mDxQueue.FreeTensor(dxUb);
    }

    TPipe mPipe;
    TQue<QuePosition::VECIN, 2> mDyQueue;
    TQue<QuePosition::VECIN, 2> mXQueue;
    TQue<QuePosition::VECOUT, 2> mDxQueue;
    TBuf<QuePosition::VECCALC> mSigmoidBuf;
    TBuf<QuePosition::VECCALC> mSlopeBuf;
    TBuf<QuePosition::VECCALC> mWideBuf;
    GlobalTensor<DType> mDyGm;
    GlobalTensor<DType> mXGm;
    GlobalTensor<DType> mDxGm;
    int64_t mNumel;
    uint32_t mTileElems;
};

}  // namespace SiluGradNs

extern "C" __global__ __aicore__ void silu_grad_fp32(GM_ADDR dy, GM_ADDR x, GM_ADDR dx, int64_t numel,
                                                     uint32_t tileElems, uint32_t tileCount) {
    SiluGradNs::SiluGrad<float> kernel;
    kernel.Init(dy, x, dx, numel, tileElems);
    kernel.Run(tileCount);
}

extern "C" __global__ __aicore__ void silu_grad_bf16(GM_ADDR dy, GM_ADDR x, GM_ADDR dx, int64_t numel,
                                                     uint32_t tileElems, uint32_t tileCount) {
    SiluGradNs::SiluGrad<bfloat16_t> kernel;
    kernel.Init(dy, x, dx, numel, tileElems);
    kernel.Run(tileCount);
}
