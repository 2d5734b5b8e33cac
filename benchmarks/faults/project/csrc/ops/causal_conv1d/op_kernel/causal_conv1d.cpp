#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t TAPS = 4;
constexpr int32_t HISTORY = TAPS - 1;

class CausalConv1dKernel {
public:
    __aicore__ inline CausalConv1dKernel(GM_ADDR x, GM_ADDR w, GM_ADDR y, int32_t seqLen, int32_t dim,
                                         int32_t stepsPerJob)
        : mSeqLen(seqLen), mDim(dim), mPitch((dim + 7) / 8 * 8), mStepsPerJob(stepsPerJob) {
        gX.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
        gW.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(w));
        gY.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
        mPipe.InitBuffer(mArena, (TAPS + HISTORY + 2 * stepsPerJob) * mPitch * sizeof(float));
        ubW = mArena.Get<float>();
        ubX = ubW[TAPS * mPitch];
        ubY = ubX[(HISTORY + stepsPerJob) * mPitch];
    }

    __aicore__ inline void Run(int32_t batch) {
        const int32_t jobsPerSeq = (mSeqLen + mStepsPerJob - 1) / mStepsPerJob;
        LoadRows(ubW, gW, TAPS);
        // Primed so that the first job has something to wait for.
        SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
        SetFlag<HardEvent::MTE3_V>(EVENT_ID0);
        for (int32_t job = GetBlockIdx(); job < batch * jobsPerSeq; job += GetBlockNum()) {
            const int32_t t0 = job % jobsPerSeq * mStepsPerJob;
            const int32_t steps = mSeqLen - t0 < mStepsPerJob ? mSeqLen - t0 : mStepsPerJob;
            const int64_t row = static_cast<int64_t>(job / jobsPerSeq) * mSeqLen + t0;

            WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
            if (t0 == 0) {
                Duplicate(ubX, 0.0f, HISTORY * mPitch);
                LoadRows(ubX[HISTORY * mPitch], gX[row * mDim], steps);
            } else {
                LoadRows(ubX, gX[(row - HISTORY) * mDim], HISTORY + steps);
            }
            SetFlag<HardEvent::MTE2_V>(EVENT_ID0);

            WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
            WaitFlag<HardEvent::MTE3_V>(EVENT_ID0);
            Convolve(steps);
            SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
            SetFlag<HardEvent::V_MTE3>(EVENT_ID0);

            WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
            DataCopyPad(gY[row * mDim], ubY, Rows(steps));
            SetFlag<HardEvent::MTE3_V>(EVENT_ID0);
        }
        WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);
        WaitFlag<HardEvent::MTE3_V>(EVENT_ID0);
    }

private:
    __aicore__ inline DataCopyExtParams Rows(int32_t count) const {
        return {static_cast<uint16_t>(count), static_cast<uint32_t>(mDim * sizeof(float)), 0, 0, 0};
    }

    __aicore__ inline void LoadRows(const LocalTensor<float>& dst, const GlobalTensor<float>& src, int32_t count) {
        DataCopyPad(dst, src, Rows(count), DataCopyPadExtParams<float>(false, 0, 0, 0.0f));
    }

    __aicore__ inline void Convolve(int32_t steps) {
        for (int32_t t = 0; t < steps; ++t) {
            Mul(ubY[t * mPitch], ubX[t * mPitch], ubW, mDim);
            for (int32_t k = 1; k < TAPS; ++k) {
                MulAddDst(ubY[t * mPitch], ubX[(t + k) * mPitch], ubW[k * mPitch], mDim);
            }
        }
    }

    const int32_t mSeqLen, mDim, mPitch, mStepsPerJob;
    TPipe mPipe;
    TBuf<TPosition::VECCALC> mArena;
    GlobalTensor<float> gX, gW, gY;
    LocalTensor<float> ubW, ubX, ubY;
};

extern "C" __global__ __aicore__ void causal_conv1d(GM_ADDR x, GM_ADDR w, GM_ADDR y, int32_t batch, int32_t seqLen,
                                                    int32_t dim, int32_t stepsPerJob) {
    CausalConv1dKernel kernel(x, w, y, seqLen, dim, stepsPerJob);
    kernel.Run(batch);
}
