#include "read_only.h"

#include <algorithm>

#include "../units/convert.h"

namespace ascend_emu {
namespace {

// A launch with fewer loads from a tensor would gain only microseconds.
constexpr uint64_t kLeastLoads = 4096;
// Searching this much of a tensor for poison takes as long as a few loads through the engine.
constexpr uint64_t kSearchedBytesPerLoad = 512;

}  // namespace

ReadOnlyTensors::ReadOnlyTensors(const std::vector<Value>& arguments, std::atomic<uint64_t>& written)
    : written_(written) {
    uint64_t bit = 1;
    for (auto argument = arguments.begin(); argument != arguments.end() && bit; ++argument, bit <<= 1) {
        if (argument->kind != Value::Pointer) continue;
        const Allocation owner = allocation_near(reinterpret_cast<uint64_t>(argument->pointer));
        if (!owner.bytes || find(owner.base)) continue;
        Tensor& tensor = tensors_.emplace_back();
        tensor.allocation = owner;
        tensor.argument_bit = bit;
        if (written & bit) tensor.state = Tensor::kWatched;
    }
}

ReadOnlyTensors::Tensor* ReadOnlyTensors::find(uint64_t address) {
    for (Tensor& tensor : tensors_) {
        if (address - tensor.allocation.base < tensor.allocation.bytes) return &tensor;
    }
    return nullptr;
}

Allocation ReadOnlyTensors::note_loads(const Element& element, uint64_t count) {
    Tensor* tensor = find(element.address);
    if (!tensor) return {};
    const Allocation& allocation = tensor->allocation;
    const int size = size_of(element.type);
    int state = tensor->state;
    if (state == Tensor::kUndecided &&
        (tensor->loads += count) >= std::max(kLeastLoads, allocation.bytes / kSearchedBytesPerLoad)) {
        const auto* data = reinterpret_cast<const uint8_t*>(allocation.base);
        const int decided = holds_poison(data, allocation.bytes, element.type) ? Tensor::kWatched : size;
        if (tensor->state.compare_exchange_strong(state, decided)) state = decided;
    }
    return state == size ? allocation : Allocation{};
}

bool ReadOnlyTensors::note_write(uint64_t address) {
    Tensor* tensor = find(address);
    if (!tensor || tensor->state == Tensor::kWatched) return true;
    if (tensor->state.exchange(Tensor::kWatched) <= Tensor::kUndecided) return true;
    written_ |= tensor->argument_bit;
    return false;
}

bool ReadOnlyTensors::was_read_freely() const {
    return std::any_of(tensors_.begin(), tensors_.end(),
                       [](const Tensor& tensor) { return tensor.state > Tensor::kUndecided; });
}

void FreeReads::sample(const Element& element, Cleared& cleared) {
    loads_to_sample_ = kLoadsPerSample;
    const uint32_t size = size_of(element.type);
    const Allocation tensor = tensors_ ? tensors_->note_loads(element, kLoadsPerSample) : Allocation{};
    if (tensor.base) cleared = {tensor.base, tensor.base + tensor.bytes / size * size, size, element.type};
}

}  // namespace ascend_emu
