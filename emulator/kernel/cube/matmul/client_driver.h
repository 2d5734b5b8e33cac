// A Matmul object as a vector core sees it: settings gather in a message, and its cube core answers with notices.
//
// The vector core issues the cube's work itself, on the pipe that stands for its cube core; see
// engine/core/matmul_service.h. The cube core only waits for its clients to quit.
#pragma once

#include "batches.h"

namespace ascend_emu {

class ClientDriver {
public:
    explicit ClientDriver(const MatmulForm& form) : product_(form, way_to_issue(), true) {}

    void enrol(const TCubeTiling* tiling) {
        is_registered_ = true;
        product_.plan.init(tiling);
    }
    void init(const TCubeTiling* tiling) {
        post_setting("Init");
        if (config().enableInit) product_.plan.init(tiling);
    }
    void set_pitches(const MatmulPitches& pitches) {
        post_setting("SetOrgShape");
        if (config().enableSetOrgShape) product_.plan.pitches = pitches;
    }
    void set_hf32(bool on, bool ties_away) {
        post_setting("SetHF32");
        AscendC::SetHF32Mode(on);
        AscendC::SetHF32TransMode(ties_away);
    }
    void set_callback_word(int which, uint64_t) {
        if (which == 0) post_setting("SetUserDefInfo");
    }
    void set_extent(const MatmulExtent& extent) {
        if (config().enableSetTail) message_.extent = extent;
    }
    void set_a(const MatmulTensor& a) { message_.a = sent("SetTensorA", a, staged_at_[0]); }
    void set_b(const MatmulTensor& b) { message_.b = sent("SetTensorB", b, staged_at_[1]); }
    void set_bias(const MatmulTensor& bias) {
        message_.bias = bias.is_set() ? sent("SetBias", bias, staged_at_[2]) : bias;
        dropped_.bias = {};
    }
    void set_scales(const MatmulScales& scales) {
        if (scales.words.is_set() && scales.words.place.space == Space::UB) unsupported("SetQuantVector from UB");
        if (config().enableQuantVector) message_.scales = scales;
    }
    void set_sparse_index(const MatmulTensor&) { unsupported("a sparse Matmul without ASCENDC_CUBE_ONLY"); }
    void set_workspace(const void* address) {
        workspace_ = {{{reinterpret_cast<uint64_t>(address), form().c.type, Space::GM}}};
        fetched_ = 0;
    }
    void end() {
        if (is_synchronous_ && is_registered_) post_setting("End");
    }

    // Without waiting, the first call has all pieces made, one after the other in the workspace.
    bool iterate(bool waits, bool accumulates) {
        const char* const api = "Iterate";
        if (shares_both()) unsupported("Iterate of a Matmul that shares both A and B");
        const bool is_first = message_.starts_over();
        if (!is_first && !waits) return ++counted_ < product_.plan.pieces();
        if (!waits && !has_workspace(api)) return false;
        if (is_first) counted_ = fetched_ = 0;
        is_synchronous_ = waits;
        post(api, ITERATE_MODE_NORMAL | ITERATE_MODE_ALL);
        if (!product_.multiply_next(api, accumulates)) return false;
        if (!product_.plan.makes_single_pieces())
            unsupported("Iterate of a Matmul whose method makes several pieces at a time");
        if (!waits) store_all_in_workspace(accumulates);
        return true;
    }

    void iterate_all(const MatmulOutput& output, bool waits, bool notifies, bool is_fake) {
        const char* const api = "IterateAll";
        if (is_fake && !form().a.is_shared && !form().b.is_shared)
            unsupported("fakeMsg for a Matmul that shares nothing");
        is_synchronous_ = waits;
        if (is_fake) message_ = {};
        post(api, ITERATE_MODE_NORMAL | ITERATE_MODE_ALL);
        meet_other_lane(api, is_fake);
        const MatmulOutput target = staged_output(api, output);
        if (!is_fake && !(shares_both() && AscendC::GetSubBlockIdx() == 1))
            product_.run(api, target, false, output.is_sequential ? base_elements() : 0);
        finish(api, output, target, waits, notifies || is_fake);
    }

    void iterate_batch(const MatmulBatch& batch, const MatmulOutput& output, bool waits, bool notifies) {
        const char* const api = "IterateBatch";
        is_synchronous_ = waits;
        post(api, ITERATE_MODE_BATCH);
        const MatmulOutput target = staged_output(api, output);
        run_batch(product_, api, batch, target);
        finish(api, output, target, waits, notifies);
    }

    void iterate_batches(uint32_t rounds, const MatmulBatch& batch, MatmulOutput output, bool waits, bool notifies) {
        const char* const api = "IterateNBatch";
        if (!config().isNBatch) return misused_matmul(api, "it does nothing unless the configuration has isNBatch");
        if (!has_workspace(api)) return;
        is_synchronous_ = waits;
        fetched_ = 0;
        post(api, ITERATE_MODE_N_BATCH);
        const MatmulPlan& plan = product_.plan;
        const MatmulTensor a = product_.a, b = product_.b, bias = product_.bias;
        const uint32_t results = batch.count() / products_per_result(plan);
        for (uint32_t round = 0; round < rounds; ++round) {
            product_.a = a.from(batch_offset(form().a, plan.a_axes(), plan.tiling.ALayoutInfoS, batch.of_a, round));
            product_.b = b.from(batch_offset(form().b, plan.b_axes(), plan.tiling.BLayoutInfoS, batch.of_b, round));
            product_.bias = bias.from(uint64_t{plan.c_axes().d} * results * round);
            output.place =
                workspace_.at(batch_offset(form().c, plan.c_axes(), plan.tiling.CLayoutInfoS1, results, round));
            run_batch(product_, api, batch, output);
            if (!waits && !notifies) report_progress(round, rounds);
        }
        finish(api, output, output, waits, notifies);
    }

    void store(const MatmulOutput& output, bool waits) {
        const char* const api = "GetTensorC";
        if (shares_both()) unsupported("GetTensorC of a Matmul that shares both A and B");
        post_setting(api);
        const MatmulOutput target = staged_output(api, output);
        product_.store(api, target);
        finish(api, output, target, waits, false);
    }

    // Waits for the next of the results that lie in the workspace, each of so many elements, and returns it.
    Operand next_in_workspace(const char* api, uint64_t elements) {
        if (fetched_ < kNoticedPieces) await(api, "no asynchronous Iterate has a piece left for it");
        return workspace_.at(elements * fetched_++);
    }

    // Copies the tensor's whole size, however little of it is a result. It waits for no earlier reader of the tensor.
    void copy_to_ub(const char* api, const MatmulTensor& to, const Operand& from, bool orders_vector = true) const {
        if (to.place.space != Space::UB) unsupported("a Matmul result that comes to L1 through the workspace");
        const uint32_t elements = whole_blocks(to) / size_of(to.place.type), line = line_elements(to.place.type);
        if (form().c.format == CubeFormat::ND_ALIGN) {
            const TCubeTiling& tiling = product_.plan.tiling;
            if (form().c.layout != LayoutMode::NONE && tiling.singleCoreN % line)
                unsupported("a batch Matmul with ragged rows in ND_ALIGN into UB");
            const uint32_t rows =
                form().c.layout == LayoutMode::NONE ? tiling.singleCoreM : elements / tiling.singleCoreN;
            move(api, Pipe::MTE2, to.place, from, rows, tiling.singleCoreN);
        } else {
            move(api, Pipe::MTE2, to.place, from, 1, elements);
        }
        if (orders_vector) hidden_event(Pipe::MTE2, Pipe::V);
    }

    void await(const char* api, const char* why) {
        if (awaited_ == sent_) never_answered(api, why);
        await_notice(notices_[awaited_++ % kMostNotices]);
        if (!shares_both()) return;
        cross_core_set(1, Pipe::S, kMatmulDoneFlag);
        cross_core_wait(kMatmulDoneFlag, api);
    }

    bool is_synchronous() const { return is_synchronous_; }
    const TCubeTiling& tiling() const { return product_.plan.tiling; }
    uint64_t base_elements() const { return config().baseMN ? config().baseMN : tiling().baseM * tiling().baseN; }

private:
    // The cube core reports each of the first pieces, and then only the last, since its counter holds no more.
    static constexpr uint32_t kNoticedPieces = 14, kMostNotices = 15;

    // The settings that go with the next product. Any other message in between clears them.
    struct Message {
        MatmulTensor a = {}, b = {}, bias = {};
        MatmulScales scales = {};
        MatmulExtent extent = {};

        bool starts_over() const { return a.is_set() || b.is_set(); }
    };

    // The cube core's side of a client does no work, and the build must not find any there.
    static MatmulProduct::Issue way_to_issue() {
        if constexpr (!kOnCube) return issue_cube_work;
        return nullptr;
    }

    const MatmulForm& form() const { return *product_.plan.form; }
    const MatmulConfig& config() const { return form().config(); }
    bool shares_both() const { return form().a.is_shared && form().b.is_shared && cores_per_block() == 2; }
    static uint32_t whole_blocks(const MatmulTensor& tensor) { return tensor.staged_bytes / kBlockBytes * kBlockBytes; }

    void require_registered(const char* api) const {
        if (!is_registered_) never_answered(api, "the object has not been given to REGIST_MATMUL_OBJ");
    }

    void post_setting(const char* api) {
        require_registered(api);
        post_to_cube();
        if (message_.a.is_set()) dropped_.a = message_.a;
        if (message_.b.is_set()) dropped_.b = message_.b;
        if (message_.bias.is_set()) dropped_.bias = message_.bias;
        dropped_.extent = message_.extent.over(dropped_.extent);
        message_ = {};
    }

    // Tells whether the product lacks something that the kernel has set for it.
    bool misses_dropped_setting() const {
        const auto misses = [](const MatmulTensor& dropped, const MatmulTensor& again, const MatmulTensor& used) {
            return dropped.is_set() && !again.is_set() && !(used.is_set() && dropped.place.starts_with(used.place));
        };
        const MatmulExtent& extent = product_.plan.extent;
        return misses(dropped_.a, message_.a, product_.a) || misses(dropped_.b, message_.b, product_.b) ||
               misses(dropped_.bias, message_.bias, {}) ||
               !(message_.extent.over(dropped_.extent).over(extent) == extent);
    }

    // A bias counts only for the message that it comes with. All else stays until it is set again.
    void post(const char* api, uint8_t modes) {
        require_registered(api);
        if (!(config().iterateMode & modes))
            never_answered(api, "the configuration's iterateMode leaves this call out");
        post_to_cube();
        if (message_.starts_over()) {
            if (message_.a.is_set()) product_.a = message_.a;
            if (message_.b.is_set()) product_.b = message_.b;
            if (message_.scales.is_set) product_.scales = message_.scales;
            product_.bias = message_.bias;
            product_.plan.extent = message_.extent.over(product_.plan.extent);
            product_.restart();
            if (!config().enableInit && config().enableSetTail && cores_per_block() == 2) require_own_extent();
        }
        if (misses_dropped_setting())
            misused_matmul(
                api, "SetOrgShape, SetHF32, Init and End clear the tensors and the tail that were set before them");
        require_fresh_staging();
        message_ = dropped_ = {};
    }

    // Without enableInit, both vector cores talk to one object on the cube core, and inherit each other's tails.
    void require_own_extent() const {
        const MatmulExtent given = message_.extent,
                           planned{tiling().singleCoreM, tiling().singleCoreN, tiling().singleCoreK};
        if (!(given.over(planned) == product_.plan.extent))
            unsupported("a Matmul without enableInit that relies on the tail of an earlier product");
    }

    void require_fresh_staging() const {
        const MatmulTensor* const tensors[] = {&product_.a, &product_.b, &product_.bias};
        for (int which = 0; which < 3; ++which) {
            if (tensors[which]->place.space == Space::Hidden && take_staging(0) - staged_at_[which] > kStagingBytes)
                unsupported("a Matmul operand from UB that was set long before, and may have left the workspace");
        }
    }

    // The cube core waits for both lanes if they share both operands. If they share one, it serves them in turn, and
    // gives the second what it loaded for the first.
    void meet_other_lane(const char* api, bool is_fake) const {
        if ((!form().a.is_shared && !form().b.is_shared) || cores_per_block() == 1) return;
        cross_core_set(1, Pipe::MTE3, kMatmulStartFlag);
        if (shares_both()) return cross_core_wait(kMatmulStartFlag, api);
        const MatmulTensor& shared = form().a.is_shared ? product_.a : product_.b;
        if (config().doIBShareNorm && !lanes_agree(is_fake ? kAnyValue : real_address(shared.place.address)))
            unsupported("a Matmul whose two vector cores give different tensors for the operand that they share");
        cross_core_wait(kMatmulStartFlag, api);
    }

    void move(const char* api, Pipe pipe, const Operand& to, const Operand& from, uint32_t rows,
              uint32_t columns) const {
        MatrixWork work;
        work.pipe = pipe;
        work.rows = rows;
        work.columns = columns;
        work.zeroed_columns = rounded_up(columns, line_elements(to.type)) - columns;
        work.a = nd_layout(columns);
        work.dst = nd_layout(columns + work.zeroed_columns);
        work.dst_alignment = work.source_alignment = kBlockBytes;
        if constexpr (!kOnCube) issue_cube_work({Op::MoveMatrix, api, to, from, {}, {}, {}, 0, &work});
    }

    static MatmulTensor room_in_ring(const MatmulTensor& tensor, uint64_t& taken_at) {
        if (tensor.staged_bytes > kUbBytes)
            unsupported("a Matmul with a local tensor whose size is more than all of UB");
        taken_at = take_staging(rounded_up(tensor.staged_bytes, kBlockBytes));
        return {hidden(kStagingRing + taken_at % kStagingBytes, tensor.place.type), tensor.is_transposed,
                tensor.staged_bytes};
    }

    // A tensor in UB is copied to the workspace at once, in whole blocks, after the vector pipe.
    MatmulTensor sent(const char* api, const MatmulTensor& tensor, uint64_t& taken_at) const {
        if (tensor.place.space != Space::UB) return tensor;
        MatmulTensor copy = room_in_ring(tensor, taken_at);
        copy.staged_bytes = whole_blocks(tensor);
        hidden_event(Pipe::V, Pipe::MTE3);
        move(api, Pipe::MTE3, copy.place, tensor.place, 1, copy.staged_bytes * 8 / bits_in(tensor.place.type));
        return copy;
    }

    // A result for UB goes to a part of the workspace that holds whatever passed through it before.
    MatmulOutput staged_output(const char* api, const MatmulOutput& output) const {
        if (output.place.space != Space::UB) return output;
        uint64_t taken_at;
        const MatmulTensor room = room_in_ring(output, taken_at);
        product_.fill(api, Pipe::FIX, room.place, nd_layout(0), 1, room.staged_bytes / size_of(room.place.type), true);
        return {room, output.atomic, output.is_sequential};
    }

    void finish(const char* api, const MatmulOutput& output, const MatmulOutput& target, bool waits, bool notifies) {
        if (waits || notifies) notify();
        if (waits) await(api, "");
        if (output.place.space != Space::UB) return;
        if (!waits) return misused_matmul(api, "an asynchronous result stays in the workspace, and never reaches UB");
        copy_to_ub(api, output, target.place);
    }

    void notify() {
        if (sent_ - awaited_ == kMostNotices)
            unsupported("a Matmul with more than 15 notices that nothing has awaited");
        notices_[sent_++ % kMostNotices] = send_notice();
    }

    void report_progress(uint32_t number, uint32_t count) {
        if (number + 1 < kNoticedPieces || number + 1 == count) notify();
    }

    bool has_workspace(const char* api) const {
        if (!workspace_.is_set())
            misused_matmul(api, "its results go to a workspace, and SetWorkspace has not been called");
        return workspace_.is_set();
    }

    // The first piece has been made already.
    void store_all_in_workspace(bool accumulates) {
        const char* const api = "Iterate";
        uint32_t number = 0;
        do {
            product_.store(api, {workspace_.from(number * base_elements()), 0, true});
            report_progress(number++, product_.plan.pieces());
        } while (product_.multiply_next(api, accumulates));
    }

    MatmulProduct product_;
    Message message_, dropped_;
    MatmulTensor workspace_;
    uint64_t staged_at_[3] = {};
    uint32_t notices_[kMostNotices] = {};
    uint32_t sent_ = 0, awaited_ = 0, counted_ = 0, fetched_ = 0;
    bool is_registered_ = false, is_synchronous_ = true;
};

}  // namespace ascend_emu
