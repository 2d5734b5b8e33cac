// Doubles a tensor. Its buffer is handed back only once, so a third block waits for ever.
#include <cstdint>

extern "C" __aicore__ void kernel_entry(__gm__ int64_t* words) {
    __gm__ float* const from = *reinterpret_cast<__gm__ float* __gm__*>(words[0]);
    __gm__ float* const to = *reinterpret_cast<__gm__ float* __gm__*>(words[1]);
    __ubuf__ float* const buffer = (__ubuf__ float*)0;
    const int64_t length = words[2], block = words[3];
    for (int64_t start = 0; start < length; start += block) {
        const uint32_t bytes = (length - start < block ? length - start : block) * sizeof(float);
        if (start > 0) wait_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
        copy_gm_to_ubuf_align_b32(buffer, from + start, 0, 1, bytes, 0, 0, 0, 0);
        pipe_barrier(PIPE_ALL);
        vmuls(buffer, buffer, 2.0f, (bytes + 255) / 256, 1, 1, 8, 8);
        pipe_barrier(PIPE_ALL);
        copy_ubuf_to_gm_align_b32(to + start, buffer, 0, 1, bytes, 0, 0, 0, 0);
        if (start == 0 && length > block) set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
    }
}
