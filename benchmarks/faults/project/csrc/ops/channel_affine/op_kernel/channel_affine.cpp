#include "kernel_operator.h"

using namespace AscendC;

static constexpr int64_t kLanes = 64;
static constexpr int64_t kMaxRepeat = 255;

struct affine_kernel {
    TPipe pipe;
    TQue<TPosition::VECIN, 1> q_coef;
    TQue<TPosition::VECIN, 1> q_x;
    TQue<TPosition::VECOUT, 1> q_y;
    GlobalTensor<float> g_x, g_scale, g_shift, g_y;
    LocalTensor<float> coef;
    int64_t channels;
    int64_t pitch;

    __aicore__ inline void load_coefficients() {
        LocalTensor<float> staged = q_coef.AllocTensor<float>();
        DataCopyExtParams one_row{1, uint32_t(channels * sizeof(float)), 0, 0, 0};
        DataCopyPad(staged, g_scale, one_row, {false, 0, 0, 0});
        DataCopyPad(staged[pitch], g_shift, one_row, {false, 0, 0, 0});
        q_coef.EnQue(staged);
        coef = q_coef.DeQue<float>();
    }

    __aicore__ inline void read_tile(int64_t pixel, int64_t rows) {
        LocalTensor<float> x = q_x.AllocTensor<float>();
        DataCopyExtParams rows_in{uint16_t(rows), uint32_t(channels * sizeof(float)), 0, 0, 0};
        DataCopyPad(x, g_x[pixel * channels], rows_in, {false, 0, 0, 0});
        q_x.EnQue(x);
    }

    // One repeat per pixel; a repeat stride of zero reuses the coefficients.
    __aicore__ inline void apply(int64_t rows) {
        LocalTensor<float> x = q_x.DeQue<float>();
        LocalTensor<float> y = q_y.AllocTensor<float>();
        const uint8_t row_blocks = pitch / 8;
        const BinaryRepeatParams strides(1, 1, 1, row_blocks, row_blocks, 0);
        for (int64_t c = 0; c < channels; c += kLanes) {
            const uint64_t lanes = channels - c < kLanes ? channels - c : kLanes;
            for (int64_t r = 0; r < rows; r += kMaxRepeat) {
                const uint8_t repeats = rows - r < kMaxRepeat ? rows - r : kMaxRepeat;
                const int64_t at = r * pitch + c;
                Mul(y[at], x[at], coef[c], lanes, repeats, strides);
                PipeBarrier<PIPE_V>();
                Add(y[at], y[at], coef[pitch + c], lanes, repeats, strides);
            }
        }
        q_y.EnQue(y);
        q_x.FreeTensor(x);
    }

    __aicore__ inline void write_tile(int64_t pixel, int64_t rows) {
        LocalTensor<float> y = q_y.DeQue<float>();
        DataCopyExtParams rows_out{uint16_t(rows), uint32_t(channels * sizeof(float)), 0, 0, 0};
        DataCopyPad(g_y[pixel * channels], y, rows_out);
        q_y.FreeTensor(y);
    }
};

extern "C" __global__ __aicore__ void channel_affine(GM_ADDR x, GM_ADDR scale, GM_ADDR shift, GM_ADDR y, int64_t pixels,
                                                     int64_t core_pixels, int64_t tile_pixels, int64_t channels,
                                                     int64_t pitch) {
    affine_kernel k;
    k.channels = channels;
    k.pitch = pitch;
    k.g_x.SetGlobalBuffer((__gm__ float*)x);
    k.g_scale.SetGlobalBuffer((__gm__ float*)scale);
    k.g_shift.SetGlobalBuffer((__gm__ float*)shift);
    k.g_y.SetGlobalBuffer((__gm__ float*)y);
    k.pipe.InitBuffer(k.q_coef, 1, 2 * pitch * sizeof(float));
    k.pipe.InitBuffer(k.q_x, 2, tile_pixels * pitch * sizeof(float));
    k.pipe.InitBuffer(k.q_y, 2, tile_pixels * pitch * sizeof(float));

    const int64_t begin = GetBlockIdx() * core_pixels;
    const int64_t end = begin + core_pixels < pixels ? begin + core_pixels : pixels;
    k.load_coefficients();
    for (int64_t pixel = begin; pixel < end; pixel += tile_pixels) {
        const int64_t rows = end - pixel < tile_pixels ? end - pixel : tile_pixels;
        k.read_tile(pixel, rows);
        k.apply(rows);
        k.write_tile(pixel, rows);
    }
    k.q_coef.FreeTensor(k.coef);
}
