#include "kernel_operator.h"

namespace rope {

constexpr uint32_t kAlign = 32 / sizeof(float);

class RotaryHalf {
    using Local = AscendC::LocalTensor<float>;
    using Global = AscendC::GlobalTensor<float>;

public:
    __aicore__ inline void init(GM_ADDR q, GM_ADDR cos, GM_ADDR sin, GM_ADDR out, uint32_t seqLen, uint32_t numHeads,
                                uint32_t headDim) {
        seqLen_ = seqLen;
        numHeads_ = numHeads;
        headDim_ = headDim;
        halfDim_ = headDim / 2;
        halfPitch_ = (halfDim_ + kAlign - 1) / kAlign * kAlign;
        q_.SetGlobalBuffer((__gm__ float*)q);
        cos_.SetGlobalBuffer((__gm__ float*)cos);
        sin_.SetGlobalBuffer((__gm__ float*)sin);
        out_.SetGlobalBuffer((__gm__ float*)out);
        pipe_.InitBuffer(qQue_, 2, numHeads * 2 * halfPitch_ * sizeof(float));
        pipe_.InitBuffer(angleQue_, 2, 2 * halfPitch_ * sizeof(float));
        pipe_.InitBuffer(outQue_, 2, numHeads * 2 * halfPitch_ * sizeof(float));
        pipe_.InitBuffer(product_, halfPitch_ * sizeof(float));
    }

    __aicore__ inline void process(uint32_t firstToken, uint32_t tokenCount) {
        for (uint32_t i = 0; i < tokenCount; ++i) {
            const uint64_t token = firstToken + i;
            const uint64_t position = token % seqLen_;
            load(token, position);
            rotate();
            store(token);
        }
    }

private:
    __aicore__ inline AscendC::DataCopyExtParams blocks(uint32_t count, uint32_t length) const {
        return {static_cast<uint16_t>(count), static_cast<uint32_t>(length * sizeof(float)), 0, 0, 0};
    }

    __aicore__ inline void load(uint64_t token, uint64_t position) {
        const AscendC::DataCopyPadExtParams<float> pad{false, 0, 0, 0};
        Local q = qQue_.AllocTensor<float>();
        AscendC::DataCopyPad(q, q_[token * numHeads_ * headDim_], blocks(2 * numHeads_, halfDim_), pad);
        qQue_.EnQue(q);
        Local angle = angleQue_.AllocTensor<float>();
        AscendC::DataCopyPad(angle, cos_[position * halfDim_], blocks(1, halfDim_), pad);
        AscendC::DataCopyPad(angle[halfPitch_], sin_[position * halfDim_], blocks(1, halfDim_), pad);
        angleQue_.EnQue(angle);
    }

    __aicore__ inline void rotate() {
        Local q = qQue_.DeQue<float>();
        Local angle = angleQue_.DeQue<float>();
        Local out = outQue_.AllocTensor<float>();
        Local product = product_.Get<float>();
        Local sin = angle[halfPitch_];
        for (uint32_t head = 0; head < numHeads_; ++head) {
            const uint32_t lo = head * 2 * halfPitch_;
            const uint32_t hi = lo + halfPitch_;
            AscendC::Mul(out[lo], q[lo], angle, halfDim_);
            AscendC::Mul(product, q[hi], sin, halfDim_);
            AscendC::Sub(out[lo], out[lo], product, halfDim_);
            AscendC::Mul(out[hi], q[hi], angle, halfDim_);
            AscendC::Mul(product, q[lo], sin, halfDim_);
            AscendC::Add(out[hi], out[hi], product, halfDim_);
        }
        outQue_.EnQue(out);
        qQue_.FreeTensor(q);
        angleQue_.FreeTensor(angle);
    }

    __aicore__ inline void store(uint64_t token) {
        Local out = outQue_.DeQue<float>();
        AscendC::DataCopyPad(out_[token * numHeads_ * headDim_], out, blocks(2 * numHeads_, halfDim_));
        outQue_.FreeTensor(out);
    }

    AscendC::TPipe pipe_;
    AscendC::TQue<AscendC::QuePosition::VECIN, 1> qQue_, angleQue_;
    AscendC::TQue<AscendC::QuePosition::VECOUT, 1> outQue_;
    AscendC::TBuf<AscendC::QuePosition::VECCALC> product_;
    Global q_, cos_, sin_, out_;
    uint32_t seqLen_, numHeads_, headDim_, halfDim_, halfPitch_;
};

}  // namespace rope

extern "C" __global__ __aicore__ void rotary_half(GM_ADDR q, GM_ADDR cos, GM_ADDR sin, GM_ADDR out, uint32_t seqLen,
                                                  uint32_t numHeads, uint32_t headDim, uint32_t bigCores,
                                                  uint32_t smallShare) {
    const uint32_t core = AscendC::GetBlockIdx();
    rope::RotaryHalf op;
    op.init(q, cos, sin, out, seqLen, numHeads, headDim);
    if (core < bigCores) {
        op.process(core * (smallShare + 1), smallShare + 1);
    } else {
        op.process(core * smallShare + bigCores, smallShare);
    }
}
