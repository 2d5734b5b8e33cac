// Matmul: on a cube core
// The object that runs on the core that calls it. On a vector core its calls do nothing.
#pragma once

#include "calls.h"

namespace ascend_emu {

class CubeDriver {
public:
    explicit CubeDriver(const MatmulForm& form) : product(form, way_to_issue(), false) {}

    void init(const TCubeTiling* tiling) { product.plan.init(tiling); }
    void set_pitches(const MatmulPitches& pitches) { product.plan.pitches = pitches; }
    void set_extent(const MatmulExtent& extent) {
        const MatmulConfig& config = product.plan.form->config();
        const MatmulExtent changed = extent.over(product.plan.extent);
        if (kOnCube && config.singleCoreM && !config.enableSetTail && !(changed == product.plan.extent))
            misused_matmul("SetTail", "the shape is fixed at compile time, since enableSetTail is off");
        product.plan.extent = changed;
    }
    void set_a(const MatmulTensor& a) { set(product.a, a); }
    void set_b(const MatmulTensor& b) { set(product.b, b); }
    void set_bias(const MatmulTensor& bias) {
        if (bias.is_set()) return set(product.bias, bias);
        product.bias = {};
    }
    void set_sparse_index(const MatmulTensor& index) { product.sparse_index = index; }
    void set_scales(const MatmulScales& scales) { product.scales = scales; }
    void set_hf32(bool on, bool ties_away) {
        AscendC::SetHF32Mode(on);
        AscendC::SetHF32TransMode(ties_away);
    }
    void set_callback_word(int which, uint64_t word) { product.callback_words[which] = word; }
    void end() {}

    bool iterate(bool accumulates, const Operand& own_sum = {}) {
        const bool has_piece = product.multiply_next("Iterate", accumulates, own_sum);
        if (kOnCube && has_piece && !product.plan.makes_single_pieces())
            unsupported("Iterate of a Matmul whose method makes several pieces at a time");
        if (kOnCube && has_piece && own_sum.type != Type::None && !product.plan.has_known_order())
            unsupported("pieces of a Matmul in L0C whose order its static tiling decides");
        return has_piece;
    }

    static const MatmulOutput& reachable(const MatmulOutput& output) {
        if (kOnCube && output.place.space != Space::GM && output.place.space != Space::L1)
            unsupported("a Matmul on a cube core that stores its result in a local memory other than L1");
        return output;
    }

    MatmulProduct product;

private:
    // The vector core's side must not name this function, by which the build knows a client.
    static MatmulProduct::Issue way_to_issue() {
        if constexpr (kOnCube) return issue_cube_work;
        return nullptr;
    }

    void set(MatmulTensor& operand, const MatmulTensor& tensor) {
        if (kOnCube && tensor.place.space == Space::UB) unsupported("a Matmul on a cube core with an operand in UB");
        operand = tensor;
        product.restart();
    }
};

}  // namespace ascend_emu

namespace AscendC {

template <class A, class B, class C, class Bias = C, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, ASCEND_EMU_POLICY_PARAMETER = Impl::Detail::MatmulPolicy>
class MatmulImpl : public ascend_emu::MatmulCalls<ascend_emu::CubeDriver, A, B, C, Bias, config, Callbacks, Policy> {
    using Result = typename C::T;

public:
    template <bool sync = true>
    bool Iterate(bool enPartialSum = false) {
        return this->driver_.iterate(enPartialSum);
    }
    template <bool sync = true, typename T>
    bool Iterate(bool enPartialSum, const LocalTensor<T>& sum) {
        return this->driver_.iterate(enPartialSum, PhyPosIsL0C(C::pos) ? sum.operand() : ascend_emu::Operand{});
    }

    template <bool sync = true>
    void GetTensorC(const GlobalTensor<Result>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        product().store("GetTensorC", this->output_to(c, enAtomic, enSequentialWrite));
    }
    template <bool sync = true>
    void GetTensorC(const LocalTensor<Result>& c, uint8_t = 0, bool enSequentialWrite = false) {
        if (!PhyPosIsL0C(C::pos)) product().store("GetTensorC", local(c, enSequentialWrite));
    }

    // On a cube core it takes no notice of enSequentialWrite, and has nothing to wait for.
    template <bool sync = true>
    void IterateAll(const GlobalTensor<Result>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false, bool = false,
                    bool = false) {
        const bool obeys = this->kForm.walk == ascend_emu::MatmulWalk::ThreeByThree;
        product().run("IterateAll", this->output_to(c, enAtomic, obeys && enSequentialWrite));
    }
    template <bool sync = true>
    void IterateAll(const LocalTensor<Result>& c, uint8_t = 0) {
        if (!PhyPosIsL0C(C::pos)) return product().run("IterateAll", local(c, false));
        for (uint32_t offset = 0, number = 0; Iterate(false, c[offset]); ++number) {
            const ascend_emu::MatmulPiece piece = product().plan.piece(number);
            offset += AlignUp(piece.rows, BLOCK_CUBE) * AlignUp(piece.columns, BLOCK_CUBE);
        }
    }

    void SetBatchNum(int32_t batchA, int32_t batchB) { of_a_ = batchA, of_b_ = batchB; }
    void IterateBatch(const GlobalTensor<Result>& c, bool enPartialSum, uint8_t enAtomic, bool enSequentialWrite,
                      uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0) {
        if (!ascend_emu::kOnCube) return;
        const uint32_t planned = product().plan.tiling.BatchNum;
        run_batch(product(), "IterateBatch",
                  {of_a_ ? of_a_ : planned, of_b_ ? of_b_ : planned, strideA, strideB, enPartialSum},
                  this->output_to(c, enAtomic, enSequentialWrite));
    }

    void SetSubBlockIdx(uint8_t index) { lane_ = index; }
    uint8_t GetSubBlockIdx() { return lane_; }
    // Only a client needs a workspace.
    template <class T>
    void SetWorkspace(const T*, int) {}
    template <class T>
    void SetWorkspace(const GlobalTensor<T>&) {}

    void ascend_emu_register(const TCubeTiling* tiling, uint16_t) { this->Init(tiling); }

private:
    ascend_emu::MatmulProduct& product() { return this->driver_.product; }
    ascend_emu::MatmulOutput local(const LocalTensor<Result>& c, bool is_sequential) {
        return ascend_emu::CubeDriver::reachable(this->output_to(c, 0, is_sequential));
    }

    uint32_t of_a_ = 0, of_b_ = 0;
    uint8_t lane_ = 0;
};

}  // namespace AscendC
