// y = relu(x @ w.T) for a w of 64 x 64. A cube core puts the product of each band of rows into a ring in GM, and its
// two vector cores each finish half of it.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t WIDTH = 64;  // of x, w and y
constexpr int32_t BAND = 32;   // rows
constexpr int32_t LANE_ROWS = BAND / 2;
constexpr int32_t SLOTS = 2;
constexpr int32_t SIDE = 16;  // of a fractal
constexpr uint16_t SLOT_IS_FULL = 0, SLOT_IS_FREE = 1;

class MatmulRelu {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR rings, int64_t m, int64_t block) {
        height = m;
        firstRow = block * BAND;
        xGm.SetGlobalBuffer((__gm__ half*)x);
        wGm.SetGlobalBuffer((__gm__ half*)w);
        yGm.SetGlobalBuffer((__gm__ float*)y);
        ringGm.SetGlobalBuffer((__gm__ float*)rings + block * SLOTS * BAND * WIDTH);
    }

    __aicore__ inline void Multiply() {
        LocalTensor<half> x(TPosition::A1, 0, BAND * WIDTH);
        LocalTensor<half> w(TPosition::B1, BAND * WIDTH * sizeof(half), WIDTH * WIDTH);
        LocalTensor<half> left(TPosition::A2, 0, BAND * WIDTH);
        LocalTensor<half> right(TPosition::B2, 0, WIDTH * WIDTH);
        LocalTensor<float> sum(TPosition::CO1, 0, BAND * WIDTH);
        DataCopy(w, wGm, Nd2NzParams(1, WIDTH, WIDTH, 0, WIDTH, WIDTH, 1, 0));
        Order<HardEvent::MTE2_MTE1>();
        LoadData(right, w, LoadData2DParams(0, WIDTH * WIDTH / (SIDE * SIDE), 1, 0, 0, false, 0));

        int32_t slot = 0;
        for (int64_t row = firstRow; row < height; row += GetBlockNum() * BAND) {
            int32_t rows = height - row < BAND ? height - row : BAND;
            DataCopy(x, xGm[row * WIDTH], Nd2NzParams(1, rows, WIDTH, 0, WIDTH, BAND, 1, 0));
            Order<HardEvent::MTE2_MTE1>();
            for (int32_t part = 0; part < BAND / SIDE; ++part) {
                LoadData(left[part * SIDE * WIDTH], x,
                         LoadData2DParams(part, WIDTH / SIDE, BAND / SIDE, 0, 0, false, 0));
            }
            Order<HardEvent::MTE1_MTE2>();
            Order<HardEvent::MTE1_M>();
            Mmad(sum, left, right, MmadParams(BAND, WIDTH, WIDTH, 0, false, true));
            Order<HardEvent::M_MTE1>();
            Order<HardEvent::M_FIX>();

            CrossCoreWaitFlag(SLOT_IS_FREE);
            Fixpipe(ringGm[slot * BAND * WIDTH], sum, FixpipeParamsV220(WIDTH, rows, BAND, WIDTH, false));
            CrossCoreSetFlag<2, PIPE_FIX>(SLOT_IS_FULL);
            Order<HardEvent::FIX_M>();
            slot = (slot + 1) % SLOTS;
        }
        for (int32_t each = 0; each < SLOTS; ++each) {
            CrossCoreWaitFlag(SLOT_IS_FREE);
        }
    }

    __aicore__ inline void Finish() {
        LocalTensor<float> part(TPosition::VECCALC, 0, LANE_ROWS * WIDTH);
        for (int32_t each = 0; each < SLOTS; ++each) {
            CrossCoreSetFlag<2, PIPE_MTE2>(SLOT_IS_FREE);
        }
        int32_t slot = 0;
        int32_t laneRow = GetSubBlockIdx() * LANE_ROWS;
        for (int64_t row = firstRow; row < height; row += GetBlockNum() * BAND) {
            int64_t rowsLeft = height - row - laneRow;
            int32_t count = (rowsLeft < LANE_ROWS ? rowsLeft : LANE_ROWS) * WIDTH;
            CrossCoreWaitFlag(SLOT_IS_FULL);
            CrossCoreSetFlag<2, PIPE_MTE2>(SLOT_IS_FREE);
            if (count > 0) {
                DataCopy(part, ringGm[(slot * BAND + laneRow) * WIDTH], count);
                Order<HardEvent::MTE2_V>();
                Relu(part, part, count);
                Order<HardEvent::V_MTE3>();
                DataCopy(yGm[(row + laneRow) * WIDTH], part, count);
                Order<HardEvent::MTE3_MTE2>();
            }
            slot = (slot + 1) % SLOTS;
        }
    }

private:
    template <HardEvent event>
    __aicore__ inline static void Order() {
        SetFlag<event>(EVENT_ID0);
        WaitFlag<event>(EVENT_ID0);
    }

    GlobalTensor<half> xGm, wGm;
    GlobalTensor<float> yGm, ringGm;
    int64_t height, firstRow;
};

extern "C" __global__ __aicore__ void matmul_relu(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR rings, int64_t m) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    InitSocState();
    MatmulRelu op;
    if ASCEND_IS_AIC {
        op.Init(x, w, y, rings, m, GetBlockIdx());
        op.Multiply();
    }
    if ASCEND_IS_AIV {
        op.Init(x, w, y, rings, m, GetBlockIdx() / 2);
        op.Finish();
    }
    PipeBarrier<PIPE_ALL>();
}
