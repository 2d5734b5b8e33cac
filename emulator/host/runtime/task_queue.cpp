#include "ascend_emu_host/task_queue.h"

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ascend_emu/program_abi.h"
#include "captures.h"
#include "notes.h"

namespace ascend_emu::task_queue {
namespace {

// This many of the handlers' launches are kept for one allocation. Only a program that never waits has more.
constexpr size_t kMostQueuedLaunches = 64;

// What the tasks that may still be in the queue do with one allocation.
struct Use {
    std::string writer, reader;    // operators of torch
    std::vector<size_t> launches;  // their reports say whether they write it
};

struct Borrowing {
    StackFrame frame;
    SourceLine at;
};

struct State {
    std::mutex mutex;
    std::map<uintptr_t, size_t> allocations;
    std::map<uintptr_t, Use> uses;
    std::optional<SourceLine> unwaited;  // the last fetch of the stream, if it did not wait
};

// Tensors are still released while the process ends.
State& state = *new State;
thread_local int task_depth = 0;
thread_local std::vector<Borrowing> borrowings;

// Returns zero outside torch's memory.
uintptr_t allocation_of(const void* pointer) {
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    auto above = state.allocations.upper_bound(address);
    if (above == state.allocations.begin()) return 0;
    const auto [base, bytes] = *--above;
    return address < base + bytes ? base : 0;
}

Json describe(SourceLine at) { return Json::object().add("file", at.file).add("line", at.line); }

void note_direct_launch(const char* kernel, const std::set<uintptr_t>& allocations) {
    Json overtaken = Json::array();
    bool overtakes = false;
    for (const uintptr_t allocation : allocations) {
        const auto found = state.uses.find(allocation);
        if (found == state.uses.end()) continue;
        const Use& use = found->second;
        Json launches = Json::array(), one = Json::object().add("allocation", allocation);
        for (const size_t launch : use.launches) launches.add(launch);
        overtaken.add(one.add("writer", use.writer).add("reader", use.reader).add("launches", launches));
        overtakes = true;
    }
    if (!overtakes && !state.unwaited) return;
    Json facts = state.unwaited ? describe(*state.unwaited) : Json::object();
    note_host_hazard("direct-launch", facts.add("kernel", kernel).add("overtaken", overtaken));
}

void before_launch(const char* kernel, const Value* arguments, uint32_t count) {
    const std::lock_guard lock(state.mutex);
    std::set<uintptr_t> allocations;
    for (uint32_t i = 0; i < count; ++i) {
        if (arguments[i].kind == Value::Pointer) allocations.insert(allocation_of(arguments[i].pointer));
    }
    allocations.erase(0);
    if (task_depth == 0) return note_direct_launch(kernel, allocations);
    for (const uintptr_t allocation : allocations) {
        std::vector<size_t>& launches = state.uses[allocation].launches;
        if (launches.size() < kMostQueuedLaunches) launches.push_back(launches_ended());
    }
}

}  // namespace

InTask::InTask() { ++task_depth; }
InTask::~InTask() { --task_depth; }

void run_handler(const std::function<int()>& handler, SourceLine at) {
    const bool is_queued = task_depth == 0;
    const InTask task;
    if (const auto frame = is_queued ? borrowed_frame(handler) : std::nullopt) borrowings.push_back({*frame, at});
    handler();
}

void fetch_stream(bool waits, SourceLine at) {
    if (waits) return drain();
    const std::lock_guard lock(state.mutex);
    state.unwaited = at;
}

void drain() {
    if (task_depth) return;
    for (const Borrowing& borrowing : borrowings) {
        if (!borrowing.frame.is_alive()) note_host_hazard("dead-capture", describe(borrowing.at));
    }
    borrowings.clear();
    const std::lock_guard lock(state.mutex);
    state.uses.clear();
    state.unwaited.reset();
}

void allocated(const void* memory, size_t bytes) {
    const std::lock_guard lock(state.mutex);
    state.allocations[reinterpret_cast<uintptr_t>(memory)] = bytes;
}

void released(const void* memory) {
    const std::lock_guard lock(state.mutex);
    state.allocations.erase(reinterpret_cast<uintptr_t>(memory));
    state.uses.erase(reinterpret_cast<uintptr_t>(memory));
}

void touch(const char* task, const void* address, bool writes) {
    if (task_depth) return;
    const std::lock_guard lock(state.mutex);
    if (const uintptr_t allocation = allocation_of(address)) {
        Use& use = state.uses[allocation];
        (writes ? use.writer : use.reader) = task;
    }
}

// The user's libraries are linked so that they reach the engine's `launch` only through this; see linking.py.
uint32_t watched_launch(const char*, uint32_t, const Value*,
                        uint32_t) asm("__wrap__ZN10ascend_emu6launchEPKcjPKNS_5ValueEj");

uint32_t watched_launch(const char* kernel, uint32_t blocks, const Value* arguments, uint32_t count) {
    if (is_trial_launch(arguments, count) || program_hooks.skips_launches) return 0;
    before_launch(kernel, arguments, count);
    const uint32_t status = launch(kernel, blocks, arguments, count);
    ++launches_ended();
    return status;
}

}  // namespace ascend_emu::task_queue

extern "C" void ascend_emu_drain_task_queue() { ascend_emu::task_queue::drain(); }
