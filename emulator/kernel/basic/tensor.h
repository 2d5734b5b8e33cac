// Tensors
// Typed addresses. Element access goes through the engine, unless that has cleared it beforehand.
#pragma once

#include "ascend_emu/builtins.h"
#include "ascend_emu/direct_access.h"
#include "positions.h"

namespace ascend_emu {

template <typename T>
struct TensorExpression;

}  // namespace ascend_emu

namespace AscendC {

enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
using ascend_emu::int4b_t;
struct ShapeInfo;

template <typename T>
using PrimT = T;

// Where a local tensor lies. Libraries that lay out memory themselves set these fields.
struct TBuffAddr {
    // It names the buffer that the tensor came from, if any.
    struct Handle {
        int16_t slot = ascend_emu::kUnknownSlot;

        void operator=(decltype(nullptr)) { slot = ascend_emu::kUnknownSlot; }
    };

    uint32_t dataLen = ascend_emu::kNoSlot.bytes;
    uint32_t bufferAddr = ascend_emu::kNoSlot.address;
    Handle bufferHandle = {};
    uint8_t logicPos = static_cast<uint8_t>(TPosition::VECCALC);
};

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() {}
    LocalTensor(TPosition position, uint32_t address, uint32_t elements)
        : address_{bytes(elements), address, {}, static_cast<uint8_t>(position)} {}
    explicit LocalTensor(ascend_emu::Slot slot) : LocalTensor(slot, ascend_emu::position_in(slot.space)) {}
    LocalTensor(ascend_emu::Slot slot, TPosition position)
        : address_{slot.bytes, slot.address, {slot.id}, static_cast<uint8_t>(position)} {}

    // `dst = a + b` computes over the whole of dst.
    template <typename U>
    void operator=(const ascend_emu::TensorExpression<U>& expression) const {
        expression.assign_to(*this);
    }
    LocalTensor operator[](uint32_t offset) const {
        const uint32_t skipped = bytes(offset);
        LocalTensor shifted = *this;
        shifted.address_.bufferAddr += skipped;
        shifted.address_.dataLen = skipped < address_.dataLen ? address_.dataLen - skipped : 0;
        return shifted;
    }
    // A cube core has no UB, and passes over these two.
    ASCEND_EMU_AT_CALLER T GetValue(uint32_t index) const {
        if (ascend_emu::kOnCube && space() == ascend_emu::Space::UB) return ascend_emu::bits_as<T>(uint64_t{0});
        const uint32_t address = address_.bufferAddr + bytes(index);
        const uint8_t* place = ascend_emu::own_ub() + address;
        if (ASCEND_EMU_USUALLY(ascend_emu::is_in_window<T>(false, address_.bufferHandle.slot, address)) &&
            ASCEND_EMU_USUALLY(!ascend_emu::is_poison<T>(place)))
            return *reinterpret_cast<const T*>(place);
        return ascend_emu::bits_as<T>(ascend_emu::load_element(element(index)));
    }
    template <typename U>
    ASCEND_EMU_AT_CALLER void SetValue(uint32_t index, U value) const {
        if (ascend_emu::kOnCube && space() == ascend_emu::Space::UB) return;
        const uint32_t address = address_.bufferAddr + bytes(index);
        const T converted = static_cast<T>(value);
        if (ASCEND_EMU_USUALLY(ascend_emu::is_in_window<T>(true, address_.bufferHandle.slot, address))) {
            *reinterpret_cast<T*>(ascend_emu::own_ub() + address) = converted;
        } else {
            ascend_emu::store_element(element(index), ascend_emu::bits_of(ascend_emu::through_memory(converted)));
        }
    }
    ASCEND_EMU_AT_CALLER T& operator()(uint32_t index) const {
        return *static_cast<T*>(ascend_emu::reference_element(element(index)));
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> other;
        other.address_ = address_;
        return other;
    }
    uint32_t GetSize() const { return address_.dataLen * 2 / bytes(2); }
    uint32_t GetLength() const { return address_.dataLen; }
    int32_t GetPosition() const { return address_.logicPos; }
    void SetSize(uint32_t elements) { address_.dataLen = bytes(elements); }
    // The shape is not kept: there is no GetShapeInfo, and a call that would need it is not checked.
    void SetShapeInfo(const ShapeInfo&) {}
    void SetBufferLen(uint32_t length) { address_.dataLen = length; }
    void SetAddr(const TBuffAddr& address) { address_ = address; }
    void InitBuffer(uint32_t address, uint32_t elements) {
        address_.bufferAddr = address;
        address_.dataLen = bytes(elements);
    }
    template <typename U>
    void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t offset) {
        *this = source[offset].template ReinterpretCast<T>();
    }
    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return reinterpret_cast<uint64_t>(ascend_emu::base_of(space())) + address_.bufferAddr + bytes(offset);
    }

    // Strides count 32-byte blocks.
    ascend_emu::Operand operand(uint64_t block_stride = 1, uint64_t repeat_stride = 8) const {
        return {element(0), block_stride * 32, repeat_stride * 32};
    }

    TBuffAddr address_;

private:
    static constexpr uint32_t bytes(uint32_t elements) { return ascend_emu::bytes_for<T>(elements); }
    ASCEND_EMU_AT_CALLER ascend_emu::Space space() const { return ascend_emu::local_space_at(address_.logicPos); }
    ASCEND_EMU_AT_CALLER ascend_emu::Element element(uint32_t index) const {
        return {address_.bufferAddr + bytes(index), ascend_emu::type_of<T>, space(), address_.bufferHandle.slot};
    }
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    // The size is the caller's note to itself: neither indexing nor copies respect it.
    void SetGlobalBuffer(T* buffer, uint64_t elements = 0) {
        address_ = reinterpret_cast<uint64_t>(buffer);
        elements_ = elements;
        first_ = reinterpret_cast<const T*>(ascend_emu::real_address(address_));
        readable_ = 0;
    }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor shifted;
        shifted.SetGlobalBuffer(GetPhyAddr(offset), offset < elements_ ? elements_ - offset : 0);
        if (offset < readable_) shifted.readable_ = readable_ - offset;
        return shifted;
    }
    ASCEND_EMU_AT_CALLER T GetValue(uint64_t index) const {
        (void)ascend_emu::kLoadsScalars<T>;
        if (!ascend_emu::kRawPointers && ASCEND_EMU_USUALLY(index < readable_)) return first_[index];
        const ascend_emu::Loaded loaded = ascend_emu::load_through_engine(element(index), address_);
        if (sizeof(T) * 8 == ascend_emu::bits_in(ascend_emu::type_of<T>)) readable_ = loaded.readable;
        return ascend_emu::bits_as<std::remove_cv_t<T>>(loaded.bits);
    }
    ASCEND_EMU_AT_CALLER void SetValue(uint64_t index, T value) const {
        ascend_emu::store_element(element(index), ascend_emu::bits_of(value));
    }
    ASCEND_EMU_AT_CALLER T& operator()(uint64_t index) const {
        return *static_cast<T*>(ascend_emu::reference_element(element(index)));
    }
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(address_), elements_ * sizeof(T) / sizeof(U));
        return other;
    }
    uint64_t GetSize() const { return elements_; }
    T* GetPhyAddr(uint64_t offset = 0) const { return reinterpret_cast<T*>(element(offset).address); }
    // L2 is coherent, so the hint changes no result.
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}

    ascend_emu::Operand operand() const { return {element(0)}; }

private:
    ASCEND_EMU_AT_CALLER ascend_emu::Element element(uint64_t index) const {
        return {address_ + ascend_emu::bytes_for<T>(index), ascend_emu::type_of<T>, ascend_emu::Space::GM};
    }

    uint64_t address_ = 0;
    uint64_t elements_ = 0;
    // So many elements from `first_` on may be read without the engine.
    mutable uint64_t readable_ = 0;
    const T* first_ = nullptr;
};

}  // namespace AscendC
