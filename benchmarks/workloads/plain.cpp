// The same loops over plain pointers, as the yardstick of benchmarks/scalar.py.
#define __aicore__
#include "csrc/ops/loops/op_kernel/loops.h"

namespace {

struct Plain {
    float* data;

    float GetValue(uint64_t index) const { return data[index]; }
    void SetValue(uint64_t index, float value) const { data[index] = value; }
};

}  // namespace

extern "C" void matrix_product(float* a, float* b, float* y, const int32_t* sizes) {
    MatrixProduct<Plain>{{a}, {b}, {y}, static_cast<uint32_t>(sizes[0])}.Process(0, 1);
}

extern "C" void convolution(float* image, float* weight, float* y, const int32_t* sizes) {
    Convolution<Plain>{{image}, {weight}, {y}, sizes[0], sizes[1], sizes[2]}.Process(0, 1);
}
