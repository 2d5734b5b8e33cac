// The tensors that a kernel may read without telling the engine.
//
// A scalar load from GM can go wrong in three ways: it leaves its tensor, it finds poison, or it meets a store. So once
// a tensor has been read often, holds no poison and has not been written, the kernel is given its bounds and reads it
// by itself. That nothing will write it later is a guess. If anything does, the attempt is undone, and the launch
// starts again with every load from that tensor seen.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <vector>

#include "../memory/element_bits.h"
#include "../memory/global_memory.h"

namespace ascend_emu {

class ReadOnlyTensors {
public:
    // `written` has a bit for each argument that an earlier attempt was wrong about. This one adds its own.
    ReadOnlyTensors(const std::vector<Value>& arguments, std::atomic<uint64_t>& written);

    // Notes that about `count` loads like this one were made. Returns the tensor if it may now be read freely, with
    // elements of this size. Any thread may call these.
    Allocation note_loads(const Element& element, uint64_t count);
    // Returns false if the tensor has been read freely.
    bool note_write(uint64_t address);
    bool was_read_freely() const;

private:
    struct Tensor {
        // Any other state is the size of the elements that may be read freely.
        static constexpr int kUndecided = 0, kWatched = -1;

        Allocation allocation;
        uint64_t argument_bit;
        std::atomic<int> state = kUndecided;
        std::atomic<uint64_t> loads = 0;
    };

    Tensor* find(uint64_t address);

    std::deque<Tensor> tensors_;
    std::atomic<uint64_t>& written_;
};

// One thread's view of those tensors, quick enough to ask at every load.
class FreeReads {
public:
    // With no tensors, nothing is ever read freely.
    explicit FreeReads(ReadOnlyTensors* tensors) : tensors_(tensors) {}

    // Returns the element if it may be read freely through a handle that starts at `first`, and else nothing readable.
    __attribute__((always_inline)) Loaded load(const Element& element, uint64_t first) {
        Cleared& cleared = cleared_[element.address / kAllocationSpacing % cleared_.size()];
        if (element.type == cleared.type && first >= cleared.begin && first <= element.address &&
            element.address < cleared.end && (first & (cleared.size - 1)) == 0)
            return {read_bits(element.address, cleared.size), (cleared.end - first) >> __builtin_ctz(cleared.size)};
        if (--loads_to_sample_ == 0) sample(element, cleared);
        return {};
    }

private:
    struct Cleared {
        uint64_t begin = 0, end = 0;
        uint32_t size = 0;
        Type type = Type::None;
    };
    // It is a prime, so that the samples do not keep to one load of a loop.
    static constexpr uint32_t kLoadsPerSample = 1021;

    void sample(const Element& element, Cleared& cleared);

    ReadOnlyTensors* tensors_;
    std::array<Cleared, 32> cleared_;
    uint32_t loads_to_sample_ = kLoadsPerSample;
};

}  // namespace ascend_emu
