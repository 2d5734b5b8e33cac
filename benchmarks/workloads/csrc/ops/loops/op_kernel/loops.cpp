#include "loops.h"

#include "kernel_operator.h"

using namespace AscendC;

// A TPipe among its members keeps a kernel's object in memory, as in most real kernels.
template <typename Loop>
struct Kernel : Loop {
    TPipe pipe;
};

__aicore__ inline void Bind(GlobalTensor<float>& tensor, GM_ADDR address) {
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(address));
}

extern "C" __global__ __aicore__ void matrix_product(GM_ADDR a, GM_ADDR b, GM_ADDR y, uint32_t size) {
    Kernel<MatrixProduct<GlobalTensor<float>>> kernel;
    Bind(kernel.a, a);
    Bind(kernel.b, b);
    Bind(kernel.y, y);
    kernel.size = size;
    kernel.Process(GetBlockIdx(), GetBlockNum());
}

extern "C" __global__ __aicore__ void convolution(GM_ADDR image, GM_ADDR weight, GM_ADDR y, int32_t channels,
                                                  int32_t size, int32_t taps) {
    Kernel<Convolution<GlobalTensor<float>>> kernel;
    Bind(kernel.image, image);
    Bind(kernel.weight, weight);
    Bind(kernel.y, y);
    kernel.channels = channels;
    kernel.size = size;
    kernel.taps = taps;
    kernel.Process(GetBlockIdx(), GetBlockNum());
}

// The product of matrices that fit in UB, on one core.
extern "C" __global__ __aicore__ void product_in_ub(GM_ADDR a, GM_ADDR b, GM_ADDR y, uint32_t size) {
    Kernel<MatrixProduct<LocalTensor<float>>> kernel;
    GlobalTensor<float> aGm, bGm, yGm;
    Bind(aGm, a);
    Bind(bGm, b);
    Bind(yGm, y);
    TBuf<TPosition::VECCALC> aBuffer, bBuffer, yBuffer;
    kernel.pipe.InitBuffer(aBuffer, size * size * sizeof(float));
    kernel.pipe.InitBuffer(bBuffer, size * size * sizeof(float));
    kernel.pipe.InitBuffer(yBuffer, size * size * sizeof(float));
    kernel.a = aBuffer.Get<float>();
    kernel.b = bBuffer.Get<float>();
    kernel.y = yBuffer.Get<float>();
    kernel.size = size;
    DataCopy(kernel.a, aGm, size * size);
    DataCopy(kernel.b, bGm, size * size);
    PipeBarrier<PIPE_ALL>();
    kernel.Process(0, 1);
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, kernel.y, size * size);
}

// y = a b again, with two short vector calls for each element of a.
extern "C" __global__ __aicore__ void product_by_rows(GM_ADDR a, GM_ADDR b, GM_ADDR y, uint32_t size) {
    TPipe pipe;
    GlobalTensor<float> aGm, bGm, yGm;
    Bind(aGm, a);
    Bind(bGm, b);
    Bind(yGm, y);
    TQue<TPosition::VECIN, 1> bQueue;
    TQue<TPosition::VECOUT, 1> yQueue;
    TBuf<TPosition::VECCALC> aBuffer, termBuffer;
    pipe.InitBuffer(bQueue, 1, size * size * sizeof(float));
    pipe.InitBuffer(yQueue, 1, size * size * sizeof(float));
    pipe.InitBuffer(termBuffer, size * sizeof(float));
    pipe.InitBuffer(aBuffer, size * size * sizeof(float));
    LocalTensor<float> factors = aBuffer.Get<float>(), term = termBuffer.Get<float>();
    DataCopy(factors, aGm, size * size);
    PipeBarrier<PIPE_ALL>();
    LocalTensor<float> rows = bQueue.AllocTensor<float>();
    DataCopy(rows, bGm, size * size);
    bQueue.EnQue(rows);
    rows = bQueue.DeQue<float>();
    LocalTensor<float> sums = yQueue.AllocTensor<float>();
    Duplicate(sums, 0.0f, size * size);
    for (uint32_t row = 0; row < size; ++row) {
        for (uint32_t i = 0; i < size; ++i) {
            Muls(term, rows[i * size], factors.GetValue(row * size + i), size);
            PipeBarrier<PIPE_V>();
            Add(sums[row * size], sums[row * size], term, size);
            PipeBarrier<PIPE_V>();
        }
    }
    bQueue.FreeTensor(rows);
    yQueue.EnQue(sums);
    sums = yQueue.DeQue<float>();
    DataCopy(yGm, sums, size * size);
    yQueue.FreeTensor(sums);
}
