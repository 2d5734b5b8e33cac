#include "notes.h"

#include <mutex>
#include <vector>

#include "ascend_emu_host/task_queue.h"

namespace ascend_emu {
namespace {

// This is as many as the engine keeps reports: a command under `run` is asked only when it ends.
constexpr size_t kUncollectedNotes = 4096;

std::mutex notes_mutex;
std::vector<Json> notes;

}  // namespace

size_t& launches_ended() {
    static size_t count = 0;
    return count;
}

void note_host_hazard(const char* kind, const Json& facts) {
    const std::lock_guard lock(notes_mutex);
    if (notes.size() < kUncollectedNotes)
        notes.push_back(Json::object().add("kind", kind).add("launch", launches_ended()).add("facts", facts));
}

}  // namespace ascend_emu

// Returns a JSON array of the notes since the last call, valid until the next. The operator has returned by now.
extern "C" const char* ascend_emu_take_host_notes() {
    using namespace ascend_emu;
    task_queue::drain();
    const std::lock_guard lock(notes_mutex);
    Json list = Json::array();
    for (const Json& note : notes) list.add(note);
    notes.clear();
    launches_ended() = 0;
    static std::string text;
    return (text = list.text()).c_str();
}
