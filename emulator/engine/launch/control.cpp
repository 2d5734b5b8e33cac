// The engine's entry points for Python (through ctypes) and for the host's platform queries.
#include <cstring>
#include <stdexcept>

#include "../checkers/observer.h"
#include "../options.h"
#include "../shadows/tracker.h"
#include "launch.h"

namespace ascend_emu {

Options options;
int32_t choice = 0;

uint32_t vector_cores() { return options.vector_cores; }
uint32_t cube_cores() { return options.cube_cores; }
uint64_t usable_ub_bytes() { return options.usable_ub_bytes; }
uint64_t l0c_bytes() { return options.l0c_bytes; }
uint32_t npu_arch() { return options.npu_arch; }
const char* soc_name() { return options.soc.c_str(); }

int64_t tiling_choice(bool certain) {
    has_uncertain_tiling() |= !certain;
    return options.tiling;
}

// The worker recognises this wording.
void not_built(const char* what) { throw std::runtime_error(std::string("not built for the emulator: ") + what); }

}  // namespace ascend_emu

#pragma GCC visibility push(default)

// Returns false if there is no such option.
extern "C" bool ascend_emu_set(const char* name, int64_t value) {
    using ascend_emu::Options;
    static const std::map<std::string, int64_t Options::*> fields = {
        {"vector_cores", &Options::vector_cores},
        {"cube_cores", &Options::cube_cores},
        {"npu_arch", &Options::npu_arch},
        {"usable_ub_bytes", &Options::usable_ub_bytes},
        {"thread_order", &Options::thread_order},
        {"ub_bytes", &Options::ub_bytes},
        {"l1_bytes", &Options::l1_bytes},
        {"l0a_bytes", &Options::l0a_bytes},
        {"l0b_bytes", &Options::l0b_bytes},
        {"l0c_bytes", &Options::l0c_bytes},
        {"bias_bytes", &Options::bias_bytes},
        {"quant_bytes", &Options::quant_bytes},
        {"stall", &Options::stall},
        {"summation", &Options::summation},
        {"tiling", &Options::tiling},
        {"forced_blocks", &Options::forced_blocks},
        {"hold", &Options::hold},
        {"hold_key", &Options::hold_key},
        {"reverse_cores", &Options::reverse_cores},
        {"auto_sync", &Options::auto_sync},
        {"tiling_key", &Options::tiling_key},
        {"overtake", &Options::overtake},
        {"cache", &Options::cache},
        {"other_poison", &Options::other_poison},
        {"other_quotient", &Options::other_quotient},
        {"exact_sums", &Options::exact_sums},
        {"threads", &Options::threads},
        {"thread_bytes", &Options::thread_bytes},
        {"portable", &Options::portable},
        {"keep_float32", &Options::keep_float32},
        {"narrow_site_key", &Options::narrow_site_key},
        {"perturbed_key", &Options::perturbed_key},
        {"trace", &Options::trace},
        {"timeline_block", &Options::timeline_block},
        {"echo", &Options::echo},
        {"raise_faults", &Options::raise_faults},
        {"core_milliseconds", &Options::core_milliseconds},
        {"launch_milliseconds", &Options::launch_milliseconds},
        {"ends_a_core", &Options::ends_a_core},
        {"presumes_hang", &Options::presumes_hang},
        {"lazy_memory", &Options::lazy_memory},
        {"allocation_limit", &Options::allocation_limit},
    };
    if (std::strcmp(name, "choice") == 0) {
        ascend_emu::choice = static_cast<int32_t>(value);
        return true;
    }
    const auto field = fields.find(name);
    if (field != fields.end()) ascend_emu::options.*field->second = value;
    return field != fields.end();
}

extern "C" void ascend_emu_set_soc(const char* name) { ascend_emu::options.soc = name; }

// Starts to follow every element afresh, or stops and frees what was kept.
extern "C" void ascend_emu_track(bool on) {
    ascend_emu::trackers().clear();
    if (!on) return;
    for (const auto make : ascend_emu::registered<ascend_emu::TrackerFactory>())
        ascend_emu::trackers().push_back(make());
}

// Returns what the trackers know of these elements of GM, as a JSON object valid until the next call.
// `errors` receives each element's rounding error.
extern "C" const char* ascend_emu_explain(const uint64_t* addresses, uint64_t count, uint32_t size, double* errors) {
    static std::string text;
    ascend_emu::Json answer = ascend_emu::Json::object();
    for (const auto& tracker : ascend_emu::trackers()) tracker->explain({addresses, count, size, errors}, answer);
    text = answer.text();
    return text.c_str();
}

// Returns a JSON array of the launches since the last call, valid until the next.
extern "C" const char* ascend_emu_take_reports() {
    static std::string text;
    text = "[";
    for (const std::string& report : ascend_emu::finished_reports()) {
        if (text.size() > 1) text += ',';
        text += report;
    }
    text += ']';
    ascend_emu::finished_reports().clear();
    return text.c_str();
}

#pragma GCC visibility pop
