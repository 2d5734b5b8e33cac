// out[segment_ids[r], :] += data[r, :]
#include "kernel_operator.h"

using namespace AscendC;

const int32_t kSliceWidth = 512;

class SegmentAddOp {
public:
    __aicore__ inline SegmentAddOp() {}

    __aicore__ inline void Init(GM_ADDR data, GM_ADDR segment_ids, GM_ADDR out, int64_t num_rows, int64_t width,
                                int64_t num_segments, int64_t rows_per_core) {
        this->width = width;
        this->num_segments = num_segments;
        row_begin = GetBlockIdx() * rows_per_core;
        row_end = row_begin + rows_per_core;
        if (row_end > num_rows) {
            row_end = num_rows;
        }
        data_gm.SetGlobalBuffer((__gm__ float*)data, num_rows * width);
        ids_gm.SetGlobalBuffer((__gm__ int32_t*)segment_ids, num_rows);
        out_gm.SetGlobalBuffer((__gm__ float*)out, num_segments * width);
        pipe.InitBuffer(slice_que, 2, kSliceWidth * sizeof(float));
    }

    __aicore__ inline void Process() {
        for (int64_t row = row_begin; row < row_end; row++) {
            int64_t segment = ids_gm.GetValue(row);
            // Callers mark padding rows with an id out of range.
            if (segment < 0 || segment >= num_segments) {
                continue;
            }
            for (int64_t col = 0; col < width; col += kSliceWidth) {
                uint32_t bytes = (width - col < kSliceWidth ? width - col : kSliceWidth) * sizeof(float);
                CopyIn(row * width + col, bytes);
                AddOut(segment * width + col, bytes);
            }
        }
    }

private:
    __aicore__ inline void CopyIn(int64_t offset, uint32_t bytes) {
        LocalTensor<float> slice = slice_que.AllocTensor<float>();
        DataCopyPad(slice, data_gm[offset], DataCopyExtParams{1, bytes, 0, 0, 0},
                    DataCopyPadExtParams<float>{false, 0, 0, 0});
        slice_que.EnQue(slice);
    }

    __aicore__ inline void AddOut(int64_t offset, uint32_t bytes) {
        LocalTensor<float> slice = slice_que.DeQue<float>();
        SetAtomicAdd<float>();
        DataCopyPad(out_gm[offset], slice, DataCopyExtParams{1, bytes, 0, 0, 0});
        SetAtomicNone();
        slice_que.FreeTensor(slice);
    }

    TPipe pipe;
    TQueBind<QuePosition::VECIN, QuePosition::VECOUT, 2> slice_que;
    GlobalTensor<float> data_gm;
    GlobalTensor<int32_t> ids_gm;
    GlobalTensor<float> out_gm;
    int64_t width = 0;
    int64_t num_segments = 0;
    int64_t row_begin = 0;
    int64_t row_end = 0;
};

extern "C" __global__ __aicore__ void segment_add(GM_ADDR data, GM_ADDR segment_ids, GM_ADDR out, int64_t num_rows,
                                                  int64_t width, int64_t num_segments, int64_t rows_per_core) {
    SegmentAddOp op;
    op.Init(data, segment_ids, out, num_rows, width, num_segments, rows_per_core);
    op.Process();
}
