// c = a @ b in float16, on the basic API and through the Matmul object. Sides are multiples of 256.
#define ASCENDC_CUBE_ONLY
#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

constexpr uint32_t kRows = 128, kColumns = 256, kStep = 64, kSide = 16;

class BlockProduct {
public:
    __aicore__ inline BlockProduct(GM_ADDR a, GM_ADDR b, GM_ADDR c, uint32_t n, uint32_t k) : n_(n), k_(k) {
        a_.SetGlobalBuffer((__gm__ half*)a);
        b_.SetGlobalBuffer((__gm__ half*)b);
        c_.SetGlobalBuffer((__gm__ half*)c);
        pipe_.InitBuffer(a1_, 2, kRows * kStep * sizeof(half));
        pipe_.InitBuffer(b1_, 2, kStep * kColumns * sizeof(half));
        pipe_.InitBuffer(a2_, 2, kRows * kStep * sizeof(half));
        pipe_.InitBuffer(b2_, 2, kStep * kColumns * sizeof(half));
        pipe_.InitBuffer(sums_, 1, kRows * kColumns * sizeof(float));
    }

    __aicore__ inline void Make(uint64_t row, uint64_t column) {
        LocalTensor<float> sum = sums_.AllocTensor<float>();
        for (uint64_t done = 0; done < k_; done += kStep) {
            Fetch(row * k_ + done, done * n_ + column);
            Split();
            LocalTensor<half> left = a2_.DeQue<half>(), right = b2_.DeQue<half>();
            Mmad(sum, left, right, MmadParams(kRows, kColumns, kStep, 0, false, done == 0));
            a2_.FreeTensor(left);
            b2_.FreeTensor(right);
        }
        sums_.EnQue(sum);
        sum = sums_.DeQue<float>();
        FixpipeParamsV220 store(kColumns, kRows, kRows, n_, false);
        store.quantPre = QuantMode_t::F322F16;
        Fixpipe(c_[row * n_ + column], sum, store);
        sums_.FreeTensor(sum);
    }

private:
    __aicore__ inline void Fetch(uint64_t in_a, uint64_t in_b) {
        LocalTensor<half> a = a1_.AllocTensor<half>(), b = b1_.AllocTensor<half>();
        DataCopy(a, a_[in_a], Nd2NzParams(1, kRows, kStep, 0, k_, kRows, 1, 0));
        DataCopy(b, b_[in_b], Nd2NzParams(1, kStep, kColumns, 0, n_, kStep, 1, 0));
        a1_.EnQue(a);
        b1_.EnQue(b);
    }

    __aicore__ inline void Split() {
        LocalTensor<half> a = a1_.DeQue<half>(), b = b1_.DeQue<half>();
        LocalTensor<half> left = a2_.AllocTensor<half>(), right = b2_.AllocTensor<half>();
        for (uint32_t band = 0; band < kRows / kSide; ++band)
            LoadData(left[band * kSide * kStep], a,
                     LoadData2DParams(band, kStep / kSide, kRows / kSide, 0, 0, false, 0));
        for (uint32_t band = 0; band < kStep / kSide; ++band) {
            LoadData(right[band * kSide * kColumns], b,
                     LoadData2DParams(band, kColumns / kSide, kStep / kSide, 0, 0, true, 0));
        }
        a2_.EnQue(left);
        b2_.EnQue(right);
        a1_.FreeTensor(a);
        b1_.FreeTensor(b);
    }

    TPipe pipe_;
    TQue<TPosition::A1, 1> a1_;
    TQue<TPosition::B1, 1> b1_;
    TQue<TPosition::A2, 1> a2_;
    TQue<TPosition::B2, 1> b2_;
    TQue<TPosition::CO1, 1> sums_;
    GlobalTensor<half> a_, b_, c_;
    uint32_t n_, k_;
};

extern "C" __global__ __aicore__ void basic_product(GM_ADDR a, GM_ADDR b, GM_ADDR c, uint32_t m, uint32_t n,
                                                    uint32_t k) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    BlockProduct product(a, b, c, n, k);
    const uint32_t across = n / kColumns;
    for (uint32_t block = GetBlockIdx(); block < m / kRows * across; block += GetBlockNum())
        product.Make(block / across * kRows, block % across * kColumns);
}

extern "C" __global__ __aicore__ void object_product(GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR plan) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    TCubeTiling tiling;
    for (uint32_t word = 0; word < sizeof(tiling) / sizeof(int32_t); ++word)
        reinterpret_cast<int32_t*>(&tiling)[word] = reinterpret_cast<__gm__ int32_t*>(plan)[word];
    using Halves = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    TPipe pipe;
    Matmul<Halves, Halves, Halves> product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &tiling);

    const int64_t across = tiling.N / tiling.singleCoreN;
    const int64_t row = GetBlockIdx() / across * tiling.singleCoreM,
                  column = GetBlockIdx() % across * tiling.singleCoreN;
    GlobalTensor<half> left, right, result;
    left.SetGlobalBuffer((__gm__ half*)a + row * tiling.Ka);
    right.SetGlobalBuffer((__gm__ half*)b + column);
    result.SetGlobalBuffer((__gm__ half*)c + row * tiling.N + column);
    product.SetTensorA(left);
    product.SetTensorB(right);
    product.IterateAll(result);
    product.End();
}
