// The calls that set up a Matmul object. They are the same on a cube core and for a client, but for their driver.
#pragma once

#include "batches.h"

namespace ascend_emu {

#define ASCEND_EMU_POLICY_PARAMETER     \
    template <const auto&, typename...> \
    class Policy

template <typename T>
MatmulTensor tensor_for_matmul(const AscendC::GlobalTensor<T>& tensor, bool is_transposed = false) {
    return {tensor.operand(), is_transposed};
}
template <typename T>
MatmulTensor tensor_for_matmul(const AscendC::LocalTensor<T>& tensor, bool is_transposed = false) {
    return {tensor.operand(), is_transposed, tensor.GetLength()};
}

template <class Driver, class A, class B, class C, class Bias, const auto& config, class Callbacks,
          ASCEND_EMU_POLICY_PARAMETER>
class MatmulCalls {
    template <typename T>
    using Global = AscendC::GlobalTensor<T>;
    template <typename T>
    using Local = AscendC::LocalTensor<T>;

public:
    using AType = A;
    using BType = B;
    using CType = C;
    using BiasType = Bias;
    using CallBack = Callbacks;

    void Init(const TCubeTiling* tiling, AscendC::TPipe* = nullptr) { driver_.init(tiling); }
    void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
    void SetOrgShape(int m, int n, int ka, int kb, int kc = 0) { driver_.set_pitches({m, n, ka, kb, kc}); }
    void SetSingleShape(int m, int n, int k) { SetTail(m, n, k); }
    void SetTail(int m = -1, int n = -1, int k = -1) { driver_.set_extent({m, n, k}); }

    void SetTensorA(const Global<typename A::T>& a, bool transpose = false) { set_a(tensor_for_matmul(a, transpose)); }
    void SetTensorA(const Local<typename A::T>& a, bool transpose = false) { set_a(tensor_for_matmul(a, transpose)); }
    void SetTensorA(typename A::T) { unsupported("a Matmul with a scalar for A"); }
    void SetTensorB(const Global<typename B::T>& b, bool transpose = false) { set_b(tensor_for_matmul(b, transpose)); }
    void SetTensorB(const Local<typename B::T>& b, bool transpose = false) { set_b(tensor_for_matmul(b, transpose)); }
    void SetTensorB(typename B::T) { unsupported("a Matmul with a scalar for B"); }
    void SetSparseIndex(const Global<uint8_t>& index) { driver_.set_sparse_index(tensor_for_matmul(index)); }

    void SetBias(const Global<typename Bias::T>& bias) { set_bias(tensor_for_matmul(bias)); }
    void SetBias(const Local<typename Bias::T>& bias) { set_bias(tensor_for_matmul(bias)); }
    void DisableBias() { driver_.set_bias({}); }
    void ClearBias() { DisableBias(); }

    void SetQuantScalar(uint64_t word) { driver_.set_scales({true, word}); }
    void SetQuantVector(const Global<uint64_t>& words) { driver_.set_scales({true, 0, tensor_for_matmul(words)}); }
    void SetQuantVector(const Local<uint64_t>& words) { driver_.set_scales({true, 0, tensor_for_matmul(words)}); }

    void SetHF32(bool on = false, int32_t tiesAway = 0) { driver_.set_hf32(on, tiesAway == 1); }
    void SetUserDefInfo(uint64_t word) { driver_.set_callback_word(0, word); }
    void SetSelfDefineData(uint64_t word) { driver_.set_callback_word(1, word); }
    // Only older chips need UB to change a layout.
    void SetLocalWorkspace(const Local<uint8_t>&) {}
    void End() { driver_.end(); }

protected:
    static constexpr MatmulForm kForm =
        matmul_form<A, B, C, config, Callbacks, Policy<config, MatmulCalls, A, B, C, Bias>>();

    template <typename Tensor>
    static MatmulOutput output_to(const Tensor& tensor, uint8_t atomic, bool is_sequential) {
        return {tensor_for_matmul(tensor), atomic, is_sequential};
    }

    Driver driver_{kForm};

private:
    static void check(const char* api, const MatmulTensor& tensor, const MatrixForm& form) {
        if (tensor.is_transposed && !form.may_transpose) {
            if (form.type == Type::F32) {
                broke_contract("matmul-transpose", api, "");
            } else {
                broke_contract("matmul-contract", api, "the matrix is transposed, but its MatmulType lacks ISTRANS");
            }
        }
        if ((tensor.place.space == Space::L1) != (form.space == Space::L1))
            misused_matmul(api, "only one of the tensor and its MatmulType has a position in L1");
    }
    void set_a(const MatmulTensor& a) {
        check("SetTensorA", a, kForm.a);
        driver_.set_a(a);
    }
    void set_b(const MatmulTensor& b) {
        check("SetTensorB", b, kForm.b);
        driver_.set_b(b);
    }
    void set_bias(const MatmulTensor& bias) {
        if (kForm.config().enableSetBias) driver_.set_bias(bias);
    }
};

}  // namespace ascend_emu
