// A row softmax on the register API, in the usual three passes.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t ROW = 4096, LANES = VECTOR_REG_WIDTH / sizeof(float);

__simd_vf__ void softmax_of_row(__ubuf__ float* y, __ubuf__ float* x) {
    Reg::RegTensor<float> values, largest, sum;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::LoadAlign(largest, x);
    for (uint16_t turn = 1; turn < ROW / LANES; ++turn) {
        Reg::LoadAlign(values, x + turn * LANES);
        Reg::Max(largest, largest, values, all);
    }
    Reg::Reduce<ReduceType::MAX>(largest, largest, all);
    Reg::Duplicate(largest, largest, all);
    Reg::Duplicate(sum, 0.0f);
    for (uint16_t turn = 0; turn < ROW / LANES; ++turn) {
        Reg::LoadAlign(values, x + turn * LANES);
        Reg::Sub(values, values, largest, all);
        Reg::Exp(values, values, all);
        Reg::Add(sum, sum, values, all);
        Reg::StoreAlign(y + turn * LANES, values, all);
    }
    Reg::Reduce<ReduceType::SUM>(sum, sum, all);
    Reg::Duplicate(sum, sum, all);
    Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
    for (uint16_t turn = 0; turn < ROW / LANES; ++turn) {
        Reg::LoadAlign(values, y + turn * LANES);
        Reg::Div(values, values, sum, all);
        Reg::StoreAlign(y + turn * LANES, values, all);
    }
}

extern "C" __global__ __aicore__ void register_softmax(GM_ADDR input, GM_ADDR output, int64_t total) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)input, total);
    yGm.SetGlobalBuffer((__gm__ float*)output, total);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    pipe.InitBuffer(xQueue, 2, ROW * sizeof(float));
    pipe.InitBuffer(yQueue, 2, ROW * sizeof(float));
    for (int64_t start = GetBlockIdx() * ROW; start < total; start += GetBlockNum() * ROW) {
        LocalTensor<float> x = xQueue.AllocTensor<float>();
        DataCopy(x, xGm[start], ROW);
        xQueue.EnQue(x);
        x = xQueue.DeQue<float>();
        LocalTensor<float> y = yQueue.AllocTensor<float>();
        asc_vf_call<softmax_of_row>((__ubuf__ float*)y.GetPhyAddr(), (__ubuf__ float*)x.GetPhyAddr());
        xQueue.FreeTensor(x);
        yQueue.EnQue(y);
        y = yQueue.DeQue<float>();
        DataCopy(yGm[start], y, ROW);
        yQueue.FreeTensor(y);
    }
}
