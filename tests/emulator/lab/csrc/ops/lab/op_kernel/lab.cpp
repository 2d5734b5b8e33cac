#include "kernel_operator.h"

using namespace AscendC;

// The tests replace the capitalised placeholders.
TOP;

extern "C" __global__ __aicore__ void lab(GM_ADDR first, GM_ADDR second, GM_ADDR result) {
    using A = FIRST_TYPE;
    using B = SECOND_TYPE;
    using Y = RESULT_TYPE;
    GlobalTensor<A> aGm;
    GlobalTensor<B> bGm;
    GlobalTensor<Y> yGm;
    aGm.SetGlobalBuffer((__gm__ A*)first);
    bGm.SetGlobalBuffer((__gm__ B*)second);
    yGm.SetGlobalBuffer((__gm__ Y*)result);
    TPipe pipe;
    BODY
}
