// scale[r] = max(|x[r, :]|) / 127, q[r, :] = round(x[r, :] / scale[r])
#include "kernel_operator.h"

namespace ac = AscendC;

constexpr float INT8_LIMIT = 127.0f;
// Keeps the division defined for a row of zeros.
constexpr float MIN_PEAK = 1e-12f;

template <typename T>
class RowQuantizer {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR q, GM_ADDR scale, uint32_t numRow, uint32_t numCol,
                                uint32_t rowFactor) {
        uint64_t rowStart = ac::GetBlockIdx() * rowFactor;
        rowWork = numRow - rowStart < rowFactor ? numRow - rowStart : rowFactor;
        colNum = numCol;
        xGlobal.SetGlobalBuffer((__gm__ T*)x + rowStart * numCol);
        qGlobal.SetGlobalBuffer((__gm__ int8_t*)q + rowStart * numCol);
        scaleGlobal.SetGlobalBuffer((__gm__ float*)scale + rowStart);
        pipe.InitBuffer(xQue, 2, numCol * sizeof(T));
        pipe.InitBuffer(qQue, 2, numCol * sizeof(int8_t));
        pipe.InitBuffer(scaleQue, 1, rowFactor * sizeof(float));
        pipe.InitBuffer(halfBuf, numCol * sizeof(half));
        pipe.InitBuffer(rowBuf, numCol * sizeof(float));
        pipe.InitBuffer(absBuf, numCol * sizeof(float));
        pipe.InitBuffer(reduceBuf, numCol * sizeof(float));
    }

    __aicore__ inline void Process() {
        ac::LocalTensor<float> scaleLocal = scaleQue.AllocTensor<float>();
        for (uint64_t r = 0; r < rowWork; r++) {
            LoadRow(r);
            float scale = RowScale();
            scaleLocal.SetValue(r, scale);
            Quantize(scale);
            StoreRow(r);
        }
        scaleQue.EnQue(scaleLocal);
        scaleLocal = scaleQue.DeQue<float>();
        ac::DataCopyPad(scaleGlobal, scaleLocal, Bytes(rowWork * sizeof(float)));
        scaleQue.FreeTensor(scaleLocal);
    }

private:
    __aicore__ inline ac::DataCopyExtParams Bytes(uint32_t size) { return {1, size, 0, 0, 0}; }

    __aicore__ inline void LoadRow(uint64_t r) {
        ac::LocalTensor<T> xLocal = xQue.AllocTensor<T>();
        ac::DataCopyPad(xLocal, xGlobal[r * colNum], Bytes(colNum * sizeof(T)),
                        ac::DataCopyPadExtParams<T>{false, 0, 0, 0});
        xQue.EnQue(xLocal);
        xLocal = xQue.DeQue<T>();
        ac::Cast(rowBuf.Get<float>(), xLocal, ac::RoundMode::CAST_NONE, colNum);
        xQue.FreeTensor(xLocal);
    }

    __aicore__ inline float RowScale() {
        ac::LocalTensor<float> row = rowBuf.Get<float>();
        ac::LocalTensor<float> magnitude = absBuf.Get<float>();
        ac::LocalTensor<float> work = reduceBuf.Get<float>();
        ac::Abs(magnitude, row, colNum);
        ac::ReduceMax(magnitude, magnitude, work, colNum);
        float peak = magnitude.GetValue(0);
        return (peak > MIN_PEAK ? peak : MIN_PEAK) / INT8_LIMIT;
    }

    __aicore__ inline void Quantize(float scale) {
        ac::LocalTensor<float> row = rowBuf.Get<float>();
        ac::LocalTensor<float> divisor = absBuf.Get<float>();
        ac::LocalTensor<half> narrow = halfBuf.Get<half>();
        ac::LocalTensor<int8_t> qLocal = qQue.AllocTensor<int8_t>();
        ac::Duplicate(divisor, scale, colNum);
        ac::Div(row, row, divisor, colNum);
        // There is no cast from float to int8, and whole numbers pass through half unchanged.
        ac::Cast(divisor, row, ac::RoundMode::CAST_RINT, colNum);
        ac::Cast(narrow, divisor, ac::RoundMode::CAST_NONE, colNum);
        ac::Cast(qLocal, narrow, ac::RoundMode::CAST_RINT, colNum);
        qQue.EnQue(qLocal);
    }

    __aicore__ inline void StoreRow(uint64_t r) {
        ac::LocalTensor<int8_t> qLocal = qQue.DeQue<int8_t>();
        ac::DataCopyPad(qGlobal[r * colNum], qLocal, Bytes(colNum));
        qQue.FreeTensor(qLocal);
    }

    ac::TPipe pipe;
    ac::TQue<ac::TPosition::VECIN, 2> xQue;
    ac::TQue<ac::TPosition::VECOUT, 2> qQue;
    ac::TQue<ac::TPosition::VECOUT, 1> scaleQue;
    ac::TBuf<ac::TPosition::VECCALC> halfBuf, rowBuf, absBuf, reduceBuf;
    ac::GlobalTensor<T> xGlobal;
    ac::GlobalTensor<int8_t> qGlobal;
    ac::GlobalTensor<float> scaleGlobal;
    uint32_t rowWork;
    uint32_t colNum;
};

extern "C" __global__ __aicore__ void quantize_rows(GM_ADDR x, GM_ADDR q, GM_ADDR scale, uint32_t numRow,
                                                    uint32_t numCol, uint32_t rowFactor) {
    RowQuantizer<half> quantizer;
    quantizer.Init(x, q, scale, numRow, numCol, rowFactor);
    quantizer.Process();
}
