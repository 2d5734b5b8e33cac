// torch_npu's task queue. host/runtime/ implements it.
//
// On a card, torch's operators and custom handlers wait in a queue until another thread hands them to the stream.
// Here they run at once, and the queue only remembers what a card might not have started yet.
#pragma once

#include <cstddef>
#include <functional>

#pragma GCC visibility push(default)
namespace ascend_emu {

struct SourceLine {
    // As a default argument, this is the line of the call.
    static SourceLine here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }

    const char* file;
    int line;
};

namespace task_queue {

// What host code does.
void run_handler(const std::function<int()>& handler, SourceLine at);
void fetch_stream(bool waits, SourceLine at);
void drain();

// What the torch device does. `address` is any within an allocation.
void allocated(const void* memory, size_t bytes);
void released(const void* memory);
void touch(const char* task, const void* address, bool writes);

// While one lives, this thread does the work of a queued task, which neither overtakes the queue nor waits for it.
struct InTask {
    InTask();
    InTask(const InTask&) = delete;
    ~InTask();
};

}  // namespace task_queue
}  // namespace ascend_emu
#pragma GCC visibility pop
