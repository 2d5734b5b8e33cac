#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t BATCH_VALUES = 1024;

using InQueue = TQue<TPosition::VECIN, 1>;
using OutQueue = TQue<TPosition::VECOUT, 1>;

__aicore__ inline void fetch_values(InQueue& queue, const GlobalTensor<int32_t>& from, int32_t n) {
    LocalTensor<int32_t> batch = queue.AllocTensor<int32_t>();
    DataCopyExtParams cp{1, static_cast<uint32_t>(n * sizeof(int32_t)), 0, 0, 0};
    DataCopyPad(batch, from, cp, DataCopyPadExtParams<int32_t>{false, 0, 0, 0});
    queue.EnQue(batch);
}

__aicore__ inline void tally(InQueue& queue, LocalTensor<int32_t>& table, int32_t n, int32_t n_bins) {
    LocalTensor<int32_t> batch = queue.DeQue<int32_t>();
    for (int32_t i = 0; i < n; i++) {
        int32_t bin = batch.GetValue(i);
        if (bin >= 0 && bin < n_bins) {
            table.SetValue(bin, table.GetValue(bin) + 1);
        }
    }
    queue.FreeTensor(batch);
}

__aicore__ inline void publish(OutQueue& queue, GlobalTensor<int32_t>& counts, int32_t n_bins) {
    LocalTensor<int32_t> partial = queue.DeQue<int32_t>();
    DataCopyExtParams whole{1, static_cast<uint32_t>(n_bins * sizeof(int32_t)), 0, 0, 0};
    SetAtomicAdd<int32_t>();
    DataCopyPad(counts, partial, whole);
    SetAtomicNone();
    queue.FreeTensor(partial);
}

extern "C" __global__ __aicore__ void value_histogram(GM_ADDR values, GM_ADDR counts, int64_t n_values,
                                                      int64_t per_core, int32_t n_bins, uint32_t table_bytes) {
    GlobalTensor<int32_t> values_gm;
    GlobalTensor<int32_t> counts_gm;
    values_gm.SetGlobalBuffer((__gm__ int32_t*)values, n_values);
    counts_gm.SetGlobalBuffer((__gm__ int32_t*)counts, n_bins);

    TPipe pipe;
    OutQueue table_q;
    InQueue values_q;
    pipe.InitBuffer(table_q, 1, table_bytes);
    pipe.InitBuffer(values_q, 2, BATCH_VALUES * sizeof(int32_t));

    LocalTensor<int32_t> table = table_q.AllocTensor<int32_t>();
    Duplicate<int32_t>(table, 0, n_bins);

    int64_t cursor = GetBlockIdx() * per_core;
    int64_t remaining = n_values - cursor < per_core ? n_values - cursor : per_core;
    while (remaining > 0) {
        int32_t n = remaining < BATCH_VALUES ? remaining : BATCH_VALUES;
        fetch_values(values_q, values_gm[cursor], n);
        tally(values_q, table, n, n_bins);
        cursor += n;
        remaining -= n;
    }

    table_q.EnQue(table);
    publish(table_q, counts_gm, n_bins);
}
