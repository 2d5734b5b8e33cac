// out[i, :] = table[ids[i], :]
#include "kernel_operator.h"

using namespace AscendC;

#define CHUNK_LEN 1024

template <typename id_type>
struct lookup_ctx {
    GlobalTensor<half> table;
    GlobalTensor<id_type> ids;
    GlobalTensor<half> out;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> stage;
    uint32_t dim;
};

template <typename id_type>
__aicore__ inline void move_chunk(lookup_ctx<id_type>& ctx, uint64_t dst_pos, uint64_t src_pos, uint32_t len) {
    DataCopyExtParams span = {1, (uint32_t)(len * sizeof(half)), 0, 0, 0};
    DataCopyPadExtParams<half> no_pad = {false, 0, 0, 0};

    LocalTensor<half> chunk = ctx.stage.template AllocTensor<half>();
    DataCopyPad(chunk, ctx.table[src_pos], span, no_pad);
    ctx.stage.EnQue(chunk);

    chunk = ctx.stage.template DeQue<half>();
    DataCopyPad(ctx.out[dst_pos], chunk, span);
    ctx.stage.FreeTensor(chunk);
}

template <typename id_type>
__aicore__ inline void move_row(lookup_ctx<id_type>& ctx, uint64_t token) {
    uint64_t id = ctx.ids.GetValue(token);
    for (uint32_t done = 0; done < ctx.dim; done += CHUNK_LEN) {
        uint32_t len = ctx.dim - done < CHUNK_LEN ? ctx.dim - done : CHUNK_LEN;
        move_chunk(ctx, token * ctx.dim + done, id * ctx.dim + done, len);
    }
}

template <typename id_type>
__aicore__ inline void run_lookup(GM_ADDR table, GM_ADDR ids, GM_ADDR out, uint32_t dim, int32_t per_core,
                                  int32_t last_core) {
    TPipe pipe;
    lookup_ctx<id_type> ctx;
    ctx.table.SetGlobalBuffer((__gm__ half*)table);
    ctx.ids.SetGlobalBuffer((__gm__ id_type*)ids);
    ctx.out.SetGlobalBuffer((__gm__ half*)out);
    ctx.dim = dim;
    pipe.InitBuffer(ctx.stage, 2, CHUNK_LEN * sizeof(half));

    int64_t first = GetBlockIdx() * per_core;
    int32_t count = GetBlockIdx() == GetBlockNum() - 1 ? last_core : per_core;
    for (int32_t i = 0; i < count; i++) {
        move_row(ctx, first + i);
    }
}

extern "C" __global__ __aicore__ void embedding_lookup(GM_ADDR table, GM_ADDR ids, GM_ADDR out, uint32_t dim,
                                                       int32_t per_core, int32_t last_core, uint32_t id_bytes) {
    if (id_bytes == sizeof(int64_t)) {
        run_lookup<int64_t>(table, ids, out, dim, per_core, last_core);
    } else {
        run_lookup<int32_t>(table, ids, out, dim, per_core, last_core);
    }
}
