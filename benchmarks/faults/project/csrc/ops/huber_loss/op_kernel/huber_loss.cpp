#include "kernel_operator.h"

constexpr int32_t BUFFER_NUM = 2;
constexpr uint32_t COMPARE_ALIGN = 256 / sizeof(float);

template <typename T>
class KernelHuberLoss {
public:
    __aicore__ inline explicit KernelHuberLoss(AscendC::TPipe* pipe) : pipe_(pipe) {}

    __aicore__ inline void Init(GM_ADDR input, GM_ADDR target, GM_ADDR loss, int64_t totalLength, int64_t blockLength,
                                uint32_t tileLength, float delta) {
        int64_t start = AscendC::GetBlockIdx() * blockLength;
        length_ = totalLength - start < blockLength ? totalLength - start : blockLength;
        tileLength_ = tileLength;
        delta_ = delta;
        inputGm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(input) + start, length_);
        targetGm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(target) + start, length_);
        lossGm_.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(loss) + start, length_);
        pipe_->InitBuffer(inputQue_, BUFFER_NUM, tileLength * sizeof(T));
        pipe_->InitBuffer(targetQue_, BUFFER_NUM, tileLength * sizeof(T));
        pipe_->InitBuffer(lossQue_, BUFFER_NUM, tileLength * sizeof(T));
        pipe_->InitBuffer(errorBuf_, tileLength * sizeof(float));
        pipe_->InitBuffer(squareBuf_, tileLength * sizeof(float));
        pipe_->InitBuffer(linearBuf_, tileLength * sizeof(float));
        pipe_->InitBuffer(maskBuf_, tileLength / 8);
    }

    __aicore__ inline void Process() {
        for (int64_t offset = 0; offset < length_; offset += tileLength_) {
            uint32_t count = length_ - offset < tileLength_ ? length_ - offset : tileLength_;
            CopyIn(offset, count);
            Compute(count);
            CopyOut(offset, count);
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t offset, uint32_t count) {
        AscendC::LocalTensor<T> input = inputQue_.AllocTensor<T>();
        AscendC::LocalTensor<T> target = targetQue_.AllocTensor<T>();
        AscendC::DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        AscendC::DataCopyPadExtParams<T> padding{false, 0, 0, 0};
        AscendC::DataCopyPad(input, inputGm_[offset], params, padding);
        AscendC::DataCopyPad(target, targetGm_[offset], params, padding);
        inputQue_.EnQue(input);
        targetQue_.EnQue(target);
    }

    __aicore__ inline void Compute(uint32_t count) {
        AscendC::LocalTensor<T> input = inputQue_.DeQue<T>();
        AscendC::LocalTensor<T> target = targetQue_.DeQue<T>();
        AscendC::LocalTensor<T> loss = lossQue_.AllocTensor<T>();
        AscendC::LocalTensor<float> error = errorBuf_.Get<float>();
        AscendC::LocalTensor<float> square = squareBuf_.Get<float>();
        if constexpr (AscendC::IsSameType<T, half>::value) {
            AscendC::Cast(error, input, AscendC::RoundMode::CAST_NONE, count);
            AscendC::Cast(square, target, AscendC::RoundMode::CAST_NONE, count);
            AscendC::Sub(error, error, square, count);
            Huber(square, error, square, count);
            AscendC::Cast(loss, square, AscendC::RoundMode::CAST_RINT, count);
        } else {
            AscendC::Sub(error, input, target, count);
            Huber(loss, error, square, count);
        }
        lossQue_.EnQue(loss);
        inputQue_.FreeTensor(input);
        targetQue_.FreeTensor(target);
    }

    __aicore__ inline void Huber(const AscendC::LocalTensor<float>& dst, const AscendC::LocalTensor<float>& error,
                                 const AscendC::LocalTensor<float>& square, uint32_t count) {
        AscendC::LocalTensor<float> linear = linearBuf_.Get<float>();
        AscendC::LocalTensor<uint8_t> isSmall = maskBuf_.Get<uint8_t>();
        AscendC::Abs(error, error, count);
        AscendC::Mul(square, error, error, count);
        AscendC::Muls(square, square, 0.5f, count);
        AscendC::Adds(linear, error, -0.5f * delta_, count);
        AscendC::Muls(linear, linear, delta_, count);
        uint32_t compareCount = (count + COMPARE_ALIGN - 1) / COMPARE_ALIGN * COMPARE_ALIGN;
        AscendC::CompareScalar(isSmall, error, delta_, AscendC::CMPMODE::LT, compareCount);
        AscendC::Select(dst, isSmall, square, linear, AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    }

    __aicore__ inline void CopyOut(int64_t offset, uint32_t count) {
        AscendC::LocalTensor<T> loss = lossQue_.DeQue<T>();
        AscendC::DataCopyExtParams params{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
        AscendC::DataCopyPad(lossGm_[offset], loss, params);
        lossQue_.FreeTensor(loss);
    }

    AscendC::TPipe* pipe_;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> inputQue_, targetQue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> lossQue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> errorBuf_, squareBuf_, linearBuf_, maskBuf_;
    AscendC::GlobalTensor<T> inputGm_, targetGm_, lossGm_;
    int64_t length_;
    uint32_t tileLength_;
    float delta_;
};

extern "C" __global__ __aicore__ void huber_loss(GM_ADDR input, GM_ADDR target, GM_ADDR loss, int64_t totalLength,
                                                 int64_t blockLength, uint32_t tileLength, float delta,
                                                 uint32_t elementSize) {
    AscendC::TPipe pipe;
    if (elementSize == sizeof(half)) {
        KernelHuberLoss<half> op(&pipe);
        op.Init(input, target, loss, totalLength, blockLength, tileLength, delta);
        op.Process();
    } else {
        KernelHuberLoss<float> op(&pipe);
        op.Init(input, target, loss, totalLength, blockLength, tileLength, delta);
        op.Process();
    }
}
