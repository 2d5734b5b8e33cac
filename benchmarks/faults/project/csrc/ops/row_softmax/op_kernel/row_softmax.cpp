#include "kernel_operator.h"

using AscendC::GlobalTensor;
using AscendC::LocalTensor;
using AscendC::TPosition;

class RowSoftmaxKernel {
public:
    __aicore__ inline void Init(GM_ADDR logits, GM_ADDR probs, int32_t nRows, int32_t nCols, int32_t nColsAligned,
                                int32_t rowsPerTile) {
        mRows = nRows;
        mCols = nCols;
        mColsAligned = nColsAligned;
        mRowsPerTile = rowsPerTile;
        mLogits.SetGlobalBuffer((__gm__ float*)logits);
        mProbs.SetGlobalBuffer((__gm__ float*)probs);
        mPipe.InitBuffer(mInQue, 2, rowsPerTile * nColsAligned * sizeof(float));
        mPipe.InitBuffer(mOutQue, 2, rowsPerTile * nColsAligned * sizeof(float));
        mPipe.InitBuffer(mWorkBuf, nColsAligned * sizeof(float));
        mPipe.InitBuffer(mScalarBuf, 32);
    }

    __aicore__ inline void Process() {
        int32_t nTiles = (mRows + mRowsPerTile - 1) / mRowsPerTile;
        for (int32_t tile = AscendC::GetBlockIdx(); tile < nTiles; tile += AscendC::GetBlockNum()) {
            int32_t firstRow = tile * mRowsPerTile;
            int32_t rows = mRows - firstRow < mRowsPerTile ? mRows - firstRow : mRowsPerTile;
            CopyIn(firstRow, rows);
            Compute(rows);
            CopyOut(firstRow, rows);
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t firstRow, int32_t rows) {
        LocalTensor<float> in = mInQue.AllocTensor<float>();
        AscendC::DataCopyExtParams params{(uint16_t)rows, (uint32_t)(mCols * sizeof(float)), 0, 0, 0};
        AscendC::DataCopyPadExtParams<float> pad{true, 0, (uint8_t)(mColsAligned - mCols), 0.0f};
        AscendC::DataCopyPad(in, mLogits[firstRow * mCols], params, pad);
        mInQue.EnQue(in);
    }

    __aicore__ inline void SoftmaxRow(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t count) {
        LocalTensor<float> work = mWorkBuf.Get<float>();
        LocalTensor<float> scalar = mScalarBuf.Get<float>();
        AscendC::ReduceMax(scalar, src, work, count);
        float rowMax = scalar.GetValue(0);
        AscendC::Adds(dst, src, -rowMax, count);
        AscendC::Exp(dst, dst, count);
        AscendC::ReduceSum(scalar, dst, work, count);
        float rowSum = scalar.GetValue(0);
        AscendC::Muls(dst, dst, 1.0f / rowSum, count);
    }

    __aicore__ inline void Compute(int32_t rows) {
        LocalTensor<float> in = mInQue.DeQue<float>();
        LocalTensor<float> out = mOutQue.AllocTensor<float>();
        for (int32_t r = 0; r < rows; r++) {
            SoftmaxRow(out[r * mColsAligned], in[r * mColsAligned], mCols);
        }
        mOutQue.EnQue(out);
        mInQue.FreeTensor(in);
    }

    __aicore__ inline void CopyOut(int64_t firstRow, int32_t rows) {
        LocalTensor<float> out = mOutQue.DeQue<float>();
        AscendC::DataCopyExtParams params{(uint16_t)rows, (uint32_t)(mCols * sizeof(float)), 0, 0, 0};
        AscendC::DataCopyPad(mProbs[firstRow * mCols], out, params);
        mOutQue.FreeTensor(out);
    }

    AscendC::TPipe mPipe;
    AscendC::TQue<TPosition::VECIN, 1> mInQue;
    AscendC::TQue<TPosition::VECOUT, 1> mOutQue;
    AscendC::TBuf<TPosition::VECCALC> mWorkBuf;
    AscendC::TBuf<TPosition::VECCALC> mScalarBuf;
    GlobalTensor<float> mLogits;
    GlobalTensor<float> mProbs;
    int32_t mRows;
    int32_t mCols;
    int32_t mColsAligned;
    int32_t mRowsPerTile;
};

extern "C" __global__ __aicore__ void row_softmax(GM_ADDR logits, GM_ADDR probs, int32_t nRows, int32_t nCols,
                                                  int32_t nColsAligned, int32_t rowsPerTile) {
    RowSoftmaxKernel kernel;
    kernel.Init(logits, probs, nRows, nCols, nColsAligned, rowsPerTile);
    kernel.Process();
}
