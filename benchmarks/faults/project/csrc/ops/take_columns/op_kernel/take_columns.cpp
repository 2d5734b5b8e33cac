// out[r][j] = table[r][index[j]]
#include "kernel_operator.h"

namespace ac = AscendC;

struct take_plan {
    uint32_t n_rows;
    uint32_t n_cols;
    uint32_t n_picks;
    uint32_t row_stride;
    uint32_t rows_per_core;
    uint32_t rows_per_tile;
};

using in_queue = ac::TQue<ac::TPosition::VECIN, 1>;
using out_queue = ac::TQue<ac::TPosition::VECOUT, 1>;

__aicore__ inline uint32_t whole_blocks(uint32_t n) { return (n + 7) & ~7u; }

__aicore__ inline ac::LocalTensor<int32_t> load_byte_offsets(in_queue& queue, GM_ADDR index, uint32_t n_picks) {
    ac::GlobalTensor<int32_t> index_gm;
    index_gm.SetGlobalBuffer((__gm__ int32_t*)index, n_picks);
    auto raw = queue.AllocTensor<int32_t>();
    ac::DataCopyExtParams shape{1, n_picks * 4, 0, 0, 0};
    ac::DataCopyPad(raw, index_gm, shape, ac::DataCopyPadExtParams<int32_t>{false, 0, 0, 0});
    queue.EnQue(raw);
    auto offsets = queue.DeQue<int32_t>();
    ac::Muls(offsets, offsets, 4, n_picks);
    return offsets;
}

__aicore__ inline void load_rows(in_queue& queue, const ac::GlobalTensor<float>& from, uint32_t n,
                                 const take_plan& plan) {
    auto rows = queue.AllocTensor<float>();
    uint32_t row_bytes = plan.n_cols * 4;
    uint32_t gap_bytes = (plan.row_stride - plan.n_cols) * 4;
    ac::DataCopyExtParams shape{(uint16_t)n, row_bytes, gap_bytes, 0, 0};
    ac::DataCopyPad(rows, from, shape, ac::DataCopyPadExtParams<float>{false, 0, 0, 0});
    queue.EnQue(rows);
}

__aicore__ inline void store_rows(out_queue& queue, const ac::GlobalTensor<float>& to, uint32_t n, uint32_t n_picks) {
    auto picked = queue.DeQue<float>();
    ac::DataCopyExtParams shape{(uint16_t)n, n_picks * 4, 0, 0, 0};
    ac::DataCopyPad(to, picked, shape);
    queue.FreeTensor(picked);
}

extern "C" __global__ __aicore__ void take_columns(GM_ADDR table, GM_ADDR index, GM_ADDR out, uint32_t n_rows,
                                                   uint32_t n_cols, uint32_t n_picks, uint32_t row_stride,
                                                   uint32_t rows_per_core, uint32_t rows_per_tile) {
    const take_plan plan{n_rows, n_cols, n_picks, row_stride, rows_per_core, rows_per_tile};
    const uint32_t in_pitch = whole_blocks(plan.n_cols);
    const uint32_t out_pitch = whole_blocks(plan.n_picks);

    ac::TPipe pipe;
    in_queue index_q, rows_q;
    out_queue picked_q;
    pipe.InitBuffer(index_q, 1, out_pitch * 4);
    pipe.InitBuffer(rows_q, 2, plan.rows_per_tile * in_pitch * 4);
    pipe.InitBuffer(picked_q, 2, plan.rows_per_tile * out_pitch * 4);

    ac::GlobalTensor<float> table_gm, out_gm;
    table_gm.SetGlobalBuffer((__gm__ float*)table);
    out_gm.SetGlobalBuffer((__gm__ float*)out);
    auto offsets = load_byte_offsets(index_q, index, plan.n_picks);

    uint32_t row = ac::GetBlockIdx() * plan.rows_per_core;
    const uint32_t stop = min(row + plan.rows_per_core, plan.n_rows);
    while (row < stop) {
        const uint32_t n = min(plan.rows_per_tile, stop - row);
        load_rows(rows_q, table_gm[(uint64_t)row * plan.row_stride], n, plan);

        auto rows = rows_q.DeQue<float>();
        auto picked = picked_q.AllocTensor<float>();
        for (uint32_t r = 0; r < n; r++) {
            ac::Gather(picked[r * out_pitch], rows[r * in_pitch], offsets.ReinterpretCast<uint32_t>(), 0, plan.n_picks);
        }
        picked_q.EnQue(picked);
        rows_q.FreeTensor(rows);

        store_rows(picked_q, out_gm[(uint64_t)row * plan.n_picks], n, plan.n_picks);
        row += n;
    }
    index_q.FreeTensor(offsets);
}
