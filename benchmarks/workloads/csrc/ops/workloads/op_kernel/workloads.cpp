#include "kernel_operator.h"

using namespace AscendC;

// The length of a tile, and of a softmax row.
constexpr int32_t ROW = 4096;

struct Share {
    int64_t begin, end;

    __aicore__ inline explicit Share(int64_t elements)
        : begin(elements / ROW * GetBlockIdx() / GetBlockNum() * ROW),
          end(elements / ROW * (GetBlockIdx() + 1) / GetBlockNum() * ROW) {}
};

template <typename T>
__aicore__ inline GlobalTensor<T> TensorAt(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

template <typename T>
__aicore__ inline LocalTensor<T> Load(TQue<TPosition::VECIN, 1>& queue, const GlobalTensor<T>& from) {
    LocalTensor<T> tile = queue.AllocTensor<T>();
    DataCopy(tile, from, ROW);
    queue.EnQue(tile);
    return queue.DeQue<T>();
}

template <typename T>
__aicore__ inline void Store(TQue<TPosition::VECOUT, 1>& queue, const GlobalTensor<T>& to, LocalTensor<T> tile) {
    queue.EnQue(tile);
    tile = queue.DeQue<T>();
    DataCopy(to, tile, ROW);
    queue.FreeTensor(tile);
}

// y = x * gate / (1 + exp(-gate))
__aicore__ inline void Gate(LocalTensor<float> y, LocalTensor<float> x, LocalTensor<float> gate) {
    Muls(y, gate, -1.0f, ROW);
    Exp(y, y, ROW);
    Adds(y, y, 1.0f, ROW);
    Div(y, gate, y, ROW);
    Mul(y, y, x, ROW);
}

template <typename T>
__aicore__ inline void GatedSilu(GM_ADDR xAddress, GM_ADDR gateAddress, GM_ADDR yAddress, int64_t elements) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, gateQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    TBuf<TPosition::VECCALC> wideBuffer;
    pipe.InitBuffer(xQueue, 2, ROW * sizeof(T));
    pipe.InitBuffer(gateQueue, 2, ROW * sizeof(T));
    pipe.InitBuffer(yQueue, 2, ROW * sizeof(T));
    pipe.InitBuffer(wideBuffer, 3 * ROW * sizeof(float));
    const Share share(elements);
    for (int64_t at = share.begin; at < share.end; at += ROW) {
        LocalTensor<T> x = Load(xQueue, TensorAt<T>(xAddress)[at]);
        LocalTensor<T> gate = Load(gateQueue, TensorAt<T>(gateAddress)[at]);
        LocalTensor<T> y = yQueue.AllocTensor<T>();
        if constexpr (sizeof(T) == sizeof(float)) {
            Gate(y, x, gate);
        } else {
            LocalTensor<float> wide = wideBuffer.Get<float>();
            Cast(wide[ROW], x, RoundMode::CAST_NONE, ROW);
            Cast(wide[2 * ROW], gate, RoundMode::CAST_NONE, ROW);
            Gate(wide, wide[ROW], wide[2 * ROW]);
            Cast(y, wide, RoundMode::CAST_RINT, ROW);
        }
        xQueue.FreeTensor(x);
        gateQueue.FreeTensor(gate);
        Store(yQueue, TensorAt<T>(yAddress)[at], y);
    }
}

extern "C" __global__ __aicore__ void gated_silu_half(GM_ADDR x, GM_ADDR gate, GM_ADDR y, int64_t elements) {
    GatedSilu<half>(x, gate, y, elements);
}

extern "C" __global__ __aicore__ void gated_silu_float(GM_ADDR x, GM_ADDR gate, GM_ADDR y, int64_t elements) {
    GatedSilu<float>(x, gate, y, elements);
}

extern "C" __global__ __aicore__ void row_softmax(GM_ADDR xAddress, GM_ADDR yAddress, int64_t elements) {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    TBuf<TPosition::VECCALC> resultBuffer, workBuffer;
    pipe.InitBuffer(xQueue, 2, ROW * sizeof(float));
    pipe.InitBuffer(yQueue, 2, ROW * sizeof(float));
    pipe.InitBuffer(resultBuffer, 32);
    pipe.InitBuffer(workBuffer, 1024);
    LocalTensor<float> result = resultBuffer.Get<float>(), work = workBuffer.Get<float>();
    const Share share(elements);
    for (int64_t at = share.begin; at < share.end; at += ROW) {
        LocalTensor<float> x = Load(xQueue, TensorAt<float>(xAddress)[at]);
        LocalTensor<float> y = yQueue.AllocTensor<float>();
        ReduceMax(result, x, work, ROW);
        Adds(y, x, -result.GetValue(0), ROW);
        Exp(y, y, ROW);
        ReduceSum(result, y, work, ROW);
        Muls(y, y, 1.0f / result.GetValue(0), ROW);
        xQueue.FreeTensor(x);
        Store(yQueue, TensorAt<float>(yAddress)[at], y);
    }
}

extern "C" __global__ __aicore__ void scalar_loop(GM_ADDR xAddress, GM_ADDR yAddress, int64_t elements) {
    GlobalTensor<float> x = TensorAt<float>(xAddress), y = TensorAt<float>(yAddress);
    const Share share(elements);
    for (int64_t i = share.begin; i < share.end; ++i) y.SetValue(i, x.GetValue(i) * 3.0f);
}
