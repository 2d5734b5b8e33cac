// LocalTensor and GlobalTensor: typed addresses. Element access goes through the engine.
#pragma once

#include "builtins.h"

namespace AscendC {

enum class TPosition : int32_t { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC };
using QuePosition = TPosition;

template <typename T>
struct TensorExpression;

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() {}
    LocalTensor(TPosition, uint32_t address, uint32_t elements)
        : slot_{address, static_cast<uint32_t>(elements * sizeof(T)), -1} {}
    explicit LocalTensor(ascend_emu::Slot slot) : slot_(slot) {}

    // `dst = a + b` computes over the whole of dst.
    void operator=(const TensorExpression<T>& expression) const {
        expression.call(*this, expression.a, expression.b, GetSize());
    }
    LocalTensor operator[](uint32_t offset) const {
        const uint32_t bytes = offset * sizeof(T);
        return LocalTensor({slot_.address + bytes, bytes < slot_.bytes ? slot_.bytes - bytes : 0, slot_.id});
    }
    T GetValue(uint32_t index) const { return *element(index, false); }
    template <typename U>
    void SetValue(uint32_t index, U value) const {
        *element(index, true) = static_cast<T>(value);
    }
    T& operator()(uint32_t index) const { return *element(index, true); }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(slot_);
    }
    uint32_t GetSize() const { return slot_.bytes / sizeof(T); }
    void SetSize(uint32_t elements) { slot_.bytes = elements * sizeof(T); }
    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return reinterpret_cast<uint64_t>(ascend_emu::ub_base()) + slot_.address + offset * sizeof(T);
    }

    // Strides count 32-byte blocks.
    ascend_emu::Operand operand(uint64_t block_stride = 1, uint64_t repeat_stride = 8) const {
        return {slot_.address, ascend_emu::type_of<T>(), false, slot_.id, block_stride * 32, repeat_stride * 32};
    }

private:
    T* element(uint32_t index, bool write) const {
        return static_cast<T*>(ascend_emu::scalar_access((*this)[index].operand(), write));
    }

    // A tensor that was never assigned lies outside UB, so that its first use faults.
    ascend_emu::Slot slot_{0x7fff0000, 0, -1};
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    // The size is the caller's note to itself: neither indexing nor copies respect it.
    void SetGlobalBuffer(T* buffer, uint64_t elements = 0) {
        buffer_ = buffer;
        elements_ = elements;
    }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor shifted;
        shifted.SetGlobalBuffer(buffer_ + offset, offset < elements_ ? elements_ - offset : 0);
        return shifted;
    }
    T GetValue(uint64_t index) const { return *element(index, false); }
    void SetValue(uint64_t index, T value) const { *element(index, true) = value; }
    T& operator()(uint64_t index) const { return *element(index, true); }
    uint64_t GetSize() const { return elements_; }
    T* GetPhyAddr(uint64_t offset = 0) const { return buffer_ + offset; }

    ascend_emu::Operand operand() const {
        return {reinterpret_cast<uint64_t>(buffer_), ascend_emu::type_of<T>(), true};
    }

private:
    T* element(uint64_t index, bool write) const {
        return static_cast<T*>(ascend_emu::scalar_access((*this)[index].operand(), write));
    }

    T* buffer_ = nullptr;
    uint64_t elements_ = 0;
};

}  // namespace AscendC
