#include "kernel_operator.h"

constexpr int32_t BUFFER_NUM = 2;
constexpr float CUBIC_COEFF = 0.044715f;
// 0.5 * (1 + tanh(u)) equals 1 / (1 + exp(-2u)), which does not cancel for negative u.
constexpr float EXP_COEFF = -1.5957691216f;

template <typename T>
class KernelGeluTanh {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR y, int64_t formerNum, int64_t formerLength, int64_t tailLength,
                                int64_t tileLength) {
        int64_t blockIdx = AscendC::GetBlockIdx();
        this->blockLength = blockIdx < formerNum ? formerLength : tailLength;
        this->tileLength = tileLength;
        xGm.SetGlobalBuffer((__gm__ T*)x + blockIdx * formerLength, blockLength);
        yGm.SetGlobalBuffer((__gm__ T*)y + blockIdx * formerLength, blockLength);
        pipe.InitBuffer(inQueueX, BUFFER_NUM, tileLength * sizeof(T));
        pipe.InitBuffer(outQueueY, BUFFER_NUM, tileLength * sizeof(T));
        pipe.InitBuffer(tmpBuf, tileLength * sizeof(float));
        if constexpr (sizeof(T) != sizeof(float)) {
            pipe.InitBuffer(castBuf, tileLength * sizeof(float));
        }
    }

    __aicore__ inline void Process() {
        int64_t tileNum = (blockLength + tileLength - 1) / tileLength;
        for (int64_t i = 0; i < tileNum; i++) {
            int32_t length = i == tileNum - 1 ? blockLength - i * tileLength : tileLength;
            CopyIn(i, length);
            Compute(length);
            CopyOut(i, length);
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t progress, int32_t length) {
        AscendC::LocalTensor<T> xLocal = inQueueX.AllocTensor<T>();
        AscendC::DataCopyExtParams copyParams{1, static_cast<uint32_t>(length * sizeof(T)), 0, 0, 0};
        AscendC::DataCopyPadExtParams<T> padParams{false, 0, 0, 0};
        AscendC::DataCopyPad(xLocal, xGm[progress * tileLength], copyParams, padParams);
        inQueueX.EnQue(xLocal);
    }

    template <typename U>
    __aicore__ inline void Gelu(const AscendC::LocalTensor<U>& dst, const AscendC::LocalTensor<U>& src,
                                int32_t length) {
        AscendC::LocalTensor<U> tmp = tmpBuf.Get<U>();
        AscendC::Mul(tmp, src, src, length);
        AscendC::Mul(tmp, tmp, src, length);
        AscendC::Muls(tmp, tmp, static_cast<U>(CUBIC_COEFF), length);
        AscendC::Add(tmp, tmp, src, length);
        AscendC::Muls(tmp, tmp, static_cast<U>(EXP_COEFF), length);
        AscendC::Exp(tmp, tmp, length);
        AscendC::Adds(tmp, tmp, static_cast<U>(1.0f), length);
        AscendC::Div(dst, src, tmp, length);
    }

    __aicore__ inline void Compute(int32_t length) {
        AscendC::LocalTensor<T> xLocal = inQueueX.DeQue<T>();
        AscendC::LocalTensor<T> yLocal = outQueueY.AllocTensor<T>();
        if constexpr (sizeof(T) == sizeof(float)) {
            Gelu(yLocal, xLocal, length);
        } else {
            AscendC::LocalTensor<float> xFloat = castBuf.Get<float>();
            AscendC::Cast(xFloat, xLocal, AscendC::RoundMode::CAST_NONE, length);
            Gelu(xFloat, xFloat, length);
            AscendC::Cast(yLocal, xFloat, AscendC::RoundMode::CAST_RINT, length);
        }
        outQueueY.EnQue(yLocal);
        inQueueX.FreeTensor(xLocal);
    }

    __aicore__ inline void CopyOut(int64_t progress, int32_t length) {
        AscendC::LocalTensor<T> yLocal = outQueueY.DeQue<T>();
        AscendC::DataCopyExtParams copyParams{1, static_cast<uint32_t>(length * sizeof(T)), 0, 0, 0};
        AscendC::DataCopyPad(yGm[progress * tileLength], yLocal, copyParams);
        outQueueY.FreeTensor(yLocal);
    }

    AscendC::TPipe pipe;
    AscendC::TQue<AscendC::TPosition::VECIN, BUFFER_NUM> inQueueX;
    AscendC::TQue<AscendC::TPosition::VECOUT, BUFFER_NUM> outQueueY;
    AscendC::TBuf<AscendC::TPosition::VECCALC> tmpBuf;
    AscendC::TBuf<AscendC::TPosition::VECCALC> castBuf;
    AscendC::GlobalTensor<T> xGm;
    AscendC::GlobalTensor<T> yGm;
    int64_t blockLength;
    int64_t tileLength;
};

extern "C" __global__ __aicore__ void gelu_tanh(GM_ADDR x, GM_ADDR y, int64_t formerNum, int64_t formerLength,
                                                int64_t tailLength, int64_t tileLength, int64_t dtypeSize) {
    if (dtypeSize == sizeof(half)) {
        KernelGeluTanh<half> op;
        op.Init(x, y, formerNum, formerLength, tailLength, tileLength);
        op.Process();
    } else {
        KernelGeluTanh<float> op;
        op.Init(x, y, formerNum, formerLength, tailLength, tileLength);
        op.Process();
    }
}
