#include "lossy.h"

#include <cmath>
#include <map>
#include <mutex>

#include "ascend_emu/conversions.h"

namespace ascend_emu {
namespace {

struct Loss {
    double given = 0;
    int64_t kept = 0;
};

std::mutex losses_mutex;
std::map<int32_t, Loss> losses;

}  // namespace

void note_lossy(int32_t conversion, double given, int64_t kept) {
    const std::lock_guard lock(losses_mutex);
    if (Loss& loss = losses[conversion]; std::abs(given) > std::abs(loss.given)) loss = {given, kept};
}

Json take_lossy_conversions() {
    const std::lock_guard lock(losses_mutex);
    Json list = Json::array();
    for (const auto& [conversion, loss] : losses)
        list.add(Json::object().add("conversion", conversion).add("given", loss.given).add("kept", loss.kept));
    losses.clear();
    return list;
}

}  // namespace ascend_emu
