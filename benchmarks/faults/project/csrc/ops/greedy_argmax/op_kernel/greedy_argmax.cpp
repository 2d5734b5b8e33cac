#include "kernel_operator.h"

namespace ac = AscendC;

constexpr uint32_t CHUNK = 2048;
constexpr uint32_t WORK_FLOATS = 256;

class ArgmaxKernel {
public:
    __aicore__ inline ArgmaxKernel(ac::TPipe& pipe, GM_ADDR logits, GM_ADDR tokens, uint32_t vocab, uint32_t baseRows,
                                   uint32_t longCores)
        : vocab_(vocab) {
        uint32_t core = ac::GetBlockIdx();
        rows_ = core < longCores ? baseRows + 1 : baseRows;
        uint64_t firstRow = core * baseRows + (core < longCores ? core : longCores);
        logitsGlobal_.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(logits) + firstRow * vocab);
        tokensGlobal_.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(tokens) + firstRow);
        pipe.InitBuffer(chunkQueue_, 2, CHUNK * sizeof(float));
        pipe.InitBuffer(tokenQueue_, 1, rows_ * sizeof(int32_t));
        pipe.InitBuffer(peakBuffer_, 32);
        pipe.InitBuffer(workBuffer_, WORK_FLOATS * sizeof(float));
    }

    __aicore__ inline void operator()() {
        ac::LocalTensor<int32_t> picked = tokenQueue_.AllocTensor<int32_t>();
        for (uint32_t row = 0; row < rows_; ++row) {
            picked.SetValue(row, SearchRow(row));
        }
        tokenQueue_.EnQue(picked);
        picked = tokenQueue_.DeQue<int32_t>();
        ac::DataCopyExtParams all{1, static_cast<uint32_t>(rows_ * sizeof(int32_t)), 0, 0, 0};
        ac::DataCopyPad(tokensGlobal_, picked, all);
        tokenQueue_.FreeTensor(picked);
    }

private:
    __aicore__ inline void Fetch(uint64_t position, uint32_t width) {
        ac::LocalTensor<float> chunk = chunkQueue_.AllocTensor<float>();
        ac::DataCopyExtParams extent{1, static_cast<uint32_t>(width * sizeof(float)), 0, 0, 0};
        ac::DataCopyPadExtParams<float> fill{false, 0, 0, 0.0f};
        ac::DataCopyPad(chunk, logitsGlobal_[position], extent, fill);
        chunkQueue_.EnQue(chunk);
    }

    __aicore__ inline int32_t SearchRow(uint32_t row) {
        ac::LocalTensor<float> peak = peakBuffer_.Get<float>();
        ac::LocalTensor<float> work = workBuffer_.Get<float>();
        float bestValue = 0.0f;
        int32_t bestToken = 0;
        for (uint32_t start = 0; start < vocab_; start += CHUNK) {
            uint32_t width = vocab_ - start < CHUNK ? vocab_ - start : CHUNK;
            Fetch(static_cast<uint64_t>(row) * vocab_ + start, width);
            ac::LocalTensor<float> chunk = chunkQueue_.DeQue<float>();
            ac::ReduceMax(peak, chunk, work, width, true);
            chunkQueue_.FreeTensor(chunk);
            float value = peak.GetValue(0);
            // ReduceMax stores the position as integer bits.
            int32_t within = peak.ReinterpretCast<int32_t>().GetValue(1);
            if (start == 0 || value > bestValue) {
                bestValue = value;
                bestToken = start + within;
            }
        }
        return bestToken;
    }

    ac::GlobalTensor<float> logitsGlobal_;
    ac::GlobalTensor<int32_t> tokensGlobal_;
    ac::TQue<ac::TPosition::VECIN, 1> chunkQueue_;
    ac::TQue<ac::TPosition::VECOUT, 1> tokenQueue_;
    ac::TBuf<ac::TPosition::VECCALC> peakBuffer_;
    ac::TBuf<ac::TPosition::VECCALC> workBuffer_;
    uint32_t vocab_;
    uint32_t rows_;
};

extern "C" __global__ __aicore__ void greedy_argmax(GM_ADDR logits, GM_ADDR tokens, uint32_t vocab, uint32_t baseRows,
                                                    uint32_t longCores) {
    ac::TPipe pipe;
    ArgmaxKernel search(pipe, logits, tokens, vocab, baseRows, longCores);
    search();
}
