#include "exact_sums.h"

#include <array>
#include <unordered_map>

#include "convert.h"

namespace ascend_emu {
namespace {

constexpr uint64_t kPageElements = 256;
// With 40 bits more than a float, the order of the terms all but never reaches a float's last bit.
std::unordered_map<uint64_t, std::array<long double, kPageElements>> pages;

}  // namespace

void add_exactly(Type type, uint64_t address, uint32_t count, float* results, const float* stored, const float* terms) {
    const uint64_t first = address / size_of(type);
    for (uint32_t i = 0; i < count; ++i) {
        long double& sum = pages[(first + i) / kPageElements][(first + i) % kPageElements];
        auto rounded = static_cast<float>(sum);
        round_to(type, &rounded, 1);
        if (rounded != stored[i]) sum = stored[i];  // another kind of store wrote the element last
        sum += terms[i];
        results[i] = static_cast<float>(sum);
    }
}

void forget_exact_sums() { pages.clear(); }

}  // namespace ascend_emu
