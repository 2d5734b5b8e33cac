// The loops that benchmarks/scalar.py times, written once for the emulator's tensors and for plain pointers.
#pragma once

#include <cstdint>

// y = a b, for square matrices. Each core takes whole rows.
template <typename Tensor>
struct MatrixProduct {
    Tensor a, b, y;
    uint32_t size;

    __aicore__ inline void Process(uint32_t core, uint32_t cores) {
        for (uint32_t row = core; row < size; row += cores) {
            for (uint32_t column = 0; column < size; ++column) {
                float sum = 0;
                for (uint32_t i = 0; i < size; ++i) sum += a.GetValue(row * size + i) * b.GetValue(i * size + column);
                y.SetValue(row * size + column, sum);
            }
        }
    }
};

// A convolution of a square image that keeps its size and its number of channels. Each core takes whole channels.
template <typename Tensor>
struct Convolution {
    Tensor image, weight, y;
    int32_t channels, size, taps;

    __aicore__ inline void Process(int32_t core, int32_t cores) {
        for (int32_t out = core; out < channels; out += cores) {
            for (int32_t row = 0; row < size; ++row) {
                for (int32_t column = 0; column < size; ++column)
                    y.SetValue((out * size + row) * size + column, At(out, row, column));
            }
        }
    }

    __aicore__ inline float At(int32_t out, int32_t row, int32_t column) {
        float sum = 0;
        for (int32_t in = 0; in < channels; ++in) {
            for (int32_t i = 0; i < taps; ++i) {
                const int32_t from_row = row + i - taps / 2;
                if (from_row < 0 || from_row >= size) continue;
                for (int32_t j = 0; j < taps; ++j) {
                    const int32_t from_column = column + j - taps / 2;
                    if (from_column < 0 || from_column >= size) continue;
                    sum += image.GetValue((in * size + from_row) * size + from_column) *
                           weight.GetValue(((out * channels + in) * taps + i) * taps + j);
                }
            }
        }
        return sum;
    }
};
