#include "threads.h"

#include "../core/entry_points.h"
#include "../memory/element_bits.h"
#include "../options.h"
#include "../units/convert.h"
#include "../units/exact_sums.h"

namespace ascend_emu {
namespace {

Triple place_in(const Triple& shape, uint32_t number) {
    return {number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
}

uint64_t exact_sum(const Element& element, uint64_t place, uint64_t old, uint64_t term) {
    const float stored = real_of(element.type, old), added = real_of(element.type, term);
    float sum;
    add_exactly(element.type, place, 1, &sum, &stored, &added);
    uint64_t bits = 0;
    encode(element.type, &sum, reinterpret_cast<uint8_t*>(&bits), 1);
    return bits;
}

}  // namespace

__thread Triple threadIdx, blockDim, blockIdx, gridDim;

void Threads::run(Triple threads, Triple grid, void (*body)(const void*), const void* closure) {
    const uint64_t count = uint64_t{threads.x} * threads.y * threads.z;
    if (count > kMostThreads) refuse("block of more than 2048 threads");
    if (running_) refuse("SIMT function that starts another");
    if (function_.is_put_off()) return;
    shape_ = threads;
    grid_ = grid.x ? grid : Triple{static_cast<uint32_t>(block_count()), 1, 1};
    body_ = body;
    closure_ = closure;
    threads_.resize(count);
    exchanged_.resize(count + kWarpThreads);
    for (Thread& thread : threads_) thread.state = State::New;
    while (run_ready_threads() || end_exchanges() || end_barrier()) {
    }
    races_.forget();
}

bool Threads::run_ready_threads() {
    const bool falls = static_cast<ThreadOrder>(options.thread_order) == ThreadOrder::Falling;
    bool has_run = false;
    for (size_t i = 0; i < threads_.size(); ++i) {
        const uint32_t number = falls ? threads_.size() - 1 - i : i;
        if (threads_[number].state > State::Ready) continue;
        threadIdx = place_in(shape_, number);
        blockDim = shape_;
        gridDim = grid_;
        blockIdx = grid_.y * grid_.z == 1 ? Triple{static_cast<uint32_t>(block_index()), 0, 0}
                                          : place_in(grid_, block_index());
        give_turn(threads_[number]);
        function_.finish_access();
        running_ = nullptr;
        has_run = true;
    }
    return has_run;
}

// Every turn starts from this frame, so the stack below it is the thread's own.
__attribute__((noipa, no_sanitize_address)) void Threads::give_turn(Thread& thread) {
    if (__builtin_setjmp(scheduler_place_)) return;
    running_ = &thread;
    top_ = static_cast<const uint8_t*>(__builtin_alloca(1));
    if (thread.state == State::New) start();
    thread.stack.resume();
}

__attribute__((noipa)) void Threads::start() {
    body_(closure_);
    running_->state = State::Ended;
    end_turn();
}

__attribute__((noipa)) void Threads::end_turn() { __builtin_longjmp(scheduler_place_, 1); }

void Threads::wait(State state) {
    running_->state = state;
    if (!running_->stack.save(top_)) end_turn();
}

void Threads::before_store() {
    if (running_ && static_cast<ThreadOrder>(options.thread_order) == ThreadOrder::Lockstep) wait(State::Ready);
}

void Threads::sync() {
    if (!running_) refuse("barrier of threads outside a SIMT function");
    running_->waits_at = function_.site_here("asc_syncthreads", Type::None).id;
    wait(State::AtBarrier);
}

uint32_t Threads::exchange(uint64_t value, uint64_t* values, uint64_t caller) {
    if (!running_) refuse("warp function outside a SIMT function");
    running_->value = value;
    running_->caller = caller;
    wait(State::AtExchange);
    const size_t first = (running_ - threads_.data()) / kWarpThreads * kWarpThreads;
    std::copy_n(&exchanged_[first], kWarpThreads, values);
    return running_->partners;
}

// Where a warp has parted, those who are earliest in the code go first, and so catch up with the others.
bool Threads::end_exchanges() {
    bool has_ended = false;
    for (size_t first = 0; first < threads_.size(); first += kWarpThreads) {
        const size_t end = std::min<size_t>(first + kWarpThreads, threads_.size());
        uint64_t earliest = UINT64_MAX;
        for (size_t i = first; i < end; ++i) {
            if (threads_[i].state == State::AtExchange) earliest = std::min(earliest, threads_[i].caller);
        }
        uint32_t partners = 0;
        for (size_t i = first; i < end; ++i)
            partners |= (threads_[i].state == State::AtExchange && threads_[i].caller == earliest) << (i - first);
        for (size_t i = first; i < end; ++i) {
            if (!(partners >> (i - first) & 1)) continue;
            exchanged_[i] = threads_[i].value;
            threads_[i].partners = partners;
            threads_[i].state = State::Ready;
        }
        has_ended |= partners != 0;
    }
    return has_ended;
}

bool Threads::end_barrier() {
    const auto waits = [](const Thread& thread) { return thread.state == State::AtBarrier; };
    const size_t waiting = std::count_if(threads_.begin(), threads_.end(), waits);
    if (waiting == 0) return false;
    if (waiting < threads_.size()) {
        const auto ended = std::find_if_not(threads_.begin(), threads_.end(), waits);
        Json facts = Json::object().add("waiting", waiting).add("threads", threads_.size());
        core_.fault("thread-hang", std::find_if(threads_.begin(), threads_.end(), waits)->waits_at,
                    facts.add("thread", ended - threads_.begin()));
    }
    for (Thread& thread : threads_) thread.state = State::Ready;
    races_.forget();
    return true;
}

// The compiler's choice of place is not published. Here they lie at the top, out of the way of the kernel's buffers.
void* Threads::shared_memory(const void* key, uint32_t bytes) {
    const auto [known, is_new] = shared_.try_emplace(key, 0);
    if (is_new && bytes) {
        shared_bytes_ += rounded_up(bytes, kBlockBytes);
        if (shared_bytes_ > kUbBytesWithThreads) refuse("room for more than 216 KB of arrays in UB beside SIMT");
        known->second = kUbBytesWithThreads - shared_bytes_;
        core_.buffers.place(known->second, bytes);
    }
    return core_.memories[Space::UB].at(known->second);
}

void run_threads(Triple threads, Triple grid, void (*body)(const void*), const void* closure) {
    Core& core = Core::here();
    core.function.note_threads(core.function.site_here("asc_vf_call", Type::None));
    core.threads.run(threads, grid, body, closure);
}

void bound_threads(uint32_t most) {
    Core& core = Core::here();
    if (core.threads.is_running() && core.threads.count() > most)
        core.fault("too-many-threads", core.site_here(),
                   Json::object().add("threads", core.threads.count()).add("most", most));
}

void sync_threads() { watched_core().threads.sync(); }

uint32_t exchange_in_warp(uint64_t value, uint64_t* values) {
    return Core::here().threads.exchange(value, values, reinterpret_cast<uint64_t>(__builtin_return_address(0)));
}

void* shared_memory(const void* key, uint32_t bytes) { return Core::here().threads.shared_memory(key, bytes); }

// Outside a function, this is the scalar unit's.
uint64_t update_element(const char* api, Element element, Combination combine, uint64_t operand, uint64_t compared,
                        bool is_sum) {
    Core& core = watched_core();
    element.address = real_address(element.address);
    const uint32_t size = size_of(element.type);
    if (core.function.is_open()) {
        core.threads.before_store();
        core.function.access(core.function.site_here(api, element.type), element, size, true, true);
    } else {
        acting_core().check_scalar_atomic(element);
    }
    const auto place = element.in_gm() ? element.address : reinterpret_cast<uint64_t>(core.memories.at(element));
    const uint64_t old = read_bits(place, size);
    const bool is_exact = is_sum && options.exact_sums && is_real(element.type);
    write_bits(place, size, is_exact ? exact_sum(element, place, old, operand) : combine(old, operand, compared));
    return old;
}

}  // namespace ascend_emu
