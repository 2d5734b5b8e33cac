#include "kernel_operator.h"

namespace {

struct CacheShape {
    uint32_t num_heads;
    uint32_t head_dim;
    uint32_t page_size;
};

template <typename scalar_t>
class CacheWriter {
public:
    __aicore__ inline void init(AscendC::TPipe* pipe, GM_ADDR key, GM_ADDR slots, GM_ADDR cache, CacheShape shape,
                                uint32_t heads_per_step, uint32_t stage_bytes) {
        shape_ = shape;
        heads_per_step_ = heads_per_step;
        key_.SetGlobalBuffer(reinterpret_cast<__gm__ scalar_t*>(key));
        slots_.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(slots));
        cache_.SetGlobalBuffer(reinterpret_cast<__gm__ scalar_t*>(cache));
        pipe->InitBuffer(stage_, 2, stage_bytes);
    }

    __aicore__ inline void write_token(int64_t token) {
        int64_t slot = slots_.GetValue(token);
        if (slot < 0) {
            return;
        }
        int64_t page = slot / shape_.page_size;
        int64_t line = slot % shape_.page_size;
        for (uint32_t head = 0; head < shape_.num_heads; head += heads_per_step_) {
            uint32_t left = shape_.num_heads - head;
            uint16_t heads = left < heads_per_step_ ? left : heads_per_step_;
            int64_t src = (token * shape_.num_heads + head) * shape_.head_dim;
            int64_t dst = ((page * shape_.num_heads + head) * shape_.page_size + line) * shape_.head_dim;
            gather_heads(src, heads);
            scatter_heads(dst, heads);
        }
    }

private:
    __aicore__ inline void gather_heads(int64_t src, uint16_t heads) {
        AscendC::LocalTensor<scalar_t> staged = stage_.template AllocTensor<scalar_t>();
        AscendC::DataCopyExtParams in_params{heads, static_cast<uint32_t>(shape_.head_dim * sizeof(scalar_t)), 0, 0, 0};
        AscendC::DataCopyPadExtParams<scalar_t> pad_params{false, 0, 0, 0};
        AscendC::DataCopyPad(staged, key_[src], in_params, pad_params);
        stage_.EnQue(staged);
    }

    __aicore__ inline void scatter_heads(int64_t dst, uint16_t heads) {
        AscendC::LocalTensor<scalar_t> staged = stage_.template DeQue<scalar_t>();
        uint32_t head_bytes = shape_.head_dim * sizeof(scalar_t);
        AscendC::DataCopyExtParams out_params;
        out_params.blockCount = heads;
        out_params.blockLen = head_bytes;
        out_params.srcStride = 0;
        out_params.dstStride = (shape_.page_size - 1) * head_bytes;
        out_params.rsv = 0;
        AscendC::DataCopyPad(cache_[dst], staged, out_params);
        stage_.FreeTensor(staged);
    }

    AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1> stage_;
    AscendC::GlobalTensor<scalar_t> key_;
    AscendC::GlobalTensor<int64_t> slots_;
    AscendC::GlobalTensor<scalar_t> cache_;
    CacheShape shape_;
    uint32_t heads_per_step_;
};

}  // namespace

extern "C" __global__ __aicore__ void paged_cache_write(GM_ADDR key, GM_ADDR slots, GM_ADDR cache, uint32_t num_tokens,
                                                        uint32_t num_heads, uint32_t head_dim, uint32_t page_size,
                                                        uint32_t heads_per_step, uint32_t stage_bytes) {
    AscendC::TPipe pipe;
    CacheWriter<half> writer;
    writer.init(&pipe, key, slots, cache, {num_heads, head_dim, page_size}, heads_per_step, stage_bytes);

    int64_t rank = AscendC::GetBlockIdx();
    int64_t world = AscendC::GetBlockNum();
    int64_t first = rank * num_tokens / world;
    int64_t last = (rank + 1) * num_tokens / world;
    for (int64_t token = first; token < last; ++token) {
        writer.write_token(token);
    }
}
