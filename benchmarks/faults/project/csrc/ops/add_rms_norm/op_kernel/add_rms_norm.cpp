#include "kernel_operator.h"

using namespace AscendC;

namespace {

constexpr uint32_t kHalfPerBlock = 16;

class AddRmsNorm {
public:
    __aicore__ inline AddRmsNorm(TPipe* pipe, uint32_t hidden, float eps) : hidden_(hidden), eps_(eps) {
        const uint32_t padded = (hidden + kHalfPerBlock - 1) / kHalfPerBlock * kHalfPerBlock;
        pipe->InitBuffer(x_queue_, 2, padded * sizeof(half));
        pipe->InitBuffer(residual_queue_, 2, padded * sizeof(half));
        pipe->InitBuffer(y_queue_, 2, padded * sizeof(half));
        pipe->InitBuffer(sum_queue_, 2, padded * sizeof(half));
        pipe->InitBuffer(gamma_buf_, padded * sizeof(float));
        pipe->InitBuffer(value_buf_, padded * sizeof(float));
        pipe->InitBuffer(square_buf_, padded * sizeof(float));
        pipe->InitBuffer(work_buf_, padded * sizeof(float));
        pipe->InitBuffer(stat_buf_, 32);
    }

    __aicore__ inline void Run(GM_ADDR x, GM_ADDR residual, GM_ADDR gamma, GM_ADDR y, GM_ADDR sum, uint32_t rows) {
        x_gm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
        residual_gm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(residual));
        gamma_gm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(gamma));
        y_gm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));
        sum_gm_.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(sum));

        Load(x_queue_, gamma_gm_);
        LocalTensor<half> gamma_local = x_queue_.DeQue<half>();
        Cast(gamma_buf_.Get<float>(), gamma_local, RoundMode::CAST_NONE, hidden_);
        x_queue_.FreeTensor(gamma_local);

        const uint32_t core = GetBlockIdx();
        const uint32_t base = rows / GetBlockNum();
        const uint32_t extra = rows % GetBlockNum();
        const uint32_t first = core * base + (core < extra ? core : extra);
        const uint32_t last = first + base + (core < extra ? 1 : 0);
        for (uint32_t row = first; row < last; ++row) {
            const uint64_t offset = static_cast<uint64_t>(row) * hidden_;
            Load(x_queue_, x_gm_[offset]);
            Load(residual_queue_, residual_gm_[offset]);
            AddResidual(offset);
            Normalize(offset);
        }
    }

private:
    __aicore__ inline DataCopyExtParams OneRow() const {
        return {1, static_cast<uint32_t>(hidden_ * sizeof(half)), 0, 0, 0};
    }

    __aicore__ inline void Load(TQue<TPosition::VECIN, 1>& queue, const GlobalTensor<half>& from) {
        LocalTensor<half> local = queue.AllocTensor<half>();
        DataCopyPad(local, from, OneRow(), DataCopyPadExtParams<half>{false, 0, 0, 0});
        queue.EnQue(local);
    }

    __aicore__ inline void Store(TQue<TPosition::VECOUT, 1>& queue, const GlobalTensor<half>& to) {
        LocalTensor<half> local = queue.DeQue<half>();
        DataCopyPad(to, local, OneRow());
        queue.FreeTensor(local);
    }

    __aicore__ inline void AddResidual(uint64_t offset) {
        LocalTensor<half> x = x_queue_.DeQue<half>();
        LocalTensor<half> residual = residual_queue_.DeQue<half>();
        LocalTensor<half> sum = sum_queue_.AllocTensor<half>();
        Add(sum, x, residual, hidden_);
        Cast(value_buf_.Get<float>(), sum, RoundMode::CAST_NONE, hidden_);
        sum_queue_.EnQue(sum);
        Store(sum_queue_, sum_gm_[offset]);
        x_queue_.FreeTensor(x);
        residual_queue_.FreeTensor(residual);
    }

    __aicore__ inline void Normalize(uint64_t offset) {
        LocalTensor<float> value = value_buf_.Get<float>();
        LocalTensor<float> square = square_buf_.Get<float>();
        LocalTensor<float> stat = stat_buf_.Get<float>();
        Mul(square, value, value, hidden_);
        ReduceSum(stat, square, work_buf_.Get<float>(), hidden_);
        Muls(stat, stat, 1.0f / static_cast<int32_t>(hidden_), 1);
        Adds(stat, stat, eps_, 1);
        Sqrt(stat, stat, 1);
        const float rstd = 1.0f / stat.GetValue(0);
        Muls(value, value, rstd, hidden_);
        Mul(value, value, gamma_buf_.Get<float>(), hidden_);
        LocalTensor<half> y = y_queue_.AllocTensor<half>();
        Cast(y, value, RoundMode::CAST_RINT, hidden_);
        y_queue_.EnQue(y);
        Store(y_queue_, y_gm_[offset]);
    }

    TQue<TPosition::VECIN, 1> x_queue_, residual_queue_;
    TQue<TPosition::VECOUT, 1> y_queue_, sum_queue_;
    TBuf<TPosition::VECCALC> gamma_buf_, value_buf_, square_buf_, work_buf_, stat_buf_;
    GlobalTensor<half> x_gm_, residual_gm_, gamma_gm_, y_gm_, sum_gm_;
    uint32_t hidden_;
    float eps_;
};

}  // namespace

extern "C" __global__ __aicore__ void add_rms_norm(GM_ADDR x, GM_ADDR residual, GM_ADDR gamma, GM_ADDR y, GM_ADDR sum,
                                                   uint32_t rows, uint32_t hidden, float eps) {
    TPipe pipe;
    AddRmsNorm op(&pipe, hidden, eps);
    op.Run(x, residual, gamma, y, sum, rows);
}
