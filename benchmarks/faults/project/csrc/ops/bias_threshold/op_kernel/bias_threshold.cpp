#include "kernel_operator.h"

namespace {
// A panel is one repeat wide, so each row of a tile is one repeat.
constexpr int PANEL_COLS = 64;
constexpr int TILE_ROWS = 128;
constexpr int BLOCK_COLS = 8;
constexpr int ROW_BLOCKS = PANEL_COLS / BLOCK_COLS;
}  // namespace

class BiasThreshold {
public:
    __aicore__ inline void Setup(GM_ADDR x, GM_ADDR bias, GM_ADDR y, int cols, float threshold, float fill) {
        Cols = cols;
        Threshold = threshold;
        Fill = fill;
        GmX.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
        GmBias.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(bias), cols);
        GmY.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
        Pipe.InitBuffer(QueX, 1, TILE_ROWS * PANEL_COLS * sizeof(float));
        Pipe.InitBuffer(QueBias, 1, PANEL_COLS * sizeof(float));
        Pipe.InitBuffer(QueY, 1, TILE_ROWS * PANEL_COLS * sizeof(float));
        Pipe.InitBuffer(BufKeep, TILE_ROWS * PANEL_COLS / 8);
    }

    __aicore__ inline void Run(int rows) {
        int panels = (Cols + PANEL_COLS - 1) / PANEL_COLS;
        int bands = (rows + TILE_ROWS - 1) / TILE_ROWS;
        for (int task = AscendC::GetBlockIdx(); task < bands * panels; task += AscendC::GetBlockNum()) {
            int row = task / panels * TILE_ROWS;
            int col = task % panels * PANEL_COLS;
            int height = rows - row < TILE_ROWS ? rows - row : TILE_ROWS;
            int width = Cols - col < PANEL_COLS ? Cols - col : PANEL_COLS;
            Fetch(row, col, height, width);
            Apply(height, width);
            Flush(row, col, height, width);
        }
    }

private:
    __aicore__ inline void Fetch(int64_t row, int col, int height, int width) {
        uint32_t rowBytes = width * sizeof(float);
        uint32_t gmGap = (Cols - width) * sizeof(float);
        uint32_t ubGap = (PANEL_COLS - width) / BLOCK_COLS;
        AscendC::DataCopyPadExtParams<float> pad{false, 0, 0, 0};
        auto x = QueX.AllocTensor<float>();
        AscendC::DataCopyExtParams tile{static_cast<uint16_t>(height), rowBytes, gmGap, ubGap, 0};
        AscendC::DataCopyPad(x, GmX[row * Cols + col], tile, pad);
        QueX.EnQue(x);
        auto bias = QueBias.AllocTensor<float>();
        AscendC::DataCopyExtParams line{1, rowBytes, 0, 0, 0};
        AscendC::DataCopyPad(bias, GmBias[col], line, pad);
        QueBias.EnQue(bias);
    }

    __aicore__ inline void Apply(int height, int width) {
        auto x = QueX.DeQue<float>();
        auto bias = QueBias.DeQue<float>();
        auto y = QueY.AllocTensor<float>();
        auto keep = BufKeep.Get<uint8_t>();
        int count = height * PANEL_COLS;
        if (width < PANEL_COLS) {
            AscendC::Duplicate(y, 0.0f, count);
        }
        AscendC::BinaryRepeatParams sameBias{1, 1, 1, ROW_BLOCKS, ROW_BLOCKS, 0};
        AscendC::Add(y, x, bias, static_cast<uint64_t>(width), static_cast<uint8_t>(height), sameBias);
        AscendC::CompareScalar(keep, y, Threshold, AscendC::CMPMODE::GT, count);
        AscendC::Select(y, keep, y, Fill, AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
        QueY.EnQue(y);
        QueX.FreeTensor(x);
        QueBias.FreeTensor(bias);
    }

    __aicore__ inline void Flush(int64_t row, int col, int height, int width) {
        uint32_t rowBytes = width * sizeof(float);
        uint32_t gmGap = (Cols - width) * sizeof(float);
        uint32_t ubGap = (PANEL_COLS - width) / BLOCK_COLS;
        auto y = QueY.DeQue<float>();
        AscendC::DataCopyExtParams tile{static_cast<uint16_t>(height), rowBytes, ubGap, gmGap, 0};
        AscendC::DataCopyPad(GmY[row * Cols + col], y, tile);
        QueY.FreeTensor(y);
    }

    AscendC::TPipe Pipe;
    AscendC::TQue<AscendC::TPosition::VECIN, 1> QueX, QueBias;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> QueY;
    AscendC::TBuf<AscendC::TPosition::VECCALC> BufKeep;
    AscendC::GlobalTensor<float> GmX, GmBias, GmY;
    int Cols;
    float Threshold, Fill;
};

extern "C" __global__ __aicore__ void bias_threshold(GM_ADDR x, GM_ADDR bias, GM_ADDR y, int32_t rows, int32_t cols,
                                                     float threshold, float fill) {
    BiasThreshold op;
    op.Setup(x, bias, y, cols, threshold, fill);
    op.Run(rows);
}
