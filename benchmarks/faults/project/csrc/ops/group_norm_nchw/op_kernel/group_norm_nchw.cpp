#include "kernel_operator.h"
using namespace AscendC;

#define SEG_LEN 1024
#define DOUBLE_BUFFER 2

class KernelGroupNorm {
public:
    __aicore__ inline KernelGroupNorm() {}

    __aicore__ inline void Init(GM_ADDR x, GM_ADDR gamma, GM_ADDR beta, GM_ADDR y, int32_t numGroups,
                                int32_t chPerGroup, int32_t hw, float eps, TPipe* pipeIn) {
        this->numGroups = numGroups;
        this->chPerGroup = chPerGroup;
        this->hw = hw;
        this->groupLen = chPerGroup * hw;
        this->eps = eps;
        xGm.SetGlobalBuffer((__gm__ float*)x);
        gammaGm.SetGlobalBuffer((__gm__ float*)gamma, numGroups * chPerGroup);
        betaGm.SetGlobalBuffer((__gm__ float*)beta, numGroups * chPerGroup);
        yGm.SetGlobalBuffer((__gm__ float*)y);
        pipeIn->InitBuffer(inQueueX, DOUBLE_BUFFER, SEG_LEN * sizeof(float));
        pipeIn->InitBuffer(outQueueY, DOUBLE_BUFFER, SEG_LEN * sizeof(float));
        pipeIn->InitBuffer(tmpBuf, SEG_LEN * sizeof(float));
        pipeIn->InitBuffer(workBuf, SEG_LEN * sizeof(float));
        pipeIn->InitBuffer(sumBuf, 32);
    }

    __aicore__ inline void Process(int32_t jobStart, int32_t jobEnd) {
        for (int32_t job = jobStart; job < jobEnd; job++) {
            int64_t base = (int64_t)job * groupLen;
            float mean = CalcMean(base);
            float var = CalcVar(base, mean);
            float rstd = 1.0f / sqrt(var + eps);
            int32_t firstCh = job % numGroups * chPerGroup;
            for (int32_t i = 0; i < chPerGroup; i++) {
                float scale = gammaGm.GetValue(firstCh + i) * rstd;
                float bias = betaGm.GetValue(firstCh + i);
                NormalizeChannel(base + (int64_t)i * hw, mean, scale, bias);
            }
        }
    }

private:
    __aicore__ inline int32_t SegLen(int32_t total, int32_t done) {
        return total - done > SEG_LEN ? SEG_LEN : total - done;
    }

    __aicore__ inline LocalTensor<float> LoadSeg(int64_t gmOffset, int32_t num) {
        LocalTensor<float> buf = inQueueX.AllocTensor<float>();
        DataCopyParams copyParams{1, (uint16_t)(num * sizeof(float)), 0, 0};
        DataCopyPadParams padParams{false, 0, 0, 0};
        DataCopyPad(buf, xGm[gmOffset], copyParams, padParams);
        inQueueX.EnQue(buf);
        return inQueueX.DeQue<float>();
    }

    __aicore__ inline float SumOf(const LocalTensor<float>& src, int32_t num) {
        LocalTensor<float> sumLocal = sumBuf.Get<float>();
        ReduceSum(sumLocal, src, workBuf.Get<float>(), num);
        return sumLocal.GetValue(0);
    }

    __aicore__ inline float CalcMean(int64_t base) {
        float total = 0.0f;
        for (int32_t done = 0; done < groupLen; done += SEG_LEN) {
            int32_t num = SegLen(groupLen, done);
            LocalTensor<float> xLocal = LoadSeg(base + done, num);
            total += SumOf(xLocal, num);
            inQueueX.FreeTensor(xLocal);
        }
        return total / (float)groupLen;
    }

    __aicore__ inline float CalcVar(int64_t base, float mean) {
        LocalTensor<float> tmpLocal = tmpBuf.Get<float>();
        float squares = 0.0f;
        for (int32_t done = 0; done < groupLen; done += SEG_LEN) {
            int32_t num = SegLen(groupLen, done);
            LocalTensor<float> xLocal = LoadSeg(base + done, num);
            Adds(tmpLocal, xLocal, -mean, num);
            Mul(tmpLocal, tmpLocal, tmpLocal, num);
            inQueueX.FreeTensor(xLocal);
            squares += SumOf(tmpLocal, num);
        }
        return squares / (float)groupLen;
    }

    __aicore__ inline void NormalizeChannel(int64_t chBase, float mean, float scale, float bias) {
        for (int32_t done = 0; done < hw; done += SEG_LEN) {
            int32_t num = SegLen(hw, done);
            LocalTensor<float> xLocal = LoadSeg(chBase + done, num);
            LocalTensor<float> yLocal = outQueueY.AllocTensor<float>();
            Adds(yLocal, xLocal, -mean, num);
            inQueueX.FreeTensor(xLocal);
            Muls(yLocal, yLocal, scale, num);
            Adds(yLocal, yLocal, bias, num);
            outQueueY.EnQue(yLocal);
            yLocal = outQueueY.DeQue<float>();
            DataCopyParams outParams{1, (uint16_t)(num * sizeof(float)), 0, 0};
            DataCopyPad(yGm[chBase + done], yLocal, outParams);
            outQueueY.FreeTensor(yLocal);
        }
    }

private:
    TQue<QuePosition::VECIN, DOUBLE_BUFFER> inQueueX;
    TQue<QuePosition::VECOUT, DOUBLE_BUFFER> outQueueY;
    TBuf<TPosition::VECCALC> tmpBuf, workBuf, sumBuf;
    GlobalTensor<float> xGm, gammaGm, betaGm, yGm;
    int32_t numGroups;
    int32_t chPerGroup;
    int32_t hw;
    int32_t groupLen;
    float eps;
};

extern "C" __global__ __aicore__ void group_norm_nchw(GM_ADDR x, GM_ADDR gamma, GM_ADDR beta, GM_ADDR y, int32_t jobNum,
                                                      int32_t jobsPerCore, int32_t numGroups, int32_t chPerGroup,
                                                      int32_t hw, float eps) {
    TPipe pipe;
    KernelGroupNorm op;
    op.Init(x, gamma, beta, y, numGroups, chPerGroup, hw, eps, &pipe);
    int32_t jobStart = GetBlockIdx() * jobsPerCore;
    int32_t jobEnd = jobStart + jobsPerCore > jobNum ? jobNum : jobStart + jobsPerCore;
    op.Process(jobStart, jobEnd);
}
