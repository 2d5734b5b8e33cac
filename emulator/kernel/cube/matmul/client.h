// Matmul: as a client
// The object that a vector core calls, and whose work its cube core does.
#pragma once

#include "client_driver.h"
#include "on_cube.h"

namespace ascend_emu {

// Both kinds of core run the kernel, and no messages pass. The cube core computes when its lanes have arrived.
template <class A, class B, class C, class Bias, const auto& config, class Callbacks, ASCEND_EMU_POLICY_PARAMETER>
class DualMasterMatmul : public MatmulCalls<CubeDriver, A, B, C, Bias, config, Callbacks, Policy> {
public:
    static constexpr bool ascend_emu_has_server = false;

    template <bool sync = true>
    void IterateAll(const AscendC::GlobalTensor<typename C::T>& c, uint8_t enAtomic = 0, bool = false,
                    bool waitIterateAll = false, bool = false) {
        if constexpr (kOnCube) {
            cross_core_wait(kArrivalFlag, "IterateAll");
            this->driver_.product.run("IterateAll", this->output_to(c, enAtomic, false));
            if (sync || waitIterateAll) cross_core_set(2, Pipe::FIX, number_);
        } else {
            cross_core_set(2, Pipe::MTE3, kArrivalFlag);
            if (sync) cross_core_wait(number_, "IterateAll");
        }
    }
    void WaitIterateAll() {
        if (!kOnCube) cross_core_wait(number_, "WaitIterateAll");
    }

    void ascend_emu_register(const TCubeTiling* tiling, uint16_t number) {
        number_ = number;
        this->Init(tiling);
    }

private:
    // The device uses this flag, and that of the object's number, out of the kernel's own.
    static constexpr uint16_t kArrivalFlag = 9;

    uint16_t number_ = 0;
};

// The cube core's side of a client's object takes every setting and does nothing with it.
struct IdleDriver {
    explicit IdleDriver(const MatmulForm&) {}
    void init(const TCubeTiling*) {}
    void set_pitches(const MatmulPitches&) {}
    void set_extent(const MatmulExtent&) {}
    void set_a(const MatmulTensor&) {}
    void set_b(const MatmulTensor&) {}
    void set_bias(const MatmulTensor&) {}
    void set_sparse_index(const MatmulTensor&) {}
    void set_scales(const MatmulScales&) {}
    void set_hf32(bool, bool) {}
    void set_callback_word(int, uint64_t) {}
    void end() {}
};

}  // namespace ascend_emu

namespace AscendC {

template <class A, class B, class C, class Bias = C, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, ASCEND_EMU_POLICY_PARAMETER = Impl::Detail::MatmulPolicy>
class MatmulClient : public ascend_emu::MatmulCalls<
                         std::conditional_t<ascend_emu::kOnCube, ascend_emu::IdleDriver, ascend_emu::ClientDriver>, A,
                         B, C, Bias, config, Callbacks, Policy> {
    using Result = typename C::T;
    static constexpr bool kActs = !ascend_emu::kOnCube;

public:
    static constexpr bool ascend_emu_has_server = true;

    template <class T>
    void SetWorkspace(const T* workspace, int) {
        if constexpr (kActs) this->driver_.set_workspace(workspace);
    }
    template <class T>
    void SetWorkspace(const GlobalTensor<T>& workspace) {
        SetWorkspace(workspace.GetPhyAddr(), 0);
    }

    template <bool sync = true>
    bool Iterate(bool enPartialSum = false) {
        if constexpr (kActs) return this->driver_.iterate(sync, enPartialSum);
        return false;
    }

    template <bool sync = true>
    void IterateAll(const GlobalTensor<Result>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false,
                    bool waitIterateAll = false, bool fakeMsg = false) {
        if constexpr (kActs)
            this->driver_.iterate_all(this->output_to(c, enAtomic, enSequentialWrite), sync, waitIterateAll, fakeMsg);
    }
    template <bool sync = true>
    void IterateAll(const LocalTensor<Result>& c, uint8_t enAtomic = 0) {
        if constexpr (kActs) this->driver_.iterate_all(this->output_to(c, enAtomic, false), sync, false, false);
    }
    void WaitIterateAll() {
        if constexpr (kActs)
            this->driver_.await("WaitIterateAll", "no IterateAll<false> was given waitIterateAll = true for it");
    }

    template <bool sync = true>
    void GetTensorC(const GlobalTensor<Result>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false) {
        static_assert(ToMatmulConfig(config).enableGetTensorC, "the device has no GetTensorC without enableGetTensorC");
        if constexpr (kActs) this->driver_.store(this->output_to(c, enAtomic, enSequentialWrite), sync);
    }
    // Whether this one waits for a new piece or takes the next from the workspace goes by the Iterate before it.
    template <bool sync = true, bool doPad = false>
    void GetTensorC(const LocalTensor<Result>& c, uint8_t enAtomic = 0, bool enSequentialWrite = false, uint32_t = 0,
                    uint32_t = 0, uint32_t = 0, uint32_t = 0) {
        static_assert(ToMatmulConfig(config).enableGetTensorC, "the device has no GetTensorC without enableGetTensorC");
        static_assert(!doPad, "not emulated: GetTensorC with doPad");
        if constexpr (kActs) {
            if (!this->driver_.is_synchronous()) return fetch("GetTensorC", c, true);
            this->driver_.store(this->output_to(c, enAtomic, enSequentialWrite), true);
        }
    }
    template <bool sync = true>
    void GetTensorC(const GlobalTensor<Result>& c, const LocalTensor<Result>& copy, uint8_t enAtomic = 0,
                    bool enSequentialWrite = false) {
        GetTensorC<sync>(c, enAtomic, enSequentialWrite);
        if constexpr (kActs) this->driver_.copy_to_ub("GetTensorC", ascend_emu::tensor_for_matmul(copy), c.operand());
    }
    template <bool sync = true>
    GlobalTensor<Result> GetTensorC(uint8_t = 0, bool = false) {
        if constexpr (kActs) return next("GetTensorC", this->driver_.base_elements());
        return {};
    }
    void AsyncGetTensorC(const LocalTensor<Result>& c) { fetch("AsyncGetTensorC", c, false); }
    void WaitGetTensorC() {
        if constexpr (kActs) ascend_emu::hidden_event(ascend_emu::Pipe::MTE2, ascend_emu::Pipe::V);
    }

    template <bool sync = true, bool waitIterateBatch = false>
    void IterateBatch(const GlobalTensor<Result>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                      uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0, bool enPartialSum = false,
                      uint8_t enAtomic = 0) {
        if constexpr (kActs) {
            this->driver_.iterate_batch({batchA, batchB, strideA, strideB, enPartialSum},
                                        this->output_to(c, enAtomic, enSequentialWrite), sync, waitIterateBatch);
        }
    }
    template <bool sync = true>
    void IterateBatch(const LocalTensor<Result>& c, uint32_t batchA, uint32_t batchB, bool enSequentialWrite,
                      uint32_t strideA = 0, uint32_t strideB = 0, uint32_t = 0, bool enPartialSum = false,
                      uint8_t enAtomic = 0) {
        if constexpr (kActs) {
            this->driver_.iterate_batch({batchA, batchB, strideA, strideB, enPartialSum},
                                        this->output_to(c, enAtomic, enSequentialWrite), sync, false);
        }
    }
    template <bool sync = true, bool waitIterateBatch = false>
    void IterateNBatch(uint32_t rounds, uint32_t batchA, uint32_t batchB, bool enSequentialWrite, uint32_t strideA = 0,
                       uint32_t strideB = 0, uint32_t = 0, bool enPartialSum = false, uint8_t enAtomic = 0) {
        if constexpr (kActs) {
            this->driver_.iterate_batches(rounds, {batchA, batchB, strideA, strideB, enPartialSum},
                                          {{}, enAtomic, enSequentialWrite}, sync, waitIterateBatch);
        }
    }
    void WaitIterateBatch() {
        if constexpr (kActs)
            this->driver_.await("WaitIterateBatch", "no asynchronous batch was given waitIterateBatch = true for it");
    }
    template <bool sync = true>
    GlobalTensor<Result> GetBatchTensorC(uint32_t batchA, uint32_t batchB, bool = false) {
        if constexpr (kActs) {
            const TCubeTiling& tiling = this->driver_.tiling();
            return next("GetBatchTensorC", uint64_t{max(batchA, batchB)} * tiling.singleCoreM * tiling.singleCoreN);
        }
        return {};
    }
    template <bool sync = true>
    void GetBatchTensorC(const LocalTensor<Result>&, uint32_t, uint32_t, bool = false) {
        if (kActs) ascend_emu::unsupported("GetBatchTensorC into UB");
    }
    template <bool sync = true, typename... Arguments>
    auto GetBatchC(const Arguments&... arguments) {
        return GetBatchTensorC<sync>(arguments...);
    }

    void ascend_emu_register(const TCubeTiling* tiling, uint16_t) {
        if constexpr (kActs) this->driver_.enrol(tiling);
    }

private:
    GlobalTensor<Result> next(const char* api, uint64_t elements) {
        GlobalTensor<Result> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<Result*>(this->driver_.next_in_workspace(api, elements).address),
                               elements);
        return tensor;
    }
    void fetch(const char* api, const LocalTensor<Result>& c, bool orders_vector) {
        if constexpr (kActs) {
            const ascend_emu::Operand piece = this->driver_.next_in_workspace(api, this->driver_.base_elements());
            this->driver_.copy_to_ub(api, ascend_emu::tensor_for_matmul(c), piece, orders_vector);
        }
    }
};

}  // namespace AscendC
