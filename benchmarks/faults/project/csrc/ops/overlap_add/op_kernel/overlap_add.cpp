// signal[b, f * hop + i] += frames[b, f, i], the last step of an inverse STFT.
#include "kernel_operator.h"

using AscendC::DataCopyExtParams;
using AscendC::DataCopyPadExtParams;
using AscendC::GlobalTensor;
using AscendC::LocalTensor;
using AscendC::TPosition;

namespace audio {

struct Geometry {
    int64_t frames_per_clip;
    int64_t frame_size;
    int64_t hop;
    int64_t clip_size;
};

template <typename Sample, int64_t kPieceSize>
class OverlapAdder {
public:
    __aicore__ inline void Bind(GM_ADDR frames, GM_ADDR signal, const Geometry& geometry) {
        geometry_ = geometry;
        frames_.SetGlobalBuffer(reinterpret_cast<__gm__ Sample*>(frames));
        signal_.SetGlobalBuffer(reinterpret_cast<__gm__ Sample*>(signal));
        pipe_.InitBuffer(relay_, 2, kPieceSize * sizeof(Sample));
    }

    __aicore__ inline void AddFrames(int64_t first, int64_t count) {
        AscendC::SetAtomicAdd<Sample>();
        for (int64_t frame = first; frame < first + count; ++frame) {
            const int64_t clip = frame / geometry_.frames_per_clip;
            const int64_t position = clip * geometry_.clip_size + frame % geometry_.frames_per_clip * geometry_.hop;
            for (int64_t done = 0; done < geometry_.frame_size; done += kPieceSize) {
                const int64_t left = geometry_.frame_size - done;
                AddPiece(frame * geometry_.frame_size + done, position + done, left < kPieceSize ? left : kPieceSize);
            }
        }
        AscendC::SetAtomicNone();
    }

private:
    __aicore__ inline void AddPiece(int64_t from, int64_t to, int64_t size) {
        const DataCopyExtParams extent{1, static_cast<uint32_t>(size * sizeof(Sample)), 0, 0, 0};
        LocalTensor<Sample> incoming = relay_.template AllocTensor<Sample>();
        AscendC::DataCopyPad(incoming, frames_[from], extent, DataCopyPadExtParams<Sample>{false, 0, 0, 0});
        relay_.EnQue(incoming);
        LocalTensor<Sample> piece = relay_.template DeQue<Sample>();
        AscendC::DataCopyPad(signal_[to], piece, extent);
        relay_.FreeTensor(piece);
    }

    AscendC::TPipe pipe_;
    AscendC::TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> relay_;
    GlobalTensor<Sample> frames_;
    GlobalTensor<Sample> signal_;
    Geometry geometry_;
};

}  // namespace audio

extern "C" __global__ __aicore__ void overlap_add(GM_ADDR frames, GM_ADDR signal, int64_t frames_per_clip,
                                                  int64_t frame_size, int64_t hop, int64_t clip_size, int64_t share,
                                                  int64_t last_share) {
    const int64_t core = AscendC::GetBlockIdx();
    const bool is_last = core == AscendC::GetBlockNum() - 1;
    audio::OverlapAdder<float, 1024> adder;
    adder.Bind(frames, signal, {frames_per_clip, frame_size, hop, clip_size});
    adder.AddFrames(core * share, is_last ? last_share : share);
}
