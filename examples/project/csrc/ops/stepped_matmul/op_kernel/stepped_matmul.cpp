// y = x @ w.T on the cube cores. Each takes blocks of y, and walks along K in steps that fit L0.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BLOCK = 64;  // rows and columns of y
constexpr int32_t STEP = 128;  // along K
constexpr int32_t SIDE = 16;   // of a fractal

class SteppedMatmul {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR w, GM_ADDR y, int64_t m, int64_t n, int64_t k) {
        height = m;
        width = n;
        depth = k;
        xGm.SetGlobalBuffer((__gm__ half*)x);
        wGm.SetGlobalBuffer((__gm__ half*)w);
        yGm.SetGlobalBuffer((__gm__ float*)y);
        pipe.InitBuffer(xInL1, 2, BLOCK * STEP * sizeof(half));
        pipe.InitBuffer(wInL1, 2, BLOCK * STEP * sizeof(half));
        pipe.InitBuffer(xInL0, 2, BLOCK * STEP * sizeof(half));
        pipe.InitBuffer(wInL0, 2, BLOCK * STEP * sizeof(half));
        pipe.InitBuffer(sums, 1, BLOCK * BLOCK * sizeof(float));
    }

    __aicore__ inline void Process() {
        int64_t across = (width + BLOCK - 1) / BLOCK;
        int64_t blocks = (height + BLOCK - 1) / BLOCK * across;
        for (int64_t block = GetBlockIdx(); block < blocks; block += GetBlockNum()) {
            MakeBlock(block / across * BLOCK, block % across * BLOCK);
        }
    }

private:
    __aicore__ inline void MakeBlock(int64_t row, int64_t column) {
        int32_t rows = height - row < BLOCK ? height - row : BLOCK;
        int32_t columns = width - column < BLOCK ? width - column : BLOCK;
        LocalTensor<float> sum = sums.AllocTensor<float>();
        for (int64_t step = 0; step < depth / STEP; ++step) {
            int64_t done = step * STEP;
            int32_t length = depth - done < STEP ? depth - done : STEP;
            LocalTensor<half> x = xInL1.AllocTensor<half>();
            LocalTensor<half> w = wInL1.AllocTensor<half>();
            DataCopy(x, xGm[row * depth + done], ToFractals(rows, length));
            DataCopy(w, wGm[column * depth + done], ToFractals(columns, length));
            xInL1.EnQue(x);
            wInL1.EnQue(w);
            Load(length);
            Multiply(sum, length, step == 0);
        }
        sums.EnQue(sum);

        sum = sums.DeQue<float>();
        FixpipeParamsV220 store;
        store.mSize = rows;
        store.nSize = columns;
        store.srcStride = BLOCK;
        store.dstStride = width;
        Fixpipe(yGm[row * width + column], sum, store);
        sums.FreeTensor(sum);
    }

    // A short block keeps the pitch of a full one. What lies below its last row is multiplied, and never stored.
    __aicore__ inline Nd2NzParams ToFractals(int32_t rows, int32_t length) {
        return Nd2NzParams(1, rows, length, 0, depth, BLOCK, 1, 0);
    }

    __aicore__ inline void Load(int32_t length) {
        int32_t fractals = (length + SIDE - 1) / SIDE;
        LocalTensor<half> x = xInL1.DeQue<half>();
        LocalTensor<half> w = wInL1.DeQue<half>();
        LocalTensor<half> left = xInL0.AllocTensor<half>();
        LocalTensor<half> right = wInL0.AllocTensor<half>();
        for (int32_t band = 0; band < BLOCK / SIDE; ++band) {
            LoadData(left[band * fractals * SIDE * SIDE], x,
                     LoadData2DParams(band, fractals, BLOCK / SIDE, 0, 0, false, 0));
        }
        // Rows of w in NZ are already its columns in ZN.
        LoadData(right, w, LoadData2DParams(0, fractals * BLOCK / SIDE, 1, 0, 0, false, 0));
        xInL0.EnQue(left);
        wInL0.EnQue(right);
        xInL1.FreeTensor(x);
        wInL1.FreeTensor(w);
    }

    __aicore__ inline void Multiply(const LocalTensor<float>& sum, int32_t length, bool isFirst) {
        LocalTensor<half> left = xInL0.DeQue<half>();
        LocalTensor<half> right = wInL0.DeQue<half>();
        MmadParams product;
        product.m = BLOCK;
        product.n = BLOCK;
        product.k = length;
        product.cmatrixInitVal = isFirst;
        Mmad(sum, left, right, product);
        xInL0.FreeTensor(left);
        wInL0.FreeTensor(right);
    }

    TPipe pipe;
    TQue<TPosition::A1, 1> xInL1;
    TQue<TPosition::B1, 1> wInL1;
    TQue<TPosition::A2, 1> xInL0;
    TQue<TPosition::B2, 1> wInL0;
    TQue<TPosition::CO1, 1> sums;
    GlobalTensor<half> xGm, wGm;
    GlobalTensor<float> yGm;
    int64_t height, width, depth;
};

extern "C" __global__ __aicore__ void stepped_matmul(GM_ADDR x, GM_ADDR w, GM_ADDR y, int64_t m, int64_t n, int64_t k) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    SteppedMatmul op;
    op.Init(x, w, y, m, n, k);
    op.Process();
}
